//! Updates, rollbacks and removals.

use super::{KILN, fails, from_view, ok, pottery, read, roots, tool, write_manifest};
use crate::support::assert_contains;

#[test]
fn an_update_moves_one_package_and_can_be_previewed_and_rolled_back() {
    let site = pottery("specs: [kiln, wheel]");
    ok(&site, "install");
    assert_contains(&fails(&site, "env rollback"), &["no earlier generation"]);
    let before = read(&site, "env/rpm-spack.lock");
    tool(&site, "clay", &["3.0", "2.0"], "");
    tool(&site, "kiln", &["3.0", "2.0"], KILN);
    tool(&site, "wheel", &["3.0", "1.0"], "");
    let expected = "change  clay: @2.0 -> @3.0\nrebuild kiln@2.0: because of clay\n";
    assert_eq!(ok(&site, "update clay --dry-run"), expected);
    assert_eq!(read(&site, "env/rpm-spack.lock"), before);
    assert_eq!(ok(&site, "update clay"), expected);
    assert_eq!(from_view(&site, "clay"), "clay 2.0");
    ok(&site, "install");
    assert_eq!(from_view(&site, "clay"), "clay 3.0");
    site.ok(&["gc", "-y"]);
    ok(&site, "env rollback");
    assert_eq!(read(&site, "env/rpm-spack.lock"), before);
    assert_eq!(from_view(&site, "clay"), "clay 2.0");
    ok(&site, "env rollback");
    assert_eq!(from_view(&site, "clay"), "clay 3.0");
}

#[test]
fn a_failed_install_leaves_the_view_and_a_way_back() {
    let site = pottery("specs: [kiln]");
    ok(&site, "install");
    tool(&site, "clay", &["3.0", "2.0"], "");
    ok(&site, "update");
    site.recipe("kiln", "versions = ['3.0']\ndepends = ['clay']\nscript = 'exit 1'");
    ok(&site, "update");
    fails(&site, "install");
    assert_eq!(from_view(&site, "clay"), "clay 2.0");
    ok(&site, "env rollback");
    assert_eq!(roots(&site), ["kiln@2.0~glaze"]);
    assert_contains(&ok(&site, "spec"), &["clay@2.0"]);
}

#[test]
fn removals_spare_an_environment_and_its_previous_generation() {
    let site = pottery("specs: [clay@1.0]");
    ok(&site, "install");
    write_manifest(&site, "specs: [clay@2.0]");
    ok(&site, "install");
    site.ok(&["install", "wheel"]);
    assert_contains(&site.fails(&["uninstall", "-y", "clay@1.0"]), &["is used by", "/env"]);
    site.ok(&["uninstall", "-y", "--all"]);
    assert_eq!(site.ok(&["find", "--format", "{name}{@version}"]), "clay@1.0\nclay@2.0\n");
    ok(&site, "uninstall -y clay");
    assert!(!site.path("env/.spack-env/view/bin/clay").is_symlink());
    std::fs::remove_dir_all(site.path("env")).unwrap();
    site.ok(&["uninstall", "-y", "clay@1.0"]);
}

#[test]
fn gc_spares_what_only_a_lockfile_needs() {
    let site = pottery("specs: [kiln]");
    ok(&site, "install --only dependencies");
    site.ok(&["gc", "-y"]);
    ok(&site, "gc -y");
    assert_eq!(site.ok(&["find", "--format", "{name}"]), "clay\n");
    std::fs::remove_dir_all(site.path("env")).unwrap();
    site.ok(&["gc", "-y"]);
    assert_eq!(site.ok(&["find", "--format", "{name}"]), "");
}

#[test]
fn a_directory_named_by_way_of_a_missing_one_is_not_taken_for_new() {
    let site = pottery("specs: [kiln]");
    assert_contains(&site.fails(&["env", "create", "missing/../env"]), &["already an environment"]);
    let notes = site.write("work/notes", "");
    site.write("bad.yaml", "spack: [");
    site.fails(&["env", "create", "missing/../work", "bad.yaml"]);
    assert!(notes.exists());
}

#[test]
fn a_module_tree_that_holds_the_environment_is_not_deleted() {
    let site = pottery("specs: [clay]\nmodules: {default: {roots: {tcl: .}}}");
    ok(&site, "install");
    assert_contains(&fails(&site, "module tcl refresh -y --delete-tree"), &["not deleted"]);
    assert!(site.path("env/spack.yaml").exists());
}

#[test]
fn logs_are_those_of_the_environments_own_build() {
    let site = pottery("specs: [pot@2.0]");
    let script = "echo firing $VERSION; mkdir $PREFIX/bin; test $VERSION = 1.0";
    site.recipe("pot", &format!("versions = ['2.0', '1.0']\nscript = '{script}'"));
    site.ok(&["install", "pot@1.0"]);
    fails(&site, "install");
    assert_contains(&ok(&site, "logs pot"), &["firing 2.0"]);
}

#[test]
fn removing_all_of_no_specs_succeeds() {
    ok(&pottery("specs: []"), "remove --all");
}

#[test]
fn removing_all_says_what_stays() {
    let site = pottery("specs: [{matrix: [[kiln], [+glaze]]}]");
    assert_contains(&site.run(&super::inside("remove --all")).stderr, &["matrices", "stay"]);
}

#[test]
fn a_damaged_generation_says_how_to_go_on() {
    let site = pottery("specs: [wheel]");
    site.write("env/.spack-env/installed.lock", "x");
    assert_contains(&fails(&site, "install"), &["installed.lock", "delete this file"]);
}

#[test]
fn a_setting_is_not_followed_by_updating_another_package() {
    let site = pottery("specs: [kiln]");
    ok(&site, "concretize");
    write_manifest(&site, "specs: [kiln]\npackages: {clay: {version: ['1.0']}}");
    ok(&site, "update kiln");
    assert_contains(&fails(&site, "install --locked"), &["packages:clay"]);
    ok(&site, "update clay");
    ok(&site, "install --locked");
}

#[test]
fn a_spec_that_cannot_be_solved_is_not_added_by_install() {
    let site = pottery("specs: [wheel]");
    fails(&site, "install --add clay@9");
    ok(&site, "install");
}
