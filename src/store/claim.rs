//! The one way into the store: lock, clear leftovers, populate, sync, then the row.

use std::fs;
use std::os::fd::{AsFd, BorrowedFd};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::layout::key;
use super::manifest::{self, MANIFEST};
use super::receipt::{RECEIPT, Receipt, SPEC};
use super::{Digests, METADATA_DIR, Store};
use crate::diagnostic::{Context, Error, Result};
use crate::error;
use crate::spec::{Node, graph_to_json};
use crate::sys::access::Access;
use crate::sys::files;
use crate::sys::lock::Lock;

/// The sole right to fill one prefix. Dropping it uncommitted removes what was written and restores what it replaced.
pub struct Claim {
    pub digests: Digests,
    store: Store,
    node: Arc<Node>,
    place: String,
    prefix: PathBuf,
    was_explicit: bool,
    /// Whether there is nothing left to undo.
    settled: bool,
    lock: Lock,
}

impl Store {
    /// Locks the prefix and leaves it empty. Nothing if it turns out to be installed and `overwrite` is off.
    pub fn claim(&self, node: &Arc<Node>, overwrite: bool) -> Result<Option<Claim>> {
        if node.external.is_some() {
            return Err(error!("{} is external, and cannot be installed", node.label()));
        }
        if let Some(upstream) = self.upstream_of(node)? {
            let theirs = error!("{} is installed in the upstream {upstream}, which is never written", node.label());
            return if overwrite {
                Err(theirs.hint("for a copy of your own, leave that upstream out"))
            } else {
                Ok(None)
            };
        }
        let place = self.place_of(node)?;
        let prefix = self.layout.root.join(&place);
        let lock = self.lock_prefix(&place, node)?;
        if !self.is_here(node)? {
            self.take_over(node, &place)?;
        }
        let installed = self.row(node)?.filter(|row| row.place.is_some());
        if installed.is_some() && !overwrite {
            return Ok(None);
        }
        if installed.is_some() {
            self.move_aside(&place)?;
        }
        let was_explicit = installed.is_some_and(|row| row.explicit);
        let claim = Claim {
            digests: Digests::default(),
            store: self.clone(),
            node: node.clone(),
            place,
            prefix,
            was_explicit,
            settled: false,
            lock,
        };
        rustix::io::pwrite(&claim.lock, claim.place.as_bytes(), 0).context(|| "cannot write in the store")?;
        self.mark_unfinished(&claim.place)?;
        claim.prefix.parent().map_or(Ok(()), |parent| self.layout.shared().create_dirs(parent))?;
        claim.access().create_dirs(&claim.prefix)?;
        claim.access().apply(&claim.prefix)?;
        Ok(Some(claim))
    }

    /// Every prefix that was ever claimed here, installed or not, and the path of its lock.
    pub fn claimed_prefixes(&self) -> Result<Vec<(PathBuf, PathBuf)>> {
        let read = |lock: PathBuf| Ok((self.layout.root.join(files::read_text(&lock)?), lock));
        files::entries(&self.layout.locks())?.into_iter().map(read).collect()
    }

    pub(super) fn require_writable(&self) -> Result<()> {
        if self.layout.is_writable() {
            return Ok(());
        }
        Err(error!("the store {} is read-only for you", self.layout.root.display())
            .hint("for a store of your own, set config:install_tree:root"))
    }

    /// Locks a prefix, and undoes any overwrite of it that was killed.
    pub(super) fn lock_prefix(&self, place: &str, node: &Node) -> Result<Lock> {
        self.require_writable()?;
        self.database.create()?;
        let path = self.layout.locks().join(key(place));
        let lock = Lock::exclusive_among(self.layout.shared(), &path, &node.label(), &*self.reporter)?;
        self.restore(place)?;
        Ok(lock)
    }

    /// Deals with whatever is at `place` for a package that has no row, and touches nothing that is not ours.
    fn take_over(&self, node: &Arc<Node>, place: &str) -> Result<()> {
        let prefix = self.layout.root.join(place);
        let clash = |obstacle: String| -> Error {
            error!("cannot install {} in {}: {obstacle}", node.label(), prefix.display())
                .hint("remove that, or put {hash} in config:install_tree:projections")
        };
        if let Some((other, there)) = self.database.read(|tables| tables.occupant(place, &node.hash))? {
            return Err(clash(format!("{} is installed in {}", other.label(), self.layout.root.join(there).display())));
        }
        let unreadable =
            |error: Error| error.hint(format!("if that file is damaged, remove {} and try again", prefix.display()));
        match Receipt::read(&self.layout.root, place).map_err(unreadable)? {
            // An install was killed with only the row left to write.
            Some(receipt) if receipt.hash == node.hash => {
                self.database.write(|tables| tables.record(node, &receipt))?;
                files::remove_tree(&self.unfinished_mark(place))
            }
            Some(receipt) => Err(clash(format!("it holds the package /{}", receipt.hash))),
            None if self.unfinished_mark(place).is_symlink() || place.contains(node.hash.as_str()) => {
                files::remove_tree(&prefix)
            }
            None if files::entries(&prefix)?.is_empty() => Ok(()),
            None => Err(clash("it holds files that rpm-spack did not put there".into())),
        }
    }

    pub(super) fn unfinished_mark(&self, place: &str) -> PathBuf {
        self.layout.unfinished().join(key(place))
    }

    pub(super) fn mark_unfinished(&self, place: &str) -> Result<()> {
        let mark = self.unfinished_mark(place);
        self.layout.shared().create_dirs(&self.layout.unfinished())?;
        files::remove_tree(&mark)?;
        std::os::unix::fs::symlink(place, &mark).context(|| format!("cannot create {}", mark.display()))
    }

    fn aside(&self, place: &str) -> PathBuf {
        self.layout.replaced().join(key(place))
    }

    fn move_aside(&self, place: &str) -> Result<()> {
        let prefix = self.layout.root.join(place);
        // An overwrite is also how a prefix that was deleted by hand comes back.
        if !prefix.exists() {
            return Ok(());
        }
        self.mark_unfinished(place)?;
        files::sync(&self.layout.unfinished())?;
        self.layout.shared().create_dirs(&self.layout.replaced())?;
        files::let_owner_write(&prefix);
        files::rename(&prefix, &self.aside(place))
    }

    /// Puts back the prefix that an overwrite moved aside, if there is one. Needs the prefix's lock.
    fn restore(&self, place: &str) -> Result<bool> {
        let (aside, prefix) = (self.aside(place), self.layout.root.join(place));
        if !aside.exists() {
            return Ok(false);
        }
        files::remove_tree(&prefix)?;
        files::rename(&aside, &prefix)?;
        files::remove_tree(&self.unfinished_mark(place))?;
        Ok(true)
    }

    /// Restores every prefix whose overwrite has no process left.
    pub(super) fn undo_killed_overwrites(&self) -> Result<()> {
        for aside in files::entries(&self.layout.replaced())? {
            let key = aside.file_name().unwrap_or_default();
            if let Some(_lock) = Lock::if_free(&self.layout.locks().join(key))?
                && let Ok(place) = fs::read_link(self.layout.unfinished().join(key))
                && self.restore(&place.to_string_lossy())?
            {
                let prefix = self.layout.root.join(place);
                self.reporter.note(format!("restored {} after an interrupted overwrite", prefix.display()));
            }
        }
        Ok(())
    }
}

impl Claim {
    pub fn prefix(&self) -> &Path {
        &self.prefix
    }

    /// Where the prefix that is being overwritten waits meanwhile.
    pub fn replaced(&self) -> Option<PathBuf> {
        Some(self.store.aside(&self.place)).filter(|aside| aside.exists())
    }

    fn access(&self) -> &Access {
        self.store.settings.permissions.of(&self.node.name)
    }

    /// For the build's processes to inherit.
    pub fn lock(&self) -> BorrowedFd<'_> {
        self.lock.as_fd()
    }

    /// Sets permissions, writes the spec and manifest, syncs the prefix, and only then records the package.
    pub fn commit(mut self, explicit: bool) -> Result<()> {
        let store = self.store.clone();
        let metadata = self.prefix.join(METADATA_DIR);
        files::create_dirs(&metadata)?;
        // A build may have copied these from another prefix, or linked to them.
        [RECEIPT, MANIFEST, SPEC].iter().try_for_each(|name| files::remove_tree(&metadata.join(name)))?;
        let spec = metadata.join(SPEC);
        fs::write(&spec, graph_to_json(&self.node)).context(|| format!("cannot write {}", spec.display()))?;
        self.access().apply_to_tree(&self.prefix)?;
        let mut written = manifest::write(&self.prefix, self.access(), &self.digests)?;
        written.extend(self.prefix.ancestors().take_while(|it| it.starts_with(&store.layout.root)).map(PathBuf::from));

        let receipt = Receipt {
            hash: self.node.hash.clone(),
            place: self.place.clone(),
            explicit: explicit || self.was_explicit,
            installed_at: jiff::Timestamp::now().as_second(),
        };
        receipt.write(&store.layout.root, self.access(), written)?;
        // An overwritten package has had its row all along, so giving up the old prefix is what commits it.
        let replaced = store.discard(&store.aside(&self.place))?;
        self.settled = replaced.is_some();
        store.database.write(|tables| tables.record(&self.node, &receipt))?;
        self.settled = true;
        files::remove_tree(&store.unfinished_mark(&self.place))?;
        store.empty_trash(replaced);
        Ok(())
    }

    /// Gives up, and leaves what was written for the user to look at, until the next install or `gc`.
    /// A failed overwrite still gets its good prefix back.
    pub fn keep(mut self) {
        self.settled = !self.store.aside(&self.place).exists();
    }

    fn undo(&self) -> Result<()> {
        if !self.store.restore(&self.place)? {
            self.store.remove_unfinished(&self.place)?;
        }
        Ok(())
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        let layout = &self.store.layout;
        // Installed packages may name a wrapper as their compiler.
        if layout.wrappers().exists()
            && let Err(error) = layout.shared().apply_to_tree(&layout.wrappers())
        {
            self.store.reporter.warn(error);
        }
        if !self.settled
            && let Err(error) = self.undo()
        {
            self.store.reporter.warn(error.during(format!("cannot clean up after {}", self.node.label())));
        }
    }
}
