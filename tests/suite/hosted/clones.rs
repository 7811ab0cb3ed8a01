//! `repo` with git URLs.

use std::process::Command;

use super::*;
use crate::support::assert_contains;
use crate::support::server::Server;

pub fn git(site: &Site, arguments: &[&str]) -> String {
    let mut command = Command::new("git");
    command.args(["-c", "user.name=Al", "-c", "user.email=al@example.org"]).args(arguments);
    let output = command.current_dir(site.path("up")).env("GIT_CONFIG_GLOBAL", "/dev/null").output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap().trim().into()
}

fn commit(site: &Site, tag: &str) {
    git(site, &["add", "--all"]);
    git(site, &["commit", "--message", tag]);
    git(site, &["tag", tag]);
}

fn publish(site: &Site, name: &str, versions: &[&str]) {
    let body = versions.iter().map(|version| format!("    version('{version}')\n")).join("");
    let class = name[..1].to_uppercase() + &name[1..];
    let text = format!("from spack.package import *\n{}\nclass {class}(Package):\n{body}", noting(site, name));
    site.write(&format!("up/repos/main/packages/{name}/package.py"), text);
}

/// A git repository in `up`, laid out like the catalogue and tagged `v1`, and its URL.
fn upstream() -> (Site, String) {
    let site = Site::new();
    site.write("up/spack-repo-index.yaml", "repo_index:\n  paths:\n  - repos/main\n");
    site.write("up/repos/main/repo.yaml", "repo:\n  namespace: builtin\n  api: v2.2\n");
    ["kiln", "clay", "zinc"].iter().for_each(|name| publish(&site, name, &["2", "1"]));
    git(&site, &["init", "--initial-branch=main"]);
    commit(&site, "v1");
    let url = format!("file://{}", site.path("up").display());
    (site, url)
}

#[test]
fn a_clone_moves_only_on_update_which_lists_the_changes() {
    let (site, url) = upstream();
    site.ok(&["repo", "add", &url]);
    assert_eq!(noted(&site), "clay kiln zinc");
    publish(&site, "kiln", &["4", "3", "2"]);
    publish(&site, "glaze", &["1"]);
    fs::remove_dir_all(site.path("up/repos/main/packages/clay")).unwrap();
    commit(&site, "v2");
    assert_eq!(versions(&site, "kiln"), "2 1");
    assert_eq!(site.ok(&["repo", "update"]), "- clay\n+ glaze\n~ kiln: added 4, 3; dropped 1\n");
    assert_eq!((versions(&site, "kiln"), noted(&site)), ("4 3 2".into(), "glaze kiln".into()));
    assert_contains(&site.run(&["repo", "update", "builtin"]).stderr, &["already at"]);

    site.ok(&["repo", "update", "--tag", "v1"]);
    assert_contains(&site.run(&["repo", "update"]).stderr, &["stays at tag v1"]);
    assert_eq!(versions(&site, "kiln"), "2 1");
    site.ok(&["repo", "update", "--branch", "main"]);
    assert_eq!(versions(&site, "kiln"), "4 3 2");
    assert_contains(&site.fails(&["repo", "add", &url]), &["already there"]);
}

#[test]
fn using_one_revision_leaves_the_files_of_another() {
    let (site, url) = upstream();
    publish(&site, "kiln", &["3"]);
    commit(&site, "v2");
    let recipe_at = |tag| {
        site.write("home/config/repos.yaml", format!("repos:\n  builtin:\n    git: {url}\n    tag: {tag}\n"));
        recipe(&site, "kiln").files[0].clone()
    };
    let (old, new) = (recipe_at("v1"), recipe_at("v2"));
    assert_contains(&fs::read_to_string(&*old).unwrap(), &["version('2')"]);
    assert_contains(&fs::read_to_string(&*new).unwrap(), &["version('3')"]);
}

#[test]
fn a_commit_may_be_abbreviated() {
    let (site, url) = upstream();
    let first = git(&site, &["rev-parse", "--short", "HEAD"]);
    publish(&site, "kiln", &["3"]);
    commit(&site, "v2");
    site.ok(&["repo", "add", &url]);
    site.ok(&["repo", "update", "--commit", &first]);
    assert_eq!(versions(&site, "kiln"), "2 1");
}

#[test]
fn a_failed_update_leaves_the_old_commit_in_use() {
    let (site, url) = upstream();
    site.ok(&["repo", "add", &url]);
    publish(&site, "kiln", &["3"]);
    edit(&site, "up/repos/main/repo.yaml", "v2.2", "v9.0");
    commit(&site, "v2");
    assert_contains(&site.fails(&["repo", "update", "--tag", "v7"]), &["builtin was not updated", "tag v7"]);
    assert_contains(&site.fails(&["repo", "update", "--tag", "v2"]), &["v9.0"]);
    assert_contains(&site.fails(&["repo", "update"]), &["v9.0"]);
    fs::remove_dir_all(site.path("up")).unwrap();
    site.fails(&["repo", "update"]);
    assert_eq!(versions(&site, "kiln"), "2 1");
}

#[test]
fn a_configured_url_is_cloned_on_first_use_and_then_known_by_its_commit() {
    let (site, url) = upstream();
    site.write("home/config/repos.yaml", format!("repos:\n  builtin:\n    git: {url}\n    tag: v1\n"));
    assert!(site.ok(&["repo", "list"]).starts_with(" -  builtin"));
    let file = recipe(&site, "kiln").files[0].clone();
    fs::remove_file(&*file).unwrap();
    assert_eq!(versions(&site, "kiln"), "2 1");
}

#[test]
fn edits_in_a_destination_are_seen_and_never_overwritten() {
    let (site, url) = upstream();
    site.ok(&["repo", "add", &url, "work", "--path", "repos/main"]);
    edit(&site, "work/repos/main/packages/kiln/package.py", "'2'", "'8'");
    publish(&site, "kiln", &["3"]);
    commit(&site, "v2");
    assert_contains(&site.fails(&["repo", "update"]), &["kiln/package.py"]);
    assert_eq!(versions(&site, "kiln"), "8 1");
}

#[test]
fn spack_stands_for_a_release_of_the_upstream_catalogue() {
    let (site, url) = upstream();
    git(&site, &["tag", "v2026.06.0"]);
    publish(&site, "kiln", &["3"]);
    commit(&site, "later");
    let rewrite = format!("[url {url:?}]\ninsteadOf = https://github.com/spack/spack-packages.git\n");
    let mut add = site.command(&["repo", "add", "spack"]);
    add.env("GIT_CONFIG_GLOBAL", site.write("gitconfig", rewrite)).env("GIT_ALLOW_PROTOCOL", "file");
    assert!(add.output().unwrap().status.success());
    assert_eq!(versions(&site, "kiln"), "2 1");
    site.ok(&["repo", "remove", "spack"]);
}

#[test]
fn a_failed_clone_leaves_nothing_and_shows_no_password() {
    let site = Site::new();
    let server = Server::start();
    let url = server.url("/recipes.git").replace("://", "://al:s3cret@");
    let output = site.command(&["repo", "add", &url, "work"]).env("no_proxy", "127.0.0.1").output().unwrap();
    let error = String::from_utf8_lossy(&output.stderr);
    assert!(error.contains("cannot fetch") && !error.contains("s3cret"), "{error}");
    assert!(!site.path("work").exists());
    assert_eq!(site.ok(&["repo", "list"]), "");
}

#[test]
fn a_failed_clone_spares_a_destination_named_by_way_of_a_missing_directory() {
    let (site, url) = upstream();
    let notes = site.write("work/notes", "");
    site.fails(&["repo", "add", &url, "missing/../work"]);
    assert!(notes.exists());
}

#[test]
fn a_revision_that_is_not_adopted_leaves_no_clone() {
    let (site, url) = upstream();
    site.ok(&["repo", "add", &url]);
    edit(&site, "up/repos/main/repo.yaml", "v2.2", "v9.0");
    commit(&site, "v2");
    site.fails(&["repo", "update", "--commit", "deadbeef"]);
    site.fails(&["repo", "update", "--tag", "v2"]);
    assert_eq!(fs::read_dir(site.path("home/repos")).unwrap().flatten().filter(|it| it.path().is_dir()).count(), 1);
}

#[test]
fn a_destination_that_is_there_is_not_passed_off_as_the_revision() {
    let (site, url) = upstream();
    assert_contains(&site.run(&["repo", "add", &url, "up", "--tag", "v1"]).stderr, &["stays at the revision"]);
}
