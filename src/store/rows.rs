//! Every query and change of the database's tables.

use std::collections::hash_map::Entry;
use std::sync::Arc;

use itertools::Itertools;
use rusqlite::{Connection, OptionalExtension, params, params_from_iter};
use rustc_hash::FxHashMap;

use super::Install;
use super::receipt::Receipt;
use crate::diagnostic::{Context, Result};
use crate::spec::packed::{pack, unpack};
use crate::spec::{DepTypes, Name, Node, Spec};

/// The tables inside a transaction.
pub struct Tables<'a> {
    pub sql: &'a Connection,
    /// By the id of their rows.
    pub nodes: &'a mut FxHashMap<i64, Arc<Node>>,
}

pub struct Row {
    /// Only an installed package has one.
    pub place: Option<String>,
    pub explicit: bool,
}

#[derive(Clone, Copy)]
pub enum Selection<'a> {
    All,
    /// Installed, or if asked for an external that something links or runs.
    Reusable {
        name: &'a str,
        with_externals: bool,
    },
    NamedOrProviding(&'a str),
    HashStarting(&'a str),
    DependentsOf(&'a [Arc<Node>]),
    /// Installed, and reached from no explicit package and none of `more_roots`.
    Unreached {
        types: DepTypes,
        more_roots: &'a [Name],
    },
}

impl<'a> Selection<'a> {
    /// All that may satisfy `spec`.
    pub fn for_spec(spec: &'a Spec) -> Self {
        match (&spec.hash, &spec.name) {
            (Some(start), _) => Self::HashStarting(start),
            (None, Some(name)) => Self::NamedOrProviding(name),
            (None, None) => Self::All,
        }
    }

    /// A condition on `packages`, and its parameter if it has one.
    fn condition(&self) -> (String, Option<String>) {
        const LISTED: &str = "hash IN (SELECT value FROM json_each(?1))";
        match *self {
            Self::All => ("TRUE".into(), None),
            Self::Reusable { name, with_externals: false } => {
                ("name = ?1 AND state = 'installed'".into(), Some(name.into()))
            }
            Self::Reusable { name, with_externals: true } => {
                let is_needed =
                    format!("SELECT * FROM links WHERE child = id AND types & {}", DepTypes::LINK_RUN.bits());
                (format!("name = ?1 AND (state = 'installed' OR EXISTS ({is_needed}))"), Some(name.into()))
            }
            Self::NamedOrProviding(name) => {
                ("name = ?1 OR id IN (SELECT package FROM provides WHERE name = ?1)".into(), Some(name.into()))
            }
            Self::HashStarting(start) => ("hash >= ?1 AND hash < ?1 || char(1114111)".into(), Some(start.into())),
            Self::DependentsOf(nodes) => {
                let condition = format!(
                    "NOT {LISTED} AND id IN (
                        WITH RECURSIVE above(id) AS (
                            SELECT id FROM packages WHERE {LISTED}
                            UNION SELECT parent FROM links JOIN above ON child = above.id WHERE types & {}
                        ) SELECT id FROM above)",
                    DepTypes::LINK_RUN.bits()
                );
                (condition, Some(serde_json::json!(nodes.iter().map(|node| &node.hash).collect_vec()).to_string()))
            }
            Self::Unreached { types, more_roots } => {
                let condition = format!(
                    "state = 'installed' AND id NOT IN (
                        WITH RECURSIVE needed(id) AS (
                            SELECT id FROM packages WHERE explicit OR {LISTED}
                            UNION SELECT child FROM links JOIN needed ON parent = needed.id WHERE types & {}
                        ) SELECT id FROM needed)",
                    types.bits()
                );
                (condition, Some(serde_json::json!(more_roots).to_string()))
            }
        }
    }
}

impl Tables<'_> {
    pub fn row(&self, hash: &str) -> Result<Option<Row>> {
        let mut query = self.sql.prepare_cached("SELECT place, explicit FROM packages WHERE hash = ?1")?;
        Ok(query.query_row([hash], |row| Ok(Row { place: row.get(0)?, explicit: row.get(1)? })).optional()?)
    }

    /// What SQLite finds wrong with its own file.
    pub fn faults(&self) -> Result<Vec<String>> {
        let mut check = self.sql.prepare("SELECT * FROM pragma_integrity_check WHERE integrity_check != 'ok'")?;
        Ok(check.query_map([], |row| row.get(0))?.try_collect()?)
    }

    pub fn names(&self) -> Result<Vec<Name>> {
        let mut query = self.sql.prepare("SELECT DISTINCT name FROM packages WHERE state != 'absent' ORDER BY name")?;
        Ok(query.query_map([], |row| row.get::<_, String>(0).map(Name::from))?.try_collect()?)
    }

    /// The chosen packages, less the absent ones, sorted by hash.
    pub fn select(&mut self, selection: Selection) -> Result<Vec<Install>> {
        self.select_with(selection, Self::assemble)
    }

    /// The same, but that their dependencies may lack dependencies of their own.
    pub fn select_outlines(&mut self, selection: Selection) -> Result<Vec<Install>> {
        let mut bare: FxHashMap<i64, Arc<Node>> = FxHashMap::default();
        self.select_with(selection, |tables, _, record| {
            unpack(record, |id| match bare.entry(id) {
                Entry::Occupied(known) => Ok(Some(known.get().clone())),
                Entry::Vacant(slot) => Ok(Some(slot.insert(unpack(&tables.packed(id)?, |_| Ok(None))?).clone())),
            })
        })
    }

    fn select_with(
        &mut self,
        selection: Selection,
        mut read: impl FnMut(&mut Self, i64, &[u8]) -> Result<Arc<Node>>,
    ) -> Result<Vec<Install>> {
        let (condition, parameter) = selection.condition();
        let mut query = self.sql.prepare_cached(&format!(
            "SELECT id, record, explicit, installed_at FROM packages WHERE state != 'absent' AND ({condition})"
        ))?;
        let mut rows = query.query(params_from_iter(parameter))?;
        let mut found = Vec::new();
        while let Some(row) = rows.next()? {
            let id = row.get(0)?;
            let node = match self.nodes.get(&id) {
                Some(node) => node.clone(),
                None => read(self, id, row.get_ref(1)?.as_blob()?)?,
            };
            found.push(Install { node, explicit: row.get(2)?, installed_at: row.get(3)?, upstream: None });
        }
        found.sort_unstable_by(|a, b| a.node.hash.cmp(&b.node.hash));
        Ok(found)
    }

    fn packed(&self, id: i64) -> Result<Vec<u8>> {
        (self.sql.prepare_cached("SELECT record FROM packages WHERE id = ?1")?)
            .query_row([id], |row| row.get(0))
            .context(|| format!("the dependency in row {id}"))
    }

    fn node(&mut self, id: i64) -> Result<Arc<Node>> {
        match self.nodes.get(&id) {
            Some(node) => Ok(node.clone()),
            None => self.assemble(id, &self.packed(id)?),
        }
    }

    fn assemble(&mut self, id: i64, record: &[u8]) -> Result<Arc<Node>> {
        let node = unpack(record, |id| self.node(id).map(Some))?;
        self.nodes.insert(id, node.clone());
        Ok(node)
    }

    /// A package other than `hash` whose prefix is at `place`, above it or below it, and that prefix's place.
    pub fn occupant(&mut self, place: &str, hash: &str) -> Result<Option<(Arc<Node>, String)>> {
        let above = place.match_indices('/').map(|(end, _)| &place[..end]).chain([place]).collect_vec();
        // `0` is the character after `/`.
        let query = "SELECT id, place FROM packages WHERE hash != ?1
            AND (place IN (SELECT value FROM json_each(?2)) OR place > ?3 || '/' AND place < ?3 || '0')";
        let found: Option<(i64, String)> = (self.sql.prepare_cached(query)?)
            .query_row([hash, &serde_json::to_string(&above)?, place], |row| row.try_into())
            .optional()?;
        found.map(|(id, place)| Ok((self.node(id)?, place))).transpose()
    }

    /// Records `node` as installed.
    pub fn record(&mut self, node: &Node, receipt: &Receipt) -> Result<()> {
        let was_known = self.id_of(node)?.is_some();
        let id = self.ensure(node)?;
        let change =
            "UPDATE packages SET state = 'installed', place = ?2, explicit = ?3, installed_at = ?4 WHERE id = ?1";
        self.sql.prepare_cached(change)?.execute(params![id, receipt.place, receipt.explicit, receipt.installed_at])?;
        // The hash does not cover what a package provides, so a stub may have said otherwise.
        if was_known {
            let children = self.ensure_children(node)?;
            self.sql.execute("UPDATE packages SET record = ?2 WHERE id = ?1", params![id, pack(node, &children)?])?;
            self.sql.execute("DELETE FROM provides WHERE package = ?1", [id])?;
            self.nodes.remove(&id);
            self.add_relations(id, node, &children)?;
        }
        Ok(())
    }

    /// Records an external, which is `explicit` if it was asked for by name.
    pub fn record_external(&mut self, node: &Node, explicit: bool) -> Result<()> {
        self.sql.execute("UPDATE packages SET explicit = ?2 WHERE id = ?1", params![self.ensure(node)?, explicit])?;
        Ok(())
    }

    fn id_of(&self, node: &Node) -> Result<Option<i64>> {
        let mut query = self.sql.prepare_cached("SELECT id FROM packages WHERE hash = ?1")?;
        Ok(query.query_row([node.hash.as_str()], |row| row.get(0)).optional()?)
    }

    /// The id of `node`'s row. It, and whatever else of its graph has none, is added as a stub.
    fn ensure(&self, node: &Node) -> Result<i64> {
        if let Some(id) = self.id_of(node)? {
            return Ok(id);
        }
        let children = self.ensure_children(node)?;
        let state = if node.external.is_some() { "external" } else { "absent" };
        let id =
            (self.sql.prepare_cached("INSERT INTO packages (hash, name, state, record) VALUES (?1, ?2, ?3, ?4)")?)
                .insert(params![node.hash.as_str(), node.name.as_str(), state, pack(node, &children)?])?;
        self.add_relations(id, node, &children).map(|()| id)
    }

    fn ensure_children(&self, node: &Node) -> Result<Vec<i64>> {
        node.links.iter().map(|link| self.ensure(&link.node)).collect()
    }

    fn add_relations(&self, id: i64, node: &Node, children: &[i64]) -> Result<()> {
        let mut add_link = self.sql.prepare_cached("INSERT OR IGNORE INTO links VALUES (?1, ?2, ?3)")?;
        for (link, child) in node.links.iter().zip(children) {
            add_link.execute(params![id, child, link.types.bits()])?;
        }
        for name in node.provides.keys() {
            self.sql.prepare_cached("INSERT INTO provides VALUES (?1, ?2)")?.execute(params![id, name.as_str()])?;
        }
        Ok(())
    }

    /// Turns `nodes` into stubs, then deletes every stub that is in no remaining graph.
    pub fn forget(&mut self, nodes: &[&Arc<Node>]) -> Result<()> {
        let mut demote = self.sql.prepare(
            "UPDATE packages SET state = iif(state = 'installed', 'absent', state), place = NULL, explicit = FALSE,
                installed_at = NULL WHERE hash = ?1",
        )?;
        for node in nodes {
            demote.execute([node.hash.as_str()])?;
        }
        let mut prune = self.sql.prepare(
            "DELETE FROM packages INDEXED BY stubs
            WHERE place IS NULL AND NOT explicit AND NOT EXISTS (SELECT * FROM links WHERE child = id)",
        )?;
        while prune.execute([])? > 0 {}
        Ok(())
    }
}
