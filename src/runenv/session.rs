//! Changing a shell's variables in a way that a later process can take back.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;

use indexmap::{IndexMap, IndexSet};
use itertools::Itertools;
use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

use super::{RunEnvironment, Shell};
use crate::build::changes::{Action, Change, Changes, Variables};
use crate::diagnostic::Result;
use crate::error;
use crate::event::Reporter;

/// A shell's variables, as they were and as they will be.
pub struct Session {
    before: Variables,
    variables: Variables,
    touched: IndexSet<String>,
    /// `load` or `unload`, and a module of the site's.
    module_commands: Vec<(&'static str, String)>,
    memory_variable: &'static str,
    memory: Memory,
}

/// What the changes themselves cannot tell about how to undo them.
#[derive(Default, Serialize, Deserialize)]
struct Memory {
    /// What variables held before they were first overwritten.
    values: BTreeMap<String, Option<String>>,
    /// The modules that the user had not loaded already.
    modules: BTreeSet<String>,
}

impl Session {
    /// Starts from this process's variables. What undoing needs is kept in the one named `memory_variable`, so
    /// give each kind of caller its own.
    pub fn current(memory_variable: &'static str) -> Self {
        let variables: Variables = std::env::vars_os().collect();
        let memory = variables.get(OsStr::new(memory_variable)).and_then(|text| text.to_str());
        Self {
            memory: memory.and_then(|text| serde_json::from_str(text).ok()).unwrap_or_default(),
            before: variables.clone(),
            variables,
            touched: IndexSet::new(),
            module_commands: Vec::new(),
            memory_variable,
        }
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.variables.get(OsStr::new(name))?.to_str()
    }

    /// Whether `change` adds only paths that its variable has already.
    pub fn has_paths(&self, change: &Change) -> bool {
        let separator = change.separator.as_deref().unwrap_or(":");
        let entries = self.get(&change.variable).unwrap_or_default();
        matches!(change.action, Action::PrependPath | Action::AppendPath)
            && change.value.split(separator).all(|path| entries.split(separator).any(|entry| entry == path))
    }

    /// Sets or, with no value, unsets a variable for good.
    pub fn set(&mut self, name: &str, value: Option<&str>) {
        self.touched.insert(name.into());
        match value {
            Some(value) => self.variables.insert(name.into(), value.into()),
            None => self.variables.remove(OsStr::new(name)),
        };
    }

    pub fn apply(&mut self, environment: &RunEnvironment, reporter: &dyn Reporter) {
        joined(&environment.changes).iter().for_each(|change| self.make(change));
        for module in &environment.modules {
            let is_it = |name: &str| name.strip_prefix(module).is_some_and(|it| it.is_empty() || it.starts_with('/'));
            if self.get("MODULESHOME").is_none() {
                reporter.warn(error!("an external needs the module {module}, but this shell has no module system"));
            } else if self.module_commands.contains(&("unload", module.clone()))
                || !self.get("LOADEDMODULES").unwrap_or_default().split(':').any(is_it)
            {
                self.memory.modules.insert(module.clone());
                self.module_commands.push(("load", module.clone()));
            }
        }
    }

    /// Takes back `gone`, less what it shares with `kept`, which stays applied.
    pub fn undo(&mut self, gone: &RunEnvironment, kept: &RunEnvironment) {
        let shared: FxHashSet<_> = kept.changes.0.iter().map(|change| (&change.variable, &change.value)).collect();
        for change in gone.changes.0.iter().filter(|it| !shared.contains(&(&it.variable, &it.value))) {
            let name = &change.variable;
            if !is_about_paths(change) {
                if let Some(old) = self.memory.values.remove(name) {
                    self.set(name, old.as_deref());
                    kept.changes.0.iter().filter(|it| it.variable == *name).for_each(|it| self.make(it));
                }
            } else if change.action != Action::RemovePath {
                self.make(&Change { action: Action::RemovePath, ..change.clone() });
                if matches!(self.get(name), Some("" | ":")) {
                    self.set(name, None);
                }
            }
        }
        for module in gone.modules.iter().rev().filter(|module| !kept.modules.contains(module)) {
            if self.memory.modules.remove(module) {
                self.module_commands.push(("unload", module.clone()));
            }
        }
    }

    fn make(&mut self, change: &Change) {
        let name = &change.variable;
        let old = self.get(name).map(String::from);
        let has_words = |old: &String| format!(" {old} ").contains(&format!(" {} ", change.value));
        if change.action == Action::AppendFlags && old.as_ref().is_some_and(has_words) {
            return;
        }
        // An environment and `load` may both set it, and the second must not later bring back the first's value.
        if change.action == Action::Set && old.as_ref() == Some(&change.value) {
            return;
        }
        self.touched.insert(name.clone());
        Changes(vec![change.clone()]).apply(&mut self.variables);
        if !is_about_paths(change) {
            self.memory.values.entry(name.clone()).or_insert(old);
        } else if name == "MANPATH" && old.is_none_or(|old| old.split(':').any(str::is_empty)) {
            // An empty entry, like no variable at all, stands for the system's manual pages.
            let entries = self.get(name).unwrap_or_default().trim_end_matches(':');
            self.set(name, Some(&format!("{entries}:")));
        }
    }

    /// The commands that make a shell's variables these.
    pub fn script(mut self, shell: Shell) -> Result<String> {
        let is_needed = !(self.memory.values.is_empty() && self.memory.modules.is_empty());
        let memory = serde_json::to_string(&self.memory)?;
        self.set(self.memory_variable, is_needed.then_some(&memory));
        let mut script = String::new();
        for name in &self.touched {
            let has = |variables: &Variables| variables.contains_key(OsStr::new(name));
            if has(&self.variables) && self.get(name).is_none() {
                return Err(error!("${name} is not valid UTF-8").hint("mend it, or unset it"));
            }
            if has(&self.variables) || has(&self.before) {
                script += &shell.assign(name, self.get(name))?;
            }
        }
        // These come last, since the lines above would overwrite what they change.
        for (verb, module) in &self.module_commands {
            script += &format!("module {verb} {};\n", shell.quote(module));
        }
        Ok(script)
    }
}

/// The same changes with each run of prepends as one for each variable, so that long paths are split only once.
fn joined(changes: &Changes) -> Vec<Change> {
    let is_prepend = |change: &Change| change.action == Action::PrependPath && change.separator.is_none();
    let mut joined = Vec::new();
    for run in changes.0.chunk_by(|a, b| is_prepend(a) && is_prepend(b)) {
        let mut by_variable = IndexMap::<_, Vec<_>>::new();
        run.iter().for_each(|change| by_variable.entry(&change.variable).or_default().push(change));
        joined.extend(by_variable.into_values().map(|changes| Change {
            value: changes.iter().rev().map(|change| &change.value).join(":"),
            ..changes[0].clone()
        }));
    }
    joined
}

fn is_about_paths(change: &Change) -> bool {
    matches!(change.action, Action::PrependPath | Action::AppendPath | Action::RemovePath)
}
