//! Settings as the command line writes them: `packages:all:target:[zen3]`.

use std::path::Path;

use super::tree::{Entry, Kind, Merge, Table, Value};
use crate::diagnostic::{Place, Result};
use crate::error;

/// The keys of lists, to which a single value is one more item.
const LISTS: &str = "build_stage conflict exclude externals include prefer require target template_dirs version";
/// The same, under `modules` alone.
const MODULE_LISTS: &str = "core_compilers core_specs defaults enable exclude_env_vars hierarchy load unset";
const MOST_KEYS: usize = 32;

/// Keys, each with its suffix, and then whatever is left.
pub struct Setting<'a> {
    pub keys: Vec<(&'a str, Merge)>,
    pub rest: &'a str,
}

impl<'a> Setting<'a> {
    pub fn split(text: &'a str) -> Self {
        let mut setting = Self { keys: Vec::new(), rest: text };
        while let Some((key, rest)) = next_key(setting.rest).filter(|_| setting.keys.len() < MOST_KEYS) {
            setting.keys.push(if rest.starts_with(':') { (key, Merge::Replace) } else { Merge::split(key) });
            setting.rest = rest.strip_prefix(':').unwrap_or(rest);
        }
        setting
    }

    /// What is left, as YAML if it is that and otherwise as text, since specs often start with `%` or `@`.
    pub fn value(&self) -> Result<Value> {
        let (text, place) = (self.rest.trim(), Place::new("command line", 0));
        let mut value = match Value::parse(text, Path::new(&*place.file)) {
            // A format such as `{name}/{version}` starts as a table does.
            parsed if text.starts_with(['[', '{', '"', '\'']) => {
                parsed.map_err(|error| error.hint("text that starts with [ or { needs quotes inside the shell's"))?
            }
            Ok(parsed @ Value { kind: Kind::Literal(_), .. }) => parsed,
            _ => Kind::Text(text.into()).into(),
        };
        move_to(&mut value, &place);
        Ok(value)
    }

    /// A whole configuration that holds only this setting.
    pub fn tree(&self) -> Result<Value> {
        let (Some((last, _)), false) = (self.keys.last(), self.rest.trim().is_empty()) else {
            return Err(error!("a setting needs keys and a value").hint("write it like config:build_jobs:8"));
        };
        let mut value = self.value()?;
        let place = value.place.clone();
        let is_in = |keys: &str| keys.split(' ').any(|key| key == *last);
        let is_list = match self.keys[..] {
            [("ci" | "mirrors" | "repos", _), _] => false,
            [.., ("providers", _), _] => true,
            [("modules", _), ..] if is_in(MODULE_LISTS) => true,
            _ => is_in(LISTS),
        };
        if is_list && !matches!(value.kind, Kind::List(_)) {
            value = Value { kind: Kind::List(vec![value]), place: place.clone() };
        }
        Ok(self.keys.iter().rfold(value, |value, &(key, merge)| {
            let entry = Entry { merge, ..value.into() };
            Value { kind: Kind::Table(Table::from_iter([(key.into(), entry)])), place: place.clone() }
        }))
    }
}

/// A key and what follows its colon. The colons of URLs and specs end no key.
fn next_key(text: &str) -> Option<(&str, &str)> {
    if let Some(quote @ ('"' | '\'')) = text.chars().next() {
        let (key, rest) = text[1..].split_once(quote)?;
        return Some((key, rest.strip_prefix(':')?));
    }
    let (key, rest) = text.split_once(':')?;
    let is_key = !key.is_empty() && key.chars().all(|c| c.is_alphanumeric() || "_-+.".contains(c));
    (is_key && !rest.starts_with("//")).then_some((key, rest))
}

fn move_to(value: &mut Value, place: &Place) {
    value.place = place.clone();
    match &mut value.kind {
        Kind::List(items) => items.iter_mut().for_each(|item| move_to(item, place)),
        Kind::Table(table) => table.values_mut().for_each(|entry| {
            entry.place = place.clone();
            move_to(&mut entry.value, place);
        }),
        _ => {}
    }
}
