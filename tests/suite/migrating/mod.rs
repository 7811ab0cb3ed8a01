//! Moving in from Spack, and living with other users and a changing machine.

mod doctor;
mod external_modules;
mod old_input;
mod rewriting;
mod spack_trees;
mod upstreams;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::SystemTime;

use rpm_spack::config::Config;
use rpm_spack::event::Silent;
use rpm_spack::sys::dirs::Dirs;

use crate::installing::{output_of, scripted};
use crate::support::{Site, prefix};

/// Adds `kiln`, whose program prints what `library()` in the library of that name gives.
fn kiln_linking(site: &Site, library: &str) {
    let source =
        format!("int printf(const char *, ...), {library}(void); int main() {{ printf(\"%d\", {library}()); }}");
    let script = format!("mkdir $PREFIX/bin; echo '{source}' > kiln.c; $CC kiln.c -l{library} -o $PREFIX/bin/kiln");
    scripted(site, "kiln", &format!("languages = 'c'\ndepends = ['{library}']"), &script);
}

/// Builds `DIRECTORY/lib/libNAME.so`, whose `NAME()` gives 42.
fn library(site: &Site, directory: &str, name: &str, flags: &[&str]) -> PathBuf {
    let source = site.write(&format!("{directory}/lib/{name}.c"), format!("int {name}(void) {{ return 42; }}"));
    let library = source.with_file_name(format!("lib{name}.so"));
    output_of(Command::new("gcc").args(["-shared", "-fPIC", "-o"]).arg(&library).arg(source).args(flags));
    library
}

/// When each file and directory below `root` was last written.
fn snapshot(root: &Path) -> BTreeMap<PathBuf, SystemTime> {
    let paths = walkdir::WalkDir::new(root).into_iter().map(|entry| entry.unwrap().into_path());
    paths.map(|path| (path.clone(), fs::symlink_metadata(path).unwrap().modified().unwrap())).collect()
}

#[track_caller]
fn load(site: &Site, scopes: &[PathBuf]) -> Config {
    Config::load(&Dirs::under(site.path("home")), scopes, &[], &Silent).unwrap_or_else(|error| panic!("{error}"))
}

fn chain(user: &Site, tree: &Path) {
    user.write("home/config/upstreams.yaml", format!("upstreams:\n  site:\n    install_tree: {}\n", tree.display()));
}

/// Declares `name@1.0` as an external in the site's directory of that name, with a recipe that only describes it.
fn external(site: &Site, name: &str) {
    site.recipe(name, "description = 'From a vendor'");
    let entry = format!("{{spec: {name}@1.0, prefix: {}}}", site.path(name).display());
    site.write("home/config/packages.yaml", format!("packages:\n  {name}:\n    externals: [{entry}]\n"));
}
