//! Building one package from source.
//!
//! ```text
//! stage ─► unpack ─► patch ─► environment ─► the recipe's phases ─► record
//! ```
//!
//! Only [`native`] knows TOML recipes, and only [`hosted`] `package.py` ones. The rest serves both.

pub mod changes;
pub mod checkout;
mod compilers;
mod environment;
mod excerpt;
mod hosted;
pub mod inputs;
pub mod jobserver;
mod memo;
mod nameless;
mod native;
pub mod preview;
pub mod provided;
mod runner;
mod sandbox;
pub mod shebang;
mod sources;
pub mod stage;
pub mod testing;
pub mod wrapper;

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::{Arc, Mutex, OnceLock};

use flate2::Compression;
use flate2::write::GzEncoder;

use crate::config::Config;
use crate::diagnostic::{Context, Error, Result};
use crate::event::Reporter;
use crate::fetch::Fetched;
use crate::recipe::{Build, Recipe};
use crate::repo::hosted::LazyHost;
use crate::repo::{self, Repos};
use crate::spec::{Name, Node};
use crate::store::{BUILD_LOG, Claim, Digests, METADATA_DIR, Store};
use crate::sys::files;
use crate::sys::process::Children;
use changes::{Changes, Variables};
use checkout::{Increment, Revision, Stop};
use environment::{Environment, Visible};
use hosted::Session;
use inputs::Inputs;
use jobserver::{Dialect, Jobserver};
use memo::Memo;
use provided::{EXPORTS_FILE, Exports, Provided};
use runner::Runner;
use sandbox::Sandbox;
use sources::Patches;
use stage::Stage;
use testing::Checks;

/// One package to build.
pub struct Order {
    pub node: Arc<Node>,
    pub recipe: Arc<Recipe>,
    pub inputs: Inputs,
    pub checks: Checks,
    /// If a checkout goes into it.
    pub revision: Option<Revision>,
    pub stop: Option<Stop>,
}

impl Order {
    /// Why the package cannot be built, if it cannot.
    pub fn refusals(&self) -> Vec<String> {
        match &self.recipe.build {
            Build::Native(steps) => {
                let refusals = steps.refusals.iter().filter(|refusal| refusal.applies_to(&self.node));
                refusals.map(|it| format!("{} ({})", it.value, self.recipe.place(it.origin))).collect()
            }
            Build::Hosted(_) => Vec::new(),
        }
    }
}

#[derive(Clone, Copy, Default)]
pub struct BuildOptions {
    pub keep_stage: bool,
    /// Whether the builds' output is reported as well as logged.
    pub verbose: bool,
    /// Whether checkouts have their recipes' patches already.
    pub skip_patches: bool,
}

/// What the builds of one install share.
pub struct Builder<'a> {
    pub store: &'a Store,
    pub children: &'a Children,
    pub reporter: &'a dyn Reporter,
    pub jobserver: Jobserver,
    repos: &'a Repos,
    config: &'a Config,
    options: BuildOptions,
    inherited: Variables,
    host: Box<dyn hosted::Parent + 'a>,
    provided: Memo<Name, Provided>,
    runtimes: Memo<PathBuf, Vec<PathBuf>>,
    wrapper_home: OnceLock<Result<PathBuf>>,
    system_make: OnceLock<Dialect>,
    /// Holds the jobserver's FIFO and the builds' temporary directories.
    scratch: tempfile::TempDir,
}

/// A package whose source is ready, as a recipe's phases see it.
struct Workshop<'a> {
    builder: &'a Builder<'a>,
    order: &'a Order,
    increment: Increment,
    node: &'a Node,
    prefix: &'a Path,
    digests: &'a Digests,
    stage: &'a Stage,
    visible: Vec<Visible<'a>>,
    environment: Environment,
    runner: Runner<'a>,
}

impl<'a> Builder<'a> {
    pub fn new(
        config: &'a Config,
        options: BuildOptions,
        store: &'a Store,
        repos: &'a Repos,
        children: &'a Children,
        reporter: &'a dyn Reporter,
    ) -> Result<Self> {
        let scratch = tempfile::Builder::new().prefix("rpm-spack-").tempdir().context(|| "cannot use $TMPDIR")?;
        Ok(Self {
            store,
            children,
            reporter,
            jobserver: Jobserver::new(config.general.build_jobs, scratch.path())?,
            repos,
            config,
            options,
            inherited: std::env::vars_os().collect(),
            host: Box::new(Mutex::new(LazyHost::new(repos, config))),
            provided: Memo::default(),
            runtimes: Memo::default(),
            wrapper_home: OnceLock::new(),
            system_make: OnceLock::new(),
            scratch,
        })
    }

    /// Fills the claimed prefix. `fetched` has one entry for each of `order.inputs.wanted()`.
    pub fn build(&self, order: &Order, fetched: Vec<Fetched>, claim: &Claim) -> Result<()> {
        let stage = Stage::create(&self.config.general.build_stage, &order.node, claim.prefix())?;
        match self.build_in(&stage, order, fetched, claim) {
            Ok(()) if order.node.checkout().is_some() => {}
            Ok(()) if self.options.keep_stage => {
                self.reporter.note(format!("the stage of {} is {}", order.node.label(), stage.root().display()));
            }
            Ok(()) => files::remove_tree(stage.root()).unwrap_or_else(|error| self.reporter.warn(error)),
            Err(error) => return Err(error.hint(format!("the whole log is {}", stage.log().display()))),
        }
        Ok(())
    }

    fn build_in(&self, stage: &Stage, order: &Order, fetched: Vec<Fetched>, claim: &Claim) -> Result<()> {
        let (node, prefix) = (&*order.node, claim.prefix());
        let skips_patches = self.skips_patches(node);
        let increment = Increment::begin(order, stage, skips_patches)?;
        let mut runner = Runner::new(self, node, stage, claim.lock())?;
        if let Some(settings) = &self.config.general.sandbox {
            // A checkout's source is outside its stage.
            let own = [prefix, &stage.source(), self.jobserver.path()];
            runner.confine(Sandbox::new(settings, stage, &own, self.scratch.path())?);
        }
        let (stages, patches) = match increment.is_prepared() {
            true => (sources::unpacked(order, stage), Patches::default()),
            false => sources::unpack(order, fetched, stage, &mut runner)?,
        };
        let patches = if skips_patches { Patches::default() } else { patches };
        let mut visible = environment::visible_to(self, node)?;
        let mut session = Session::start(self, node, &visible, stage, &runner.log, &runner.inherited())?;
        if let Some(session) = &mut session {
            session.confine(&runner)?;
            session.set_stages(stages);
        }
        let environment = environment::assemble(self, node, &mut visible, prefix, stage.root(), session.as_mut());
        let environment = environment.context(|| "cannot set up the build's environment")?;
        let mut workshop = Workshop {
            builder: self,
            order,
            increment,
            node,
            prefix,
            digests: &claim.digests,
            stage,
            visible,
            environment,
            runner,
        };
        let mut exports = match (&order.recipe.build, &mut session) {
            (Build::Native(steps), _) => {
                patches.apply(stage, &mut workshop.runner)?;
                native::build(&mut workshop, &order.recipe, steps)?
            }
            (Build::Hosted(_), session) => {
                hosted::build(&mut workshop, Session::of_hosted(session), patches)?;
                Exports::default()
            }
        };
        if order.stop.is_some() {
            return Ok(());
        }
        // Neither is worth losing the build for.
        let warn =
            |attempt: &str, error: Error| self.reporter.warn(error.during(format!("{}: {attempt}", node.label())));
        match session.as_mut().map(|session| session.run_environment(node)) {
            Some(Ok(changes)) => drop(exports.run.0.splice(..0, changes.0)),
            Some(Err(error)) => warn("its run environment is not recorded", error),
            None => {}
        }
        if let Err(error) = shebang::shorten_all(prefix, &self.config.general.store_root) {
            warn("some of its scripts will not start", error);
        }
        self.children.check()?;
        if let Some(old) = claim.replaced().filter(|_| order.revision.is_some()) {
            checkout::carry_dates(&old, prefix)?;
        }
        files::let_owner_write(prefix);
        record(&prefix.join(METADATA_DIR), &order.recipe, &stage.log(), &exports)?;
        if order.recipe.rpm().is_some() {
            fs::copy(stage.root().join(native::PACKAGES_FILE), prefix.join(METADATA_DIR).join(native::PACKAGES_FILE))?;
        }
        order.revision.as_ref().map_or(Ok(()), |revision| revision.record(prefix))
    }

    fn skips_patches(&self, node: &Node) -> bool {
        self.options.skip_patches && node.checkout().is_some()
    }

    fn provided_by(&self, node: &Node) -> Result<Arc<Provided>> {
        self.provided.get(&node.hash, || {
            let prefix = self.store.prefix(node)?;
            let exports = match &node.external {
                None => Exports::read(&prefix)?,
                // An external need not have a recipe.
                Some(_) => match self.repos.recipe_of(node).as_deref().map(|recipe| &recipe.build) {
                    Ok(Build::Native(steps)) => native::exports_of_external(self, node, steps),
                    _ => Exports::default(),
                },
            };
            Ok(Provided::inspect(node, prefix, exports))
        })
    }

    /// The dialect of the make that `node` depends on, or else of the one that its build would find.
    fn dialect_for(&self, node: &Node) -> Dialect {
        let ask_system = || {
            let answer = Command::new("make").arg("--version").stdin(Stdio::null()).output().ok()?.stdout;
            String::from_utf8(answer).ok()?.strip_prefix("GNU Make ")?.split_whitespace().next()?.parse().ok()
        };
        match node.links.iter().find(|link| link.is_named("gmake")) {
            Some(make) => Dialect::of_make(&make.node.version),
            None => *self.system_make.get_or_init(|| ask_system().as_ref().map_or(Dialect::Fifo, Dialect::of_make)),
        }
    }
}

impl Workshop<'_> {
    /// Completes the environment with the recipe's `own` changes, and leaves it in the stage as a script.
    fn enter_environment(&mut self, own: &Changes) -> Result<()> {
        let changes = self.environment.with(own);
        changes.apply(&mut self.runner.variables);
        write(&self.stage.environment_script(), changes.script(&self.runner.variables))
    }
}

/// Keeps the recipe, the log and the exports with the installed package.
fn record(metadata: &Path, recipe: &Recipe, log: &Path, exports: &Exports) -> Result<()> {
    // A build may have copied another prefix's, or linked to it. Only the sources that it left for tests stay.
    let leftovers =
        if metadata.is_dir() && !metadata.is_symlink() { files::entries(metadata)? } else { vec![metadata.into()] };
    leftovers.iter().filter(|path| !path.ends_with("test")).try_for_each(|path| files::remove_tree(path))?;
    files::create_dirs(metadata)?;
    write(&metadata.join(EXPORTS_FILE), serde_json::to_vec_pretty(exports)?)?;
    if let Some(file) = recipe.files.first().map(|file| Path::new(&**file)) {
        let text = match repo::native::bundled_text(&recipe.name).filter(|_| file.is_relative()) {
            Some(text) => text.into(),
            None => files::read_text(file)?,
        };
        write(&metadata.join(file.file_name().unwrap_or_default()), text)?;
    }
    let compress = || {
        let mut packed = GzEncoder::new(File::create(metadata.join(BUILD_LOG))?, Compression::fast());
        std::io::copy(&mut File::open(log)?, &mut packed)?;
        packed.finish().map(drop)
    };
    compress().context(|| format!("cannot keep the log in {}", metadata.display()))
}

fn write(path: &Path, content: impl AsRef<[u8]>) -> Result<()> {
    fs::write(path, content).context(|| format!("cannot write {}", path.display()))
}
