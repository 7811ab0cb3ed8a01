//! The store, and the commands that list and remove what is in it.

mod committing;
mod faults;
mod listing;
mod permissions;
mod removing;
mod stages;

use std::fs;
use std::path::PathBuf;
use std::sync::Arc;

use rpm_spack::arch::Arch;
use rpm_spack::config::Config;
use rpm_spack::event::Silent;
use rpm_spack::spec::{DepTypes, External, Link, Node, Setting};
use rpm_spack::store::Store;
use rpm_spack::sys::dirs::Dirs;

use crate::installing::wait_until;
use crate::support::Site;
pub use faults::{gated_site, start};

fn open(site: &Site) -> Store {
    let config = Config::load(&Dirs::under(site.path("home")), &[], &[], &Silent).unwrap();
    Store::open(&config.general, Arc::new(Silent)).unwrap()
}

fn draft(name: &str, version: &str, links: &[(&Arc<Node>, DepTypes)]) -> Node {
    let arch = Arch { platform: "linux".into(), os: "debian12".into(), target: "zen3".into() };
    let link = |(node, types): &(&Arc<Node>, DepTypes)| Link {
        node: Arc::clone(node),
        types: *types,
        virtuals: node.provides.keys().cloned().collect(),
    };
    Node {
        namespace: "site".into(),
        links: links.iter().map(link).collect(),
        ..Node::new(name, version.parse().unwrap(), arch)
    }
}

/// Gives the prefix, in which the file `content` holds the package's name.
fn install(store: &Store, node: &Arc<Node>, explicit: bool) -> PathBuf {
    let claim = store.claim(node, false).unwrap().expect("it is not installed yet");
    let prefix = claim.prefix().to_owned();
    fs::write(prefix.join("content"), node.name.as_bytes()).unwrap();
    claim.commit(explicit).unwrap();
    prefix
}

/// The explicit `kiln+glaze` links `clay`, which links `water`. It was built with `wheel` and an external `gcc`.
struct Pottery {
    site: Site,
    store: Store,
    gcc: Arc<Node>,
    clay: Arc<Node>,
    wheel: Arc<Node>,
    kiln: Arc<Node>,
}

impl Pottery {
    fn new() -> Self {
        let site = Site::new();
        let store = open(&site);
        let mut gcc = draft("gcc", "12.2.0", &[]);
        gcc.external = Some(External {
            prefix: Some(site.write("usr/bin/gcc", "").ancestors().nth(2).unwrap().into()),
            ..External::default()
        });
        gcc.provides.insert("c".into(), Default::default());
        let gcc = gcc.sealed();
        let (water, wheel) = (draft("water", "1.0", &[]).sealed(), draft("wheel", "3", &[]).sealed());
        let mut clay = draft("clay", "1.10", &[(&water, DepTypes::LINK)]);
        clay.provides.insert("mud".into(), Default::default());
        let clay = clay.sealed();
        let mut kiln =
            draft("kiln", "2.0", &[(&clay, DepTypes::BUILD_LINK), (&wheel, DepTypes::BUILD), (&gcc, DepTypes::BUILD)]);
        kiln.variants.insert("glaze".into(), Setting::Bool(true));
        let kiln = kiln.sealed();
        for node in [&water, &wheel, &clay, &kiln] {
            install(&store, node, node.name == "kiln");
        }
        Self { site, store, gcc, clay, wheel, kiln }
    }
}

/// The names that `find` lists, on one line.
fn names(site: &Site, arguments: &[&str]) -> String {
    site.ok(&[&["find", "--format", "{name}"], arguments].concat()).trim().replace('\n', " ")
}
