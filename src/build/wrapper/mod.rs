//! The compiler wrapper: this same program, called by a compiler's name.
//!
//! Its inputs are Spack's `SPACK_*` variables, which recipes read and change. It runs for every file that is
//! compiled, so it reads no configuration and opens nothing.

mod arguments;
pub mod directory;
pub mod language;
pub mod patterns;

use std::env;
use std::ffi::{CStr, OsStr, OsString};
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use crate::diagnostic::Error;
use crate::error;
use language::Language;

/// The directories of wrappers that are on a build's `PATH`. Outside a build it is not set.
pub const PATH_VARIABLE: &str = "SPACK_COMPILER_WRAPPER_PATH";

#[derive(Clone, Copy, PartialEq)]
enum Tool {
    Compiler(Language),
    Preprocessor,
    Linker,
}

/// Acts as the compiler wrapper if that is how the program was called.
pub fn run_if_invoked() -> Option<ExitCode> {
    let called = PathBuf::from(env::args_os().next()?);
    let name = called.file_name()?.to_str()?;
    let tool = match name {
        "cpp" => Tool::Preprocessor,
        "ld" => Tool::Linker,
        _ => Tool::Compiler(Language::of_program(name)?),
    };
    let error = exec(tool, name);
    let _ = writeln!(std::io::stderr(), "rpm-spack's {name} wrapper: error: {error}");
    Some(ExitCode::FAILURE)
}

/// Returns only if the real tool cannot be run.
fn exec(tool: Tool, name: &str) -> Error {
    let home = own_directory();
    let program = match tool {
        Tool::Compiler(language) => {
            let chosen = env::var_os(format!("SPACK_{}", language.variable())).filter(|path| !path.is_empty());
            match chosen.map(PathBuf::from).or_else(|| directory::real_compiler(home, language)) {
                Some(program) => program,
                None => {
                    return error!("this build has no compiler for {}", language.name())
                        .hint(format!("add `{}` to the recipe's build dependencies", language.name()));
                }
            }
        }
        _ => name.into(),
    };
    let given: Vec<OsString> = env::args_os().skip(1).collect();
    let mut command = Command::new(&program);
    let wrappers = env::var_os(PATH_VARIABLE);
    match wrappers {
        Some(_) => command.args(arguments::rewrite(tool, &given, &|name| env::var_os(format!("SPACK_{name}")))),
        // An installed package, such as mpicc, remembered our path as its compiler.
        None => command.args(given),
    };
    // The compiler has to find the real linker, and we must not find ourselves.
    if let Some(path) = env::var_os("PATH") {
        let ours: Vec<_> = wrappers.iter().flat_map(env::split_paths).collect();
        let others = env::split_paths(&path).filter(|directory| directory != home && !ours.contains(directory));
        command.env("PATH", env::join_paths(others).unwrap_or_default());
    }
    Error::from(command.exec()).during(format_args!("cannot run {}", program.display()))
}

/// Where the link that was run is. The first argument does not say so when it was found on `PATH`.
fn own_directory() -> &'static Path {
    // SAFETY: Linux always supplies AT_EXECFN, a C string that lasts as long as the process.
    let executed = unsafe { CStr::from_ptr(libc::getauxval(libc::AT_EXECFN) as *const libc::c_char) };
    Path::new(OsStr::from_bytes(executed.to_bytes())).parent().unwrap_or(Path::new("."))
}
