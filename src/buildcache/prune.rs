//! Removing from a cache what nobody needs. Spack's files there are left alone.

use std::time::Duration;

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::layout::{Folder, Key, hash_in};
use super::storage::Listed;
use super::{Cache, side_by_side};
use crate::diagnostic::Result;
use crate::error;
use crate::event::Reporter;
use crate::spec::{DepTypes, Node};

/// A blob that no manifest names may belong to a push that has yet to write its manifest.
const GRACE: Duration = Duration::from_secs(3600);

pub struct Pruned {
    /// As `name-version-hash`.
    pub packages: Vec<String>,
    pub blobs: Vec<String>,
}

impl Cache {
    /// Removes blobs that nothing refers to and packages whose archive is gone. If `keep` lists hashes, it also
    /// removes every package but those and what they need to run.
    pub fn prune(&self, keep: Option<&[String]>, dry_run: bool, reporter: &dyn Reporter) -> Result<Pruned> {
        let pruned = self.choose(keep).map_err(|error| self.blame(error))?;
        if dry_run {
            return Ok(pruned);
        }
        let remove = |key: Key| self.storage.remove(key).map_err(|error| self.blame(error.during(key.path())));
        side_by_side(&pruned.packages, |stem| remove(Key::Package(stem)))?;
        if !pruned.packages.is_empty() && self.storage.holds(Key::Index)? {
            self.update_index(reporter)?;
        }
        // The new index may be one that the cache has had before.
        let index = self.index_blob()?.map(|blob| blob.sha256);
        let blobs = pruned.blobs.iter().filter(|name| index.as_ref() != Some(name)).collect_vec();
        side_by_side(&blobs, |name| remove(Key::Blob(name)))?;
        Ok(pruned)
    }

    fn choose(&self, keep: Option<&[String]>) -> Result<Pruned> {
        let stems = self.list(Folder::Packages)?.into_iter().map(|it| it.name).sorted().collect_vec();
        let manifests = side_by_side(&stems, |stem| self.manifest(stem));
        let manifests = manifests
            .map_err(|error| error.hint("nothing was removed; push that package again, or delete the file"))?;
        let unread = manifests.iter().position(Option::is_none);
        let packages = stems.iter().zip(manifests).filter_map(|(stem, manifest)| Some((stem, manifest?))).collect_vec();
        // Only now, since an archive is there before its manifest is.
        let blobs = self.storage.list(Folder::Blobs)?;
        // On S3 a manifest that may not be read seems to be missing, and its archive would pass for unused.
        if let Some(position) = unread.filter(|_| blobs.is_some()) {
            return Err(error!("{} is listed, but cannot be read", Key::Package(&stems[position]).path())
                .hint("nothing was removed; check that you may read it, and try again"));
        }
        let present: Option<FxHashSet<_>> = blobs.as_ref().map(|blobs| blobs.iter().map(|it| &it.name).collect());

        let listed: Option<FxHashSet<_>> = keep.map(|hashes| hashes.iter().map(String::as_str).collect());
        let roots = packages.iter().filter(|(stem, _)| listed.as_ref().is_none_or(|it| it.contains(hash_in(stem))));
        let wanted = Node::closure(roots.map(|(_, manifest)| &manifest.node), DepTypes::LINK_RUN);
        let wanted: FxHashSet<_> = wanted.into_iter().map(|node| &node.hash).collect();
        if wanted.is_empty() && !packages.is_empty() {
            return Err(error!("it has none of the hashes to keep, so nothing was removed").hint("give whole hashes"));
        }
        let (kept, gone): (Vec<_>, Vec<_>) = packages.iter().partition(|(_, manifest)| {
            wanted.contains(&manifest.node.hash)
                && present.as_ref().is_none_or(|it| it.contains(&manifest.archive.sha256))
        });
        let index = self.index_blob()?;
        let used: FxHashSet<_> =
            kept.iter().map(|(_, it)| &it.archive).chain(&index).map(|blob| &blob.sha256).collect();
        let freed: FxHashSet<_> = gone.iter().map(|(_, manifest)| &manifest.archive.sha256).collect();
        let is_old = |blob: &Listed| blob.modified.and_then(|time| time.elapsed().ok()).is_some_and(|age| age > GRACE);
        let unused =
            blobs.iter().flatten().filter(|it| !used.contains(&it.name) && (freed.contains(&it.name) || is_old(it)));
        Ok(Pruned {
            packages: gone.iter().map(|(stem, _)| String::clone(stem)).collect(),
            blobs: unused.map(|blob| blob.name.clone()).collect(),
        })
    }
}
