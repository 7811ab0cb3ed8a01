//! Damaged files and bad servers.

use rpm_spack::buildcache::Index;
use rpm_spack::spec::graph_from_json;

use super::*;
use crate::support::assert_contains;
use crate::support::server::{Quirk, Server};

/// Serves the maker's directory, and gives a user whose only mirror is the server.
pub fn served(maker: &Site, settings: &str) -> (Server, Site) {
    let (server, user) = (Server::start(), user_of(maker));
    for file in walkdir::WalkDir::new(maker.path("shelf")).into_iter().flatten().filter(|it| it.path().is_file()) {
        server.serve(&path_of(maker, file.path()), fs::read(file.path()).unwrap());
    }
    let url = server.url("/shelf");
    user.write("home/config/mirrors.toml", format!("[mirrors.shelf]\nurl = {url:?}\nsource = false\n{settings}"));
    (server, user)
}

fn path_of(maker: &Site, file: &std::path::Path) -> String {
    format!("/{}", file.strip_prefix(maker.path("")).unwrap().display())
}

fn prefixes(user: &Site) -> usize {
    let is_prefix =
        |entry: &walkdir::DirEntry| entry.file_type().is_dir() && entry.file_name().to_str().unwrap().contains("-1.0-");
    walkdir::WalkDir::new(user.path("a")).into_iter().flatten().filter(is_prefix).count()
}

#[test]
fn a_damaged_archive_installs_nothing_and_nothing_on_top_of_it() {
    let maker = stocked();
    let (user, archive) = (user_of(&maker), archive_of(&maker, "glaze"));
    let good = fs::read(&archive).unwrap();
    let flipped = |at: usize| [&good[..at], &[good[at] ^ 1], &good[at + 1..]].concat();
    for (bytes, fault) in [
        (flipped(0), "its SHA-256 is"),
        (flipped(good.len() / 2), "its SHA-256 is"),
        (flipped(good.len() - 1), "its SHA-256 is"),
        (good[..good.len() / 2].into(), "cut short"),
        ([&good, &b"x"[..]].concat(), "more than its"),
    ] {
        fs::write(&archive, bytes).unwrap();
        let stderr = user.fails(&["install", "--keep-prefix", "cup"]);
        assert_contains(&stderr, &["failed: glaze@1.0", "the cache shelf", fault, "not built: cup"]);
        assert_eq!((installed(&user).len(), prefixes(&user)), (0, 0));
    }
    fs::remove_file(&archive).unwrap();
    assert_contains(&user.fails(&["install", "cup"]), &["is missing", "--force"]);
    maker.ok(&["buildcache", "push", "--force", "shelf", "glaze"]);
    install(&user, &["cup"]);
    assert_eq!(prefixes(&user), 2);
}

#[test]
fn a_dropped_connection_is_taken_up_where_it_broke() {
    let maker = stocked();
    let (server, user) = served(&maker, "");
    let [cup, glaze] = ["cup", "glaze"].map(|name| path_of(&maker, &archive_of(&maker, name)));
    server.misbehave(&cup, [Quirk::CutAfter(40), Quirk::Status(503), Quirk::CutAfter(40)]);
    server.misbehave(&glaze, [Quirk::CutAfter(40), Quirk::IgnoreRange]);
    server.misbehave(&path_of(&maker, &manifest_of(&maker, "cup")), [Quirk::CutAfter(100)]);
    install(&user, &["--cache-only", "cup"]);
    let last = server.requests().into_iter().rfind(|request| request.path == cup).unwrap();
    assert_eq!(last.headers["range"], "bytes=80-");
}

#[test]
fn a_server_that_keeps_dropping_the_connection_gives_an_error() {
    let maker = stocked();
    let (server, user) = served(&maker, "");
    server.misbehave(&path_of(&maker, &archive_of(&maker, "glaze")), (0..9).map(|_| Quirk::CutAfter(0)));
    assert_contains(&user.fails(&["install", "glaze"]), &["5 tries failed", "broke off after 0 bytes"]);
    assert_eq!((installed(&user).len(), prefixes(&user)), (0, 0));
}

#[test]
fn a_cache_that_is_down_is_named_once_and_sources_serve() {
    let maker = stocked();
    let (server, user) = served(&maker, "");
    server.misbehave("/shelf/v3/manifests/index/index.manifest.json", [Quirk::Status(401)]);
    let run = user.run(&["install", "cup"]);
    assert_eq!((run.status, run.stderr.matches("the cache shelf").count()), (0, 1), "{}", run.stderr);
    assert_contains(&run.stderr, &["401", "going on without it"]);
    assert!(maker.path("built").exists());
}

#[test]
fn an_unchanged_index_is_not_fetched_again() {
    let maker = stocked();
    let (server, user) = served(&maker, "");
    user.ok(&["spec", "cup"]);
    user.ok(&["spec", "cup"]);
    assert_eq!(server.requests().iter().filter(|request| request.path.contains("/blobs/")).count(), 1);
    let before = server.requests().len();
    user.ok(&["spec", "--fresh", "cup"]);
    assert_eq!(server.requests().len(), before);
}

#[test]
fn credentials_reach_the_server_and_nothing_else() {
    const SECRET: &str = "hunter2hunter2";
    let maker = stocked();
    let (server, user) = served(&maker, "access_pair = { id = 'ann', secret_variable = 'SHELF_SECRET' }");
    assert_contains(&user.fails(&["install", "--cache-only", "cup"]), &["SHELF_SECRET", "is not set"]);
    user.write("env/spack.yaml", "spack: {specs: [cup], view: false}");
    server.misbehave(&path_of(&maker, &archive_of(&maker, "cup")), [Quirk::Status(401)]);
    let run = |arguments: &[&str]| user.command(arguments).env("SHELF_SECRET", SECRET).output().unwrap();
    let with_password = server.url("/shelf").replace("://", &format!("://ann:{SECRET}@"));
    let runs = [
        run(&["-e", "./env", "install"]),
        run(&["-e", "./env", "install"]),
        run(&["buildcache", "push", "-uf", &with_password, "cup"]),
        run(&["buildcache", "update-index", &with_password]),
    ];
    assert_eq!(runs.each_ref().map(|run| run.status.success()), [false, true, false, false]);
    assert!(server.requests().iter().all(|request| request.headers["authorization"].starts_with("Basic ")));
    let files = walkdir::WalkDir::new(user.path("")).into_iter().flatten().filter_map(|it| fs::read(it.path()).ok());
    for bytes in files.chain(runs.into_iter().flat_map(|run| [run.stdout, run.stderr])) {
        assert!(!String::from_utf8_lossy(&bytes).contains(SECRET), "{}", String::from_utf8_lossy(&bytes));
    }
}

#[test]
fn no_damage_to_an_index_crashes_its_reader() {
    let site = Site::new();
    pottery(&site);
    let cup = graph_from_json(&site.ok(&["spec", "--json", "cup"])).unwrap();
    let good = Index::encode(std::slice::from_ref(&cup)).unwrap();
    let read = |bytes: Vec<u8>| Index::new(bytes)?.cached(None, |_| true);
    assert_eq!(rpm_spack::spec::graph_to_json(&read(good.clone()).unwrap()[0]), rpm_spack::spec::graph_to_json(&cup));
    let (mut random, mut refused) = (fastrand::Rng::with_seed(7), 0);
    for _ in 0..3000 {
        let mut bytes = good.clone();
        bytes[random.usize(..good.len())] = random.u8(..) >> random.u8(..8);
        bytes.truncate(random.usize(..good.len() * 8));
        refused += usize::from(read(bytes).is_err());
    }
    assert!(refused > 500);
}

#[test]
fn a_list_of_tags_that_never_ends_is_given_up() {
    const TAGS: &str = "/v2/shelf/tags/list";
    let server = Server::start();
    server.serve(TAGS, r#"{"tags": []}"#);
    server.misbehave(TAGS, (0..9).map(|_| Quirk::Header(r#"Link: </v2/shelf/tags/list>; rel="next""#)));
    let url = format!("oci+{}", server.url("/shelf"));
    assert_contains(&Site::new().fails(&["buildcache", "update-index", &url]), &["in a circle"]);
}
