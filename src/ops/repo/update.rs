//! `repo update`

use std::collections::BTreeMap;
use std::fs;

use itertools::{EitherOrBoth, Itertools};

use super::{Pin, find, neighbours, open, scopes_with};
use crate::config::{RepoEntry, RepoLocation};
use crate::diagnostic::{Context as _, Error, Result};
use crate::error;
use crate::ops::Context;
use crate::repo::Repository;
use crate::repo::managed::{self, Checkout, Revision};
use crate::spec::Name;
use crate::version::Version;

#[derive(Default)]
pub struct Update {
    /// All of them, if empty.
    pub names: Vec<String>,
    pub pin: Pin,
    pub remote: Option<String>,
    pub scope: Option<String>,
}

pub enum Change {
    Added(Name),
    Removed(Name),
    Versions { name: Name, added: Vec<Version>, dropped: Vec<Version> },
}

/// Moves clones, and indexes every repository, trying again the recipes that failed. Calls `show` for each clone.
pub fn update(context: &Context, update: &Update, mut show: impl FnMut(&[Change]) -> Result<()>) -> Result<()> {
    let mut entries: Vec<_> = update.names.iter().map(|name| find(context, name)).try_collect()?;
    if entries.is_empty() {
        entries.extend(context.config.repos.iter().map(|entry| &entry.value));
    }
    let (clones, paths): (Vec<_>, Vec<_>) =
        entries.into_iter().partition(|entry| matches!(entry.location, RepoLocation::Git { .. }));
    if update.pin != Pin::default() && clones.len() != 1 {
        return Err(error!("--branch, --tag and --commit are for one repository that was added by git URL")
            .hint("name it, as in: rpm-spack repo update builtin --tag TAG")
            .wrong_call());
    }
    if clones.is_empty() && paths.is_empty() {
        context.reporter.note("there are no repositories to update".into());
    }
    for entry in clones {
        show(&move_clone(context, entry, update).context(|| format!("{} was not updated", entry.name))?)?;
    }
    // These come last, since their recipes may import from the clones.
    for entry in paths {
        let roots = managed::roots(entry, &context.dirs, &*context.reporter)?;
        open(context, &roots, &neighbours(context, Some(&entry.name)), true)?;
        context.reporter.note(format!("{} is a directory, so it was only read again", entry.name));
    }
    Ok(())
}

fn move_clone(context: &Context, entry: &RepoEntry, update: &Update) -> Result<Vec<Change>> {
    let reporter = &*context.reporter;
    let is_repinned = update.pin != Pin::default();
    let mut location = entry.location.clone();
    if is_repinned && let RepoLocation::Git { branch, tag, commit, .. } = &mut location {
        Pin { branch: *branch, tag: *tag, commit: *commit } = update.pin.clone();
    }
    let clone = Checkout::of(&location, &context.dirs).expect("the entry has a git URL");
    let neighbours = neighbours(context, Some(&entry.name));
    let _lock = clone.lock(reporter)?;
    // Nothing would ever use or remove the new clone of a revision that was not adopted.
    let fresh = Some(&clone.directory).filter(|directory| clone.is_ours && !directory.exists());
    let discard = |_: &Error| drop(fresh.map(fs::remove_dir_all));
    let commit = clone.fetch(update.remote.as_deref(), reporter).inspect_err(discard)?;
    let old_commit = clone.head();
    // What cannot be read now is not compared, since the update may be the cure.
    let roots = if is_repinned { managed::roots_if_present(entry, &context.dirs) } else { Some(clone.roots()) };
    let before = roots.and_then(|roots| open(context, &roots.ok()?, &neighbours, false).ok()).map(versions);
    let has_moved = old_commit.as_ref() != Some(&commit);
    if has_moved || clone.is_ours {
        clone.switch_to(&commit)?;
    }
    let adopt = || {
        let after = versions(open(context, &clone.roots()?, &neighbours, true)?);
        if is_repinned {
            save_pin(context, &entry.name, update)?;
        }
        clone.pin(&commit).map(|()| after)
    };
    let after = adopt().or_else(|error| {
        old_commit.iter().filter(|_| has_moved).try_for_each(|old| clone.switch_to(old))?;
        discard(&error);
        Err(error)
    })?;
    let state = format!("{} ({})", clone.revision, &commit[..10]);
    reporter.note(match clone.revision {
        _ if has_moved || is_repinned => format!("{} is now at {state}", entry.name),
        Revision::Tag(_) | Revision::Commit(_) => {
            format!("{} stays at {state}; to move it, give --tag, --branch or --commit", entry.name)
        }
        _ => format!("{} is already at {state}", entry.name),
    });
    Ok(before.map(|before| changes(before, after)).unwrap_or_default())
}

/// By default, the new revision goes where the entry is.
fn save_pin(context: &Context, name: &str, update: &Update) -> Result<()> {
    let scope = update.scope.clone().or(scopes_with(context, name)?.into_iter().next());
    context.config.scopes.edit(scope.as_deref(), &["repos", name], |tree| {
        // Setting comes first, since an entry that is left empty is removed and loses its rank.
        for (key, value) in update.pin.settings().into_iter().sorted_by_key(|(_, value)| value.is_none()) {
            match value {
                Some(value) => *tree.slot(&["repos", name, key]) = serde_json::json!(value).into(),
                None => drop(tree.remove(&["repos", name, key])),
            }
        }
        Ok(())
    })?;
    let Some(entry) = context.reread_config()?.repos.into_iter().find(|entry| entry.name == name) else {
        return Ok(());
    };
    if let RepoLocation::Git { branch, tag, commit, .. } = entry.value.location
        && (Pin { branch, tag, commit }) != update.pin
    {
        let warning =
            error!("another scope also gives `{name}` a revision; a commit outranks a tag, and that a branch");
        context.reporter.warn(warning.hint("to see where, run: rpm-spack config blame repos"));
    }
    Ok(())
}

/// Each recipe's versions, newest first, or nothing for a recipe that does not load.
type Versions = BTreeMap<Name, Option<Vec<Version>>>;

fn versions(repositories: Vec<Repository>) -> Versions {
    let of_one = |Repository { recipes, .. }: Repository| {
        recipes.names().into_iter().map(move |name| {
            let recipe = recipes.recipe(&name).ok().flatten();
            (name, recipe.map(|recipe| recipe.releases.iter().map(|r| r.version.clone()).sorted().rev().collect()))
        })
    };
    repositories.into_iter().rev().flat_map(of_one).collect()
}

fn changes(before: Versions, after: Versions) -> Vec<Change> {
    let only_in = |a: &[Version], b: &[Version]| a.iter().filter(|version| !b.contains(version)).cloned().collect_vec();
    let change = |pair: EitherOrBoth<(Name, Option<Vec<Version>>)>| match pair {
        EitherOrBoth::Left((name, _)) => Some(Change::Removed(name)),
        EitherOrBoth::Right((name, _)) => Some(Change::Added(name)),
        EitherOrBoth::Both((name, old), (_, new)) => {
            let (old, new) = old.zip(new).filter(|(old, new)| old != new)?;
            Some(Change::Versions { name, added: only_in(&new, &old), dropped: only_in(&old, &new) })
        }
    };
    before.into_iter().merge_join_by(after, |a, b| a.0.cmp(&b.0)).filter_map(change).collect()
}
