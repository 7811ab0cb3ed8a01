//! Where per-user state lives.

use std::env;
use std::path::PathBuf;

use crate::diagnostic::Result;
use crate::error;

/// All under `RPM_SPACK_HOME` when that is set, and otherwise in the XDG directories. None need exist yet.
#[derive(Clone, Debug)]
pub struct Dirs {
    pub config: PathBuf,
    /// What cannot be made again cheaply: the default store and managed repositories.
    pub data: PathBuf,
    /// What can: sources, indexes and stages.
    pub cache: PathBuf,
}

impl Dirs {
    pub fn under(home: PathBuf) -> Self {
        Self { config: home.join("config"), cache: home.join("cache"), data: home }
    }

    pub fn from_environment() -> Result<Self> {
        let dirs = Self::named_by_variables()?;
        // Settings are text, and would lead to another directory.
        if let Some(path) = [&dirs.config, &dirs.data, &dirs.cache].iter().find(|path| path.to_str().is_none()) {
            return Err(error!("the path {} is not UTF-8", path.display()).hint("set RPM_SPACK_HOME to one that is"));
        }
        Ok(dirs)
    }

    fn named_by_variables() -> Result<Self> {
        let variable = |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
        if let Some(home) = variable("RPM_SPACK_HOME") {
            return Ok(Self::under(std::path::absolute(home)?));
        }
        let xdg = |name, usual| {
            let base = variable(name).filter(|path| path.is_absolute()).or_else(|| Some(env::home_dir()?.join(usual)));
            base.map(|base| base.join("rpm-spack"))
                .ok_or_else(|| error!("there is no home directory").hint("set RPM_SPACK_HOME or HOME"))
        };
        Ok(Self {
            config: xdg("XDG_CONFIG_HOME", ".config")?,
            data: xdg("XDG_DATA_HOME", ".local/share")?,
            cache: xdg("XDG_CACHE_HOME", ".cache")?,
        })
    }
}
