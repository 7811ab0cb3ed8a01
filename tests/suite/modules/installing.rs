//! What `enable` does to installing and uninstalling.

use super::*;
use crate::support::assert_contains;

fn site_with(settings: &str) -> Site {
    let site = Site::new();
    let script = "script = 'mkdir -p $PREFIX/bin; touch $PREFIX/bin/it'";
    site.recipe("clay", &format!("versions = ['1', '2']\n{script}"));
    let export = "run_environment = [{ set = 'KILN_HOME', value = '{prefix}' }]";
    site.recipe("kiln", &format!("versions = ['2']\ndepends = ['clay']\n{export}\n{script}"));
    let settings = format!("hash_length: 0, naming_scheme: '{{name}}/{{version}}', {settings}");
    configure(&site, "arch_folder: false, enable: [tcl]", &settings);
    site
}

#[test]
fn modules_come_and_go_with_their_packages() {
    let site = site_with("defaults: [kiln]");
    site.ok(&["install", "kiln"]);
    assert_eq!(files_in(&site.path("tcl")), ["clay/2", "kiln/2", "kiln/default"]);
    assert_contains(&fs::read_to_string(site.path("tcl/kiln/2")).unwrap(), &["setenv KILN_HOME", "\"clay/2\""]);
    assert!(!site.path("lmod").exists());
    site.ok(&["uninstall", "-y", "kiln"]);
    assert_eq!(files_in(&site.path("tcl")), ["clay/2"]);
    site.ok(&["gc", "-y"]);
    assert_eq!(files_in(&site.path("tcl")), [""; 0]);
}

#[test]
fn a_clash_is_found_before_anything_is_built() {
    let site = site_with("verbose: false");
    site.ok(&["install", "kiln", "^clay@1"]);
    let error = site.fails(&["install", "kiln", "^clay@2"]);
    assert_contains(&error, &["nothing was built", "^clay@1/", "^clay@2/", "-c 'modules:default:enable::[]'"]);
    site.fails(&["find", "clay@2"]);
    site.ok(&["-c", "modules:default:enable::[]", "install", "kiln", "^clay@2"]);
    site.ok(&["uninstall", "-y", "kiln", "^clay@2"]);
    assert_eq!(files_in(&site.path("tcl")), ["clay/1", "kiln/2"]);
}

#[test]
fn a_dependency_gets_its_module_once_it_is_asked_for() {
    let site = site_with("exclude_implicits: true");
    site.ok(&["install", "kiln"]);
    assert_eq!(files_in(&site.path("tcl")), ["kiln/2"]);
    site.ok(&["install", "clay"]);
    assert_eq!(files_in(&site.path("tcl")), ["clay/2", "kiln/2"]);
}

#[test]
fn a_file_made_by_hand_is_left_alone() {
    let site = site_with("verbose: false");
    let path = site.write("tcl/clay/2", "mine");
    assert_contains(&site.run(&["install", "clay"]).stderr, &["is taken", "refresh /"]);
    site.ok(&["uninstall", "-y", "clay"]);
    assert_eq!(fs::read_to_string(path).unwrap(), "mine");
}

#[test]
fn the_newest_default_wins_whatever_the_order_of_installs() {
    let site = site_with("defaults: [clay]");
    let default = || fs::read_link(site.path("tcl/clay/default")).unwrap();
    site.ok(&["install", "clay@2"]);
    site.ok(&["install", "clay@1"]);
    assert_eq!(default(), Path::new("2"));
    site.ok(&["uninstall", "-y", "clay@2"]);
    assert_eq!(default(), Path::new("1"));
}

#[test]
fn a_hidden_module_is_shown_once_it_is_asked_for() {
    let site = site_with("verbose: false");
    configure(&site, "arch_folder: false, enable: [tcl]", "hide_implicits: true, naming_scheme: '{name}/{version}'");
    site.ok(&["install", "kiln"]);
    assert!(site.path("tcl/clay/.modulerc").exists());
    site.ok(&["install", "clay"]);
    assert!(!site.path("tcl/clay/.modulerc").exists());
}

#[test]
fn a_tree_that_holds_recipes_or_settings_is_not_deleted() {
    let site = site_with("verbose: false");
    site.ok(&["install", "clay"]);
    site.write("etc/scope/config.yaml", "");
    for directory in ["site", "etc"] {
        let root = format!("modules:default:roots:tcl:{}", site.path(directory).display());
        let error = site.fails(&["-C", "etc/scope", "-c", &root, "module", "tcl", "refresh", "-y", "--delete-tree"]);
        assert_contains(&error, &["not deleted"]);
    }
}
