//! Packing files as a compressed cpio archive.

use std::fs::{self, File};
use std::io::{self, BufWriter, Read, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use itertools::Itertools;
use rustc_hash::FxHashMap;

use crate::diagnostic::{Context, Result};
use crate::error;
use crate::rpm::format::{CLASSIC, Entry, Kind, STRIPPED, TRAILER};
use crate::sys::hashing::Hashing;

pub struct Payload {
    /// Sorted as rpm expects.
    pub files: Vec<Entry>,
    pub is_stripped: bool,
    /// Of the compressed archive.
    pub digest: String,
    /// Before compression.
    pub size: u64,
}

struct Archive<W> {
    output: W,
    size: u64,
}

impl Payload {
    pub fn write(paths: &[(PathBuf, PathBuf)], output: &File) -> Result<Self> {
        let paths = paths.iter().sorted_by_key(|(path, _)| path.as_os_str().as_bytes()).collect_vec();
        let mut inodes = FxHashMap::default();
        let described =
            paths.iter().map(|(path, source)| describe(path, source, &mut inodes).context(|| source.display()));
        let mut files: Vec<_> = described.try_collect()?;
        let is_stripped = files.iter().any(|file| file.size >= u32::MAX.into());
        let compressor = zstd::Encoder::new(Hashing::sha256(output), zstd::DEFAULT_COMPRESSION_LEVEL)?;
        let mut archive = Archive { output: BufWriter::with_capacity(1 << 17, compressor), size: 0 };

        // Hard links come last and together, and the last of each set has the content.
        let sets = (0..files.len()).into_group_map_by(|&index| files[index].inode).into_values();
        for set in sets.sorted_by_key(|set| (set.len() > 1, set[0])) {
            for &index in &set {
                let file = &files[index];
                let size = if set.last() == Some(&index) { file.size } else { 0 };
                if is_stripped {
                    archive.add(&[STRIPPED, format!("{index:08x}").as_bytes()].concat())?;
                } else {
                    let fields = [file.inode.1, file.mode.into(), 0, 0, set.len() as u64, file.modified, size];
                    archive.classic(fields, &[b".", file.path.as_os_str().as_bytes()].concat())?;
                }
            }
            match &files[set[0]].kind {
                Kind::Link(target) => archive.add(target.as_os_str().as_bytes())?,
                Kind::File(_) => {
                    let source = &paths[set[0]].1;
                    let digest = archive.copy(source, files[set[0]].size).context(|| source.display())?;
                    set.iter().for_each(|&index| files[index].kind = Kind::File(digest.clone()));
                }
                _ => {}
            }
        }
        archive.classic([0, 0, 0, 0, 1, 0, 0], TRAILER)?;
        let compressed = archive.output.into_inner().map_err(io::IntoInnerError::into_error)?.finish()?;
        Ok(Self { files, is_stripped, digest: compressed.hex(), size: archive.size })
    }
}

/// `inodes` numbers the files, from 1.
fn describe(path: &Path, source: &Path, inodes: &mut FxHashMap<(u64, u64, PathBuf), u64>) -> Result<Entry> {
    let about = fs::symlink_metadata(source)?;
    let (kind, size) = match about.file_type() {
        kind if kind.is_dir() => (Kind::Directory, 0),
        kind if kind.is_symlink() => (Kind::Link(fs::read_link(source)?), about.len()),
        kind if kind.is_file() => (Kind::File(String::new()), about.len()),
        _ => return Err(error!("it is not a file, a link or a directory")),
    };
    let (unshared, next) = (if about.is_file() { PathBuf::new() } else { path.into() }, inodes.len() as u64 + 1);
    let inode = (1, *inodes.entry((about.dev(), about.ino(), unshared)).or_insert(next));
    Ok(Entry {
        path: path.into(),
        kind,
        mode: about.mode(),
        size,
        modified: about.mtime().clamp(0, u32::MAX.into()) as u64,
        inode,
    })
}

impl<W: Write> Archive<W> {
    /// Writes `bytes`, and pads to a multiple of four.
    fn add(&mut self, bytes: &[u8]) -> Result<()> {
        let end = self.size + bytes.len() as u64;
        self.size = end.next_multiple_of(4);
        self.output.write_all(bytes)?;
        Ok(self.output.write_all(&[0; 3][..(self.size - end) as usize])?)
    }

    /// `fields` are the inode, mode, user, group, number of links, time and size.
    fn classic(&mut self, fields: [u64; 7], name: &[u8]) -> Result<()> {
        let all = fields.into_iter().chain([0, 0, 0, 0, name.len() as u64 + 1, 0]);
        self.add(&[CLASSIC, all.map(|field| format!("{field:08x}")).join("").as_bytes(), name, b"\0"].concat())
    }

    /// Gives the file's digest.
    fn copy(&mut self, source: &Path, size: u64) -> Result<String> {
        let mut content = Hashing::sha256(File::open(source)?.take(size));
        if io::copy(&mut content, &mut self.output)? != size {
            return Err(error!("it changed while it was being packed"));
        }
        self.size += size;
        self.add(b"").map(|()| content.hex())
    }
}
