//! Requests: written out in full, and checked for mistakes that need no solving to find.

use itertools::Itertools;

use super::{Facts, Universe, is_language, penalty};
use crate::arch::{Target, targets_satisfy};
use crate::concretize::Inputs;
use crate::concretize::cause::{listed, some_of};
use crate::diagnostic::{Error, Result};
use crate::error;
use crate::recipe::{Recipe, Source, VariantKind};
use crate::spec::{Edge, Name, Spec, Variant};
use crate::version::{Version, VersionList};

/// Variants that every package accepts, with any value.
pub const SPECIAL_VARIANTS: [&str; 3] = ["commit", "dev_path", "patches"];

pub fn prepare(inputs: Inputs, request: &Spec) -> Result<Spec> {
    if request.name.is_none() {
        return Err(error!("`{request}` names no package").hint("start the spec with a package's name").wrong_call());
    }
    let mut request = expand_toolchains(inputs, request)?;
    place_git_version(inputs, &mut request)?;
    Ok(request)
}

/// Replaces each `%NAME` that is a configured toolchain with what it stands for.
pub fn expand_toolchains(inputs: Inputs, spec: &Spec) -> Result<Spec> {
    let mut expanded = Spec { edges: Vec::new(), ..spec.clone() };
    for edge in &spec.edges {
        match inputs.config.toolchains.get(edge.spec.name()).filter(|_| edge.direct) {
            Some(toolchain)
                if edge.when.is_some() && !(Spec { edges: Vec::new(), ..toolchain.value.clone() }).is_bare() =>
            {
                let error = error!(
                    "the toolchain `{}` sets more than dependencies, so it can have no `when`",
                    edge.spec.name()
                );
                return Err(error.at(toolchain.place.clone()).hint("write its flags and variants in the spec"));
            }
            Some(toolchain) => {
                let mut meaning = toolchain.value.clone();
                for part in &mut meaning.edges {
                    part.propagate |= edge.propagate;
                    if let Some(when) = &edge.when {
                        part.when.get_or_insert_default().constrain(when)?;
                    }
                }
                expanded.constrain(&meaning).map_err(|error| error.at(toolchain.place.clone()))?;
            }
            None => expanded.add_edge(Edge { spec: expand_toolchains(inputs, &edge.spec)?, ..edge.clone() })?,
        }
    }
    Ok(expanded)
}

/// Gives `@git.REF` the version that the recipe has for that reference.
fn place_git_version(inputs: Inputs, spec: &mut Spec) -> Result<()> {
    if let Some(version) = spec.versions.as_exact().filter(|version| version.release().is_none())
        && let Some(recipe) = inputs.catalogue.recipe(spec.name())?
    {
        let reference = version.git_ref().map(String::from);
        let release = recipe.releases.iter().find(|release| match &release.source {
            Source::Git(git) if [&git.commit, &git.tag, &git.branch].contains(&&reference) => true,
            _ => reference.as_deref().map(|text| text.trim_start_matches('v')) == Some(release.version.as_str()),
        });
        let release = release.ok_or_else(|| {
            error!("it is not known which version of {} `{version}` is", spec.name())
                .hint(format!("say which version's dependencies it has: {}@{version}=VERSION", spec.name()))
        })?;
        spec.versions = VersionList::exact(format!("{version}={}", release.version).parse()?);
    }
    spec.edges.iter_mut().try_for_each(|edge| place_git_version(inputs, &mut edge.spec))
}

/// Splits a spec into one spec for each constraint in it. Together they say the same.
pub fn parts_of(spec: &Spec) -> Vec<Spec> {
    let bare = || Spec { name: spec.name.clone(), ..Spec::default() };
    let (platform, os, target) = (spec.platform.clone(), spec.os.clone(), spec.target.clone());
    let mut parts = vec![
        Spec { versions: spec.versions.clone(), ..bare() },
        Spec { flags: spec.flags.clone(), ..bare() },
        Spec { platform, os, target, ..bare() },
        Spec { hash: spec.hash.clone(), namespace: spec.namespace.clone(), ..bare() },
    ];
    parts.extend(spec.variants.iter().map(|variant| Spec { variants: vec![variant.clone()], ..bare() }));
    parts.retain(|part| !part.is_bare());
    for edge in &spec.edges {
        let inner = parts_of(&edge.spec);
        let inner = if inner.is_empty() { vec![edge.spec.clone()] } else { inner };
        parts.extend(inner.into_iter().map(|spec| Spec { edges: vec![Edge { spec, ..edge.clone() }], ..bare() }));
    }
    parts
}

/// Checks that some definition in the recipe admits these values.
pub fn check_variant(recipe: &Recipe, variant: &Variant) -> Result<()> {
    let (package, name) = (&recipe.name, &variant.name);
    let definitions = recipe.variants.iter().filter(|known| known.name == *name).collect_vec();
    if definitions.is_empty() {
        let known = recipe.variants.iter().map(|known| known.name.as_str());
        return Err(error!("{package} has no variant `{name}`")
            .suggest(name, known)
            .hint(format!("`rpm-spack info {package}` lists its variants")));
    }
    let place = recipe.place(definitions[0].origin);
    if let Some(value) = variant.values.iter().find(|value| definitions.iter().all(|d| penalty(d, value).is_none())) {
        let offered = definitions.iter().flat_map(|d| d.defaults.iter().chain(d.values.iter().map(|v| &v.value)));
        let offered = offered.map(Name::as_str).unique().collect_vec();
        let error = error!("`{value}` is not a value of {package}'s variant `{name}`");
        return Err(match definitions[0].kind {
            VariantKind::Bool => error.hint(format!("write +{name} or ~{name}")),
            _ => error.detail(format!("it takes {} ({place})", some_of(&offered, 20))).suggest(value, offered),
        });
    }
    if variant.values.len() > 1 && definitions.iter().all(|known| known.kind != VariantKind::Many) {
        return Err(error!("{package}'s variant `{name}` takes only one value ({place})"));
    }
    Ok(())
}

/// The error for a constraint that none of a package's versions meets, if it is one.
pub fn check_versions(facts: &Facts, versions: &VersionList) -> Result<()> {
    let name = &facts.recipe.name;
    if versions.is_any() || facts.ranked.iter().any(|version| versions.contains(version)) {
        return Ok(());
    }
    let retired = facts.retired.iter().filter(|version| versions.contains(version)).collect_vec();
    if let Some(release) = retired.first().and_then(|version| facts.recipe.release(version)) {
        return Err(error!("every version of {name} that matches @{versions} is deprecated")
            .detail(format!("they are {} ({})", listed(retired), facts.recipe.place(release.origin)))
            .hint("add --deprecated to allow them"));
    }
    let error = error!("{name} has no version that matches @{versions}");
    let error = match facts.ranked.as_slice() {
        [] => error,
        known => error.detail(format!("its versions are {}", listed(known))),
    };
    Err(match versions.as_single() {
        Some(typed) if facts.recipe.namespace == "builtin" && facts.ranked.iter().any(|known| known > typed) => {
            error.hint(format!("if the catalogue once had it, run: rpm-spack repo revive {name}@{typed}"))
        }
        Some(typed) => error.suggest(typed.as_str(), facts.ranked.iter().map(Version::as_str)),
        None => error,
    })
}

impl Universe<'_> {
    pub(super) fn check(&self, spec: &Spec) -> Result<()> {
        self.check_architecture(spec)?;
        if let Some(name) = spec.name.as_ref().filter(|name| self.providers(name).is_none()) {
            let facts = self.facts(name)?;
            check_versions(&facts, &spec.versions)?;
            for variant in spec.variants.iter().filter(|v| !SPECIAL_VARIANTS.contains(&v.name.as_str())) {
                self.check_values(&facts.recipe, variant)?;
            }
        }
        for edge in &spec.edges {
            if let Some(name) = edge.virtuals.iter().find(|name| self.providers(name).is_none()) {
                let known = self.inputs.catalogue.virtuals();
                return Err(error!("`{name}` is not a virtual package").suggest(name, known.iter().map(Name::as_str)));
            }
            self.check_compiler(spec, edge)?;
            self.check(&edge.spec)?;
        }
        Ok(())
    }

    fn check_values(&self, recipe: &Recipe, variant: &Variant) -> Result<()> {
        let Some(index) = recipe.variants.iter().rposition(|known| known.name == variant.name) else {
            return if variant.propagate { Ok(()) } else { check_variant(recipe, variant) };
        };
        check_variant(recipe, variant)?;
        if recipe.variants[index].has_validator && !variant.values.is_empty() {
            self.inputs.catalogue.check_values(recipe, index, &variant.values)?;
        }
        Ok(())
    }

    fn check_architecture(&self, spec: &Spec) -> Result<()> {
        let Some(wanted) = spec.target.as_ref().filter(|_| spec.hash.is_none()) else { return Ok(()) };
        if let Some(name) = wanted.split([',', ':']).find(|name| !name.is_empty() && Target::named(name).is_none()) {
            return Err(
                error!("there is no target `{name}`").suggest(name, Target::all().map(|t| -> &str { t.name() }))
            );
        }
        if self.targets.iter().any(|target| targets_satisfy(target.name(), wanted)) {
            return Ok(());
        }
        Err(error!("target={wanted} cannot be built for on this {} machine", self.inputs.host.target)
            .detail(format!("the possible targets are {}", some_of(self.targets.iter().map(|t| t.name()), 12)))
            .hint("see concretizer:targets:host_compatible and granularity"))
    }

    /// `%gcc@8` can only be met by a compiler that exists, unless the recipe depends on that package itself.
    fn check_compiler(&self, parent: &Spec, edge: &Edge) -> Result<()> {
        let name = edge.spec.name();
        let catalogue = self.inputs.catalogue;
        let compiles = catalogue.summary(name).is_some_and(|s| s.provides.iter().any(|name| is_language(name)));
        let needs_by_name = catalogue.summary(parent.name()).is_none_or(|summary| {
            let stands_for =
                |wanted: &Name| !is_language(wanted) && catalogue.providers(wanted).iter().any(|p| p == name);
            summary.dependencies.iter().any(|(wanted, _)| wanted == name || stands_for(wanted))
        });
        let as_compiler =
            edge.virtuals.iter().any(|name| is_language(name)) || edge.virtuals.is_empty() && !needs_by_name;
        if !edge.direct || !compiles || !as_compiler || edge.when.is_some() {
            return Ok(());
        }
        if let Some(recipe) = catalogue.recipe(name)?
            && let Some(stray) = edge.spec.variants.iter().find(|variant| check_variant(&recipe, variant).is_err())
            && catalogue.recipe(parent.name())?.is_some_and(|parent| check_variant(&parent, stray).is_ok())
        {
            return Err(error!("`{stray}` comes after %{name}, so it is asked of {name} and not of {}", parent.name())
                .hint(format!("put variants before the compiler: {} {stray} %{name}", parent.name())));
        }
        if self.toolchain.compilers.iter().any(|compiler| compiler.satisfies(&edge.spec)) {
            return Ok(());
        }
        Err(self.no_compiler(format!("no compiler here matches {edge}")))
    }

    fn no_compiler(&self, message: String) -> Error {
        let known =
            self.toolchain.compilers.iter().map(|c| format!("{}@{} target={}", c.name, c.version, c.arch.target));
        let error = Error::new(message);
        let error = if self.toolchain.compilers.is_empty() {
            error
        } else {
            error.detail(format!("the compilers are {}", some_of(known, 8)))
        };
        error.hint("add one with `rpm-spack compiler find`, or install one first")
    }
}
