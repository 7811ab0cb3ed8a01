//! Pushing to binary caches, and looking into them.

use std::sync::{Arc, Mutex, PoisonError};

use itertools::Itertools;

use super::{Context, query};
use crate::arch::Arch;
use crate::buildcache::{Cache, Images, Pusher};
use crate::config::{Connection, Mirror};
use crate::diagnostic::{Error, Result};
use crate::error;
use crate::event::Reporter;
use crate::fetch::{Http, redact};
use crate::install::{Job, Only, Plan};
use crate::recipe::applicable;
use crate::runenv::RunEnvironment;
use crate::signing::KeyStore;
use crate::spec::{DepTypes, Node, Spec};
use crate::store::Store;

#[derive(Clone, Default)]
pub struct PushOptions {
    pub force: bool,
    /// Nothing to do as the mirror says.
    pub signed: Option<bool>,
    pub key: Option<String>,
    pub only: Option<Only>,
    pub without_build_dependencies: bool,
    /// Whether a package that is not installed is passed over.
    pub allow_missing: bool,
    /// Whether packages that may not be passed on are pushed too.
    pub private: bool,
    pub fail_fast: bool,
    pub update_index: bool,
    pub base_image: Option<String>,
    pub tag: Option<String>,
    pub jobs: Option<usize>,
}

/// The configured mirror with this name or URL, or else one at this URL or directory.
pub fn mirror(context: &Context, name: &str) -> Result<Mirror> {
    let mirrors = &context.config.mirrors;
    if let Some(named) = mirrors.iter().find(|mirror| mirror.name == name) {
        return Ok(named.clone());
    }
    if !name.contains('/') && !name.starts_with('.') {
        return Err(error!("there is no mirror named {}", redact(name))
            .suggest(name, mirrors.iter().map(|mirror| mirror.name.as_str()))
            .hint(format!("for a directory, write ./{name}"))
            .wrong_call());
    }
    let given = Mirror::at(name, &context.dirs)?;
    Ok(mirrors.iter().find(|mirror| mirror.push.url == given.push.url).cloned().unwrap_or(given))
}

/// `connection` is the mirror's `fetch` or its `push`.
pub fn open(context: &Context, mirror: &Mirror, connection: &Connection) -> Result<Cache> {
    Cache::open(mirror, connection, &Arc::new(Http::new(&context.config.general)), &context.config.general)
}

/// The one installed package that each of `specs` matches or, with none, the environment's roots.
pub fn roots(context: &Context, specs: &[Spec]) -> Result<Vec<Arc<Node>>> {
    if specs.is_empty() {
        let hint = |error: Error| error.hint("or name the packages to push");
        return Ok(context.require_environment().map_err(hint)?.solved()?.root_nodes());
    }
    specs.iter().map(|spec| query::only(context, spec)).collect()
}

fn pusher(context: &Context, mirror: &Mirror, signed: bool, key: Option<&str>) -> Result<Pusher> {
    let key = signed.then(|| KeyStore::new(&context.dirs).signing_key(key)).transpose();
    let key = key.map_err(|error| {
        error.hint("to push with no signature, use --unsigned or set the mirror's `signed` to false")
    })?;
    Ok(Pusher::new(open(context, mirror, &mirror.push)?, key))
}

/// Pushes `roots` and their dependencies. Gives how many were pushed, and how many were there already.
pub fn push(context: &Context, mirror: &Mirror, roots: &[Arc<Node>], options: &PushOptions) -> Result<(usize, usize)> {
    let (store, reporter) = (context.store()?, &*context.reporter);
    let signed = options.signed.unwrap_or(mirror.signed || options.key.is_some());
    let pusher = pusher(context, mirror, signed, options.key.as_deref())?;
    let _hold = store.hold(&roots.iter().collect_vec())?;
    let nodes = select(context, mirror, roots, options)?;
    let images = || Images::new(&pusher.cache, options.base_image.as_deref(), roots, &context.config.mirrors);
    let images = (options.base_image.is_some() || options.tag.is_some()).then(images).transpose()?;
    let manner = (options.force, options.fail_fast, options.jobs.unwrap_or(context.config.general.build_jobs.max(4)));
    let pushed = pusher.push_all(&nodes, manner, store, reporter);
    // What did get there is to be found.
    let indexed = options.update_index.then(|| pusher.cache.update_index(reporter)).transpose();
    let pushed = pushed.and_then(|pushed| indexed.map(|_| pushed))?;
    if let Some(mut images) = images {
        let inspections = &context.config.modules.prefix_inspections;
        let environment = |roots: &[Arc<Node>]| RunEnvironment::of(roots, store, inspections).map(|it| it.changes);
        images.gather(&[&nodes[..], if options.tag.is_some() { roots } else { &[] }].concat(), store)?;
        let each = nodes.iter().map(|node| Ok((node.clone(), environment(std::slice::from_ref(node))?)));
        images.complete(&each.collect::<Result<Vec<_>>>()?)?;
        if let Some(tag) = &options.tag {
            images.tag(tag, roots, &environment(roots)?)?.into_iter().for_each(|warning| reporter.warn(warning));
        }
    }
    Ok((pushed, nodes.len() - pushed))
}

fn select(context: &Context, mirror: &Mirror, roots: &[Arc<Node>], options: &PushOptions) -> Result<Vec<Arc<Node>>> {
    let types = match options.only {
        Some(Only::Package) => DepTypes::NONE,
        _ if options.without_build_dependencies => DepTypes::LINK_RUN,
        _ => DepTypes::ALL,
    };
    let is_root = |node: &Node| roots.iter().any(|root| root.hash == node.hash);
    let needed: rustc_hash::FxHashSet<_> =
        Node::closure(roots, DepTypes::LINK_RUN).into_iter().map(|it| &it.hash).collect();
    let (mut nodes, mut missing) = (Vec::new(), Vec::new());
    for node in Node::closure(roots, types) {
        if node.external.is_some() || options.only == Some(Only::Dependencies) && is_root(node) {
            continue;
        }
        // A package that came from a cache has no build tools beside it.
        if !context.store()?.is_installed(node)? {
            missing.extend(needed.contains(&node.hash).then(|| node.label()));
        } else if may_push(context, mirror, node, options.private) {
            nodes.push(node.clone());
        }
    }
    let error = error!("these packages are not installed").detail(missing.join("\n"));
    match missing.is_empty() {
        true => {}
        false if options.allow_missing => context.reporter.warn(error),
        false => return Err(error.hint("install them, or push the rest with --allow-missing")),
    }
    Ok(nodes)
}

/// Why a package is kept from other people, if it is.
pub fn reason_to_withhold(context: &Context, mirror: &Mirror, node: &Node) -> Option<&'static str> {
    // A directory gives an archive its package's permissions, and a server cannot.
    if mirror.push.url.scheme() != "file" && context.config.general.permissions.is_restricted(&node.name) {
        return Some("only some users may read it; --private includes it");
    }
    let recipe = context.repos().and_then(|repos| repos.recipe_of(node)).ok()?;
    applicable(&recipe.private_binaries, node)
        .next()
        .map(|_| "its recipe forbids passing binaries on; --private includes it")
}

/// Says why not, unless the mirror's own filters are the reason.
fn may_push(context: &Context, mirror: &Mirror, node: &Arc<Node>, private: bool) -> bool {
    let reason = match () {
        () if !mirror.push.admits(node) => return false,
        () if Node::closure([node], DepTypes::ALL).iter().any(|it| it.checkout().is_some()) => {
            "it is built from a checkout, which its hash does not cover"
        }
        () if !private && let Some(reason) = reason_to_withhold(context, mirror, node) => reason,
        () => return true,
    };
    context.reporter.note(format!("{} is not pushed, since {reason}", node.label()));
    false
}

/// Pushes what an install builds to the mirrors that have `autopush`.
pub struct Autopush {
    /// Each with the hashes that it takes.
    pushers: Vec<(Pusher, Vec<crate::spec::Name>)>,
    failures: Mutex<Vec<String>>,
}

impl Autopush {
    /// Fails before anything is built if a key or a credential is missing.
    pub fn new(context: &Context, plan: &Plan) -> Result<Self> {
        let mirrors = context.config.mirrors.iter().filter(|mirror| mirror.autopush && mirror.binary);
        let prepare = |mirror: &Mirror| {
            let pusher = pusher(context, mirror, mirror.signed, None);
            let taken = plan.builds().filter(|job| may_push(context, mirror, &job.node, false));
            let pusher =
                pusher.map_err(|error| error.during(format!("cannot push to {} automatically", mirror.name)))?;
            Ok((pusher, taken.map(|job| job.node.hash.clone()).collect()))
        };
        let pushers = mirrors.filter(|_| plan.builds().next().is_some()).map(prepare).collect::<Result<_>>()?;
        Ok(Self { pushers, failures: Mutex::default() })
    }

    pub fn push(&self, job: &Job, store: &Store, reporter: &dyn Reporter) {
        for (pusher, _) in self.pushers.iter().filter(|(_, taken)| taken.contains(&job.node.hash)) {
            match pusher.send(&job.node, true, store, &crate::event::Silent) {
                Ok(_) => reporter.note(format!("pushed {} to {}", job.node.label(), pusher.cache.name)),
                Err(error) => {
                    let failure = error.during(job.node.label()).to_string();
                    self.failures.lock().unwrap_or_else(PoisonError::into_inner).push(failure);
                }
            }
        }
    }

    pub fn conclude(self) -> Result<()> {
        match self.failures.into_inner().unwrap_or_else(PoisonError::into_inner) {
            failures if failures.is_empty() => Ok(()),
            failures => Err(error!("these packages are installed, but were not pushed")
                .detail(failures.join("\n"))
                .hint("push them with: rpm-spack buildcache push")),
        }
    }
}

/// The indexed packages that have a name, or all of them, whose architecture `fits`.
pub fn cached(context: &Context, name: Option<&str>, fits: impl Fn(&Arch) -> bool) -> Result<Vec<Arc<Node>>> {
    let mut found = Vec::new();
    for (cache, index) in context.caches().indexes() {
        let nodes = index.cached(name, &fits).map_err(|error| error.during(format!("the cache {}", cache.name)))?;
        found.extend(nodes.into_iter().filter(|node| cache.connection.admits(node)));
    }
    Ok(found)
}

/// The same for a solve on `host`, with the externals that Spack's packages need and that are configured here too.
pub fn reusable(context: &Context, name: &str, host: &Arch) -> Result<Vec<Arc<Node>>> {
    let others = context.config.concretizer.os_compatible.get(&host.os);
    let fits = |arch: &Arch| arch.os == host.os || others.is_some_and(|others| others.contains(&arch.os));
    let mut found = cached(context, Some(name), fits)?;
    // Any C library that is new enough will do, so Spack's need not be offered.
    for (_, index) in context.caches().indexes().iter().filter(|_| !matches!(name, "glibc" | "musl")) {
        found.extend(
            index.foreign_externals(name)?.into_iter().filter(|it| context.config.general.upstreams.is_configured(it)),
        );
    }
    Ok(found)
}
