//! Which packages have to be built, and what each waits for. Planning reads only the store.

use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::build::checkout::{Revision, Revisions};
use crate::buildcache::Offer;
use crate::config::Tested;
use crate::diagnostic::Result;
use crate::error;
use crate::spec::{DepTypes, Name, Node};
use crate::store::Store;

#[derive(Clone, Copy, PartialEq)]
pub enum Only {
    Package,
    Dependencies,
}

#[derive(Clone)]
pub struct Job {
    pub node: Arc<Node>,
    /// Whether the user asked for this package itself.
    pub explicit: bool,
    /// Whether it is installed, and is to be replaced.
    pub overwrites: bool,
    pub runs_tests: bool,
    /// If a checkout goes into it.
    pub revision: Option<Revision>,
    /// If it comes from a cache.
    pub offer: Option<Arc<Offer>>,
    /// The earlier jobs that must succeed first.
    pub waits_for: Vec<usize>,
}

pub struct Plan {
    /// Dependencies before their dependents.
    pub jobs: Vec<Job>,
    /// The externals that the jobs or the request use.
    pub externals: Vec<Arc<Node>>,
}

impl Plan {
    pub fn new(roots: &[Arc<Node>], store: &Store, only: Option<Only>, overwrite: bool) -> Result<Self> {
        Self::with_checkouts(roots, store, only, overwrite, &Revisions::default(), None, &mut |_| false)
    }

    /// Also rebuilds what is older than its checkouts. A developed package that is to be tested is built anyway.
    /// A job that `is_cached` needs no build dependencies.
    pub fn with_checkouts(
        roots: &[Arc<Node>],
        store: &Store,
        only: Option<Only>,
        overwrite: bool,
        revisions: &Revisions,
        tested: Option<Tested>,
        is_cached: &mut dyn FnMut(&Job) -> bool,
    ) -> Result<Self> {
        let requested: FxHashSet<&Name> = roots.iter().map(|root| &root.hash).collect();
        let is_explicit = |node: &Node| only != Some(Only::Dependencies) && requested.contains(&node.hash);
        let mut needed: FxHashSet<&Name> = match only {
            Some(Only::Dependencies) => roots.iter().flat_map(|root| &root.links).map(|link| &link.node.hash).collect(),
            _ => requested.clone(),
        };
        let graph = Node::closure(roots, DepTypes::ALL);
        let mut plan = Self { jobs: Vec::new(), externals: Vec::new() };
        let mut cached = FxHashSet::default();
        // Dependents come first here, so whether a package is needed is settled by the time it is reached.
        for &node in graph.iter().rev() {
            if !needed.contains(&node.hash) {
                continue;
            }
            let mut followed = DepTypes::LINK_RUN;
            if node.external.is_some() {
                plan.externals.push(node.clone());
            } else {
                let (installed, explicit) = (store.is_installed(node)?, is_explicit(node));
                let runs_tests = tested.is_some_and(|tested| tested == Tested::All || explicit);
                let revision = revisions.get(&node.hash).cloned();
                let is_stale = match &revision {
                    Some(_) if runs_tests && node.checkout().is_some() && (explicit || only != Some(Only::Package)) => {
                        true
                    }
                    Some(revision) => !revision.is_installed_in(&store.prefix(node)?),
                    // Someone may have deleted it by hand.
                    None => installed && !store.prefix(node)?.exists() && store.upstream_of(node)?.is_none(),
                };
                if !installed || is_stale || overwrite && explicit {
                    let (node, waits_for) = (node.clone(), Vec::new());
                    let job =
                        Job { node, explicit, overwrites: installed, runs_tests, revision, offer: None, waits_for };
                    if is_cached(&job) {
                        cached.insert(job.node.hash.clone());
                    } else {
                        followed = DepTypes::ALL;
                    }
                    plan.jobs.push(job);
                }
            }
            needed.extend(node.links.iter().filter(|link| link.types.overlaps(followed)).map(|link| &link.node.hash));
        }
        plan.jobs.reverse();
        let missing = plan.jobs.iter().filter(|job| !job.explicit).map(|job| job.node.label());
        if only == Some(Only::Package) && missing.clone().next().is_some() {
            return Err(error!("`--only package` needs dependencies that are not installed")
                .detail(missing.clone().join("\n"))
                .hint("install them first with --only dependencies"));
        }
        if !plan.jobs.is_empty() {
            plan.connect(&graph, &cached);
        }
        Ok(plan)
    }

    /// A job also waits for what its installed dependencies need at run time.
    fn connect(&mut self, graph: &[&Arc<Node>], cached: &FxHashSet<Name>) {
        let mut ready_after: FxHashMap<&Name, Vec<usize>> = FxHashMap::default();
        let mut jobs = self.jobs.iter_mut().enumerate().peekable();
        for node in graph {
            let below = |types| {
                let links = node.links.iter().filter(|link| link.types.overlaps(types));
                links.flat_map(|link| &ready_after[&link.node.hash]).copied().unique().collect_vec()
            };
            let after = match jobs.next_if(|(_, job)| job.node.hash == node.hash) {
                Some((index, job)) => {
                    job.waits_for = below(if cached.contains(&node.hash) { DepTypes::LINK_RUN } else { DepTypes::ALL });
                    vec![index]
                }
                None => below(DepTypes::LINK_RUN),
            };
            ready_after.insert(&node.hash, after);
        }
    }
}
