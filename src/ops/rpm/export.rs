//! Installed packages as a repository of RPMs, moved to the directory that they will have on other machines.

use std::ffi::OsString;
use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use itertools::Itertools;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};
use walkdir::WalkDir;

use super::requirements;
use crate::buildcache::Origin;
use crate::config::modules::System;
use crate::diagnostic::{Context as _, Result};
use crate::error;
use crate::modulefile::{Renderer, Tree};
use crate::ops::{Context, modules};
use crate::recipe::applicable;
use crate::recipe::rpm::architecture_of;
use crate::relocate::{Loader, Relocation};
use crate::rpm::dependency::{Capability, EQUAL};
use crate::rpm::evr::Evr;
use crate::rpm::write::{Draft, write_repodata};
use crate::signing::SecretKey;
use crate::spec::{DepTypes, Name, Node};
use crate::store::METADATA_DIR;
use crate::sys::files;

const KEY_FILE: &str = "RPM-GPG-KEY";
const LAUNCHER: &str = "bin/sbang";

pub struct Export {
    pub directory: PathBuf,
    /// Stands for the store on the machines that install them.
    pub root: PathBuf,
    pub key: Option<SecretKey>,
}

struct Packer<'a> {
    context: &'a Context,
    export: &'a Export,
    /// Each package's prefix here and there.
    prefixes: FxHashMap<&'a Name, (PathBuf, PathBuf)>,
    /// The name of each file in each package.
    names: FxHashMap<&'a Name, Vec<OsString>>,
    /// The module files of each package, and of the externals that it needs: their places there, and their text.
    modules: FxHashMap<&'a Name, Vec<(PathBuf, String)>>,
    loader: Loader<'a>,
}

/// `roots` must be installed. Gives the files that were written.
pub fn export(context: &Context, roots: &[Arc<Node>], export: &Export) -> Result<Vec<PathBuf>> {
    let (store, graph) = (context.store()?, Node::closure(roots, DepTypes::LINK_RUN));
    let _hold = store.hold(&roots.iter().collect_vec())?;
    let nodes = graph.iter().copied().filter(|node| node.external.is_none()).collect_vec();
    if nodes.is_empty() {
        return Err(error!("there is nothing to pack: {} is external", roots.iter().map(|it| it.label()).join(", ")));
    }
    let mut prefixes = FxHashMap::default();
    for node in &nodes {
        let here = store.prefix(node)?;
        let place = here.strip_prefix(&context.config.general.store_root).ok().or(here.file_name().map(Path::new));
        prefixes.insert(&node.hash, (here.clone(), export.root.join(unpadded(place.unwrap_or(&here)))));
    }
    let list = |prefix: &Path| WalkDir::new(prefix).into_iter().flatten().map(|it| it.file_name().into()).collect();
    let names = prefixes.par_iter().map(|(&hash, (here, _))| (hash, list(here))).collect();
    let modules = render_modules(context, &graph, roots, &export.root)?;
    let packer = Packer { context, export, prefixes, names, modules, loader: Loader::new(FxHashSet::default())? };

    files::create_dirs(&export.directory)?;
    let scratch = tempfile::tempdir_in(&export.directory)?;
    let pack =
        |node: &&Arc<Node>| packer.pack(node, scratch.path()).context(|| format!("cannot pack {}", node.label()));
    let drafts: Vec<PathBuf> = nodes.par_iter().map(pack).collect::<Result<_>>()?;
    let written = drafts.iter().map(|draft| export.directory.join(draft.file_name().unwrap_or_default())).collect_vec();
    drafts.iter().zip(&written).try_for_each(|(draft, path)| files::rename(draft, path))?;
    if let Some(key) = &export.key {
        files::write_atomically(&export.directory.join(KEY_FILE), key.public().armored()?.as_bytes())?;
    }
    write_repodata(&export.directory, export.key.as_ref())?;
    let externals = graph.iter().filter(|it| it.external.is_some() && it.vendor().is_none() && it.name != "glibc");
    if let Some(names) = Some(externals.map(|it| &it.name).sorted().dedup().join(", ")).filter(|it| !it.is_empty()) {
        context.reporter.note(format!("the other machines need their own {names}, which are externals here"));
    }
    Ok(written)
}

/// Padding is room for the new root, and so no part of the path below it. Its last directory is cut short.
fn unpadded(place: &Path) -> PathBuf {
    let is_padding = |name: &str| "__spack_path_placeholder__".starts_with(name.trim_end_matches('_'));
    place.iter().skip_while(|name| name.to_str().is_some_and(is_padding)).collect()
}

/// For the trees that the configuration enables, or else the default Tcl one.
fn render_modules<'a>(
    context: &Context,
    graph: &[&'a Arc<Node>],
    roots: &[Arc<Node>],
    new_root: &Path,
) -> Result<FxHashMap<&'a Name, Vec<(PathBuf, String)>>> {
    let mut trees = context.config.modules.trees.iter().filter(|settings| settings.enabled).collect_vec();
    if trees.is_empty() {
        trees.push(context.config.modules.tree("default", System::Tcl)?);
    }
    let mut rendered = FxHashMap::<_, Vec<_>>::default();
    for settings in trees {
        let tree = Tree::new(settings, context.store()?, roots)?;
        let set = if settings.set == "default" { String::new() } else { format!("{}-", settings.set) };
        let there = new_root.join(format!("modules/{set}{}", settings.system));
        let (moved, renderer) =
            (Relocation::new([(&tree.root, &there)])?, Renderer::new(&tree, &context.config.general.template_dirs)?);
        modules::require_distinct(&tree, &tree.modules(graph.iter().copied())?)?;
        for node in graph {
            let Some(module) = tree.module(node)? else { continue };
            let text = renderer.render(&module, context.repos()?.recipe_of(node).ok())?;
            let file =
                (there.join(module.path.strip_prefix(&tree.root)?), String::from_utf8(moved.text(text.as_bytes()))?);
            rendered.entry(&node.hash).or_default().push(file);
        }
    }
    Ok(rendered)
}

/// The hash is in the name, so that any number of builds can be installed together.
fn identity(node: &Node) -> Draft {
    Draft {
        name: files::plain_name(&format!("rpm-spack-{}-{}", node.name, node.short_hash())),
        version: files::plain_name(node.version.as_str()).replace('-', "_"),
        release: "1".into(),
        arch: architecture_of(node),
        ..Draft::default()
    }
}

/// The packages that `node` needs directly or through externals, and those externals.
fn nearest(node: &Node) -> Vec<&Arc<Node>> {
    fn direct(node: &Node) -> impl Iterator<Item = &Arc<Node>> {
        node.links.iter().filter(|link| link.types.overlaps(DepTypes::LINK_RUN)).map(|link| &link.node)
    }
    let mut found = direct(node).collect_vec();
    let mut next = 0;
    while let Some(&dependency) = found.get(next) {
        let new = direct(dependency)
            .filter(|it| dependency.external.is_some() && found.iter().all(|known| known.hash != it.hash));
        found.extend(new.collect_vec());
        next += 1;
    }
    found
}

impl Packer<'_> {
    /// Gives the package's file, in `scratch`.
    fn pack(&self, node: &Arc<Node>, scratch: &Path) -> Result<PathBuf> {
        let (settings, stage) = (&self.context.config.general, tempfile::tempdir_in(scratch)?);
        let (graph, (here, there)) = (Node::closure([node], DepTypes::LINK_RUN), &self.prefixes[&node.hash]);
        let staged = |path: &Path| stage.path().join(path.strip_prefix("/").unwrap_or(path));
        let (access, launcher) = (settings.permissions.of(&node.name), settings.store_root.join(LAUNCHER));
        copy_tree(here, &staged(there), access.hides_more_than(&Default::default()))?;
        // It describes the files as they were here.
        for name in ["manifest.json", "install.json"] {
            files::remove_tree(&staged(there).join(METADATA_DIR).join(name))?;
        }
        let (externals, packages): (Vec<_>, Vec<_>) = nearest(node).into_iter().partition(|it| it.external.is_some());
        for (path, text) in externals.into_iter().chain([node]).flat_map(|it| self.modules.get(&it.hash)).flatten() {
            add_shared(&staged(path), text.as_bytes(), 0o644)?;
        }
        let moves = graph.iter().filter_map(|it| self.prefixes.get(&it.hash).cloned());
        let mut moves = moves.chain([(launcher.clone(), self.export.root.join(LAUNCHER))]).collect_vec();
        // The nodes lack the compiler wrappers, which a package may have noted as its compilers.
        let mut compilers = Origin::of(node, self.context.store()?)?.compilers;
        compilers.retain(|_, real| real.is_absolute());
        let elsewhere = Relocation::new(moves.iter().cloned())?;
        for (wrapper, real) in &compilers {
            moves.push((wrapper.clone(), elsewhere.path(real).unwrap_or_else(|| real.clone())));
        }
        let relocation = Relocation::new(moves)?.tolerating(compilers.into_keys().collect());
        let changed = relocation.tree(stage.path())?;
        if let Some((file, text)) = changed.iter().find_map(|(file, outcome)| Some((file, outcome.stuck.as_ref()?))) {
            return Err(error!(
                "{} has a compiled-in path with no room for the longer root",
                file.strip_prefix(staged(there))?.display()
            )
            .detail(text)
            .hint(format!("give --root a directory whose name is no longer than {}", settings.store_root.display()))
            .hint("or install it again with config:install_tree:padded_length set, to leave room"));
        }
        if launcher.exists() {
            add_shared(&staged(&self.export.root.join(LAUNCHER)), &fs::read(&launcher)?, 0o755)?;
        }

        let mut draft = self.describe(node)?;
        for entry in WalkDir::new(staged(&self.export.root)) {
            let source = entry?.into_path();
            let path = Path::new("/").join(source.strip_prefix(stage.path())?);
            if source.is_dir() && !source.is_symlink() && !path.starts_with(there) {
                fs::set_permissions(&source, Permissions::from_mode(0o755))?;
            }
            draft.files.push((path, source));
        }
        draft.group = access.group().map(|group| (there.clone(), group.into()));
        let shipped = graph.iter().flat_map(|it| self.names.get(&it.hash)).flatten().cloned().collect();
        let regular = draft
            .files
            .iter()
            .filter(|(path, source)| path.starts_with(there) && !source.is_symlink() && source.is_file());
        let of_machine: FxHashSet<_> =
            regular.flat_map(|(_, source)| requirements::of_file(source, &shipped, &self.loader)).collect();
        draft.requires = of_machine
            .into_iter()
            .map(Capability::named)
            .chain(packages.iter().map(|it| identity(it).exactly()))
            .collect();

        let path = scratch.join(draft.file_name());
        let mut file = fs::File::create(&path)?;
        access.apply(&path)?;
        draft.write(&mut file, self.export.key.as_ref(), scratch)?;
        file.sync_all()?;
        Ok(path)
    }

    fn describe(&self, node: &Node) -> Result<Draft> {
        let (recipe, draft) = (self.context.repos()?.recipe_of(node).unwrap_or_default(), identity(node));
        let summary = Some(recipe.description.split_whitespace().join(" ")).filter(|text| !text.is_empty());
        let license = Some(applicable(&recipe.licenses, node).join(" AND ")).filter(|text| !text.is_empty());
        let by_name =
            Capability { name: format!("rpm-spack({})", node.name), range: Some((EQUAL, Evr::parse(&draft.version))) };
        Ok(Draft {
            description: format!("{}\n\n{node} /{}", summary.unwrap_or_else(|| node.name.to_string()), node.hash),
            license: license.unwrap_or("Unknown".into()),
            url: recipe.homepage.clone(),
            provides: vec![by_name, Capability::named(format!("rpm-spack(/{})", node.hash))],
            ..draft
        })
    }
}

/// A file that several packages may have, which rpm allows if all have the same.
fn add_shared(path: &Path, content: &[u8], mode: u32) -> Result<()> {
    files::create_dirs(path.parent().unwrap_or(path))?;
    fs::write(path, content)?;
    Ok(fs::set_permissions(path, Permissions::from_mode(mode))?)
}

/// Keeps hard links and dates. Only the owner may write, and unless `is_restricted` all may read, whatever the umask was.
fn copy_tree(from: &Path, to: &Path, is_restricted: bool) -> Result<()> {
    let mut inodes = FxHashMap::<u64, PathBuf>::default();
    for entry in WalkDir::new(from) {
        let source = entry?.into_path();
        let (about, copy) = (fs::symlink_metadata(&source)?, to.join(source.strip_prefix(from)?));
        let mut make = || -> Result<()> {
            if about.is_symlink() {
                return Ok(symlink(fs::read_link(&source)?, &copy)?);
            } else if about.is_dir() {
                fs::create_dir_all(&copy)?;
            } else if let Some(first) = inodes.insert(about.ino(), copy.clone()) {
                return Ok(fs::hard_link(first, &copy)?);
            } else if about.is_file() {
                let mut file = fs::File::create(&copy)?;
                std::io::copy(&mut fs::File::open(&source)?, &mut file)?;
                file.set_modified(about.modified()?)?;
            } else {
                return Ok(());
            }
            let open = if about.is_dir() || about.mode() & 0o100 != 0 { 0o755 } else { 0o644 };
            Ok(fs::set_permissions(
                &copy,
                Permissions::from_mode(if is_restricted { open & (about.mode() | 0o700) } else { open }),
            )?)
        };
        make().context(|| format!("cannot copy {}", source.display()))?;
    }
    Ok(())
}
