//! An environment as an ordered list of changes, which can be added to, stored, shown and applied.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fmt::Display;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::Path;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

pub type Variables = BTreeMap<OsString, OsString>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    Set,
    Unset,
    PrependPath,
    AppendPath,
    RemovePath,
    AppendFlags,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Change {
    pub action: Action,
    pub variable: String,
    /// For the actions on paths, one or several joined by colons.
    pub value: String,
    /// What stands between the variable's entries, if not a colon, or for flags a space.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub separator: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Changes(pub Vec<Change>);

impl Changes {
    pub fn push(&mut self, action: Action, variable: impl Into<String>, value: impl Display) {
        self.0.push(Change { action, variable: variable.into(), value: value.to_string(), separator: None });
    }

    pub fn set(&mut self, variable: impl Into<String>, value: impl Display) {
        self.push(Action::Set, variable, value);
    }

    pub fn unset(&mut self, variable: impl Into<String>) {
        self.push(Action::Unset, variable, "");
    }

    /// Puts `paths`, in their order, before those that the variable has.
    pub fn prepend_paths(&mut self, variable: &str, paths: impl IntoIterator<Item = impl AsRef<Path>>) {
        let paths = path_list(paths);
        if !paths.is_empty() {
            self.push(Action::PrependPath, variable, paths);
        }
    }

    pub fn extend<'a>(&mut self, changes: impl IntoIterator<Item = &'a Change>) {
        self.0.extend(changes.into_iter().cloned());
    }

    pub fn apply(&self, variables: &mut Variables) {
        for Change { action, variable, value, separator } in &self.0 {
            let old = variables.remove(OsStr::new(variable)).unwrap_or_default();
            let (old, value) = (old.as_bytes(), value.as_bytes());
            let usual = if *action == Action::AppendFlags { " " } else { ":" };
            let separator = separator.as_deref().unwrap_or(usual).as_bytes();
            let entries = |list| entries(list, separator);
            let others = || entries(old).filter(|entry| !entries(value).contains(entry));
            let new = match action {
                Action::Unset => continue,
                Action::Set => value.to_vec(),
                Action::PrependPath => entries(value).chain(entries(old)).unique().collect_vec().join(separator),
                Action::AppendPath => others().chain(entries(value)).collect_vec().join(separator),
                Action::RemovePath => others().collect_vec().join(separator),
                Action::AppendFlags if old.is_empty() => value.to_vec(),
                Action::AppendFlags => [old, value].join(separator),
            };
            variables.insert(variable.into(), OsString::from_vec(new));
        }
    }

    /// A `sh` script that gives each variable that these changes touch the value that it has in `result`.
    pub fn script(&self, result: &Variables) -> String {
        fn quoted(text: &str) -> String {
            format!("'{}'", text.replace('\'', r"'\''"))
        }
        let line = |name: &String| match result.get(OsStr::new(name)) {
            Some(value) => format!("export {}\n", quoted(&format!("{name}={}", value.display()))),
            None => format!("unset {}\n", quoted(name)),
        };
        self.0.iter().map(|change| &change.variable).unique().map(line).collect()
    }
}

/// An empty entry would stand for the current directory.
fn entries<'a>(list: &'a [u8], separator: &[u8]) -> impl Iterator<Item = &'a [u8]> {
    let mut rest = Some(list);
    // A separator of several characters counts only as a whole.
    let next = move || {
        let list = rest?;
        let end = (0..list.len()).find(|&at| !separator.is_empty() && list[at..].starts_with(separator));
        rest = end.map(|end| &list[end + separator.len()..]);
        Some(&list[..end.unwrap_or(list.len())])
    };
    std::iter::from_fn(next).filter(|entry| !entry.is_empty())
}

pub fn path_list(paths: impl IntoIterator<Item = impl AsRef<Path>>) -> String {
    paths.into_iter().format_with(":", |path, write| write(&path.as_ref().display())).to_string()
}
