//! Hashes and UUIDs.

use sha2::Digest;
use uuid::Uuid;

use super::{Arguments, Function, Host, Outcome, mistake};

pub(super) const ALL: &[Function] = &[
    Function("bcrypt(string [, cost])", password_hash),
    Function("md5(string)", hex::<md5::Md5>),
    Function("rsadecrypt(ciphertext, key)", |_, _| {
        Err(mistake("Drover does not have it, so decrypt the value first and pass it with --var"))
    }),
    Function("sha1(string)", hex::<sha1::Sha1>),
    Function("sha256(string)", hex::<sha2::Sha256>),
    Function("sha512(string)", hex::<sha2::Sha512>),
    Function("uuidv4()", |_, _| Ok(Uuid::new_v4().to_string().into())),
    Function("uuidv5(namespace, name)", named_uuid),
];

/// What one round of bcrypt costs, in the budget's terms. It allows about a second of hashing.
const BCRYPT_ROUND_BYTES: usize = 2048;
const MAX_BCRYPT_COST: u32 = 13;

fn hex<D: Digest>(args: &mut Arguments, _: &mut Host) -> Outcome {
    Ok(D::digest(args.text()?).iter().map(|byte| format!("{byte:02x}")).collect::<String>().into())
}

fn password_hash(args: &mut Arguments, host: &mut Host) -> Outcome {
    let password = args.text()?;
    let cost = if args.is_empty() { 10 } else { args.integer()? };
    let cost = u32::try_from(cost).ok().filter(|cost| (4..=MAX_BCRYPT_COST).contains(cost));
    let cost = cost.ok_or_else(|| mistake(format!("the cost must be from 4 to {MAX_BCRYPT_COST}")))?;
    host.spend(1 << cost, BCRYPT_ROUND_BYTES)?;
    let hash = bcrypt::non_truncating_hash_with_result(password, cost).map_err(mistake)?;
    Ok(hash.format_for_version(bcrypt::Version::TwoA).into())
}

fn named_uuid(args: &mut Arguments, _: &mut Host) -> Outcome {
    let namespace = match args.text()?.as_str() {
        "dns" => Uuid::NAMESPACE_DNS,
        "url" => Uuid::NAMESPACE_URL,
        "oid" => Uuid::NAMESPACE_OID,
        "x500" => Uuid::NAMESPACE_X500,
        other => other.parse().map_err(|_| mistake("the namespace must be dns, url, oid, x500 or a UUID"))?,
    };
    let digest = sha1::Sha1::new().chain_update(namespace).chain_update(args.text()?).finalize();
    let bytes = digest.first_chunk().copied().unwrap_or_default();
    Ok(uuid::Builder::from_sha1_bytes(bytes).into_uuid().to_string().into())
}
