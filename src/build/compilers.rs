//! A package's compilers, and the wrapper's inputs that describe them.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use itertools::Itertools;
use serde::Deserialize;

use super::Builder;
use super::changes::{Changes, path_list};
use super::provided::{attribute, texts};
use super::wrapper::directory::{self, Wrapped};
use super::wrapper::language::Language;
use crate::arch::Target;
use crate::diagnostic::Result;
use crate::error;
use crate::spec::{FlagKind, Node};
use crate::store::Store;

/// The libraries that compilers link programs to unasked.
const RUNTIMES: [&str; 6] = ["libgcc_s.so.1", "libstdc++.so", "libgfortran.so", "libc++.so", "libomp.so", "libimf.so"];

pub struct Compiler<'a> {
    pub language: Language,
    pub package: &'a Node,
    pub program: PathBuf,
}

/// What a compiler's `package.py` says of it.
#[derive(Deserialize)]
pub struct Statement {
    program: Option<PathBuf>,
    linker_arg: Option<String>,
    rpath_arg: Option<String>,
}

/// By language.
pub type Statements = BTreeMap<String, Statement>;

/// The program for `language` in the compiler `package`, unless its recipe knows better.
pub(super) fn usual_program(package: &Node, language: Language, store: &Store) -> Option<PathBuf> {
    Some(match attribute(package, "compilers") {
        Some(programs) if package.vendor().is_some() => {
            store.prefix(package).ok()?.join(programs.get(language.name())?.as_str()?)
        }
        Some(programs) => crate::store::locate_program(package, programs.get(language.name())?.as_str()?).ok()?,
        None => store.prefix(package).ok()?.join("bin").join(language.program_of(&package.name)),
    })
}

/// The compilers that `node` depends on. A language that it does not ask for gets one of them too, if any has a
/// program for it, since build systems often look for more languages than they use.
fn compilers_of<'a>(node: &'a Node, store: &Store, stated: &Statements) -> Result<Vec<Compiler<'a>>> {
    let chosen = |language: Language| {
        node.links.iter().find(|link| link.virtuals.iter().any(|name| name == language.name())).map(|link| &*link.node)
    };
    let compiler = |language: Language, package: &'a Node| {
        let stated = stated.get(language.name()).and_then(|it| it.program.clone());
        let program = stated.or_else(|| usual_program(package, language, store))?;
        Some(Compiler { language, package, program })
    };
    let mut compilers = Vec::new();
    for language in Language::ALL {
        compilers.extend(match chosen(language) {
            Some(package) => Some(compiler(language, package).ok_or_else(|| {
                error!("{} has no compiler for {}", package.label(), language.name())
                    .hint(format!("set extra_attributes:compilers:{} for that external", language.name()))
            })?),
            None => Language::ALL
                .into_iter()
                .filter_map(|other| compiler(language, chosen(other)?))
                .find(|compiler| compiler.program.is_file()),
        });
    }
    Ok(compilers)
}

/// Adds `CC` and its like, and what the wrapper has to know of the compilers. Gives the wrappers' directory.
pub(super) fn describe(
    builder: &Builder,
    node: &Node,
    stated: &Statements,
    changes: &mut Changes,
) -> Result<Option<PathBuf>> {
    let compilers = compilers_of(node, builder.store, stated)?;
    if compilers.is_empty() {
        return Ok(None);
    }
    let home =
        builder.wrapper_home.get_or_init(|| directory::install_program(&builder.config.general.store_root, node));
    let wrapped = compilers.iter().map(|Compiler { language, package, program }| Wrapped {
        language: *language,
        name: language.program_of(&package.name),
        program,
    });
    let wrappers = directory::links_for(home.as_ref().map_err(Clone::clone)?, &wrapped.collect_vec())?;

    let mut runtimes = Vec::new();
    for Compiler { language, package, program } in &compilers {
        let variable = language.variable();
        changes.set(variable, wrappers.join(language.program_of(&package.name)).display());
        changes.set(format!("SPACK_{variable}"), program.display());
        let stated = stated.get(language.name());
        let linker_arg = stated.and_then(|it| it.linker_arg.as_deref()).unwrap_or("-Wl,");
        let rpath_arg = stated.and_then(|it| it.rpath_arg.as_deref()).unwrap_or("-Wl,-rpath,");
        changes.set(format!("SPACK_{variable}_LINKER_ARG"), linker_arg);
        changes.set(format!("SPACK_{variable}_RPATH_ARG"), rpath_arg);
        let target = Target::named(&node.arch.target).and_then(|target| target.flags(&package.name, &package.version));
        changes.set(format!("SPACK_{}", language.target_variable()), target.unwrap_or_default().join(" "));
        runtimes.extend_from_slice(&builder.runtimes.get(program, || Ok(runtime_directories(program)))?);
    }
    changes.set("SPACK_COMPILER_IMPLICIT_RPATHS", path_list(runtimes.iter().unique()));
    let extra = compilers.iter().filter_map(|compiler| attribute(compiler.package, "extra_rpaths")).flat_map(texts);
    changes.set("SPACK_COMPILER_EXTRA_RPATHS", path_list(extra.unique()));
    for kind in FlagKind::ALL {
        changes.set(wrapper_input(kind.name()), flags(kind, node, &compilers));
    }
    Ok(Some(wrappers))
}

pub(super) fn wrapper_input(flag_kind: &str) -> String {
    format!("SPACK_{}", flag_kind.to_uppercase())
}

/// The compiler's configured flags, and then the spec's, which thus win.
fn flags(kind: FlagKind, node: &Node, compilers: &[Compiler]) -> String {
    let is_for = |compiler: &&Compiler| {
        matches!(kind, FlagKind::Cppflags | FlagKind::Ldflags | FlagKind::Ldlibs)
            || compiler.language.flags_variable().eq_ignore_ascii_case(kind.name())
    };
    let configured = compilers.iter().filter(is_for).filter_map(|it| attribute(it.package, "flags")?.get(kind.name()));
    let own = node.flags.get(&kind).map(|words| words.join(" ")).unwrap_or_default();
    let configured = configured.map(|value| texts(value).join(" ")).unique();
    // The solved spec may hold the compiler's flags already.
    let missing = configured.filter(|words| !format!(" {own} ").contains(&format!(" {words} "))).join(" ");
    format!("{missing} {own}").trim().into()
}

/// Where the compiler keeps runtime libraries that the dynamic loader would not find.
pub(super) fn runtime_directories(program: &Path) -> Vec<PathBuf> {
    if program.starts_with("/usr/bin") || program.starts_with("/bin") {
        return Vec::new();
    }
    let directory_of = |library: &str| {
        let answer = Command::new(program).arg(format!("-print-file-name={library}")).stdin(Stdio::null()).output();
        let file = PathBuf::from(String::from_utf8(answer.ok()?.stdout).ok()?.trim());
        // A compiler that lacks the library repeats its bare name.
        Some(file.is_absolute().then_some(file)?.canonicalize().ok()?.parent()?.to_owned())
    };
    let is_searched =
        |path: &PathBuf| ["/lib", "/lib64", "/usr/lib", "/usr/lib64"].iter().any(|it| path.starts_with(it));
    RUNTIMES.into_iter().filter_map(directory_of).filter(|path| !is_searched(path)).unique().collect()
}
