//! The files that a job file may read. This is the crate's only I/O, and callers opt in to it.

use std::{
    fs,
    io::{self, Read},
    path::{Path, PathBuf},
};

use crate::limits::MAX_FILE_BYTES;

const MAX_LISTED_ENTRIES: usize = 100_000;

/// What `file()`, `fileset()` and their like see. Relative paths start at the job file's folder.
pub trait Files {
    fn read(&self, path: &Path) -> io::Result<Vec<u8>>;

    /// The files below a folder, relative to it, at most `depth` levels down.
    fn list(&self, folder: &Path, depth: usize) -> io::Result<Vec<PathBuf>>;

    fn is_file(&self, path: &Path) -> bool;

    fn absolute(&self, path: &Path) -> io::Result<PathBuf>;
}

/// The real file system, from one folder.
#[derive(Clone, Debug)]
pub struct Folder(PathBuf);

impl Folder {
    pub fn new(path: impl Into<PathBuf>) -> Self {
        // The parent of a bare file name is empty, which no system call takes.
        Self(Path::new(".").join(path.into()))
    }
}

impl Files for Folder {
    fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        fs::File::open(self.0.join(path))?.take(MAX_FILE_BYTES as u64 + 1).read_to_end(&mut bytes)?;
        Ok(bytes)
    }

    fn list(&self, folder: &Path, depth: usize) -> io::Result<Vec<PathBuf>> {
        let root = self.0.join(folder);
        let mut pending = if root.is_dir() { vec![(PathBuf::new(), 1)] } else { Vec::new() };
        let mut files = Vec::new();
        let mut seen = 0;
        while let Some((below, level)) = pending.pop() {
            for entry in fs::read_dir(root.join(&below))? {
                let entry = entry?;
                seen += 1;
                if seen > MAX_LISTED_ENTRIES {
                    return Err(io::Error::other(format!("it holds more than {MAX_LISTED_ENTRIES} entries")));
                }
                let path = below.join(entry.file_name());
                if entry.path().is_file() {
                    files.push(path);
                } else if level < depth && entry.file_type()?.is_dir() {
                    pending.push((path, level + 1));
                }
            }
        }
        Ok(files)
    }

    fn is_file(&self, path: &Path) -> bool {
        self.0.join(path).is_file()
    }

    fn absolute(&self, path: &Path) -> io::Result<PathBuf> {
        std::path::absolute(self.0.join(path))
    }
}
