//! One package's choices: its versions in order of preference, its defaults, and whether it may be built.

use std::cmp::Reverse;
use std::rc::Rc;
use std::sync::Arc;

use itertools::Itertools;

use super::{Candidate, Rule, Universe, request};
use crate::diagnostic::{Located, Place, Result};
use crate::recipe::{Recipe, RuntimeEffect, VariantDefinition};
use crate::spec::{Name, Spec, Variant};
use crate::version::Version;

pub struct Facts {
    pub recipe: Arc<Recipe>,
    pub candidates: Rc<[Candidate]>,
    pub rules: Vec<Rule>,
    /// Every version that takes part, best first.
    pub ranked: Vec<Version>,
    /// Those that can be built, best first.
    pub buildable: Vec<Version>,
    /// Deprecated versions, when they are not allowed.
    pub retired: Vec<Version>,
    pub unbuildable: Option<Unbuildable>,
    /// What the request, or else the configuration, puts in place of the recipe's defaults.
    overrides: Vec<Variant>,
}

pub enum Unbuildable {
    Configured(Place),
    /// It is a component of this vendor.
    Supplied(Name, Place),
    NoVersions,
}

impl Facts {
    pub fn rank(&self, version: &Version) -> u32 {
        self.ranked.iter().position(|known| known == version).unwrap_or(self.ranked.len()) as u32
    }

    pub fn is_deprecated(&self, version: &Version) -> bool {
        self.recipe.release(version).is_some_and(|release| release.deprecated)
    }

    pub fn defaults<'a>(&'a self, definition: &'a VariantDefinition) -> &'a [Name] {
        let chosen = self.overrides.iter().find(|variant| variant.name == definition.name);
        chosen.map_or(&definition.defaults, |variant| &variant.values)
    }

    /// Compilers' runtime libraries and the C library, which are ranked with reused packages.
    pub fn is_runtime(&self) -> bool {
        self.recipe.has_tag("runtime")
    }
}

/// What choosing `value` costs when it is no default and nothing asks for it. Nothing if it cannot be chosen.
pub fn penalty(definition: &VariantDefinition, value: &Name) -> Option<u32> {
    const UNLISTED: u32 = 100;
    let listed = definition.values.iter().map(|listed| &listed.value);
    let mut numbered = definition.defaults.iter().chain(listed.filter(|value| !definition.defaults.contains(value)));
    numbered.position(|known| known == value).map(|index| index as u32 + 1).or(definition.open.then_some(UNLISTED))
}

impl<'a> Universe<'a> {
    pub fn facts(&self, name: &str) -> Result<Rc<Facts>> {
        self.facts.get(name, || {
            let recipe = self.recipe(name)?;
            let candidates = self.candidates(name)?;
            let rules = self.rules(name, Some(&recipe))?;
            let allowed = self.inputs.config.general.deprecated;
            let releases = recipe.releases.iter().map(|release| (release.version.clone(), release.deprecated));
            let (retired, mut buildable): (Vec<_>, Vec<_>) = releases.partition_map(|(version, deprecated)| {
                if deprecated && !allowed {
                    itertools::Either::Left(version)
                } else {
                    itertools::Either::Right(version)
                }
            });
            buildable.extend(self.extra_versions(&recipe, &rules).filter(|version| !retired.contains(version)));

            let existing = candidates.iter().map(|candidate| &candidate.node.version);
            let ranked = self.rank_versions(&recipe, buildable.iter().chain(existing), &buildable);
            let buildable = ranked.iter().filter(|version| buildable.contains(version)).cloned().collect_vec();
            let unbuildable = match self.forbids_building(&recipe) {
                Some(place) => Some(Unbuildable::Configured(place)),
                None if let Some((vendor, place)) = self.offer.supplier_of(name) => {
                    Some(Unbuildable::Supplied(vendor, place))
                }
                None => (buildable.is_empty() && retired.is_empty()).then_some(Unbuildable::NoVersions),
            };
            let overrides = self.default_overrides(&recipe);
            let recipe = recipe.written_out_for(&buildable)?;
            Ok(Facts { recipe, candidates, rules, ranked, buildable, retired, unbuildable, overrides })
        })
    }

    pub(super) fn recipe(&self, name: &str) -> Result<Arc<Recipe>> {
        let catalogue = self.inputs.catalogue;
        catalogue.recipe(name)?.or_else(|| self.offer.blank_recipe(name)).ok_or_else(|| catalogue.unknown(name))
    }

    fn requested(&self, name: &str) -> impl Iterator<Item = &Spec> {
        self.requests.iter().flat_map(Spec::flatten).filter(move |spec| spec.name() == name)
    }

    /// Versions that the recipe does not list, but that a request, a rule or a compiler names exactly.
    fn extra_versions(&self, recipe: &Recipe, rules: &[Rule]) -> impl Iterator<Item = Version> {
        let required = rules.iter().filter(|rule| !rule.from_recipe).flat_map(|rule| &rule.alternatives);
        let exact = self.requested(&recipe.name).chain(required).filter_map(|spec| spec.versions.as_exact());
        let preferred = self.settings(&recipe.name).into_iter().flat_map(|settings| &settings.version);
        let references = preferred.filter_map(|list| list.as_exact().filter(|version| version.git_ref().is_some()));
        let runtimes = self.toolchain.rules.iter().filter_map(|rule| match &rule.effect {
            RuntimeEffect::Requires(spec) if rule.binds(&recipe.name, true) => spec.versions.as_single(),
            _ => None,
        });
        exact.chain(references).chain(runtimes).cloned().collect_vec().into_iter()
    }

    fn rank_versions<'v>(
        &self,
        recipe: &Recipe,
        versions: impl Iterator<Item = &'v Version>,
        buildable: &[Version],
    ) -> Vec<Version> {
        let configured = self.settings(&recipe.name).map_or(&[][..], |settings| &settings.version);
        let marked = recipe.releases.iter().filter(|release| release.preferred).map(|r| &r.version).collect_vec();
        let ranked = versions.sorted_by_cached_key(|&version| {
            let position = configured.iter().position(|list| list.contains(version) && buildable.contains(version));
            let drawbacks = [
                !marked.contains(&version),
                version.git_ref().is_some(),
                version.is_development(),
                version.is_prerelease(),
            ];
            (position.unwrap_or(usize::MAX), if position.is_some() { [false; 4] } else { drawbacks }, Reverse(version))
        });
        ranked.dedup().cloned().collect()
    }

    fn forbids_building(&self, recipe: &Recipe) -> Option<Place> {
        let setting = |name: &str| self.settings(name)?.buildable.as_ref();
        let virtuals = recipe.provides.iter().flat_map(|group| group.iter()).filter_map(|spec| setting(spec.name()));
        let specific = setting(&recipe.name).into_iter().chain(virtuals).min_by_key(|buildable| buildable.value);
        specific.or(setting("all")).filter(|buildable| !buildable.value).map(|buildable| buildable.place.clone())
    }

    /// The configured `variants` that apply to a package: its own, or else those for `all`.
    pub fn preferred_variants(&self, name: &str) -> Option<&'a Located<Spec>> {
        [name, "all"].into_iter().find_map(|key| self.settings(key)?.variants.as_ref())
    }

    fn default_overrides(&self, recipe: &Recipe) -> Vec<Variant> {
        let requested = self.requested(&recipe.name).filter(|_| !self.requests_are_optional);
        let specs = requested.chain(self.preferred_variants(&recipe.name).map(|spec| &spec.value));
        let valid = |variant: &&Variant| !variant.values.is_empty() && request::check_variant(recipe, variant).is_ok();
        specs.flat_map(|spec| &spec.variants).filter(valid).cloned().collect()
    }
}
