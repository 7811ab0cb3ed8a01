//! Archives of prefixes. Equal files give equal bytes: members are sorted, and have no time, owner or umask.
//!
//! Members have their whole paths, so that an archive serves as a layer of a container image.

use std::collections::hash_map::Entry;
use std::fs::{self, File};
use std::io::{self, BufReader, BufWriter, Read, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use flate2::write::GzEncoder;
use rustc_hash::FxHashMap;
use tar::{EntryType, Header};
use walkdir::WalkDir;

use super::layout::Blob;
use crate::diagnostic::{Context, Result};
use crate::error;
use crate::store::Store;
use crate::sys::compressed::decompressed;
use crate::sys::hashing::Hashing;

const BUFFER: usize = 1 << 17;
/// Each takes some 30 MB. Their number does not change the result.
const MOST_WORKERS: usize = 4;

#[derive(Clone, Copy)]
pub enum Compression {
    Zstd,
    /// Slower, but every container runtime reads it.
    Gzip,
}

pub fn pack(prefix: &Path, compression: Compression, file: &File) -> Result<Blob> {
    let mut file = Hashing::sha256(file);
    let content_sha256 = match compression {
        Compression::Zstd => {
            let mut encoder = zstd::Encoder::new(&mut file, zstd::DEFAULT_COMPRESSION_LEVEL)?;
            encoder.multithread(std::thread::available_parallelism().map_or(1, usize::from).min(MOST_WORKERS) as u32)?;
            write_tar(prefix, &mut encoder)?;
            encoder.finish().map(|_| None)?
        }
        Compression::Gzip => {
            let mut content = Hashing::sha256(GzEncoder::new(&mut file, flate2::Compression::new(2)));
            write_tar(prefix, &mut content)?;
            let sha256 = content.hex();
            content.inner.finish().map(|_| Some(sha256))?
        }
    };
    Ok(Blob { sha256: file.hex(), size: file.size, content_sha256 })
}

fn write_tar(prefix: &Path, output: &mut dyn Write) -> Result<()> {
    let mut archive = tar::Builder::new(BufWriter::with_capacity(BUFFER, output));
    let above: Vec<_> = prefix.strip_prefix("/")?.ancestors().skip(1).collect();
    for directory in above.into_iter().rev().skip(1) {
        archive.append_data(&mut header(EntryType::Directory, true, 0), directory, io::empty())?;
    }
    let mut first_names = FxHashMap::default();
    for entry in WalkDir::new(prefix).sort_by_file_name() {
        let path = entry.context(|| format!("cannot list {}", prefix.display()))?.into_path();
        if !Store::is_bookkeeping(path.strip_prefix(prefix)?) {
            append(&mut archive, &path, &mut first_names).context(|| format!("cannot pack {}", path.display()))?;
        }
    }
    archive.into_inner()?.into_inner().map_err(io::IntoInnerError::into_error)?;
    Ok(())
}

fn append(
    archive: &mut tar::Builder<impl Write>,
    path: &Path,
    first_names: &mut FxHashMap<u64, PathBuf>,
) -> Result<()> {
    let (name, about) = (path.strip_prefix("/")?, fs::symlink_metadata(path)?);
    if about.is_dir() {
        return Ok(archive.append_data(&mut header(EntryType::Directory, true, 0), name, io::empty())?);
    }
    if about.is_symlink() {
        return Ok(archive.append_link(&mut header(EntryType::Symlink, true, 0), name, fs::read_link(path)?)?);
    }
    if !about.is_file() {
        return Err(error!("it is not a file, a directory or a link"));
    }
    let runs = about.mode() & 0o111 != 0;
    if about.nlink() > 1 {
        match first_names.entry(about.ino()) {
            Entry::Occupied(first) => {
                return Ok(archive.append_link(&mut header(EntryType::Link, runs, 0), name, first.get())?);
            }
            Entry::Vacant(slot) => _ = slot.insert(name.into()),
        }
    }
    let mut content = BufReader::with_capacity(BUFFER, File::open(path)?).take(about.len());
    archive.append_data(&mut header(EntryType::Regular, runs, about.len()), name, &mut content)?;
    if content.limit() > 0 { Err(error!("it changed while it was read")) } else { Ok(()) }
}

fn header(kind: EntryType, runs: bool, size: u64) -> Header {
    let mut header = Header::new_gnu();
    header.set_entry_type(kind);
    header.set_mode(if runs { 0o755 } else { 0o644 });
    header.set_size(size);
    header.set_uid(0);
    header.set_gid(0);
    header.set_mtime(0);
    header
}

/// Gives `work` the decompressed content of `checked`, and then reads that to its end, where its digest is checked.
/// Damage explains whatever else went wrong, so it is reported first.
pub fn read_checked<T>(checked: impl Read, work: impl FnOnce(&mut dyn Read) -> Result<T>) -> Result<T> {
    let mut stream = BufReader::with_capacity(BUFFER, checked);
    let outcome = work(&mut decompressed(&mut stream, None)?);
    io::copy(&mut stream, &mut io::sink())?;
    outcome
}
