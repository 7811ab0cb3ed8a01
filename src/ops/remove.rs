//! Uninstalling and collecting garbage. Each is planned first, so that the user can see the plan and agree to it.

use std::slice;
use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::Context;
use super::query::{ambiguous, find, in_order};
use crate::diagnostic::{Error, Result};
use crate::environment::{Registry, Tenant};
use crate::error;
use crate::spec::{DepTypes, Node, Spec};

#[derive(Clone, Copy)]
pub struct Uninstall {
    /// Whether a spec may match several packages.
    pub all: bool,
    /// Whether the packages that need the chosen ones go too.
    pub dependents: bool,
    /// Whether they, and other environments, may be left broken.
    pub force: bool,
}

/// This store's installs that a command is to `verb`. Only with `all` may a spec match several, or be left out.
pub fn chosen(context: &Context, specs: &[Spec], all: bool, verb: &str) -> Result<Vec<Arc<Node>>> {
    if specs.is_empty() {
        let error = error!("name the packages to {verb}").hint(format!("to {verb} everything, add --all"));
        return if all { find(context, specs, |it| it.upstream.is_none()) } else { Err(error.wrong_call()) };
    }
    let mut chosen = Vec::new();
    for spec in specs {
        let nodes = find(context, slice::from_ref(spec), |it| it.upstream.is_none())
            .map_err(|error| blame_upstream(context, spec, error))?;
        if nodes.len() > 1 && !all {
            return Err(ambiguous(spec, &nodes).hint(format!("to {verb} all of them, add --all")));
        }
        chosen.extend(nodes);
    }
    Ok(chosen)
}

/// `find` lists upstreams' packages too, so the user needs to know why one does not count.
fn blame_upstream(context: &Context, spec: &Spec, error: Error) -> Error {
    let found = context.store().and_then(|store| store.matching(spec)).unwrap_or_default();
    match found.into_iter().find_map(|install| Some((install.node.label(), install.upstream?))) {
        Some((label, name)) => error.detail(format!("{label} belongs to the upstream {name}, which is never written")),
        None => error,
    }
}

impl Uninstall {
    /// The packages that would be removed.
    pub fn plan(self, context: &Context, specs: &[Spec]) -> Result<Vec<Arc<Node>>> {
        let mut chosen = self.less_others(context, chosen(context, specs, self.all, "uninstall")?)?;
        if specs.is_empty() {
            return Ok(chosen);
        }
        let dependents = in_order(context.store()?.dependents(&chosen)?.into_iter().map(|it| it.node).collect());
        if self.dependents {
            chosen.extend(dependents);
        } else if !dependents.is_empty() && !self.force {
            return Err(still_needed(&chosen, &dependents));
        }
        self.require_unused(context, &chosen)?;
        Ok(in_order(chosen))
    }

    /// With `all`, what other environments use is passed over.
    fn less_others(self, context: &Context, nodes: Vec<Arc<Node>>) -> Result<Vec<Arc<Node>>> {
        if !self.all || self.force {
            return Ok(nodes);
        }
        let tenants = other_tenants(context)?;
        let (used, free): (Vec<_>, Vec<_>) = nodes.into_iter().partition(|node| use_of(node, &tenants).is_some());
        if !used.is_empty() {
            context.reporter.note(format!("keeping {} that other environments use", used.len()));
        }
        Ok(free)
    }

    fn require_unused(self, context: &Context, nodes: &[Arc<Node>]) -> Result<()> {
        let tenants = if self.force { Vec::new() } else { other_tenants(context)? };
        let uses = nodes.iter().filter_map(|node| use_of(node, &tenants)).join("\n");
        if uses.is_empty() {
            return Ok(());
        }
        Err(error!("nothing was uninstalled, because environments would break")
            .detail(uses)
            .hint("an environment also keeps its previous generation; to uninstall all the same, add --force"))
    }

    pub fn run(self, context: &Context, nodes: &[Arc<Node>]) -> Result<()> {
        self.require_unused(context, nodes)?;
        context.store()?.uninstall(nodes, self.force)?;
        super::modules::after_uninstall(context, nodes)?;
        if context.environment.is_some() { super::environment::deploy::regenerate(context) } else { Ok(()) }
    }
}

fn other_tenants(context: &Context) -> Result<Vec<Tenant>> {
    let mut tenants = Registry::of(&context.config.general).tenants()?;
    tenants.retain(|tenant| context.environment.as_ref().is_none_or(|own| own.directory != tenant.directory));
    Ok(tenants)
}

/// Says which environments use `node`, if any does.
fn use_of(node: &Node, tenants: &[Tenant]) -> Option<String> {
    let users =
        tenants.iter().filter(|tenant| tenant.hashes.contains(&node.hash)).map(|tenant| &tenant.name).join(", ");
    (!users.is_empty()).then(|| format!("{} is used by {users}", node.label()))
}

fn still_needed(chosen: &[Arc<Node>], dependents: &[Arc<Node>]) -> Error {
    let chosen: FxHashSet<_> = chosen.iter().map(|node| &node.hash).collect();
    let reason = |dependent: &Arc<Node>| {
        let below = dependent.links_below(DepTypes::LINK_RUN).into_iter().map(|link| &link.node);
        let needed = below.filter(|node| chosen.contains(&node.hash)).map(|node| node.label()).unique().join(", ");
        format!("{} needs {needed}", dependent.label())
    };
    error!("nothing was uninstalled, because other packages would break")
        .detail(dependents.iter().map(reason).join("\n"))
        .hint("to uninstall those too, add --dependents; to leave them broken, add --force")
}

#[derive(Clone, Copy)]
pub struct Collect {
    pub keep_build_dependencies: bool,
}

impl Collect {
    fn types(self) -> DepTypes {
        if self.keep_build_dependencies { DepTypes::ALL } else { DepTypes::LINK_RUN }
    }

    /// The packages that would be removed. With `specs`, only those that satisfy one, and that the rest can spare.
    pub fn plan(self, context: &Context, specs: &[Spec]) -> Result<Vec<Arc<Node>>> {
        let is_free = self.freedom(context)?;
        let chosen = |node: &Node| is_free(node) && (specs.is_empty() || specs.iter().any(|spec| node.satisfies(spec)));
        Ok(in_order(context.store()?.garbage(self.types(), chosen)?))
    }

    /// Tells whether environments can spare a package. Inside one, only what it needed to build can go.
    fn freedom(self, context: &Context) -> Result<impl Fn(&Node) -> bool + use<>> {
        let mut used: FxHashSet<_> = other_tenants(context)?.into_iter().flat_map(|tenant| tenant.hashes).collect();
        let generations = context.environment.as_ref().map(|environment| environment.generations()).transpose()?;
        let hashes = |types| {
            let packages = generations.iter().flatten().flat_map(|lockfile| lockfile.packages(types));
            packages.map(|node| node.hash.clone()).collect::<FxHashSet<_>>()
        };
        used.extend(hashes(self.types()));
        let own = generations.is_some().then(|| hashes(DepTypes::ALL));
        Ok(move |node: &Node| !used.contains(&node.hash) && own.as_ref().is_none_or(|own| own.contains(&node.hash)))
    }

    /// Gives those of `nodes` that were still garbage.
    pub fn run(self, context: &Context, nodes: &[Arc<Node>]) -> Result<Vec<Arc<Node>>> {
        let is_free = self.freedom(context)?;
        let free = nodes.iter().filter(|node| is_free(node)).cloned().collect_vec();
        let removed = context.store()?.collect(&free, self.types())?;
        super::modules::after_uninstall(context, &removed).map(|()| removed)
    }
}
