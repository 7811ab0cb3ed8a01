//! Stores that cannot be written or locked, and state that has been lost.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;
use std::process::Command;

use itertools::Itertools;

use super::{installed, pottery, with_fault, words};
use crate::installing::output_of;
use crate::storing::{gated_site, start};
use crate::support::{Site, assert_contains};

const DATABASE: &str = "home/store/.rpm-spack/store.db";

fn everything_in(site: &Site, directory: &str) -> Vec<std::path::PathBuf> {
    walkdir::WalkDir::new(site.path(directory))
        .sort_by_file_name()
        .into_iter()
        .map_ok(|it| it.into_path())
        .try_collect()
        .unwrap()
}

/// Runs as another user, who can read the site and has nowhere to write. Without root, the store is closed for a while.
fn as_reader(site: &Site, line: &str) -> String {
    const NOBODY: u32 = 65534;
    let chmod =
        |mode: &str, path: &str| Command::new("chmod").args(["-R", mode]).arg(site.path(path)).status().unwrap();
    let program = site.path("rpm-spack");
    if !program.exists() {
        // A file that this process has written may still be open in another test's child, and then cannot be run.
        output_of(Command::new("cp").arg(site.command(&[]).get_program()).arg(&program));
    }
    let mut command = Command::new(&program);
    command.args(words(line)).env("RPM_SPACK_HOME", site.path("home")).current_dir(site.path(""));
    if program.metadata().unwrap().uid() == 0 {
        command.uid(NOBODY).gid(NOBODY);
    }
    chmod("a+rX", "");
    chmod("a-w", "home/store");
    let output = command.output().unwrap();
    chmod("u+w", "home/store");
    assert!(output.status.success(), "{line}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn a_reader_without_write_access_works_beside_an_install_and_creates_nothing() {
    let site = gated_site();
    site.recipe("clay", "versions = ['1']\nscript = 'mkdir $PREFIX/bin'");
    site.ok(&["install", "clay"]);
    let mut installer = start(&site, &["install", "kiln"]);
    let before = everything_in(&site, "home/store");
    assert_eq!(as_reader(&site, "find --format {name}"), "clay\n");
    assert_contains(&as_reader(&site, "spec -I clay kiln"), &["[+]", "kiln@1.0"]);
    assert_contains(&as_reader(&site, "load --sh clay"), &["/clay-1-"]);
    assert_eq!(everything_in(&site, "home/store"), before);
    fs::remove_file(site.path("gate")).unwrap();
    assert!(installer.wait().unwrap().success());
}

#[test]
fn a_reader_sees_the_last_commit_of_a_writer_that_died_in_the_next() {
    let site = pottery();
    site.ok(&["install", "shelf"]);
    let database = rusqlite::Connection::open(site.path(DATABASE)).unwrap();
    database.execute_batch("BEGIN; DELETE FROM packages").unwrap();
    database.cache_flush().unwrap();
    let torn = [DATABASE.into(), format!("{DATABASE}-journal")].map(|file| (fs::read(site.path(&file)).unwrap(), file));
    drop(database);
    torn.iter().for_each(|(content, file)| drop(site.write(file, content)));
    assert_eq!(as_reader(&site, "find --format {name}"), "shelf\n");
}

#[test]
fn without_locks_queries_work_and_one_setting_lets_everything_else() {
    let site = pottery();
    site.write("python/repo.yaml", "repo: {namespace: python, api: v1.0}");
    site.write(
        "python/packages/tile/package.py",
        "from spack.package import *\nclass Tile(Package):\n    version('1')\n",
    );
    site.ok(&["install", "clay"]);
    let run = |line: &str| {
        let output = with_fault(&site, &words(line), "no-locks", 0).output().unwrap();
        (output.status.success(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
    };
    let ok = |line: &str| Some(run(line)).inspect(|(worked, said)| assert!(worked, "{line}: {said}")).unwrap().1;
    ok("repo add ./python");
    for (line, expected) in [("find", "clay@2"), ("spec -I kiln tile", "[+]"), ("load --sh clay", "/clay-2-")] {
        assert_contains(&ok(line), &[expected]);
    }
    let (worked, said) = run("install kiln");
    assert!(!worked);
    assert_contains(
        &said,
        &[&site.path("home/store/.rpm-spack has no locks").display().to_string(), "config add config:locks:false"],
    );
    for line in [
        "config add config:locks:false",
        "-e ./env install",
        "install --overwrite -y clay",
        "uninstall -fy kiln",
        "gc -y",
        "clean",
        "reindex",
        "verify",
    ] {
        ok(line);
    }
}

#[test]
fn a_database_rebuilt_from_the_prefixes_equals_the_original() {
    let site = pottery();
    site.ok(&["install", "kiln", "shelf@1", "shelf@1"]);
    site.ok(&["install", "glaze"]);
    let content = || {
        let database = rusqlite::Connection::open(site.path(DATABASE)).unwrap();
        let query = "SELECT json_array(hash, name, state, place, explicit, installed_at) FROM packages
            UNION SELECT json_array(a.hash, b.hash, types) FROM links JOIN packages a ON a.id = parent JOIN packages b ON b.id = child
            UNION SELECT json_array(hash, provides.name) FROM provides JOIN packages ON id = package ORDER BY 1";
        let rows: Vec<String> =
            database.prepare(query).unwrap().query_map([], |row| row.get(0)).unwrap().try_collect().unwrap();
        (rows, site.ok(&["find", "--json", "-d"]))
    };
    let (original, bytes) = (content(), fs::read(site.path(DATABASE)).unwrap());
    let scrambled = bytes.iter().enumerate().map(|(at, byte)| if at < 4096 { *byte } else { !byte }).collect_vec();
    for damaged in
        [None, Some(&[][..]), Some(&bytes[..bytes.len() / 2]), Some(&scrambled), Some(b"not a database at all")]
    {
        fs::remove_file(site.path(DATABASE)).unwrap();
        damaged.into_iter().for_each(|bytes| drop(site.write(DATABASE, bytes)));
        assert_contains(&site.fails(&["install", "kiln"]), &["rpm-spack reindex"]);
        assert_contains(&site.fails(&["verify"]), &["verify --repair"]);
        site.ok(&["verify", "--repair"]);
        assert_eq!(content(), original);
    }
    assert_eq!(installed(&site).len(), 5);
}

#[test]
fn a_corrupt_index_of_recipes_is_made_again() {
    let site = pottery();
    site.write("python/repo.yaml", "repo: {namespace: python, api: v1.0}");
    site.write(
        "python/packages/tile/package.py",
        "from spack.package import *\nclass Tile(Package):\n    version('1')\n    depends_on('clay@1')\n",
    );
    site.ok(&["repo", "add", "./python"]);
    let answer = site.ok(&["spec", "-L", "tile"]);
    let index =
        everything_in(&site, "home/cache").into_iter().filter(|path| path.extension().is_some_and(|it| it == "index"));
    let (index, mut random) = (index.exactly_one().ok().unwrap(), fastrand::Rng::with_seed(4));
    for round in 0..super::rounds(8) {
        let mut bytes = fs::read(&index).unwrap();
        let at = random.usize(..bytes.len());
        if round % 4 == 0 {
            bytes.truncate(at)
        } else {
            bytes[at] ^= 1 << random.u8(..8)
        }
        fs::write(&index, bytes).unwrap();
        assert_eq!(site.ok(&["spec", "-L", "tile"]), answer, "at byte {at}");
    }
}
