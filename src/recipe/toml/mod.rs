//! The TOML recipe format, which `docs/recipes.md` describes.
//!
//! A recipe is flat: each key of the top level holds one entry or a list of them. No table header is ever needed.

mod implied;
mod manifest;
mod relations;
mod rpm;
mod sources;
mod steps;
mod value;
mod variants;

use std::sync::{Arc, LazyLock};

use super::{Build, PatchFile, Recipe};
use crate::diagnostic::Result;
use crate::spec::Name;
pub use manifest::namespace_in;
use value::Document;

#[rustfmt::skip]
const KEYS: &[&str] = &[
    "name", "description", "homepage", "license", "maintainers", "tags",
    "url", "git", "versions", "resources", "patches", "substitutions",
    "variants", "languages", "depends", "conflicts", "requires", "provides",
    "build_system", "subdirectory", "arguments", "build_targets", "install_targets", "serial", "refuse",
    "script", "before_configure", "after_configure", "before_build", "after_build", "before_install", "after_install",
    "build_environment", "run_environment", "dependent_environment", "module_footer", "detect",
    "check", "test_arguments", "test_targets", "skip_tests", "test_timeout", "fail_configure_on", "tests",
];

const MOST_VERSIONS: usize = 10_000;

/// Finds a file in the repository's `patches` directory, and gives it with its SHA-256.
pub type PatchFinder<'a> = &'a dyn Fn(&str) -> Result<(PatchFile, String)>;

/// Reads the recipe for `name` from `text`, which is the content of `file`.
pub fn load(namespace: &Name, name: &str, file: Arc<str>, text: &str, find_patch: PatchFinder) -> Result<Recipe> {
    static ALL_KEYS: LazyLock<Vec<&str>> = LazyLock::new(|| [KEYS, &rpm::KEYS].concat());
    let document = Document::parse(file.clone(), text, &ALL_KEYS)?;
    let root = document.root()?;
    if let Some(written) = root.get("name")
        && written.text()? != name
    {
        return Err(written.error(format!("the file's name makes this package `{name}`")).hint("remove `name`"));
    }
    if let Some(extra) = root.items("versions").nth(MOST_VERSIONS) {
        return Err(extra.error(format!("a recipe can have at most {MOST_VERSIONS} versions")));
    }
    let releases = sources::releases(root, name)?;
    let mut steps = steps::read(root, &releases)?;
    let system = steps.system;
    steps.rpm = rpm::read(root, system, find_patch)?;
    let dependencies = relations::dependencies(root, name, &releases, find_patch, &mut steps.per_version)?;
    let provides = relations::provides(root, name, &releases, &mut steps.per_version)?;
    let mut recipe = Recipe {
        name: name.into(),
        namespace: namespace.clone(),
        files: vec![file],
        description: root.string("description")?.unwrap_or_default().trim().into(),
        homepage: root.string("homepage")?,
        maintainers: root.list("maintainers")?,
        tags: root.list("tags")?,
        licenses: root.values("license")?,
        private_binaries: Vec::new(),
        git: root.string("git")?,
        variants: variants::read(root)?,
        dependencies,
        conflicts: relations::conflicts(root)?,
        requirements: relations::requirements(root)?,
        provides,
        extends: Vec::new(),
        patches: sources::patches(root, find_patch)?,
        resources: sources::resources(root)?,
        releases,
        build: Build::Native(Box::new(steps)),
    };
    if let Some(written) = root.get("build_system") {
        implied::add(&mut recipe, system, written.origin());
    }
    Ok(recipe)
}

/// Whether the recipe in `text` might provide a virtual package, judged without parsing it.
pub fn may_provide(text: &str) -> bool {
    text.contains("provides")
}

/// Whether it might have components, likewise.
pub fn may_have_components(text: &str) -> bool {
    text.contains("components") && text.contains("rpm")
}
