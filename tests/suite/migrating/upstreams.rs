//! A user's store chained to the site's.

use super::{chain, prefix, scripted, snapshot};
use crate::support::{Site, assert_contains};

fn recipes(site: &Site) {
    scripted(site, "wheel", "", "mkdir $PREFIX/bin; echo 'echo spun' > $PREFIX/bin/wheel; chmod +x $PREFIX/bin/wheel");
    let needs_wheel = "{ spec = 'wheel', type = 'build' }";
    scripted(site, "clay", &format!("depends = [{needs_wheel}]"), "wheel > $PREFIX/content");
    scripted(site, "kiln", &format!("depends = ['clay', {needs_wheel}]"), "wheel > $PREFIX/content");
}

/// The site has installed `clay`.
fn site_and_user() -> (Site, Site) {
    let (site, user) = (Site::new(), Site::new());
    [&site, &user].into_iter().for_each(recipes);
    site.ok(&["install", "clay"]);
    chain(&user, &site.path("home/store"));
    (site, user)
}

#[test]
fn a_user_builds_only_what_the_site_lacks_and_never_writes_there() {
    let (site, user) = site_and_user();
    let before = snapshot(&site.path("home/store"));
    user.ok(&["install", "kiln", "clay"]);
    assert!(prefix(&user, "kiln").starts_with(user.path("home/store")));
    assert_eq!((prefix(&user, "clay"), prefix(&user, "wheel")), (prefix(&site, "clay"), prefix(&site, "wheel")));
    assert_contains(&user.fails(&["install", "--overwrite", "-y", "clay"]), &["upstream site"]);
    assert!(user.fails(&["uninstall", "-y", "-f", "clay"]).contains("belongs to the upstream"));
    user.ok(&["reindex"]);
    user.ok(&["uninstall", "-y", "kiln"]);
    user.ok(&["gc", "-y"]);
    assert_eq!(user.ok(&["find", "--format", "{name}"]), "clay\nwheel\n");
    assert_eq!(snapshot(&site.path("home/store")), before);
}

#[test]
fn a_tool_that_the_site_has_collected_is_built_locally() {
    let (site, user) = site_and_user();
    site.ok(&["gc", "-y"]);
    let before = snapshot(&site.path("home/store"));
    user.ok(&["install", "kiln"]);
    assert!(prefix(&user, "wheel").starts_with(user.path("home/store")));
    assert_eq!(prefix(&user, "clay"), prefix(&site, "clay"));
    assert_eq!(snapshot(&site.path("home/store")), before);
}

#[test]
fn doctor_names_what_the_site_has_taken_from_under_a_user() {
    let (site, user) = site_and_user();
    user.ok(&["install", "kiln"]);
    site.ok(&["uninstall", "-y", "clay"]);
    let run = user.run(&["doctor"]);
    assert_eq!(run.status, 1);
    assert_contains(&run.stdout, &["clay@1.0/", "is no longer installed", "breaks kiln@1.0/"]);
    user.ok(&["install", "kiln"]);
}

#[test]
fn an_upstream_that_is_not_there_is_named() {
    let user = Site::new();
    chain(&user, &user.path("absent"));
    let run = user.run(&["find"]);
    assert_eq!(run.status, 0);
    assert_contains(&run.stderr, &["upstreams.yaml:3", "absent holds no store"]);
}
