//! Cloning a repository with the host's `git`.

use std::{
    fs::{self, File, OpenOptions},
    io::{self, Write},
    os::unix::fs::OpenOptionsExt,
    path::{Path, PathBuf},
    process::{Command, Stdio},
    time::Duration,
};

use base64::prelude::{BASE64_STANDARD, Engine};

use super::sink::{Budget, keep_reserve};

/// How often the disk is looked at while git writes to it.
const WATCH_PAUSE: Duration = Duration::from_millis(20);

pub(super) struct Checkout<'a> {
    pub url: &'a str,
    pub reference: Option<&'a str>,
    pub depth: Option<u32>,
    /// In base64.
    pub ssh_key: Option<&'a str>,
    pub insecure: bool,
    pub limit_bytes: u64,
    /// An empty folder that only the agent can enter.
    pub staging: &'a Path,
}

impl Checkout<'_> {
    /// Returns the folder of the clone.
    pub(super) fn make(&self) -> io::Result<PathBuf> {
        if let Some(key) = self.ssh_key {
            let key =
                BASE64_STANDARD.decode(key).map_err(|_| io::Error::other("`sshkey` must be in base64"))?;
            OpenOptions::new()
                .write(true)
                .create_new(true)
                .mode(0o600)
                .open(self.staging.join("key"))?
                .write_all(&key)?;
        }
        let depth = self.depth.map(|depth| format!("--depth={depth}"));
        // A shallow clone has only the branch or tag that it is asked for.
        let branch = self.reference.filter(|_| depth.is_some()).map(|name| format!("--branch={name}"));
        let options = depth.iter().chain(&branch).map(String::as_str);
        self.git(["clone", "--quiet"].into_iter().chain(options).chain(["--", self.url, "clone"]))?;
        if let Some(reference) = self.reference.filter(|_| depth.is_none()) {
            if reference.starts_with('-') {
                return Err(io::Error::other(format!("{reference:?} is no branch, tag or commit")));
            }
            self.git(["-C", "clone", "checkout", "--quiet", reference, "--"])?;
        }
        self.git(["-C", "clone", "submodule", "--quiet", "update", "--init", "--recursive"])?;
        Ok(self.staging.join("clone"))
    }

    /// What git downloads goes into packs. The whole is measured as it is copied.
    fn check_size(&self) -> io::Result<()> {
        let packs =
            fs::read_dir(self.staging.join("clone/.git/objects/pack")).into_iter().flatten().flatten();
        Budget::new(self.limit_bytes)
            .spend(packs.filter_map(|pack| pack.metadata().ok()).map(|it| it.len()).sum())
    }

    fn git<'a>(&self, arguments: impl IntoIterator<Item = &'a str>) -> io::Result<()> {
        let (complaints, folder) = (self.staging.join("stderr"), File::open(self.staging)?);
        let identity = if self.ssh_key.is_some() { " -i \"$HOME/key\"" } else { "" };
        let mut git = Command::new("git");
        git.args(arguments)
            .current_dir(self.staging)
            .env("HOME", self.staging)
            .env("GIT_TERMINAL_PROMPT", "0")
            // The others would read this host's files, or run its programs.
            .env("GIT_ALLOW_PROTOCOL", "http:https:ssh:git")
            .env("GIT_SSH_COMMAND", format!("ssh -o BatchMode=yes{identity}"))
            .envs(self.insecure.then_some(("GIT_SSL_NO_VERIFY", "true")))
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(File::create(&complaints)?);
        let mut git = git.spawn().map_err(|error| {
            io::Error::other(format!("can't run git, which the node needs for this: {error}"))
        })?;
        loop {
            match git.try_wait()? {
                Some(status) if status.success() => return Ok(()),
                Some(_) => {
                    return Err(io::Error::other(
                        fs::read_to_string(complaints)?.trim().replace(self.url, "the repository"),
                    ));
                }
                None => keep_reserve(&folder)
                    .and_then(|()| self.check_size())
                    .inspect_err(|_| drop(git.kill()))?,
            }
            std::thread::sleep(WATCH_PAUSE);
        }
    }
}
