//! What depends on what, among recipes and among installed packages.

use std::collections::BTreeSet;
use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::diagnostic::Result;
use crate::ops::{Context, query};
use crate::recipe::{Catalogue, Recipe};
use crate::repo::Repos;
use crate::spec::{DepTypes, Name, Node, Spec};

/// Which edges to follow.
pub struct Reach {
    pub transitive: bool,
    pub types: DepTypes,
    /// Whether a virtual package stands for all its providers.
    pub expand_virtuals: bool,
}

/// What a package can depend on, given what `spec` says of it.
pub fn dependencies(context: &Context, spec: &Spec, reach: &Reach) -> Result<BTreeSet<Name>> {
    let recipe = super::recipe(context, spec)?;
    let (mut packages, mut virtuals) = possible_dependencies(context.repos()?, &recipe, spec, reach);
    if !reach.expand_virtuals {
        packages.append(&mut virtuals);
    }
    packages.remove(&recipe.name);
    Ok(packages)
}

/// The packages, and the virtual ones, that can be below `recipe` while it satisfies `spec`.
pub fn possible_dependencies(
    repos: &Repos,
    recipe: &Recipe,
    spec: &Spec,
    reach: &Reach,
) -> (BTreeSet<Name>, BTreeSet<Name>) {
    let own = recipe.dependencies.iter().filter(|dependency| {
        dependency.types.overlaps(reach.types) && dependency.when.iter().all(|when| when.intersects(spec))
    });
    let mut pending = own.map(|dependency| Name::new(dependency.spec.name())).collect_vec();
    let (mut packages, mut virtuals) = (BTreeSet::new(), BTreeSet::new());
    while let Some(name) = pending.pop() {
        if packages.contains(&name) || virtuals.contains(&name) {
            continue;
        }
        let providers = repos.providers(&name);
        if providers.is_empty() {
            if let Some(summary) = reach.transitive.then(|| repos.summary(&name)).flatten() {
                let followed = summary.dependencies.iter().filter(|(_, types)| types.overlaps(reach.types));
                pending.extend(followed.map(|(below, _)| below.clone()));
            }
            packages.insert(name);
        } else {
            pending.extend(providers.into_iter().filter(|_| reach.expand_virtuals));
            virtuals.insert(name);
        }
    }
    (packages, virtuals)
}

/// The packages that can depend on `name`, or on a virtual package that it provides.
pub fn dependents(context: &Context, name: &str, transitive: bool) -> Result<BTreeSet<Name>> {
    let repos = context.repos()?;
    if !repos.contains(name) && repos.providers(name).is_empty() {
        return Err(repos.unknown(name));
    }
    let aliases = |name: &str| {
        let provided = repos.summary(name).map(|summary| summary.provides.clone());
        provided.into_iter().flatten().chain([Name::new(name)]).collect_vec()
    };
    let mut pending = aliases(name);
    let mut users: FxHashMap<Name, Vec<Name>> = FxHashMap::default();
    for user in repos.names() {
        for (used, _) in repos.summary(&user).iter().flat_map(|summary| &summary.dependencies) {
            if transitive || pending.contains(used) {
                users.entry(used.clone()).or_default().push(user.clone());
            }
        }
    }
    let mut found = BTreeSet::new();
    while let Some(used) = pending.pop() {
        for user in users.remove(&used).into_iter().flatten() {
            if found.insert(user.clone()) && transitive {
                pending.extend(aliases(&user));
            }
        }
    }
    found.remove(name);
    Ok(found)
}

pub fn installed_dependencies(context: &Context, spec: &Spec, reach: &Reach) -> Result<Vec<Arc<Node>>> {
    let root = query::only(context, spec)?;
    Ok(walk(&root, reach.transitive, |node| {
        node.links.iter().filter(|link| link.types.overlaps(reach.types)).map(|link| link.node.clone()).collect()
    }))
}

pub fn installed_dependents(context: &Context, spec: &Spec, transitive: bool) -> Result<Vec<Arc<Node>>> {
    let root = query::only(context, spec)?;
    let installed = context.store()?.matching(&Spec::default())?;
    let edges =
        installed.iter().flat_map(|it| it.node.links.iter().map(|link| (link.node.hash.clone(), it.node.clone())));
    let users = edges.into_group_map();
    Ok(walk(&root, transitive, |node| users.get(&node.hash).cloned().unwrap_or_default()))
}

fn walk(root: &Node, transitive: bool, next: impl Fn(&Node) -> Vec<Arc<Node>>) -> Vec<Arc<Node>> {
    let (mut pending, mut seen, mut found) = (next(root), FxHashSet::default(), Vec::new());
    while let Some(node) = pending.pop() {
        if seen.insert(node.hash.clone()) {
            if transitive {
                pending.extend(next(&node));
            }
            found.push(node);
        }
    }
    query::in_order(found)
}
