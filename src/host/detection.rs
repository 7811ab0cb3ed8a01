//! Finding installed software through recipes' own detection. `detection.py` is the other side.

use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, fs};

use itertools::Itertools;
use serde::Deserialize;
use serde_json::{Value, json};

use super::sources::directory_of;
use super::{Failure, General, Host, Reply};
use crate::diagnostic::Result;
use crate::error;
use crate::recipe::{Hosted, Recipe};
use crate::spec::{External, Spec};

/// For all of the programs that one recipe runs.
const PATIENCE: Duration = Duration::from_secs(30);

#[derive(Deserialize)]
pub struct Detected {
    /// In the order of the directories.
    pub found: Vec<(Spec, External)>,
    /// The directories in which the recipe failed, or rejected what it found.
    pub failures: Vec<(String, Failure)>,
}

/// Where to look.
pub struct Directories {
    pub programs: Vec<PathBuf>,
    /// If there are none, those of the dynamic linker.
    pub libraries: Vec<PathBuf>,
}

pub fn detect(host: &mut Host, recipe: &Recipe, hosted: &Hosted, directories: &Directories) -> Result<Reply<Detected>> {
    let own = (&recipe.namespace, directory_of(recipe));
    let (patterns, are_libraries, places) = if hosted.executables.is_empty() {
        (&hosted.libraries, true, &directories.libraries)
    } else {
        (&hosted.executables, false, &directories.programs)
    };
    let places = places.iter().map(|path| path.to_string_lossy()).collect_vec();
    host.set_patience(PATIENCE)?;
    host.call("detection.detect", (own, patterns, are_libraries, places), &General)
}

/// The directories that a file in the form of `/etc/ld.so.conf` lists.
fn listed_in(file: &Path, depth: usize) -> Vec<PathBuf> {
    const DEEPEST: usize = 8;
    let text = fs::read_to_string(file).unwrap_or_default();
    let lines = text.lines().map(|line| line.split('#').next().unwrap_or_default().trim());
    let listed = |line: &str| match line.strip_prefix("include ") {
        Some(pattern) if depth < DEEPEST => {
            let files = glob::glob(&file.with_file_name(pattern.trim()).to_string_lossy()).into_iter().flatten();
            files.flatten().flat_map(|file| listed_in(&file, depth + 1)).collect()
        }
        _ => Vec::from_iter(line.starts_with('/').then(|| line.into())),
    };
    lines.flat_map(listed).collect()
}

fn library_directories() -> Vec<PathBuf> {
    let chosen = env::var_os("LD_LIBRARY_PATH").unwrap_or_default();
    let usual = ["/usr/lib64", "/usr/lib", "/lib64", "/lib"].map(PathBuf::from);
    let all = env::split_paths(&chosen).chain(listed_in(Path::new("/etc/ld.so.conf"), 0)).chain(usual);
    // Where /lib is a link to /usr/lib, the prefix is /usr.
    let resolved = |path: PathBuf| if path.starts_with("/lib") { path.canonicalize().ok() } else { Some(path) };
    let existing = all.filter(|path| path.is_absolute() && path.is_dir() && path.to_str().is_some());
    existing.filter_map(resolved).unique_by(|path| path.canonicalize().ok()).collect()
}

/// Answers `ask("detection.QUESTION", ...)`.
pub(super) fn answer(question: &str, _arguments: Value) -> Result<Value> {
    match question {
        "library_directories" => Ok(json!(library_directories())),
        _ => Err(error!("the recipe host asked `detection.{question}`, which has no answer here")),
    }
}
