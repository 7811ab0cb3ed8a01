//! A running host.

use std::env;
use std::fs::File;
use std::io::{self, Read, Seek};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd, RawFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus};
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Answerer, Channel, Failure, General, scripts};
use crate::diagnostic::{Context, Error, Result};
use crate::error;
use crate::spec::Name;

/// A repository of `package.py` recipes.
#[derive(Clone, Debug, Hash, Serialize)]
pub struct HostedRepository {
    pub namespace: Name,
    pub root: PathBuf,
    /// Of the recipes, inside `root`.
    pub subdirectory: String,
    /// Whether it follows version 1 of the recipe API.
    pub legacy: bool,
}

/// What a request came to, when any fault is a recipe's.
pub type Reply<T> = Result<T, Failure>;

pub struct Host {
    child: Child,
    channel: Channel,
    /// Takes the host's standard output and error.
    log: File,
    roots: Vec<PathBuf>,
    alive: bool,
}

impl Host {
    /// Starts a host that imports from `repositories`, strongest first.
    pub fn start(cache: &Path, repositories: &[HostedRepository]) -> Result<Self> {
        let python = env::var_os("RPM_SPACK_PYTHON").filter(|name| !name.is_empty()).unwrap_or("python3".into());
        let unusable = |cause: Error| {
            cause
                .during(format!("package.py recipes need Python, and {} does not work", python.display()))
                .hint("install Python 3.6 or later, or set RPM_SPACK_PYTHON to its path")
        };
        let (ours, theirs) = UnixStream::pair()?;
        let script = scripts::unpacked(cache)?;
        let log = tempfile::tempfile().context(|| format!("cannot make a file in {}", env::temp_dir().display()))?;
        let mut command = Command::new(&python);
        // This is what -I does, except that -I would also ignore the seed, which fixes the order of recipes' sets.
        for (name, _) in env::vars_os().filter(|(name, _)| name.as_encoded_bytes().starts_with(b"PYTHON")) {
            command.env_remove(name);
        }
        command.arg("-s").arg(script).env("PYTHONHASHSEED", "0").env("LC_ALL", "C.UTF-8").current_dir("/");
        command.stdin(OwnedFd::from(theirs)).stdout(log.try_clone()?).stderr(log.try_clone()?);
        let child = command.spawn().map_err(|cause| unusable(cause.into()))?;
        // The command holds the host's end of the socket, which must close for its death to show.
        drop(command);
        let roots = repositories.iter().map(|repository| repository.root.clone()).collect();
        let mut host = Self { child, channel: Channel::new(ours), log, roots, alive: true };
        match host.call::<()>("use_repositories", [repositories], &General)? {
            Ok(()) => Ok(host),
            Err(failure) => Err(unusable(failure.to_error().detail(host.read_log()))),
        }
    }

    /// Whether it can take another request.
    pub fn is_alive(&self) -> bool {
        self.alive
    }

    /// From now on, a host that takes this long over a request is taken to hang.
    pub fn set_patience(&mut self, limit: Duration) -> Result<()> {
        Ok(self.channel.socket().set_read_timeout(Some(limit))?)
    }

    /// Runs one of the handlers in `server.py`. `arguments` is a tuple or an array.
    pub fn call<T: DeserializeOwned>(
        &mut self,
        request: &str,
        arguments: impl Serialize,
        answerer: &dyn Answerer,
    ) -> Result<Reply<T>> {
        self.channel.call(request, arguments, answerer).or_else(|cause| self.post_mortem(&cause).map(Err))
    }

    /// A copy of the host, and its process's number. It has `recipes` loaded, each a namespace and a directory,
    /// and has each of `descriptors` under the number beside it.
    pub fn fork(&mut self, recipes: &[(Name, String)], descriptors: &[(BorrowedFd, RawFd)]) -> Result<(Channel, i32)> {
        let (ours, theirs) = UnixStream::pair()?;
        let (descriptors, numbers): (Vec<_>, Vec<_>) = descriptors.iter().copied().chain([(theirs.as_fd(), 0)]).unzip();
        self.call::<()>("forking.preload", [recipes], &General)?.map_err(|failure| failure.to_error())?;
        self.call::<()>("forking.fork", [numbers], &General)?.map_err(|failure| failure.to_error())?;
        let forked = self.channel.send_descriptors(&descriptors).and_then(|()| self.channel.await_answer(&General));
        let process = forked.or_else(|cause| self.post_mortem(&cause).map(Err))?;
        Ok((Channel::new(ours), process.map_err(|failure| failure.to_error())?))
    }

    /// Waits for a fork to end. Nothing if it was another host's.
    pub fn exit_status_of(&mut self, process: i32) -> Result<Option<ExitStatus>> {
        let status: Reply<Option<i32>> = self.call("forking.exit_status", [process], &General)?;
        Ok(status.ok().flatten().map(ExitStatus::from_raw))
    }

    /// Finds out why the host stopped answering.
    fn post_mortem(&mut self, cause: &io::Error) -> Result<Failure> {
        self.alive = false;
        let hung = cause.kind() == io::ErrorKind::WouldBlock;
        if hung {
            // On this signal it logs where it is, and ends.
            kill_process(Pid::from_child(&self.child), Signal::ABORT)?;
        }
        let status = self.wait_or_kill()?;
        let message = match status.signal() {
            Some(libc::SIGINT | libc::SIGTERM | libc::SIGHUP) => return Err(error!("Python was interrupted")),
            _ if hung => {
                let patience = self.channel.socket().read_timeout()?.unwrap_or_default();
                format!("it was still running after {} s", patience.as_secs())
            }
            _ => format!("Python ended unexpectedly ({status})"),
        };
        let log = self.read_log();
        let is_recipe = |file: &str| self.roots.iter().any(|root| Path::new(file).starts_with(root));
        Ok(Failure::from_log(message, &log, is_recipe))
    }

    fn wait_or_kill(&mut self) -> io::Result<ExitStatus> {
        for _ in 0..200 {
            if let Some(status) = self.child.try_wait()? {
                return Ok(status);
            }
            std::thread::sleep(Duration::from_millis(10));
        }
        self.child.kill()?;
        self.child.wait()
    }

    /// The end of the log, or as much as can be read.
    fn read_log(&mut self) -> String {
        const MOST: u64 = 64 * 1024;
        let mut bytes = Vec::new();
        let start = self.log.metadata().map_or(0, |metadata| metadata.len().saturating_sub(MOST));
        let _ = self.log.seek(io::SeekFrom::Start(start)).and_then(|_| self.log.read_to_end(&mut bytes));
        String::from_utf8_lossy(&bytes).into_owned()
    }
}

impl Drop for Host {
    fn drop(&mut self) {
        // It may have ended already.
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
