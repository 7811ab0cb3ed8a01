//! Working with environments.

pub mod activate;
pub mod deploy;
pub mod manage;
pub mod solve;

use itertools::Itertools;

use super::Context;
use crate::config::{Kind, Value};
use crate::diagnostic::Result;
use crate::environment::Manifest;
use crate::error;
use crate::recipe::Catalogue;
use crate::spec::Spec;

fn written(item: &Value) -> Option<Spec> {
    item.text()?.parse().ok()
}

/// Changes the manifest's `specs`, or the definition with that name which holds on this machine.
fn edit_list<T>(context: &Context, list: &str, change: impl FnOnce(&mut Vec<Value>) -> Result<T>) -> Result<T> {
    let scopes = &context.config.scopes;
    context.require_environment()?;
    scopes.edit(Some("env"), &["specs"], |manifest| {
        let slot = if list == "specs" {
            manifest.slot(&[list])
        } else {
            let holds = |it: &&mut Value| it.get(&[list]).is_some() && scopes.holds(it.get(&["when"])) == Ok(true);
            let found = match &mut manifest.slot(&["definitions"]).kind {
                Kind::List(definitions) => definitions.iter_mut().find(holds),
                _ => None,
            };
            found.ok_or_else(|| error!("the manifest has no definition `{list}` that holds here"))?.slot(&[list])
        };
        let mut items = slot.items().to_vec();
        let outcome = change(&mut items)?;
        slot.kind = Kind::List(items);
        Ok(outcome)
    })
}

/// Gives the specs that were not there already.
pub fn add(context: &Context, list: &str, specs: &[Spec]) -> Result<Vec<Spec>> {
    context.require_environment()?;
    for spec in specs.iter().filter(|spec| list == "specs" && spec.hash.is_none()) {
        let (repos, name) = (context.repos()?, spec.name());
        if name.is_empty() {
            return Err(error!("`{spec}` names no package").wrong_call());
        } else if !repos.contains(name) && repos.providers(name).is_empty() {
            return Err(repos.unknown(name));
        }
    }
    edit_list(context, list, |items| {
        let known = items.iter().filter_map(written).collect_vec();
        let new = specs.iter().unique().filter(|spec| !known.contains(spec)).cloned().collect_vec();
        items.extend(new.iter().map(|spec| Value::from(Kind::Text(spec.to_string().into()))));
        Ok(new)
    })
}

/// Takes out each spec as it is written, or else all that satisfy it. Gives those that went.
pub fn remove(context: &Context, list: &str, specs: &[Spec]) -> Result<Vec<Spec>> {
    edit_list(context, list, |items| {
        let known = items.iter().filter_map(written).collect_vec();
        let mut gone = Vec::new();
        for spec in specs {
            let is_exact = known.contains(spec);
            let matches = known.iter().filter(|it| if is_exact { *it == spec } else { it.satisfies(spec) });
            // `--all` cannot miss, but takes only the plain specs.
            let is_all = *spec == Spec::default();
            if matches.clone().next().is_none() && !is_all {
                return Err(not_listed(context, list, spec)?);
            } else if is_all && known.len() < items.len() {
                let warning = error!("the matrices, groups and $definitions in `{list}` stay");
                context.reporter.warn(warning.hint("to take them out, run: rpm-spack config edit"));
            }
            gone.extend(matches.cloned());
        }
        items.retain(|item| written(item).is_none_or(|spec| !gone.contains(&spec)));
        Ok(gone)
    })
}

fn not_listed(context: &Context, list: &str, spec: &Spec) -> Result<crate::diagnostic::Error> {
    let manifest = Manifest::read(&context.config.scopes, &crate::event::Silent)?;
    let all = || manifest.groups.iter().flat_map(|group| &group.specs);
    let error = error!("`{list}` does not list {spec}");
    Ok(match all().find(|known| known.satisfies(spec)) {
        Some(known) => error.hint(format!("it comes from a matrix, a group or a definition: edit {}", known.place)),
        None => error.suggest(spec.name(), all().map(|known| known.name())),
    })
}
