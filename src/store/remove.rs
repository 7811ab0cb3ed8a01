//! Taking packages out: the row goes first, and then the prefix, in one step.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::Store;
use super::layout::key;
use crate::diagnostic::{Context, Result};
use crate::error;
use crate::spec::{DepTypes, Node};
use crate::sys::files;
use crate::sys::lock::Lock;

/// How many packages go in one transaction. Each needs a descriptor for its lock.
const BATCH: usize = 128;

impl Store {
    /// Removes `nodes`, dependents first. Without `force`, refuses if anything else needs one at run time.
    /// An external only stops being explicit, and is forgotten once nothing depends on it.
    pub fn uninstall(&self, nodes: &[Arc<Node>], force: bool) -> Result<()> {
        for node in nodes {
            if let Some(upstream) = self.upstream_of(node)? {
                return Err(error!("nothing was uninstalled: {} belongs to the upstream {upstream}", node.label()));
            }
        }
        let lock = self.lock_store()?;
        let held: FxHashSet<_> = self.held()?.into_iter().collect();
        if let Some(node) = nodes.iter().find(|node| held.contains(&node.hash)) {
            return Err(error!("a running install needs {}", node.label()).hint("try again when it has finished"));
        }
        if !force && let Some(dependent) = self.dependents(nodes)?.first() {
            return Err(error!("{} needs a package that was to be removed", dependent.node.label())
                .hint("uninstall that first; to leave it broken, add --force"));
        }
        let trash = self.remove_all(nodes)?;
        drop(lock);
        self.empty_trash(trash);
        Ok(())
    }

    /// Removes those of `nodes` that are still [garbage](Self::garbage), and gives them.
    /// Also removes what killed commands left behind.
    pub fn collect(&self, nodes: &[Arc<Node>], types: DepTypes) -> Result<Vec<Arc<Node>>> {
        if !self.layout.database().exists() {
            return Ok(Vec::new());
        }
        let lock = self.lock_store()?;
        let agreed: FxHashSet<_> = nodes.iter().map(|node| &node.hash).collect();
        let doomed = self.garbage(types, |node| agreed.contains(&node.hash))?;
        self.remove_all(&doomed)?;
        self.sweep_holds()?;
        self.sweep_unfinished()?;
        drop(lock);
        self.empty_trash(files::entries(&self.layout.trash())?);
        Ok(doomed)
    }

    /// Gives what it put in the trash. Needs the store's lock.
    fn remove_all(&self, nodes: &[Arc<Node>]) -> Result<Vec<PathBuf>> {
        let chosen: FxHashSet<_> = nodes.iter().map(|node| &node.hash).collect();
        let mut order = Node::closure(nodes, DepTypes::ALL);
        order.retain(|node| chosen.contains(&node.hash));
        order.reverse();
        let mut trash = Vec::new();
        for batch in order.chunks(BATCH) {
            let mut places = Vec::new();
            for node in batch {
                if let Some(place) = self.row(node)?.and_then(|row| row.place) {
                    places.push((self.lock_prefix(&place, node)?, place));
                }
            }
            // Should this be killed once the rows are gone, the marks lead `gc` to the prefixes.
            places.iter().try_for_each(|(_, place)| self.mark_unfinished(place))?;
            self.database.write(|tables| tables.forget(batch))?;
            self.database.sync()?;
            for node in batch.iter().filter(|node| node.external.is_some()) {
                files::remove_tree(&self.layout.external_record(node))?;
            }
            for (_lock, place) in &places {
                trash.extend(self.discard(&self.layout.root.join(place))?);
                files::remove_tree(&self.unfinished_mark(place))?;
                self.remove_empty_parents(place);
            }
        }
        Ok(trash)
    }

    /// Removes the prefixes that were never recorded, or half uninstalled, and that nobody is working on.
    fn sweep_unfinished(&self) -> Result<()> {
        self.undo_killed_overwrites()?;
        for mark in files::entries(&self.layout.unfinished())? {
            let Ok(place) = fs::read_link(&mark) else { continue };
            let place = place.to_string_lossy();
            if let Some(_lock) = Lock::if_free(&self.layout.locks().join(key(&place)))?
                && mark.is_symlink()
                && !self.layout.replaced().join(key(&place)).exists()
            {
                if self.database.read(|tables| tables.occupant(&place, ""))?.is_some() {
                    files::remove_tree(&mark)?;
                } else {
                    self.remove_unfinished(&place)?;
                }
            }
        }
        Ok(())
    }

    /// Needs the prefix's lock.
    pub(super) fn remove_unfinished(&self, place: &str) -> Result<()> {
        self.empty_trash(self.discard(&self.layout.root.join(place))?);
        files::remove_tree(&self.unfinished_mark(place))
    }

    /// Moves `directory`, if it exists, to the trash, and says where.
    pub(super) fn discard(&self, directory: &Path) -> Result<Option<PathBuf>> {
        if !directory.exists() {
            return Ok(None);
        }
        let trash = self.layout.trash();
        self.layout.shared().create_dirs(&trash)?;
        files::let_owner_write(directory);
        let moved = tempfile::Builder::new().disable_cleanup(true).make_in(&trash, |name| fs::rename(directory, name));
        Ok(Some(moved.context(|| format!("cannot remove {}", directory.display()))?.path().into()))
    }

    /// A failure is only a warning: the package is gone, and the next `gc` tries again.
    pub(super) fn empty_trash(&self, paths: impl IntoIterator<Item = PathBuf>) {
        let failures = paths.into_iter().filter_map(|path| files::remove_tree(&path).err()).collect_vec();
        failures.into_iter().for_each(|error| self.reporter.warn(error));
    }

    /// Stops at the first that is not empty, and leaves all alone while an install may be about to use one.
    fn remove_empty_parents(&self, place: &str) {
        if self.held().is_ok_and(|held| held.is_empty()) {
            let parents = Path::new(place).ancestors().skip(1).filter(|parent| !parent.as_os_str().is_empty());
            let _ = parents.into_iter().try_for_each(|parent| fs::remove_dir(self.layout.root.join(parent)));
        }
    }
}
