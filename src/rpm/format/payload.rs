//! The payload: a cpio archive, classic or stripped, read as a stream and held to what the header says.

use std::io::{self, BufRead, BufReader, Read};

use rustc_hash::FxHashMap;

use super::files::absolute;
use super::{Entry, Kind, Package, hasher, read_exactly, tag};
use crate::diagnostic::{Context, Result};
use crate::error;
use crate::sys::compressed::{Compressed, decompressed};
use crate::sys::hashing::Hashing;

pub const CLASSIC: &[u8] = b"070701";
/// Has only an index into the header, and so no limit on a file's size.
pub const STRIPPED: &[u8] = b"07070X";
pub const TRAILER: &[u8] = b"TRAILER!!!";

impl<R: BufRead> Package<R> {
    /// Calls `take` for each regular file of `files`, with all its names if it has hard links. `take` need not read
    /// the content. A file that differs from its digest is an error only after it has been taken.
    pub fn read_files(
        self,
        files: &[Entry],
        mut take: impl FnMut(&[usize], &mut dyn Read) -> Result<()>,
    ) -> Result<()> {
        let algorithm = self.digest_algorithm();
        let is_lzma = self.header.string(tag::PAYLOAD_COMPRESSOR).is_some_and(|name| name == "lzma");
        let mut archive = Archive::new(decompressed(self.payload, is_lzma.then_some(Compressed::Xz))?, files);
        let mut waiting: FxHashMap<(u64, u64), Vec<usize>> = FxHashMap::default();
        let mut missing = files.iter().map(|it| matches!(it.kind, Kind::File(_))).collect::<Vec<_>>();
        while let Some((index, size)) = archive.next().context(|| "its payload cannot be read")? {
            let file = &files[index];
            let mut content = Hashing::new(archive.input.by_ref().take(size), hasher(algorithm)?);
            let Kind::File(digest) = &file.kind else {
                io::copy(&mut content, &mut io::sink())?;
                archive.skip_padding(size)?;
                continue;
            };
            // Of several hard links, only the last has the content.
            waiting.entry(file.inode).or_default().push(index);
            if size == 0 && archive.links_left[&file.inode] > 0 {
                continue;
            }
            let names = waiting.remove(&file.inode).unwrap_or_default();
            let differs = || error!("{} is not the file that the package's header lists", file.path.display());
            if size != file.size || names.iter().any(|&name| files[name].kind != file.kind || !missing[name]) {
                return Err(differs());
            }
            take(&names, &mut content)
                .and_then(|()| Ok(io::copy(&mut content, &mut io::sink())?))
                .context(|| file.path.display())?;
            if content.size != size {
                return Err(error!("the package is truncated"));
            }
            if content.hex() != *digest {
                return Err(differs());
            }
            names.into_iter().for_each(|name| missing[name] = false);
            archive.skip_padding(size)?;
        }
        // The compressor's own check comes last.
        io::copy(&mut archive.input.take(1 << 20), &mut io::sink()).context(|| "its payload cannot be read")?;
        match missing.iter().position(|&is_missing| is_missing) {
            Some(index) => Err(error!("its payload lacks {}", files[index].path.display())),
            None => Ok(()),
        }
    }
}

struct Archive<'a> {
    input: BufReader<Box<dyn Read + 'a>>,
    files: &'a [Entry],
    by_path: FxHashMap<&'a std::path::Path, usize>,
    seen: Vec<bool>,
    /// How many names of each regular file are still to come.
    links_left: FxHashMap<(u64, u64), usize>,
}

impl<'a> Archive<'a> {
    fn new(input: Box<dyn Read + 'a>, files: &'a [Entry]) -> Self {
        let mut links_left = FxHashMap::default();
        files
            .iter()
            .filter(|it| matches!(it.kind, Kind::File(_)))
            .for_each(|it| *links_left.entry(it.inode).or_default() += 1);
        let by_path = files.iter().enumerate().map(|(index, file)| (&*file.path, index)).collect();
        Self {
            input: BufReader::with_capacity(1 << 17, input),
            files,
            by_path,
            seen: vec![false; files.len()],
            links_left,
        }
    }

    /// The next member's index in the header, and the size of the content that follows.
    fn next(&mut self) -> Result<Option<(usize, u64)>> {
        let (index, stated) = match &read_exactly(&mut self.input, 6)?[..] {
            STRIPPED => (Some(number(&read_exactly(&mut self.input, 10)?[..8])? as usize), None),
            CLASSIC | b"070702" => {
                let fields = read_exactly(&mut self.input, 13 * 8)?;
                let (size, name_size) = (number(&fields[48..56])?, number(&fields[88..96])?.min(libc::PATH_MAX as u64));
                let name = read_exactly(&mut self.input, name_size)?;
                self.skip_padding(110 + name_size)?;
                match name.strip_suffix(b"\0").unwrap_or(&name) {
                    TRAILER => return Ok(None),
                    name => (self.by_path.get(&*absolute(name)?).copied(), Some(size)),
                }
            }
            _ => return Err(error!("it is not a cpio archive")),
        };
        let index = index.filter(|&index| self.seen.get(index) == Some(&false));
        let index = index.ok_or_else(|| error!("it has a file that the header does not list"))?;
        self.seen[index] = true;
        let file = &self.files[index];
        let size = match (&file.kind, self.links_left.get_mut(&file.inode)) {
            (Kind::File(_), Some(left)) => {
                *left -= 1;
                if *left == 0 { file.size } else { 0 }
            }
            (Kind::Link(_), _) => file.size,
            _ => 0,
        };
        Ok(Some((index, stated.unwrap_or(size))))
    }

    fn skip_padding(&mut self, after: u64) -> Result<()> {
        read_exactly(&mut self.input, after.wrapping_neg() % 4).map(drop)
    }
}

fn number(digits: &[u8]) -> Result<u64> {
    let parsed = str::from_utf8(digits).ok().and_then(|text| u64::from_str_radix(text, 16).ok());
    parsed.ok_or_else(|| error!("it is not a cpio archive"))
}
