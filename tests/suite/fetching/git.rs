//! Sources in git.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Command;

use rpm_spack::fetch::Wanted;
use rpm_spack::recipe::{GitSource, Source};

use super::{fetcher, kiln};
use crate::support::server::{Quirk, Server};
use crate::support::{Site, assert_contains};

const REFS: &str = "/kiln.git/info/refs?service=git-upload-pack";

fn git(directory: &Path, arguments: &[&str]) -> String {
    let settings = ["user.name=Ann", "user.email=ann@example.org", "protocol.file.allow=always"];
    let mut command = Command::new("git");
    command.current_dir(directory).env("GIT_CONFIG_GLOBAL", "/dev/null");
    let output = command.args(settings.iter().flat_map(|it| ["-c", it])).args(arguments).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap().trim().into()
}

/// Commits a file `state` that holds `text` to the repository `name`, and gives the commit.
fn commit(site: &Site, name: &str, text: &str) -> String {
    site.write(&format!("{name}/state"), text);
    for arguments in [&["init", "-q", "-b", "main"][..], &["add", "."], &["commit", "-qm", text]] {
        git(&site.path(name), arguments);
    }
    git(&site.path(name), &["rev-parse", "HEAD"])
}

fn source(site: &Site, change: impl FnOnce(&mut GitSource)) -> Wanted {
    let mut source = GitSource { url: format!("file://{}", site.path("kiln.git").display()), ..GitSource::default() };
    change(&mut source);
    kiln(Source::Git(source))
}

fn read(site: &Site, wanted: &Wanted, file: &str) -> String {
    let directory = tempfile::tempdir().unwrap();
    fetcher(site, &[]).check_reachable(std::slice::from_ref(wanted)).unwrap();
    assert_eq!(fetcher(site, &[]).fetch(wanted).unwrap().unpack(directory.path()).unwrap().unwrap(), "kiln");
    fs::read_to_string(directory.path().join(file)).unwrap_or_default()
}

#[test]
fn commits_and_tags_stay_and_branches_move() {
    let site = Site::new();
    let first = commit(&site, "kiln.git", "one");
    commit(&site, "kiln.git", "two");
    git(&site.path("kiln.git"), &["tag", "v2"]);
    commit(&site, "kiln.git", "three");
    let all = [
        source(&site, |it| it.commit = Some(first.clone())),
        source(&site, |it| it.commit = Some(first[..8].into())),
        source(&site, |it| it.tag = Some("v2".into())),
        source(&site, |it| it.branch = Some("main".into())),
    ];
    let states = || all.each_ref().map(|wanted| read(&site, wanted, "state"));
    assert_eq!(states(), ["one", "one", "two", "three"]);
    commit(&site, "kiln.git", "four");
    assert_eq!(states(), ["one", "one", "two", "four"]);
    fs::remove_dir_all(site.path("kiln.git")).unwrap();
    assert_eq!(states(), ["one", "one", "two", "four"]);
}

#[test]
fn a_tag_is_not_taken_for_a_branch_of_its_name() {
    let site = Site::new();
    commit(&site, "kiln.git", "tagged");
    git(&site.path("kiln.git"), &["tag", "1.0"]);
    commit(&site, "kiln.git", "later");
    git(&site.path("kiln.git"), &["branch", "1.0"]);
    let tagged = source(&site, |it| it.tag = Some("1.0".into()));
    assert_eq!(read(&site, &tagged, "state"), "tagged");
    assert_eq!(read(&site, &source(&site, |it| it.branch = Some("1.0".into())), "state"), "later");
    fetcher(&site, &[]).check_out_to(&tagged, &site.path("work")).unwrap();
    assert_eq!(fs::read_to_string(site.path("work/state")).unwrap(), "tagged");
}

#[test]
fn submodules_come_when_asked_for() {
    let site = Site::new();
    commit(&site, "glaze", "blue");
    commit(&site, "kiln.git", "one");
    git(&site.path("kiln.git"), &["submodule", "add", "../glaze"]);
    let head = commit(&site, "kiln.git", "two");
    for (submodules, expected) in [(false, ""), (true, "blue")] {
        let wanted = source(&site, |it| (it.commit, it.submodules) = (Some(head.clone()), submodules));
        assert_eq!(read(&site, &wanted, "glaze/state"), expected);
    }
}

#[test]
fn a_mirror_holds_a_checkout() {
    let (site, offline) = (Site::new(), Site::new());
    let head = commit(&site, "kiln.git", "one");
    let wanted = [source(&site, |it| it.commit = Some(head.clone()))];
    assert_eq!(fetcher(&site, &[]).fill_mirror(&wanted, &offline.path("mirror")).unwrap(), (1, 0));
    assert!(
        offline.path(format!("mirror/_source-cache/git{}/{head}.tar.gz", site.path("kiln.git").display())).exists()
    );
    drop(site);
    offline.ok(&["mirror", "add", "brought", "mirror"]);
    assert_eq!(read(&offline, &wanted[0], "state"), "one");
}

#[test]
fn what_looks_like_an_option_stays_text() {
    let site = Site::new();
    commit(&site, "kiln.git", "one");
    let option = format!("--upload-pack=touch {}", site.path("touched").display());
    for wanted in [
        source(&site, |it| it.url = option.clone()),
        source(&site, |it| (it.url, it.commit) = (option.clone(), Some("ab".repeat(20)))),
        source(&site, |it| it.branch = Some(option.clone())),
        source(&site, |it| it.commit = Some(option.clone())),
    ] {
        let _ = fetcher(&site, &[]).check_reachable(std::slice::from_ref(&wanted));
        assert!(fetcher(&site, &[]).fetch(&wanted).is_err());
    }
    assert!(!site.path("touched").exists());
    let missing = [source(&site, |it| it.tag = Some("v9".into()))];
    assert_contains(&fetcher(&site, &[]).check_reachable(&missing).unwrap_err().to_string(), &["no tag or branch v9"]);
}

#[test]
fn credentials_are_sent_but_never_asked_for_shown_or_kept() {
    let (site, server) = (Site::new(), Server::start());
    commit(&site, "kiln.git", "one");
    let inside = site.path("kiln.git/.git");
    git(&inside, &["update-server-info"]);
    for file in walkdir::WalkDir::new(&inside).into_iter().flatten().filter(|entry| entry.file_type().is_file()) {
        let path = format!("/kiln.git/{}", file.path().strip_prefix(&inside).unwrap().display());
        server.serve(if path.ends_with("info/refs") { REFS } else { &path }, fs::read(file.path()).unwrap());
    }
    let with_password = |path| source(&site, |it| it.url = server.url(path).replace("://", "://ann:hush@"));
    let error = fetcher(&site, &[]).fetch(&with_password("/other.git")).unwrap_err().to_string();
    assert!(error.contains("other.git") && !error.contains("hush"), "{error}");

    let demand = || server.misbehave(REFS, [Quirk::Status(401)]);
    demand();
    let error = fetcher(&site, &[]).fetch(&source(&site, |it| it.url = server.url("/kiln.git"))).unwrap_err();
    assert_contains(&error.to_string(), &["prompts disabled"]);
    demand();
    fetcher(&site, &[]).fetch(&with_password("/kiln.git")).unwrap().unpack(&site.path("out")).unwrap();
    assert!(server.requests().iter().any(|request| request.headers.contains_key("authorization")));
    let kept = super::contents(&site.path("out"));
    assert!(kept.contains(&b"one".into()) && !kept.iter().any(|bytes| String::from_utf8_lossy(bytes).contains("hush")));
}

#[test]
fn a_password_or_token_is_not_among_gits_arguments() {
    for login in ["://ann:hush@", "://hush@"] {
        let site = Site::new();
        recipe_at(&site, &super::dead_url("/kiln.git").replace("://", login));
        let spy = site.write("bin/git", format!("#!/bin/sh\necho \"$@\" >>{:?}\nexit 1\n", site.path("arguments")));
        fs::set_permissions(spy, fs::Permissions::from_mode(0o755)).unwrap();
        let path = format!("{}:{}", site.path("bin").display(), std::env::var("PATH").unwrap());
        site.command(&["fetch", "kiln"]).env("PATH", path).output().unwrap();
        let arguments = fs::read_to_string(site.path("arguments")).unwrap();
        assert!(arguments.contains("kiln.git") && !arguments.contains("hush"), "{arguments}");
    }
}

#[test]
fn a_name_alone_is_a_token_unless_the_users_helper_has_its_password() {
    let helper = "[credential]\nhelper = \"!f() { grep -qx username=ann && echo password=hush; }; f\"\n";
    // `ann:` and `ann:hush`
    for (settings, sent) in [("", "Basic YW5uOg=="), (helper, "Basic YW5uOmh1c2g=")] {
        let (site, server) = (Site::new(), Server::start());
        server.misbehave(REFS, [Quirk::Status(401)]);
        recipe_at(&site, &server.url("/kiln.git").replace("://", "://ann@"));
        site.command(&["fetch", "kiln"]).env("GIT_CONFIG_GLOBAL", site.write("gitconfig", settings)).output().unwrap();
        let login = server.requests().iter().find_map(|request| request.headers.get("authorization").cloned());
        assert_eq!(login.as_deref(), Some(sent));
    }
}

fn recipe_at(site: &Site, url: &str) {
    site.recipe("kiln", &format!("git = {url:?}\nversions = [{{ version = '1.0', tag = 'v1' }}]\nscript = 'true'\n"));
}
