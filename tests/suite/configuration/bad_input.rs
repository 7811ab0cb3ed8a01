//! Mistakes in configuration get an error or a warning with their place.

use rpm_spack::config::read_file;

use crate::support::{Site, assert_contains};

#[track_caller]
fn refused(name: &str, text: &str, parts: &[&str]) {
    let site = Site::new();
    site.write(&format!("site/{name}"), text);
    assert_contains(&site.fails(&["-C", "site", "arch"]), parts);
}

#[test]
fn errors_give_the_line_and_a_next_step() {
    let yaml =
        |text: &str, parts: &[&str]| refused("packages.yaml", &format!("packages:\n  kiln:\n    {text}\n"), parts);
    yaml("buildible: false", &["packages.yaml:3", "did you mean buildable?"]);
    yaml("buildable: maybe", &["packages.yaml:3", "true or false"]);
    yaml("version: [1]\n    version: [2]", &["packages.yaml:4", "already given on line 3"]);
    yaml("require: %gcc", &["packages.yaml:3", "quotes"]);
    yaml("require:\n    - '@1 @2'", &["packages.yaml:4", "only one `@`"]);
    yaml("require:\n    - oneof: [+a]", &["packages.yaml:4", "did you mean one_of?"]);
    yaml("externals:\n    - spec: kiln\n      prefix: /usr", &["packages.yaml:4", "needs one version"]);
    yaml("externals:\n    - spec: kiln@1", &["packages.yaml:4", "neither `prefix` nor `modules`"]);
    refused("config.toml", "[config]\n\nbuild_job = 2\n", &["config.toml:3", "did you mean build_jobs?"]);
    refused("config.toml", "[config]\nbuild_jobs = 0\n", &["config.toml:2", "nonzero"]);
    refused("config.toml", "[confg]\n", &["config.toml:1", "did you mean config?"]);
    refused("config.toml", "[config]\nchecksum = tru\n", &["config.toml:2", "invalid TOML"]);
    refused("config.yaml", "config:\n  source_cache: $NEVER_SET_ANYWHERE/x\n", &[":2", "$NEVER_SET_ANYWHERE"]);
    refused("config.yaml", "config:\n  install_tree:\n    projections: {all: '{nmae}'}\n", &[":3", "mean name?"]);
    refused("concretizer.yaml", "concretizer:\n  unify: when_posible\n", &[":2", "did you mean when_possible?"]);
    refused("include.yaml", "include:\n- absent.yaml\n", &["include.yaml:2", "optional"]);
    refused("include.yaml", "include:\n- .\n", &["include.yaml:2", "includes itself"]);
}

#[test]
fn a_bad_mirror_does_not_show_its_password() {
    let site = Site::new();
    let error = site.fails(&["-c", "mirrors:site:https://me:secret@host:port/", "arch"]);
    assert!(error.contains("not valid") && !error.contains("secret"), "{error}");
}

#[test]
fn what_has_no_effect_is_named() {
    let site = Site::new();
    site.write("site/config.yaml", "config:\n  locks: true\n  ccache: true\n  extensions: [/opt/more]\n");
    site.write("site/cdash.yaml", "cdash:\n  site: here\n");
    site.write("site/packages.yml", "packages: {}\n");
    let run = site.run(&["-C", "site", "arch"]);
    assert_eq!(run.status, 0);
    let parts = ["config.yaml:3", "config:ccache", "config:extensions", "cdash.yaml:1", "to packages.yaml"];
    assert_contains(&run.stderr, &parts);
    assert!(!run.stderr.contains("locks"));
}

#[test]
fn wrong_calls_give_status_two() {
    let site = Site::new();
    for arguments in [["-c", "config", "arch"], ["-C", "absent", "arch"], ["config", "get", "pakages"]] {
        assert_eq!(site.run(&arguments).status, 2, "{arguments:?}");
    }
}

#[test]
fn input_past_the_limits_is_refused() {
    let doubling = (1..40).map(|level| format!("a{level}: &a{level} [*a{0}, *a{0}]\n", level - 1));
    refused("config.yaml", &format!("a0: &a0 x\n{}", doubling.collect::<String>()), &["aliases expand to more than"]);
    refused("config.yaml", &"- ".repeat(100), &["nested more than 64"]);
    refused("config.toml", &format!("a = {}", "[".repeat(100_000)), &["invalid TOML"]);
    refused("config.yaml", &" ".repeat(17 << 20), &["limit of 16 MiB"]);
}

#[test]
fn random_text_is_read_or_refused_with_a_place() {
    let pieces = [
        "a", "b:", ": ", "::", "- ", "\n", "  ", "&x ", "*x", "<<: ", "[", "]", "{", "}", ",", "'", "\"", "#", "é",
        "=", "1.10", "---", "? ", "|",
    ];
    let (site, mut random) = (Site::new(), fastrand::Rng::with_seed(1));
    for round in 0..2000 {
        let text: String = (0..random.usize(..14)).map(|_| random.choice(pieces).unwrap()).collect();
        let file = site.write(["any.yaml", "any.toml"][round % 2], &text);
        if let Err(error) = read_file::<serde_json::Value>(&file) {
            assert!(error.place().is_some(), "{text:?}: {error}");
        }
    }
}

#[test]
fn copies_of_a_package_are_limited() {
    let text = "concretizer:\n  duplicates:\n    max_dupes: {default: 100000000}\n";
    refused("concretizer.yaml", text, &[":3", "at most 32 copies"]);
}

#[test]
fn a_home_that_is_not_utf8_is_refused() {
    use std::os::unix::ffi::OsStrExt;

    let site = Site::new();
    let home = site.path(std::ffi::OsStr::from_bytes(b"caf\xe9"));
    let output = site.command(&["find"]).env("RPM_SPACK_HOME", home).output().unwrap();
    assert_contains(&String::from_utf8_lossy(&output.stderr), &["is not UTF-8"]);
}

#[test]
fn env_does_not_stand_for_a_directory_with_a_dollar() {
    let site = Site::new();
    let manifest =
        |root: &str| site.write("e$HOME/spack.yaml", format!("spack:\n  config: {{source_cache: {root}}}\n"));
    manifest("$env/sources");
    assert_contains(&site.fails(&["-e", "./e$HOME", "compiler", "list"]), &["spack.yaml:2", "$env cannot stand for"]);
    manifest("sources");
    site.ok(&["-e", "./e$HOME", "compiler", "list"]);
}
