//! Views.

use std::process::Command;

use super::{fails, from_view, ok, pottery, read, write_manifest};
use crate::support::assert_contains;

#[test]
fn descriptors_choose_packages_places_and_kinds_of_link() {
    let site = pottery(
        "specs: [kiln, wheel]
view:
  default: {root: ../roots, link: roots, exclude: [wheel]}
  tree: {root: $env/tree, select: [clay], link_type: hardlink, projections: {all: '{name}/{version}'}}",
    );
    ok(&site, "install");
    assert!(site.path("roots/bin/kiln").is_symlink());
    assert!(!site.path("roots/bin/clay").exists() && !site.path("roots/bin/wheel").exists());
    let linked = site.path("env/tree/clay/2.0/bin/clay");
    assert!(linked.is_file() && !linked.is_symlink() && !site.path("env/tree/kiln").exists());
}

#[test]
fn a_clash_is_explained_before_anything_is_built() {
    let site = pottery("specs: [kiln+glaze, kiln~glaze]\nconcretizer: {unify: false}");
    assert_contains(&fails(&site, "install"), &["cannot hold both", "+glaze -> ~glaze", "projection"]);
    assert_eq!(site.ok(&["find", "-H"]), "");
}

#[test]
fn a_view_never_replaces_a_users_files_or_leaves_its_root() {
    let site = pottery("specs: [wheel]\nview: ../mine");
    site.write("mine/thesis", "words");
    assert_contains(&fails(&site, "install"), &["is in the way"]);
    assert_eq!(read(&site, "mine/thesis"), "words");
    write_manifest(&site, "specs: [wheel]\nview: {default: {root: view, projections: {all: '../{name}'}}}");
    assert_contains(&fails(&site, "install"), &["outside the view"]);
}

#[test]
fn a_file_that_two_packages_have_comes_from_the_dependent() {
    let site = pottery("specs: [oven]");
    site.recipe(
        "oven",
        "versions = ['1']\ndepends = ['clay']\nscript = 'mkdir $PREFIX/bin; echo oven > $PREFIX/bin/clay'",
    );
    assert_contains(&site.run(&super::inside("install")).stderr, &["bin/clay: taken from oven@1"]);
    assert_eq!(read(&site, "env/.spack-env/view/bin/clay"), "oven\n");
}

#[test]
fn python_in_a_view_finds_the_views_packages() {
    let ask = "import sys; print(sys.base_prefix, '%d.%d' % sys.version_info[:2])";
    let answer = String::from_utf8(Command::new("python3").args(["-c", ask]).output().unwrap().stdout).unwrap();
    let (prefix, version) = answer.trim().split_once(' ').unwrap();
    let site = pottery(&format!(
        "specs: [py-fire]\npackages:\n  python: {{buildable: false, externals: [{{spec: python@{version}, prefix: {prefix}}}]}}"
    ));
    let packages = format!("$PREFIX/lib/python{version}/site-packages");
    let recipe = |depends, script: String| format!("versions = ['1']\ndepends = {depends}\nscript = '''\n{script}'''");
    let module = |name| format!("mkdir -p {packages} $PREFIX/bin\necho 'heat = 900' > {packages}/{name}.py\n");
    site.recipe("py-heat", &recipe("['python']", module("heat")));
    let program = format!("printf '#!{prefix}/bin/python3\\nimport heat; print(heat.heat)' > $PREFIX/bin/fire");
    site.recipe(
        "py-fire",
        &recipe("['python', 'py-heat']", module("fire") + &program + "\nchmod +x $PREFIX/bin/fire\n"),
    );
    ok(&site, "install");
    assert_eq!(from_view(&site, "fire"), "900");
}

#[test]
fn the_usual_view_stays_in_a_directory_with_a_dollar_sign() {
    let site = pottery("specs: []");
    site.write("a$user/spack.yaml", "spack:\n  specs: [wheel]\n");
    site.ok(&["-e", "./a$user", "install"]);
    assert!(site.path("a$user/.spack-env/view/bin/wheel").exists());
}

#[test]
fn regenerating_mends_a_view_and_never_empties_it() {
    let site = pottery("specs: [wheel]");
    ok(&site, "install");
    for lost in [".spack-env/view/bin/wheel", "rpm-spack.lock", ".spack-env/installed.lock"] {
        std::fs::remove_file(site.path("env").join(lost)).unwrap();
        ok(&site, "env view regenerate");
        assert_eq!(from_view(&site, "wheel"), "wheel 1.0");
    }
}
