//! Recipes as data. TOML files and `package.py` files both become a [`Recipe`].

mod catalogue;
mod content;
mod per_version;
pub mod rpm;
mod source;
mod steps;
mod template;
pub mod toml;
mod variant;

use std::ops::Deref;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::diagnostic::{Place, Result};
use crate::error;
use crate::spec::{DepTypes, Name, Node, Spec};
use crate::version::Version;
pub use catalogue::{Catalogue, RuntimeEffect, RuntimeRule, SetVariant, Summary, unknown_package};
pub use source::{Archive, GitSource, Patch, PatchFile, Resource, Source, file_name_in};
pub use steps::{
    BuildSystem, Detection, EnvAction, EnvChange, Footer, Phase, Script, Steps, Substitution, Test, Tests,
};
pub use template::{Placeholder, Template};
pub use variant::{VariantDefinition, VariantKind};

/// Every list is in the order of declaration, inherited directives first.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Recipe {
    pub name: Name,
    pub namespace: Name,
    /// The files that directives were written in. The recipe's own is first.
    pub files: Vec<Arc<str>>,
    pub description: String,
    pub homepage: Option<String>,
    pub maintainers: Vec<String>,
    pub tags: Vec<Name>,
    pub licenses: Vec<Directive<String>>,
    /// When binaries of the package may not be passed on.
    pub private_binaries: Vec<Directive<()>>,
    /// The repository that `@git.REF` versions come from.
    pub git: Option<String>,
    pub releases: Vec<Release>,
    /// A name may have several definitions, of which the last that applies wins.
    pub variants: Vec<Directive<VariantDefinition>>,
    pub dependencies: Vec<Directive<Dependency>>,
    pub conflicts: Vec<Directive<Conflict>>,
    pub requirements: Vec<Directive<Requirement>>,
    /// Each entry lists virtual packages that are provided together.
    pub provides: Vec<Directive<Vec<Spec>>>,
    /// The interpreters and the like that this package extends. Each is among the dependencies too.
    pub extends: Vec<Directive<Name>>,
    pub patches: Vec<Directive<Patch>>,
    pub resources: Vec<Directive<Resource>>,
    pub build: Build,
}

/// Where a directive was written: an index into [`Recipe::files`], and a line.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Origin {
    pub file: u16,
    pub line: u32,
}

/// Something that a recipe says, and the conditions under which it holds.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Directive<T> {
    pub value: T,
    /// All must hold, so an empty list always does.
    pub when: Vec<Spec>,
    pub origin: Origin,
}

impl<T> Directive<T> {
    pub fn applies_to(&self, node: &Node) -> bool {
        self.when.iter().all(|condition| node.satisfies(condition))
    }
}

impl<T> Deref for Directive<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

/// The values of those directives that apply to `node`.
pub fn applicable<'a, T>(directives: &'a [Directive<T>], node: &Node) -> impl Iterator<Item = &'a T> {
    directives.iter().filter(move |directive| directive.applies_to(node)).map(|directive| &directive.value)
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Release {
    pub version: Version,
    pub source: Source,
    pub preferred: bool,
    pub deprecated: bool,
    pub origin: Origin,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Dependency {
    /// Always named.
    pub spec: Spec,
    pub types: DepTypes,
    /// Patches to the dependency. Their conditions are on the dependency too.
    pub patches: Vec<Directive<Patch>>,
}

/// The package cannot satisfy `spec`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Conflict {
    pub spec: Spec,
    pub message: Option<String>,
}

/// The package must satisfy one of `alternatives`, of which earlier ones are better.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Requirement {
    pub alternatives: Vec<Spec>,
    /// `one_of` and not `any_of`.
    pub exactly_one: bool,
    pub message: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Build {
    /// Built by our own build systems.
    Native(Box<Steps>),
    /// Built by the recipe host.
    Hosted(Hosted),
}

impl Default for Build {
    fn default() -> Self {
        Self::Native(Box::default())
    }
}

/// What is known of a `package.py` beyond its directives.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Hosted {
    /// Covers the code that builds the package, but no comment, docstring or directive.
    pub logic_digest: String,
    /// Whether it defines `runtime_constraints`.
    pub has_runtime_rules: bool,
    /// Patterns for the file names of programs and libraries that show it is installed.
    pub executables: Vec<String>,
    pub libraries: Vec<String>,
}

impl Recipe {
    pub fn place(&self, origin: Origin) -> Place {
        Place::new(self.files.get(usize::from(origin.file)).cloned().unwrap_or_default(), origin.line)
    }

    pub fn release(&self, version: &Version) -> Option<&Release> {
        self.releases.iter().find(|release| release.version == *version)
    }

    pub fn has_tag(&self, tag: &str) -> bool {
        self.tags.iter().any(|known| known == tag)
    }
}

/// Whether `text` can be a package's name, or one part of a namespace.
pub fn is_word(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte))
}

pub fn check_namespace(namespace: &str) -> Result<()> {
    if !namespace.split('.').all(is_word) {
        return Err(error!("`{namespace}` cannot be a namespace").hint("use letters, digits and _"));
    }
    Ok(())
}
