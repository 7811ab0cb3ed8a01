//! Adding, listing, removing, creating, updating and reviving repositories.

mod add;
mod revive;
mod update;

use std::fs;
use std::path::{Path, PathBuf};

use itertools::Itertools;
use serde::Serialize;

use super::Context;
use crate::config::{RepoEntry, RepoLocation};
use crate::diagnostic::{Error, Result};
use crate::error;
use crate::event::Silent;
use crate::recipe::toml::namespace_in;
use crate::repo::hosted::{self, Layout};
use crate::repo::managed::{self, Checkout, Root};
use crate::repo::{Repository, native};
use crate::spec::Name;
use crate::sys::files::{create_dirs, write_atomically};
pub use add::{Addition, add};
pub use revive::{Revived, revive};
pub use update::{Change, Update, update};

/// The revision that a git repository is to be at.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Pin {
    pub branch: Option<String>,
    pub tag: Option<String>,
    pub commit: Option<String>,
}

impl Pin {
    fn settings(&self) -> [(&'static str, &Option<String>); 3] {
        [("branch", &self.branch), ("tag", &self.tag), ("commit", &self.commit)]
    }
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Installed,
    /// Not cloned yet.
    Uninitialized,
    Error,
}

/// A row of `repo list`.
#[derive(Serialize)]
pub struct Listed {
    pub name: String,
    pub namespace: Name,
    pub path: PathBuf,
    pub api_version: String,
    pub status: Status,
    pub error: Option<String>,
}

/// The configured repositories, strongest first. This clones and indexes nothing, so it works when they are broken.
pub fn list(context: &Context, scope: Option<&str>) -> Result<Vec<Listed>> {
    let in_scope = scope.map(|scope| context.config.scopes.merged(Some(scope))).transpose()?;
    let is_shown = |name| in_scope.as_ref().is_none_or(|tree| tree.get(&["repos", name]).is_some());
    Ok(context
        .config
        .repos
        .iter()
        .filter(|entry| is_shown(&entry.name))
        .flat_map(|entry| rows(context, entry))
        .collect())
}

fn rows(context: &Context, entry: &RepoEntry) -> Vec<Listed> {
    let row = |path, status, error: Option<Error>| Listed {
        name: entry.name.clone(),
        namespace: entry.name.as_str().into(),
        path,
        api_version: String::new(),
        status,
        error: error.map(|error| error.to_string()),
    };
    let described = |root: Root| match describe(&root) {
        Ok((namespace, api_version)) => Listed { namespace, api_version, ..row(root.path, Status::Installed, None) },
        Err(error) => row(root.path, Status::Error, Some(error)),
    };
    let top = || match &entry.location {
        RepoLocation::Path(path) => path.clone(),
        location => Checkout::of(location, &context.dirs).map(|clone| clone.directory).unwrap_or_default(),
    };
    match managed::roots_if_present(entry, &context.dirs) {
        Some(Ok(roots)) => roots.into_iter().map(described).collect(),
        Some(Err(error)) => vec![row(top(), Status::Error, Some(error))],
        None => vec![row(top(), Status::Uninitialized, None)],
    }
}

/// A repository's namespace, and the form of its recipes.
fn describe(root: &Root) -> Result<(Name, String)> {
    if native::is_at(&root.path) {
        return Ok((native::open(&root.path)?.namespace, "toml".into()));
    }
    let Layout { repository, api: (major, minor), .. } = Layout::read(root)?;
    Ok((repository.namespace, format!("v{major}.{minor}")))
}

/// The entry that has this name, namespace or path.
fn find<'a>(context: &'a Context, key: &str) -> Result<&'a RepoEntry> {
    let entries = || context.config.repos.iter().map(|entry| &entry.value);
    let path = fs::canonicalize(key).or_else(|_| std::path::absolute(key)).ok();
    let is_there = |other: &Path| path.as_deref() == Some(&fs::canonicalize(other).unwrap_or(other.into()));
    let is_meant = |entry: &&RepoEntry| {
        matches!(&entry.location, RepoLocation::Path(top) if is_there(top))
            || rows(context, entry).iter().any(|row| row.namespace == key || is_there(&row.path))
    };
    let named = |name| entries().find(|entry| entry.name == name);
    let found = named(key).or_else(|| entries().find(is_meant));
    found.or_else(|| named(add::CATALOGUE_NAME).filter(|_| key == add::CATALOGUE_ALIAS)).ok_or_else(|| {
        error!("there is no repository `{key}`")
            .suggest(key, entries().map(|entry| entry.name.as_str()))
            .hint("to see them all, run: rpm-spack repo list")
    })
}

/// The scopes that mention the entry `name`, strongest first.
fn scopes_with(context: &Context, name: &str) -> Result<Vec<String>> {
    let layers = context.config.scopes.layers(&Silent)?.into_iter().rev();
    Ok(layers.filter(|layer| layer.tree.get(&["repos", name]).is_some()).map(|layer| layer.scope).dedup().collect())
}

/// Takes a repository out of the configuration. Its files stay.
pub fn remove(context: &Context, key: &str, scope: Option<&str>, all_scopes: bool) -> Result<()> {
    let entry = find(context, key)?;
    let mut scopes = scope.map_or_else(|| scopes_with(context, &entry.name), |scope| Ok(vec![scope.into()]))?;
    if !all_scopes {
        scopes.truncate(1);
    }
    for scope in scopes {
        context.config.write(Some(&scope), &["repos", &entry.name], None)?;
        context.reporter.note(format!("removed the repository {} from the {scope} scope", entry.name));
    }
    if let Some(clone) = Checkout::of(&entry.location, &context.dirs).filter(|clone| clone.directory.exists()) {
        context.reporter.note(format!("its clone is still in {}", clone.directory.display()));
    }
    Ok(())
}

/// Makes an empty repository of TOML recipes, and gives its path.
pub fn create(directory: &Path, namespace: &str) -> Result<PathBuf> {
    let directory = super::place_for(directory)?;
    let manifest = format!("namespace = {}\n", toml::Value::from(namespace));
    namespace_in("command line".into(), &manifest)
        .map_err(|error| error.hints().iter().fold(Error::new(error.message()), Error::hint).wrong_call())?;
    if native::is_at(&directory) || directory.join(hosted::MANIFEST).exists() {
        return Err(error!("{} is a repository already", directory.display()));
    }
    ["recipes", "patches"].iter().try_for_each(|name| create_dirs(&directory.join(name)))?;
    write_atomically(&directory.join("repo.toml"), manifest.as_bytes())?;
    Ok(directory)
}

/// The `package.py` repositories of every entry but `name` that can be read as they stand.
fn neighbours(context: &Context, name: Option<&str>) -> Vec<Layout> {
    let others = context.config.repos.iter().filter(|entry| Some(entry.name.as_str()) != name);
    let roots = others.filter_map(|entry| managed::roots_if_present(entry, &context.dirs)?.ok()).flatten();
    roots.filter(|root| !native::is_at(&root.path)).filter_map(|root| Layout::read(&root).ok()).collect()
}

/// Opens `roots`, whose recipes may import from `neighbours`. With `report`, it warns of each that does not load.
fn open(context: &Context, roots: &[Root], neighbours: &[Layout], report: bool) -> Result<Vec<Repository>> {
    let (native_roots, hosted_roots): (Vec<_>, Vec<_>) = roots.iter().partition(|root| native::is_at(&root.path));
    let mut opened: Vec<_> = native_roots.iter().map(|root| native::open(&root.path)).try_collect()?;
    for Repository { recipes, .. } in opened.iter().filter(|_| report) {
        let failures = recipes.names().into_iter().filter_map(|name| recipes.recipe(&name).err());
        failures.for_each(|failure| context.reporter.warn(failure));
    }
    let own: Vec<_> = hosted_roots.into_iter().map(Layout::read).try_collect()?;
    let layouts = [&own, neighbours].concat();
    for position in 0..own.len() {
        opened.push(hosted::open_one(&layouts, position, report, &context.config, &*context.reporter)?);
    }
    Ok(opened)
}
