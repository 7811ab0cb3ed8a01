//! Unpacking a fetched file, whose kind is told by its content and not its name.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{BufRead, BufReader, Cursor, Read};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use itertools::Itertools;
use tar::EntryType;

use super::Fetched;
use super::expansion::{Expansion, TarMember};
use super::extract::{Extraction, Member};
use super::mirror::extension_in;
use crate::diagnostic::{Context, Result};
use crate::error;
use crate::sys::compressed::Compressed;
use crate::sys::files;

const TAR_BLOCK: usize = 512;
const LONGEST_LINK: u64 = 4096;

enum Content {
    Tar(Box<dyn Read>),
    Zip(BufReader<File>),
    /// One file, decompressed as it is read.
    Compressed(Box<dyn Read>),
    Plain,
}

impl Fetched {
    /// Makes `directory` hold the source's files. If they were all in one top directory, that is dropped and its name given.
    ///
    /// A file that is no archive, or is to be kept packed, is put there under its upstream name.
    pub fn unpack(&self, directory: &Path) -> Result<Option<String>> {
        let unpack = || {
            files::create_dirs(directory)?;
            let scratch = tempfile::tempdir_in(directory)?;
            let mut extraction = Extraction::new(scratch.path());
            self.extract(&mut extraction)?;
            extraction.finish()?;
            let entries = files::entries(scratch.path())?;
            // Hidden files beside the top directory, such as macOS leaves, are no part of the source.
            let visible = entries.iter().filter(|path| !name_of(path).as_bytes().starts_with(b"."));
            let top = visible.exactly_one().ok().filter(|path| path.is_dir() && !path.is_symlink());
            for path in files::entries(top.map_or(scratch.path(), |top| top))? {
                fs::rename(&path, directory.join(name_of(&path)))?;
            }
            Result::<_>::Ok(top.map(|top| name_of(top).to_string_lossy().into_owned()))
        };
        unpack().context(|| format!("cannot unpack {}", self.name))
    }

    fn extract(&self, extraction: &mut Extraction) -> Result<()> {
        let content = if self.keep_packed { Content::Plain } else { identify(&self.path)? };
        let mut expansion = Expansion::of(self.path.metadata()?.len());
        match content {
            Content::Tar(stream) => expansion.read_tar(stream, |member| extract_from_tar(member, extraction)),
            Content::Zip(file) => extract_zip(file, expansion, extraction),
            Content::Compressed(stream) => {
                let mut stream = expansion.limited(stream);
                let allowed = stream.limit();
                let name = [".gz", ".bz2", ".xz", ".zst"].iter().find_map(|end| self.name.strip_suffix(end));
                extraction.add(name.unwrap_or(&self.name).as_ref(), Member::File(&mut stream), 0o666, None)?;
                expansion.count(allowed - stream.limit())
            }
            Content::Plain if !self.keep_packed && extension_in(&self.name).is_some() => {
                Err(error!("it is not a tar or zip archive, or compressed with gzip, bzip2, xz or zstd")
                    .detail(format!("the file is {}", self.path.display())))
            }
            Content::Plain => {
                extraction.add(self.name.as_ref(), Member::File(&mut File::open(&self.path)?), 0o666, None)
            }
        }
    }
}

fn name_of(path: &Path) -> &OsStr {
    path.file_name().unwrap_or_default()
}

/// Tells an archive from the error page that some servers send in its place.
pub fn require_tar(path: &Path) -> Result<()> {
    if matches!(identify(path)?, Content::Tar(_)) { Ok(()) } else { Err(error!("this is not a tar archive")) }
}

fn identify(path: &Path) -> Result<Content> {
    let file = File::open(path).context(|| format!("cannot read {}", path.display()))?;
    let mut file = BufReader::with_capacity(1 << 16, file);
    let mut stream: Box<dyn Read> = match file.fill_buf()? {
        start if is_tar(start) => return Ok(Content::Tar(Box::new(file))),
        [b'P', b'K', 3, 4, ..] | [b'P', b'K', 5, 6, ..] => return Ok(Content::Zip(file)),
        start => match Compressed::starting(start) {
            // Some projects' archives have a far larger window than any preset.
            Some(kind) => kind.undo(file, u64::MAX)?,
            None => return Ok(Content::Plain),
        },
    };
    let mut start = Vec::new();
    stream.by_ref().take(TAR_BLOCK as u64).read_to_end(&mut start)?;
    let kind = if is_tar(&start) { Content::Tar } else { Content::Compressed };
    Ok(kind(Box::new(BufReader::with_capacity(1 << 16, Cursor::new(start).chain(stream)))))
}

/// By the first header's checksum, since old archives have no magic number.
fn is_tar(start: &[u8]) -> bool {
    start.get(..TAR_BLOCK).is_some_and(|block| {
        let header = tar::Header::from_byte_slice(block);
        let mut resummed = header.clone();
        resummed.set_cksum();
        header.cksum().is_ok_and(|sum| resummed.cksum().ok() == Some(sum))
    })
}

fn time_at(seconds: u64) -> Option<SystemTime> {
    SystemTime::UNIX_EPOCH.checked_add(Duration::from_secs(seconds))
}

fn extract_from_tar(entry: &mut TarMember, extraction: &mut Extraction) -> Result<()> {
    let kind = entry.header().entry_type();
    if matches!(kind, EntryType::XGlobalHeader | EntryType::Char | EntryType::Block | EntryType::Fifo) {
        return Ok(());
    }
    let name = entry.path()?.into_owned();
    let mode = entry.header().mode().unwrap_or(0o644);
    let mut extensions = entry.pax_extensions()?.into_iter().flatten().flatten();
    let exact = extensions.find(|extension| extension.key() == Ok("mtime"));
    let exact = exact.and_then(|extension| extension.value().ok()?.split('.').next()?.parse().ok());
    let modified = exact.or_else(|| entry.header().mtime().ok()).and_then(time_at);
    let target = entry.link_name()?.unwrap_or_default().into_owned();
    let member = match kind {
        EntryType::Symlink => Member::Symlink(target),
        EntryType::Link => Member::HardLink(target),
        _ if kind.is_dir() || name.as_os_str().as_bytes().ends_with(b"/") => Member::Directory,
        _ => Member::File(entry),
    };
    extraction.add(&name, member, mode, modified).context(|| name.display())
}

fn extract_zip(file: BufReader<File>, mut expansion: Expansion, extraction: &mut Extraction) -> Result<()> {
    let mut archive = zip::ZipArchive::new(file)?;
    for index in 0..archive.len() {
        let mut entry = archive.by_index(index)?;
        let name = PathBuf::from(entry.name()?.replace('\\', "/"));
        if name.starts_with("__MACOSX") {
            continue;
        }
        let mode =
            entry.unix_mode().filter(|mode| mode & 0o777 != 0).unwrap_or(if entry.is_dir() { 0o777 } else { 0o666 });
        // The time has no zone. Taking it as UTC gives the same on every machine, and keeps the files' order.
        let modified = entry.last_modified().and_then(|time| {
            let date = jiff::civil::Date::new(time.year() as i16, time.month() as i8, time.day() as i8).ok()?;
            let clock = jiff::civil::Time::new(time.hour() as i8, time.minute() as i8, time.second() as i8, 0).ok()?;
            time_at(jiff::tz::Offset::UTC.to_timestamp(date.to_datetime(clock)).ok()?.as_second().try_into().ok()?)
        });
        let (is_directory, is_link, size) = (entry.is_dir(), entry.is_symlink(), entry.size());
        expansion.count(size)?;
        let mut entry = entry.by_ref().take(size.saturating_add(1));
        let member = if is_directory {
            Member::Directory
        } else if is_link {
            let mut target = Vec::new();
            entry.by_ref().take(LONGEST_LINK).read_to_end(&mut target)?;
            Member::Symlink(OsStr::from_bytes(&target).into())
        } else {
            Member::File(&mut entry)
        };
        extraction.add(&name, member, mode, modified).context(|| name.display())?;
        if entry.limit() == 0 {
            return Err(error!("{} is longer than it says", name.display()));
        }
    }
    Ok(())
}
