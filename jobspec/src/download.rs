//! What an `artifact` block asks for, read from its `source` and `options`.

use serde::{Deserialize, Serialize};

use crate::{Artifact, Labels};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Download {
    /// Without the parts that are meant for Drover.
    pub url: String,
    /// What follows `//`: only this folder of the archive or repository is wanted.
    pub part: String,
    pub transport: Transport,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Transport {
    Http { file_name: String, checksum: Option<Checksum>, packing: Packing, headers: Labels, insecure: bool },
    Git { reference: Option<String>, depth: Option<u32>, ssh_key: Option<String>, insecure: bool },
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Checksum {
    pub algorithm: Algorithm,
    /// In lower case.
    pub hex: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Algorithm {
    Md5,
    Sha1,
    Sha256,
    Sha512,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Packing {
    Plain,
    Zip,
    Tar,
    /// Each of these holds one file, or with `tar` an archive.
    Gzip {
        tar: bool,
    },
    Bzip2 {
        tar: bool,
    },
    Xz {
        tar: bool,
    },
    Zstd {
        tar: bool,
    },
}

/// A longer ending comes before any that it ends with.
const ENDINGS: [(&str, Packing); 14] = [
    ("tar.gz", Packing::Gzip { tar: true }),
    ("tgz", Packing::Gzip { tar: true }),
    ("tar.bz2", Packing::Bzip2 { tar: true }),
    ("tbz2", Packing::Bzip2 { tar: true }),
    ("tar.xz", Packing::Xz { tar: true }),
    ("txz", Packing::Xz { tar: true }),
    ("tar.zst", Packing::Zstd { tar: true }),
    ("tzst", Packing::Zstd { tar: true }),
    ("tar", Packing::Tar),
    ("zip", Packing::Zip),
    ("gz", Packing::Gzip { tar: false }),
    ("bz2", Packing::Bzip2 { tar: false }),
    ("xz", Packing::Xz { tar: false }),
    ("zst", Packing::Zstd { tar: false }),
];

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum DownloadError {
    #[error("an artifact's `source` must be an http or https URL, or a git repository")]
    Source,
    #[error("`checksum` must be md5, sha1, sha256 or sha512, a colon, and the sum in hex")]
    Checksum,
    #[error("`archive` must be false, or an ending such as tar.gz or zip")]
    Archive,
    #[error("`depth` must be a whole number")]
    Depth,
    #[error("`{0}` is no option of a git artifact: it takes ref, depth and sshkey")]
    GitOption(String),
}

impl Download {
    /// `fill` replaces the runtime variables in a text.
    pub fn of(artifact: &Artifact, fill: &dyn Fn(&str) -> String) -> Result<Self, DownloadError> {
        let source = fill(&artifact.getter_source);
        let (address, query) = source.split_once('?').unwrap_or((&source, ""));
        let given = artifact.getter_options.iter().map(|(name, value)| (name.clone(), fill(value))).collect();
        let mut options = Options { query: query.split('&').filter(|it| !it.is_empty()).collect(), given };
        let (is_git, url, part) = locate(address).ok_or(DownloadError::Source)?;
        let insecure = artifact.getter_insecure;
        if is_git {
            let depth = options.take("depth").map(|depth| depth.parse().map_err(|_| DownloadError::Depth));
            let (reference, ssh_key) = (options.take("ref"), options.take("sshkey"));
            if let Some(other) = options.rest().next() {
                return Err(DownloadError::GitOption(other.split('=').next().unwrap_or_default().to_owned()));
            }
            let depth = depth.transpose()?.filter(|depth| *depth > 0);
            return Ok(Self { url, part, transport: Transport::Git { reference, depth, ssh_key, insecure } });
        }
        let last = decode(url.rsplit('/').next().unwrap_or_default());
        let by_name = ENDINGS
            .iter()
            .find_map(|(ending, it)| Some((last.strip_suffix(ending)?.strip_suffix('.')?, *it)));
        let (stem, packing) = match options.take("archive").as_deref() {
            None | Some("true" | "1") => by_name.unwrap_or((&last, Packing::Plain)),
            Some("false" | "0") => (last.as_str(), Packing::Plain),
            Some(named) => {
                (last.as_str(), ENDINGS.iter().find(|it| it.0 == named).ok_or(DownloadError::Archive)?.1)
            }
        };
        let transport = Transport::Http {
            file_name: options.take("filename").unwrap_or_else(|| stem.to_owned()),
            checksum: options.take("checksum").map(|text| checksum(&text)).transpose()?,
            packing,
            headers: artifact
                .getter_headers
                .iter()
                .map(|(name, value)| (name.clone(), fill(value)))
                .collect(),
            insecure,
        };
        let rest = options.rest().collect::<Vec<_>>().join("&");
        Ok(Self { url: if rest.is_empty() { url } else { format!("{url}?{rest}") }, part, transport })
    }

    /// Without a password or a query, either of which may be a secret.
    pub fn shown(&self) -> String {
        let url = self.url.split('?').next().unwrap_or_default();
        let Some((scheme, rest)) = url.split_once("://") else { return url.to_owned() };
        let (host, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
        format!("{scheme}://{}{path}", host.rsplit('@').next().unwrap_or_default())
    }
}

/// Whether it is a git repository, its URL, and the part of it that is wanted.
fn locate(address: &str) -> Option<(bool, String, String)> {
    let (forced, address) = match address.split_once("::") {
        Some((forced @ ("git" | "http" | "https"), rest)) => (Some(forced), rest),
        _ => (None, address),
    };
    let (scheme, rest) = address.split_once("://").unwrap_or(("", address));
    let (place, part) = rest.split_once("//").unwrap_or((rest, ""));
    if place.starts_with(['-', '/', '.']) || place.is_empty() || place.contains(char::is_control) {
        return None;
    }
    let is_hosted =
        ["github.com/", "gitlab.com/", "bitbucket.org/"].iter().any(|host| place.starts_with(host));
    let (is_git, url) = match (scheme, forced) {
        ("http" | "https", _) => (forced == Some("git"), format!("{scheme}://{place}")),
        ("ssh", Some("git")) | ("git", _) => (true, format!("{scheme}://{place}")),
        ("", _) if place.starts_with("git@") => (true, place.to_owned()),
        // Whatever follows the owner and the name is a folder of the repository.
        ("", _) if is_hosted => {
            let (repository, folder) =
                place.split_at(place.match_indices('/').nth(2).map_or(place.len(), |it| it.0));
            return Some((true, format!("https://{repository}"), format!("{folder}/{part}")));
        }
        _ => return None,
    };
    Some((is_git, url, part.to_owned()))
}

/// An option may be in the URL's query or in the `options` block.
struct Options<'a> {
    query: Vec<&'a str>,
    given: Labels,
}

impl Options<'_> {
    fn take(&mut self, name: &str) -> Option<String> {
        let value_of = |pair: &str| Some(decode(pair.strip_prefix(name)?.strip_prefix('=')?));
        let queried = self.query.iter().find_map(|pair| value_of(pair));
        self.query.retain(|pair| value_of(pair).is_none());
        self.given.remove(name).or(queried).filter(|value| !value.is_empty())
    }

    /// The query stays as it was written, since it may be signed.
    fn rest(&self) -> impl Iterator<Item = String> {
        let encode = |text| percent_encoding::utf8_percent_encode(text, percent_encoding::NON_ALPHANUMERIC);
        let given = self.given.iter().map(move |(name, value)| format!("{}={}", encode(name), encode(value)));
        self.query.iter().map(|pair| (*pair).to_owned()).chain(given)
    }
}

fn decode(text: &str) -> String {
    percent_encoding::percent_decode_str(text).decode_utf8_lossy().into_owned()
}

fn checksum(text: &str) -> Result<Checksum, DownloadError> {
    let (name, hex) = text.trim().split_once(':').unwrap_or(("", text.trim()));
    let algorithm = match (name, hex.len()) {
        _ if !hex.bytes().all(|byte| byte.is_ascii_hexdigit()) => return Err(DownloadError::Checksum),
        ("md5" | "", 32) => Algorithm::Md5,
        ("sha1" | "", 40) => Algorithm::Sha1,
        ("sha256" | "", 64) => Algorithm::Sha256,
        ("sha512" | "", 128) => Algorithm::Sha512,
        _ => return Err(DownloadError::Checksum),
    };
    Ok(Checksum { algorithm, hex: hex.to_ascii_lowercase() })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(source: &str) -> Result<Download, DownloadError> {
        Download::of(&Artifact { getter_source: source.into(), ..Artifact::default() }, &str::to_owned)
    }

    #[test]
    fn options_leave_the_query_and_the_rest_stays_as_written() {
        let download = read("https://u:p@x.test/a.tgz//bin?sig=a%2Fb&archive=false").unwrap();
        assert_eq!(
            (download.url.as_str(), download.part.as_str()),
            ("https://u:p@x.test/a.tgz?sig=a%2Fb", "bin")
        );
        assert!(matches!(download.transport, Transport::Http { packing: Packing::Plain, .. }));
        assert_eq!(download.shown(), "https://x.test/a.tgz");
    }

    #[test]
    fn a_repository_can_be_named_in_several_ways() {
        for (source, url) in [
            ("git::https://x.test/a.git?ref=v1", "https://x.test/a.git"),
            ("github.com/a/b/docs", "https://github.com/a/b"),
            ("git@x.test:a/b.git", "git@x.test:a/b.git"),
        ] {
            let download = read(source).unwrap();
            assert!(
                matches!(download.transport, Transport::Git { .. }) && download.url == url,
                "{download:?}"
            );
        }
    }

    #[test]
    fn the_node_itself_is_no_source() {
        for source in [
            "file:///etc/shadow",
            "/etc/shadow",
            "git::file:///x",
            "git::ext::sh",
            "git::ssh://-oX",
            "s3://b/k",
        ] {
            assert_eq!(read(source), Err(DownloadError::Source), "{source}");
        }
    }
}
