//! `list`, `info`, `providers`, `dependencies`, `dependents` and `versions`

use itertools::Itertools;

use crate::support::{Site, assert_contains};

fn pottery() -> Site {
    let site = Site::new();
    site.recipe("clay", "description = 'Wet Earth'\nversions = ['1']\ntags = ['raw', 'soft']");
    site.recipe("gas", "versions = ['1', '2']\ntags = 'raw'\nprovides = { spec = 'fuel@2', when = '@2' }");
    site.recipe("wood", "versions = ['1']\nprovides = 'fuel@1'");
    site.recipe("fuel", "description = 'A virtual package can have a recipe that describes it'");
    site.recipe("kiln", "versions = ['1']\ndepends = { spec = 'fuel', type = 'run' }");
    site.recipe(
        "pot",
        "versions = ['1.9', '1.10', 'main', { version = '0.1', deprecated = true }]
        variants = { name = 'fired', default = true, description = 'Hard' }
        depends = ['clay', { spec = 'kiln', type = 'build', when = '+fired' }]",
    );
    site
}

fn words(site: &Site, command: &str) -> String {
    site.ok(&command.split(' ').collect_vec()).lines().join(" ")
}

#[test]
fn list_filters_by_name_description_tag_and_repository() {
    let site = pottery();
    assert_eq!(words(&site, "list -r site"), "clay fuel gas kiln pot wood");
    assert_eq!(words(&site, "list -r site O"), "pot wood");
    assert_eq!(words(&site, "list -r site ?a*"), "gas");
    assert_eq!(words(&site, "list -d earth"), "clay");
    assert_eq!(words(&site, "list -t raw -t soft"), "clay");
    assert_eq!(words(&site, "list -v --count zlib-api"), "1");
    assert_contains(&site.fails(&["list", "-r", "sight"]), &["site, bundled"]);
    let json: serde_json::Value = words(&site, "list --format version_json pot").parse().unwrap();
    assert_eq!(json[0]["latest_version"], "1.10");
    assert_eq!(json[0]["dependencies"]["link"], serde_json::json!(["clay"]));
}

#[test]
fn info_leaves_out_what_the_spec_rules_out() {
    let site = pottery();
    let parts = [
        "Preferred version:\n    1.10\n",
        "Deprecated versions:\n    0.1",
        "fired [true]",
        "kiln [build]  when +fired",
    ];
    assert_contains(&site.ok(&["info", "pot"]), &parts);
    assert!(!site.ok(&["info", "pot~fired"]).contains("kiln"));
    assert_contains(&site.fails(&["info", "mpi"]), &["rpm-spack providers mpi"]);
    assert_contains(&site.fails(&["info", "kilm"]), &["did you mean kiln"]);
}

#[test]
fn providers_and_versions_follow_the_spec() {
    let site = pottery();
    assert_eq!(words(&site, "providers fuel"), "gas@2 wood");
    assert_eq!(words(&site, "providers fuel@2:"), "gas@2");
    assert_contains(&site.fails(&["providers", "clay"]), &["not a virtual package"]);
    assert_eq!(words(&site, "versions pot"), "main 1.10 1.9 0.1");
    assert_eq!(words(&site, "versions pot@1"), "1.10 1.9");
    assert_eq!(site.run(&["versions", "--remote", "pot"]).status, 2);
}

#[test]
fn relatives_are_found_through_virtual_packages() {
    let site = pottery();
    assert_eq!(words(&site, "dependencies pot"), "clay kiln");
    assert_eq!(words(&site, "dependencies pot~fired"), "clay");
    assert_eq!(words(&site, "dependencies -t pot"), "clay gas kiln wood");
    assert_eq!(words(&site, "dependencies -tV pot"), "clay fuel kiln");
    assert_eq!(words(&site, "dependencies -t --deptype build pot"), "clay kiln");
    assert_eq!(words(&site, "dependents wood"), "kiln");
    assert_eq!(words(&site, "dependents -t wood"), "kiln pot");
    assert_eq!(words(&site, "dependents pot"), "");
}

#[test]
fn installed_relatives_are_the_chosen_ones() {
    let site = pottery();
    site.ok(&["install", "kiln", "^wood"]);
    site.ok(&["install", "pot"]);
    let labels = |command| words(&site, command).split(' ').skip(1).step_by(2).join(" ");
    assert_eq!(labels("dependencies -i pot"), "clay@1 kiln@1");
    assert_eq!(labels("dependencies -it pot"), "clay@1 kiln@1 wood@1");
    assert_eq!(labels("dependents -i wood"), "kiln@1");
    assert_eq!(labels("dependents -it wood"), "kiln@1 pot@1.10");
}

#[test]
fn a_namespace_leads_to_the_repository_that_has_the_package() {
    let site = pottery();
    site.write("other/repo.toml", "namespace = 'site'");
    site.write("other/recipes/glaze.toml", "versions = ['1']");
    let (first, second) = (site.path("site"), site.path("other"));
    site.write("home/config/repos.toml", format!("[repos]\nfirst = {first:?}\nsecond = {second:?}\n"));
    site.ok(&["install", "glaze"]);
    assert_contains(&site.fails(&["spec", "bundled.clay"]), &["`bundled` has no package named `clay`", "`site` has"]);
}
