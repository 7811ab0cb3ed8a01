//! Making and removing environments.

use std::path::{Path, PathBuf};

use itertools::Itertools;
use serde_json::json;

use crate::config::{Scopes, Value};
use crate::diagnostic::Result;
use crate::environment::{
    ACTIVE, Environment, LOCKFILE, Lockfile, MANIFESTS, Manifest, Registry, SPACK_LOCKFILE, read_views,
};
use crate::error;
use crate::event::Reporter;
use crate::sys::dirs::Dirs;
use crate::sys::files::{self, read_text};

/// The files that a new environment starts with, by name. Its manifest comes first.
fn first_files(source: Option<&Path>, dirs: &Dirs) -> Result<Vec<(&'static str, String)>> {
    let manifest_of = |specs: Vec<serde_json::Value>, unify: serde_json::Value| {
        let tree =
            Value::from(json!({"spack": {"specs": specs, "view": unify == true, "concretizer": {"unify": unify}}}));
        (MANIFESTS[0], tree.yaml_lines().into_iter().map(|(_, line)| line + "\n").collect())
    };
    let copy_of = |file: &Path| {
        let is_toml = file.extension().is_some_and(|extension| extension == "toml");
        read_text(file).map(|text| (MANIFESTS[usize::from(is_toml)], text))
    };
    let Some(source) = source else { return Ok(vec![manifest_of(Vec::new(), json!(true))]) };
    if source.is_dir() {
        let original = Environment::at(source, dirs)?;
        let locks = [LOCKFILE, SPACK_LOCKFILE].into_iter().filter(|name| source.join(name).exists());
        let locks = locks.map(|name| Ok((name, read_text(&source.join(name))?)));
        return [copy_of(&original.manifest)].into_iter().chain(locks).collect();
    } else if source.extension().is_none_or(|extension| extension != "lock") {
        return Ok(vec![copy_of(source)?]);
    }
    // The lockfile does not have the settings, nor therefore the reasons for its groups.
    let (mut lockfile, text) = (Lockfile::read(source)?, read_text(source)?);
    let is_unified = lockfile.packages(crate::spec::DepTypes::LINK_RUN).iter().map(|node| &node.name).all_unique();
    let groups = lockfile.roots.iter().map(|root| &root.group).unique().flat_map(|group| {
        let specs =
            lockfile.roots.iter().filter(|root| root.group == *group).map(|root| json!(root.spec)).collect_vec();
        if group == "default" { specs } else { vec![json!({"group": group, "specs": specs})] }
    });
    let manifest = manifest_of(groups.collect(), json!(is_unified));
    if text.contains("\"concrete_specs\"") {
        return Ok(vec![manifest, (SPACK_LOCKFILE, text)]);
    }
    lockfile.settings.clear();
    Ok(vec![manifest, (LOCKFILE, lockfile.to_text())])
}

/// Makes an environment from nothing, a manifest, a lockfile or another's directory. `view` replaces its `view`.
pub fn create(
    directory: &Path,
    source: Option<&Path>,
    view: Option<serde_json::Value>,
    dirs: &Dirs,
    scopes: Scopes,
    reporter: &dyn Reporter,
) -> Result<Environment> {
    let place = crate::ops::place_for(directory)?;
    let directory = place.as_path();
    if Environment::is_at(directory) {
        return Err(error!("there is already an environment in {}", directory.display()));
    }
    let mut new: Vec<(PathBuf, String)> = Vec::new();
    for (name, text) in first_files(source, dirs)? {
        match directory.join(name) {
            file if !file.exists() => new.push((file, text)),
            file if read_text(&file)? == text => {}
            file => return Err(error!("{} is in the way", file.display()).hint("choose another directory")),
        }
    }
    let existed = directory.exists();
    let make = || {
        new.iter().try_for_each(|(file, text)| files::write_atomically(file, text.as_bytes()))?;
        let environment = Environment::at(directory, dirs)?;
        let scopes = scopes.with_manifest(Some(&environment.manifest));
        if let Some(view) = view {
            scopes.edit(Some("env"), &["view"], |manifest| {
                Ok(std::mem::replace(manifest.slot(&["view"]), view.into()))
            })?;
        }
        let (config, manifest) = (scopes.load(reporter)?, Manifest::read(&scopes, reporter)?);
        read_views(&environment, &scopes)?;
        if let Some(lockfile) = environment.lockfile()?.filter(|_| source.is_some_and(Path::is_file)) {
            let lockfile = Lockfile { settings: manifest.settings, ..lockfile };
            environment.save(&config.general.permissions.shared, None, &lockfile)?;
        }
        Registry::of(&config.general).record(&environment).map(|()| environment)
    };
    make().map_err(|error| {
        let made = if existed { new.iter().map(|(file, _)| file.as_path()).collect() } else { vec![directory] };
        made.into_iter().for_each(|path| files::remove_tree(path).unwrap_or_else(|error| reporter.warn(error)));
        match source {
            Some(source) => error.detail(format!("That was a copy of {}, and has been removed.", source.display())),
            None => error,
        }
    })
}

/// The named environment, if it may be removed.
pub fn removable(name: &str, dirs: &Dirs) -> Result<PathBuf> {
    let (environment, directory) = (Environment::find(name, dirs)?, Environment::home(dirs).join(name));
    if !Environment::is_name(name) || !Environment::is_at(&directory) {
        return Err(error!("{name} is not a named environment").hint("remove its directory yourself"));
    } else if std::env::var_os(ACTIVE).is_some_and(|active| environment.directory == active) {
        return Err(error!("the environment {name} is active").hint("run: rpm-spack env deactivate"));
    }
    Ok(directory)
}
