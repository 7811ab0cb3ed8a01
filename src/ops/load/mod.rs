//! Adding installed packages to a shell's environment, and taking them out again.

use std::sync::Arc;

use itertools::Itertools;

use super::Context;
use super::query::{ambiguous, in_order, only_or_first};
use crate::diagnostic::Result;
use crate::error;
use crate::runenv::{RunEnvironment, Session, Shell};
use crate::spec::{Node, Spec};

/// The hashes of what is loaded, latest first, under the name that Spack uses.
const LOADED: &str = "SPACK_LOADED_HASHES";
const MEMORY: &str = "RPM_SPACK_LOAD_UNDO";

/// The script that loads the one package that each spec matches or, with `first`, the first.
pub fn load(context: &Context, specs: &[Spec], first: bool, shell: Shell) -> Result<String> {
    let nodes = specs.iter().map(|spec| only_or_first(context, spec, first)).collect::<Result<Vec<_>>>()?;
    let mut session = Session::current(MEMORY);
    session.apply(&environment(context, &nodes)?, &*context.reporter);
    let hashes = nodes.iter().rev().map(|node| node.hash.as_str()).chain(hashes(&session)).unique().join(":");
    session.set(LOADED, Some(&hashes));
    session.script(shell)
}

/// The script that unloads the one loaded package that each spec matches or, with no spec, all.
pub fn unload(context: &Context, specs: &[Spec], shell: Shell) -> Result<String> {
    let mut session = Session::current(MEMORY);
    let loaded = loaded_in(context, &session)?;
    let mut gone = if specs.is_empty() { loaded.clone() } else { Vec::new() };
    for spec in specs {
        match in_order(loaded.iter().filter(|node| node.satisfies(spec)).cloned().collect()).as_slice() {
            [] => {
                return Err(error!("no loaded package matches {spec}").hint("to see them, run: rpm-spack load --list"));
            }
            [node] => gone.push(node.clone()),
            nodes => return Err(ambiguous(spec, nodes)),
        }
    }
    let stays = |hash: &str| !specs.is_empty() && gone.iter().all(|node| node.hash != hash);
    let kept = loaded.iter().filter(|node| stays(&node.hash)).cloned().collect_vec();
    for hash in hashes(&session).filter(|&hash| !stays(hash) && loaded.iter().all(|node| node.hash != hash)) {
        let warning = error!("/{hash} was loaded but is not in this store, so its changes stay");
        context.reporter.warn(warning.hint("start a new shell to be rid of them"));
    }
    session.undo(&environment(context, &gone)?, &environment(context, &kept)?);
    let hashes = hashes(&session).filter(|hash| stays(hash)).join(":");
    session.set(LOADED, Some(hashes.as_str()).filter(|it| !it.is_empty()));
    session.script(shell)
}

/// The loaded packages that satisfy one of `specs` or, with none, all of them.
pub fn loaded(context: &Context, specs: &[Spec]) -> Result<Vec<Arc<Node>>> {
    let mut nodes = loaded_in(context, &Session::current(MEMORY))?;
    nodes.retain(|node| specs.is_empty() || specs.iter().any(|spec| node.satisfies(spec)));
    Ok(in_order(nodes))
}

/// Earliest first.
fn loaded_in(context: &Context, session: &Session) -> Result<Vec<Arc<Node>>> {
    let store = context.store()?;
    hashes(session).rev().map(|hash| store.with_hash(hash)).flatten_ok().collect()
}

fn hashes(session: &Session) -> impl DoubleEndedIterator<Item = &str> {
    session.get(LOADED).unwrap_or_default().split(':').filter(|hash| !hash.is_empty())
}

fn environment(context: &Context, nodes: &[Arc<Node>]) -> Result<RunEnvironment> {
    RunEnvironment::of(nodes, context.store()?, &context.config.modules.prefix_inspections)
}
