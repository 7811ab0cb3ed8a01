//! Bringing a lockfile into line with its manifest.

use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::deploy;
use crate::config::Unify;
use crate::diagnostic::{Place, Result};
use crate::environment::{Group, Lockfile, Manifest, Root, SPACK_LOCKFILE, hold_to, lean_towards, missing_recipes};
use crate::error;
use crate::event::Silent;
use crate::ops::solve::concretize_with;
use crate::ops::{Context, detect};
use crate::recipe::Catalogue;
use crate::spec::{DepTypes, Name, Node, Spec};

/// What is solved again, besides the specs that are new.
#[derive(Clone, Copy, PartialEq)]
pub enum Renew<'a> {
    Nothing,
    Everything,
    /// These packages, as far as they can move, and whatever depends on them, as little as it can.
    Packages(&'a [Name]),
    /// The same, except that these too move as little as they can.
    Outdated(&'a [Name]),
}

pub struct Proposal {
    pub before: Option<Lockfile>,
    pub after: Lockfile,
}

/// What a solve starts from.
#[derive(Default)]
struct Past {
    /// The roots that stay as they are.
    kept: Lockfile,
    /// Packages that may be used again, whatever the settings for reuse say.
    spared: Vec<Arc<Node>>,
    /// Packages that are built again only because of their dependencies.
    disturbed: Vec<Arc<Node>>,
    /// Spack's roots, whose versions and variants are to be kept.
    imported: Lockfile,
}

/// Solves, writes the lockfile, and switches the views if nothing has to be built.
pub fn concretize(context: &mut Context, renew: Renew) -> Result<Proposal> {
    let environment = context.require_environment()?.clone();
    let _lock = environment.lock(&context.config.general.permissions.shared, &*context.reporter)?;
    let proposal = propose(context, renew)?;
    environment.save(&context.config.general.permissions.shared, proposal.before.as_ref(), &proposal.after)?;
    deploy::settle(context, &proposal.after)?;
    Ok(proposal)
}

/// The lockfile, if it answers the manifest and the recipes as they are now.
pub fn locked(context: &Context) -> Result<Lockfile> {
    let environment = context.require_environment()?;
    let lockfile = environment.lockfile()?.ok_or_else(|| {
        error!("{} does not exist", environment.lockfile_path().display())
            .hint("to make it, or to import a spack.lock, run: rpm-spack concretize")
    })?;
    let manifest = Manifest::read(&context.config.scopes, &*context.reporter)?;
    let (specs, recipes) = (lockfile.unmatched_specs(&manifest), lockfile.changed_recipes(context.repos()?));
    let settings = lockfile.outdated_settings(&manifest.settings);
    let checkouts = &context.config.develop;
    let follows =
        lockfile.unfit_for(checkouts).is_empty() && lockfile.following(checkouts).to_text() == lockfile.to_text();
    let specs = specs.into_iter().chain((!follows).then(|| "the checkouts in `develop` have changed".into())).collect();
    let hint = if recipes.is_empty() && settings.is_empty() { "concretize" } else { "update [PACKAGE]" };
    let faults = [specs, settings.iter().map(|key| format!("{key} has changed in the manifest")).collect(), recipes];
    if faults.iter().all(Vec::is_empty) {
        return Ok(lockfile);
    }
    Err(error!("{} is stale", environment.lockfile_path().display())
        .detail(faults.concat().join("\n"))
        .hint(format!("to bring it up to date, run: rpm-spack {hint}")))
}

/// Works out the next lockfile, and writes nothing.
pub fn propose(context: &mut Context, renew: Renew) -> Result<Proposal> {
    let environment = context.require_environment()?.clone();
    let manifest = Manifest::read(&context.config.scopes, &*context.reporter)?;
    let before = match environment.lockfile() {
        Err(error) if renew == Renew::Everything => {
            context.reporter.note(format!("replacing a lockfile that cannot be read: {}", error.message()));
            None
        }
        other => other?,
    };
    let checkouts = context.config.develop.clone();
    let unfit = before.as_ref().map(|before| before.unfit_for(&checkouts)).unwrap_or_default();
    let mut past = match (renew, before.as_ref().map(|before| before.following(&checkouts))) {
        (Renew::Everything, _) => Past::default(),
        (Renew::Nothing, Some(before)) if unfit.is_empty() => Past { kept: before, ..Past::default() },
        (Renew::Nothing, Some(before)) => Past::around(before, &[], &unfit)?,
        (Renew::Nothing, None) => {
            Past::of_spack(context, &environment.spack_lockfile()?.unwrap_or_default(), &manifest)?
        }
        (Renew::Packages(names), before) => Past::around(before.unwrap_or_default(), names, &unfit)?,
        (Renew::Outdated(names), before) => Past::around(before.unwrap_or_default(), &[], &[names, &unfit].concat())?,
    };
    let asked = || manifest.groups.iter().flat_map(|group| group.specs.iter().map(move |it| (&group.name, &it.value)));
    let wanted: FxHashSet<_> = asked().collect();
    past.kept.roots.retain(|root| wanted.contains(&(&root.group, &root.spec)));
    let mut after = Lockfile { roots: past.kept.roots.clone(), settings: manifest.settings.clone() };
    if after.roots.len() < wanted.len() {
        require_recipes(context, &manifest, &past)?;
        detect::ensure_compilers(context)?;
        for group in &manifest.groups {
            let solved = solve_with_overrides(context, group, &past, &after);
            let in_group = |error: crate::diagnostic::Error| error.during(format!("in the group {}", group.name));
            after.roots.extend(if manifest.groups.len() > 1 { solved.map_err(in_group) } else { solved }?);
        }
    }
    if before.is_some() {
        // A package that was spared has not been solved again, any more than a root that was kept.
        let used: FxHashSet<Name> = after.packages(DepTypes::ALL).iter().map(|node| node.hash.clone()).collect();
        let stayed = past.spared.iter().filter(|node| node.external.is_none() && used.contains(&node.hash));
        let as_root = |node: &Arc<Node>| Root { group: Name::default(), spec: Spec::default(), node: node.clone() };
        past.kept.roots.extend(stayed.map(as_root));
        keep_outdated_settings(context, &past.kept, &mut after);
    }
    Ok(Proposal { before, after: after.following(&checkouts).sorted() })
}

/// A setting counts as followed only once the packages that it bears on have been solved again.
fn keep_outdated_settings(context: &Context, kept: &Lockfile, after: &mut Lockfile) {
    let outdated = kept.outdated_settings(&after.settings);
    if !outdated.is_empty() {
        let warning = error!("the locked packages were solved before these changed: {}", outdated.join(", "));
        context.reporter.warn(warning.hint("to follow them, run `rpm-spack concretize -f` or `rpm-spack update`"));
    }
    for key in outdated {
        after.settings.remove(&key);
        after.settings.extend(kept.settings.get(&key).map(|digest| (key, digest.clone())));
    }
}

impl Past {
    /// What an upstream has installed keeps its hash.
    fn of_spack(context: &Context, lockfile: &Lockfile, manifest: &Manifest) -> Result<Self> {
        let mut past = Self::default();
        for (group, spec) in manifest.groups.iter().flat_map(|group| group.specs.iter().map(move |it| (group, it))) {
            // An older Spack wrote the parts of a spec in another order.
            let fitting = lockfile.roots.iter().filter(|root| root.spec == spec.value || root.node.satisfies(spec));
            let rank = |root: &&Root| (root.spec != spec.value, root.group != group.name);
            let Some(Root { node, .. }) = fitting.min_by_key(rank) else { continue };
            let side = if context.store()?.is_installed(node)? { &mut past.kept } else { &mut past.imported };
            side.roots.push(Root { group: group.name.clone(), spec: spec.value.clone(), node: node.clone() });
        }
        Ok(past)
    }

    /// `names` move freely, and `outdated` only as far as they must.
    fn around(lockfile: Lockfile, names: &[Name], outdated: &[Name]) -> Result<Self> {
        let (packages, mut past) = (lockfile.packages(DepTypes::ALL), Self::default());
        let is = |node: &Node, name: &Name| node.name == *name || node.provides.contains_key(name);
        if let Some(name) = names.iter().find(|name| !packages.iter().any(|node| is(node, name))) {
            let known = packages.iter().map(|node| node.name.as_str());
            return Err(error!("the lockfile has no package `{name}`").suggest(name, known));
        }
        let mut moving = FxHashSet::default();
        for node in packages {
            if names.iter().any(|name| is(node, name)) {
                moving.insert(&node.hash);
            } else if outdated.contains(&node.name) || node.links.iter().any(|link| moving.contains(&link.node.hash)) {
                moving.insert(&node.hash);
                past.disturbed.push(node.clone());
            } else {
                past.spared.push(node.clone());
            }
        }
        let roots = lockfile.roots.iter().filter(|root| !moving.contains(&root.node.hash)).cloned().collect();
        Ok(Self { kept: Lockfile { roots, settings: lockfile.settings.clone() }, ..past })
    }
}

/// Names every missing recipe at once, which the solver would do one at a time.
fn require_recipes(context: &Context, manifest: &Manifest, past: &Past) -> Result<()> {
    let repos = context.repos()?;
    let kept: FxHashSet<_> = past.kept.roots.iter().map(|root| &root.spec).collect();
    let asked = manifest.groups.iter().flat_map(|group| &group.specs).filter(|spec| !kept.contains(&spec.value));
    let named =
        asked.filter_map(|spec| Some((spec.name.clone().filter(|_| spec.hash.is_none())?, spec.place.to_string())));
    let locked = missing_recipes(&past.imported.root_nodes(), repos).into_iter().map(|it| (it, SPACK_LOCKFILE.into()));
    let missing = named.chain(locked).unique_by(|(name, _)| name.clone());
    let missing = missing.filter(|(name, _)| !repos.contains(name) && repos.providers(name).is_empty()).collect_vec();
    let [(first, _), others @ ..] = missing.as_slice() else { return Ok(()) };
    let error = match others.len() {
        0 => repos.unknown(first),
        more => error!("{} packages have no recipe", more + 1).hint("add their repositories with: rpm-spack repo add"),
    };
    Err(error.detail(missing.iter().map(|(name, place)| format!("{name} ({place})")).join("\n")))
}

fn solve_with_overrides(context: &mut Context, group: &Group, past: &Past, solved: &Lockfile) -> Result<Vec<Root>> {
    let outer = context.config.clone();
    if let Some(sections) = &group.overrides {
        context.config = outer.scopes.clone().with_override(sections.clone(), &*context.reporter)?.load(&Silent)?;
        // The command line's flags are not in any scope.
        context.config.general.deprecated |= outer.general.deprecated;
        context.config.concretizer.tested = outer.concretizer.tested;
        if sections.get(&["concretizer", "reuse"]).is_none() {
            context.config.concretizer.reuse = outer.concretizer.reuse.clone();
        }
    }
    let roots = solve_group(context, group, past, solved);
    context.config = outer;
    roots
}

/// The roots for those of the group's specs that are not `solved` yet.
fn solve_group(context: &mut Context, group: &Group, past: &Past, solved: &Lockfile) -> Result<Vec<Root>> {
    let by_spec = |lockfile: &Lockfile| -> FxHashMap<Spec, Arc<Node>> {
        let own = lockfile.roots.iter().filter(|root| root.group == group.name);
        own.map(|root| (root.spec.clone(), root.node.clone())).collect()
    };
    let (done, imported) = (by_spec(solved), by_spec(&past.imported));
    let kept = group.specs.iter().filter_map(|spec| done.get(spec)).cloned().collect_vec();
    let open = group.specs.iter().map(|spec| spec.value.clone()).filter(|spec| !done.contains_key(spec)).collect_vec();
    if open.is_empty() {
        return Ok(Vec::new());
    }
    let (environment, repos) = (context.require_environment()?.clone(), context.repos()?.clone());
    let place = |name: &std::path::Path| Place::new(name.to_string_lossy(), 0);
    lean_towards(&past.disturbed, &mut context.config.packages, &repos, &place(&environment.lockfile_path()))?;
    let unify = context.config.concretizer.unify;
    let needed = solved.roots.iter().filter(|root| group.needs.iter().any(|need| need.value == root.group));
    let mut pinned = needed.map(|root| &root.node).chain(&past.spared).cloned().collect_vec();
    if unify != Unify::Never || context.config.concretizer.reuse.dependencies {
        pinned.extend(kept.iter().cloned());
    }
    let exactly = |node: &Arc<Node>| Spec { hash: Some(node.hash.clone()), ..Spec::named(node.name.clone()) };
    let fixed = kept.iter().filter(|_| unify == Unify::Always).map(exactly).collect_vec();
    // Roots that need not agree may each have had versions of their own.
    let batch_size = if unify == Unify::Always || imported.is_empty() { open.len() } else { 1 };
    let (packages, mut roots, mut dropped) = (context.config.packages.clone(), Vec::new(), Vec::new());
    for batch in open.chunks(batch_size) {
        let originals = batch.iter().filter_map(|spec| imported.get(spec)).cloned().collect_vec();
        let source = place(&environment.directory.join(SPACK_LOCKFILE));
        context.config.packages.clone_from(&packages);
        context.config.general.deprecated |= !originals.is_empty();
        dropped.extend(hold_to(&originals, &mut context.config.packages, &repos, &source)?);
        let nodes = concretize_with(context, &[batch, &fixed].concat(), &pinned).map_err(|error| match () {
            () if !originals.is_empty() => error.hint("to solve without spack.lock, run: rpm-spack concretize -f"),
            () if !fixed.is_empty() => error.hint("to let the locked packages move, run: rpm-spack concretize -f"),
            () => error,
        })?;
        let root = |(spec, node): (&Spec, _)| Root { group: group.name.clone(), spec: spec.clone(), node };
        roots.extend(batch.iter().zip(nodes).map(root));
    }
    if !imported.is_empty() {
        context.reporter.note(format!("kept the versions and variants in {SPACK_LOCKFILE}"));
    }
    if !dropped.is_empty() {
        let warning = error!("these variants in {SPACK_LOCKFILE} are no longer in their recipes");
        context.reporter.warn(warning.detail(dropped.iter().sorted().dedup().join("\n")));
    }
    Ok(roots)
}
