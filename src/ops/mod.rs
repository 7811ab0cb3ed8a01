//! What commands do. Operations report events and return data; they never print.

pub mod audit;
pub mod authoring;
pub mod browse;
pub mod build_env;
pub mod buildcache;
pub mod ci;
pub mod clean;
pub mod containerize;
pub mod detect;
pub mod develop;
pub mod doctor;
pub mod environment;
pub mod fetch;
pub mod install;
pub mod load;
pub mod modules;
pub mod query;
pub mod remove;
pub mod repo;
pub mod rpm;
pub mod sbom;
pub mod slurm;
pub mod solve;
pub mod test;
pub mod verify;

use std::path::{Component, Path, PathBuf};
use std::sync::{Arc, OnceLock};

use crate::buildcache::Caches;
use crate::config::{Config, Scopes};
use crate::diagnostic::Result;
use crate::environment::Environment;
use crate::event::Reporter;
use crate::fetch::Fetcher;
use crate::repo::Repos;
use crate::signing::KeyStore;
use crate::store::Store;
use crate::sys::dirs::Dirs;

/// Everything that an operation needs. The costly parts open on first use.
pub struct Context {
    pub dirs: Dirs,
    pub config: Config,
    pub reporter: Arc<dyn Reporter>,
    pub environment: Option<Environment>,
    scopes: Vec<PathBuf>,
    overrides: Vec<String>,
    repos: OnceLock<Result<Repos>>,
    store: OnceLock<Result<Store>>,
    caches: OnceLock<Caches>,
}

impl Context {
    /// `scopes` and `overrides` are the command line's `-C` and `-c`.
    pub fn new(dirs: Dirs, scopes: Vec<PathBuf>, overrides: Vec<String>, reporter: Arc<dyn Reporter>) -> Result<Self> {
        Self::within(None, dirs, scopes, overrides, reporter)
    }

    pub fn within(
        environment: Option<Environment>,
        dirs: Dirs,
        scopes: Vec<PathBuf>,
        overrides: Vec<String>,
        reporter: Arc<dyn Reporter>,
    ) -> Result<Self> {
        let manifest = environment.as_ref().map(|environment| &*environment.manifest);
        let config = Scopes::new(&dirs, &scopes, &overrides)?.with_manifest(manifest).load(&*reporter)?;
        if !config.general.locks {
            crate::sys::lock::turn_off();
        }
        let (repos, store) = (OnceLock::new(), OnceLock::new());
        Ok(Self { dirs, config, reporter, environment, scopes, overrides, repos, store, caches: OnceLock::new() })
    }

    pub fn require_environment(&self) -> Result<&Environment> {
        self.environment.as_ref().ok_or_else(|| {
            crate::error!("this needs an environment, and none is active")
                .hint("name one before the command, as in `rpm-spack -e DIR ...`, or run: rpm-spack env activate NAME")
                .wrong_call()
        })
    }

    /// The configuration as its files now stand, for use after writing to them.
    pub fn reread_config(&self) -> Result<Config> {
        self.config.scopes.load(&crate::event::Silent)
    }

    pub fn repos(&self) -> Result<&Repos> {
        self.repos.get_or_init(|| Repos::open(&self.config, &self.dirs, &self.reporter)).as_ref().map_err(Clone::clone)
    }

    pub fn store(&self) -> Result<&Store> {
        self.store
            .get_or_init(|| Store::open(&self.config.general, self.reporter.clone()))
            .as_ref()
            .map_err(Clone::clone)
    }

    pub fn caches(&self) -> &Caches {
        self.caches.get_or_init(|| Caches::new(&self.config, KeyStore::new(&self.dirs), self.reporter.clone()))
    }

    pub fn fetcher(&self) -> Fetcher {
        Fetcher::new(&self.config, self.reporter.clone())
    }
}

/// The absolute path of a directory that may have to be made. Whether it exists can be asked of the result, though
/// not of `missing/../there`.
fn place_for(directory: &Path) -> Result<PathBuf> {
    let mut whole = PathBuf::new();
    for part in std::path::absolute(directory)?.components() {
        if part == Component::ParentDir && !whole.exists() {
            whole.pop();
        } else {
            whole.push(part);
        }
    }
    Ok(whole)
}
