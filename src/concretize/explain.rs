//! Why there is no graph: a short chain of causes, and a request that would work.

use itertools::Itertools;

use super::cause::{Cause, Statement, Topic, some_of};
use super::encode::Encoder;
use super::universe::{Universe, is_language, parts_of};
use super::{Inputs, preferences};
use crate::config::{Config, Reuse};
use crate::diagnostic::{Error, Result};
use crate::error;
use crate::spec::{DepTypes, Name, Node, Spec};
use crate::version::VersionRange;

const MOST_LINES: usize = 8;

/// The error for requests that have no graph.
pub fn failure(universe: &Universe) -> Result<Error> {
    // Installs only add to what is possible, so the recipes' own causes are enough, and far fewer.
    let mut config: Config = universe.inputs.config.clone();
    config.concretizer.reuse = Reuse::default();
    let fresh = Universe::new(Inputs { config: &config, ..universe.inputs }, &universe.requests);
    let causes = Encoder::for_explaining(fresh.as_ref().unwrap_or(universe), &[]).causes(universe)?.unwrap_or_default();
    let asked = asked_for(&causes);
    let mut error = match asked.as_slice() {
        [] => error!("{} cannot be satisfied", some_of(&universe.requests, 3)),
        [(_, only)] => error!("{only} cannot be satisfied"),
        several => error!("these cannot be in one graph: {}", several.iter().map(|(_, spec)| spec).join(" and ")),
    };
    let mut said = lines(&causes);
    if said.is_empty() {
        said.extend(asked.iter().flat_map(|(_, spec)| spec.flatten()).filter_map(|spec| unstated(universe, spec)));
    }
    for line in said {
        error = error.detail(line);
    }
    let statements = || shown(&causes).0.into_iter();
    for mistake in
        statements().map(|statement| &statement.package).unique().flat_map(|p| preferences::mistakes(universe, p))
    {
        error = mistake.hints().iter().fold(error, |error, hint| error.hint(hint));
    }
    if statements().any(|statement| statement.topic == Topic::Deprecated) && works_with_deprecated(universe)? {
        error = error.hint("it would work with --deprecated");
    }
    if statements().any(|statement| statement.topic == Topic::Availability && is_language(&statement.package)) {
        error = error.hint("add a compiler with `rpm-spack compiler find`");
    }
    if let Some(request) = working_request(universe, &causes)? {
        error = error.hint(format!("`{request}` would work"));
    } else if asked.len() > 1 {
        error = error.hint("ask for them separately, or set concretizer:unify to when_possible");
    }
    Ok(error)
}

/// What rules `spec` out though no directive says so, and which therefore has no cause.
fn unstated(universe: &Universe, spec: &Spec) -> Option<String> {
    let (catalogue, host) = (universe.inputs.catalogue, universe.inputs.host);
    let differs = |wanted: &Option<Name>, actual: &Name| wanted.as_ref().is_some_and(|wanted| wanted != actual);
    if differs(&spec.platform, &host.platform) || differs(&spec.os, &host.os) {
        return Some(format!("packages are built for this machine: platform={} os={}", host.platform, host.os));
    }
    let summary = catalogue.summary(spec.name())?;
    let is_declared = |name: &str| {
        let stands_for = |wanted: &Name| catalogue.providers(wanted).iter().any(|provider| provider == name);
        summary.dependencies.iter().any(|(wanted, _)| wanted == name || stands_for(wanted))
    };
    let mut direct = spec.edges.iter().filter(|edge| edge.direct).map(|edge| edge.spec.name());
    let name = direct.find(|&name| !name.is_empty() && !is_declared(name))?;
    Some(format!("%{name} must be a direct dependency of {}, whose recipe has no use for it", spec.name()))
}

/// For each request that plays a part, its index and as much of it as does.
fn asked_for(causes: &[Cause]) -> Vec<(usize, Spec)> {
    let parts = causes.iter().filter_map(Cause::request).sorted_by_key(|&(index, _)| index);
    let by_request = parts.chunk_by(|&(index, _)| index);
    by_request.into_iter().map(|(index, parts)| (index, joined(parts.map(|(_, part)| part)))).collect()
}

fn joined<'a>(parts: impl IntoIterator<Item = &'a Spec>) -> Spec {
    let mut whole = Spec::default();
    // The parts come from one spec, so they cannot contradict each other.
    parts.into_iter().for_each(|part| _ = whole.constrain(part));
    whole
}

/// One line for each statement. When they are many, those that differ only in their conditions share one.
pub fn lines(causes: &[Cause]) -> Vec<String> {
    let (statements, routes) = shown(causes);
    let mut groups: Vec<Vec<&Statement>> = Vec::new();
    for statement in &statements {
        let is_alike =
            |group: &&mut Vec<&Statement>| group[0].package == statement.package && group[0].topic == statement.topic;
        match groups.iter_mut().find(is_alike).filter(|_| statements.len() > MOST_LINES) {
            Some(group) => group.push(statement),
            None => groups.push(vec![statement]),
        }
    }
    let line = |group: &Vec<&Statement>| {
        let place = group[0].place.as_ref().map(|place| format!(" ({place})")).unwrap_or_default();
        let others = if group.len() > 1 { format!(", and {} more like it", group.len() - 1) } else { String::new() };
        format!("{}{place}{others}", group[0].text)
    };
    let mut lines = groups.iter().map(line).collect_vec();
    if lines.len() > MOST_LINES {
        let packages = groups[MOST_LINES - 1..].iter().map(|group| &group[0].package).unique();
        lines.splice(MOST_LINES - 1.., [format!("and further constraints of {}", some_of(packages, 8))]);
    }
    lines.extend(routes);
    lines
}

/// The statements worth showing. That nothing at all can bring in `^x` takes one for every roundabout route to it,
/// and those make one line.
fn shown(causes: &[Cause]) -> (Vec<&Statement>, Option<String>) {
    let mut statements = causes.iter().filter_map(Cause::statement).collect_vec();
    let unreachable = statements.iter().copied().find(|statement| statement.topic == Topic::Reach);
    let Some(Statement { package, .. }) = unreachable.filter(|_| statements.len() > MOST_LINES) else {
        return (statements, None);
    };
    let is_requested = |name: &str| causes.iter().filter_map(Cause::request).any(|(_, part)| part.name() == name);
    statements.retain(|statement| statement.topic == Topic::Reach || is_requested(&statement.package));
    (statements, Some(format!("every other way to reach {package} is ruled out too")))
}

fn works_with_deprecated(universe: &Universe) -> Result<bool> {
    let mut config: Config = universe.inputs.config.clone();
    config.general.deprecated = true;
    let universe = Universe::new(Inputs { config: &config, ..universe.inputs }, &universe.requests)?;
    Ok(Encoder::for_solving(&universe, &[]).with_little_effort().has_graph().unwrap_or(false))
}

/// One of the requests with a single constraint changed or dropped, such that all of them can be met.
fn working_request(universe: &Universe, causes: &[Cause]) -> Result<Option<Spec>> {
    const MOST_TRIES: usize = 3;
    let at_fault = causes.iter().filter_map(Cause::request).filter(|(_, part)| !part.is_bare());
    for (index, dropped) in at_fault.rev().take(MOST_TRIES) {
        let mut requests = universe.requests.clone();
        let bare = Spec::named(requests[index].name());
        let kept = parts_of(&requests[index]).into_iter().filter(|part| part != dropped).collect_vec();
        requests[index] = joined(kept.iter().chain([&bare]));
        let universe = Universe::new(universe.inputs, &requests)?;
        if let Ok(Some(solution)) = Encoder::for_solving(&universe, &[]).with_little_effort().optimise() {
            // The graph may have the package, but not by the edge that was asked for.
            let root = &solution.roots[index];
            let instead = as_solved(dropped, root).filter(|part| root.satisfies(part));
            return Ok(Some(joined(kept.iter().chain([&bare]).chain(&instead))));
        }
    }
    Ok(None)
}

/// A constraint on a version or variant, with the value that `node` has for it.
fn as_solved(part: &Spec, node: &Node) -> Option<Spec> {
    let mut solved = part.clone();
    if let [edge] = solved.edges.as_mut_slice() {
        let links = node.links.iter().chain(node.links_below(DepTypes::LINK_RUN));
        edge.spec = as_solved(&edge.spec, &links.into_iter().find(|link| link.node.name == edge.spec.name())?.node)?;
    } else if let [variant] = solved.variants.as_mut_slice() {
        *variant = node.to_spec().variant(&variant.name)?.clone();
    } else if !part.versions.is_any() && part.name() == node.name {
        solved.versions = VersionRange::between(Some(node.version.clone()), Some(node.version.clone())).into();
    } else {
        return None;
    }
    Some(solved)
}
