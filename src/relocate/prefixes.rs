//! The old and new prefixes, and finding the old ones in bytes.

use std::cmp::Reverse;
use std::ffi::OsString;
use std::fs::File;
use std::io;
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use aho_corasick::{AhoCorasick, MatchKind};
use itertools::Itertools;

use crate::diagnostic::Result;
use crate::error;

const CHUNK: usize = 1 << 18;
/// How far on either side of a prefix we look to tell whether it is part of another path.
const CONTEXT: usize = 256;

pub struct Relocation {
    /// Old and new, the longest old one first.
    pairs: Vec<(Vec<u8>, Vec<u8>)>,
    finder: AhoCorasick,
    /// The old paths that a binary may keep if it has no room for the new ones.
    harmless: Vec<PathBuf>,
}

pub(super) struct Mention {
    pub offset: u64,
    pair: usize,
}

#[derive(Default)]
pub(super) struct Found {
    pub mentions: Vec<Mention>,
    pub is_binary: bool,
}

impl Relocation {
    /// Where several old prefixes match, the longest wins. One that maps to itself thus shields what is under it.
    pub fn new<A: AsRef<Path>, B: AsRef<Path>>(old_to_new: impl IntoIterator<Item = (A, B)>) -> Result<Self> {
        let bytes = |path: &Path| match path.is_absolute() && path.parent().is_some() {
            true => Ok(path.components().collect::<PathBuf>().into_os_string().into_vec()),
            false => Err(error!("cannot relocate from or to '{}': a prefix is a directory below /", path.display())),
        };
        let pairs =
            old_to_new.into_iter().map(|(old, new)| Result::<_>::Ok((bytes(old.as_ref())?, bytes(new.as_ref())?)));
        let mut pairs: Vec<_> = pairs.try_collect()?;
        pairs.sort_by_key(|(old, _)| Reverse(old.len()));
        let finder = AhoCorasick::builder().match_kind(MatchKind::LeftmostFirst).build(pairs.iter().map(|it| &it.0))?;
        Ok(Self { pairs, finder, harmless: Vec::new() })
    }

    /// A binary with no room to replace one of these old paths keeps it, and does not count as stuck.
    pub fn tolerating(self, harmless: Vec<PathBuf>) -> Self {
        Self { harmless, ..self }
    }

    pub(super) fn tolerates(&self, old: &[u8]) -> bool {
        self.harmless.iter().any(|path| path.as_os_str().as_encoded_bytes() == old)
    }

    /// Where `path` is now, if it has moved.
    pub fn path(&self, path: &Path) -> Option<PathBuf> {
        let bytes = path.as_os_str().as_encoded_bytes();
        let (new, rest) = self.pairs.iter().find_map(|(old, new)| {
            let rest = bytes.strip_prefix(&old[..]).filter(|rest| matches!(rest, [] | [b'/', ..]))?;
            Some((new, rest))
        })?;
        Some([new, rest].concat()).filter(|moved| moved != bytes).map(|moved| OsString::from_vec(moved).into())
    }

    /// `text` with each old prefix replaced.
    pub fn text(&self, text: &[u8]) -> Vec<u8> {
        let (mut result, mut position) = (Vec::with_capacity(text.len()), 0);
        for (start, pair) in self.find(text, 0) {
            let (old, new) = &self.pairs[pair];
            result.extend_from_slice(&text[position..start]);
            result.extend_from_slice(new);
            position = start + old.len();
        }
        result.extend_from_slice(&text[position..]);
        result
    }

    /// Whether [`Relocation::file`] could change a file whose whole content this is.
    pub fn concerns(&self, content: &[u8]) -> bool {
        self.finder.is_match(content)
    }

    pub(super) fn pair(&self, mention: &Mention) -> (&[u8], &[u8]) {
        let (old, new) = &self.pairs[mention.pair];
        (old, new)
    }

    /// Reads a chunk at a time, since mapping a large library would count as our memory.
    pub(super) fn scan(&self, file: &File) -> io::Result<Found> {
        let size = file.metadata()?.len();
        let margin = (CONTEXT + self.pairs.first().map_or(0, |(old, _)| old.len())) as u64;
        let (mut found, mut buffer, mut next) = (Found::default(), Vec::new(), 0);
        while next < size {
            let (base, end) = (next.saturating_sub(CONTEXT as u64), size.min(next + CHUNK as u64));
            buffer.resize((size.min(end + margin) - base) as usize, 0);
            file.read_exact_at(&mut buffer, base)?;
            found.is_binary = found.is_binary || buffer.contains(&0);
            let mentions = self.find(&buffer, (next - base) as usize).map(|(start, pair)| (base + start as u64, pair));
            next = end;
            for (offset, pair) in mentions.take_while(|&(offset, _)| offset < end) {
                let (old, new) = &self.pairs[pair];
                next = next.max(offset + old.len() as u64);
                found.mentions.extend((old != new).then_some(Mention { offset, pair }));
            }
        }
        Ok(found)
    }

    /// The start of each old prefix from `from` on, and the index of its pair.
    fn find<'a>(&'a self, data: &'a [u8], mut from: usize) -> impl Iterator<Item = (usize, usize)> + 'a {
        std::iter::from_fn(move || {
            loop {
                let hit = self.finder.find(&data[from..])?;
                let (before, rest) = data.split_at(from + hit.start());
                let stands = |&pair: &usize| {
                    let old = &self.pairs[pair].0;
                    rest.strip_prefix(&old[..]).is_some_and(|after| stands_alone(before, old, after))
                };
                let pair = (hit.pattern().as_usize()..self.pairs.len()).find(stands);
                from = before.len() + pair.map_or(1, |pair| self.pairs[pair].0.len());
                if let Some(pair) = pair {
                    return Some((before.len(), pair));
                }
            }
        })
    }
}

/// `-I/opt/rocm/include` mentions `/opt/rocm`; `/opt/rocm-5` and `/home/me/opt/rocm` do not.
fn stands_alone(before: &[u8], prefix: &[u8], after: &[u8]) -> bool {
    const HASH_LENGTH: usize = 32;
    // No path is met by chance that ends in a hash, and some compilers put strings end to end.
    if prefix.iter().rev().take_while(|byte| byte.is_ascii_alphanumeric()).count() >= HASH_LENGTH {
        return true;
    }
    let is_of_name = |byte: &u8| byte.is_ascii_alphanumeric() || b"_+-.".contains(byte);
    let goes_on = match after {
        [b'.', rest @ ..] => rest.first().is_some_and(u8::is_ascii_alphanumeric),
        _ => after.first().is_some_and(is_of_name),
    };
    let before = &before[before.len().saturating_sub(CONTEXT)..];
    let (earlier, word) = before.split_at(before.len() - before.iter().rev().take_while(|it| is_of_name(it)).count());
    let is_inner = matches!(word, b"." | b"..") || !word.is_empty() && earlier.ends_with(b"/");
    !goes_on && !is_inner
}
