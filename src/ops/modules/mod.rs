//! Writing, finding and removing module files.

mod clashes;
mod hooks;

use std::path::Path;
use std::sync::Arc;

use itertools::Itertools;
use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::{Context, query};
use crate::config::modules::System;
use crate::diagnostic::Result;
use crate::error;
use crate::modulefile::{Editor, File, Index, Module, Renderer, Tree};
use crate::spec::{DepTypes, Node, Spec};
pub use hooks::{after_install, after_uninstall, before_install};

pub fn tree<'a>(context: &'a Context, set: &str, system: System) -> Result<Tree<'a>> {
    Tree::new(context.config.modules.tree(set, system)?, context.store()?, &[])
}

/// The modules of the packages that satisfy one of `specs`, or of all, dependencies first. Fails if two clash.
pub fn plan_refresh(context: &Context, tree: &Tree, specs: &[Spec], upstream: bool) -> Result<Vec<Arc<Module>>> {
    let nodes = query::find(context, specs, |install| upstream || install.upstream.is_none())?;
    let chosen: FxHashSet<_> = nodes.iter().map(|node| &node.hash).collect();
    let modules =
        tree.modules(Node::closure(&nodes, DepTypes::LINK_RUN).into_iter().filter(|it| chosen.contains(&it.hash)))?;
    require_distinct(tree, &modules).map(|()| modules)
}

pub fn require_distinct(tree: &Tree, modules: &[Arc<Module>]) -> Result<()> {
    match clashes::find(modules.iter().map(|module| (&*module.path, &module.node))).as_slice() {
        [] => Ok(()),
        found => Err(clashes::explain(tree, found, "nothing was written")),
    }
}

/// Writes `modules` and, with `delete_tree`, removes all else. A fault in a template changes nothing.
pub fn refresh(context: &Context, tree: &Tree, modules: &[Arc<Module>], delete_tree: bool) -> Result<()> {
    let files = render(context, tree, modules)?;
    if !delete_tree {
        return edit(context, tree)?.write(&files);
    }
    let real = |path: &Path| path.canonicalize().unwrap_or_else(|_| path.into());
    let mut precious = vec![context.config.general.store_root.clone(), context.dirs.config.clone()];
    precious.extend(std::env::home_dir());
    precious.extend(context.environment.iter().map(|it| it.directory.clone()));
    // No command could make settings or recipes again.
    precious.extend(context.config.scopes.list.iter().filter_map(|it| it.directory()).map(Path::to_path_buf));
    if let Ok(repos) = context.repos() {
        precious.extend(repos.list().iter().filter_map(|it| it.root.clone()));
    }
    if let Some(path) = precious.iter().find(|path| real(path).starts_with(real(&tree.root))) {
        let error =
            error!("the module tree {} is not deleted, because it holds {}", tree.root.display(), path.display());
        return Err(error.hint(format!("give modules:{}:roots a directory of its own", tree.settings.set)));
    }
    let roots = context.config.modules.trees.iter().filter_map(|settings| settings.root.as_deref().ok());
    let templates = context.config.general.template_dirs.iter().map(|it| it.as_path());
    let spared = roots.chain(templates).filter(|path| *path != tree.root).collect_vec();
    edit(context, tree)?.replace_all(&files, &spared)
}

fn edit<'a>(context: &'a Context, tree: &'a Tree) -> Result<Editor<'a>> {
    Editor::open(tree, &context.config.general.permissions, &*context.reporter)
}

fn render(context: &Context, tree: &Tree, modules: &[Arc<Module>]) -> Result<Vec<File>> {
    if let Some(place) = &tree.settings.use_view {
        context.reporter.warn(error!("use_view is not implemented, so modules name the prefixes").at(place.clone()));
    }
    let renderer = Renderer::new(tree, &context.config.general.template_dirs)?;
    let repos =
        context.repos().map_err(|error| context.reporter.warn(error.during("modules get no descriptions"))).ok();
    let file = |module: &Arc<Module>| {
        let recipe = repos.and_then(|repos| repos.recipe_of(&module.node).ok());
        Ok((module.clone(), renderer.render(module, recipe)?))
    };
    // Collected in two steps, so that the error is always that of the first.
    modules.par_iter().map(file).collect::<Vec<_>>().into_iter().collect()
}

/// The module of each package that satisfies one of `specs`, or of all, whose file exists and is not another's.
pub fn existing(context: &Context, tree: &Tree, specs: &[Spec]) -> Result<Vec<Arc<Module>>> {
    let index = Index::read(&tree.root)?;
    let owners = index.owners();
    let mut modules = tree.modules(&query::find(context, specs, |_| true)?)?;
    modules.retain(|it| it.path.is_file() && owners.get(&*it.path).is_none_or(|&hash| *hash == it.node.hash));
    if modules.is_empty() {
        Err(error!("no such package has a module file in {}", tree.root.display()))
    } else {
        Ok(modules)
    }
}

pub fn remove(context: &Context, tree: &Tree, modules: &[Arc<Module>]) -> Result<()> {
    edit(context, tree)?.remove(&modules.iter().map(|module| module.entry()).collect_vec())
}

/// The one installed package that `specs` match.
pub fn only_match(context: &Context, specs: &[Spec]) -> Result<Arc<Node>> {
    match (query::find(context, specs, |_| true)?.as_slice(), specs) {
        ([node], _) => Ok(node.clone()),
        (nodes, [spec]) => Err(query::ambiguous(spec, nodes)),
        _ => Err(error!("name one package").wrong_call()),
    }
}

/// A package's module, whose file exists, or nothing if the package is excluded.
pub fn written(tree: &Tree, node: &Arc<Node>) -> Result<Option<Arc<Module>>> {
    match tree.module(node)? {
        Some(module) if !module.path.is_file() => {
            let (system, set) = (tree.settings.system, &tree.settings.set);
            Err(error!("the module of {} has not been written to {}", node.label(), module.path.display()).hint(
                format!("run: rpm-spack module {system} -n {set} refresh, with --upstream-modules if it is upstream"),
            ))
        }
        module => Ok(module),
    }
}

/// The same, for a package that has to have one.
pub fn required(tree: &Tree, node: &Arc<Node>) -> Result<Arc<Module>> {
    written(tree, node)?.ok_or_else(|| {
        let key = format!("modules:{}:{}", tree.settings.set, tree.settings.system);
        error!("{} is excluded from the modules", node.label()).hint(format!("add it to {key}:include"))
    })
}

pub fn set_default(context: &Context, tree: &Tree, specs: &[Spec]) -> Result<Arc<Module>> {
    let module = required(tree, &only_match(context, specs)?)?;
    edit(context, tree)?.set_default(&module.path)?;
    Ok(module)
}
