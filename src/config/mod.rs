//! Configuration: scopes of TOML or Spack's YAML, merged into one schema whose values remember their place.

mod concretizer;
mod develop;
mod edit;
mod general;
mod legacy;
mod mirrors;
pub mod modules;
mod packages;
mod permissions;
mod scopes;
mod secret;
mod setting;
mod slurm;
mod sources;
mod tests;
mod toolchains;
mod tree;
mod unsupported;
mod upstreams;
mod variables;

use std::collections::BTreeMap;
use std::path::PathBuf;

use crate::diagnostic::{Located, Result};
use crate::event::{Reporter, Silent};
use crate::spec::{Name, Spec};
use crate::sys::dirs::Dirs;
pub use concretizer::{CompilerMixing, ConcretizerSettings, Reuse, ReuseSource, SourceKind, Unify};
pub use develop::{Checkout, Checkouts};
pub use edit::Migration;
pub use general::{General, SandboxSettings};
pub use legacy::upgrade;
pub use mirrors::{Connection, Mirror};
pub use packages::{ExternalDependency, ExternalEntry, PackageSettings, Packages, Rule};
pub use permissions::Permissions;
pub use scopes::{ENVIRONMENT_STATE, Layer, SECTIONS, Scope, Scopes, check_section};
pub use secret::Secret;
pub use slurm::{Resources, SlurmSettings};
pub use sources::{RepoEntry, RepoLocation, SPACK_CATALOGUE};
pub use tests::{TestRule, Tested};
pub use tree::{Kind, Value, read_file};
pub use upstreams::{UpstreamTree, Upstreams};

#[derive(Clone, Debug, Default)]
pub struct Config {
    pub general: General,
    pub packages: Packages,
    pub concretizer: ConcretizerSettings,
    pub modules: modules::Modules,
    /// What `%NAME` stands for: an anonymous spec whose edges may have conditions.
    pub toolchains: BTreeMap<Name, Located<Spec>>,
    /// Strongest first.
    pub mirrors: Vec<Mirror>,
    /// Strongest first, without the bundled repository.
    pub repos: Vec<Located<RepoEntry>>,
    pub develop: Checkouts,
    pub slurm: SlurmSettings,
    pub tests: Vec<(Spec, TestRule)>,
    /// These two are checked by the commands that use them.
    pub ci: Value,
    pub container: Value,
    /// Where all this was read from.
    pub scopes: Scopes,
}

impl Config {
    /// Reads every scope: then `directories` (`-C`), then `overrides` (`-c`), which are the strongest.
    pub fn load(dirs: &Dirs, directories: &[PathBuf], overrides: &[String], reporter: &dyn Reporter) -> Result<Self> {
        Scopes::new(dirs, directories, overrides)?.load(reporter)
    }

    /// `layers` starts with the defaults.
    fn from_layers(mut layers: Vec<Layer>, scopes: &Scopes, reporter: &dyn Reporter) -> Result<Self> {
        let defaults = |name| layers[0].tree.get(&[name]).cloned().unwrap_or_default();
        let (general_defaults, concretizer_defaults) = (defaults("config"), defaults("concretizer"));
        layers[1..].iter_mut().try_for_each(|layer| upgrade(&mut layer.tree, reporter))?;
        let mut merged = scopes::merge(layers)?;
        // Only now, since `compilers::` and `packages::` each replace their own section alone.
        for change in legacy::as_externals(&mut merged)?.into_iter().filter(|change| change.is_notable) {
            reporter.warn(crate::error!("{}", change.text).at(change.place));
        }
        fill_gaps(merged.slot(&["config"]), &general_defaults, 2);
        fill_gaps(merged.slot(&["concretizer"]), &concretizer_defaults, 2);
        let nothing = Value::default();
        let section = |name| merged.get(&[name]).unwrap_or(&nothing);
        let mut general = general::read(section("config"), &general_defaults, section("packages"), &scopes.dirs)?;
        let packages = packages::read(section("packages"), &scopes.dirs, reporter)?;
        general.upstreams = upstreams::read(section("upstreams"), &packages, &scopes.dirs, reporter)?;
        Ok(Self {
            general,
            packages,
            concretizer: ConcretizerSettings {
                // Whoever solves the environment, its pipeline's tests get what they need.
                tested: section("ci").get(&["test"]).and_then(|which| which.to().ok()),
                ..concretizer::read(section("concretizer"))?
            },
            modules: modules::read(section("modules"), &scopes.dirs)?,
            toolchains: toolchains::read(section("toolchains"))?,
            mirrors: mirrors::read(section("mirrors"), &scopes.dirs)?,
            repos: sources::repos(section("repos"), &scopes.dirs)?,
            develop: develop::read(section("develop"), scopes)?,
            slurm: slurm::read(section("slurm"))?,
            tests: tests::read(section("tests"))?,
            ci: section("ci").clone(),
            container: section("container").clone(),
            scopes: scopes.clone(),
        })
    }

    /// Sets, or with no value removes, the key at `path` in a scope's files.
    pub fn write(&self, scope: Option<&str>, path: &[&str], value: Option<serde_json::Value>) -> Result<()> {
        self.scopes.write(scope, path, value.map(Value::from))
    }
}

impl Scopes {
    /// Fails if the configuration, as its files now stand, does not load.
    pub fn check(&self) -> Result<()> {
        self.load(&Silent).map(drop)
    }
}

/// Puts back, `depth` levels down, the settings that `key::` left without any value.
fn fill_gaps(value: &mut Value, defaults: &Value, depth: usize) {
    if value.kind == Kind::Null {
        value.clone_from(defaults);
    } else if depth > 0 && value.table().is_some() {
        for (key, entry) in defaults.table().into_iter().flatten() {
            fill_gaps(value.slot(&[key]), &entry.value, depth - 1);
        }
    }
}
