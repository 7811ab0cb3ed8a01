//! Configuration written for Spack before 1.0, brought into today's form. Loading and `config migrate` share this.

mod compilers;
mod specs;

use super::tree::{Entry, Kind, Value};
use crate::diagnostic::{Place, Result};
use crate::error;
use crate::event::Reporter;
use crate::spec::Name;
pub use compilers::as_externals;

/// One thing that was brought up to date.
pub struct Change {
    pub place: Place,
    pub text: String,
    /// The old words and the new, if exchanging them on that line is all there is to it.
    pub swap: Option<(String, String)>,
    /// Whether it is more than a new spelling, so that a user should hear of it even when it works.
    pub is_notable: bool,
}

impl Change {
    pub fn new(place: &Place, text: String) -> Self {
        Self { place: place.clone(), text, swap: None, is_notable: false }
    }
}

const RENAMED_IN_MODULES: [(&str, &str); 4] = [
    ("environment_blacklist", "exclude_env_vars"),
    ("blacklist_implicits", "exclude_implicits"),
    ("blacklist", "exclude"),
    ("whitelist", "include"),
];

/// What stood directly under `modules` before there were module sets.
const OF_A_MODULE_SET: [&str; 6] = ["enable", "roots", "arch_folder", "use_view", "tcl", "lmod"];

/// Brings one file's sections, or what a manifest has under `spack`, up to date, but for `compilers`.
pub fn upgrade(tree: &mut Value, reporter: &dyn Reporter) -> Result<()> {
    const SHOWN: usize = 2;
    let notable: Vec<_> = changes(tree, false)?.into_iter().filter(|change| change.is_notable).collect();
    for (index, Change { place, text, .. }) in notable.iter().enumerate().take(SHOWN) {
        let mut warning = error!("{text}").at(place.clone());
        if index + 1 == SHOWN && notable.len() > SHOWN {
            warning = warning.detail(format!("and {} more in this file", notable.len() - SHOWN));
        }
        reporter.warn(warning.hint(format!("to make the file say so, run: rpm-spack config migrate {}", place.file)));
    }
    Ok(())
}

/// `is_old` says that the file was written for an old Spack, which settles what could be read either way.
pub fn changes(tree: &mut Value, is_old: bool) -> Result<Vec<Change>> {
    let mut changes = Vec::new();
    specs::reorder_all(tree, is_old, &mut changes);
    move_settings(tree, &mut changes)?;
    if tree.get(&["modules"]).is_some_and(|modules| modules.table().is_some()) {
        upgrade_modules(tree.slot(&["modules"]), &mut changes);
    }
    let packages = tree.get(&["packages"]).and_then(Value::table).into_iter().flatten();
    let is_old = |entry: &Entry| ["paths", "modules", "compiler"].iter().any(|key| entry.value.get(&[key]).is_some());
    for name in packages.filter(|(_, entry)| is_old(entry)).map(|(name, _)| name.clone()).collect::<Vec<_>>() {
        list_externals(tree.slot(&["packages", &name]), &mut changes)?;
        compilers::as_preferences(tree.slot(&["packages"]), &name, &mut changes)?;
    }
    Ok(changes)
}

fn take(table: &mut Value, key: &str) -> Option<Entry> {
    if let Kind::Table(table) = &mut table.kind { table.shift_remove(key) } else { None }
}

/// As [`Value::slot`], and the keys that it adds are at `place`.
fn slot_at<'a>(tree: &'a mut Value, path: &[&str], place: &Place) -> &'a mut Value {
    path.iter().fold(tree, |value, &key| {
        let empty = || Value { kind: Kind::Null, place: place.clone() }.into();
        &mut value.make_table().entry(key.into()).or_insert_with(empty).value
    })
}

/// Gives `entry` to `key`, beneath whatever is written there already.
fn put(table: &mut Value, key: &str, entry: Entry) {
    match table.make_table().get_mut(key) {
        Some(newer) => newer.value.merge_over(entry.value, newer.merge),
        None => drop(table.make_table().insert(key.into(), entry)),
    }
}

fn text(text: impl Into<Name>, place: &Place) -> Value {
    Value { kind: Kind::Text(text.into()), place: place.clone() }
}

fn list(items: impl IntoIterator<Item = Value>, place: &Place) -> Value {
    Value { kind: Kind::List(items.into_iter().collect()), place: place.clone() }
}

fn table<'a>(entries: impl IntoIterator<Item = (&'a str, Value)>, place: &Place) -> Value {
    let entries = entries.into_iter().map(|(key, value)| (key.into(), value.into()));
    Value { kind: Kind::Table(entries.collect()), place: place.clone() }
}

fn move_settings(tree: &mut Value, changes: &mut Vec<Change>) -> Result<()> {
    let mut moved = |tree: &mut Value, old: &str, entry: Entry, path: &[&str], key: &str| {
        changes.push(Change::new(&entry.place, format!("{old} is now {}:{key}", path.join(":"))));
        put(slot_at(tree, path, &entry.place.clone()), key, entry);
    };
    if let Some(mut entry) = take(tree, "concretization") {
        entry.value.kind = Kind::Literal(match entry.value.text() {
            Some("together") => "true".into(),
            Some("separately") => "false".into(),
            _ => return Err(error!("expected together or separately").at(entry.place)),
        });
        moved(tree, "concretization", entry, &["concretizer"], "unify");
    }
    if let Some(roots) = tree.remove(&["config", "module_roots"]) {
        moved(tree, "config:module_roots", roots.into(), &["modules", "default"], "roots");
    }
    if let Some(scheme) = tree.remove(&["config", "install_path_scheme"]) {
        let install_tree = slot_at(tree, &["config", "install_tree"], &scheme.place);
        if install_tree.text().is_some() {
            *install_tree = table([("root", install_tree.clone())], &scheme.place);
        }
        moved(tree, "config:install_path_scheme", scheme.into(), &["config", "install_tree", "projections"], "all");
    }
    Ok(())
}

fn upgrade_modules(modules: &mut Value, changes: &mut Vec<Change>) {
    for key in OF_A_MODULE_SET {
        // A set may be called `tcl` or `lmod`.
        let is_a_set = |value: &Value| OF_A_MODULE_SET.iter().any(|key| value.get(&[key]).is_some());
        if !(matches!(key, "tcl" | "lmod") && modules.get(&[key]).is_some_and(is_a_set))
            && let Some(entry) = take(modules, key)
        {
            changes.push(Change::new(&entry.place, format!("modules:{key} is now modules:default:{key}")));
            put(slot_at(modules, &["default"], &entry.place.clone()), key, entry);
        }
    }
    rename_below(modules, changes);
}

fn rename_below(value: &mut Value, changes: &mut Vec<Change>) {
    for (old, new) in RENAMED_IN_MODULES {
        if let Some(entry) = take(value, old) {
            let change = Change::new(&entry.place, format!("{old} is now {new}"));
            changes.push(Change { swap: Some((old.into(), new.into())), ..change });
            put(value, new, entry);
        }
    }
    let is_dotkit = |item: &Value| item.text() == Some("dotkit");
    let enabled = value.get(&["enable"]).and_then(|list| list.items().iter().find(|item| is_dotkit(item)));
    if let Some(place) = enabled.map(|item| item.place.clone()).or(take(value, "dotkit").map(|entry| entry.place)) {
        value.remove_items(&["enable"], is_dotkit);
        changes.push(Change { is_notable: true, ..Change::new(&place, "dotkit modules are left out".into()) });
    }
    if let Kind::Table(table) = &mut value.kind {
        let settings = table.iter_mut().filter(|(key, _)| *key != "environment");
        settings.for_each(|(_, entry)| rename_below(&mut entry.value, changes));
    }
}

/// `paths` and `modules` were tables from a spec to its prefix or its module.
fn list_externals(package: &mut Value, changes: &mut Vec<Change>) -> Result<()> {
    for old in ["paths", "modules"] {
        let Some(entry) = take(package, old) else { continue };
        entry.value.to::<std::collections::BTreeMap<String, Vec<String>>>()?;
        let external = |(spec, Entry { place, value, .. }): (&Name, &Entry)| {
            let location =
                if old == "paths" { ("prefix", value.clone()) } else { (old, list(value.items().to_vec(), place)) };
            table([("spec", text(spec.clone(), place)), location], place)
        };
        let externals = list(entry.value.table().into_iter().flatten().map(external), &entry.place);
        changes.push(Change::new(&entry.place, format!("{old} is now externals")));
        put(package, "externals", externals.into());
    }
    Ok(())
}
