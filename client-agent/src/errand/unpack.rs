//! From an archive, or a folder, to files in an allocation's.

use std::{
    fs::{self, File},
    io::{self, BufReader, Read},
    os::unix::fs::PermissionsExt,
    path::Path,
};

use drover_jobspec::Packing;

use super::sink::Sink;
use crate::workload::steps;

const MAX_LINK_BYTES: u64 = 4096;

pub(super) struct Unpacker<'a> {
    pub sink: Sink,
    pub destination: &'a [String],
    /// Only what is under this is wanted.
    pub part: Vec<String>,
}

/// Whether it holds many files, and not one.
pub(super) fn is_archive(packing: Packing) -> bool {
    match packing {
        Packing::Plain => false,
        Packing::Zip | Packing::Tar => true,
        Packing::Gzip { tar } | Packing::Bzip2 { tar } | Packing::Xz { tar } | Packing::Zstd { tar } => tar,
    }
}

pub(super) fn decompress(file: File, packing: Packing) -> io::Result<Box<dyn Read>> {
    let file = BufReader::new(file);
    Ok(match packing {
        Packing::Plain | Packing::Zip | Packing::Tar => Box::new(file),
        Packing::Gzip { .. } => Box::new(flate2::bufread::MultiGzDecoder::new(file)),
        Packing::Bzip2 { .. } => Box::new(bzip2::bufread::MultiBzDecoder::new(file)),
        Packing::Xz { .. } => Box::new(lzma_rust2::XzReader::new(file, true)),
        Packing::Zstd { .. } => {
            Box::new(ruzstd::decoding::StreamingDecoder::new(file).map_err(io::Error::other)?)
        }
    })
}

impl Unpacker<'_> {
    pub(super) fn archive(&mut self, file: File, packing: Packing) -> io::Result<()> {
        if packing == Packing::Zip { self.zip(file) } else { self.tar(decompress(file, packing)?) }
    }

    /// Copies a folder that nothing else is changing.
    pub(super) fn tree(&mut self, top: &Path) -> io::Result<()> {
        let mut left = vec![".".to_owned()];
        while let Some(name) = left.pop() {
            let (source, path) = (top.join(&name), self.place(&name)?);
            let found = source.symlink_metadata()?;
            if found.is_dir() {
                for entry in fs::read_dir(&source)? {
                    left.push(format!("{name}/{}", entry?.file_name().to_string_lossy()));
                }
            }
            match path {
                None => {}
                Some(path) if found.is_dir() => drop(self.sink.folder(&path)?),
                Some(path) if found.is_symlink() => {
                    self.sink.symlink(&path, &fs::read_link(source)?.to_string_lossy())?
                }
                Some(path) => self.sink.file(&path, found.permissions().mode(), &mut File::open(source)?)?,
            }
        }
        Ok(())
    }

    fn tar(&mut self, stream: impl Read) -> io::Result<()> {
        for entry in tar::Archive::new(stream).entries()? {
            let mut entry = entry?;
            let Some(path) = self.place(&String::from_utf8_lossy(&entry.path_bytes()))? else { continue };
            let target = String::from_utf8_lossy(&entry.link_name_bytes().unwrap_or_default()).into_owned();
            let mode = entry.header().mode()?;
            match entry.header().entry_type() {
                tar::EntryType::Directory => drop(self.sink.folder(&path)?),
                tar::EntryType::Symlink => self.sink.symlink(&path, &target)?,
                tar::EntryType::Link => {
                    let mut original =
                        self.sink.read(&self.place(&target)?.ok_or(io::ErrorKind::NotFound)?)?;
                    self.sink.file(&path, mode, &mut original)?;
                }
                tar::EntryType::Regular | tar::EntryType::Continuous | tar::EntryType::GNUSparse => {
                    self.sink.file(&path, mode, &mut entry)?
                }
                // Devices and pipes are not a job's to make.
                _ => {}
            }
        }
        Ok(())
    }

    fn zip(&mut self, file: File) -> io::Result<()> {
        let mut archive = zip::ZipArchive::new(BufReader::new(file))?;
        for index in 0..archive.len() {
            let mut entry = archive.by_index(index)?;
            let Some(path) = self.place(&String::from_utf8_lossy(entry.name_raw()))? else { continue };
            if entry.is_dir() {
                self.sink.folder(&path)?;
            } else if entry.is_symlink() {
                self.sink.symlink(&path, &io::read_to_string(entry.take(MAX_LINK_BYTES))?)?;
            } else {
                self.sink.file(&path, entry.unix_mode().unwrap_or(0o644), &mut entry)?;
            }
        }
        Ok(())
    }

    /// Where an entry goes, if it is wanted.
    fn place(&self, name: &str) -> io::Result<Option<Vec<String>>> {
        let inner = steps(name)
            .ok_or_else(|| io::Error::other(format!("the entry {name:?} leads out of the archive")))?;
        Ok(inner.strip_prefix(self.part.as_slice()).map(|rest| [self.destination, rest].concat()))
    }
}
