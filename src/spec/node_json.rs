//! Solved graphs in the form of Spack's `spec.json`, version 5. Its versions 3 and 4 can be read too.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use super::{COMPILER_ALIASES, DepTypes, External, FlagKind, Link, Name, Node, Setting, spack_index};
use crate::arch::Arch;
use crate::diagnostic::Result;
use crate::error;
use crate::version::{Version, VersionList};

const FORMAT_VERSION: u32 = 5;
const OLDEST_FORMAT_VERSION: u32 = 3;

/// One node, with its dependencies given by hash.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(from = "Written")]
pub struct NodeRecord {
    pub name: Name,
    pub version: Version,
    arch: Arch,
    namespace: Name,
    parameters: BTreeMap<Name, Setting>,
    #[serde(skip_serializing_if = "Option::is_none")]
    external: Option<External>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    patches: Vec<String>,
    /// Our addition, so that `^mpi@3:` can be matched without recipes.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub provides: BTreeMap<Name, VersionList>,
    package_hash: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    dependencies: Vec<LinkRecord>,
    /// Before Spack 1.0, a compiler was no dependency but an attribute.
    #[serde(skip_serializing_if = "Option::is_none")]
    compiler: Option<Compiler>,
    pub hash: Name,
}

#[derive(Clone, Debug, Serialize)]
struct LinkRecord {
    name: Name,
    hash: Name,
    parameters: LinkParameters,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct LinkParameters {
    deptypes: DepTypes,
    #[serde(default)]
    virtuals: Vec<Name>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Compiler {
    name: Name,
    version: Version,
}

/// A node as any of the formats has it.
#[derive(Deserialize)]
struct Written {
    name: Name,
    version: Version,
    arch: WrittenArch,
    #[serde(default)]
    namespace: Name,
    #[serde(default)]
    parameters: BTreeMap<Name, Json>,
    external: Option<WrittenExternal>,
    #[serde(default)]
    patches: Vec<String>,
    #[serde(default)]
    provides: BTreeMap<Name, VersionList>,
    package_hash: Option<String>,
    #[serde(default)]
    dependencies: Vec<WrittenLink>,
    compiler: Option<Compiler>,
    annotations: Option<Annotations>,
    hash: Name,
}

#[derive(Deserialize)]
struct WrittenArch {
    platform: Name,
    platform_os: Name,
    target: WrittenTarget,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum WrittenTarget {
    Name(Name),
    Described { name: Name },
}

#[derive(Deserialize)]
struct WrittenExternal {
    path: Option<std::path::PathBuf>,
    /// A list, one name, null or false.
    #[serde(default)]
    module: Json,
    extra_attributes: Option<serde_json::Map<String, Json>>,
}

#[derive(Deserialize)]
struct WrittenLink {
    name: Name,
    hash: Name,
    parameters: Option<LinkParameters>,
    /// Format 3 has this and no `parameters`.
    #[serde(default, rename = "type")]
    types: DepTypes,
}

#[derive(Deserialize)]
struct Annotations {
    /// The attribute of an older node that Spack has written out again, such as `gcc@=12.2.0`.
    compiler: Option<String>,
}

/// Recipes may give variants numbers, booleans or None as values, which specs spell as Python does.
fn word(value: Json) -> Name {
    match value {
        Json::String(text) => text.into(),
        Json::Null => "None".into(),
        other => other.to_string().into(),
    }
}

fn setting((name, value): (Name, Json)) -> (Name, Setting) {
    let setting = match value {
        Json::Bool(on) => Setting::Bool(on),
        Json::Array(items) => {
            let mut words: Vec<_> = items.into_iter().map(word).collect();
            if FlagKind::named(&name).is_none() {
                words.sort();
            }
            Setting::Many(words)
        }
        other => Setting::One(word(other)),
    };
    (name, setting)
}

impl From<Written> for NodeRecord {
    fn from(node: Written) -> Self {
        let (WrittenTarget::Name(target) | WrittenTarget::Described { name: target }) = node.arch.target;
        let external = |WrittenExternal { path, module, extra_attributes }| External {
            prefix: path,
            modules: match module {
                Json::Array(names) => Some(names.into_iter().map(|name| word(name).into()).collect()),
                Json::String(name) => Some(vec![name]),
                _ => None,
            },
            extra_attributes: extra_attributes.unwrap_or_default(),
        };
        let link = |WrittenLink { name, hash, parameters, types }| {
            let parameters = parameters.unwrap_or(LinkParameters { deptypes: types, virtuals: Vec::new() });
            LinkRecord { name, hash, parameters }
        };
        let annotated = || {
            let text = node.annotations?.compiler?;
            let (name, version) = text.split_once('@')?;
            Some(Compiler { name: name.into(), version: version.trim_start_matches('=').parse().ok()? })
        };
        Self {
            compiler: node.compiler.or_else(annotated),
            name: node.name,
            version: node.version,
            arch: Arch { platform: node.arch.platform, os: node.arch.platform_os, target },
            namespace: node.namespace,
            parameters: node.parameters.into_iter().map(setting).collect(),
            external: node.external.map(external),
            patches: node.patches,
            provides: node.provides,
            package_hash: node.package_hash.unwrap_or_default(),
            dependencies: node.dependencies.into_iter().map(link).collect(),
            hash: node.hash,
        }
    }
}

impl Compiler {
    /// A build edge to a node that has only a name and a version, so that `%gcc@12` and `{compiler.name}` work.
    fn into_link(self, arch: &Arch) -> Link {
        let alias = COMPILER_ALIASES.iter().find(|(alias, _)| *alias == self.name);
        let name = alias.map_or(self.name, |(_, package)| Name::new(package));
        let virtuals = ["c", "cxx", "fortran"].map(Name::new_inline).to_vec();
        let mut node = Node::new(name, self.version, arch.clone());
        node.provides = virtuals.iter().map(|language| (language.clone(), VersionList::default())).collect();
        Link { node: node.sealed(), types: DepTypes::BUILD, virtuals }
    }
}

impl From<&Node> for NodeRecord {
    fn from(node: &Node) -> Self {
        let mut parameters = node.variants.clone();
        for kind in FlagKind::ALL {
            parameters.insert(kind.name().into(), Setting::Many(node.flags.get(&kind).cloned().unwrap_or_default()));
        }
        if !node.patches.is_empty() {
            let sorted = itertools::sorted(node.patches.iter().map(Name::new));
            parameters.insert("patches".into(), Setting::Many(sorted.collect()));
        }
        let link = |link: &Link| LinkRecord {
            name: link.node.name.clone(),
            hash: link.node.hash.clone(),
            parameters: LinkParameters { deptypes: link.types, virtuals: link.virtuals.clone() },
        };
        Self {
            name: node.name.clone(),
            version: node.version.clone(),
            arch: node.arch.clone(),
            namespace: node.namespace.clone(),
            parameters,
            external: node.external.clone(),
            patches: node.patches.clone(),
            provides: node.provides.clone(),
            package_hash: node.recipe_digest.clone(),
            dependencies: node.links.iter().map(link).collect(),
            compiler: None,
            hash: node.hash.clone(),
        }
    }
}

impl NodeRecord {
    /// Each virtual package that a dependency stands for, after that dependency's hash.
    pub fn virtuals_used(&self) -> impl Iterator<Item = (&Name, &Name)> {
        self.dependencies.iter().flat_map(|link| link.parameters.virtuals.iter().map(|name| (&link.hash, name)))
    }

    /// Makes the node, given a way to get each dependency by its hash.
    ///
    /// A `compiler` attribute becomes one more build dependency, which has no namespace and is never installed.
    pub fn into_node(self, mut dependency: impl FnMut(&Name) -> Result<Arc<Node>>) -> Result<Node> {
        let mut variants = self.parameters;
        variants.remove("patches");
        let flags = FlagKind::ALL.into_iter().filter_map(|kind| match variants.remove(kind.name())? {
            Setting::Many(words) if !words.is_empty() => Some((kind, words)),
            _ => None,
        });
        let flags = flags.collect();
        let link = |LinkRecord { hash, parameters, .. }| {
            Ok(Link { node: dependency(&hash)?, types: parameters.deptypes, virtuals: parameters.virtuals })
        };
        let mut links: Vec<Link> = self.dependencies.into_iter().map(link).collect::<Result<_>>()?;
        if let Some(compiler) = self.compiler {
            links.push(compiler.into_link(&self.arch));
            links.sort_by(|a, b| a.node.name.cmp(&b.node.name));
        }
        Ok(Node {
            name: self.name,
            namespace: self.namespace,
            version: self.version,
            variants,
            flags,
            arch: self.arch,
            patches: self.patches,
            provides: self.provides,
            external: self.external,
            recipe_digest: self.package_hash,
            links,
            hash: self.hash,
        })
    }
}

#[derive(Serialize, Deserialize)]
struct Document {
    spec: Graph,
}

#[derive(Serialize, Deserialize)]
struct Graph {
    #[serde(rename = "_meta")]
    meta: Meta,
    nodes: Vec<NodeRecord>,
}

#[derive(Serialize, Deserialize)]
struct Meta {
    version: u32,
}

/// The document for `root` and all below it, root first.
pub fn graph_to_json(root: &Arc<Node>) -> String {
    let nodes = Node::closure([root], DepTypes::ALL).into_iter().rev().map(|node| NodeRecord::from(&**node)).collect();
    let document = Document { spec: Graph { meta: Meta { version: FORMAT_VERSION }, nodes } };
    serde_json::to_string(&document).expect("every key is a string")
}

/// Reads a document and gives its root.
pub fn graph_from_json(text: &str) -> Result<Arc<Node>> {
    let Graph { meta, nodes } = serde_json::from_str::<Document>(text)?.spec;
    if !(OLDEST_FORMAT_VERSION..=FORMAT_VERSION).contains(&meta.version) {
        let known = format!("{OLDEST_FORMAT_VERSION} to {FORMAT_VERSION}");
        return Err(error!("spec.json has version {}, and only {known} can be read", meta.version));
    }
    let root = nodes.first().ok_or_else(|| error!("spec.json has no nodes"))?.hash.clone();
    spack_index::Graph::of(nodes).node(&root)
}
