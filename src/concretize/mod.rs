//! The concretizer: a pure function from recipes, configuration, installed packages and requests to a graph,
//! or to the reason why there is none.
//!
//! `universe` works out what each package may be. `encode` turns as little of that as it can into clauses and
//! finds the best model by the `criteria`. `explain` encodes again after a failure, to name the `cause`s.

mod cause;
mod confirm;
mod criteria;
mod encode;
mod explain;
mod finished;
mod preferences;
mod universe;
mod why;

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use rayon::prelude::*;

use crate::arch::Arch;
use crate::config::{Config, Unify};
use crate::diagnostic::{Error, Result};
use crate::recipe::Catalogue;
use crate::spec::{Node, Spec};
use crate::version::Version;
pub use criteria::{Criterion, Measure};
use encode::Encoder;
use universe::{Reach, Universe};
pub use why::{Why, why};

/// Gives the installed packages that have a name, in a stable order.
pub type Installed<'a> = dyn Fn(&str) -> Result<Vec<Arc<Node>>> + Sync + 'a;

/// Everything but the requests that an answer depends on.
#[derive(Clone, Copy)]
pub struct Inputs<'a> {
    pub catalogue: &'a dyn Catalogue,
    pub config: &'a Config,
    pub host: &'a Arch,
    /// The version of the machine's glibc.
    pub glibc: Option<&'a Version>,
    pub installed: &'a Installed<'a>,
    /// Packages that may be used, with all below them, whatever the settings for reuse say.
    pub pinned: &'a [Arc<Node>],
}

#[derive(Default)]
pub struct Solution {
    /// One for each request, in order.
    pub roots: Vec<Arc<Node>>,
    /// Which requests those are, while some are left for another graph.
    answered: Vec<usize>,
    /// What the graph pays by each criterion, most important first, without zeros.
    pub cost: Vec<(Criterion, u64)>,
    /// Preferences that could not be met, and likely mistakes in the configuration.
    pub warnings: Vec<Error>,
}

/// Solves the requests together or apart, as `concretizer:unify` says.
pub fn concretize(inputs: Inputs, requests: &[Spec]) -> Result<Solution> {
    let config = with_requested_vendors(inputs, requests);
    let inputs = Inputs { config: config.as_ref().unwrap_or(inputs.config), ..inputs };
    let parts = match inputs.config.concretizer.unify {
        Unify::Always => return solve_together(inputs, requests),
        Unify::Never if requests.len() == 1 => return solve_together(inputs, requests),
        Unify::Never => solve_apart(inputs, requests)?,
        Unify::WhenPossible => solve_in_groups(inputs, requests)?,
    };
    let mut whole = Solution::default();
    let mut roots = Vec::new();
    for (group, part) in parts {
        roots.extend(group.into_iter().zip(part.roots));
        whole.cost.extend(part.cost);
        let unseen: Vec<_> = part.warnings.into_iter().filter(|warning| !whole.warnings.contains(warning)).collect();
        whole.warnings.extend(unseen);
    }
    roots.sort_by_key(|&(index, _)| index);
    Ok(Solution { roots: roots.into_iter().map(|(_, root)| root).collect(), ..whole })
}

/// The graph of some of the requests, which are given by index.
type Part = (Vec<usize>, Solution);

/// Side by side. Of several failures, the first request's is told, whichever thread is quickest.
fn solve_apart(inputs: Inputs, requests: &[Spec]) -> Result<Vec<Part>> {
    let first_failure = AtomicUsize::new(usize::MAX);
    let solve = |index: usize| {
        let part = solve_together(inputs, &requests[index..=index]).map(|solution| (vec![index], solution));
        (index, part.inspect_err(|_| _ = first_failure.fetch_min(index, Ordering::Relaxed)))
    };
    let wanted = (0..requests.len()).take_while(|&index| index < first_failure.load(Ordering::Relaxed));
    let mut parts: Vec<_> = wanted.par_bridge().map(solve).collect();
    parts.sort_by_key(|&(index, _)| index);
    parts.into_iter().map(|(_, part)| part).collect()
}

/// Each graph answers as many of the waiting requests as it can, and may reuse what the ones before it chose.
fn solve_in_groups(inputs: Inputs, requests: &[Spec]) -> Result<Vec<Part>> {
    let mut pinned = inputs.pinned.to_vec();
    let (mut parts, mut waiting) = (Vec::new(), Vec::from_iter(0..requests.len()));
    while !waiting.is_empty() {
        let inputs = Inputs { pinned: &pinned, ..inputs };
        let only = |indices: &[usize]| indices.iter().map(|&index| requests[index].clone()).collect::<Vec<_>>();
        let most = best(&Universe::with_optional(inputs, &only(&waiting))?)?.map(|it| it.answered).unwrap_or_default();
        // With none, the first is solved for its explanation.
        let group = if most.is_empty() { vec![waiting[0]] } else { most.iter().map(|&at| waiting[at]).collect() };
        // What a request says of a variant becomes its default, which is only right once it is known to be answered.
        let part = solve_together(inputs, &only(&group))?;
        waiting.retain(|index| !group.contains(index));
        pinned.extend(part.roots.iter().cloned());
        parts.push((group, part));
    }
    Ok(parts)
}

fn solve_together(inputs: Inputs, requests: &[Spec]) -> Result<Solution> {
    if let Some(solution) = finished::without_builds(inputs, requests)? {
        return Ok(solution);
    }
    let (universe, solution) = solve(inputs, requests)?;
    reviewed(&universe, solution)
}

fn reviewed(universe: &Universe, mut solution: Solution) -> Result<Solution> {
    confirm::patches(universe, &solution)?;
    confirm::edge_types(universe, &solution)?;
    let warnings = preferences::review(universe, &solution)?;
    solution.warnings.extend(warnings);
    Ok(solution)
}

/// Keeps to a vendor's installed or preferred release where that will do.
fn solve<'a>(inputs: Inputs<'a>, requests: &[Spec]) -> Result<(Universe<'a>, Solution)> {
    for reach in Reach::first_tries(inputs, requests) {
        if let Ok(universe) = Universe::with_vendors(inputs, requests, reach)
            && let Some(solution) = best(&universe)?
        {
            return Ok((universe, solution));
        }
    }
    let universe = Universe::new(inputs, requests)?;
    let Some(solution) = best(&universe)? else { return Err(explain::failure(&universe)?) };
    Ok((universe, solution))
}

/// The configuration, if some requests name a vendor that those solved apart from them are to use too.
fn with_requested_vendors(inputs: Inputs, requests: &[Spec]) -> Option<Config> {
    let vendors = inputs.catalogue.vendors();
    let requested: Vec<_> = requests.iter().filter(|it| vendors.iter().any(|name| name == it.name())).collect();
    let mut config = (!requested.is_empty()).then(|| inputs.config.clone())?;
    config.concretizer.vendors.retain(|spec| requested.iter().all(|request| request.name != spec.name));
    config.concretizer.vendors.extend(requested.into_iter().cloned());
    Some(config)
}

fn best(universe: &Universe) -> Result<Option<Solution>> {
    Encoder::for_solving(universe, &[]).optimise()
}
