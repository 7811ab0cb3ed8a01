//! What installing and uninstalling do to the trees that `enable` names. With none, nothing is read or written.

use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::{clashes, edit, render};
use crate::diagnostic::Result;
use crate::error;
use crate::install::Plan;
use crate::modulefile::{Index, Module, Tree};
use crate::ops::Context;
use crate::spec::{DepTypes, Node, Spec};

fn enabled<'a>(context: &'a Context, requested: &[Arc<Node>]) -> Result<Vec<Tree<'a>>> {
    let settings = context.config.modules.trees.iter().filter(|settings| settings.enabled);
    settings.map(|settings| Tree::new(settings, context.store()?, requested)).collect()
}

/// Call before building. Fails if a package of the plan would share its module file with another, planned or
/// installed, and says how they differ. Changes nothing.
pub fn before_install(context: &Context, roots: &[Arc<Node>], plan: &Plan) -> Result<()> {
    if plan.jobs.is_empty() {
        return Ok(());
    }
    let building: FxHashSet<_> = plan.jobs.iter().map(|job| &job.node.hash).collect();
    for tree in enabled(context, roots)? {
        let modules = tree.modules(plan.jobs.iter().map(|job| &job.node).chain(&plan.externals))?;
        let index = Index::read(&tree.root)?;
        let owners = index.owners();
        let mut present = Vec::new();
        for module in modules.iter().filter(|module| module.path.exists()) {
            let owner = owners.get(&*module.path).map(|hash| context.store()?.with_hash(hash)).transpose()?;
            present.extend(owner.into_iter().flatten().map(|node| (&*module.path, node)));
        }
        let planned = modules.iter().map(|module| (&*module.path, &module.node));
        let mut found = clashes::find(present.iter().map(|(path, node)| (*path, node)).chain(planned));
        found.retain(|(_, nodes)| nodes.iter().any(|node| building.contains(&node.hash)));
        if !found.is_empty() {
            let off = format!("-c 'modules:{}:enable::[]'", tree.settings.set);
            let error = clashes::explain(&tree, &found, "nothing was built");
            return Err(error.hint(format!("to install without module files, run rpm-spack with {off}")));
        }
    }
    Ok(())
}

/// Call once `roots` are marked explicit, whether or not every build of `plan` succeeded. Writes the modules of
/// what was built, and any that `roots` and their installed dependencies lack.
pub fn after_install(context: &Context, roots: &[Arc<Node>], plan: &Plan) -> Result<()> {
    let built: FxHashSet<_> = plan.jobs.iter().map(|job| &job.node.hash).collect();
    let used = || roots.iter().chain(plan.jobs.iter().map(|job| &job.node)).chain(&plan.externals);
    for tree in enabled(context, &[])? {
        let (index, mut modules) = (Index::read(&tree.root)?, Vec::new());
        // A root whose file is another's is worth a warning each time, and a dependency only when it is built.
        let is_due = |module: &Arc<Module>| {
            let hash = &module.node.hash;
            built.contains(hash)
                || !module.path.exists()
                // A dependency that is now asked for may keep its module's name.
                || roots.iter().any(|root| root.hash == *hash)
                    && (!index.entries.contains_key(hash) || tree.is_still_hidden(module))
        };
        for node in Node::closure(used(), DepTypes::LINK_RUN) {
            if is_here(context, node)? {
                modules.extend(tree.module(node)?.filter(is_due));
            }
        }
        if !modules.is_empty() {
            let editor = edit(context, &tree)?;
            editor.write(&render(context, &tree, &without_taken(context, &tree, modules)?)?)?;
        }
    }
    Ok(())
}

fn is_here(context: &Context, node: &Node) -> Result<bool> {
    let itself = Spec { hash: Some(node.hash.clone()), ..Spec::default() };
    Ok(context.store()?.matching(&itself)?.iter().any(|install| install.upstream.is_none()))
}

/// Leaves out, with a warning, each module whose file is another installed package's, or was made by hand.
fn without_taken(context: &Context, tree: &Tree, modules: Vec<Arc<Module>>) -> Result<Vec<Arc<Module>>> {
    let index = Index::read(&tree.root)?;
    let (owners, mut claimed, mut free) = (index.owners(), FxHashSet::default(), Vec::new());
    for module in modules {
        let is_ours = match owners.get(&*module.path) {
            Some(&hash) => *hash == module.node.hash || context.store()?.with_hash(hash)?.is_empty(),
            None => false,
        };
        if (is_ours || !module.path.exists()) && claimed.insert(module.path.clone()) {
            free.push(module);
        } else {
            let (system, set) = (tree.settings.system, &tree.settings.set);
            let hint =
                format!("to replace it, run: rpm-spack module {system} -n {set} refresh /{}", module.node.short_hash());
            context
                .reporter
                .warn(error!("{} has no module: {} is taken", module.node.label(), module.path.display()).hint(hint));
        }
    }
    Ok(free)
}

/// Call with the packages that were uninstalled or collected. Removes the files that were written for them.
pub fn after_uninstall(context: &Context, nodes: &[Arc<Node>]) -> Result<()> {
    for tree in enabled(context, &[])? {
        let index = Index::read(&tree.root)?;
        let mut entries = nodes.iter().filter_map(|node| index.entries.get(&node.hash)).cloned().collect_vec();
        for node in nodes.iter().filter(|_| tree.settings.options.hide_implicits) {
            entries.extend(tree.hidden_module(node)?.filter(|it| it.path.exists()).map(|it| it.entry()));
        }
        if !entries.is_empty() {
            edit(context, &tree)?.remove(&entries)?;
        }
    }
    Ok(())
}
