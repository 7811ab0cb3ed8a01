//! The `concretizer` section.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::tree::{Shape, Value};
use crate::diagnostic::Result;
use crate::spec::{Name, Node, Spec};

#[derive(Clone, Debug, Default)]
pub struct ConcretizerSettings {
    pub reuse: Reuse,
    /// `targets:granularity` is `generic`.
    pub generic_targets: bool,
    /// `targets:host_compatible`
    pub host_compatible: bool,
    pub unify: Unify,
    /// `duplicates:max_dupes`, with its `default` key. Empty when `duplicates:strategy` is `none`.
    pub max_duplicates: BTreeMap<Name, usize>,
    /// For each operating system, the others whose installs it can reuse.
    pub os_compatible: BTreeMap<Name, Vec<Name>>,
    pub compiler_mixing: CompilerMixing,
    /// Packages whose components are to be used in place of source recipes.
    pub vendors: Vec<Spec>,
    /// The packages that get the dependencies of their tests too.
    pub tested: Option<super::Tested>,
}

/// Which installed packages a solve may use again.
#[derive(Clone, Debug, Default)]
pub struct Reuse {
    pub roots: bool,
    pub dependencies: bool,
    /// If there are any, a package must satisfy one of these.
    pub include: Vec<Spec>,
    pub exclude: Vec<Spec>,
    /// Nothing means the store and every cache.
    pub from: Option<Vec<ReuseSource>>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ReuseSource {
    #[serde(rename = "type")]
    pub kind: SourceKind,
    include: Option<Vec<Spec>>,
    exclude: Option<Vec<Spec>>,
    #[serde(rename = "path")]
    _environment: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum SourceKind {
    Local,
    Buildcache,
    External,
    Environment,
}

impl Reuse {
    /// Whether `include` and `exclude` let it through.
    pub fn admits(&self, node: &Node) -> bool {
        (self.include.is_empty() || self.include.iter().any(|spec| node.satisfies(spec)))
            && !self.exclude.iter().any(|spec| node.satisfies(spec))
    }

    pub fn leave_out(&mut self, kind: SourceKind) {
        let whole = |kind| ReuseSource { kind, include: None, exclude: None, _environment: None };
        let sources = self.from.get_or_insert_with(|| [SourceKind::Local, SourceKind::Buildcache].map(whole).into());
        sources.retain(|source| source.kind != kind);
    }

    /// Whether `from` lets packages be taken from this kind of place or, given one, that package.
    pub fn takes(&self, kind: SourceKind, node: Option<&Node>) -> bool {
        let any_of = |specs: &Option<Vec<Spec>>, node: &Node| specs.iter().flatten().any(|spec| node.satisfies(spec));
        let admits = |source: &ReuseSource, node| {
            (source.include.as_ref().is_none_or(Vec::is_empty) || any_of(&source.include, node))
                && !any_of(&source.exclude, node)
        };
        let takes = |source: &ReuseSource| source.kind == kind && node.is_none_or(|node| admits(source, node));
        self.from.as_ref().is_none_or(|sources| sources.iter().any(takes))
    }
}

/// Whether several requests share one graph.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
pub enum Unify {
    #[default]
    #[serde(rename = "true")]
    Always,
    #[serde(rename = "when_possible")]
    WhenPossible,
    #[serde(rename = "false")]
    Never,
}

/// Whether packages that are linked together may use different compilers for one language.
#[derive(Clone, Debug, Default)]
pub enum CompilerMixing {
    #[default]
    Allowed,
    /// Only these packages may differ. `compiler_mixing: false` names none.
    OnlyFor(Vec<Name>),
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Section {
    reuse: Shape<ReusePolicy, ReuseTable>,
    targets: Targets,
    unify: Unify,
    duplicates: Duplicates,
    #[serde(default)]
    os_compatible: BTreeMap<Name, Vec<Name>>,
    /// A boolean, or the names of packages.
    compiler_mixing: Vec<Name>,
    #[serde(default)]
    vendors: Vec<Spec>,
}

#[derive(Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
enum ReusePolicy {
    True,
    False,
    Dependencies,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ReuseTable {
    roots: Option<bool>,
    #[serde(default)]
    include: Vec<Spec>,
    #[serde(default)]
    exclude: Vec<Spec>,
    from: Option<Vec<ReuseSource>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Targets {
    granularity: Granularity,
    host_compatible: bool,
}

#[derive(Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
enum Granularity {
    Generic,
    Microarchitectures,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Duplicates {
    strategy: Strategy,
    max_dupes: BTreeMap<Name, usize>,
}

#[derive(Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
enum Strategy {
    None,
    Minimal,
}

const MOST_COPIES: usize = 32;

pub fn read(section: &Value) -> Result<ConcretizerSettings> {
    let Section { reuse, targets, unify, duplicates, os_compatible, compiler_mixing, vendors } = section.to()?;
    if let Some((name, _)) = duplicates.max_dupes.iter().find(|(_, copies)| **copies > MOST_COPIES) {
        let place = section.get(&["duplicates", "max_dupes", name]).unwrap_or(section).place.clone();
        return Err(crate::error!("a graph can hold at most {MOST_COPIES} copies of a package")
            .at(place)
            .hint("2 is usual"));
    }
    Ok(ConcretizerSettings {
        reuse: match reuse {
            Shape::Short(policy) => Reuse {
                roots: policy == ReusePolicy::True,
                dependencies: policy != ReusePolicy::False,
                ..Reuse::default()
            },
            Shape::Long(ReuseTable { roots, mut include, mut exclude, mut from }) => {
                // A source's own filters replace the common ones.
                if let Some(sources) = &mut from {
                    let (include, exclude) = (std::mem::take(&mut include), std::mem::take(&mut exclude));
                    for source in sources {
                        source.include.get_or_insert_with(|| include.clone());
                        source.exclude.get_or_insert_with(|| exclude.clone());
                    }
                }
                Reuse { roots: roots.unwrap_or(true), dependencies: true, include, exclude, from }
            }
        },
        generic_targets: targets.granularity == Granularity::Generic,
        host_compatible: targets.host_compatible,
        unify,
        max_duplicates: if duplicates.strategy == Strategy::None { BTreeMap::new() } else { duplicates.max_dupes },
        os_compatible,
        vendors,
        tested: None,
        compiler_mixing: match &compiler_mixing[..] {
            [only] if only == "true" => CompilerMixing::Allowed,
            [only] if only == "false" => CompilerMixing::OnlyFor(Vec::new()),
            _ => CompilerMixing::OnlyFor(compiler_mixing),
        },
    })
}
