//! The list of a prefix's files with their digests: writing it, and holding the prefix against it.

use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use itertools::{EitherOrBoth, Itertools};
use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, percent_encode};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use sha2::Sha256;
use walkdir::{DirEntry, WalkDir};

use super::receipt::{RECEIPT, RECEIPT_DRAFT};
use super::{Digests, METADATA_DIR};
use crate::diagnostic::{Context, Result};
use crate::sys::access::Access;
use crate::sys::files;

pub const MANIFEST: &str = "manifest.json";
const FILES_WORTH_A_THREAD: usize = 16;

#[derive(Serialize, Deserialize)]
struct Entry {
    path: String,
    /// `st_mode`, which tells the kind of file too.
    mode: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    size: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    sha256: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    target: Option<String>,
}

/// Gives every file and directory below the prefix.
pub fn write(prefix: &Path, access: &Access, known: &Digests) -> Result<Vec<PathBuf>> {
    let found = list(prefix)?;
    let entries = found.par_iter().with_min_len(FILES_WORTH_A_THREAD).map(|it| describe(prefix, it.path(), known));
    let entries: Vec<_> = entries.collect::<Result<_>>()?;
    let synced = found.into_iter().filter(|it| it.file_type().is_file() || it.file_type().is_dir());
    let mut paths = synced.map(DirEntry::into_path).collect_vec();
    let manifest = prefix.join(METADATA_DIR).join(MANIFEST);
    fs::write(&manifest, serde_json::to_vec(&entries)?).context(|| format!("cannot write {}", manifest.display()))?;
    access.apply(&manifest)?;
    paths.push(manifest);
    Ok(paths)
}

/// How the prefix differs from its manifest: each path, and what has happened to it.
pub fn differences(prefix: &Path) -> Result<Vec<(String, &'static str)>> {
    let manifest = prefix.join(METADATA_DIR).join(MANIFEST);
    let read = || Result::<Vec<Entry>>::Ok(serde_json::from_slice(&fs::read(&manifest)?)?);
    let mut recorded = read().context(|| format!("cannot read {}", manifest.display()))?;
    recorded.sort_by(|a, b| a.path.cmp(&b.path));
    let named = |it: DirEntry| (as_text(it.path().strip_prefix(prefix).unwrap_or(it.path())), it);
    let found = list(prefix)?.into_iter().map(named).sorted_by(|a, b| a.0.cmp(&b.0));
    let pairs = recorded.into_iter().merge_join_by(found, |entry, (path, _)| entry.path.cmp(path)).collect_vec();
    let judge = |pair: EitherOrBoth<Entry, (String, DirEntry)>| match pair {
        EitherOrBoth::Left(Entry { path, .. }) | EitherOrBoth::Right((path, _)) if is_volatile(&path) => None,
        EitherOrBoth::Both(Entry { path, .. }, _) if is_volatile(&path) => None,
        EitherOrBoth::Left(entry) => Some((entry.path, "is missing")),
        EitherOrBoth::Right((path, _)) => Some((path, "was added")),
        EitherOrBoth::Both(old, (path, found)) => match describe(prefix, found.path(), &Digests::default()) {
            Err(_) => Some((path, "cannot be read")),
            Ok(new) if (&new.sha256, &new.target) != (&old.sha256, &old.target) => Some((path, "has changed")),
            Ok(new) => (new.mode != old.mode).then_some((path, "has another mode")),
        },
    };
    Ok(pairs.into_par_iter().filter_map(judge).map(|(path, what)| (readable(&path), what)).collect())
}

/// The name as it is on disk, unless that is not printable text.
fn readable(encoded: &str) -> String {
    let name = percent_decode_str(encoded).decode_utf8().ok().filter(|name| !name.contains(char::is_control));
    name.as_deref().unwrap_or(encoded).to_owned()
}

/// What is written after the manifest: by us, or by Python whenever someone who may write there runs it.
fn is_volatile(path: &str) -> bool {
    let ours = path.strip_prefix(METADATA_DIR).and_then(|rest| rest.strip_prefix('/'));
    matches!(ours, Some(MANIFEST | RECEIPT | RECEIPT_DRAFT)) || path.split('/').any(|name| name == "__pycache__")
}

fn list(prefix: &Path) -> Result<Vec<DirEntry>> {
    let found = WalkDir::new(prefix).min_depth(1).sort_by_file_name().into_iter().try_collect();
    Result::<_, walkdir::Error>::context(found, || format!("cannot list {}", prefix.display()))
}

fn describe(prefix: &Path, path: &Path, known: &Digests) -> Result<Entry> {
    let read = || {
        let metadata = fs::symlink_metadata(path)?;
        Result::<_>::Ok(Entry {
            path: as_text(path.strip_prefix(prefix)?),
            mode: metadata.mode(),
            size: metadata.is_file().then_some(metadata.len()),
            sha256: metadata
                .is_file()
                .then(|| known.of(path, &metadata).map_or_else(|| files::digest::<Sha256>(path), Ok))
                .transpose()?,
            target: metadata.is_symlink().then(|| fs::read_link(path)).transpose()?.as_deref().map(as_text),
        })
    };
    read().context(|| format!("cannot read {}", path.display()))
}

/// Percent-encoded, since a file's name need not be UTF-8.
fn as_text(path: &Path) -> String {
    const ESCAPED: &AsciiSet = &CONTROLS.add(b'%');
    percent_encode(path.as_os_str().as_bytes(), ESCAPED).to_string()
}
