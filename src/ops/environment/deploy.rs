//! Making an environment's views and history follow what is installed.

use std::sync::Arc;

use itertools::Itertools;

use crate::diagnostic::Result;
use crate::environment::{Lockfile, Manifest, Registry, read_views};
use crate::error;
use crate::event::Silent;
use crate::ops::Context;
use crate::ops::install::{self, Options};
use crate::spec::{DepTypes, Node, Spec};
use crate::view::View;

/// Each view, with the roots that are meant for it.
fn views(context: &Context, lockfile: &Lockfile) -> Result<Vec<(View, Vec<Arc<Node>>)>> {
    let with_roots = |view: View| {
        let roots = lockfile.roots.iter().filter(|root| view.groups.is_empty() || view.groups.contains(&root.group));
        let roots = roots.map(|root| root.node.clone()).collect_vec();
        (view, roots)
    };
    Ok(read_views(context.require_environment()?, &context.config.scopes)?.into_iter().map(with_roots).collect())
}

/// Fails if a view could not be made, as far as that is known before anything is built.
pub fn check_views(context: &Context, lockfile: &Lockfile) -> Result<()> {
    for (view, roots) in views(context, lockfile)? {
        view.check_root()?;
        view.members(&roots)?;
        if !view.groups.is_empty() {
            let groups = Manifest::read(&context.config.scopes, &Silent)?.groups;
            if let Some(name) = view.groups.iter().find(|name| groups.iter().all(|group| group.name != **name)) {
                return Err(error!("there is no group `{name}`").at(view.place));
            }
        }
    }
    Ok(())
}

fn switch_views(context: &Context, lockfile: &Lockfile) -> Result<()> {
    check_views(context, lockfile)?;
    for (view, roots) in views(context, lockfile)? {
        if view.switch_to(&roots, context.store()?, &context.config, &*context.reporter)? {
            context.reporter.note(format!("switched the view at {}", view.root.display()));
        }
    }
    Ok(())
}

fn is_installed(context: &Context, lockfile: &Lockfile) -> Result<bool> {
    for node in lockfile.packages(DepTypes::LINK_RUN) {
        if node.external.is_none() && !context.store()?.is_installed(node)? {
            return Ok(false);
        }
    }
    Ok(true)
}

fn register(context: &Context) -> Result<()> {
    Registry::of(&context.config.general).record(context.require_environment()?)
}

/// Makes `lockfile` the generation in use if all of it is installed, and says whether it is. Needs the lock.
pub(super) fn settle(context: &Context, lockfile: &Lockfile) -> Result<bool> {
    register(context)?;
    let is_whole = is_installed(context, lockfile)?;
    if is_whole {
        switch_views(context, lockfile)?;
        context.require_environment()?.mark_installed(&context.config.general.permissions.shared, lockfile)?;
        register(context)?;
    }
    Ok(is_whole)
}

/// The packages that `specs` pick from the lockfile, or with none its roots.
pub fn chosen(lockfile: &Lockfile, specs: &[Spec]) -> Result<Vec<Arc<Node>>> {
    let mut nodes = if specs.is_empty() { lockfile.root_nodes() } else { Vec::new() };
    for spec in specs {
        let roots = lockfile.roots.iter().filter(|root| root.spec == *spec).map(|root| &root.node).collect_vec();
        let others = || lockfile.packages(DepTypes::ALL).into_iter().filter(|node| node.satisfies(spec)).collect_vec();
        let found = if roots.is_empty() { others() } else { roots };
        if found.is_empty() {
            return Err(error!("the environment has no {spec}").hint("to add it and install it, use: install --add"));
        }
        nodes.extend(found.into_iter().cloned());
    }
    Ok(nodes)
}

/// Installs some or all of a lockfile. Views that show a whole generation switch only to another whole one.
pub fn install(context: &Context, lockfile: &Lockfile, roots: &[Arc<Node>], options: &Options) -> Result<()> {
    let environment = context.require_environment()?;
    register(context)?;
    let outcome = install::install(context, roots, options);
    // The store may be new, and what was built is to be spared even if the rest failed.
    outcome.and(register(context))?;
    let _lock = environment.lock(&context.config.general.permissions.shared, &*context.reporter)?;
    if environment.lockfile()?.is_some_and(|now| now.to_text() != lockfile.to_text()) {
        return Err(
            error!("the lockfile changed during the install, so the views stay as they were").hint("install again")
        );
    }
    if !settle(context, lockfile)? && environment.installed()?.is_none() {
        switch_views(context, lockfile)?;
    }
    Ok(())
}

/// Makes the views again from whatever is installed of the generation in use.
pub fn regenerate(context: &Context) -> Result<()> {
    let environment = context.require_environment()?;
    let _lock = environment.lock(&context.config.general.permissions.shared, &*context.reporter)?;
    // No lockfile is not an empty one: the views may be Spack's, or those of a lockfile that was deleted.
    let Some(lockfile) = environment.lockfile()?.map_or_else(|| environment.installed(), |it| Ok(Some(it)))? else {
        let warning =
            error!("{} does not exist, so the views stay as they were", environment.lockfile_path().display());
        context.reporter.warn(warning.hint("to make it, or to import a spack.lock, run: rpm-spack concretize"));
        return Ok(());
    };
    if !settle(context, &lockfile)? {
        switch_views(context, &environment.installed()?.unwrap_or(lockfile))?;
    }
    Ok(())
}

/// The same, even where the packages have not changed, since a tree may have been damaged.
pub fn remake(context: &Context) -> Result<()> {
    for view in read_views(context.require_environment()?, &context.config.scopes)? {
        view.distrust(&context.config.general.permissions.shared)?;
    }
    regenerate(context)
}

/// Returns to the generation before. Gives the lockfile that was left, and the one that is now in force.
pub fn rollback(context: &Context) -> Result<(Lockfile, Lockfile)> {
    let (environment, access) = (context.require_environment()?, &context.config.general.permissions.shared);
    let _lock = environment.lock(access, &*context.reporter)?;
    let current = environment.lockfile()?.unwrap_or_default();
    let previous = environment.previous(&current)?;
    check_views(context, &previous)?;
    environment.save(access, Some(&current), &previous)?;
    if !settle(context, &previous)? {
        let warning = error!("not all of that generation is installed, so the views stay as they were");
        context.reporter.warn(warning.hint("run: rpm-spack install"));
    }
    let unmatched = previous.unmatched_specs(&Manifest::read(&context.config.scopes, &Silent)?);
    if !unmatched.is_empty() {
        let warning = error!("the manifest is not rolled back, and the next install will follow it");
        context.reporter.warn(warning.detail(unmatched.join("\n")));
    }
    Ok((current, previous))
}
