//! The manifest's `view`.

use indexmap::IndexMap;
use serde::Deserialize;

use super::Environment;
use crate::config::{ENVIRONMENT_STATE, Scopes, Value};
use crate::diagnostic::{Located, Result};
use crate::error;
use crate::spec::{Format, Name, Spec};
use crate::view::{LinkType, Reach, View};

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Descriptor {
    root: Option<Located<String>>,
    group: Vec<Name>,
    select: Vec<Spec>,
    exclude: Vec<Spec>,
    projections: IndexMap<Spec, Located<String>>,
    link: Reach,
    link_type: LinkType,
    /// Every path leads to the same file either way.
    #[serde(rename = "link_dirs")]
    _link_dirs: bool,
}

pub fn read_views(environment: &Environment, scopes: &Scopes) -> Result<Vec<View>> {
    let (_, manifest) = scopes.read_manifest()?;
    let unset = Value { place: manifest.place.clone(), ..Value::default() };
    let setting = manifest.get(&["view"]).unwrap_or(&unset);
    // Relative to the manifest, so that a `$` in its directory is not read as a variable.
    let usual = Located { value: format!("{ENVIRONMENT_STATE}/view"), place: manifest.place.clone() };
    let only = |root| vec![(Name::new("default"), Descriptor { root: Some(root), ..Descriptor::default() })];
    let descriptors = match (setting.table(), setting.to::<Option<bool>>()) {
        (Some(table), _) => {
            let read = |(name, value): (&Name, &Value)| Ok((name.clone(), value.to()?));
            table.iter().map(|(name, entry)| read((name, &entry.value))).collect::<Result<_>>()?
        }
        (None, Ok(Some(false))) => Vec::new(),
        (None, Ok(_)) => only(usual),
        (None, Err(_)) => only(setting.to()?),
    };
    let mut views: Vec<View> = Vec::new();
    for (name, mut descriptor) in descriptors {
        let missing = || error!("the view `{name}` has no `root`").at(setting.place.clone());
        let written = descriptor.root.ok_or_else(missing)?;
        let root = scopes.path(&written)?;
        let overlaps = |other: &View| other.root.starts_with(&root) || root.starts_with(&other.root);
        if environment.directory.starts_with(&root) || views.iter().any(overlaps) {
            return Err(error!("the view `{name}` needs a directory of its own").at(written.place));
        }
        let fallback = descriptor.projections.shift_remove(&Spec::named("all")).map(|all| (Spec::default(), all));
        let parsed = |(spec, text): (Spec, Located<String>)| {
            text.parse::<Format>().map(|format| (spec, format)).map_err(|error| error.at(text.place))
        };
        let projections = descriptor.projections.into_iter().chain(fallback).map(parsed).collect::<Result<_>>()?;
        let Descriptor { group: groups, select, exclude, link, link_type, .. } = descriptor;
        views.push(View { name, root, place: written.place, groups, select, exclude, projections, link, link_type });
    }
    Ok(views)
}
