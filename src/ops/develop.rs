//! Building packages from checkouts.

use std::path::Path;
use std::sync::Arc;

use itertools::Itertools;
use serde_json::json;

use super::environment::solve::{Renew, concretize};
use super::install::{self, Options};
use super::{Context, browse};
use crate::build::Builder;
use crate::build::checkout::Stop;
use crate::build::stage::Stage;
use crate::config::{Checkout, Value};
use crate::diagnostic::Result;
use crate::error;
use crate::fetch::Wanted;
use crate::install::Only;
use crate::recipe::Source;
use crate::repo::hosted::Locator;
use crate::spec::{DepTypes, Name, Node, Spec};
use crate::sys::files;
use crate::sys::process::supervise;
use crate::version::VersionList;

#[derive(Clone, Copy, PartialEq)]
pub enum Cloning {
    Never,
    IfMissing,
    /// Whatever is at the path is lost.
    Always,
}

/// `spec` with one version: its own, or else the one that is locked, or else the newest.
pub fn with_version(context: &Context, spec: &Spec) -> Result<Spec> {
    let recipe = browse::recipe(context, spec)?;
    let lockfile = context.environment.as_ref().map(|it| it.solved()).transpose()?.unwrap_or_default();
    let locked = lockfile.packages(DepTypes::ALL).into_iter().filter(|it| it.name == recipe.name && it.satisfies(spec));
    let version = match (spec.versions.as_single(), &locked.map(|node| &node.version).unique().collect_vec()[..]) {
        (Some(version), _) | (None, &[version]) => version.clone(),
        (None, []) => browse::releases(&recipe, spec).first().map(|it| it.version.clone()).ok_or_else(|| {
            error!("the recipe has no version for {spec}").hint(format!("name one, as in {}@main", recipe.name))
        })?,
        (None, several) => {
            let error = error!("the environment has {} at {}", recipe.name, several.iter().join(" and "));
            return Err(error.hint("name the version to develop"));
        }
    };
    Ok(Spec { versions: VersionList::exact(version), ..spec.clone() })
}

/// The locked packages that satisfy `spec`, and all that depend on them.
pub fn with_dependents(context: &Context, spec: &Spec) -> Result<Vec<Spec>> {
    let lockfile = context.require_environment()?.solved()?;
    let mut found = Vec::<&Arc<Node>>::new();
    for node in lockfile.packages(DepTypes::ALL).into_iter().filter(|node| node.external.is_none()) {
        if node.satisfies(spec) || node.links.iter().any(|link| found.iter().any(|it| it.hash == link.node.hash)) {
            found.push(node);
        }
    }
    if found.is_empty() {
        return Err(error!("the lockfile has no {spec}").hint("run: rpm-spack concretize"));
    }
    let exactly = |node: &Arc<Node>| Spec {
        versions: VersionList::exact(node.version.clone()),
        ..Spec::named(node.name.clone())
    };
    Ok(found.into_iter().map(exactly).unique().collect())
}

/// Gets the checkout, and only then lists it in the manifest. `path` starts from the environment.
pub fn add(context: &mut Context, spec: &Spec, path: Option<&str>, cloning: Cloning) -> Result<()> {
    let (environment, spec) = (context.require_environment()?, with_version(context, spec)?);
    let (name, scopes) = (spec.name(), &context.config.scopes);
    let place = crate::diagnostic::Place::new(environment.manifest.to_string_lossy(), 0);
    let directory = match (path, context.config.develop.get(name)) {
        (None, Some(known)) => known.path.clone(),
        _ => scopes.path(&crate::diagnostic::Located { value: path.unwrap_or(name).into(), place: place.clone() })?,
    };
    check_out(context, &Checkout::new(spec.clone(), &directory, place), cloning)?;
    scopes.edit(Some("env"), &["develop"], |manifest| {
        *manifest.slot(&["develop", name, "spec"]) = Value::from(json!(spec));
        if let Some(path) = path {
            *manifest.slot(&["develop", name, "path"]) = Value::from(json!(path));
        }
        Ok(())
    })?;
    context.reporter.note(format!("{spec} is built from {}", directory.display()));
    context.config = context.reread_config()?;
    Ok(())
}

/// Takes packages out of the manifest's section, and leaves their checkouts.
pub fn remove(context: &mut Context, names: &[Name]) -> Result<()> {
    context.require_environment()?;
    context.config.scopes.edit(Some("env"), &["develop"], |manifest| {
        names.iter().try_for_each(|name| {
            match (manifest.remove(&["develop", name]), context.config.develop.get(name)) {
                (Some(_), _) => Ok(()),
                (None, Some(other)) => {
                    Err(error!("{name} is not listed in the manifest itself").at(other.place.clone()))
                }
                (None, None) => {
                    Err(error!("{name} is not developed")
                        .suggest(name, context.config.develop.keys().map(Name::as_str)))
                }
            }
        })
    })?;
    context.config = context.reread_config()?;
    Ok(())
}

/// Makes the lockfile follow the section, if there is a lockfile.
pub fn apply(context: &mut Context) -> Result<()> {
    if context.require_environment()?.lockfile_path().exists() {
        concretize(context, Renew::Nothing)
            .map_err(|error| error.hint("the manifest is changed, and the lockfile is not"))?;
    }
    Ok(())
}

/// Gets the checkouts that `roots` need and that are not there, as in a fresh clone of an environment.
pub fn clone_missing(context: &Context, roots: &[Arc<Node>]) -> Result<()> {
    for node in Node::closure(roots, DepTypes::ALL) {
        if let Some(checkout) = context.config.develop.get(&node.name).filter(|it| !it.path.exists()) {
            clone(context, node, &checkout.path).map_err(|error| error.at(checkout.place.clone()))?;
        }
    }
    Ok(())
}

pub fn check_out(context: &Context, checkout: &Checkout, cloning: Cloning) -> Result<()> {
    let path = &checkout.path;
    if path.exists() && !path.is_dir() || cloning == Cloning::Never && !path.exists() {
        return Err(error!("{} is not a directory", path.display()).hint("name the checkout with --path"));
    } else if cloning == Cloning::Never || cloning == Cloning::IfMissing && !files::entries(path)?.is_empty() {
        return Ok(());
    } else if path.canonicalize().is_ok_and(|real| context.environment.iter().any(|it| it.directory.starts_with(&real)))
    {
        return Err(error!("{} holds the environment, and is not replaced", path.display()).hint("leave out --force"));
    }
    let spec = with_version(context, &checkout.spec)?;
    let (recipe, version) = (browse::recipe(context, &spec)?, spec.versions.as_single().expect("it was given one"));
    let mut node = Node::new(recipe.name.clone(), version.clone(), crate::arch::host());
    node.namespace = recipe.namespace.clone();
    clone(context, &node, path)
}

fn clone(context: &Context, node: &Node, path: &Path) -> Result<()> {
    let (repos, hint) = (context.repos()?, format!("put its source in {}", path.display()));
    let source = Locator::new(repos, &context.config).source(&*repos.recipe_of(node)?, node);
    let source = source.map_err(|error| error.hint(&hint))?;
    if source == Source::None {
        return Err(error!("the recipe for {} has no source to clone", node.name).hint(hint));
    }
    let wanted = Wanted { package: node.name.to_string(), stem: format!("{}-{}", node.name, node.version), source };
    // A link says where the source belongs, so it is not replaced unless --force spares the files behind it.
    if path.is_symlink() && !path.exists() {
        return Err(error!("{} is a link that leads nowhere", path.display()).hint("make its directory, or remove it"));
    }
    let place = if path.is_symlink() && files::entries(path)?.is_empty() { path.canonicalize()? } else { path.into() };
    context.fetcher().check_out_to(&wanted, &place)?;
    context.reporter.note(format!("put the source of {} in {}", wanted.stem, path.display()));
    Ok(())
}

/// Builds `root` as far as `stop` and installs only its dependencies. Gives its stage.
pub fn build_partly(context: &Context, root: &Arc<Node>, stop: Stop, options: &Options) -> Result<Stage> {
    let (roots, store, reporter) = (std::slice::from_ref(root), context.store()?, &*context.reporter);
    if options.only != Some(Only::Package) {
        install::install(context, roots, &Options { only: Some(Only::Dependencies), ..*options })?;
    }
    let plan = install::plan(context, roots, &Options { only: Some(Only::Package), overwrite: true, ..*options })?;
    let mut order = install::orders(context, roots, &plan)?.remove(0);
    order.stop = Some(stop);
    let fetched = order.inputs.wanted(root).iter().map(|it| context.fetcher().fetch(it)).try_collect()?;
    supervise(reporter, |children| {
        let builder = Builder::new(&context.config, options.build, store, context.repos()?, children, reporter)?;
        let _token = builder.jobserver.acquire()?;
        let claim = store.claim(root, true)?.expect("an overwrite always gets the prefix");
        let _undone_before_exit = children.delay_exit();
        let built = builder.build(&order, fetched, &claim);
        drop(claim);
        reporter.report(crate::event::Event::Finished { task: root.label(), outcome: None });
        built
    })?;
    Ok(Stage::named(&context.config.general.build_stage, root, &store.prefix(root)?))
}
