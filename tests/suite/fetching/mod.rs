//! Downloads, git, mirrors, the distribution's archive and unpacking.

mod apt;
mod downloads;
mod git;
mod mirrors;
mod unpacking;

use std::fs;
use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::sync::Arc;

use rpm_spack::config::Config;
use rpm_spack::event::Silent;
use rpm_spack::fetch::{Fetcher, Wanted};
use rpm_spack::recipe::{Archive, Source};
use rpm_spack::sys::dirs::Dirs;
use walkdir::WalkDir;

use crate::support::Site;

/// `settings` are as for `-c`.
fn fetcher(site: &Site, settings: &[&str]) -> Fetcher {
    let settings: Vec<_> = settings.iter().map(|text| text.to_string()).collect();
    Fetcher::new(&Config::load(&Dirs::under(site.path("home")), &[], &settings, &Silent).unwrap(), Arc::new(Silent))
}

fn kiln(source: Source) -> Wanted {
    Wanted { package: "kiln".into(), stem: "kiln-1.0".into(), source }
}

fn archive(url: &str, digest: &str) -> Wanted {
    kiln(Source::Archive(Archive { urls: vec![url.into()], digest: Some(digest.into()), ..Archive::default() }))
}

/// A recipe for `kiln@1.0` that installs its source as it is.
fn kiln_recipe(url: &str, sha256: &str) -> String {
    format!(
        "url = {url:?}\nversions = [{{ version = \"1.0\", sha256 = {sha256:?} }}]\nscript = 'cp -R . \"$PREFIX\"'\n"
    )
}

/// A URL on loopback at which nothing listens. A connection keeps its port from other tests' servers.
fn dead_url(path: &str) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let stream = TcpStream::connect(listener.local_addr().unwrap()).unwrap();
    let url = format!("http://{}{path}", stream.local_addr().unwrap());
    std::mem::forget((listener, stream));
    url
}

/// The content of every file below `directory` that has any.
fn contents(directory: &Path) -> Vec<Vec<u8>> {
    let files = WalkDir::new(directory).into_iter().flatten().filter(|entry| entry.file_type().is_file());
    files.map(|entry| fs::read(entry.path()).unwrap()).filter(|bytes| !bytes.is_empty()).collect()
}
