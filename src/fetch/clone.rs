//! Getting a source as a directory to work in.

use std::path::Path;

use super::git::{TRIES, run, split_url, submodule_update};
use super::retry::with_retries;
use super::{Fetcher, Task, Wanted, redact};
use crate::diagnostic::{Context, Result};
use crate::recipe::{GitSource, Source};
use crate::sys::files;

impl Fetcher {
    /// Makes `directory`, whole or not at all: a clone with its history, or an unpacked archive.
    pub fn check_out_to(&self, wanted: &Wanted, directory: &Path) -> Result<()> {
        let parent = directory.parent().unwrap_or(directory);
        files::create_dirs(parent)?;
        let scratch = tempfile::tempdir_in(parent).context(|| format!("cannot write in {}", parent.display()))?;
        let draft = scratch.path().join("source");
        match &wanted.source {
            Source::Git(git) => self.clone_whole(wanted, git, &draft).context(|| redact(&git.url))?,
            _ => drop(self.fetch(wanted)?.unpack(&draft)?),
        }
        files::remove_tree(directory)?;
        files::rename(&draft, directory)
    }

    fn clone_whole(&self, wanted: &Wanted, git: &GitSource, directory: &Path) -> Result<()> {
        let _task = Task::begin(&*self.reporter, &wanted.stem, format!("cloning {}", redact(split_url(git).0)));
        let url = self.git_command(git, directory).1;
        let call = |arguments: &[&str]| run(self.git_command(git, directory).0.args(arguments), None).map(drop);
        let reference = git.tag.as_ref().or(git.branch.as_ref()).filter(|_| git.commit.is_none());
        let branch = reference.map(|name| format!("--branch={name}"));
        with_retries(TRIES, || {
            files::remove_tree(directory)?;
            files::create_dirs(directory)?;
            call(&["clone", "-q"].into_iter().chain(branch.as_deref()).chain(["--", &url, "."]).collect::<Vec<_>>())?;
            self.prefer_tag(git, directory)?;
            if let Some(commit) = &git.commit {
                call(&["checkout", "-q", "--detach", &format!("{}^{{commit}}", commit.trim_start_matches('-')), "--"])?;
            }
            if git.submodules {
                call(&submodule_update(git))?;
            }
            Ok(())
        })
    }
}
