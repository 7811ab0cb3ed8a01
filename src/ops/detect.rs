//! Finding compilers and other software on the machine, and recording them as externals.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use itertools::Itertools;
use serde_json::json;

use super::Context;
use crate::config::{ExternalEntry, Kind, Packages, Value};
use crate::detect::{self, Found, SearchPath};
use crate::diagnostic::{Located, Place, Result};
use crate::error;
use crate::event::Silent;
use crate::recipe::{Build, Catalogue, Detection};
use crate::repo::{Repos, native};
use crate::spec::{COMPILER_ALIASES, External, LANGUAGES, Name, Node, Spec};
use crate::version::VersionList;

/// The host gives it to each recipe that has `executables` or `libraries`.
const HOSTED_TAG: &str = "detectable";
pub const COMPILER_TAG: &str = "compiler";
const BUILD_TOOLS_TAG: &str = "build-tools";
/// What is looked for when nothing is named.
pub const USUAL_TAGS: [&str; 2] = [BUILD_TOOLS_TAG, "core-packages"];

/// A package that can be looked for.
pub struct Detectable {
    pub tags: Vec<Name>,
    way: Way,
}

enum Way {
    /// Needs no help from its recipe.
    Compiler,
    Toml(Detection),
    /// Its `package.py` does the looking.
    Hosted,
}

/// What to look for, and where.
#[derive(Default)]
pub struct Search {
    /// With neither names nor tags, every package is looked for.
    pub names: Vec<String>,
    pub tags: Vec<String>,
    pub excluded: Vec<String>,
    /// `PATH` if there are none.
    pub directories: Vec<PathBuf>,
}

/// What a search added to the configuration.
pub struct Recorded {
    pub found: usize,
    pub added: Vec<Found>,
    pub file: PathBuf,
}

/// A `package.py` that can detect its package does so, since it knows the variants. Compilers are the exception.
pub fn detectable(repos: &Repos) -> BTreeMap<Name, Detectable> {
    let mut all = detectable_without_python(repos);
    let hosted_roots =
        repos.list().iter().filter_map(|it| it.root.as_deref()).filter(|root| !native::is_at(root)).collect_vec();
    for name in repos.names() {
        let is_hosted =
            repos.home_of(&name).and_then(|home| home.root.as_deref()).is_some_and(|root| hosted_roots.contains(&root));
        let Some(summary) = is_hosted.then(|| repos.summary(&name)).flatten() else { continue };
        if summary.tags.contains(&HOSTED_TAG.into())
            && !all.get(&name).is_some_and(|it| matches!(it.way, Way::Compiler))
        {
            // Whatever the bundled recipe is found by, such as `build-tools`, still finds the package.
            let others = all.remove(&name).map(|it| it.tags).unwrap_or_default();
            let tags = summary.tags.iter().cloned().chain(others).filter(|tag| tag != HOSTED_TAG).unique().collect();
            all.insert(name, Detectable { tags, way: Way::Hosted });
        }
    }
    all
}

/// Any TOML recipe's way to detect a package serves, even when another repository's recipe outranks it.
fn detectable_without_python(repos: &Repos) -> BTreeMap<Name, Detectable> {
    let compiler = |name| (Name::new(name), Detectable { tags: vec![COMPILER_TAG.into()], way: Way::Compiler });
    let mut all: BTreeMap<_, _> =
        detect::compiler_packages().filter(|name| repos.contains(name)).map(compiler).collect();
    for repository in repos.list().iter().filter(|repository| repository.root.as_deref().is_none_or(native::is_at)) {
        // A recipe that does not load stops only the requests that need it.
        for recipe in repository.recipes.names().iter().filter_map(|name| repository.recipes.recipe(name).ok()?) {
            if let Build::Native(steps) = &recipe.build
                && let Some(detection) = &steps.detection
            {
                let detectable = || Detectable { tags: recipe.tags.clone(), way: Way::Toml(detection.clone()) };
                all.entry(recipe.name.clone()).or_insert_with(detectable);
            }
        }
    }
    all
}

fn look(context: &Context, all: BTreeMap<Name, Detectable>, search: &Search) -> Result<Vec<Found>> {
    let repos = context.repos()?;
    let hint = "to see what can be detected, run: rpm-spack external list";
    if let Some(name) = search.names.iter().chain(&search.excluded).find(|name| !all.contains_key(name.as_str())) {
        let error = error!("there is no way to detect `{name}`").suggest(name, all.keys().map(Name::as_str));
        return Err(error.hint(hint).hint(format!("or describe it yourself, in packages:{name}:externals")));
    }
    let tags = || all.values().flat_map(|package| &package.tags).map(Name::as_str);
    if let Some(tag) =
        search.tags.iter().find(|tag| !tags().chain(USUAL_TAGS).chain([HOSTED_TAG]).contains(&tag.as_str()))
    {
        return Err(error!("no package that can be detected has the tag `{tag}`").suggest(tag, tags()).hint(hint));
    }
    let is_in = |list: &[String], name: &Name| list.iter().any(|listed| listed == name);
    let chosen = all.into_iter().filter(|(name, package)| {
        (search.names.is_empty() || is_in(&search.names, name))
            && (search.tags.is_empty()
                || is_in(&search.tags, &HOSTED_TAG.into())
                || package.tags.iter().any(|tag| is_in(&search.tags, tag)))
            && !is_in(&search.excluded, name)
    });
    let (mut compilers, mut others, mut hosted) = (Vec::new(), Vec::new(), Vec::new());
    for (name, package) in chosen {
        match package.way {
            Way::Compiler => compilers.push(name),
            Way::Toml(detection) => others.push((name, detection)),
            Way::Hosted => hosted.push(repos.require(&name, None)?),
        }
    }
    let path = SearchPath::new(&search.directories)?;
    let mut found = detect::compilers(&path, &compilers, &*context.reporter);
    for Found { spec, .. } in &mut found {
        let recipe = repos.require(spec.name(), None)?;
        spec.variants.retain(|variant| recipe.variants.iter().any(|known| known.name == variant.name));
    }
    found.extend(detect::packages(&path, &others, &*context.reporter)?);
    found.extend(detect::hosted_packages(&path, &hosted, repos, &context.config, &*context.reporter)?);
    // Once recorded, such a prefix would be read back as another.
    for passed in found.extract_if(.., |it| it.prefix.to_string_lossy().contains('$')) {
        let warning = error!("passing over {}: its `$` would be read as a variable", passed.prefix.display());
        context.reporter.warn(warning.hint("name a link to it that has no `$`"));
    }
    Ok(found)
}

fn as_entry(found: &Found) -> ExternalEntry {
    let compilers =
        found.compilers.iter().map(|(language, path)| (language.to_string(), json!(path.to_string_lossy())));
    let compilers = Some(serde_json::Map::from_iter(compilers)).filter(|compilers| !compilers.is_empty());
    let mut extra_attributes = found.attributes.clone();
    extra_attributes.extend(compilers.map(|compilers| ("compilers".to_owned(), compilers.into())));
    let external = External { prefix: Some(found.prefix.clone()), modules: found.modules.clone(), extra_attributes };
    ExternalEntry { spec: found.spec.clone(), external, ..ExternalEntry::default() }
}

fn as_value(found: &Found) -> Value {
    let mut item = json!({ "spec": found.spec, "prefix": found.prefix.to_string_lossy() });
    let External { modules, extra_attributes, .. } = as_entry(found).external;
    if let Some(modules) = modules {
        item["modules"] = modules.into();
    }
    if !extra_attributes.is_empty() {
        item["extra_attributes"] = extra_attributes.into();
    }
    item.into()
}

/// Whether an external of that version is declared, with every language that was found.
fn is_known(packages: &Packages, found: &Found) -> bool {
    packages.get(found.spec.name()).into_iter().flat_map(|package| &package.externals).any(|known| {
        let has = |language: &&str| known.compilers().is_some_and(|compilers| compilers.contains_key(*language));
        known.spec.versions.as_single() == found.spec.versions.as_single()
            && found.compilers.keys().filter(|language| LANGUAGES.contains(language)).all(has)
    })
}

fn record(context: &Context, scope: Option<&str>, found: &[Found], not_buildable: bool) -> Result<Recorded> {
    let scopes = &context.config.scopes;
    let added = scopes.edit(scope, &["packages"], |tree| {
        // Another process may have recorded the same while this one was looking.
        let packages = context.reread_config()?.packages;
        let mut added = Vec::new();
        for found in found {
            let (name, item) = (found.spec.name(), as_value(found));
            let path = ["packages", name, "externals"];
            let items = tree.get(&path).map_or(&[][..], Value::items);
            if !is_known(&packages, found) && !items.contains(&item) {
                tree.slot(&path).kind = Kind::List([items, &[item]].concat());
                added.push(found.clone());
            }
            if not_buildable {
                *tree.slot(&["packages", name, "buildable"]) = json!(false).into();
            }
        }
        Ok(added)
    })?;
    Ok(Recorded { found: found.len(), added, file: scopes.file_for(scope, &["packages"])? })
}

/// Looks for software, and adds to a scope whatever is not declared yet.
pub fn find(context: &Context, search: &Search, scope: Option<&str>, not_buildable: bool) -> Result<Recorded> {
    record(context, scope, &look(context, detectable(context.repos()?), search)?, not_buildable)
}

fn declared_compilers(packages: &Packages) -> impl Iterator<Item = &Located<ExternalEntry>> {
    packages.values().flat_map(|package| &package.externals).filter(|entry| entry.compilers().is_some())
}

/// If no scope declares a compiler, detects compilers and common build tools, records them in the user's
/// configuration and updates `context.config.packages`.
pub fn ensure_compilers(context: &mut Context) -> Result<()> {
    if declared_compilers(&context.config.packages).next().is_some() {
        return Ok(());
    }
    let search = Search { tags: vec![COMPILER_TAG.into(), BUILD_TOOLS_TAG.into()], ..Search::default() };
    let mut found = look(context, detectable_without_python(context.repos()?), &search)?;
    // A site that declares a tool has chosen which one to use.
    let is_declared = |name| context.config.packages.get(name).is_some_and(|package| !package.externals.is_empty());
    found =
        found.iter().filter(|found| !found.compilers.is_empty() || !is_declared(found.spec.name())).cloned().collect();
    let compilers = found.iter().filter(|found| !found.compilers.is_empty());
    let compilers = compilers.map(|found| format!("{}@{}", found.spec.name(), found.spec.versions)).join(", ");
    if compilers.is_empty() {
        context.reporter.warn(
            error!("no compiler is configured, and there is none in PATH")
                .hint("install gcc and g++, or load a compiler's module")
                .hint("for a compiler elsewhere, run: rpm-spack compiler find DIRECTORY"),
        );
    } else {
        match record(context, Some("user"), &found, false) {
            Ok(Recorded { added, .. }) if added.is_empty() => {}
            Ok(Recorded { added, file, .. }) => {
                let tools = added.iter().filter(|found| found.compilers.is_empty()).count();
                let file = file.display();
                context.reporter.note(format!("found {compilers} and {tools} build tools, now recorded in {file}"));
            }
            Err(error) => context.reporter.warn(error.during(format!("using {compilers} without recording it"))),
        }
        context.config.packages = context.reread_config()?.packages;
    }
    // They serve this command even if they could not be written, or a stronger scope hides them.
    for found in &found {
        if !is_known(&context.config.packages, found) {
            let entry = Located { value: as_entry(found), place: Place::new("found in PATH", 0) };
            context.config.packages.entry(found.spec.name().into()).or_default().externals.push(entry);
        }
    }
    Ok(())
}

/// A compiler in the configuration.
pub struct Declared {
    pub entry: Located<ExternalEntry>,
    pub scope: String,
}

/// The declared compilers that satisfy `wanted`, in one scope or in all.
pub fn compilers(context: &Context, wanted: &Spec, scope: Option<&str>) -> Result<Vec<Declared>> {
    let mut wanted = wanted.clone();
    if let Some((_, package)) = COMPILER_ALIASES.iter().find(|(alias, _)| *alias == wanted.name()) {
        wanted.name = Some(Name::new(package));
    }
    let scopes = &context.config.scopes;
    let (only, layers) = (scope.map(|name| scopes.named(name)).transpose()?, scopes.layers(&Silent)?);
    let declared = declared_compilers(&context.config.packages).filter_map(|entry| {
        let exact =
            Spec { versions: VersionList::exact(entry.spec.versions.as_single()?.clone()), ..entry.spec.clone() };
        let layer = layers.iter().rfind(|layer| layer.tree.place.file == entry.place.file)?;
        let is_wanted = exact.satisfies(&wanted) && only.is_none_or(|only| only.name == layer.scope);
        is_wanted.then(|| Declared { entry: entry.clone(), scope: layer.scope.clone() })
    });
    Ok(declared.collect())
}

/// As [`compilers`], but it is an error if there is none.
pub fn some_compilers(context: &Context, wanted: &Spec, scope: Option<&str>) -> Result<Vec<Declared>> {
    Some(compilers(context, wanted, scope)?).filter(|declared| !declared.is_empty()).ok_or_else(|| {
        error!("no configured compiler matches `{wanted}`").hint("to see them all, run: rpm-spack compiler list")
    })
}

/// The compilers that were built into the store.
pub fn installed_compilers(context: &Context) -> Result<Vec<Arc<Node>>> {
    let store = context.store()?;
    let providers: Vec<_> = LANGUAGES.iter().map(|&language| store.matching(&Spec::named(language))).try_collect()?;
    let nodes = providers.into_iter().flatten().map(|install| install.node).filter(|node| node.external.is_none());
    Ok(nodes.sorted_by_key(|node| node.label()).dedup_by(|a, b| a.hash == b.hash).collect())
}

/// Removes compilers from the configuration. Several go only if `all` is set.
pub fn remove_compilers(context: &Context, wanted: &Spec, scope: Option<&str>, all: bool) -> Result<()> {
    let declared = some_compilers(context, wanted, scope)?;
    if declared.len() > 1 && !all {
        let list = declared.iter().map(|known| format!("{} ({})", known.entry.spec, known.entry.place)).join("\n");
        return Err(error!("several compilers match `{wanted}`").detail(list).hint("give a version, or add --all"));
    }
    for Declared { entry, scope } in declared.iter().unique_by(|known| (&known.entry.spec, &known.scope)) {
        let path = ["packages", entry.spec.name(), "externals"];
        let is_it = |item: &Value| item.get(&["spec"]).is_some_and(|spec| spec.to().as_ref() == Ok(&entry.spec));
        if context.config.scopes.edit(Some(scope), &path, |tree| Ok(tree.remove_items(&path, is_it)))? == 0 {
            // It is in an included file, or in the old `compilers` section.
            let error = error!("{} is not under `packages` in one of the {scope} scope's own files", entry.spec);
            let hint = "remove it with an editor, or if it is under `compilers`, first run: rpm-spack config migrate";
            return Err(error.at(entry.place.clone()).hint(hint));
        }
        context.reporter.note(format!("removed {} from {}", entry.spec, entry.place.file));
    }
    Ok(())
}
