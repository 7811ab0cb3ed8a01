//! The files of a checkout, with what tells that one has changed. No file is read.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use itertools::{EitherOrBoth, Itertools};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use walkdir::{DirEntry, WalkDir};

use crate::diagnostic::{Context, Result};

/// What version control and environments keep in a checkout.
const NOT_SOURCE: [&str; 5] = [".git", ".hg", ".svn", ".spack-env", "rpm-spack.lock"];
/// The marks of a directory in which something else builds.
const BUILD_TREE_MARKS: [&str; 3] = ["CMakeCache.txt", "meson-private", "CACHEDIR.TAG"];
const WORTH_A_THREAD: usize = 500;

/// By the path below the top, which puts a directory before what it holds.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Listing(BTreeMap<Vec<u8>, Stamp>);

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
struct Stamp {
    mode: u32,
    size: u64,
    inode: u64,
    modified: (i64, i64),
}

impl Stamp {
    /// Nothing for what is no source, such as a socket.
    fn of(path: &Path) -> Result<Option<Self>> {
        let about = match path.symlink_metadata() {
            // Editors' files come and go.
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => return Ok(None),
            other => other.context(|| format!("cannot read {}", path.display()))?,
        };
        if about.is_dir() {
            return Ok(Some(Self { mode: libc::S_IFDIR, ..Self::default() }));
        }
        // An edit to what a link leads to is an edit too.
        let target = about.is_symlink().then(|| path.metadata().ok()).flatten().filter(|it| it.is_file());
        let content = target.as_ref().unwrap_or(&about);
        let (mode, inode, modified) = (about.mode(), about.ino(), (content.mtime(), content.mtime_nsec()));
        Ok((about.is_file() || about.is_symlink()).then_some(Self { mode, size: content.len(), inode, modified }))
    }
}

fn as_path(bytes: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(bytes))
}

impl Listing {
    /// Leaves out the directories in `ours`, such as a store that lies in the checkout.
    pub fn of(top: &Path, ours: &[PathBuf]) -> Result<Self> {
        let is_source = |entry: &DirEntry| {
            let is_foreign = || {
                ours.iter().any(|it| it == entry.path())
                    || BUILD_TREE_MARKS.iter().any(|mark| entry.path().join(mark).exists())
            };
            !(NOT_SOURCE.iter().any(|name| entry.file_name() == *name) || entry.file_type().is_dir() && is_foreign())
        };
        let entries = WalkDir::new(top).min_depth(1).into_iter().filter_entry(is_source);
        let entries: Vec<_> = entries.try_collect().context(|| format!("cannot list {}", top.display()))?;
        let stamped = |entry: &DirEntry| {
            let below = || entry.path().strip_prefix(top).unwrap_or(entry.path()).as_os_str().as_bytes().to_vec();
            Stamp::of(entry.path()).map(|stamp| Some((below(), stamp?))).transpose()
        };
        let stamps: Vec<_> =
            entries.par_iter().with_min_len(WORTH_A_THREAD).filter_map(stamped).collect::<Result<_>>()?;
        Ok(Self(stamps.into_iter().collect()))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn has(&self, path: &Path) -> bool {
        self.0.contains_key(path.as_os_str().as_bytes())
    }

    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        self.0.keys().map(|path| as_path(path))
    }

    /// What is new, changed or gone since `earlier`.
    pub fn differences<'a>(&'a self, earlier: &'a Self) -> Vec<&'a Path> {
        let (mut gone, mut changed) = (Vec::new(), Vec::new());
        for pair in self.0.iter().merge_join_by(&earlier.0, |now, before| now.0.cmp(before.0)) {
            match pair {
                EitherOrBoth::Both(now, before) if now.1 == before.1 => {}
                EitherOrBoth::Both((path, _), _) | EitherOrBoth::Left((path, _)) => changed.push(as_path(path)),
                EitherOrBoth::Right((path, _)) => gone.push(as_path(path)),
            }
        }
        [gone, changed].concat()
    }

    /// Only the names of what differs from `earlier`.
    pub fn since(&self, earlier: &Self) -> Self {
        let name = |path: &Path| (path.as_os_str().as_bytes().to_vec(), Stamp::default());
        Self(self.differences(earlier).into_iter().map(name).collect())
    }
}
