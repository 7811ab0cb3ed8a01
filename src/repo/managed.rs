//! Repositories given by git URL, whose clones we keep.
//!
//! A clone remembers the commit that its revision stood for, so a branch moves only when it is updated. Each revision
//! has its own, since one environment's build must not find another's recipes in its place.

use std::io::IsTerminal;
use std::path::{Path, PathBuf};
use std::{fmt, fs};

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::{hosted, native};
use crate::config::{RepoEntry, RepoLocation, read_file};
use crate::diagnostic::{Context, Result};
use crate::error;
use crate::event::{Event, Reporter};
use crate::fetch::redact;
use crate::sys::dirs::Dirs;
use crate::sys::files::{create_dirs, write_atomically};
use crate::sys::lock::Lock;
use crate::sys::process::git_in;

/// Lists the repositories in a tree that holds them below its top.
const INDEX: &str = "spack-repo-index.yaml";

/// The directory of one repository.
#[derive(Clone, Debug)]
pub struct Root {
    pub path: PathBuf,
    /// Set for a clone that we keep, whose files therefore need no checking.
    pub commit: Option<String>,
}

/// The repositories that a configured entry stands for, cloned first if need be.
pub fn roots(entry: &RepoEntry, dirs: &Dirs, reporter: &dyn Reporter) -> Result<Vec<Root>> {
    if let Some(roots) = roots_if_present(entry, dirs) {
        return roots;
    }
    let clone = Checkout::of(&entry.location, dirs).expect("a path is always present");
    let _lock = clone.lock(reporter)?;
    if !clone.is_ready() {
        let commit = clone.state().pin.map_or_else(|| clone.fetch(None, reporter), Ok)?;
        clone.switch_to(&commit)?;
        clone.pin(&commit)?;
    }
    clone.roots()
}

/// Nothing if git would have to run first.
pub fn roots_if_present(entry: &RepoEntry, dirs: &Dirs) -> Option<Result<Vec<Root>>> {
    match &entry.location {
        RepoLocation::Path(path) => Some(roots_in(path, &[], None)),
        location => Checkout::of(location, dirs).filter(Checkout::is_ready).map(|clone| clone.roots()),
    }
}

fn roots_in(top: &Path, paths: &[String], commit: Option<String>) -> Result<Vec<Root>> {
    #[derive(Deserialize)]
    struct IndexFile {
        repo_index: Paths,
    }
    #[derive(Deserialize)]
    struct Paths {
        paths: Vec<String>,
    }
    let is_repository = |path: &Path| path.join(hosted::MANIFEST).is_file() || native::is_at(path);
    let inside = match paths {
        [] if is_repository(top) || !top.join(INDEX).is_file() => vec![top.to_owned()],
        [] => read_file::<IndexFile>(&top.join(INDEX))?.repo_index.paths.iter().map(|path| top.join(path)).collect(),
        paths => paths.iter().map(|path| top.join(path)).collect(),
    };
    match inside.iter().find(|path| !is_repository(path)) {
        Some(path) if !path.exists() => Err(error!("the repository {} does not exist", path.display())),
        Some(path) => Err(error!("{} is not a repository of recipes", path.display())
            .detail(format!("it has no repo.toml, {} or {INDEX}", hosted::MANIFEST))
            .hint("to start a repository, run: rpm-spack repo create DIRECTORY NAMESPACE")),
        None => Ok(inside.into_iter().map(|path| Root { path, commit: commit.clone() }).collect()),
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Revision<'a> {
    Commit(&'a str),
    Tag(&'a str),
    Branch(&'a str),
    Default,
}

impl fmt::Display for Revision<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Commit(commit) => write!(f, "commit {commit}"),
            Self::Tag(tag) => write!(f, "tag {tag}"),
            Self::Branch(branch) => write!(f, "branch {branch}"),
            Self::Default => f.write_str("the default branch"),
        }
    }
}

#[derive(Default, Serialize, Deserialize)]
struct State {
    /// Nothing while the files are changing.
    commit: Option<String>,
    /// What the revision stands for.
    pin: Option<String>,
}

pub struct Checkout<'a> {
    pub directory: PathBuf,
    pub url: &'a str,
    pub revision: Revision<'a>,
    paths: &'a [String],
    /// False for a `destination`, where users edit: its files are checked, and only an update moves it.
    pub is_ours: bool,
}

impl<'a> Checkout<'a> {
    /// Nothing for a repository given by path.
    pub fn of(location: &'a RepoLocation, dirs: &Dirs) -> Option<Self> {
        let RepoLocation::Git { url, branch, tag, commit, destination, paths } = location else { return None };
        let revision = commit.as_deref().map(Revision::Commit).or(tag.as_deref().map(Revision::Tag));
        let revision = revision.or(branch.as_deref().map(Revision::Branch)).unwrap_or(Revision::Default);
        let directory = destination.clone().unwrap_or_else(|| {
            let digest = Sha256::digest(format!("{url} {revision} {}", paths.join(" ")));
            dirs.data.join("repos").join(data_encoding::HEXLOWER.encode(&digest[..6]))
        });
        Some(Self { directory, url, revision, paths, is_ours: destination.is_none() })
    }

    /// At whatever revision.
    pub fn is_same_repository(&self, other: &Self) -> bool {
        self.directory == other.directory
            || self.is_ours && other.is_ours && (self.url, self.paths) == (other.url, other.paths)
    }

    /// To be held while the clone changes.
    pub fn lock(&self, reporter: &dyn Reporter) -> Result<Lock> {
        let name = format!(".{}.lock", self.directory.file_name().unwrap_or_default().display());
        Lock::exclusive(&self.directory.with_file_name(name), &self.directory.display().to_string(), reporter)
    }

    fn state_file(&self) -> PathBuf {
        self.directory.join(".git/rpm-spack.json")
    }

    fn state(&self) -> State {
        fs::read(self.state_file()).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok()).unwrap_or_default()
    }

    fn change_state(&self, change: impl FnOnce(&mut State)) -> Result<()> {
        if !self.is_ours {
            return Ok(());
        }
        let mut state = self.state();
        change(&mut state);
        write_atomically(&self.state_file(), &serde_json::to_vec(&state)?)
    }

    /// Makes the revision stand for `commit` from now on.
    pub fn pin(&self, commit: &str) -> Result<()> {
        self.change_state(|state| state.pin = Some(commit.into()))
    }

    fn is_ready(&self) -> bool {
        if !self.is_ours {
            return fs::read_dir(&self.directory).is_ok_and(|list| list.flatten().any(|e| e.file_name() != ".git"));
        }
        let State { commit, pin } = self.state();
        commit.is_some() && commit == pin
    }

    pub fn roots(&self) -> Result<Vec<Root>> {
        roots_in(&self.directory, self.paths, self.state().commit.filter(|_| self.is_ours))
    }

    /// The commit that is checked out, if any is.
    pub fn head(&self) -> Option<String> {
        self.commit_of("HEAD").ok()
    }

    fn commit_of(&self, name: &str) -> Result<String> {
        self.git(&["rev-parse", "--verify", "--quiet", &format!("{name}^{{commit}}")])
    }

    /// Downloads the revision, from `remote` in place of the URL if that is given, and gives its commit.
    pub fn fetch(&self, remote: Option<&str>, reporter: &dyn Reporter) -> Result<String> {
        let task = redact(self.url);
        reporter.report(Event::Step { task: task.clone(), step: format!("fetching {}", self.revision) });
        let fetched = self.prepare().and_then(|()| self.download(remote.unwrap_or(self.url)));
        reporter.report(Event::Finished { task: task.clone(), outcome: None });
        fetched.context(|| format!("cannot fetch {} of {task}", self.revision))
    }

    fn prepare(&self) -> Result<()> {
        if self.directory.join(".git/HEAD").exists() || self.directory.join(".git").is_file() {
            return Ok(());
        }
        if self.is_ready() {
            return Err(error!("{} has files in it, and is not a git clone", self.directory.display()));
        }
        create_dirs(&self.directory)?;
        self.git(&["init", "--quiet"])?;
        // Over ssh, the user's name is part of the address. Over HTTP it may be a token.
        let origin = if self.url.starts_with("http") { redact(self.url) } else { self.url.into() };
        self.git(&["remote", "add", "--", "origin", &origin]).map(drop)
    }

    fn download(&self, source: &str) -> Result<String> {
        let fetch = |options: &[&str], names: &[&str]| {
            self.git(&[&["fetch", "--quiet", "--no-tags"], options, &["--", source], names].concat())
        };
        // History is most of a clone's size, and reading recipes needs none of it.
        let depth: &[&str] = if self.is_ours { &["--depth=1"] } else { &[] };
        let name = match self.revision {
            Revision::Default => "HEAD".into(),
            Revision::Branch(branch) => format!("refs/heads/{branch}"),
            Revision::Tag(tag) => format!("refs/tags/{tag}"),
            Revision::Commit(commit) if !commit.bytes().all(|byte| byte.is_ascii_hexdigit()) => {
                return Err(error!("a commit is given by its hash").hint("for a name, use a tag or a branch"));
            }
            Revision::Commit(commit) => {
                // Servers take only whole hashes, and some take none.
                if self.commit_of(commit).is_err() && fetch(depth, &[commit]).is_err() {
                    let is_shallow = self.directory.join(".git/shallow").exists();
                    let everything = ["+refs/heads/*:refs/remotes/origin/*", "+refs/tags/*:refs/tags/*"];
                    fetch(if is_shallow { &["--unshallow"] } else { &[] }, &everything)?;
                }
                return self.commit_of(commit).map_err(|_| error!("it has no such commit"));
            }
        };
        if name.contains([':', '*']) {
            return Err(error!("that cannot be a name in git"));
        }
        fetch(depth, &[&name])?;
        self.commit_of("FETCH_HEAD")
    }

    /// Edits are never overwritten, except in our own clone after a switch that was cut short.
    pub fn switch_to(&self, commit: &str) -> Result<()> {
        let before = self.state().commit;
        let force = if self.is_ours && before.is_none() { "--force" } else { "--no-force" };
        self.change_state(|state| state.commit = None)?;
        let switched = self.git(&["checkout", "--quiet", "--detach", force, commit]);
        // git refuses before it changes anything, so the old commit is whole unless the disk failed.
        let is_whole = || self.git(&["diff", "--quiet", "--diff-filter=D", "HEAD"]).is_ok();
        let now = if switched.is_ok() { Some(commit.into()) } else { before.filter(|_| is_whole()) };
        self.change_state(|state| state.commit = now)?;
        switched.map(drop).context(|| format!("cannot check out {} in {}", self.revision, self.directory.display()))
    }

    fn git(&self, arguments: &[&str]) -> Result<String> {
        let mut command = git_in(&self.directory);
        // Without these, git could settle on a repository around the directory.
        command.env("GIT_DIR", ".git").env("GIT_WORK_TREE", ".");
        command.args(["-c", "gc.auto=0", "-c", "maintenance.auto=false", "-c", "core.autocrlf=false"]).args(arguments);
        if !std::io::stdin().is_terminal() {
            command.env("GIT_TERMINAL_PROMPT", "0");
        }
        let output = command.output().context(|| "cannot run git")?;
        if !output.status.success() {
            let said = redact(&String::from_utf8_lossy(&output.stderr));
            return Err(error!("git {} failed", arguments[0]).detail(said.trim()));
        }
        Ok(String::from_utf8_lossy(&output.stdout).trim().into())
    }
}
