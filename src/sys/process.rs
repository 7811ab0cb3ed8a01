//! Child processes, and stopping all of them.
//!
//! Children stay in our process group, so that job control and batch systems reach them. They are stopped by
//! ancestry, since tools such as ninja put their own children in other groups.

use std::os::fd::{AsRawFd, BorrowedFd};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, PoisonError, RwLock};
use std::time::{Duration, Instant};
use std::{fs, thread};

use itertools::Itertools;
use rustix::io::{FdFlags, fcntl_setfd};
use rustix::process::{Pid, Signal, getpid, kill_process, set_child_subreaper};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::Signals;

use crate::diagnostic::{Context, Result};
use crate::error;
use crate::event::{Event, Reporter};

/// How long a process gets to act on each signal.
pub(super) const GRACE: Duration = Duration::from_secs(2);

/// Every process started inside [`supervise`], and all that those start.
pub struct Children {
    stopping: Arc<AtomicBool>,
    /// Children that we were started with, such as the `tee` of `2> >(tee log)`.
    spared: Vec<Pid>,
    /// Read while a child starts, and written while they are stopped.
    starting: RwLock<()>,
    /// Read while there is something to undo before the process may end.
    unfinished: RwLock<()>,
}

/// Runs `work`. SIGINT, SIGTERM or SIGHUP stops every descendant, waits for whatever has called
/// [`Children::delay_exit`], and then ends this process by the same signal.
pub fn supervise<T>(reporter: &dyn Reporter, work: impl FnOnce(&Children) -> Result<T>) -> Result<T> {
    // Orphans become our children, and so can still be found.
    set_child_subreaper(Some(getpid()))?;
    let children = Children {
        stopping: Arc::default(),
        spared: descendants(&[]),
        starting: RwLock::default(),
        unfinished: RwLock::default(),
    };
    let watched = [SIGINT, SIGTERM, SIGHUP].into_iter().filter(|&signal| !is_ignored(signal)).collect_vec();
    let mut signals = Signals::new(&watched)?;
    for &signal in &watched {
        signal_hook::flag::register(signal, children.stopping.clone())?;
    }
    thread::scope(|scope| {
        let _close = CloseOnDrop(signals.handle());
        scope.spawn(|| {
            // `work` may see the flag and end before this thread wakes.
            if let Some(signal) = signals.forever().next().or_else(|| signals.pending().next()) {
                children.stop();
                let _finished = children.unfinished.write();
                reporter.report(Event::Interrupted);
                let _ = signal_hook::low_level::emulate_default_handler(signal);
            }
        });
        work(&children)
    })
}

struct CloseOnDrop(signal_hook::iterator::Handle);

impl Drop for CloseOnDrop {
    fn drop(&mut self) {
        self.0.close();
    }
}

/// Whether we were told to ignore `signal`, as `nohup` does.
fn is_ignored(signal: i32) -> bool {
    // SAFETY: with no new action, sigaction only fills in `current`, for which zeroes are valid.
    unsafe {
        let mut current: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut current) == 0 && current.sa_sigaction == libc::SIG_IGN
    }
}

impl Children {
    /// Starts `command`. It inherits the descriptors in `inherited`, which no other child does.
    pub fn spawn(&self, mut command: Command, inherited: &[BorrowedFd]) -> Result<Child> {
        let inherited = inherited.iter().map(AsRawFd::as_raw_fd).collect_vec();
        // SAFETY: the closure only calls fcntl, on descriptors that stay open until `command` is gone.
        unsafe {
            command.pre_exec(move || {
                inherited.iter().try_for_each(|&fd| Ok(fcntl_setfd(BorrowedFd::borrow_raw(fd), FdFlags::empty())?))
            });
        }
        let starting = self.starting.read().unwrap_or_else(PoisonError::into_inner);
        if self.is_stopping() {
            drop(starting);
            self.check()?;
        }
        command.spawn().context(|| format!("cannot run {}", command.get_program().display()))
    }

    pub fn is_stopping(&self) -> bool {
        self.stopping.load(Ordering::SeqCst)
    }

    /// Fails if the children are being stopped, but only once they are gone and can write nothing more.
    pub fn check(&self) -> Result<()> {
        if self.is_stopping() {
            self.stop();
            return Err(error!("stopped"));
        }
        Ok(())
    }

    /// Keeps a signal from ending this process until the result is dropped.
    pub fn delay_exit(&self) -> impl Sized + '_ {
        self.unfinished.read()
    }

    /// Ends every descendant, and lets no more start.
    pub fn stop(&self) {
        self.stopping.store(true, Ordering::SeqCst);
        let _no_more = self.starting.write();
        for signal in [Signal::TERM, Signal::KILL] {
            let (start, mut told) = (Instant::now(), Vec::new());
            while start.elapsed() < GRACE {
                let alive = descendants(&self.spared);
                if alive.is_empty() {
                    return;
                }
                for pid in alive {
                    if !told.contains(&pid) {
                        // It may have ended meanwhile.
                        let _ = kill_process(pid, signal);
                        told.push(pid);
                    }
                }
                thread::sleep(Duration::from_millis(10));
            }
        }
    }
}

/// Our living descendants, less `spared` and theirs.
fn descendants(spared: &[Pid]) -> Vec<Pid> {
    descendants_of(getpid(), spared)
}

pub(super) fn descendants_of(ancestor: Pid, spared: &[Pid]) -> Vec<Pid> {
    let others = processes().filter(|process| !spared.contains(&process.pid));
    let mut children = others.map(|process| (process.parent, process.pid)).into_group_map();
    let mut found = children.remove(&ancestor).unwrap_or_default();
    let mut next = 0;
    while let Some(pid) = found.get(next) {
        found.extend(children.remove(pid).unwrap_or_default());
        next += 1;
    }
    found
}

pub(super) struct Process {
    pub pid: Pid,
    pub parent: Pid,
    pub resident_pages: u64,
}

/// Every living process.
pub(super) fn processes() -> impl Iterator<Item = Process> {
    let read = |entry: fs::DirEntry| {
        let pid = Pid::from_raw(entry.file_name().to_str()?.parse().ok()?)?;
        let stat = fs::read(entry.path().join("stat")).ok()?;
        let stat = String::from_utf8_lossy(&stat);
        let mut fields = stat.rsplit_once(')')?.1.split_whitespace();
        let (_, parent) = fields.next_tuple().filter(|(state, _)| *state != "Z")?;
        Some(Process {
            pid,
            parent: Pid::from_raw(parent.parse().ok()?)?,
            resident_pages: fields.nth(19)?.parse().ok()?,
        })
    };
    fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(read)
}

/// A git that works in `directory` and reads no input.
pub fn git_in(directory: &std::path::Path) -> Command {
    let mut command = Command::new("git");
    // These are set when we run in a hook, and would turn git on the caller's repository.
    for name in ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY"] {
        command.env_remove(name);
    }
    command.current_dir(directory).stdin(std::process::Stdio::null());
    command
}
