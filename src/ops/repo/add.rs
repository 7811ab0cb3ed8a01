//! `repo add`

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::json;

use super::{Pin, Status, describe, neighbours, open, rows};
use crate::config::SPACK_CATALOGUE;
use crate::config::{RepoEntry, RepoLocation};
use crate::diagnostic::Result;
use crate::error;
use crate::ops::Context;
use crate::repo::managed::{self, Checkout, Root};
use crate::repo::{Repository, native};

/// What users type for Spack's catalogue, and what its entry is called.
pub(super) const CATALOGUE_ALIAS: &str = "spack";
pub(super) const CATALOGUE_NAME: &str = "builtin";
const CATALOGUE_RELEASE: &str = "v2026.06.0";

#[derive(Default)]
pub struct Addition {
    /// A path, a git URL or `spack`.
    pub source: String,
    pub destination: Option<PathBuf>,
    pub name: Option<String>,
    pub paths: Vec<String>,
    pub pin: Pin,
    pub scope: Option<String>,
}

impl Addition {
    fn location(&self) -> Result<RepoLocation> {
        let Pin { branch, mut tag, commit } = self.pin.clone();
        let is_pinned = self.pin != Pin::default();
        // As in git, a colon before any slash makes a URL.
        let is_url = self.source.split_once(':').is_some_and(|(before, _)| !before.contains('/'));
        let url = if self.source == CATALOGUE_ALIAS {
            tag = tag.or((!is_pinned).then(|| CATALOGUE_RELEASE.into()));
            SPACK_CATALOGUE
        } else if is_url {
            &self.source
        } else if is_pinned || self.destination.is_some() || !self.paths.is_empty() {
            let error = error!("a destination, --path, --branch, --tag and --commit are only for a git URL");
            return Err(error.hint("to clone a local directory, give it as file:///PATH").wrong_call());
        } else {
            return Ok(RepoLocation::Path(std::path::absolute(&self.source)?.components().collect()));
        };
        let destination = self.destination.as_deref().map(crate::ops::place_for).transpose()?;
        Ok(RepoLocation::Git { url: url.into(), branch, tag, commit, destination, paths: self.paths.clone() })
    }
}

fn setting(location: &RepoLocation) -> Result<serde_json::Value> {
    let text = |path: &Path| serde_json::to_value(path);
    match location {
        RepoLocation::Path(path) => Ok(text(path)?),
        RepoLocation::Git { url, branch, tag, commit, destination, paths } => {
            let mut table = json!({
                "git": url, "branch": branch, "tag": tag, "commit": commit,
                "destination": destination.as_deref().map(text).transpose()?,
                "paths": (!paths.is_empty()).then_some(paths),
            });
            table.as_object_mut().into_iter().for_each(|table| table.retain(|_, value| !value.is_null()));
            Ok(table)
        }
    }
}

/// Clones if need be, indexes, and only then changes the configuration.
pub fn add(context: &Context, addition: &Addition) -> Result<Vec<Repository>> {
    let entry = RepoEntry { name: String::new(), location: addition.location()? };
    let clone = Checkout::of(&entry.location, &context.dirs);
    let directory = clone.as_ref().map(|clone| clone.directory.clone());
    let is_same = |known: &RepoEntry| {
        Checkout::of(&known.location, &context.dirs).zip(clone.as_ref()).is_some_and(|(a, b)| a.is_same_repository(b))
    };
    if let Some(known) = context.config.repos.iter().find(|known| is_same(known)) {
        let hint = format!("to move it, run: rpm-spack repo update {}", known.name);
        return Err(error!("that repository is already there as `{}`", known.name).at(known.place.clone()).hint(hint));
    }
    addition.scope.iter().try_for_each(|scope| context.config.scopes.named(scope).map(drop))?;
    // A clone that is the user's own is taken as it stands, whatever revision was asked for.
    let is_pinned_destination = addition.destination.is_some() && addition.pin != Pin::default();
    if is_pinned_destination && managed::roots_if_present(&entry, &context.dirs).is_some() {
        let warning = error!("the destination has files already, and stays at the revision that it has");
        context.reporter.warn(warning.hint("to move it, run: rpm-spack repo update NAME"));
    }
    let fresh = directory.filter(|directory| !directory.exists());
    let roots = match clone {
        Some(clone) if clone.is_ours => fetch_anew(context, &clone),
        _ => managed::roots(&entry, &context.dirs, &*context.reporter),
    };
    roots.and_then(|roots| register(context, addition, &entry.location, &roots)).inspect_err(|_| {
        // The first error is the one to report.
        let _ = fresh.map(fs::remove_dir_all);
    })
}

/// A clone that is left from an entry since removed may be behind.
fn fetch_anew(context: &Context, clone: &Checkout) -> Result<Vec<Root>> {
    let _lock = clone.lock(&*context.reporter)?;
    let commit = clone.fetch(None, &*context.reporter)?;
    clone.switch_to(&commit)?;
    clone.pin(&commit)?;
    clone.roots()
}

fn register(
    context: &Context,
    addition: &Addition,
    location: &RepoLocation,
    roots: &[Root],
) -> Result<Vec<Repository>> {
    let namespaces: Vec<_> = roots.iter().map(|root| Ok(describe(root)?.0)).collect::<Result<_>>()?;
    let name = addition.name.as_deref().or(namespaces.first().map(|namespace| namespace.as_str()));
    let name = name.ok_or_else(|| error!("it lists no repositories"))?;
    if let Some(taken) = namespaces.iter().find(|namespace| **namespace == native::bundled().namespace) {
        return Err(error!("the namespace `{taken}` is that of the recipes inside rpm-spack").hint("choose another"));
    }
    for known in &context.config.repos {
        let mut rows = rows(context, known).into_iter();
        let error = match rows.find(|row| row.status == Status::Installed && namespaces.contains(&row.namespace)) {
            Some(row) => error!("{} already has the namespace `{}`", row.path.display(), row.namespace),
            None if known.name == name => {
                error!("there is already a repository `{name}`").hint("choose another --name")
            }
            None => continue,
        };
        return Err(error
            .at(known.place.clone())
            .hint(format!("to replace it, first run: rpm-spack repo remove {}", known.name)));
    }
    let opened = open(context, roots, &neighbours(context, None), true)?;
    let (scope, path, value) = (addition.scope.as_deref(), ["repos", name], setting(location)?);
    // With the section there first, an entry takes one line. A TOML table of its own would follow all such lines.
    context.config.scopes.edit(scope, &path, |tree| {
        tree.slot(&["repos"]).make_table();
        Ok(())
    })?;
    if namespaces.iter().any(|namespace| namespace == CATALOGUE_NAME) {
        // A new entry usually goes first, but a site's own recipes are there to override the catalogue's.
        context.config.scopes.edit(scope, &path, |tree| {
            *tree.slot(&path) = value.into();
            Ok(())
        })?;
    } else {
        context.config.write(scope, &path, Some(value))?;
    }
    Ok(opened)
}
