//! Configured externals as solved packages: what their specs leave open gets the recipe's defaults.

use std::cell::RefCell;
use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::is_language;
use crate::arch::{Arch, Target};
use crate::concretize::Inputs;
use crate::config::{ExternalDependency, ExternalEntry};
use crate::diagnostic::{Located, Place, Result};
use crate::error;
use crate::recipe::{Recipe, VariantKind, applicable};
use crate::spec::{DepTypes, External, Link, Name, Node, Setting, Spec};
use crate::version::{VersionList, VersionRange};

pub struct Externals<'a> {
    inputs: Inputs<'a>,
    entries: Vec<&'a Located<ExternalEntry>>,
    /// By index into `entries`. Nothing while one is being completed.
    completed: RefCell<FxHashMap<usize, Option<Arc<Node>>>>,
}

impl<'a> Externals<'a> {
    pub fn new(inputs: Inputs<'a>) -> Self {
        let entries = inputs.config.packages.values().flat_map(|settings| &settings.externals).collect();
        Self { inputs, entries, completed: RefCell::default() }
    }

    pub fn named(&self, name: &str) -> Result<Vec<(Arc<Node>, Option<Place>)>> {
        let indices = self.entries.iter().positions(|entry| entry.spec.name() == name);
        let located = |index: usize| Ok((self.node(index)?, Some(self.entries[index].place.clone())));
        let mut nodes: Vec<_> = indices.map(located).collect::<Result<_>>()?;
        if let Some(version) = self.inputs.glibc.filter(|_| name == "glibc" && nodes.is_empty())
            && self.inputs.catalogue.contains(name)
        {
            let spec = Spec { versions: VersionList::exact(version.clone()), ..Spec::named(name) };
            let external = External { prefix: Some("/usr".into()), ..External::default() };
            nodes.push((self.complete(&ExternalEntry { spec, external, ..ExternalEntry::default() })?, None));
        }
        Ok(nodes)
    }

    fn node(&self, index: usize) -> Result<Arc<Node>> {
        let entry = self.entries[index];
        if let Some(known) = self.completed.borrow().get(&index) {
            return known.clone().ok_or_else(|| error!("the external {} depends on itself", entry.spec));
        }
        self.completed.borrow_mut().insert(index, None);
        let node = self.complete(entry);
        self.completed.borrow_mut().remove(&index);
        let node = node.map_err(|error| error.at(entry.place.clone()))?;
        self.completed.borrow_mut().insert(index, Some(node.clone()));
        Ok(node)
    }

    fn complete(&self, entry: &ExternalEntry) -> Result<Arc<Node>> {
        let (spec, host) = (&entry.spec, self.inputs.host);
        let recipe = self.inputs.catalogue.recipe(spec.name())?;
        let recipe = recipe.ok_or_else(|| self.inputs.catalogue.unknown(spec.name()))?;
        let version = spec.versions.as_single().ok_or_else(|| error!("the external {spec} needs one version"))?;
        let family = Target::named(&host.target).map_or(host.target.clone(), |target| target.family().name().into());
        let arch = Arch {
            platform: spec.platform.clone().unwrap_or_else(|| host.platform.clone()),
            os: spec.os.clone().unwrap_or_else(|| host.os.clone()),
            target: spec.target.clone().unwrap_or(family),
        };
        let mut node = Node::new(spec.name(), version.clone(), arch);
        node.namespace = recipe.namespace.clone();
        node.external = Some(entry.external.clone());
        spec.flags.iter().for_each(|flag| node.flags.entry(flag.kind).or_default().push(flag.word.clone()));
        complete_variants(&mut node, spec, &recipe);

        for dependency in &entry.dependencies {
            let child = self.find(dependency, false)?.ok_or_else(|| {
                error!("a dependency of the external {spec} matches no other external").hint("check its id or spec")
            })?;
            node.links.push(link(&recipe, child, dependency.types, &dependency.virtuals));
        }
        // `%gcc@12` in an external's spec is a remark on how it was built, so it may name what is not here.
        let remarked = spec.edges.iter().map(|edge| (edge.spec.clone(), edge.types, edge.virtuals.clone()));
        let extended =
            applicable(&recipe.extends, &node).map(|name| (Spec::named(name.clone()), DepTypes::NONE, vec![]));
        for (spec, types, virtuals) in remarked.chain(extended).collect_vec() {
            if let Some(child) = self.find(&ExternalDependency { spec: Some(spec), ..Default::default() }, true)?
                && node.links.iter().all(|link| link.node.name != child.name)
            {
                node.links.push(link(&recipe, child, types, &virtuals));
            }
        }
        node.provides = provided_by(&recipe, &node);
        Ok(node.sealed())
    }

    /// A remark passes over the externals that are being completed: gcc is often built with gcc.
    fn find(&self, wanted: &ExternalDependency, is_remark: bool) -> Result<Option<Arc<Node>>> {
        for (index, entry) in self.entries.iter().enumerate() {
            let is_open = matches!(self.completed.borrow().get(&index), Some(None));
            let matches = match &wanted.spec {
                _ if is_remark && is_open => false,
                _ if wanted.id.is_some() => entry.id == wanted.id,
                Some(spec) if entry.spec.name != spec.name || !entry.spec.versions.intersects(&spec.versions) => false,
                Some(spec) => self.node(index)?.satisfies(spec),
                None => false,
            };
            if matches {
                return self.node(index).map(Some);
            }
        }
        Ok(None)
    }
}

/// An edge between externals. What the configuration leaves out comes from the recipe.
fn link(recipe: &Recipe, node: Arc<Node>, mut types: DepTypes, virtuals: &[Name]) -> Link {
    let mut virtuals = virtuals.to_vec();
    if types.is_empty() {
        for dependency in &recipe.dependencies {
            let name = dependency.spec.name();
            if node.name == name || node.provides.contains_key(name) {
                types |= dependency.types.without(DepTypes::TEST);
                virtuals.extend((node.name != name).then(|| Name::new(name)));
            }
        }
    }
    if types.is_empty() {
        let is_compiler = node.provides.keys().any(|name| is_language(name));
        types = if is_compiler { DepTypes::BUILD } else { DepTypes::BUILD_LINK };
    }
    Link { node, types, virtuals: virtuals.into_iter().sorted().dedup().collect() }
}

pub fn complete_variants(node: &mut Node, spec: &Spec, recipe: &Recipe) {
    for variant in spec.variants.iter().filter(|variant| !variant.values.is_empty()) {
        let guessed = match variant.as_bool() {
            Some(_) => VariantKind::Bool,
            None if variant.values.len() == 1 => VariantKind::One,
            None => VariantKind::Many,
        };
        let kind = recipe.variants.iter().rfind(|known| known.name == variant.name).map_or(guessed, |known| known.kind);
        node.variants.insert(variant.name.clone(), setting(kind, variant.values.to_vec()));
    }
    // One variant's default can bring another variant into being.
    while let Some(next) =
        recipe.variants.iter().rfind(|known| !node.variants.contains_key(&known.name) && known.applies_to(node))
    {
        node.variants.insert(next.name.clone(), setting(next.kind, next.defaults.clone()));
    }
}

pub fn setting(kind: VariantKind, mut values: Vec<Name>) -> Setting {
    values.sort();
    match (kind, values.as_slice()) {
        (VariantKind::Bool | VariantKind::One, [only]) => {
            only.parse().map_or(Setting::One(only.clone()), Setting::Bool)
        }
        _ => Setting::Many(values),
    }
}

/// The virtual packages that `node` can stand for.
pub fn provided_by(recipe: &Recipe, node: &Node) -> std::collections::BTreeMap<Name, VersionList> {
    let offers = applicable(&recipe.provides, node).flatten().into_group_map_by(|spec| Name::new(spec.name()));
    let versions = |specs: Vec<&Spec>| {
        let ranges = specs.iter().flat_map(|spec| match spec.versions.ranges() {
            [] => vec![VersionRange::between(None, None)],
            ranges => ranges.to_vec(),
        });
        VersionList::union_of(ranges.collect()).unwrap_or_default()
    };
    offers.into_iter().map(|(name, specs)| (name, versions(specs))).collect()
}
