//! Trees that Spack installed, as upstreams.

use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

use serde_json::{Value, json};

use super::{chain, external, kiln_linking, library, output_of, prefix, scripted, snapshot};
use crate::support::{Site, assert_contains};

fn hash(name: &str) -> String {
    format!("{name:a<32}")
}

/// A node as Spack 0.20 wrote it.
fn node(name: &str, dependencies: &[&str]) -> Value {
    let host = rpm_spack::arch::host();
    let link = |name: &&str| json!({"name": name, "hash": hash(name), "type": ["build", "link"]});
    json!({
        "name": name, "version": "1.0", "namespace": "site", "hash": hash(name), "package_hash": "abc====",
        "arch": {"platform": "linux", "platform_os": host.os, "target": {"name": host.target, "features": ["sse"]}},
        "compiler": {"name": "clang", "version": "15.0.1"},
        "parameters": {"fine": true, "grain": 3, "tint": null, "sizes": [2, 1], "cflags": ["-g", "-O2"], "ldlibs": []},
        "dependencies": dependencies.iter().map(link).collect::<Vec<_>>(),
    })
}

fn record(site: &Site, spec: Value) -> (String, Value) {
    let path = site.path("tree").join(spec["name"].as_str().unwrap());
    let hash = spec["hash"].as_str().unwrap().into();
    (hash, json!({"spec": spec, "path": path, "installed": true, "explicit": true, "installation_time": 1.7e9}))
}

fn write_index(site: &Site, version: &str, records: impl IntoIterator<Item = (String, Value)>) {
    let index = json!({"database": {"version": version, "installs": Value::Object(records.into_iter().collect())}});
    site.write("tree/.spack-db/index.json", index.to_string());
    chain(site, &site.path("tree"));
}

#[test]
fn an_old_package_is_reused_with_its_external() {
    let site = Site::new();
    external(&site, "water");
    library(&site, "water", "water", &[]);
    library(&site, "tree/clay", "clay", &[]);
    scripted(&site, "clay", "depends = ['water']", "exit 1");
    kiln_linking(&site, "clay");
    let mut water = node("water", &[]);
    water["external"] = json!({"path": site.path("water"), "module": false, "extra_attributes": null});
    write_index(&site, "7", [record(&site, node("clay", &["water"])), record(&site, water)]);
    let before = snapshot(&site.path("tree"));

    let shown = site.ok(&["find", "--format", "{hash} {variants} {compiler_flags.cflags} {compiler}", "clay%clang@15"]);
    assert_eq!(shown.trim(), format!("{} +fine grain=3 sizes:=1,2 tint=None -g -O2 llvm@15.0.1", hash("clay")));
    site.ok(&["install", "kiln"]);
    assert_eq!(output_of(Command::new(prefix(&site, "kiln").join("bin/kiln")).env_clear()), "42");
    site.ok(&["reindex"]);
    assert_eq!(prefix(&site, "clay"), site.path("tree/clay"));
    assert_eq!(snapshot(&site.path("tree")), before);

    // An external that the site has withdrawn takes with it what was built on it.
    site.write("home/config/packages.yaml", "");
    assert_contains(&site.fails(&["spec", "clay"]), &["water has no version to build"]);
}

#[test]
fn the_index_is_read_again_only_when_it_changes() {
    let site = Site::new();
    write_index(&site, "8", [record(&site, node("clay", &[]))]);
    let names = || site.ok(&["find", "--format", "{name}"]);
    assert_eq!(names(), "clay\n");
    let index = site.path("tree/.spack-db/index.json");
    let about = fs::metadata(&index).unwrap();
    fs::write(&index, " ".repeat(about.len() as usize)).unwrap();
    fs::File::open(&index).unwrap().set_modified(about.modified().unwrap()).unwrap();
    assert_eq!(names(), "clay\n");

    let mut removed = record(&site, node("clay", &[]));
    removed.1["installed"] = false.into();
    write_index(&site, "8", [removed, record(&site, node("kiln", &["clay"]))]);
    assert_eq!(names(), "kiln\n");
    assert_eq!(fs::read_dir(site.path("home/cache/upstreams")).unwrap().count(), 1);
}

#[test]
fn gaps_in_an_index_are_filled_from_prefixes_or_named() {
    let site = Site::new();
    let graph = json!({"spec": {"_meta": {"version": 3}, "nodes": [node("kiln", &["clay"]), node("clay", &[])]}});
    site.write("tree/kiln/.spack/spec.json", graph.to_string());
    let records = [node("kiln", &["clay"]), node("vase", &["vase"]), json!({"name": "odd", "hash": "odd"})];
    write_index(&site, "7", records.map(|spec| record(&site, spec)));
    let run = site.run(&["find", "-d", "--format", "{name}"]);
    assert_eq!(run.stdout.split_whitespace().collect::<Vec<_>>(), ["kiln", "clay", "llvm"]);
    assert_contains(&run.stderr, &["left out 2 of the records", "/odd", "/vase"]);
    write_index(&site, "5", []);
    assert_contains(&site.fails(&["find"]), &["upstreams.yaml:3", "version 5", "spack reindex"]);
}

#[test]
fn a_site_that_keeps_its_root_keeps_what_spack_put_there() {
    let site = Site::new();
    write_index(&site, "8", [record(&site, node("clay", &[]))]);
    site.write("home/config/upstreams.yaml", format!("config:\n  install_tree: {}\n", site.path("tree").display()));
    assert_eq!(prefix(&site, "clay"), site.path("tree/clay"));
}

#[test]
#[ignore = "needs Spack in RPM_SPACK_PEER, and its catalogue in RPM_SPACK_CATALOGUE"]
fn a_package_that_spack_installed_is_linked_against() {
    let [peer, catalogue] =
        ["RPM_SPACK_PEER", "RPM_SPACK_CATALOGUE"].map(|name| PathBuf::from(env::var(name).unwrap()));
    // Spack takes minutes over it, so it is kept between runs.
    let theirs = env::temp_dir().join("rpm-spack-peer-tree");
    if !theirs.join("done").exists() {
        let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/suite/migrating/spack_tree.sh");
        output_of(Command::new("sh").arg(script).args([&theirs, &peer, &catalogue]));
    }
    let site = Site::new();
    kiln_linking(&site, "clay");
    site.write("home/config/packages.yaml", fs::read(theirs.join("config/packages.yaml")).unwrap());
    let repos = fs::read_to_string(theirs.join("config/repos.yaml")).unwrap();
    site.write("home/config/repos.yaml", repos.replace("::", ":"));
    chain(&site, &theirs.join("tree"));
    let before = snapshot(&theirs.join("tree"));

    let built = site.ok(&["install", "--dry-run", "kiln"]);
    assert!(built.starts_with("build kiln@") && built.lines().count() == 1, "{built}");
    site.ok(&["install", "kiln"]);
    assert!(prefix(&site, "clay").starts_with(theirs.join("tree")));
    assert_eq!(output_of(Command::new(prefix(&site, "kiln").join("bin/kiln")).env_clear()), "42");
    site.ok(&["doctor"]);
    assert_eq!(snapshot(&theirs.join("tree")), before);
}
