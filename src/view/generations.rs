//! Making a view's next tree beside the one in use, and switching to it.
//!
//! `._NAME/KEY` is a finished tree. `._NAME/KEY.json` says what using it changes in a shell, and outlives the
//! tree, since a shell may still have to undo that. Spack's trees in the same directory have no such file.

use std::fs;
use std::os::unix::fs::{MetadataExt, symlink};
use std::path::PathBuf;
use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::FxHashSet;
use sha2::{Digest, Sha256};

use super::tree::Tree;
use super::{Member, View};
use crate::config::Config;
use crate::diagnostic::{Context, Result};
use crate::error;
use crate::event::Reporter;
use crate::runenv::RunEnvironment;
use crate::spec::Node;
use crate::store::Store;
use crate::sys::access::Access;
use crate::sys::files;
use crate::sys::lock::Lock;

/// A file beside the trees, whose content goes into their keys.
const SALT: &str = "salt";

impl View {
    fn generations(&self) -> PathBuf {
        self.root.with_file_name(format!("._{}", self.root.file_name().unwrap_or_default().display()))
    }

    fn current(&self) -> Option<PathBuf> {
        let target = fs::read_link(&self.root).ok()?;
        let generations = self.generations();
        (target.parent()?.file_name() == generations.file_name()).then_some(generations.join(target.file_name()?))
    }

    /// The file that holds the [`RunEnvironment`] of the packages that the view now has.
    pub fn run_environment_file(&self) -> Option<PathBuf> {
        Some(self.current()?.with_extension("json")).filter(|file| file.exists())
    }

    /// Makes the next switch build a new tree, whatever trees there are.
    pub fn distrust(&self, access: &Access) -> Result<()> {
        let Some(file) = self.run_environment_file() else { return Ok(()) };
        files::write_atomically_with(access, &self.generations().join(SALT), file.as_os_str().as_encoded_bytes())
    }

    /// Fails if making the view would destroy something that is not a view.
    pub fn check_root(&self) -> Result<()> {
        let is_free = match fs::symlink_metadata(&self.root) {
            Ok(found) if found.is_dir() => files::entries(&self.root)?.is_empty(),
            Ok(_) => self.current().is_some(),
            Err(_) => true,
        };
        if is_free {
            return Ok(());
        }
        Err(error!("{} is in the way of the view `{}`", self.root.display(), self.name)
            .at(self.place.clone())
            .hint("move it away, or give the view another root"))
    }

    /// Makes the view hold what is installed of `roots`. Gives whether that changed it.
    pub fn switch_to(
        &self,
        roots: &[Arc<Node>],
        store: &Store,
        config: &Config,
        reporter: &dyn Reporter,
    ) -> Result<bool> {
        self.check_root()?;
        let mut members = Vec::new();
        for member in self.members(roots)? {
            if store.is_installed(&member.node)? {
                members.push((store.prefix(&member.node)?, member));
            }
        }
        let changes = serde_json::to_vec(&self.run_environment(&members, store, config)?)?;
        let (directory, key) = (self.generations(), self.key(&members, &changes)?);
        let tree = directory.join(&key);
        if self.current().as_ref() == Some(&tree) && tree.is_dir() {
            return Ok(false);
        }
        let access = &config.general.permissions.shared;
        let _lock = Lock::exclusive_among(access, &directory.join("lock"), "the view", reporter)?;
        let draft = directory.join("draft");
        files::remove_tree(&draft)?;
        if !tree.is_dir() {
            let made = Tree::make(self, &draft, &members, store, &config.general.permissions, reporter);
            made.inspect_err(|_| drop(files::remove_tree(&draft)))?;
            files::write_atomically_with(access, &tree.with_extension("json"), &changes)?;
            files::rename(&draft, &tree)?;
        }
        let previous = self.current();
        let target = PathBuf::from(directory.file_name().unwrap_or_default()).join(key);
        symlink(target, &draft).context(|| format!("cannot create {}", draft.display()))?;
        if !self.root.is_symlink() && self.root.is_dir() {
            fs::remove_dir(&self.root).context(|| format!("cannot replace {}", self.root.display()))?;
        }
        files::rename(&draft, &self.root)?;
        // The tree before stays, for the programs that are running from it and for a rollback.
        for old in files::entries(&directory)? {
            if old != tree && Some(&old) != previous.as_ref() && old.is_dir() && old.with_extension("json").exists() {
                files::remove_tree(&old).unwrap_or_else(|error| reporter.warn(error));
            }
        }
        Ok(true)
    }

    /// Covers all that goes into a tree. A package that was overwritten has a new directory.
    fn key(&self, members: &[(PathBuf, Member)], changes: &[u8]) -> Result<String> {
        let mut digest = Sha256::new_with_prefix(format!("{:?} {:?}", self.root, self.link_type));
        digest.update(changes);
        // There is none until `distrust` writes it.
        digest.update(fs::read(self.generations().join(SALT)).unwrap_or_default());
        for (prefix, member) in members {
            let found = fs::metadata(prefix).context(|| format!("cannot read {}", prefix.display()))?;
            digest.update(format!("{prefix:?} {:?} {} {}\n", member.directory, found.ino(), found.mtime()));
        }
        Ok(data_encoding::HEXLOWER.encode(&digest.finalize()[..12]))
    }

    fn run_environment(&self, members: &[(PathBuf, Member)], store: &Store, config: &Config) -> Result<RunEnvironment> {
        let inspections = &config.modules.prefix_inspections;
        let mut whole = RunEnvironment::default();
        let nodes = members.iter().map(|(_, member)| member.node.clone()).collect_vec();
        let inside: FxHashSet<_> = nodes.iter().map(|node| &node.hash).collect();
        let mut order = Node::closure(&nodes, crate::spec::DepTypes::LINK_RUN);
        order.retain(|node| node.external.is_some() || inside.contains(&node.hash));
        order.sort_by_key(|node| node.external.is_none());
        for node in order {
            let prefix = crate::runenv::prefix_of(node, store)?;
            let (found, own) = crate::runenv::of_package(node, prefix.as_deref(), store, inspections)?;
            whole.changes.0.extend(found.0.into_iter().chain(own.0));
            whole.modules.extend(node.external.iter().flat_map(|it| it.modules.iter().flatten().cloned()));
        }
        let moved = |(prefix, member): &(PathBuf, Member)| (prefix.clone(), self.root.join(&member.directory));
        whole.relocate(&members.iter().map(moved).collect_vec());
        // Most packages now say the same, and only the last to say it matters.
        let latest_first = whole.changes.0.drain(..).rev();
        let mut changes =
            latest_first.unique_by(|it| (it.action as u8, it.variable.clone(), it.value.clone())).collect_vec();
        changes.reverse();
        whole.changes.0 = changes;
        whole.modules = whole.modules.into_iter().unique().collect();
        Ok(whole)
    }
}
