//! Rebuilding the database from the receipts in the prefixes.

use std::path::{Path, PathBuf};

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::layout::STATE_DIR;
use super::receipt::Receipt;
use super::{METADATA_DIR, Store};
use crate::diagnostic::{Context, Result};
use crate::error;
use crate::spec::graph_from_json;
use crate::sys::files;

const GRAPHS_IN_MEMORY: usize = 256;

impl Store {
    /// Replaces the database, whatever state it is in, and gives the number of installed packages.
    pub fn reindex(&self) -> Result<usize> {
        let _lock = self.lock_store()?;
        if !self.held()?.is_empty() {
            return Err(error!("an install is running in this store").hint("try again when it has finished"));
        }
        self.undo_killed_overwrites()?;
        if !files::entries(&self.layout.replaced())?.is_empty() {
            return Err(error!("the processes of an interrupted overwrite are still running in this store")
                .hint("try again when they have ended"));
        }
        let mut receipts = Vec::new();
        self.find_receipts(&self.layout.root, &mut receipts)?;
        // The search follows no link and stops at any `.spack`, but the locks name the prefixes beyond those.
        let found: FxHashSet<_> = receipts.iter().map(|it| self.layout.root.join(&it.place)).collect();
        for (prefix, _) in self.claimed_prefixes().unwrap_or_default() {
            let receipt = if found.contains(&prefix) { None } else { Receipt::found_in(&prefix).ok().flatten() };
            receipts.extend(receipt.filter(|it| self.layout.root.join(&it.place) == prefix));
        }
        // Should a package be there twice, the newer prefix counts.
        receipts.sort_by_key(|receipt| receipt.installed_at);

        let mut recorded = FxHashMap::default();
        self.database.replace(|tables| {
            let read = |some: &[Receipt]| some.par_iter().map(|it| it.node(&self.layout.root)).collect::<Vec<_>>();
            for (receipt, node) in receipts.iter().zip(receipts.chunks(GRAPHS_IN_MEMORY).flat_map(read)) {
                match node {
                    Ok(node) => {
                        tables.record(&node, receipt)?;
                        if let Some(older) = recorded.insert(&receipt.hash, &receipt.place) {
                            self.reporter.warn(error!("left out {older}: {} is a newer install of it", receipt.place));
                        }
                    }
                    Err(error) => {
                        let remedy = "to get it back, install it again and then run: rpm-spack verify --repair";
                        self.reporter.warn(error.during(format!("left out {}", receipt.place)).hint(remedy));
                    }
                }
            }
            let externals = files::entries(&self.layout.externals())?;
            for path in externals.iter().filter(|path| path.extension().is_some_and(|end| end == "json")) {
                let node = graph_from_json(&files::read_text(path)?);
                tables.record_external(&*node.context(|| format!("cannot read {}", path.display()))?, true)?;
            }
            Ok(())
        })?;
        Ok(recorded.len())
    }

    /// Projections put prefixes at any depth, so this descends until it meets one.
    pub(super) fn find_receipts(&self, directory: &Path, receipts: &mut Vec<Receipt>) -> Result<()> {
        let read = |path: PathBuf| {
            let is_directory = path.symlink_metadata().is_ok_and(|it| it.is_dir()) && !path.ends_with(STATE_DIR);
            is_directory.then(|| (path.join(METADATA_DIR).exists().then(|| Receipt::found_in(&path)), path))
        };
        for (found, path) in files::entries(directory)?.into_par_iter().filter_map(read).collect::<Vec<_>>() {
            let Some(found) = found else {
                if let Err(error) = self.find_receipts(&path, receipts) {
                    self.reporter.warn(error);
                }
                continue;
            };
            match found {
                Ok(Some(receipt)) if self.layout.root.join(&receipt.place) == path => receipts.push(receipt),
                Ok(Some(receipt)) => {
                    self.reporter.warn(error!("left out {}: it was installed as {}", path.display(), receipt.place));
                }
                Ok(None) => {}
                Err(error) => self.reporter.warn(error.during(format!("left out {}", path.display()))),
            }
        }
        Ok(())
    }
}
