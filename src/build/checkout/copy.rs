//! Copying files so that make sees just those that changed as new.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader};
use std::os::unix::fs::symlink;
use std::path::{Component, Path};
use std::time::SystemTime;

use walkdir::WalkDir;

use crate::diagnostic::{Context, Result};
use crate::sys::files;

/// Makes each of `paths` in `copy` what it is in `checkout`. A first copy keeps the dates, by which automake decides
/// what to generate again. Later ones are dated now, since a file from an older commit has to be compiled too.
pub fn update<'a>(checkout: &Path, copy: &Path, paths: impl Iterator<Item = &'a Path>, is_first: bool) -> Result<()> {
    for path in paths {
        let (from, to) = (checkout.join(path), copy.join(path));
        // Its directory may since have become a link, which must not be followed back into the checkout.
        if path.ancestors().skip(1).any(|it| !is_first && copy.join(it).is_symlink()) {
            continue;
        }
        let about = fs::symlink_metadata(&from).ok();
        let stays = about.as_ref().is_some_and(|it| it.is_dir()) && to.is_dir() && !to.is_symlink();
        let replace = || -> Result<()> {
            if !is_first && to.parent().is_some_and(Path::is_dir) {
                files::remove_tree(&to)?;
            }
            match about {
                None => {}
                Some(about) if about.is_dir() => fs::create_dir_all(&to)?,
                Some(about) if about.is_symlink() => {
                    let target = fs::read_link(&from)?;
                    symlink(if leaves_tree(path, &target) { from.with_file_name(target) } else { target }, &to)?;
                }
                Some(about) => {
                    fs::copy(&from, &to)?;
                    if is_first {
                        File::open(&to)?.set_modified(about.modified()?)?;
                    }
                }
            }
            Ok(())
        };
        if !stays {
            replace().context(|| format!("cannot copy {}", from.display()))?;
        }
    }
    Ok(())
}

fn leaves_tree(link: &Path, target: &Path) -> bool {
    // A `..` need not come first, as in `./../shared`.
    let step = |depth: usize, part: Component| match part {
        Component::ParentDir => depth.checked_sub(1),
        Component::Normal(_) => Some(depth + 1),
        _ => Some(depth),
    };
    target.components().try_fold(link.components().count() - 1, step).is_none()
}

/// Gives each file of a reinstalled `prefix` the date that it had in the `old` one if it is the same, and else the
/// present, so that dependents compile again exactly what includes a changed header.
pub fn carry_dates(old: &Path, prefix: &Path) -> Result<()> {
    let now = SystemTime::now();
    for entry in WalkDir::new(prefix) {
        let entry = entry?;
        // Python's bytecode records its source's date.
        if entry.file_type().is_file() && entry.path().extension().is_none_or(|it| it != "py") {
            let before = old.join(entry.path().strip_prefix(prefix)?);
            let date = date_if_same(&before, entry.path()).ok().flatten().unwrap_or(now);
            let set = File::open(entry.path()).and_then(|file| file.set_modified(date));
            set.context(|| format!("cannot set the date of {}", entry.path().display()))?;
        }
    }
    Ok(())
}

fn date_if_same(old: &Path, new: &Path) -> io::Result<Option<SystemTime>> {
    let about = fs::symlink_metadata(old)?;
    if !about.is_file() || about.len() != fs::metadata(new)?.len() {
        return Ok(None);
    }
    let open = |path| File::open(path).map(|file| BufReader::with_capacity(1 << 16, file));
    let (mut old, mut new) = (open(old)?, open(new)?);
    loop {
        let (ours, theirs) = (old.fill_buf()?, new.fill_buf()?);
        let length = ours.len().min(theirs.len());
        if length == 0 || ours[..length] != theirs[..length] {
            return (length == 0).then(|| about.modified()).transpose();
        }
        old.consume(length);
        new.consume(length);
    }
}
