//! Getting sources: from the cache, mirrors, upstream or the distribution, always checked against their digests.

mod apt;
mod apt_sources;
mod archive;
mod cache;
mod checksum;
mod clone;
mod current;
mod expansion;
mod extract;
mod git;
mod http;
mod mirror;
mod reach;
mod redact;
mod retry;
mod transfer;
mod unpack;
mod upstream;

use std::path::PathBuf;
use std::sync::Arc;
use std::{panic, thread};

use itertools::Itertools;
use url::Url;

use crate::config::Config;
use crate::diagnostic::{Error, Result};
use crate::error;
use crate::event::{Event, Reporter};
use crate::recipe::Source;
use apt::Apt;
use cache::Cache;
pub use expansion::Expansion;
pub use extract::{Extraction, Member};
pub use git::with_submodules;
pub use http::{Http, root_cause};
pub use redact::redact;
pub use retry::{Fault, with_retries};

pub const DOWNLOADS_AT_ONCE: usize = 4;

/// Something to fetch: a package's source, a resource or a patch.
#[derive(Clone, Debug)]
pub struct Wanted {
    pub package: String,
    /// What mirrors call it, less the extension: `lz4-1.9.4`.
    pub stem: String,
    pub source: Source,
}

/// A verified source in the cache.
#[derive(Clone, Debug)]
pub struct Fetched {
    pub path: PathBuf,
    /// What upstream calls the file.
    name: String,
    keep_packed: bool,
}

pub struct Fetcher {
    cache: Cache,
    permissions: crate::config::Permissions,
    mirrors: Vec<Url>,
    http: Http,
    apt: Apt,
    /// Whether a file needs a digest, and must match it.
    checksum: bool,
    verify_ssl: bool,
    /// In seconds, and 0 for none.
    connect_timeout: u64,
    reporter: Arc<dyn Reporter>,
}

impl Fetcher {
    /// Does no I/O.
    pub fn new(config: &Config, reporter: Arc<dyn Reporter>) -> Self {
        let general = &config.general;
        Self {
            cache: Cache::new(&general.source_cache, general.permissions.shared.clone()),
            permissions: general.permissions.clone(),
            mirrors: config
                .mirrors
                .iter()
                .filter(|mirror| mirror.source)
                .map(|mirror| mirror.fetch.url.clone())
                .collect(),
            http: Http::new(general),
            apt: Apt::new(general, reporter.clone()),
            checksum: general.checksum,
            verify_ssl: general.verify_ssl,
            connect_timeout: general.connect_timeout,
            reporter,
        }
    }

    /// Safe to call from many threads and processes, also for one source.
    pub fn fetch(&self, wanted: &Wanted) -> Result<Fetched> {
        match &wanted.source {
            Source::Archive(archive) => self.fetch_archive(wanted, archive),
            Source::Git(git) => self.fetch_git(wanted, git),
            Source::None => Err(error!("{} has no source to fetch", wanted.stem)),
            Source::Unsupported(kind) => Err(unsupported(kind).during(format!("cannot fetch {}", wanted.stem))),
        }
    }

    /// Removes every download from the cache.
    pub fn clear_cache(&self) -> Result<()> {
        self.cache.clear()
    }

    /// Removes the index of the distribution's sources.
    pub fn clear_index(&self) -> Result<()> {
        self.apt.clear()
    }
}

/// Each thread takes a run of `wanted`, and the answers come in the same order.
fn side_by_side<T: Send>(wanted: &[&Wanted], threads: usize, work: impl Fn(&Wanted) -> T + Sync) -> Vec<T> {
    let share = wanted.len().div_ceil(threads).max(1);
    thread::scope(|scope| {
        let threads = (wanted.chunks(share))
            .map(|part| scope.spawn(|| part.iter().map(|wanted| work(wanted)).collect_vec()))
            .collect_vec();
        threads
            .into_iter()
            .flat_map(|thread| thread.join().unwrap_or_else(|cause| panic::resume_unwind(cause)))
            .collect()
    })
}

fn unsupported(kind: &str) -> Error {
    error!("its source is in {kind}, and only URLs and git are supported")
}

/// The error for a source that every place failed to give. The last place decides whether it is gone.
fn nowhere(name: &str, failures: &[Error]) -> Error {
    let error = error!("cannot fetch {name}").gone(failures.last().is_some_and(Error::is_gone));
    let mut error = failures.iter().fold(error, |error, failure| error.detail(failure.without_hints()));
    for hint in failures.iter().flat_map(Error::hints).unique() {
        error = error.hint(hint);
    }
    error
}

/// Shows as running until it is dropped.
struct Task<'a> {
    name: String,
    reporter: &'a dyn Reporter,
}

impl<'a> Task<'a> {
    fn begin(reporter: &'a dyn Reporter, name: &str, step: String) -> Self {
        reporter.report(Event::Step { task: name.into(), step });
        Self { name: name.into(), reporter }
    }
}

impl Drop for Task<'_> {
    fn drop(&mut self) {
        self.reporter.report(Event::Finished { task: std::mem::take(&mut self.name), outcome: None });
    }
}
