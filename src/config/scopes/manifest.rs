//! An environment's manifest as a scope: all that it says lies under one key, beside the specs.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::{NoExpand, Regex};

use super::{Scope, Scopes, Source, check_section, condition, merge, prepare};
use crate::config::tree::{Kind, Value, read_limited};
use crate::config::variables;
use crate::diagnostic::{Error, Located, Place, Result};
use crate::error;
use crate::event::{Reporter, Silent};

pub const TOP: &str = "spack";
/// The scope's name goes on with the environment's directory.
pub const SCOPE_START: &str = "env:";
/// Where an environment keeps what does not belong in version control.
pub const ENVIRONMENT_STATE: &str = ".spack-env";
/// The keys that only an environment has.
const OWN_KEYS: [&str; 3] = ["specs", "definitions", "view"];

impl Scopes {
    /// Adds an environment's manifest, above the user's scope and below the command line's.
    pub fn with_manifest(mut self, file: Option<&Path>) -> Self {
        let Some(file) = file else { return self };
        let name = format!("{SCOPE_START}{}", file.parent().unwrap_or(file).display());
        let at = self.list.iter().position(|scope| scope.name == "user").map_or(0, |user| user + 1);
        self.list.insert(at, Scope { name, source: Source::Manifest(file.into()) });
        self
    }

    /// Adds sections above all others.
    pub fn with_override(mut self, sections: Value, reporter: &dyn Reporter) -> Result<Self> {
        prepare(&mut sections.clone(), reporter)?;
        self.list.push(Scope { name: "override".into(), source: Source::Override(sections) });
        Ok(self)
    }

    /// The manifest, if `scope` is the environment's or is not given.
    pub fn manifest(&self, scope: Option<&str>) -> Option<&Path> {
        match &self.named(scope.unwrap_or("env")).ok()?.source {
            Source::Manifest(file) => Some(file),
            _ => None,
        }
    }

    /// What the manifest says by itself, and what it says together with all that it includes.
    pub fn read_manifest(&self) -> Result<(Value, Value)> {
        let layers = self.layers_of(std::slice::from_ref(self.named("env")?), &Silent)?;
        Ok((layers.last().map(|layer| layer.tree.clone()).unwrap_or_default(), merge(layers)?))
    }

    /// An absolute path with its variables expanded, `$env` among them.
    pub fn path(&self, text: &Located<String>) -> Result<PathBuf> {
        let directory = self.list.iter().find_map(|scope| scope.name.strip_prefix(SCOPE_START));
        let value = directory.map_or_else(|| Ok(text.value.clone()), |it| expanded(text, &text.place, it))?;
        variables::path(&Located { value, place: text.place.clone() }, &self.dirs)
    }

    /// Whether a `when` is true on this machine. Having none is.
    pub fn holds(&self, when: Option<&Value>) -> Result<bool> {
        let Some(when) = when else { return Ok(true) };
        condition::evaluate(&when.to::<String>()?).map_err(|error| error.at(when.place.clone()))
    }
}

pub fn read(file: &Path) -> Result<Value> {
    unwrapped(Value::parse(&read_limited(file)?, file)?)
}

/// What lies under the outer key.
fn unwrapped(mut tree: Value) -> Result<Value> {
    let hint = "put everything under `spack:`, or in TOML under [spack]";
    if let Some((key, entry)) = tree.make_table().iter().find(|(key, _)| *key != TOP) {
        return Err(error!("a manifest cannot have `{key}` at the top").at(entry.place.clone()).hint(hint));
    }
    let missing = error!("the key `{TOP}` is missing").at(tree.place.clone()).hint(hint);
    let inner = tree.remove(&[TOP]).ok_or(missing)?;
    if inner.kind != Kind::Null && inner.table().is_none() {
        return Err(error!("expected keys such as `specs`").at(inner.place));
    }
    if let Some(locks) = inner.get(&["include_concrete"]) {
        return Err(no_included_locks().at(locks.place.clone()));
    }
    Ok(inner)
}

pub fn no_included_locks() -> Error {
    error!("including another environment's lockfile is not implemented")
        .hint("list its specs here: what it has installed is reused")
}

/// A manifest that another file includes lends only its settings.
pub fn settings_only(mut tree: Value, reporter: &dyn Reporter) -> Result<Value> {
    if tree.get(&[TOP]).is_some() {
        tree = unwrapped(tree)?;
    }
    if let Some(specs) = tree.remove(&["specs"]).filter(|specs| !specs.items().is_empty()) {
        let warning = error!("these specs are left out: only an environment's own manifest gives specs");
        reporter.warn(warning.at(specs.place).hint("share them as a definition"));
    }
    Ok(tree)
}

/// A whole manifest, as the schema is to see it.
pub fn prepared(tree: Value) -> Result<Value> {
    let mut inner = unwrapped(tree)?;
    prepare_sections(&mut inner, &Silent).map(|()| inner)
}

pub fn prepare_sections(tree: &mut Value, reporter: &dyn Reporter) -> Result<()> {
    if tree.table().is_none() {
        return prepare(tree, reporter);
    }
    crate::config::upgrade(tree, reporter)?;
    let own = OWN_KEYS.map(|key| tree.make_table().shift_remove_entry(key));
    for (key, entry) in tree.make_table() {
        if key == TOP {
            return Err(error!("`{TOP}` belongs only at the top of a manifest").at(entry.place.clone()));
        }
        check_section(key).map_err(|error| error.suggest(key, OWN_KEYS).at(entry.place.clone()))?;
    }
    prepare(tree, reporter)?;
    tree.make_table().extend(own.into_iter().flatten());
    Ok(())
}

/// Puts the environment's directory wherever a value says `$env`.
pub fn expand_directory(value: &mut Value, directory: &str) -> Result<()> {
    match &mut value.kind {
        Kind::Text(text) if text.contains('$') => *text = expanded(text, &value.place, directory)?.into(),
        Kind::List(items) => items.iter_mut().try_for_each(|item| expand_directory(item, directory))?,
        Kind::Table(table) => {
            // There, `$env` would name a definition, or be part of a script.
            let mut settings = table
                .iter_mut()
                .filter(|(key, _)| !["specs", "definitions", "ci", "container"].contains(&key.as_str()));
            settings.try_for_each(|(_, entry)| expand_directory(&mut entry.value, directory))?;
        }
        _ => {}
    }
    Ok(())
}

fn expanded(text: &str, place: &Place, directory: &str) -> Result<String> {
    static VARIABLE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?i-u)\$(env\b|\{env\})").expect("the pattern is valid"));
    if !text.to_lowercase().contains("env") {
        return Ok(text.into());
    }
    // The other variables are replaced later, when this `$` would look like one of them.
    if directory.contains('$') && VARIABLE.is_match(text) {
        let error = error!("$env cannot stand for {directory}, which has a `$` in it").at(place.clone());
        return Err(error.hint("write the path relative to its file, or rename the directory"));
    }
    Ok(VARIABLE.replace_all(text, NoExpand(directory)).into())
}
