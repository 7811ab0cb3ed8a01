//! `doctor`, after the machine has changed under installed packages.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use super::{external, kiln_linking, library, scripted};
use crate::support::{Site, assert_contains};

/// `vase` runs `kiln`, which links the external `water`. `brick` needs nothing.
fn installed(link_flags: impl Fn(&Site) -> Vec<String>) -> Site {
    let site = Site::new();
    external(&site, "water");
    library(&site, "water", "water", &link_flags(&site).iter().map(String::as_str).collect::<Vec<_>>());
    kiln_linking(&site, "water");
    scripted(&site, "vase", "depends = [{ spec = 'kiln', type = 'run' }]", "touch $PREFIX/vase");
    scripted(&site, "brick", "", "touch $PREFIX/brick");
    site.ok(&["install", "vase", "brick"]);
    assert_eq!(site.ok(&["doctor"]), "");
    site
}

#[track_caller]
fn assert_breaks_kiln_and_vase(site: &Site, causes: &[&str]) {
    let run = site.run(&["doctor"]);
    assert_eq!(run.status, 1);
    assert_contains(&run.stdout, &[causes, &["breaks kiln@1.0/", "breaks vase@1.0/"]].concat());
    assert_eq!(site.run(&["doctor", "-H"]).stdout, site.ok(&["find", "-H", "kiln", "vase"]));
    site.ok(&["doctor", "brick"]);
}

#[test]
fn a_vanished_external_is_named_with_all_that_it_breaks_and_a_solve_warns() {
    let site = installed(|_| Vec::new());
    fs::remove_dir_all(site.path("water")).unwrap();
    assert_breaks_kiln_and_vase(&site, &["the external water@1.0 is gone", "libwater.so is not found", "bin/kiln"]);

    let run = site.run(&["spec", "vase"]);
    assert_eq!(run.status, 0, "{}", run.stderr);
    assert_contains(&run.stderr, &["packages.yaml:3", "water@1.0 is gone", "rpm-spack doctor"]);
}

#[test]
fn a_library_that_lost_a_symbol_version_is_found() {
    let versioned = |site: &Site, version: &str| {
        format!("-Wl,--version-script={}", site.write("map", format!("{version} {{ *; }};")).display())
    };
    let site = installed(|site| vec![versioned(site, "WATER_1")]);
    library(&site, "water", "water", &[&versioned(&site, "WATER_2")]);
    assert_breaks_kiln_and_vase(&site, &["libwater.so lacks the symbol version WATER_1"]);
}

#[test]
fn a_library_that_only_an_external_needs_is_found() {
    let site = installed(|site| {
        let salt = library(site, "sea", "salt", &[]).with_file_name("").display().to_string();
        vec![format!("-Wl,--no-as-needed,-rpath,{salt},-L{salt},-lsalt")]
    });
    fs::remove_dir_all(site.path("sea")).unwrap();
    assert_breaks_kiln_and_vase(&site, &["libsalt.so is not found"]);
}

#[test]
fn an_upgraded_build_tool_is_named_and_breaks_nothing() {
    let site = Site::new();
    let cmake = |version: &str| {
        let program = site.write("tools/bin/cmake", format!("#!/bin/sh\necho cmake version {version}\n"));
        fs::set_permissions(program, PermissionsExt::from_mode(0o755)).unwrap();
    };
    cmake("3.20.1");
    let entry = format!("{{spec: cmake@3.20.1, prefix: {}}}", site.path("tools").display());
    site.write("home/config/packages.yaml", format!("packages:\n  cmake:\n    externals: [{entry}]\n"));
    scripted(&site, "brick", "depends = [{ spec = 'cmake@3.20.1', type = 'build' }]", "touch $PREFIX/brick");
    site.ok(&["install", "brick"]);
    assert_eq!(site.ok(&["doctor"]), "");
    cmake("3.26.5");
    assert_contains(&site.ok(&["doctor"]), &["cmake@3.20.1 has changed", "now has 3.26.5", "only built 1 install"]);
}
