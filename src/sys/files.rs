//! File operations whose errors name the path.

use std::fs::{self, Permissions};
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use super::access::Access;
use crate::diagnostic::{Context, Result};

/// Reads UTF-8 text, less any byte-order mark.
pub fn read_text(path: &Path) -> Result<String> {
    let text = fs::read_to_string(path).context(|| format!("cannot read {}", path.display()))?;
    Ok(text.strip_prefix('\u{feff}').map(String::from).unwrap_or(text))
}

pub fn create_dirs(path: &Path) -> Result<()> {
    fs::create_dir_all(path).context(|| format!("cannot create {}", path.display()))
}

/// Replaces a file, making its directory if need be. Readers see the old content or the new, even after a crash.
pub fn write_atomically(path: &Path, content: &[u8]) -> Result<()> {
    write_atomically_with(&Access::default(), path, content)
}

/// The same, and gives the file and any new directories `access`.
pub fn write_atomically_with(access: &Access, path: &Path, content: &[u8]) -> Result<()> {
    let directory = path.parent().unwrap_or(Path::new("."));
    access.create_dirs(directory)?;
    let write = || -> Result<()> {
        let mut file = tempfile::Builder::new().permissions(Permissions::from_mode(0o666)).tempfile_in(directory)?;
        if let Ok(old) = fs::metadata(path) {
            file.as_file().set_permissions(old.permissions())?;
        }
        access.apply(file.path())?;
        file.write_all(content)?;
        file.as_file().sync_all()?;
        file.persist(path)?;
        Ok(())
    };
    write().context(|| format!("cannot write {}", path.display()))
}

/// Removes a file, a link or a whole directory, read-only parts included. It need not exist.
pub fn remove_tree(path: &Path) -> Result<()> {
    fn open_up(directory: &Path) -> std::io::Result<()> {
        // Someone else's directory cannot be changed, but may be writable already.
        let _ = fs::set_permissions(directory, Permissions::from_mode(0o700));
        for entry in fs::read_dir(directory)? {
            let entry = entry?;
            if entry.file_type()?.is_dir() {
                open_up(&entry.path())?;
            }
        }
        Ok(())
    }
    let remove = || {
        if !fs::symlink_metadata(path)?.is_dir() {
            return fs::remove_file(path);
        }
        fs::remove_dir_all(path).or_else(|_| open_up(path).and_then(|()| fs::remove_dir_all(path)))
    };
    match remove() {
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => Ok(()),
        other => other.context(|| format!("cannot remove {}", path.display())),
    }
}

/// The paths in a directory, sorted. One that does not exist has none.
pub fn entries(directory: &Path) -> Result<Vec<std::path::PathBuf>> {
    let list = || fs::read_dir(directory)?.map(|entry| Ok(entry?.path())).collect::<std::io::Result<Vec<_>>>();
    match list() {
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => Ok(Vec::new()),
        other => other.map(|paths| itertools::sorted(paths).collect()),
    }
    .context(|| format!("cannot list {}", directory.display()))
}

/// Moves a file or a directory, making the new one's parent if need be.
pub fn rename(from: &Path, to: &Path) -> Result<()> {
    to.parent().map_or(Ok(()), create_dirs)?;
    fs::rename(from, to).context(|| format!("cannot move {} to {}", from.display(), to.display()))
}

/// Waits until a file's content, or a directory's entries, are on disk.
pub fn sync(path: &Path) -> Result<()> {
    fs::File::open(path).and_then(|file| file.sync_all()).context(|| format!("cannot sync {}", path.display()))
}

/// The same for many files and directories, all on one file system.
pub fn sync_all(paths: &[std::path::PathBuf]) -> Result<()> {
    /// Flushing the whole file system waits for others' data too, and pays only for more paths than this.
    const MOST_ONE_BY_ONE: usize = 512;
    /// A disk serves the syncs that wait together with one flush.
    const THREADS: usize = 16;
    const MOST_WITHOUT_THREADS: usize = 32;
    if paths.len() <= MOST_WITHOUT_THREADS {
        return paths.iter().try_for_each(|path| sync(path));
    }
    if paths.len() > MOST_ONE_BY_ONE {
        let flush = || rustix::fs::syncfs(fs::File::open(&paths[0])?).map_err(std::io::Error::from);
        return flush().context(|| format!("cannot sync {}", paths[0].display()));
    }
    std::thread::scope(|scope| {
        let shares = paths.chunks(paths.len().div_ceil(THREADS));
        let threads: Vec<_> = shares.map(|share| scope.spawn(|| share.iter().try_for_each(|it| sync(it)))).collect();
        threads.into_iter().try_for_each(|thread| thread.join().expect("syncing does not panic"))
    })
}

/// `text` as one file name that shells, makefiles and linkers take as it is.
pub fn plain_name(text: &str) -> String {
    text.replace(|c: char| !c.is_ascii_alphanumeric() && !"_+.-".contains(c), "_")
}

/// The digest of a file's content, in hexadecimal.
pub fn digest<D: sha2::Digest>(path: &Path) -> std::io::Result<String> {
    use std::io::BufRead;
    let (mut file, mut hasher) = (std::io::BufReader::with_capacity(1 << 16, fs::File::open(path)?), D::new());
    while let chunk @ [_, ..] = file.fill_buf()? {
        hasher.update(chunk);
        let length = chunk.len();
        file.consume(length);
    }
    Ok(data_encoding::HEXLOWER.encode(&hasher.finalize()))
}

/// Whether this user can write in `directory`, or could create it.
pub fn is_writable(directory: &Path) -> bool {
    let nearest = directory.ancestors().find(|path| path.exists());
    nearest.is_some_and(|path| rustix::fs::access(path, rustix::fs::Access::WRITE_OK).is_ok())
}

/// A directory must be writable to be added to, or to move to another parent. If this fails, that step says why.
pub fn let_owner_write(directory: &Path) {
    use std::os::unix::fs::PermissionsExt;

    const OWNER_WRITES: u32 = 0o200;
    if let Ok(mode) = fs::symlink_metadata(directory).map(|about| about.permissions().mode())
        && mode & OWNER_WRITES == 0
    {
        let _ = fs::set_permissions(directory, PermissionsExt::from_mode(mode | OWNER_WRITES));
    }
}
