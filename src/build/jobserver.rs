//! GNU make's jobserver: a pipe that holds one byte for each job that may start.
//!
//! Every running package holds one of them, which stands for the job that make starts without asking.

use std::fs::{File, OpenOptions};
use std::io::{self, Read, Write};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::sync::Arc;

use rustix::fs::{CWD, Mode};

use crate::diagnostic::{Context, Result};
use crate::version::Version;

/// The most that a pipe is sure to hold.
const MAX_JOBS: usize = 4096;

#[derive(Clone)]
pub struct Jobserver {
    limit: usize,
    path: Arc<Path>,
    pipe: Arc<File>,
}

/// The right to run some jobs, given back when it is dropped.
pub struct Tokens {
    pipe: Arc<File>,
    count: usize,
}

/// How a version of make is told about the jobserver.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Dialect {
    /// Before 4.2.
    Fds,
    Auth,
    /// From 4.4. Older versions abort on it.
    Fifo,
}

/// One build's connection. It has descriptors of its own, since some versions of make turn blocking off on theirs.
pub struct Connection {
    pub dialect: Dialect,
    pub makeflags: String,
    ends: Vec<File>,
}

impl Dialect {
    pub fn of_make(version: &Version) -> Self {
        match version {
            _ if is_at_least(version, [4, 4]) => Self::Fifo,
            _ if is_at_least(version, [4, 2]) => Self::Auth,
            _ => Self::Fds,
        }
    }
}

/// Names such as `master` count as the newest.
pub fn is_at_least(version: &Version, wanted: [u32; 2]) -> bool {
    version.components().map(|part| part.parse().unwrap_or(u32::MAX)).take(2).ge(wanted)
}

impl Jobserver {
    /// Makes its FIFO in `directory`.
    pub fn new(limit: usize, directory: &Path) -> Result<Self> {
        let limit = limit.clamp(1, MAX_JOBS);
        let create = || {
            let path = directory.join("jobs");
            rustix::fs::mkfifoat(CWD, &path, Mode::RUSR | Mode::WUSR)?;
            let mut pipe = OpenOptions::new().read(true).write(true).open(&path)?;
            pipe.write_all(&vec![b'+'; limit])?;
            io::Result::Ok(Self { limit, path: path.into(), pipe: Arc::new(pipe) })
        };
        create().context(|| "cannot start the jobserver")
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn limit(&self) -> usize {
        self.limit
    }

    /// Waits for one job.
    pub fn acquire(&self) -> Result<Tokens> {
        (&*self.pipe).read_exact(&mut [0]).context(|| "cannot read from the jobserver")?;
        Ok(Tokens { pipe: self.pipe.clone(), count: 1 })
    }

    /// Takes the jobs that are free now, for a tool that has to be given a number.
    pub fn take_free(&self) -> Tokens {
        let impatient = OpenOptions::new().read(true).custom_flags(libc::O_NONBLOCK).open(&self.path);
        let count = impatient.and_then(|mut pipe| pipe.read(&mut vec![0; self.limit])).unwrap_or(0);
        Tokens { pipe: self.pipe.clone(), count }
    }

    pub fn connect(&self, dialect: Dialect) -> Result<Connection> {
        let (path, limit) = (&self.path, self.limit);
        if dialect == Dialect::Fifo {
            return Ok(Connection {
                dialect,
                makeflags: format!("-j{limit} --jobserver-auth=fifo:{}", path.display()),
                ends: vec![],
            });
        }
        let open = |write: bool| OpenOptions::new().read(!write).write(write).open(path);
        let ends = [false, true].map(open).into_iter().collect::<io::Result<Vec<_>>>();
        let ends = ends.context(|| "cannot connect to the jobserver")?;
        let (read, write) = (ends[0].as_raw_fd(), ends[1].as_raw_fd());
        let makeflags = match dialect {
            Dialect::Fds => format!("-j --jobserver-fds={read},{write}"),
            _ => format!("-j{limit} --jobserver-auth={read},{write}"),
        };
        Ok(Connection { dialect, makeflags, ends })
    }
}

impl Connection {
    /// What the build's processes have to inherit.
    pub fn descriptors(&self) -> impl Iterator<Item = BorrowedFd<'_>> {
        self.ends.iter().map(File::as_fd)
    }
}

impl Tokens {
    pub fn count(&self) -> usize {
        self.count
    }
}

impl Drop for Tokens {
    fn drop(&mut self) {
        // The pipe has room, and we hold both its ends.
        let _ = (&*self.pipe).write_all(&vec![b'+'; self.count]);
    }
}
