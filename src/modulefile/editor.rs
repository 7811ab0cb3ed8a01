//! Changing a module tree while people use it.
//!
//! Each file is renamed into place, dependencies first, and old files go last. Swapping a whole directory would
//! need a rename that NFS and Lustre lack.

use std::collections::BTreeMap;
use std::fs;
use std::io::Write;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::FxHashSet;
use walkdir::WalkDir;

use super::index::{self, Entry, Index};
use super::{Module, Tree, templates};
use crate::config::Permissions;
use crate::diagnostic::{Context, Result};
use crate::error;
use crate::event::Reporter;
use crate::spec::Node;
use crate::sys::access::Access;
use crate::sys::files;
use crate::sys::lock::Lock;

const LOCK: &str = ".rpm-spack.lock";
const DEFAULT: &str = "default";
const TCL_RC_HEADER: &str = "#%Module4.7";

/// A module, and the text of its file.
pub type File = (Arc<Module>, String);

/// Keeps other writers out for as long as it lives.
pub struct Editor<'a> {
    tree: &'a Tree<'a>,
    permissions: &'a Permissions,
    /// Whether the tree's present content is being discarded.
    anew: bool,
    _lock: Lock,
}

impl<'a> Editor<'a> {
    pub fn open(tree: &'a Tree, permissions: &'a Permissions, reporter: &dyn Reporter) -> Result<Self> {
        let _lock = Lock::exclusive_among(&permissions.shared, &tree.root.join(LOCK), "the module tree", reporter)?;
        Ok(Self { tree, permissions, anew: false, _lock })
    }

    /// Adds or replaces `modules`, which come dependencies first and have distinct paths.
    pub fn write(&self, modules: &[File]) -> Result<()> {
        self.write_all(modules).map(drop)
    }

    /// Leaves nothing in the tree but `modules` and the directories in `spared`.
    pub fn replace_all(mut self, modules: &[File], spared: &[&Path]) -> Result<()> {
        self.anew = true;
        let mut written = self.write_all(modules)?;
        written.extend([LOCK, index::FILE].map(|name| self.tree.root.join(name)));
        let kept: FxHashSet<&Path> =
            written.iter().map(|it| &**it).chain(spared.iter().copied()).flat_map(Path::ancestors).collect();
        let mut walk = WalkDir::new(&self.tree.root).min_depth(1).into_iter();
        while let Some(entry) = walk.next().transpose()? {
            let is_stale = !kept.contains(entry.path());
            if entry.file_type().is_dir() && (is_stale || spared.contains(&entry.path())) {
                walk.skip_current_dir();
            }
            if is_stale {
                files::remove_tree(entry.path())?;
            }
        }
        Ok(())
    }

    /// Gives every path that belongs to `modules`.
    fn write_all(&self, modules: &[File]) -> Result<Vec<PathBuf>> {
        let paths: FxHashSet<&Path> = modules.iter().map(|(module, _)| &*module.path).collect();
        for (module, _) in modules {
            if let Some(file) = module.path.ancestors().skip(1).find(|above| paths.contains(above)) {
                let error = error!("{} would be both a module and the directory of {}", file.display(), module.name);
                return Err(error.hint("change one of the two projections"));
            }
        }
        let mut index = if self.anew { Index::default() } else { Index::read(&self.tree.root)? };
        index.entries.retain(|_, entry| !paths.contains(&*entry.path));
        let mut written = Vec::new();
        let mut directories = BTreeMap::<_, Vec<&Module>>::new();
        for (module, text) in modules {
            self.put(&module.path, text, self.permissions.of(&module.node.name))?;
            written.push(module.path.clone());
            directories.entry(directory_of(&module.path)).or_default().push(module);
        }
        for (directory, modules) in directories {
            written.extend(self.set_hidden(directory, modules.iter().map(|it| (it.name.as_str(), it.hidden)))?);
            if modules.iter().any(|module| self.is_a_default(&module.node)) {
                self.choose_default(directory, &modules, &index)?;
                written.push(directory.join(DEFAULT));
            }
        }
        index.entries.extend(modules.iter().map(|(module, _)| (module.node.hash.clone(), module.entry())));
        self.put(&self.tree.root.join(index::FILE), &index.text(), &self.permissions.shared)?;
        Ok(written)
    }

    fn is_a_default(&self, node: &Node) -> bool {
        self.tree.settings.options.defaults.iter().any(|spec| node.satisfies(spec))
    }

    /// Gives the link to the newest match of `defaults`, among `modules` and those that the directory had already.
    fn choose_default(&self, directory: &Path, modules: &[&Module], index: &Index) -> Result<()> {
        let mut candidates: Vec<(Arc<Node>, &PathBuf)> = Vec::new();
        for (hash, Entry { path, .. }) in &index.entries {
            if directory_of(path) == directory && path.is_file() {
                candidates.extend(self.tree.store.with_hash(hash)?.into_iter().map(|node| (node, path)));
            }
        }
        candidates.extend(modules.iter().map(|module| (module.node.clone(), &module.path)));
        let chosen = candidates.iter().filter(|(node, _)| self.is_a_default(node));
        chosen.max_by(|a, b| a.0.version.cmp(&b.0.version)).map_or(Ok(()), |(_, path)| self.set_default(path))
    }

    /// Removes module files, all that refers to them, and the directories that this leaves empty.
    pub fn remove(&self, entries: &[Entry]) -> Result<()> {
        let mut index = Index::read(&self.tree.root)?;
        let mut without_default = Vec::new();
        // The index of a tree that was copied names the files of the original.
        for Entry { path, use_name } in entries.iter().filter(|entry| entry.path.starts_with(&self.tree.root)) {
            let directory = directory_of(path);
            if fs::read_link(directory.join(DEFAULT)).is_ok_and(|target| directory.join(target) == *path) {
                files::remove_tree(&directory.join(DEFAULT))?;
                without_default.push(directory);
            }
            if path.is_file() {
                files::remove_tree(path)?;
            }
            self.set_hidden(directory, [(use_name.as_str(), false)])?;
            let inside = directory.ancestors().take_while(|it| *it != self.tree.root);
            inside.map_while(|it| fs::remove_dir(it).ok()).for_each(drop);
        }
        let gone: FxHashSet<_> = entries.iter().map(|entry| &entry.path).collect();
        index.entries.retain(|_, entry| !gone.contains(&entry.path));
        // The next match of `defaults` takes over.
        without_default.into_iter().try_for_each(|directory| self.choose_default(directory, &[], &index))?;
        self.put(&self.tree.root.join(index::FILE), &index.text(), &self.permissions.shared)
    }

    /// Makes a module file the one that its directory's name alone loads.
    pub fn set_default(&self, path: &Path) -> Result<()> {
        let (directory, target) = (directory_of(path), path.file_name().unwrap_or_default());
        let link = || -> Result<()> {
            tempfile::Builder::new()
                .make_in(directory, |draft| symlink(target, draft))?
                .persist(directory.join(DEFAULT))?;
            self.permissions.shared.apply(&directory.join(DEFAULT))
        };
        link().context(|| format!("cannot make {} the default", path.display()))
    }

    /// Edits the directory's `.modulerc`, keeping the site's own lines, and gives its path if one is left.
    fn set_hidden<'n>(
        &self,
        directory: &Path,
        modules: impl IntoIterator<Item = (&'n str, bool)>,
    ) -> Result<Option<PathBuf>> {
        let path = self.tree.rc_file(directory);
        let old = if !self.anew && path.exists() { files::read_text(&path)? } else { String::new() };
        let mut lines = old.lines().map(String::from).collect_vec();
        for (name, hidden) in modules {
            let line = self.tree.hiding_line(name);
            if !hidden {
                lines.retain(|it| *it != line);
            } else if !lines.contains(&line) {
                lines.extend((lines.is_empty() && !self.tree.is_lmod()).then(|| TCL_RC_HEADER.into()));
                lines.push(line);
            }
        }
        if lines.iter().any(|line| line != TCL_RC_HEADER) {
            self.put(&path, &format!("{}\n", lines.join("\n")), &self.permissions.shared)?;
            return Ok(Some(path));
        }
        if !old.is_empty() {
            files::remove_tree(&path)?;
        }
        Ok(None)
    }

    /// A file that would not change keeps its date, and so stays in the module system's caches.
    fn put(&self, path: &Path, text: &str, access: &Access) -> Result<()> {
        if fs::read(path).is_ok_and(|old| old == text.as_bytes()) {
            return access.apply(path);
        }
        let directory = directory_of(path);
        let nearest = directory.ancestors().find(|it| it.exists());
        if let Some(obstacle) = Some(path).filter(|it| it.is_dir()).or(nearest.filter(|it| !it.is_dir())) {
            if !self.anew {
                let error = error!("{} is in the way of the module file {}", obstacle.display(), path.display());
                return Err(error.hint("refresh the modules with --delete-tree"));
            }
            files::remove_tree(obstacle)?;
        }
        self.permissions.shared.create_dirs(directory)?;
        // Nothing is synced: a refresh makes thousands of files, and can make them again.
        let write = || -> Result<()> {
            let mut draft =
                tempfile::Builder::new().permissions(fs::Permissions::from_mode(0o666)).tempfile_in(directory)?;
            draft.write_all(text.as_bytes())?;
            access.apply(draft.path())?;
            draft.persist(path)?;
            Ok(())
        };
        write().context(|| format!("cannot write {}", path.display()))
    }
}

impl Tree<'_> {
    /// Whether a module is hidden from when its package was only a dependency.
    pub fn is_still_hidden(&self, module: &Module) -> bool {
        let (file, line) = (self.rc_file(directory_of(&module.path)), self.hiding_line(&module.name));
        let is_listed = || fs::read_to_string(&file).is_ok_and(|text| text.lines().any(|it| it == line));
        self.settings.options.hide_implicits && !module.hidden && is_listed()
    }

    fn rc_file(&self, directory: &Path) -> PathBuf {
        directory.join(format!(".modulerc{}", self.extension()))
    }

    fn hiding_line(&self, name: &str) -> String {
        if self.is_lmod() {
            format!("hide_version({})", templates::lua(name))
        } else {
            format!("module-hide --soft --hidden-loaded {}", templates::tcl(name))
        }
    }
}

fn directory_of(path: &Path) -> &Path {
    path.parent().unwrap_or(path)
}
