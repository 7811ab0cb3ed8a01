//! The environment in which a package is built, whatever kind of recipe it has.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::changes::{Changes, Variables, path_list};
use super::hosted::Session;
use super::provided::{Provided, system_directories};
use super::wrapper::language::Language;
use super::wrapper::{self, patterns};
use super::{Builder, compilers};
use crate::diagnostic::Result;
use crate::spec::{DepTypes, Node};

/// What would make a build depend on the shell that it was started from.
const CLEANED: &str = "CC CXX CCC CPP CXXCPP F77 F90 FC CFLAGS CXXFLAGS CPPFLAGS FFLAGS FCFLAGS LDFLAGS LIBS LDLIBS \
    FLIBS FCLIBS MPICC MPICXX MPIFC MPIF77 MPIF90 LD_LIBRARY_PATH LD_RUN_PATH LD_PRELOAD LIBRARY_PATH CPATH \
    C_INCLUDE_PATH CPLUS_INCLUDE_PATH OBJC_INCLUDE_PATH CMAKE_PREFIX_PATH CMAKE_GENERATOR CMAKE_TOOLCHAIN_FILE \
    PKG_CONFIG_PATH ACLOCAL_PATH PYTHONPATH PYTHONHOME R_HOME R_ENVIRON LUA_PATH LUA_CPATH";

/// What would break the job limit or send files outside the prefix, and so goes even from a dirty environment.
const ALWAYS_CLEANED: [&str; 5] = ["MAKEFLAGS", "GNUMAKEFLAGS", "MFLAGS", "MAKELEVEL", "DESTDIR"];

/// A package that a build can see, and in which ways.
pub struct Visible<'a> {
    pub node: &'a Node,
    pub provided: Arc<Provided>,
    /// Its headers and libraries are used.
    pub linked: bool,
    /// Build systems should find it.
    pub findable: bool,
    /// Its programs are run.
    pub runnable: bool,
    /// A program that is run needs it.
    pub loaded: bool,
}

/// What the build of `node` sees: externals first, and otherwise dependencies before their dependents.
pub(super) fn visible_to<'a>(builder: &Builder, node: &'a Node) -> Result<Vec<Visible<'a>>> {
    let direct = |types: DepTypes| node.links.iter().filter(move |link| link.types.overlaps(types)).map(|it| &it.node);
    let hashes = |nodes: Vec<&'a Arc<Node>>| nodes.into_iter().map(|node| &node.hash).collect::<FxHashSet<_>>();
    let tools = || direct(DepTypes::BUILD | DepTypes::TEST);
    let linked = hashes(Node::closure(direct(DepTypes::LINK), DepTypes::LINK));
    let runnable = hashes(Node::closure(tools(), DepTypes::RUN));
    let loaded = hashes(Node::closure(tools(), DepTypes::LINK_RUN));
    let mut visible = Vec::new();
    for node in Node::closure(direct(DepTypes::ALL), DepTypes::LINK_RUN) {
        let (linked, loaded) = (linked.contains(&node.hash), loaded.contains(&node.hash));
        if linked || loaded {
            let findable = linked || tools().any(|tool| tool.hash == node.hash);
            let runnable = runnable.contains(&node.hash);
            visible.push(Visible { node, provided: builder.provided_by(node)?, linked, findable, runnable, loaded });
        }
    }
    visible.sort_by_key(|it| it.node.external.is_none());
    Ok(visible)
}

/// The prefixes that build systems should search, best first.
pub fn search_prefixes<'a>(visible: &'a [Visible]) -> impl Iterator<Item = &'a Path> {
    visible.iter().rev().filter(|it| it.findable && !it.provided.is_system).map(|it| it.provided.prefix.as_path())
}

/// The changes for a build, in two parts, between which go those of the package's own recipe.
pub struct Environment {
    pub base: Changes,
    pub last: Changes,
}

impl Environment {
    pub fn with(&self, own: &Changes) -> Changes {
        Changes([&self.base, own, &self.last].into_iter().flat_map(|part| part.0.clone()).collect())
    }
}

pub(super) fn assemble(
    builder: &Builder,
    node: &Node,
    visible: &mut [Visible],
    prefix: &Path,
    stage: &Path,
    mut session: Option<&mut Session>,
) -> Result<Environment> {
    let mut base = cleaning(&builder.inherited, builder.config.general.dirty);
    let mut variables = builder.inherited.clone();
    base.apply(&mut variables);
    for (name, value) in crate::store::load_modules(visible.iter().map(|it| it.node), &mut variables)? {
        match value {
            Some(value) => base.set(name, value),
            None => base.unset(name),
        }
    }
    let mut last = Changes::default();
    let stated = session.as_mut().map(|session| session.begin()).transpose()?.unwrap_or_default();
    let wrappers = compilers::describe(builder, node, &stated, &mut base)?;
    if let Some(session) = &mut session {
        session.consult(visible, &base)?;
    }
    let visible = &*visible;
    if let Some(wrappers) = wrappers {
        describe_directories(visible, prefix, &mut base);
        let managed = [stage, &builder.config.general.store_root].into_iter().chain(node.checkout()).collect_vec();
        base.set("SPACK_MANAGED_DIRS", patterns::below(&managed));
        base.set("SPACK_SHORT_SPEC", node.label());
        base.set(wrapper::PATH_VARIABLE, wrappers.display());
        last.prepend_paths("PATH", [wrappers]);
    }
    if let Some(session) = session {
        base.extend(&session.flags()?.0);
    }
    let best_first = |wanted: fn(&Visible) -> bool, paths: fn(&Provided) -> &[PathBuf]| {
        visible.iter().rev().filter(move |it| wanted(it)).flat_map(move |it| paths(&it.provided))
    };
    base.prepend_paths("CMAKE_PREFIX_PATH", search_prefixes(visible));
    base.prepend_paths("PKG_CONFIG_PATH", best_first(|it| it.findable, |it| &it.pkg_config));
    base.prepend_paths("ACLOCAL_PATH", best_first(|it| it.findable, |it| &it.aclocal));
    base.prepend_paths("PATH", best_first(|it| it.runnable, |it| &it.programs));
    for dependency in visible {
        let exports = &dependency.provided.exports;
        if dependency.findable {
            base.extend(&exports.dependents.0);
        }
        if dependency.loaded {
            // A compiler's run environment names the compiler itself, which would bypass the wrapper.
            let names_compiler = |variable: &str| Language::ALL.iter().any(|it| it.variable() == variable);
            base.extend(exports.run.0.iter().filter(|change| !names_compiler(&change.variable)));
        }
    }
    Ok(Environment { base, last })
}

pub(super) fn cleaning(inherited: &Variables, dirty: bool) -> Changes {
    let is_unclean = |name: &str| CLEANED.split(' ').contains(&name) || name.ends_with("_ROOT") && name != "SPACK_ROOT";
    // Another build's compilers, if we were started from inside one.
    let is_wrapper_input = |name: &str| {
        name == wrapper::PATH_VARIABLE
            || Language::ALL.iter().any(|it| name.strip_prefix("SPACK_") == Some(it.variable()))
    };
    let mut changes = Changes::default();
    for name in inherited.keys().filter_map(|name| name.to_str()) {
        if ALWAYS_CLEANED.contains(&name) || is_wrapper_input(name) || !dirty && is_unclean(name) {
            changes.unset(name);
        }
    }
    if !dirty {
        changes.set("LC_ALL", "C");
        changes.set("CONFIG_SITE", "/dev/null");
    }
    changes
}

/// The wrapper's inputs that say where headers and libraries are, and how to link.
fn describe_directories(visible: &[Visible], prefix: &Path, changes: &mut Changes) {
    let own = [prefix.join("lib"), prefix.join("lib64")];
    for (stem, external, own) in [("SPACK_STORE", false, &own[..]), ("SPACK", true, &[])] {
        let linked = visible.iter().rev().filter(|it| it.linked && it.node.external.is_some() == external);
        let libraries = linked.clone().flat_map(|it| &it.provided.libraries);
        changes.set(format!("{stem}_INCLUDE_DIRS"), path_list(linked.flat_map(|it| &it.provided.headers)));
        changes.set(format!("{stem}_LINK_DIRS"), path_list(libraries.clone()));
        changes.set(format!("{stem}_RPATH_DIRS"), path_list(own.iter().chain(libraries)));
    }
    changes.set("SPACK_SYSTEM_DIRS", patterns::exactly(system_directories()));
    // Unlike RUNPATH, RPATH wins over LD_LIBRARY_PATH and serves the libraries' own libraries too.
    changes.set("SPACK_DTAGS_TO_ADD", "--disable-new-dtags");
    changes.set("SPACK_DTAGS_TO_STRIP", "--enable-new-dtags");
    keep_werror(None, changes);
}

/// Newer compilers warn of more, which must not break released software. A recipe may keep `all` or the `specific` ones.
pub(super) fn keep_werror(which: Option<&str>, changes: &mut Changes) {
    let kept = match which {
        Some("all") => "-Werror*",
        Some("specific") => "-Werror-*|-Werror=*",
        _ => "",
    };
    changes.set("SPACK_COMPILER_FLAGS_KEEP", kept);
    changes.set("SPACK_COMPILER_FLAGS_REPLACE", "-Werror-|-Wno-error= -Werror|-Wno-error");
}
