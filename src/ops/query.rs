//! Looking up installed packages, their directories and their logs.

use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::slice;
use std::sync::Arc;

use flate2::read::GzDecoder;
use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::Context;
use super::solve::concretize;
use crate::build::stage::Stage;
use crate::diagnostic::{Context as _, Error, Result};
use crate::error;
use crate::spec::{DepTypes, Node, Spec};
use crate::store::{BUILD_LOG, Install, METADATA_DIR, Store};

/// What satisfies any of `specs`, or with none everything, by name and then version. In an environment, only its own.
pub fn find(context: &Context, specs: &[Spec], keep: impl Fn(&Install) -> bool) -> Result<Vec<Arc<Node>>> {
    find_with(context, specs, Store::matching, keep)
}

pub type Lookup = fn(&Store, &Spec) -> Result<Vec<Install>>;

/// The same, for a caller that may not need whole graphs.
pub fn find_with(
    context: &Context,
    specs: &[Spec],
    lookup: Lookup,
    keep: impl Fn(&Install) -> bool,
) -> Result<Vec<Arc<Node>>> {
    let Some(environment) = &context.environment else { return find_in_store(context, specs, lookup, keep) };
    let lockfile = environment.solved()?;
    let own: FxHashSet<_> = lockfile.packages(DepTypes::ALL).into_iter().map(|node| &node.hash).collect();
    find_in_store(context, specs, lookup, |install| own.contains(&install.node.hash) && keep(install)).map_err(
        |error| {
            error.hint(format!("only the environment {} was searched; to search everywhere, add -E", environment.name))
        },
    )
}

/// The environment's packages or its roots, installed or not, that satisfy one of `specs`, or with none all of them.
pub fn solved(context: &Context, specs: &[Spec], only_roots: bool) -> Result<Vec<Arc<Node>>> {
    let lockfile = context.require_environment()?.solved()?;
    let nodes = lockfile.packages(if only_roots { DepTypes::NONE } else { DepTypes::ALL }).into_iter();
    Ok(in_order(
        nodes.filter(|node| specs.is_empty() || specs.iter().any(|spec| node.satisfies(spec))).cloned().collect(),
    ))
}

fn find_in_store(
    context: &Context,
    specs: &[Spec],
    lookup: Lookup,
    keep: impl Fn(&Install) -> bool,
) -> Result<Vec<Arc<Node>>> {
    let store = context.store()?;
    let everything = [Spec::default()];
    let mut found = Vec::new();
    for spec in if specs.is_empty() { &everything } else { specs } {
        found.extend(lookup(store, spec)?.into_iter().filter(&keep).map(|install| install.node));
    }
    if found.is_empty() && !specs.is_empty() {
        return Err(no_match(store, specs)?);
    }
    Ok(in_order(found))
}

/// Each node once, by name and then version.
pub fn in_order(mut nodes: Vec<Arc<Node>>) -> Vec<Arc<Node>> {
    nodes.sort_unstable_by(|a, b| (&a.name, &a.version, &a.hash).cmp(&(&b.name, &b.version, &b.hash)));
    nodes.dedup_by(|a, b| a.hash == b.hash);
    nodes
}

fn no_match(store: &Store, specs: &[Spec]) -> Result<Error> {
    let error = error!("no installed package matches {}", specs.iter().join(" or "));
    let [Spec { name: Some(name), .. }] = specs else { return Ok(error) };
    let names = store.names()?;
    Ok(if names.contains(name) {
        error.hint(format!("to see those that are installed, run: rpm-spack find -lv {name}"))
    } else {
        error.suggest(name, names.iter().map(|name| name.as_str()))
    })
}

/// The error for a spec that had to match one package and matches `nodes`. It shows what tells them apart.
pub fn ambiguous(spec: &Spec, nodes: &[Arc<Node>]) -> Error {
    const SHOWN: usize = 30;
    let traits = |node: &Arc<Node>| {
        let Spec { variants, flags, .. } = node.to_spec();
        let own = variants.iter().map(ToString::to_string).chain([Spec { flags, ..Spec::default() }.to_string()]);
        let links = node.links.iter().map(|link| format!("^{}", link.node.label()));
        own.chain([format!("arch={}", node.arch)]).chain(links).filter(|text| !text.is_empty()).collect_vec()
    };
    let shown = nodes.iter().take(SHOWN).map(|node| (node, traits(node))).collect_vec();
    let lines = shown.iter().map(|(node, own)| {
        let namesakes = || shown.iter().filter(|(other, _)| other.name == node.name);
        let telling = own.iter().filter(|it| !namesakes().all(|(_, theirs)| theirs.contains(it)));
        [&node.label()].into_iter().chain(telling).join(" ")
    });
    let more = (nodes.len() > SHOWN).then(|| format!("and {} more", nodes.len() - SHOWN));
    error!("{spec} matches {} installed packages", nodes.len())
        .detail(lines.chain(more).join("\n"))
        .hint(format!("choose one by its hash, as in /{}", nodes[0].short_hash()))
}

/// The one installed package that `spec` matches.
pub(super) fn only(context: &Context, spec: &Spec) -> Result<Arc<Node>> {
    match find(context, slice::from_ref(spec), |_| true)?.as_slice() {
        [node] => Ok(node.clone()),
        nodes => Err(ambiguous(spec, nodes)),
    }
}

/// The same for a command that has `--first`.
pub(super) fn only_or_first(context: &Context, spec: &Spec, first: bool) -> Result<Arc<Node>> {
    match find(context, slice::from_ref(spec), |_| true)?.as_slice() {
        nodes @ [_, _, ..] if !first => Err(ambiguous(spec, nodes).hint("or add --first")),
        nodes => Ok(nodes[0].clone()),
    }
}

/// The prefix of the one package that `spec` matches, or with `first` of the first.
pub fn prefix(context: &Context, spec: &Spec, first: bool) -> Result<PathBuf> {
    let node = only_or_first(context, spec, first)?;
    context.store()?.prefix(&node)
}

/// The directory that holds a package's recipe.
pub fn recipe_directory(context: &Context, spec: &Spec) -> Result<PathBuf> {
    let recipe = context.repos()?.require(spec.name(), spec.namespace.as_deref())?;
    let file = recipe.files.first().map(|file| Path::new(&**file)).filter(|file| file.is_absolute());
    let directory = file.and_then(Path::parent).map(PathBuf::from);
    directory.ok_or_else(|| error!("the recipe for {} is built into rpm-spack, and has no directory", recipe.name))
}

/// The root of the repository with that namespace, or of the first.
pub fn repository_root(context: &Context, namespace: Option<&str>) -> Result<PathBuf> {
    let repositories = context.repos()?.list();
    let chosen = repositories.iter().find(|it| namespace.is_none_or(|namespace| it.namespace == namespace));
    let chosen = chosen.ok_or_else(|| {
        error!("no repository has the namespace `{}`", namespace.unwrap_or_default())
            .hint(format!("use {}", repositories.iter().map(|it| &it.namespace).join(" or ")))
    })?;
    let root = chosen.root.clone();
    root.ok_or_else(|| error!("the repository {} is built into rpm-spack, and has no directory", chosen.namespace))
}

/// The directory in which new stages are made.
pub fn stages_root(context: &Context) -> Result<PathBuf> {
    let usable = context.config.general.build_stage.iter().find(|place| crate::sys::files::is_writable(place));
    usable.cloned().ok_or_else(|| error!("no directory in config:build_stage can be written"))
}

/// The stage of what `install SPEC` would build, if a build is running there, failed or was told to keep it.
pub fn stage(context: &mut Context, spec: &Spec) -> Result<Stage> {
    let node = to_be_built(context, spec)?;
    stage_of(context, &node)?.ok_or_else(|| {
        error!("{} has no stage", node.label()).hint("a stage outlives its build only on failure or with --keep-stage")
    })
}

/// What `install SPEC` would build.
fn to_be_built(context: &mut Context, spec: &Spec) -> Result<Arc<Node>> {
    let specs = slice::from_ref(spec);
    match context
        .environment
        .is_some()
        .then(|| solved(context, specs, false))
        .transpose()?
        .unwrap_or_default()
        .as_slice()
    {
        [] => Ok(concretize(context, specs)?.remove(0)),
        [node] => Ok(node.clone()),
        nodes => Err(ambiguous(spec, nodes)),
    }
}

fn stage_of(context: &Context, node: &Node) -> Result<Option<Stage>> {
    Ok(Stage::find(&context.config.general.build_stage, node, &context.store()?.prefix(node)?))
}

/// The build log of an installed package, or else of a running or failed build. The environment's own comes first.
pub fn log(context: &mut Context, spec: &Spec) -> Result<String> {
    let own = if context.environment.is_some() { solved(context, slice::from_ref(spec), false)? } else { Vec::new() };
    let mut installed = in_order(context.store()?.matching(spec)?.into_iter().map(|install| install.node).collect());
    installed.retain(|node| own.is_empty() || own.iter().any(|it| it.hash == node.hash));
    let mut text = Vec::new();
    match installed.as_slice() {
        [] => {
            let node = to_be_built(context, spec)?;
            let missing = || error!("{} is not installed, and no build of it has left a stage", node.label());
            let path = stage_of(context, &node)?.ok_or_else(missing)?.log();
            text = fs::read(&path).context(|| format!("cannot read {}", path.display()))?;
        }
        [node] if node.external.is_some() => return Err(error!("{} is external, and has no log", node.label())),
        [node] => {
            let path = context.store()?.prefix(node)?.join(METADATA_DIR).join(BUILD_LOG);
            let read = File::open(&path).and_then(|file| GzDecoder::new(file).read_to_end(&mut text));
            read.context(|| format!("cannot read {}", path.display()))?;
        }
        nodes => return Err(ambiguous(spec, nodes)),
    }
    Ok(String::from_utf8_lossy(&text).into())
}
