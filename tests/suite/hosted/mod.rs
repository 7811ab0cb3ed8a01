//! `package.py` repositories: the recipe host, the index and the `repo` command.

mod catalogue;
mod clones;
mod detection;
mod directives;
mod failures;
mod freshness;
mod mirrors;
mod old_recipes;
mod questions;
mod repo_command;
mod reviving;
mod rocm;
mod urls;

use std::fs;
use std::path::PathBuf;
use std::sync::Arc;

use itertools::Itertools;
use rpm_spack::event::Silent;
use rpm_spack::ops::Context;
use rpm_spack::recipe::{Directive, Recipe};
use rpm_spack::repo::Repos;
use rpm_spack::sys::dirs::Dirs;

use crate::support::{Site, edit};

/// A build system of our own, shaped like the catalogue's.
const OVEN: &str = r#"from spack.package import *

class OvenPackage(PackageBase):
    build_system("oven")
    with when("build_system=oven"):
        depends_on("oven", type="build")

@register_builder("oven")
class OvenBuilder(BuilderWithDefaults):
    phases = ("bake", "install")
"#;

/// Writes the repository `namespace`, in a directory of that name, with the build system above.
fn repository(site: &Site, namespace: &str) {
    site.write(&format!("{namespace}/repo.yaml"), format!("repo:\n  namespace: {namespace}\n  api: v2.2\n"));
    site.write(&format!("{namespace}/build_systems/oven.py"), OVEN);
}

/// A site that uses the repository `lab`, which is empty.
fn lab() -> Site {
    let site = Site::new();
    repository(&site, "lab");
    site.ok(&["repo", "add", "lab"]);
    site
}

/// Writes `namespace/name`'s recipe. Its class is on line 3, and `body` starts on line 4.
fn write_recipe(site: &Site, package: &str, bases: &str, body: &str) {
    let (namespace, name) = package.split_once('/').unwrap();
    let class: String = name.split('-').map(|word| word[..1].to_uppercase() + &word[1..]).collect();
    let body = body.trim_matches('\n').lines().map(|line| format!("    {line}\n")).join("");
    let imports =
        format!("import os\nfrom spack.package import *; from spack_repo.{namespace}.build_systems.oven import *");
    let text = format!("{imports}\nclass {class}({bases}):\n{body}    pass\n");
    site.write(&format!("{namespace}/packages/{}/package.py", name.replace('-', "_")), text);
}

/// What the next command would see.
fn context(site: &Site) -> Context {
    Context::new(Dirs::under(site.path("home")), vec![], vec![], Arc::new(Silent)).unwrap()
}

fn repos(site: &Site) -> Repos {
    context(site).repos().unwrap().clone()
}

/// The directory that an environment variable names.
fn outside(variable: &str) -> PathBuf {
    std::path::absolute(std::env::var(variable).unwrap()).unwrap()
}

#[track_caller]
fn recipe(site: &Site, name: &str) -> Arc<Recipe> {
    repos(site).require(name, None).unwrap_or_else(|error| panic!("{error}"))
}

#[track_caller]
fn failure(site: &Site, name: &str) -> String {
    repos(site).require(name, None).expect_err("the recipe loads").to_string()
}

fn versions(site: &Site, name: &str) -> String {
    recipe(site, name).releases.iter().map(|release| &release.version).join(" ")
}

/// Each directive as `show` gives it, with its conditions.
fn shown<T>(directives: &[Directive<T>], show: impl Fn(&T) -> String) -> Vec<String> {
    let line = |directive: &Directive<T>| {
        [show(directive)].into_iter().chain(directive.when.iter().map(|when| format!("if {when}"))).join(" ")
    };
    directives.iter().map(line).collect()
}

/// A line of Python that notes `word`, for [`noted`] to find.
fn noting(site: &Site, word: &str) -> String {
    format!("print({word:?}, file=open({:?}, 'a'), flush=True)", site.path("notes"))
}

/// The words noted since the last call, sorted.
fn noted(site: &Site) -> String {
    let words = fs::read_to_string(site.path("notes")).unwrap_or_default();
    site.write("notes", "");
    words.lines().sorted().join(" ")
}
