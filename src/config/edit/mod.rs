//! Changing a scope's files. A change is made to the tree, and then only the text that differs is rewritten.

mod migrate;
mod toml;
mod yaml;

use std::fs;
use std::path::{Path, PathBuf};

use super::scopes::{
    ENVIRONMENT_STATE, Layer, Scopes, TOP, check_section, files_in, name_repositories, prepare, prepare_sections,
    settings_only,
};
use super::setting::Setting;
use super::tree::{Kind, Merge, Table, Value, is_toml, read_limited};
use super::{Config, unsupported};
use crate::diagnostic::{Error, Result};
use crate::error;
use crate::event::Silent;
use crate::sys::files::write_atomically;
use crate::sys::lock::Lock;
pub use migrate::Migration;

/// The sections whose earlier entries outrank the later.
const RANKED: [&str; 2] = ["mirrors", "repos"];

impl Scopes {
    /// Sets, or with no value removes, the key at `path`. New mirrors and repositories go first.
    pub fn write(&self, scope: Option<&str>, path: &[&str], value: Option<Value>) -> Result<()> {
        let file = self.file_for(scope, path)?;
        self.edit(scope, path, |tree| {
            let Some(value) = value else {
                return tree.remove(path).map(drop).ok_or_else(|| not_set(&file, path));
            };
            if let [section, name, ..] = path
                && RANKED.contains(section)
                && tree.get(&path[..2]).is_none()
            {
                tree.slot(&[section]).make_table().shift_insert(0, (*name).into(), Default::default());
            }
            *tree.slot(path) = value;
            Ok(())
        })
    }

    /// Adds a setting such as `config:build_jobs:8` to a scope, as a stronger scope would.
    pub fn add_setting(&self, scope: Option<&str>, text: &str) -> Result<()> {
        self.add(scope, Setting::split(text).tree().map_err(Error::wrong_call)?)
    }

    /// Adds all that a file says to a scope.
    pub fn add_file(&self, scope: Option<&str>, file: &Path) -> Result<()> {
        self.add(scope, settings_only(Value::parse(&read_limited(file)?, file)?, &Silent)?)
    }

    fn add(&self, scope: Option<&str>, mut additions: Value) -> Result<()> {
        let prepare = if self.manifest(scope).is_some() { prepare_sections } else { prepare };
        prepare(&mut additions, &Silent)?;
        // All of it is checked first, since its sections may go to several files.
        self.check_still_loads(None, additions.clone())?;
        for (section, entry) in std::mem::take(additions.make_table()) {
            self.edit(scope, &[&section], |tree| {
                let mut addition = Value::from(Kind::Table(Table::from_iter([(section.clone(), entry)])));
                match_lists(&mut addition, tree);
                addition.merge_over(tree.clone(), Merge::Usual);
                keep_suffixes(&mut addition, tree);
                *tree = addition;
                Ok(())
            })?;
        }
        Ok(())
    }

    /// Removes a key, as in `config:build_jobs`, or one value, as in `packages:all:target:zen3`.
    pub fn remove_setting(&self, scope: Option<&str>, text: &str) -> Result<()> {
        let setting = Setting::split(text.trim_end_matches(':'));
        let last = setting.value()?;
        let keys = setting.keys.iter().map(|(key, _)| *key).chain([last.text().unwrap_or(setting.rest)]);
        let path: Vec<&str> = keys.collect();
        let (parent, file) = (&path[..path.len() - 1], self.file_for(scope, &path)?);
        self.edit(scope, &path, |tree| {
            if tree.remove(&path).is_some() {
                return Ok(());
            }
            let is_it = |item: &Value| *item == last || (item.text().is_some() && item.text() == last.text());
            if tree.remove_items(parent, is_it) == 0 { Err(not_set(&file, &path)) } else { Ok(()) }
        })
    }

    /// The file of a scope that says most about `path`, or else where a new one belongs.
    pub fn file_for(&self, scope: Option<&str>, path: &[&str]) -> Result<PathBuf> {
        if let Some(manifest) = self.manifest(scope) {
            return Ok(manifest.into());
        }
        let section = path.first().copied().unwrap_or_default();
        check_section(section).map_err(Error::wrong_call)?;
        let directory = self.writable(scope)?;
        let files = files_in(directory, &Silent)?;
        let relevance = |file: &PathBuf| {
            let tree = read_limited(file).and_then(|text| Value::parse(&text, file)).unwrap_or_default();
            let known = (1..=path.len()).take_while(|&length| tree.get(&path[..length]).is_some()).count();
            (known, file.file_stem().is_some_and(|stem| stem == section))
        };
        let best = files.iter().map(|file| (relevance(file), file)).max_by_key(|(relevance, _)| *relevance);
        // A scope that is all YAML may be shared with Spack.
        let extension = if !files.is_empty() && !files.iter().any(|file| is_toml(file)) { "yaml" } else { "toml" };
        Ok(match best {
            Some((relevance, file)) if relevance > (0, false) => file.clone(),
            _ => directory.join(section).with_extension(extension),
        })
    }

    fn writable(&self, scope: Option<&str>) -> Result<&Path> {
        let scope = self.named(scope.unwrap_or("user"))?;
        scope.directory().ok_or_else(|| error!("the scope `{}` has no files to change", scope.name).wrong_call())
    }

    /// Changes all the sections of the file that holds `path`, under the scope's lock. The default scope is the
    /// environment's, if there is one, or else the user's.
    pub fn edit<T>(
        &self,
        scope: Option<&str>,
        path: &[&str],
        change: impl FnOnce(&mut Value) -> Result<T>,
    ) -> Result<T> {
        let manifest = self.manifest(scope);
        let lock = match manifest {
            Some(manifest) => manifest.with_file_name(ENVIRONMENT_STATE).join("editing"),
            None => self.writable(scope)?.join(".rpm-spack.lock"),
        };
        let _lock = Lock::if_supported(&lock, "the configuration", &Silent)?;
        let file = self.file_for(scope, path)?;
        let text = if file.exists() { read_limited(&file)? } else { String::new() };
        let mut old = Value::parse(&text, &file)?;
        let mut new = old.clone();
        prepare(&mut new, &Silent)?;
        old.make_table();
        let sections = if manifest.is_some() { new.slot(&[TOP]) } else { &mut new };
        if path.first() == Some(&"repos") {
            name_repositories(sections);
        }
        let outcome = change(sections)?;
        // The rewritten text is checked against this tree, and has those keys too.
        unsupported::bring_back(&mut new);
        if new == old {
            return Ok(outcome);
        }
        let (edited, mut reread) = rewrite(&file, &text, &old, &new)?.ok_or_else(|| {
            error!("cannot change {} in {} without changing other settings", path.join(":"), file.display())
                .hint(format!("make the change with: rpm-spack config edit {}", path[0]))
        })?;
        prepare(&mut reread, &Silent)?;
        self.check_still_loads(Some(&file), reread)?;
        // A link stays a link, since sites often keep the file itself in git.
        write_atomically(&fs::canonicalize(&file).unwrap_or(file), edited.as_bytes())?;
        Ok(outcome)
    }

    /// A configuration that is already broken may be changed freely, so that it can be mended step by step.
    fn check_still_loads(&self, file: Option<&Path>, tree: Value) -> Result<()> {
        if self.check().is_err() {
            return Ok(());
        }
        let mut layers = self.layers(&Silent)?;
        match layers.iter_mut().find(|layer| Some(Path::new(&*layer.tree.place.file)) == file) {
            Some(layer) => layer.tree = tree,
            None => layers.push(Layer { scope: String::new(), tree }),
        }
        Config::from_layers(layers, self, &Silent).map(drop).map_err(|error| error.detail("Nothing was changed."))
    }
}

impl Value {
    /// Removes the chosen items of the list at `path`, and the list if none is left. Gives their number.
    pub fn remove_items(&mut self, path: &[&str], is_chosen: impl Fn(&Value) -> bool) -> usize {
        let items = self.get(path).map_or(&[][..], Value::items).iter().cloned();
        let (chosen, kept): (Vec<_>, Vec<_>) = items.partition(is_chosen);
        match (chosen.len(), kept.len()) {
            (0, _) => {}
            (_, 0) => drop(self.remove(path)),
            _ => self.slot(path).kind = Kind::List(kept),
        }
        chosen.len()
    }
}

/// `text`, which says `old`, changed to say `new`, and its tree. Nothing if the change would not come out right.
fn rewrite(file: &Path, text: &str, old: &Value, new: &Value) -> Result<Option<(String, Value)>> {
    let mut edited = if is_toml(file) { toml::update(text, old, new)? } else { yaml::update(text, old, new) };
    if text.contains("\r\n") {
        edited = edited.replace("\r\n", "\n").replace('\n', "\r\n");
    }
    let reread = Value::parse(&edited, file).ok().filter(|reread| says_the_same(reread, new));
    Ok(reread.map(|reread| (edited, reread)))
}

fn not_set(file: &Path, path: &[&str]) -> Error {
    error!("{} is not set in {}", path.join(":"), file.display())
        .hint(format!("to see where it comes from, run: rpm-spack config blame {}", path[0]))
}

/// Makes a list of each single value that meets one, so that adding an item drops no other. A boolean is no item.
fn match_lists(addition: &mut Value, file: &mut Value) {
    let is_item = |value: &Value| value.text().is_some_and(|text| !matches!(text, "true" | "false"));
    let is_list = |value: &Value| matches!(value.kind, Kind::List(_));
    if is_list(addition) && is_item(file) {
        file.kind = Kind::List(vec![file.clone()]);
    } else if is_item(addition) && is_list(file) {
        addition.kind = Kind::List(vec![addition.clone()]);
    } else if let (Kind::Table(added), Kind::Table(written)) = (&mut addition.kind, &mut file.kind) {
        for (key, entry) in added.iter_mut().filter(|(_, entry)| entry.merge != Merge::Replace) {
            if let Some(old) = written.get_mut(key) {
                match_lists(&mut entry.value, &mut old.value);
            }
        }
    }
}

/// Gives keys the suffixes that they have in `file`, so that adding to `key::` leaves it an override.
fn keep_suffixes(value: &mut Value, file: &Value) {
    let (Kind::Table(table), Some(written)) = (&mut value.kind, file.table()) else { return };
    for (entry, written) in table.iter_mut().filter_map(|(key, entry)| Some((entry, written.get(key)?))) {
        if entry.merge == Merge::Usual {
            entry.merge = written.merge;
        }
        keep_suffixes(&mut entry.value, &written.value);
    }
}

/// Equality, but for nulls, which TOML cannot write.
fn says_the_same(a: &Value, b: &Value) -> bool {
    matches!((a.to::<serde_json::Value>(), b.to::<serde_json::Value>()), (Ok(a), Ok(b)) if a == b)
        || [a, b].iter().all(|value| value.kind == Kind::Null || value.table().is_some_and(Table::is_empty))
}

/// For each new item of a list, the old one that it is, if any.
fn origins(old: &[Value], new: &[Value]) -> Vec<Option<usize>> {
    let mut next = 0;
    let find = |item| {
        next += old[next..].iter().position(|known| known == item)? + 1;
        Some(next - 1)
    };
    new.iter().map(find).collect()
}
