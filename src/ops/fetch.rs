//! Getting all that packages are built from into the cache.

pub mod mirror;

use std::sync::Arc;

use itertools::Itertools;
use rayon::prelude::*;

use super::Context;
use crate::build::inputs::Inputs;
use crate::diagnostic::Result;
use crate::error;
use crate::fetch::DOWNLOADS_AT_ONCE;
use crate::fetch::Wanted;
use crate::install::{Plan, require_digests};
use crate::repo::hosted::Locator;
use crate::spec::{DepTypes, Node};

#[derive(Clone, Copy, PartialEq)]
pub enum Reach {
    Roots,
    /// The roots, and whatever else an install would build.
    Missing,
    Everything,
}

/// The sources, resources and remote patches of the packages within `reach`.
fn wanted(context: &Context, roots: &[Arc<Node>], reach: Reach) -> Result<Vec<Wanted>> {
    inputs_within(context, &mut Locator::new(context.repos()?, &context.config), roots, reach, &|_| true)
}

fn inputs_within(
    context: &Context,
    locator: &mut Locator,
    roots: &[Arc<Node>],
    reach: Reach,
    is_included: &dyn Fn(&Node) -> bool,
) -> Result<Vec<Wanted>> {
    let (repos, graph) = (context.repos()?, Node::closure(roots, DepTypes::ALL));
    let more = match reach {
        Reach::Roots => Vec::new(),
        Reach::Missing => Plan::new(roots, context.store()?, None, false)?.jobs.into_iter().map(|it| it.node).collect(),
        Reach::Everything => graph.iter().copied().cloned().collect(),
    };
    let mut wanted = Vec::new();
    for node in more
        .iter()
        .chain(roots)
        .unique_by(|node| &node.hash)
        .filter(|node| node.external.is_none() && is_included(node))
    {
        let recipe = repos.recipe_of(node)?;
        wanted.extend(Inputs::of(node, &recipe, &graph, repos, locator)?.wanted(node));
        wanted.extend(super::rpm::wanted(context, &recipe, node)?);
    }
    Ok(wanted)
}

/// Fetches all that can be, and gives the number of files. The error lists every failure.
pub fn fetch(context: &Context, roots: &[Arc<Node>], reach: Reach) -> Result<usize> {
    let wanted = wanted(context, roots, reach)?;
    if context.config.general.checksum {
        require_digests(&wanted)?;
    }
    let fetcher = context.fetcher();
    let pool = rayon::ThreadPoolBuilder::new().num_threads(DOWNLOADS_AT_ONCE).build()?;
    let mut failures: Vec<_> =
        pool.install(|| wanted.par_iter().with_max_len(1).filter_map(|it| fetcher.fetch(it).err()).collect());
    match failures.len() {
        0 => Ok(wanted.len()),
        1 => Err(failures.remove(0)),
        count => Err(error!("{count} of {} files were not fetched", wanted.len()).detail(failures.iter().join("\n"))),
    }
}
