//! What a request can say but the search does not choose by. It is held against the best graph.

use super::{Solution, Universe};
use crate::diagnostic::Result;
use crate::error;
use crate::spec::{DepTypes, Edge, Node, Spec};

/// Patches follow from the rest of a graph, so `patches=` can only confirm them.
pub fn patches(universe: &Universe, solution: &Solution) -> Result<()> {
    for (request, root) in universe.requests.iter().zip(&solution.roots) {
        for asked in request.flatten() {
            let Some(patches) = asked.variant("patches") else { continue };
            let wanted = Spec { name: asked.name.clone(), variants: vec![patches.clone()], ..Spec::default() };
            let mut named = Node::closure([root], DepTypes::ALL);
            named.retain(|node| node.name == asked.name());
            if !named.is_empty() && !named.iter().any(|node| node.satisfies(&wanted)) {
                return Err(error!("{wanted} cannot be satisfied: the best graph does not apply those patches")
                    .hint("leave `patches` out, and ask for the version and variants that they apply to"));
            }
        }
    }
    Ok(())
}

/// The solver lets any edge answer a request's `^x`, so its `deptypes` are confirmed afterwards.
pub fn edge_types(universe: &Universe, solution: &Solution) -> Result<()> {
    for (request, root) in universe.requests.iter().zip(&solution.roots) {
        for edge in request.edges.iter().filter(|edge| !edge.direct && edge.spec.name.is_some()) {
            // Test dependencies enter a graph as build dependencies.
            let (name, types) = (edge.spec.name(), edge.types.without(DepTypes::TEST));
            let typed = Edge { spec: Spec::named(name), types, when: edge.when.clone(), ..Edge::default() };
            if !types.is_empty() && !root.satisfies(&Spec { edges: vec![typed], ..Spec::default() }) {
                return Err(error!("{request} cannot be satisfied: the best graph does not use {name} in that way")
                    .hint("leave `deptypes` out; `rpm-spack spec -t` shows the types"));
            }
        }
    }
    Ok(())
}
