//! Pushing, listing, pruning and installing, with a directory.

use std::fs::{self, File};
use std::os::unix::fs::PermissionsExt;
use std::time::{Duration, SystemTime};

use itertools::Itertools;

use super::*;
use crate::installing::{read, wait_until};
use crate::support::assert_contains;

#[test]
fn a_cached_package_is_installed_without_its_build_tools() {
    let maker = stocked();
    let user = user_of(&maker);
    let plan = user.ok(&["install", "--dry-run", "cup"]);
    assert_eq!(plan.lines().map(|line| line.split('@').next().unwrap()).collect_vec(), ["unpack glaze", "unpack cup"]);
    let prefix = install(&user, &["--cache-only", "cup"]);
    assert_eq!(read(prefix.join("place")).trim(), prefix.to_str().unwrap());
    assert_eq!(installed(&user), ["cup", "glaze"]);
    assert!(!maker.path("built").exists());
    assert_contains(&user.ok(&["logs", "cup"]), &["cup"]);

    // It can be passed on from there.
    user.ok(&["buildcache", "push", "--unsigned", "./second", "cup"]);
    assert_eq!(files_in(user.path("second/rpm-spack/v1/packages")).len(), 2);
}

#[test]
fn flags_choose_between_the_cache_and_the_source() {
    let maker = stocked();
    let built_by = |flags: &[&str]| {
        maker.write("built", "");
        install(&user_of(&maker), &[flags, &["cup"]].concat());
        read(maker.path("built")).lines().sorted().join(" ")
    };
    assert_eq!(built_by(&["--no-cache"]), "cup glaze wheel");
    assert_eq!(built_by(&["--use-buildcache", "package:never,dependencies:only"]), "cup");
    fs::remove_file(manifest_of(&maker, "glaze")).unwrap();
    assert_eq!(built_by(&[]), "glaze");
    let user = user_of(&maker);
    assert_contains(&user.fails(&["install", "--cache-only", "cup"]), &["only come from a cache", "glaze@1.0"]);
    assert!(installed(&user).is_empty());
}

#[test]
fn archives_do_not_depend_on_times_modes_or_the_order_of_creation() {
    let maker = stocked();
    let (first, prefix) = (fs::read(archive_of(&maker, "cup")).unwrap(), install(&maker, &["cup"]));
    let text = read(prefix.join("place"));
    fs::remove_file(prefix.join("place")).unwrap();
    fs::write(prefix.join("place"), text).unwrap();
    fs::set_permissions(prefix.join("place"), PermissionsExt::from_mode(0o600)).unwrap();
    File::open(prefix.join("place")).unwrap().set_modified(SystemTime::now() + Duration::from_secs(99)).unwrap();
    assert_contains(&maker.run(&["buildcache", "push", "shelf", "cup"]).stderr, &["pushed 0", "had 3 already"]);
    fs::remove_dir_all(maker.path("shelf")).unwrap();
    maker.ok(&["buildcache", "push", "shelf", "cup"]);
    assert_eq!(fs::read(archive_of(&maker, "cup")).unwrap(), first);
}

#[test]
fn push_takes_what_its_flags_and_the_mirrors_filters_say() {
    let maker = stocked();
    let pushed = |flags: &[&str]| {
        fs::remove_dir_all(maker.path("shelf")).unwrap();
        maker.ok(&[&["buildcache", "push", "--update-index", "shelf", "cup"], flags].concat());
        let listing = maker.ok(&["buildcache", "list"]);
        listing.lines().filter_map(|line| line.strip_suffix("@1.0")).join(" ")
    };
    assert_eq!(pushed(&["--only", "package"]), "cup");
    assert_eq!(pushed(&["--only", "dependencies"]), "glaze wheel");
    assert_eq!(pushed(&["--without-build-dependencies"]), "cup glaze");
    maker.write("home/config/mirrors.toml", "mirrors.shelf = { url = '../../shelf', exclude_binary = ['glaze'] }");
    assert_eq!(pushed(&[]), "cup wheel");
    assert_contains(&maker.fails(&["buildcache", "push", "shlef", "cup"]), &["no mirror named shlef", "shelf?"]);
}

#[test]
fn what_is_built_is_pushed_automatically() {
    let maker = maker();
    pottery(&maker);
    maker.ok(&["mirror", "set", "--autopush", "shelf"]);
    let keyless = stranger_to(&maker);
    assert_contains(&keyless.fails(&["install", "cup"]), &["cannot push to shelf automatically", "no key"]);
    assert!(!maker.path("built").exists());
    install(&maker, &["cup"]);
    install(&user_of(&maker), &["--cache-only", "cup", "wheel"]);
}

#[test]
fn a_restricted_packages_archive_is_as_private_as_its_prefix() {
    let maker = maker();
    pottery(&maker);
    maker.write("home/config/packages.yaml", "packages: {glaze: {permissions: {read: user}}}");
    install(&maker, &["cup"]);
    maker.ok(&["buildcache", "push", "shelf", "cup"]);
    assert_eq!(archive_of(&maker, "glaze").metadata().unwrap().permissions().mode() & 0o777, 0o600);
    let server = crate::support::server::Server::start();
    let run = maker.run(&["buildcache", "push", "--unsigned", &server.url("/"), "glaze"]);
    assert_contains(&run.stderr, &["glaze@1.0", "only some users may read it", "pushed 0"]);
}

#[test]
fn a_binary_that_may_not_be_passed_on_is_pushed_only_as_private() {
    let maker = maker();
    maker.write("lab/repo.yaml", "repo:\n  namespace: lab\n  api: v2.2\n");
    maker.write("home/config/repos.toml", format!("repos.lab = {:?}", maker.path("lab")));
    let recipe = "from spack.package import *
@register_builder('hand')
class Hand(BuilderWithDefaults):
    phases = ('install',)
    def install(self, pkg, spec, prefix):
        touch(prefix.file)
class Secret(PackageBase):
    build_system('hand')
    has_code = False
    version('2.0')
    version('1.0')
    redistribute(binary=False, when='@2')
";
    maker.write("lab/packages/secret/package.py", recipe);
    for (version, flags, pushed) in [("1.0", &[][..], "1"), ("2.0", &[], "0"), ("2.0", &["--private"], "1")] {
        let spec = format!("secret@{version}");
        install(&maker, &[&spec]);
        let run = maker.run(&[&["buildcache", "push", "shelf", &spec], flags].concat());
        assert_contains(&run.stderr, &[&format!("pushed {pushed} ")]);
    }
}

#[test]
fn concurrent_pushes_lose_no_package_and_no_key() {
    let maker = maker();
    let names = (0..6).map(|number| format!("tile{number}")).collect_vec();
    for name in &names {
        scripted(&maker, name, "", "mkdir -p $PREFIX; echo $PREFIX >$PREFIX/place");
        maker.ok(&["gpg", "create", name, "tiles@site"]);
    }
    install(&maker, &names.iter().map(String::as_str).collect_vec());
    let push = |name: &String| {
        let mut push = maker.command(&["buildcache", "push", "--update-index", "--key", name, "shelf", name]);
        push.stderr(std::process::Stdio::null()).spawn().unwrap()
    };
    names.iter().map(push).collect_vec().iter_mut().for_each(|push| assert!(push.wait().unwrap().success()));
    assert_eq!(maker.ok(&["buildcache", "list"]).matches("tile").count(), 6);
    assert_eq!(maker.ok(&["buildcache", "keys"]).matches("tiles@site").count(), 6);
}

#[test]
fn a_killed_push_leaves_the_cache_usable_and_prune_clears_up() {
    let maker = stocked();
    scripted(&maker, "vat", "", "mkdir -p $PREFIX; touch $PREFIX/void");
    let void = File::options().write(true).open(install(&maker, &["vat"]).join("void")).unwrap();
    void.set_len(1 << 40).unwrap();
    let blobs = || files_in(maker.path("shelf/rpm-spack/v1/blobs"));
    let (before, mut push) = (
        blobs(),
        maker.command(&["buildcache", "push", "shelf", "vat"]).stderr(std::process::Stdio::null()).spawn().unwrap(),
    );
    wait_until(|| blobs() != before);
    push.kill().and_then(|()| push.wait()).unwrap();

    let user = user_of(&maker);
    install(&user, &["--cache-only", "cup"]);
    assert_contains(&user.fails(&["install", "--cache-only", "vat"]), &["none has them"]);
    // A draft this new may belong to a push that is still running.
    assert_contains(&maker.run(&["buildcache", "prune", "shelf"]).stderr, &["0 packages and 0 blobs"]);
    for blob in blobs() {
        File::open(blob).unwrap().set_modified(SystemTime::now() - Duration::from_secs(7200)).unwrap();
    }
    maker.ok(&["buildcache", "prune", "shelf"]);
    assert_eq!(blobs(), before);
    void.set_len(1).unwrap();
    maker.ok(&["buildcache", "push", "shelf", "vat"]);
    install(&user, &["--cache-only", "vat"]);
}

#[test]
fn prune_keeps_the_listed_packages_and_what_they_need_to_run() {
    let maker = stocked();
    let hash = maker.ok(&["find", "--format", "{hash}", "cup"]).trim().to_uppercase();
    let wheel = archive_of(&maker, "wheel");
    for (text, fault) in [("", "none of the hashes"), (&hash[..7], "keep:1: ")] {
        maker.write("keep", text);
        assert_contains(&maker.fails(&["buildcache", "prune", "-k", "keep", "shelf"]), &[fault]);
    }
    maker.write("keep", format!("\u{feff}# ours\r\n\r\n/{hash}\r\n"));
    assert!(maker.ok(&["buildcache", "prune", "--dry-run", "-k", "keep", "shelf"]).starts_with("wheel-1.0-"));
    assert!(wheel.exists());
    maker.ok(&["buildcache", "prune", "-k", "keep", "shelf"]);
    assert!(!wheel.exists() && !maker.ok(&["buildcache", "list"]).contains("wheel"));
    install(&user_of(&maker), &["--cache-only", "cup"]);
}

#[test]
fn prune_keeps_the_archive_of_a_manifest_that_it_cannot_read() {
    let maker = stocked();
    let (manifest, archive) = (manifest_of(&maker, "cup"), archive_of(&maker, "cup"));
    File::open(&archive).unwrap().set_modified(SystemTime::now() - Duration::from_secs(7200)).unwrap();
    fs::remove_file(&manifest).unwrap();
    std::os::unix::fs::symlink(maker.path("unmounted"), &manifest).unwrap();
    assert_contains(&maker.fails(&["buildcache", "prune", "shelf"]), &["is listed, but cannot be read"]);
    assert!(archive.exists());
}
