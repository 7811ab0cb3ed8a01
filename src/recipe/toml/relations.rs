//! What a package needs of others, rules out and stands in for.

use super::PatchFinder;
use super::sources::{admits, for_release, patches};
use super::value::{Table, Value};
use crate::diagnostic::Result;
use crate::recipe::per_version::{PerVersion, conditions_at};
use crate::recipe::{Conflict, Dependency, Directive, Release, Requirement};
use crate::spec::{DepTypes, LANGUAGES, Spec};

/// `{version}` multiplies entries by releases, so a small file could otherwise take minutes.
const MOST_DIRECTIVES: usize = 100_000;

pub fn dependencies(
    root: Table,
    name: &str,
    releases: &[Release],
    find_patch: PatchFinder,
    per_version: &mut Vec<Directive<PerVersion>>,
) -> Result<Vec<Directive<Dependency>>> {
    let mut dependencies = root.per_item("languages", &["value"], |item, _| {
        let language = item.one_of(&LANGUAGES.map(|language| (language, language)))?;
        Ok(Dependency { spec: Spec::named(language), types: DepTypes::BUILD, patches: Vec::new() })
    })?;
    for entry in root.entries("depends", &["spec", "type", "patches"])? {
        let types = match entry.get("type") {
            Some(written) => types(written)?,
            None => DepTypes::BUILD_LINK,
        };
        let patches = patches(entry, find_patch)?;
        for item in entry.need("spec")?.items() {
            for Directive { value: specs, when, origin } in named_specs(entry, &[item], name, releases)? {
                let dependency = |spec| Dependency { spec, types, patches: patches.clone() };
                let directive = |spec| Directive { value: dependency(spec), when: when.clone(), origin };
                dependencies.extend(specs.into_iter().map(directive));
            }
            check_count(dependencies.len(), item)?;
            if has_version(&item) {
                per_version.push(entry.directive(item, PerVersion::Depends(item.parsed()?, types, patches.clone()))?);
            }
        }
    }
    Ok(dependencies)
}

pub fn provides(
    root: Table,
    name: &str,
    releases: &[Release],
    per_version: &mut Vec<Directive<PerVersion>>,
) -> Result<Vec<Directive<Vec<Spec>>>> {
    let mut provides = Vec::new();
    for entry in root.entries("provides", &["spec"])? {
        let together: Vec<_> = entry.need("spec")?.items().collect();
        provides.extend(named_specs(entry, &together, name, releases)?);
        check_count(provides.len(), entry.whole)?;
        if together.iter().any(has_version) {
            per_version.push(entry.directive(together[0], PerVersion::Provides(entry.list("spec")?))?);
        }
    }
    Ok(provides)
}

fn check_count(directives: usize, at: Value) -> Result<()> {
    if directives > MOST_DIRECTIVES {
        return Err(at.error(format!("with every version counted, this makes more than {MOST_DIRECTIVES} entries")));
    }
    Ok(())
}

fn types(written: Value) -> Result<DepTypes> {
    let names: Vec<_> = written.items().map(Value::text).collect::<Result<_>>()?;
    match written.blame(DepTypes::from_names(names))? {
        DepTypes::NONE => Err(written.error("`type` needs at least one of build, link, run and test")),
        types => Ok(types),
    }
}

fn has_version(item: &Value) -> bool {
    item.text().is_ok_and(|text| text.contains("{version"))
}

/// One directive, or one for each release if some of the specs mention `{version}`.
fn named_specs(entry: Table, items: &[Value], name: &str, releases: &[Release]) -> Result<Vec<Directive<Vec<Spec>>>> {
    let Some(&first) = items.first() else { return Ok(Vec::new()) };
    let named = |item: Value, text: &str| match item.blame(text.parse::<Spec>())? {
        Spec { name: None, .. } => Err(item.error(format!("`{text}` does not name a package"))),
        spec => Ok(spec),
    };
    if !items.iter().any(has_version) {
        let specs = items.iter().map(|&item| named(item, item.text()?)).collect::<Result<_>>()?;
        return Ok(vec![entry.directive(first, specs)?]);
    }
    let conditions = entry.conditions()?;
    let at_release = |Release { version, .. }: &Release| -> Result<Directive<Vec<Spec>>> {
        // Each release gets its own copy.
        entry.count_conditions()?;
        let specs = items.iter().map(|&item| named(item, &for_release(item, name, version)?));
        let when = conditions_at(&conditions, version);
        Ok(Directive { value: specs.collect::<Result<_>>()?, when, origin: first.origin() })
    };
    let admitted = releases.iter().filter(|release| admits(&conditions, &release.version));
    match admitted.map(at_release).collect::<Result<Vec<_>>>()? {
        none if none.is_empty() => Err(first.error("{version} stands for nothing here: no listed version applies")),
        directives => Ok(directives),
    }
}

pub fn conflicts(root: Table) -> Result<Vec<Directive<Conflict>>> {
    root.per_item("conflicts", &["spec", "message"], |item, entry| {
        Ok(Conflict { spec: item.parsed()?, message: entry.string("message")? })
    })
}

pub fn requirements(root: Table) -> Result<Vec<Directive<Requirement>>> {
    root.per_entry("requires", &["spec", "one_of", "any_of", "message"], |entry| {
        let alternatives = match entry.either(&["spec", "one_of", "any_of"])? {
            ("spec", spec) => vec![spec.parsed()?],
            (key, list) if list.items().next().is_none() => return Err(list.error(format!("`{key}` is empty"))),
            (key, _) => entry.list(key)?,
        };
        Ok(Requirement { alternatives, exactly_one: entry.get("any_of").is_none(), message: entry.string("message")? })
    })
}
