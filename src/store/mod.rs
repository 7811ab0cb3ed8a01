//! Installed packages: prefixes, and the database that records them.
//!
//! A row alone makes a package installed, and is written only when the prefix is whole and on disk. Each such
//! prefix holds a receipt, from which its row can be made again.
//!
//! Locks are taken in this order: the store's, a prefix's, SQLite's. Readers take only the last.

mod claim;
mod components;
mod database;
mod digests;
mod externals;
mod hold;
mod layout;
mod manifest;
mod receipt;
mod reindex;
mod remove;
mod rows;
mod spack_index;
mod upstream;
mod verify;

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use itertools::Itertools;
use rustc_hash::FxHashSet;

use crate::config::General;
use crate::diagnostic::Result;
use crate::error;
use crate::event::Reporter;
use crate::spec::{DepTypes, Edge, Name, Node, Spec, graph_to_json};
use crate::sys::{files, lock};
pub use claim::Claim;
use database::Database;
pub use digests::Digests;
pub use externals::{load_modules, locate_program};
pub use hold::Hold;
use layout::Layout;
use receipt::Receipt;
use rows::{Row, Selection};
use upstream::Upstream;
pub use verify::Damage;

/// The directory in each prefix that holds its spec, recipe, build log and manifest.
pub const METADATA_DIR: &str = ".spack";
/// In [`METADATA_DIR`]; the build writes it.
pub const BUILD_LOG: &str = "build.log.gz";

/// Cheap to clone.
#[derive(Clone)]
pub struct Store {
    layout: Arc<Layout>,
    database: Arc<Database>,
    settings: Arc<General>,
    upstreams: Arc<OnceLock<Result<Vec<Upstream>>>>,
    reporter: Arc<dyn Reporter>,
}

/// A package that is installed, or an external that is in use.
#[derive(Clone, Debug)]
pub struct Install {
    pub node: Arc<Node>,
    /// Whether the user asked for it, and not only for something that needs it.
    pub explicit: bool,
    /// In seconds since 1970. Nothing for an external.
    pub installed_at: Option<i64>,
    /// The upstream that has it, unless this store does.
    pub upstream: Option<Name>,
}

impl Store {
    /// Creates nothing, so that anyone who can read a store can open it.
    pub fn open(settings: &General, reporter: Arc<dyn Reporter>) -> Result<Self> {
        let settings = Arc::new(settings.clone());
        let layout = Arc::new(Layout::new(settings.clone()));
        let database = Arc::new(Database::new(&layout, settings.db_lock_timeout));
        let store = Self { layout, database, settings, upstreams: Arc::default(), reporter };
        // Without locks, a killed overwrite cannot be told from one that is running.
        if lock::are_on()
            && store.layout.is_writable()
            && let Err(error) = store.undo_killed_overwrites()
        {
            store.reporter.warn(error.during("cannot undo an interrupted overwrite"));
        }
        Ok(store)
    }

    pub fn reporter(&self) -> Arc<dyn Reporter> {
        self.reporter.clone()
    }

    /// Where `node` is installed, here or upstream, or would be. For an external, its own prefix or its modules'.
    pub fn prefix(&self, node: &Node) -> Result<PathBuf> {
        if let Some(external) = &node.external {
            return self.prefix_of_external(node, external);
        }
        if let Some(place) = self.row(node)?.and_then(|row| row.place) {
            return Ok(self.layout.root.join(place));
        }
        match self.find_upstream(node)? {
            Some((_, prefix)) => Ok(prefix),
            None => Ok(self.layout.root.join(self.layout.place_for(node)?)),
        }
    }

    /// The prefix relative to the root. An installed package stays where it is when projections change.
    fn place_of(&self, node: &Node) -> Result<String> {
        self.row(node)?.and_then(|row| row.place).map_or_else(|| self.layout.place_for(node), Ok)
    }

    fn row(&self, node: &Node) -> Result<Option<Row>> {
        self.database.read(|tables| tables.row(&node.hash))
    }

    /// Whether this store or an upstream has a prefix for `node`, which none has for an external.
    pub fn is_installed(&self, node: &Node) -> Result<bool> {
        Ok(self.is_here(node)? || self.find_upstream(node)?.is_some())
    }

    fn is_here(&self, node: &Node) -> Result<bool> {
        Ok(self.row(node)?.is_some_and(|row| row.place.is_some()))
    }

    /// The name of the upstream that has `node`, unless this store does.
    pub fn upstream_of(&self, node: &Node) -> Result<Option<Name>> {
        let found = if self.is_here(node)? { None } else { self.find_upstream(node)? };
        Ok(found.map(|(upstream, _)| upstream.tree.name.clone()))
    }

    /// The installed packages and recorded externals whose hash starts so.
    pub fn with_hash(&self, start: &str) -> Result<Vec<Arc<Node>>> {
        let found = self.everywhere(|tables| tables.select(Selection::HashStarting(start)))?;
        Ok(found.into_iter().map(|install| install.node).collect())
    }

    /// The installed packages and recorded externals, here and upstream, that satisfy `spec`.
    pub fn matching(&self, spec: &Spec) -> Result<Vec<Install>> {
        let mut found = self.everywhere(|tables| tables.select(Selection::for_spec(spec)))?;
        found.retain(|install| install.node.satisfies(spec));
        Ok(found)
    }

    /// The same, in a time that does not grow with the depth of their graphs. It is only for listing them, since
    /// their dependencies may lack dependencies of their own.
    pub fn matching_outlines(&self, spec: &Spec) -> Result<Vec<Install>> {
        let is_direct = |edge: &Edge| edge.direct && edge.when.is_none() && edge.spec.edges.is_empty();
        let propagates = spec.flatten().iter().flat_map(|it| &it.variants).any(|variant| variant.propagate);
        if propagates || !spec.edges.iter().all(is_direct) {
            return self.matching(spec);
        }
        let mut found = self.everywhere(|tables| tables.select_outlines(Selection::for_spec(spec)))?;
        found.retain(|install| install.node.satisfies(spec));
        Ok(found)
    }

    /// The name of every installed package and recorded external, sorted.
    pub fn names(&self) -> Result<Vec<Name>> {
        let mut names = self.database.read(|tables| tables.names())?;
        for upstream in self.upstreams()? {
            names.extend(upstream.read(|tables| tables.names())?);
        }
        Ok(names.into_iter().sorted().dedup().collect())
    }

    /// What in this store needs any of `nodes` at run time, directly or not, apart from `nodes` themselves.
    pub fn dependents(&self, nodes: &[Arc<Node>]) -> Result<Vec<Install>> {
        self.database.read(|tables| tables.select(Selection::DependentsOf(nodes)))
    }

    /// The `chosen` packages that no explicit one, and no running install, reaches along edges with one of
    /// `types`, less those that a package which is not chosen needs at run time.
    pub fn garbage(&self, types: DepTypes, chosen: impl Fn(&Node) -> bool) -> Result<Vec<Arc<Node>>> {
        let held = self.held()?;
        let unreached =
            self.database.read(|tables| tables.select(Selection::Unreached { types, more_roots: &held }))?;
        let (mut garbage, spared): (Vec<_>, Vec<_>) =
            unreached.into_iter().map(|install| install.node).partition(|node| chosen(node));
        let needed: FxHashSet<_> = Node::closure(&spared, DepTypes::LINK_RUN).iter().map(|node| &node.hash).collect();
        garbage.retain(|node| !needed.contains(&node.hash));
        Ok(garbage)
    }

    /// Marks an installed package, or an external, as one that the user asked for or not. Upstreams keep their own marks.
    pub fn mark(&self, node: &Arc<Node>, explicit: bool) -> Result<()> {
        if self.row(node)?.is_some_and(|row| row.explicit) == explicit || self.upstream_of(node)?.is_some() {
            return Ok(());
        }
        if node.external.is_some() && !explicit {
            return self.uninstall(std::slice::from_ref(node), true);
        } else if node.external.is_some() {
            files::write_atomically_with(
                self.layout.shared(),
                &self.layout.external_record(node),
                graph_to_json(node).as_bytes(),
            )?;
            return self.database.write(|tables| tables.record_external(node, true));
        }
        let place = self.place_of(node)?;
        let _lock = self.lock_prefix(&place, node)?;
        let receipt = Receipt::read(&self.layout.root, &place)?.filter(|receipt| receipt.hash == node.hash);
        let receipt = receipt.ok_or_else(|| {
            error!("{} is not installed in {}", node.label(), self.layout.root.join(&place).display())
                .hint("if its prefix was removed by hand, run: rpm-spack reindex")
        })?;
        let receipt = Receipt { explicit, ..receipt };
        receipt.write(&self.layout.root, self.settings.permissions.of(&node.name), Vec::new())?;
        self.database.write(|tables| tables.record(node, &receipt))
    }
}
