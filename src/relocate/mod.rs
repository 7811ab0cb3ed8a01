//! Making files that were built for one prefix work in another.
//!
//! Files are changed in place, so hard links stay linked. Relocate each inode once: a new prefix may hold an old one.

mod grow;
mod image;
mod loader;
mod needs;
mod patch;
mod prefixes;
mod rewrite;

use std::ffi::OsStr;
use std::fs::{self, File, Permissions};
use std::io::{self, BufReader, BufWriter, Read, Seek, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{FileExt, MetadataExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use rustc_hash::FxHashSet;
use walkdir::WalkDir;

use crate::diagnostic::{Context, Result};
use image::Image;
pub use loader::{Faults, Loader};
pub use needs::Elf;
use patch::Patch;
use prefixes::Mention;
pub use prefixes::Relocation;
pub use rewrite::SearchPath;

/// What became of one file.
#[derive(Debug, Default, PartialEq)]
pub struct Outcome {
    pub changed: bool,
    /// A compiled-in string that still holds an old prefix, because the new one is longer.
    pub stuck: Option<String>,
}

impl Relocation {
    /// Relocates every file and link under `root`, in parallel. Gives those that changed or have a stuck string.
    pub fn tree(&self, root: &Path) -> Result<Vec<(PathBuf, Outcome)>> {
        let (mut inodes, mut entries) = (FxHashSet::default(), Vec::new());
        for entry in WalkDir::new(root).sort_by_file_name() {
            let entry = entry?;
            if entry.file_type().is_symlink()
                || entry.file_type().is_file() && inodes.insert(fs::metadata(entry.path())?.ino())
            {
                entries.push(entry);
            }
        }
        let outcomes = entries.into_par_iter().map(|entry| {
            let outcome = match entry.file_type().is_symlink() {
                true => Outcome { changed: self.link(entry.path())?, stuck: None },
                false => self.file(entry.path())?,
            };
            Ok((outcome != Outcome::default()).then(|| (entry.into_path(), outcome)))
        });
        outcomes.filter_map(Result::transpose).collect()
    }

    /// Repoints a symbolic link whose target is under an old prefix, and says whether it did.
    pub fn link(&self, link: &Path) -> Result<bool> {
        let repoint = || {
            let Some(target) = self.path(&fs::read_link(link)?) else { return Ok(false) };
            fs::remove_file(link)?;
            symlink(target, link).map(|()| true)
        };
        repoint().context(|| format!("cannot relocate {}", link.display()))
    }

    /// Relocates a regular file. Text may change in length, and so may an ELF file's search path, needed libraries and
    /// interpreter; any other string in a binary keeps its length. A binary that fails its check is left as it was.
    pub fn file(&self, path: &Path) -> Result<Outcome> {
        self.file_with(path, |_| ())
    }

    /// The same, and lets `adjust` change where a program or library of this machine's kind looks for libraries.
    pub fn file_with(&self, path: &Path, adjust: impl FnOnce(&mut SearchPath)) -> Result<Outcome> {
        let relocate = || {
            let file = File::open(path)?;
            let found = self.scan(&file)?;
            if found.is_binary {
                return self.binary(path, &file, &found.mentions, adjust);
            }
            if !found.mentions.is_empty() {
                self.replace_text(path, &file, &found.mentions)?;
            }
            Ok(Outcome { changed: !found.mentions.is_empty(), stuck: None })
        };
        relocate().context(|| format!("cannot relocate {}", path.display()))
    }

    fn replace_text(&self, path: &Path, file: &File, mentions: &[Mention]) -> Result<()> {
        const MOST_IN_MEMORY: usize = 1 << 20;
        let (mut old, mut new) = (BufReader::new(file), BufWriter::new(tempfile::spooled_tempfile(MOST_IN_MEMORY)));
        let mut position = 0;
        for mention in mentions {
            let (from, to) = self.pair(mention);
            io::copy(&mut old.by_ref().take(mention.offset - position), &mut new)?;
            old.seek_relative(from.len() as i64)?;
            new.write_all(to)?;
            position = mention.offset + from.len() as u64;
        }
        io::copy(&mut old, &mut new)?;
        let mut new = new.into_inner()?;
        new.rewind()?;
        let mut file = open_for_writing(path)?;
        let length = io::copy(&mut new, &mut file)?;
        Ok(file.set_len(length)?)
    }

    fn binary(
        &self,
        path: &Path,
        file: &File,
        mentions: &[Mention],
        adjust: impl FnOnce(&mut SearchPath),
    ) -> Result<Outcome> {
        let data = map(file)?;
        let image = Image::parse(&data);
        let (mut patch, mut stuck) = (Patch::default(), None);
        let loaders = image.as_ref().map(Image::loader_strings).unwrap_or_default();
        for mention in mentions.iter().filter(|it| !loaders.iter().any(|range| range.contains(&it.offset))) {
            let (from, to) = self.pair(mention);
            match from.len().checked_sub(to.len()) {
                // Leading slashes keep the length, the last component and whatever follows.
                Some(spare) => patch.write(mention.offset, [&vec![b'/'; spare], to].concat()),
                // What is never loaded, such as debugging information, cannot misdirect the program.
                None if image.as_ref().is_some_and(|image| !image.is_loaded(mention.offset)) => {}
                None if self.tolerates(from) => {}
                None => _ = stuck.get_or_insert_with(|| string_at(file, mention.offset)),
            }
        }
        let expected = image.map(|image| rewrite::plan(&image, self, adjust, &mut patch)).transpose()?.flatten();
        drop(data);
        if !patch.is_empty() {
            let file = open_for_writing(path)?;
            patch.apply(&file, || expected.map_or(Ok(()), |expected| expected.check(&map(&file)?)))?;
        }
        Ok(Outcome { changed: !patch.is_empty(), stuck })
    }
}

fn map(file: &File) -> io::Result<memmap2::Mmap> {
    // SAFETY: the file belongs to an install in progress, and the map is dropped before we write.
    unsafe { memmap2::Mmap::map(file) }
}

/// Opens read-only files too, and leaves their mode as it was.
fn open_for_writing(path: &Path) -> io::Result<File> {
    let open = || File::options().read(true).write(true).open(path);
    open().or_else(|_| {
        let mode = fs::metadata(path)?.permissions();
        fs::set_permissions(path, Permissions::from_mode(mode.mode() | 0o200))?;
        let file = open();
        fs::set_permissions(path, mode).and(file)
    })
}

fn string_at(file: &File, offset: u64) -> String {
    let mut bytes = [0; 300];
    let length = file.read_at(&mut bytes, offset).unwrap_or(0);
    let text = bytes[..length].split(u8::is_ascii_control).next().unwrap_or_default();
    OsStr::from_bytes(text).to_string_lossy().into_owned()
}
