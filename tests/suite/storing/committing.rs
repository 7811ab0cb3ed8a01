//! Claims, commits, projections and reindexing.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::sync::Arc;

use rpm_spack::spec::{DepTypes, graph_from_json, graph_to_json};

use super::{Pottery, draft, install, names, open};
use crate::support::{Site, assert_contains, sha256};

fn projected(projection: &str) -> Site {
    let site = Site::new();
    site.write("home/config/config.toml", format!("[config.install_tree.projections]\nall = {projection:?}\n"));
    site
}

#[test]
fn a_prefix_records_its_spec_and_files() {
    let site = Site::new();
    let (store, node) = (open(&site), draft("kiln", "2.0", &[]).sealed());
    let claim = store.claim(&node, false).unwrap().unwrap();
    let prefix = claim.prefix().to_owned();
    assert_eq!(prefix, site.path(format!("home/store/linux-zen3/kiln-2.0-{}", node.hash)));
    fs::write(prefix.join("50%"), "fire").unwrap();
    symlink("nowhere", prefix.join("link")).unwrap();
    assert!(!store.is_installed(&node).unwrap());
    claim.commit(true).unwrap();

    assert!(store.claim(&node, false).unwrap().is_none());
    let read = |name: &str| fs::read_to_string(prefix.join(".spack").join(name)).unwrap();
    assert_eq!(graph_from_json(&read("spec.json")).unwrap().hash, node.hash);
    assert_contains(&read("manifest.json"), &["\"50%25\"", &sha256("fire"), "\"target\":\"nowhere\""]);
}

#[test]
fn graphs_come_back_whole_and_share_their_nodes() {
    let Pottery { site, kiln, .. } = Pottery::new();
    let store = open(&site);
    let (loaded, clay) = (store.installed_named("kiln").unwrap(), store.installed_named("clay").unwrap());
    assert_eq!(graph_to_json(&loaded[0]), graph_to_json(&kiln));
    assert!(Arc::ptr_eq(loaded[0].dependency("clay").unwrap(), &clay[0]));
    assert!(store.installed_named("gcc").unwrap().is_empty());
    assert_eq!(store.with_hash(kiln.short_hash()).unwrap()[0].hash, kiln.hash);
}

#[test]
fn a_dropped_claim_leaves_nothing_and_a_kept_one_lasts_until_gc() {
    let site = Site::new();
    let (store, node) = (open(&site), draft("kiln", "2.0", &[]).sealed());
    let half = store.prefix(&node).unwrap().join("half");
    let begin = || store.claim(&node, false).unwrap().inspect(|_| fs::write(&half, "").unwrap()).unwrap();
    drop(begin());
    assert!(!half.parent().unwrap().exists());

    begin().keep();
    site.ok(&["reindex"]);
    assert!(half.exists());
    assert_eq!(names(&site, &[]), "");
    // A child that another test is starting holds every lock until it executes its program.
    super::wait_until(|| site.ok(&["gc", "-y"]).is_empty() && !half.exists());
}

#[test]
fn an_overwrite_replaces_the_prefix_only_if_it_succeeds() {
    let Pottery { site, store, kiln, .. } = Pottery::new();
    let content = store.prefix(&kiln).unwrap().join("content");
    let begin = || {
        let claim = store.claim(&kiln, true).unwrap().unwrap();
        assert!(!content.exists());
        fs::write(&content, "new").unwrap();
        claim
    };
    drop(begin());
    assert_eq!(fs::read_to_string(&content).unwrap(), "kiln");
    begin().keep();
    assert_eq!(fs::read_to_string(&content).unwrap(), "kiln");
    begin().commit(false).unwrap();
    assert_eq!(names(&site, &["-x"]), "kiln");
    assert_eq!(fs::read_to_string(&content).unwrap(), "new");
}

#[test]
fn racing_installers_fill_a_prefix_once() {
    let (site, node) = (Site::new(), draft("kiln", "2.0", &[]).sealed());
    let race = || open(&site).claim(&node, false).unwrap().map(|claim| claim.commit(true).unwrap()).is_some();
    let winners = std::thread::scope(|scope| [(); 8].map(|()| scope.spawn(race)).map(|racer| racer.join().unwrap()));
    assert_eq!(winners.iter().filter(|won| **won).count(), 1);
}

#[test]
fn a_git_version_makes_no_directories() {
    let node = draft("kiln", "git.fix/glaze=2.0", &[]).sealed();
    let site = Site::new();
    let usual = format!("home/store/linux-zen3/kiln-git.fix_glaze_2.0-{}", node.hash);
    assert_eq!(open(&site).prefix(&node).unwrap(), site.path(usual));
    let site = projected("{name}/{version}");
    assert_eq!(open(&site).prefix(&node).unwrap(), site.path("home/store/kiln/git.fix_glaze_2.0"));
}

#[test]
fn a_projection_never_takes_a_directory_that_is_in_use() {
    let site = projected("{name}/{version}");
    let refusal = |node| open(&site).claim(node, true).err().expect("it is refused").to_string();
    let first = draft("kiln", "2.0", &[]).sealed();
    let prefix = install(&open(&site), &first, true);
    let second = draft("kiln", "2.0", &[(&draft("clay", "1", &[]).sealed(), DepTypes::BUILD)]).sealed();
    assert_contains(&refusal(&second), &[&first.label(), "{hash}"]);

    let (notes, wheel) = (site.write("home/store/wheel/3/notes", "mine"), draft("wheel", "3", &[]).sealed());
    assert_contains(&refusal(&wheel), &["did not put there"]);
    site.write("home/config/config.toml", "[config.install_tree.projections]\nall = \"{name}\"\n");
    assert_contains(&refusal(&second), &[&first.label()]);
    assert!(notes.exists() && prefix.join("content").exists());
    assert_eq!(open(&site).prefix(&first).unwrap(), prefix);
    assert!(open(&projected("../{name}")).prefix(&wheel).is_err());
}

#[test]
fn reindex_rebuilds_an_equal_database() {
    let Pottery { site, store, gcc, clay, wheel, .. } = Pottery::new();
    store.mark(&clay, true).unwrap();
    store.mark(&gcc, true).unwrap();
    store.uninstall(&[wheel], false).unwrap();
    let prefix = store.prefix(&clay).unwrap();
    assert!(
        std::process::Command::new("cp")
            .arg("-r")
            .arg(&prefix)
            .arg(site.path("home/store/copy"))
            .status()
            .unwrap()
            .success()
    );
    let database = site.path("home/store/.rpm-spack/store.db");
    let dump = || {
        let query = "SELECT json_array(hash, name, state, place, explicit, installed_at) FROM packages
            UNION SELECT json_array(a.hash, b.hash, types) FROM links, packages a, packages b WHERE a.id = parent AND b.id = child
            UNION SELECT json_array(hash, provides.name) FROM provides, packages WHERE id = package";
        let connection = rusqlite::Connection::open(&database).unwrap();
        let mut rows = connection.prepare(query).unwrap();
        let rows = rows.query_map([], |row| row.get(0)).unwrap().map(Result::unwrap).collect::<Vec<String>>();
        // Records name their dependencies by row ids, which may differ, so they are compared as what they say.
        (rows, site.ok(&["find", "--json", "--deps"]))
    };
    let before = dump();
    assert_eq!(before.0.len(), 5 + 4 + 2);

    fs::remove_file(&database).unwrap();
    assert_contains(&site.fails(&["find"]), &["missing", "rpm-spack reindex"]);
    assert_contains(&site.run(&["reindex"]).stderr, &["left out", "copy", "3 installed packages"]);
    assert_eq!(dump(), before);

    fs::write(&database, [7; 5000]).unwrap();
    assert_contains(&site.fails(&["find"]), &["store.db", "rpm-spack reindex"]);
    site.ok(&["reindex"]);
    assert_eq!(dump(), before);
}

#[test]
fn a_newer_format_is_left_alone() {
    let Pottery { site, .. } = Pottery::new();
    let connection = rusqlite::Connection::open(site.path("home/store/.rpm-spack/store.db")).unwrap();
    connection.pragma_update(None, "user_version", 99).unwrap();
    for command in ["find", "reindex"] {
        assert_contains(&site.fails(&[command]), &["format 99", "newer rpm-spack"]);
    }
}

#[test]
fn a_prefix_that_was_made_read_only_can_be_overwritten_and_uninstalled() {
    let Pottery { site: _site, store, wheel, .. } = Pottery::new();
    let prefix = store.prefix(&wheel).unwrap();
    let protect = || fs::set_permissions(&prefix, PermissionsExt::from_mode(0o555)).unwrap();
    protect();
    let claim = store.claim(&wheel, true).unwrap().unwrap();
    // Root could move it in any case.
    assert_eq!(claim.replaced().unwrap().metadata().unwrap().permissions().mode() & 0o777, 0o755);
    drop(claim);
    protect();
    store.uninstall(&[wheel], false).unwrap();
    assert!(!prefix.exists());
}

#[test]
fn reindex_keeps_prefixes_behind_a_link() {
    let Pottery { site, .. } = Pottery::new();
    let (directory, elsewhere) = (site.path("home/store/linux-zen3"), site.path("elsewhere"));
    fs::rename(&directory, &elsewhere).unwrap();
    symlink(&elsewhere, &directory).unwrap();
    site.ok(&["reindex"]);
    assert_eq!(names(&site, &[]), "clay gcc kiln water wheel");
}
