//! Functions of paths and files. Those that look at the host work only where the caller allows them.

use std::path::{Component, Path, PathBuf};

use base64::{Engine, prelude::BASE64_STANDARD};

use super::{Arguments, Function, Host, Outcome, Value, mistake, pattern};
use crate::{Files, limits::MAX_FILE_BYTES};

pub(super) const ALL: &[Function] = &[
    Function("abspath(path)", |args, host| {
        let absolute = files(host)?.absolute(Path::new(&args.text()?)).map_err(mistake)?;
        Ok(tidy(&absolute).into())
    }),
    Function("basename(path)", |args, _| {
        let path = args.text()?;
        Ok(path
            .rsplit('/')
            .find(|name| !name.is_empty())
            .unwrap_or(if path.is_empty() { "." } else { "/" })
            .into())
    }),
    Function("dirname(path)", |args, _| {
        Ok(tidy(Path::new(args.text()?.trim_end_matches(|c| c != '/'))).into())
    }),
    Function("file(path)", |args, host| {
        let text = String::from_utf8(content(args, host)?);
        Ok(Value::normalised(&text.map_err(|_| mistake("the file is not UTF-8 text, so use `filebase64`"))?))
    }),
    Function("filebase64(path)", |args, host| Ok(BASE64_STANDARD.encode(content(args, host)?).into())),
    Function("fileexists(path)", |args, host| Ok(files(host)?.is_file(Path::new(&path(args, host)?)).into())),
    Function("fileset(folder, pattern)", file_set),
    Function("pathexpand(path)", |args, host| Ok(path(args, host)?.into())),
];

/// What a look at the file system costs, in the budget's terms.
const ACCESS_BYTES: usize = 1024;

fn files<'a>(host: &Host<'a>) -> Outcome<&'a dyn Files> {
    host.options
        .files
        .ok_or_else(|| mistake("a server never reads files for a job, so submit this one with `drover run`"))
}

/// The next argument, with a leading `~` replaced by the home folder.
fn path(args: &mut Arguments, host: &mut Host) -> Outcome<String> {
    files(host)?;
    host.spend(1, ACCESS_BYTES)?;
    let path = args.text()?;
    let Some(rest) = path.strip_prefix('~').filter(|rest| rest.is_empty() || rest.starts_with('/')) else {
        return Ok(path);
    };
    let home = host.options.env.iter().find(|(name, _)| name == "HOME");
    home.map(|(_, home)| format!("{home}{rest}")).ok_or_else(|| mistake("HOME is not set"))
}

fn content(args: &mut Arguments, host: &mut Host) -> Outcome<Vec<u8>> {
    let path = path(args, host)?;
    let bytes = files(host)?.read(Path::new(&path)).map_err(|error| mistake(format!("{path}: {error}")))?;
    host.spend(1, bytes.len())?;
    if bytes.len() > MAX_FILE_BYTES {
        return Err(mistake(format!("{path} is larger than the limit of {} MiB", MAX_FILE_BYTES >> 20)));
    }
    Ok(bytes)
}

fn file_set(args: &mut Arguments, host: &mut Host) -> Outcome {
    let (folder, glob) = (path(args, host)?, args.text()?);
    // Only the folder that the pattern starts with is searched, and no deeper than the pattern goes.
    let fixed =
        glob.split(['*', '?', '[', '{', '\\']).next().unwrap_or_default().trim_end_matches(|c| c != '/');
    let rest = glob.split_at(fixed.len()).1;
    let depth = if rest.contains("**") { usize::MAX } else { rest.split('/').count() };
    let found = files(host)?.list(&Path::new(&folder).join(fixed), depth);
    let found = found.map_err(|error| mistake(format!("{folder}: {error}")))?;
    host.spend(found.len(), rest.len() + size_of::<Value>())?;
    let matcher = pattern::glob(rest, host)?;
    let matching = found.iter().filter(|file| matcher.is_match(&file.to_string_lossy()));
    Ok(Value::set(matching.map(|file| tidy(&Path::new(fixed).join(file)).into()).collect()))
}

/// The shortest path that means the same, by its text alone.
fn tidy(path: &Path) -> String {
    let mut tidy = PathBuf::new();
    for part in path.components() {
        match (part, tidy.components().next_back()) {
            (Component::CurDir, _) | (Component::ParentDir, Some(Component::RootDir)) => {}
            (Component::ParentDir, Some(Component::Normal(_))) => drop(tidy.pop()),
            _ => tidy.push(part),
        }
    }
    if tidy.as_os_str().is_empty() { ".".to_owned() } else { tidy.to_string_lossy().into_owned() }
}
