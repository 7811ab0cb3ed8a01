//! How a TOML recipe is built.

use serde::{Deserialize, Serialize};

use super::{Directive, Template};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum BuildSystem {
    Cmake,
    Autotools,
    Make,
    Meson,
    Pip,
    /// A vendor's packages are unpacked.
    Rpm,
    /// Only the recipe's scripts run.
    Script,
    /// No sources and nothing to build.
    #[default]
    Bundle,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Steps {
    pub system: BuildSystem,
    /// Reasons why the package can be solved but not built.
    pub refusals: Vec<Directive<String>>,
    /// Conditions under which the build breaks with more than one job.
    pub serial: Vec<Directive<()>>,
    /// Where in the source the build system's files are. The last that applies wins.
    pub subdirectory: Vec<Directive<Template>>,
    /// Made after the patches.
    pub substitutions: Vec<Directive<Substitution>>,
    /// For cmake, configure, meson setup or pip; with `Make`, for every call of make.
    pub arguments: Vec<Directive<Template>>,
    pub build_targets: Vec<Directive<Template>>,
    /// `install` when none applies.
    pub install_targets: Vec<Directive<Template>>,
    pub scripts: Vec<Directive<Script>>,
    /// For this package's own build.
    pub build_environment: Vec<Directive<EnvChange>>,
    /// For whoever runs it.
    pub run_environment: Vec<Directive<EnvChange>>,
    /// For the builds of packages that depend on it.
    pub dependent_environment: Vec<Directive<EnvChange>>,
    pub detection: Option<Detection>,
    pub footers: Vec<Directive<Footer>>,
    /// With that build system.
    pub rpm: Option<super::rpm::Rpm>,
    pub tests: Tests,
    pub per_version: Vec<Directive<super::per_version::PerVersion>>,
}

/// How the package is checked. None of it is part of its hash.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Tests {
    /// A script that takes the place of the build system's tests. The last that applies wins.
    pub check: Vec<Directive<String>>,
    /// Added to the arguments of a build that is tested.
    pub arguments: Vec<Directive<Template>>,
    /// Built before the tests run.
    pub targets: Vec<Directive<Template>>,
    /// Regular expressions for the names of tests that do not run.
    pub skipped: Vec<Directive<String>>,
    /// In seconds. The last that applies wins.
    pub timeout: Vec<Directive<u32>>,
    /// Regular expressions that the configure phase's output must not match.
    pub forbidden: Vec<Directive<String>>,
    pub installed: Vec<Directive<Test>>,
}

/// A script that checks the installed package.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Test {
    pub name: String,
    pub script: String,
}

/// Replaces text in source files. It is an error if nothing matches.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Substitution {
    /// Glob patterns, relative to the source.
    pub files: Vec<String>,
    pub find: String,
    /// Whether `find` is a regular expression, in which `^` and `$` match at each line.
    pub regex: bool,
    pub replace: Template,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Phase {
    Configure,
    Build,
    Install,
}

/// Run by `sh -e` in the source subdirectory. Values reach it only as environment variables, so they stay text.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Script {
    pub phase: Phase,
    /// Whether it runs before the build system's own part of the phase, and not after.
    pub before: bool,
    pub text: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum EnvAction {
    Set,
    Unset,
    PrependPath,
    AppendPath,
    AppendFlags,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct EnvChange {
    pub action: EnvAction,
    pub variable: String,
    pub value: Template,
}

/// Code for the end of the package's module file.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Footer {
    pub lua: Template,
    pub tcl: Template,
}

/// How `external find` recognises the package.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Detection {
    /// Names of programs, of which any one is enough.
    pub executables: Vec<String>,
    /// What makes one print its version.
    pub version_argument: String,
    /// A regular expression whose first group finds the version in that output.
    pub version_pattern: String,
}
