//! HTTP: faults, digests, credentials, certificates and proxies.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use rpm_spack::fetch::Wanted;
use rpm_spack::recipe::{Archive, Source};

use super::{archive, contents, dead_url, fetcher, kiln, kiln_recipe};
use crate::support::server::{Quirk, Server};
use crate::support::{Site, assert_contains, sha256, tarball};

const PATH: &str = "/kiln-1.0.tar.gz";

fn served(quirks: impl IntoIterator<Item = Quirk>) -> (Server, Wanted, Vec<u8>) {
    let (server, bytes) = (Server::start(), tarball("kiln-1.0", &[("README", "fire")]));
    server.misbehave(PATH, quirks);
    let wanted = archive(&server.serve(PATH, &bytes), &sha256(&bytes));
    (server, wanted, bytes)
}

fn ranges(server: &Server) -> Vec<String> {
    server.requests().iter().map(|request| request.headers.get("range").cloned().unwrap_or_default()).collect()
}

#[test]
fn one_download_serves_every_thread_and_a_damaged_one_is_replaced() {
    let (site, (server, wanted, bytes)) = (Site::new(), served([Quirk::Header("Content-Encoding: gzip")]));
    let fetch = || fetcher(&site, &[]).fetch(&wanted).unwrap().path;
    let paths = std::thread::scope(|scope| [(); 4].map(|()| scope.spawn(fetch)).map(|it| it.join().unwrap()));
    assert_eq!((fs::read(&paths[3]).unwrap(), server.requests().len()), (bytes.clone(), 1));
    fs::write(&paths[0], "rot").unwrap();
    assert_eq!(fs::read(fetch()).unwrap(), bytes);
}

#[test]
fn passing_faults_are_retried_and_transfers_resume() {
    let quirks =
        [Quirk::Status(503), Quirk::CutAfter(10), Quirk::StallAfter(20), Quirk::CutAfter(5), Quirk::IgnoreRange];
    let (site, (server, wanted, bytes)) = (Site::new(), served(quirks));
    let fetched = fetcher(&site, &["config:connect_timeout:3"]).fetch(&wanted).unwrap();
    assert_eq!(fs::read(fetched.path).unwrap(), bytes);
    assert_eq!(ranges(&server), ["", "", "bytes=10-", "bytes=30-", "bytes=35-"]);
}

#[test]
fn a_later_run_resumes_unless_the_start_was_wrong() {
    for (first_served, expected) in [(None, &["bytes=10-"][..]), (Some([0; 99]), &["bytes=10-", ""])] {
        let (site, (server, wanted, bytes)) = (Site::new(), served([Quirk::CutAfter(10), Quirk::Status(403)]));
        first_served.map(|other| server.serve(PATH, other));
        assert!(fetcher(&site, &[]).fetch(&wanted).is_err());
        server.serve(PATH, &bytes);
        assert_eq!(fs::read(fetcher(&site, &[]).fetch(&wanted).unwrap().path).unwrap(), bytes);
        assert_eq!(ranges(&server)[2..], *expected);
    }
}

#[test]
fn lasting_faults_are_not_retried_and_passing_ones_not_for_ever() {
    for (status, tries) in [(404, 1), (403, 1), (502, 5)] {
        let (site, (server, wanted, _)) = (Site::new(), served((0..9).map(|_| Quirk::Status(status))));
        let error = fetcher(&site, &[]).fetch(&wanted).unwrap_err().to_string();
        assert_contains(&error, &[&server.url(PATH), &status.to_string()]);
        assert_eq!(server.requests().len(), tries);
    }
}

#[test]
fn a_regenerated_archive_is_refused_and_a_mirror_still_works() {
    let (site, (server, wanted, original)) = (Site::new(), served([]));
    let mut again = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::none());
    std::io::copy(&mut flate2::read::GzDecoder::new(&original[..]), &mut again).unwrap();
    let again = again.finish().unwrap();
    let url = server.serve(PATH, &again);
    let error = fetcher(&site, &[]).fetch(&wanted).unwrap_err().to_string();
    assert_contains(&error, &[&url, &sha256(&original), &sha256(&again)]);
    assert!(contents(&site.path("home/cache")).is_empty());

    site.write("stale/kiln/kiln-1.0.tar.gz", &again);
    site.write("good/kiln/kiln-1.0.tar.gz", &original);
    site.write("home/config/mirrors.toml", "[mirrors]\nstale = \"../../stale\"\ngood = \"../../good\"\n");
    fetcher(&site, &[]).fetch(&wanted).unwrap();
    assert_eq!(contents(&site.path("home/cache")), [original]);
}

#[test]
fn the_length_of_a_digest_tells_its_algorithm() {
    let site = Site::new();
    let url = format!("file://{}", site.write("abc", "abc").display());
    let fetch = |digest: &str| fetcher(&site, &[]).fetch(&archive(&url, digest));
    for digest in [
        "900150983CD24FB0D6963F7D28E17F72",
        "a9993e364706816aba3e25717850c26c9cd0d89d",
        "23097d223405d8228642a477bda255b32aadbce4bda0b3f7e36c9da7",
        "cb00753f45a35e8bb5a03d699ac65007272c32ab0eded1631a8b605a43ff5bed8086072ba1e7cc2358baeca134c825a7",
        "ddaf35a193617abacc417349ae20413112e6fa4e89a97ea20a9eeee64b55d39a\
         2192992a274fc1a836ba3c23a3feebbd454d4423643ce80e2a9ac94fa54ca49f",
    ] {
        fetch(digest).unwrap();
        assert_contains(&fetch(&"0".repeat(digest.len())).unwrap_err().to_string(), &[&digest.to_lowercase()]);
    }
    assert_contains(&fetch("abc").unwrap_err().to_string(), &["not a digest"]);

    let unpinned = kiln(Source::Archive(Archive { urls: vec![url.clone()], ..Archive::default() }));
    assert_contains(&fetcher(&site, &[]).fetch(&unpinned).unwrap_err().to_string(), &["no digest"]);
    fetcher(&site, &["config:checksum:false"]).fetch(&unpinned).unwrap();
}

#[test]
fn credentials_reach_only_their_own_server() {
    let (site, first, (second, _, bytes)) = (Site::new(), Server::start(), served([]));
    first.misbehave("/a.tar.gz?token=hush", [Quirk::Redirect(second.url(PATH))]);
    let secret = |url: String| url.replace("://", "://ann:hush@");
    fetcher(&site, &[]).fetch(&archive(&secret(first.url("/a.tar.gz?token=hush")), &sha256(bytes))).unwrap();
    assert_eq!(first.requests()[0].headers["authorization"], "Basic YW5uOmh1c2g=");
    assert!(["authorization", "referer"].iter().all(|name| !second.requests()[0].headers.contains_key(*name)));

    for url in [first.url("/a.tar.gz?token=hush"), second.url(PATH), dead_url(PATH)] {
        let (fetcher, wanted) = (fetcher(&site, &[]), archive(&secret(url), &sha256("other")));
        let errors =
            format!("{:?} {:?}", fetcher.check_reachable(std::slice::from_ref(&wanted)), fetcher.fetch(&wanted));
        assert!(errors.contains("127.0.0.1") && !errors.contains("hush"), "{errors}");
    }
}

#[test]
fn what_cannot_be_reached_is_listed_with_the_way_to_a_mirror() {
    let (site, (server, good, _)) = (Site::new(), served([]));
    let named = |name: &str, url: String| Wanted {
        package: name.into(),
        stem: format!("{name}-2"),
        ..archive(&url, &sha256(name))
    };
    let all = [good, named("clay", server.url("/clay.zip")), named("sand", dead_url("/sand.tgz"))];
    let error = fetcher(&site, &[]).check_reachable(&all).unwrap_err().to_string();
    assert_contains(
        &error,
        &["2 sources", "clay/clay-2.zip", "404", "sand/sand-2.tgz", "refused", "mirror create", "mirror add"],
    );
    assert!(!error.contains("kiln"));

    fetcher(&site, &[]).fetch(&all[0]).unwrap();
    let asked = server.requests().len();
    fetcher(&site, &[]).check_reachable(&all[..1]).unwrap();
    assert_eq!(server.requests().len(), asked);
}

#[test]
fn https_trusts_only_the_systems_authorities() {
    let (site, (server, certificate), (_, stranger)) = (Site::new(), Server::start_tls(), Server::start_tls());
    site.recipe("kiln", &kiln_recipe(&server.serve(PATH, "fire"), &sha256("fire")));
    let fetch = |trusted: &str| {
        let mut command = site.command(&["fetch", "kiln"]);
        command.env("SSL_CERT_FILE", site.write("trusted.pem", trusted)).env_remove("SSL_CERT_DIR").output().unwrap()
    };
    assert_contains(&String::from_utf8_lossy(&fetch(&stranger).stderr), &["certificate", "SSL_CERT_FILE"]);
    assert!(server.requests().is_empty());
    assert!(fetch(&certificate).status.success());
}

#[test]
fn the_environments_proxy_is_used() {
    let (site, proxy, url) = (Site::new(), Server::start(), dead_url(PATH));
    proxy.serve(&url, "fire");
    site.recipe("kiln", &kiln_recipe(&url, &sha256("fire")));
    let succeeds = |exceptions| {
        let mut command = site.command(&["fetch", "kiln"]);
        command.env("HTTP_PROXY", proxy.url("")).env("NO_PROXY", exceptions).output().unwrap().status.success()
    };
    assert!(!succeeds("127.0.0.1"));
    assert!(succeeds(""));
}

#[test]
fn a_download_for_its_digest_is_as_private_as_its_package() {
    let site = Site::new();
    let archive = Archive { urls: vec![site.tarball("kiln-1.0", &[("README", "fire")]).0], ..Archive::default() };
    let private = fetcher(&site, &["packages:kiln:permissions:read:user"]);
    let path = private.download_anew("kiln", "kiln-1.0", &archive).unwrap().fetched.path;
    assert_eq!(fs::metadata(path).unwrap().permissions().mode() & 0o077, 0);
}
