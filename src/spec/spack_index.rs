//! The `index.json` in which Spack lists an install tree or a build cache.

use std::sync::Arc;

use indexmap::IndexMap;
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Deserializer};

use super::{Name, Node, NodeRecord};
use crate::diagnostic::{Error, Result};
use crate::error;

#[derive(Deserialize)]
struct Index {
    database: Contents,
}

#[derive(Deserialize)]
struct Contents {
    version: String,
    #[serde(default)]
    installs: IndexMap<Name, Attempt>,
}

/// One record that cannot be read does not spoil the rest.
struct Attempt(serde_json::Result<Record>);

impl<'de> Deserialize<'de> for Attempt {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        serde_json::Value::deserialize(deserializer).map(|value| Self(serde_json::from_value(value)))
    }
}

#[derive(Deserialize)]
struct Record {
    spec: NodeRecord,
    #[serde(flatten)]
    entry: Entry,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Entry {
    pub path: Option<String>,
    pub installed: bool,
    pub explicit: bool,
    pub in_buildcache: bool,
    pub installation_time: f64,
}

#[derive(Default)]
pub struct Listing {
    pub graph: Graph,
    /// By hash.
    pub entries: Vec<(Name, Entry)>,
    /// Of the records that were left out.
    pub faults: Vec<Error>,
}

impl Listing {
    pub fn read(json: &[u8]) -> Result<Self> {
        let Contents { version, installs } = serde_json::from_slice::<Index>(json)?.database;
        if !matches!(version.as_str(), "7" | "8") {
            return Err(error!("it has version {version}, and only 7 and 8 can be read")
                .hint("`spack reindex`, with a Spack from 0.21 on, brings an older one up to date"));
        }
        let mut listing = Self::default();
        for (hash, Attempt(record)) in installs {
            match record {
                Err(error) => listing.faults.push(Error::from(error).during(format!("/{hash}"))),
                Ok(Record { spec, entry }) => {
                    listing.graph.records.insert(hash.clone(), spec);
                    listing.entries.push((hash, entry));
                }
            }
        }
        listing.graph.infer_provided();
        Ok(listing)
    }
}

#[derive(Default)]
pub struct Graph {
    records: FxHashMap<Name, NodeRecord>,
    built: FxHashMap<Name, Arc<Node>>,
    /// The nodes that are being built.
    open: FxHashSet<Name>,
}

impl Graph {
    pub(super) fn of(records: Vec<NodeRecord>) -> Self {
        Self { records: records.into_iter().map(|record| (record.hash.clone(), record)).collect(), ..Self::default() }
    }

    /// Spack records on edges which virtual packages a node stands for, and not at which versions.
    fn infer_provided(&mut self) {
        let used = self.records.values().flat_map(NodeRecord::virtuals_used).unique();
        for (hash, name) in used.map(|(hash, name)| (hash.clone(), name.clone())).collect_vec() {
            self.records.entry(hash).and_modify(|record| _ = record.provides.entry(name).or_default());
        }
    }

    pub fn add(&mut self, node: &Node) {
        self.records.entry(node.hash.clone()).or_insert_with(|| NodeRecord::from(node));
    }

    pub fn node(&mut self, hash: &Name) -> Result<Arc<Node>> {
        if let Some(node) = self.built.get(hash) {
            return Ok(node.clone());
        }
        let record = self.records.get(hash).filter(|_| self.open.insert(hash.clone())).cloned();
        let record = record.ok_or_else(|| error!("node {hash} is missing or depends on itself"))?;
        let node = record.into_node(|hash| self.node(hash));
        self.open.remove(hash);
        let node = Arc::new(node?);
        self.built.insert(hash.clone(), node.clone());
        Ok(node)
    }
}
