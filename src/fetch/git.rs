//! Fetching from git. A checkout is kept as a `.tar.gz`, which is also how mirrors have it.

use std::fs::File;
use std::io::{Read, Seek};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};
use std::{env, thread};

use flate2::Compression;
use flate2::write::GzEncoder;
use percent_encoding::percent_decode_str;
use url::{Position, Url};

use super::http::STALL_FACTOR;
use super::retry::{Fault, with_retries};
use super::transfer::is_local;
use super::{Fetched, Fetcher, Task, Wanted, nowhere, redact, unpack};
use crate::diagnostic::{Context, Error, Result};
use crate::error;
use crate::recipe::GitSource;
use crate::sys::files;
use crate::sys::process::git_in;

pub(super) const TRIES: u32 = 3;
/// What git says, in the C locale, of faults that may pass.
const PASSING: [&str; 7] =
    ["early EOF", "Connection reset", "RPC failed", "too slow", "error: 429", "error: 50", "unexpected disconnect"];

/// Answers git's request for a login from its environment, since anyone can read a process's arguments.
const HELPER: &str =
    r#"!f() { printf 'username=%s\npassword=%s\n' "$RPM_SPACK_GIT_USER" "$RPM_SPACK_GIT_PASSWORD"; }; f"#;

/// Whether the source names the same files for ever, and so can come from the cache.
pub fn is_fixed(git: &GitSource) -> bool {
    git.commit.is_some() || git.tag.is_some()
}

const SOME_SUBMODULES: &str = "#submodules=";

/// A source that gets only the submodules at `paths`, which ride in its URL's fragment. With none, it is unchanged.
pub fn with_submodules(git: GitSource, paths: &[String]) -> GitSource {
    if paths.is_empty() {
        git
    } else {
        GitSource { url: format!("{}{SOME_SUBMODULES}{}", git.url, paths.join(",")), ..git }
    }
}

/// The repository's address, and the paths that [`with_submodules`] added, if any.
pub fn split_url(git: &GitSource) -> (&str, &str) {
    git.url.split_once(SOME_SUBMODULES).unwrap_or((&git.url, ""))
}

/// git's arguments for getting the submodules that the source asks for.
pub(super) fn submodule_update(git: &GitSource) -> Vec<&str> {
    let update = ["submodule", "update", "-q", "--init", "--recursive", "--"];
    update.into_iter().chain(split_url(git).1.split_terminator(',')).collect()
}

fn identity(git: &GitSource) -> String {
    match &git.commit {
        Some(commit) => format!("{commit} {}{}", git.submodules, split_url(git).1),
        None => format!("{} {:?} {:?} {}", git.url, git.tag, git.branch, git.submodules),
    }
}

impl Fetcher {
    pub(super) fn cached_checkout(&self, git: &GitSource) -> PathBuf {
        self.cache.other(&identity(git)).with_extension("tar.gz")
    }

    pub(super) fn fetch_git(&self, wanted: &Wanted, git: &GitSource) -> Result<Fetched> {
        let fetched = Fetched { path: self.cached_checkout(git), name: "checkout.tar.gz".into(), keep_packed: false };
        if is_fixed(git) && fetched.path.exists() {
            return Ok(fetched);
        }
        let _lock = self.cache.lock(&identity(git), &wanted.stem, &*self.reporter)?;
        if is_fixed(git) && fetched.path.exists() {
            return Ok(fetched);
        }
        let partial = self.cache.partial(&identity(git))?;
        // A branch moves, so a copy of it serves only when upstream cannot.
        let mut places: Vec<_> = self.mirror_urls(wanted).into_iter().map(Some).collect();
        places.insert(if is_fixed(git) { places.len() } else { 0 }, None);
        let mut failures = Vec::new();
        for place in places {
            files::remove_tree(&partial)?;
            let outcome = match &place {
                Some(url) => self
                    .transfer(&wanted.stem, url, &partial)
                    .and_then(|()| unpack::require_tar(&partial).context(|| redact(url))),
                None => self.pack_checkout(wanted, git, &partial).context(|| redact(&git.url)),
            };
            match outcome {
                Err(failure) => failures.push(failure),
                Ok(()) => {
                    files::sync(&partial)?;
                    self.permissions.publish(&wanted.package, &partial, &fetched.path)?;
                    break;
                }
            }
        }
        files::remove_tree(&partial)?;
        if !fetched.path.exists() {
            return Err(nowhere(&wanted.stem, &failures));
        }
        if let Some(failure) = failures.into_iter().next().filter(|_| !is_fixed(git)) {
            self.reporter.warn(failure.during(format!("using an earlier copy of {}", wanted.stem)));
        }
        Ok(fetched)
    }

    /// Succeeds if the repository answers, and has the tag or branch.
    pub(super) fn probe_git(&self, git: &GitSource) -> Result<()> {
        let reference = git.tag.as_ref().or(git.branch.as_ref()).filter(|_| git.commit.is_none());
        let (mut command, url) = self.git_command(git, Path::new("/"));
        command.args(["ls-remote", "--", &url, reference.map_or("HEAD", |name| name)]);
        // git has no limit of its own on connecting.
        let limit = (self.connect_timeout > 0).then(|| Duration::from_secs(self.connect_timeout));
        let listed = with_retries(TRIES, || run(&mut command, limit)).context(|| redact(&git.url))?;
        match reference {
            Some(name) if listed.is_empty() => Err(error!("{}: there is no tag or branch {name}", redact(&git.url))),
            _ => Ok(()),
        }
    }

    fn pack_checkout(&self, wanted: &Wanted, git: &GitSource, archive: &Path) -> Result<()> {
        let _task = Task::begin(&*self.reporter, &wanted.stem, format!("cloning {}", redact(split_url(git).0)));
        let work = archive.with_extension("git");
        let outcome = with_retries(TRIES, || self.check_out(git, &work)).and_then(|()| {
            let name = split_url(git).0.trim_end_matches('/').rsplit(['/', ':']).next().unwrap_or_default();
            let top = files::plain_name(name.trim_end_matches(".git").trim_start_matches('.'));
            let mut tar = tar::Builder::new(GzEncoder::new(File::create(archive)?, Compression::fast()));
            tar.follow_symlinks(false);
            tar.append_dir_all(if top.is_empty() { "source" } else { &top }, &work)?;
            Ok(tar.into_inner()?.finish().map(drop)?)
        });
        files::remove_tree(&work).and(outcome)
    }

    fn check_out(&self, git: &GitSource, directory: &Path) -> Result<(), Fault> {
        files::remove_tree(directory)?;
        files::create_dirs(directory)?;
        let url = self.git_command(git, directory).1;
        let call = |arguments: &[&str]| run(self.git_command(git, directory).0.args(arguments), None).map(drop);
        if let Some(commit) = &git.commit {
            if commit.is_empty() || !commit.bytes().all(|byte| byte.is_ascii_hexdigit()) {
                return Err(error!("`{commit}` is not a commit").into());
            }
            call(&["init", "-q", "--template="])?;
            call(&["remote", "add", "--", "origin", &url])?;
            // Not every server hands out a commit by itself, and none does so for an abbreviated one.
            call(&["fetch", "-q", "--depth=1", "origin", commit])
                .or_else(|_| call(&["fetch", "-q", "--tags", "origin"]))?;
            call(&["checkout", "-q", "--detach", &format!("{commit}^{{commit}}"), "--"])
                .map_err(|_| error!("there is no commit {commit}"))?;
        } else {
            let reference = git.tag.as_ref().or(git.branch.as_ref()).map(|name| format!("--branch={name}"));
            let clone = |depth: &[&str]| {
                let options = ["clone", "-q", "--template=", "--no-local"].into_iter().chain(reference.as_deref());
                call(&[&options.collect::<Vec<_>>(), depth, &["--", &url, "."]].concat())
            };
            match clone(&["--depth=1"]) {
                Err(Fault::Lasting(error)) if error.message().contains("shallow") => clone(&[])?,
                outcome => outcome?,
            }
            self.prefer_tag(git, directory)?;
        }
        if git.submodules {
            call(&submodule_update(git))?;
        }
        Ok(())
    }

    /// Moves a new clone to the source's tag, since `clone --branch` takes a branch of that name if there is one.
    pub(super) fn prefer_tag(&self, git: &GitSource, directory: &Path) -> Result<(), Fault> {
        let is_on_branch = || std::fs::read(directory.join(".git/HEAD")).is_ok_and(|head| head.starts_with(b"ref:"));
        let Some(tag) = git.tag.as_ref().filter(|_| git.commit.is_none() && is_on_branch()) else { return Ok(()) };
        let call = |arguments: &[&str]| run(self.git_command(git, directory).0.args(arguments), None);
        let (url, name) = (self.git_command(git, directory).1, format!("refs/tags/{tag}"));
        if !call(&["ls-remote", "--", &url, &name])?.is_empty() {
            call(&["fetch", "-q", "--", &url, &format!("+{name}:{name}")])?;
            call(&["checkout", "-q", "--detach", &name, "--"])?;
        }
        Ok(())
    }

    /// A git that asks no questions, and the URL to give it.
    pub(super) fn git_command(&self, git: &GitSource, directory: &Path) -> (Command, String) {
        let mut command = git_in(directory);
        command.envs([("GIT_TERMINAL_PROMPT", "0"), ("GIT_ASKPASS", ""), ("SSH_ASKPASS", ""), ("LC_ALL", "C")]);
        if env::var_os("GIT_SSH_COMMAND").is_none() && env::var_os("GIT_SSH").is_none() {
            command.env("GIT_SSH_COMMAND", "ssh -o BatchMode=yes");
        }
        let stall = self.connect_timeout.saturating_mul(STALL_FACTOR.into());
        let mut settings = vec![
            "core.autocrlf=false".into(),
            "gc.auto=0".into(),
            "maintenance.auto=false".into(),
            "http.lowSpeedLimit=1".into(),
            format!("http.lowSpeedTime={stall}"),
        ];
        settings.extend((!self.verify_ssl).then(|| "http.sslVerify=false".into()));
        settings.extend(is_local(&git.url).then(|| "protocol.file.allow=always".into()));
        // Credentials go in a setting for this call only, so that the checkout does not record them.
        let mut url = split_url(git).0.to_owned();
        if let Ok(parsed) = Url::parse(&url)
            && parsed.scheme().starts_with("http")
            && parsed.authority().contains('@')
        {
            let public = format!("{}://{}", parsed.scheme(), &parsed[Position::BeforeHost..Position::AfterPort]);
            let decoded = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
            command.env("RPM_SPACK_GIT_USER", decoded(parsed.username()));
            command.env("RPM_SPACK_GIT_PASSWORD", decoded(parsed.password().unwrap_or_default()));
            if parsed.password().is_some() {
                // This turns off the user's own helpers, which would answer first and keep the password.
                settings.push(format!("credential.{public}.helper="));
            } else {
                // A name alone is a token, or one whose password the user's own helpers know.
                command.arg(format!("--config-env=credential.{public}.username=RPM_SPACK_GIT_USER"));
            }
            settings.push(format!("credential.{public}.helper={HELPER}"));
            url = format!("{public}{}", &parsed[Position::BeforePath..]);
        }
        command.args(settings.iter().flat_map(|setting| ["-c", setting]));
        (command, url)
    }
}

/// Gives what git printed.
pub(super) fn run(command: &mut Command, limit: Option<Duration>) -> Result<String, Fault> {
    // Files and not pipes, which git's helpers would keep open after it was stopped.
    let (mut out, mut errors) = (tempfile::tempfile()?, tempfile::tempfile()?);
    let mut child =
        command.stdout(out.try_clone()?).stderr(errors.try_clone()?).spawn().context(|| "cannot run git")?;
    if let Some(limit) = limit {
        let began = Instant::now();
        while child.try_wait()?.is_none() {
            if began.elapsed() > limit {
                child.kill().and_then(|()| child.wait())?;
                return Err(error!("there was no answer in {} s", limit.as_secs()).into());
            }
            thread::sleep(Duration::from_millis(2));
        }
    }
    let succeeded = child.wait()?.success();
    let (file, mut bytes) = (if succeeded { &mut out } else { &mut errors }, Vec::new());
    file.rewind().and_then(|()| file.read_to_end(&mut bytes))?;
    let text = String::from_utf8_lossy(&bytes);
    if succeeded {
        return Ok(text.into());
    }
    let error = Error::new(redact(&itertools::join(text.lines().take_while(|line| !line.is_empty()), "; ")));
    Err(if PASSING.iter().any(|words| text.contains(words)) { Fault::Passing(error, None) } else { error.into() })
}
