//! An environment's generations: the lockfile, the one last installed in full, and the one before that.

use std::path::{Path, PathBuf};

use super::{Environment, Lockfile};
use crate::config::ENVIRONMENT_STATE;
use crate::diagnostic::Result;
use crate::error;
use crate::event::Reporter;
use crate::sys::access::Access;
use crate::sys::files::{read_text, write_atomically_with};
use crate::sys::lock::Lock;

fn write(access: &Access, path: &Path, lockfile: &Lockfile) -> Result<()> {
    let text = lockfile.to_text();
    if read_text(path).is_ok_and(|old| old == text) {
        return Ok(());
    }
    // A link stays a link, since sites often keep the file itself in git.
    write_atomically_with(access, &std::fs::canonicalize(path).unwrap_or(path.into()), text.as_bytes())
}

/// No solve replaces these files, so the usual hint is not enough.
fn read_earlier(path: &Path) -> Result<Option<Lockfile>> {
    Lockfile::read_if_present(path).map_err(|error| error.hint("first delete this file, which only a rollback needs"))
}

impl Environment {
    fn installed_path(&self) -> PathBuf {
        self.directory.join(ENVIRONMENT_STATE).join("installed.lock")
    }

    fn previous_path(&self) -> PathBuf {
        self.directory.join(ENVIRONMENT_STATE).join("previous.lock")
    }

    /// Hold this while changing the lockfile or the views.
    pub fn lock(&self, access: &Access, reporter: &dyn Reporter) -> Result<Lock> {
        Lock::exclusive_among(access, &self.directory.join(ENVIRONMENT_STATE).join("busy"), "the environment", reporter)
    }

    /// The generation that was last installed in full, which is the one that the views show.
    pub fn installed(&self) -> Result<Option<Lockfile>> {
        read_earlier(&self.installed_path())
    }

    /// Every generation that is kept.
    pub fn generations(&self) -> Result<Vec<Lockfile>> {
        let earlier = [self.installed_path(), self.previous_path()].map(|path| read_earlier(&path));
        [self.solved().map(Some)].into_iter().chain(earlier).filter_map(Result::transpose).collect()
    }

    /// Replaces the lockfile `old`. A solve that is never installed pushes out no generation that was.
    pub fn save(&self, access: &Access, old: Option<&Lockfile>, new: &Lockfile) -> Result<()> {
        if let Some(old) = old.filter(|old| !self.installed_path().exists() && old.to_text() != new.to_text()) {
            write(access, &self.previous_path(), old)?;
        }
        write(access, &self.lockfile_path(), new)
    }

    pub fn mark_installed(&self, access: &Access, lockfile: &Lockfile) -> Result<()> {
        let hashes = |it: &Lockfile| it.roots.iter().map(|root| root.node.hash.clone()).collect::<Vec<_>>();
        if let Some(installed) = self.installed()?.filter(|installed| hashes(installed) != hashes(lockfile)) {
            write(access, &self.previous_path(), &installed)?;
        }
        write(access, &self.installed_path(), lockfile)
    }

    /// What a rollback returns to: what is installed if the lockfile has moved on, or else the generation before.
    pub fn previous(&self, current: &Lockfile) -> Result<Lockfile> {
        let earlier = [self.installed()?, read_earlier(&self.previous_path())?];
        let text = current.to_text();
        earlier.into_iter().flatten().find(|lockfile| lockfile.to_text() != text).ok_or_else(|| {
            error!("the environment {} has no earlier generation", self.name)
                .hint("one is kept whenever the lockfile changes")
        })
    }
}
