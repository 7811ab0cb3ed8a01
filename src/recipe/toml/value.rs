//! TOML values that know their place, so that every complaint can name a file and a line.

use std::ops::Range;
use std::str::FromStr;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use itertools::Itertools;
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use crate::diagnostic::{Error, Place, Result};
use crate::error;
use crate::recipe::{Directive, Origin};
use crate::spec::Spec;

pub struct Document<'a> {
    file: Arc<str>,
    line_starts: Vec<usize>,
    /// The keys of the top level, which are easily written under a `[table]` by mistake.
    keys: &'static [&'static str],
    root: Spanned<DeValue<'a>>,
    /// The bytes of `when` that directives have taken so far.
    conditions: AtomicUsize,
}

impl<'a> Document<'a> {
    pub fn parse(file: Arc<str>, text: &'a str, keys: &'static [&'static str]) -> Result<Self> {
        let table = DeTable::parse(text).map_err(|error| {
            let span = error.span().unwrap_or_default();
            let span = text.floor_char_boundary(span.start)..text.ceil_char_boundary(span.end);
            Error::new(error.message()).at(Place::of_offset(file.clone(), text, span.start)).pointing_at(text, span)
        })?;
        let line_starts = std::iter::once(0).chain(text.match_indices('\n').map(|(index, _)| index + 1)).collect();
        let root = Spanned::new(0..0, DeValue::Table(table.into_inner()));
        Ok(Self { file, line_starts, keys, root, conditions: AtomicUsize::new(0) })
    }

    pub fn root(&self) -> Result<Table<'_>> {
        Value { document: self, key: "", spanned: &self.root }.table(self.keys)
    }

    fn place(&self, span: Range<usize>) -> Place {
        Place::new(self.file.clone(), self.line_starts.partition_point(|&start| start <= span.start) as u32)
    }
}

#[derive(Clone, Copy)]
pub struct Value<'a> {
    document: &'a Document<'a>,
    /// The key that it was written under.
    key: &'a str,
    spanned: &'a Spanned<DeValue<'a>>,
}

impl<'a> Value<'a> {
    pub fn place(self) -> Place {
        self.document.place(self.spanned.span())
    }

    pub fn origin(self) -> Origin {
        Origin { file: 0, line: self.place().line }
    }

    pub fn error(self, message: impl Into<String>) -> Error {
        Error::new(message).at(self.place())
    }

    /// Gives this value's place to an error that came from its content.
    pub fn blame<T>(self, result: Result<T>) -> Result<T> {
        result.map_err(|error| error.at(self.place()))
    }

    fn mismatch(self, expected: &str) -> Error {
        let found = self.spanned.get_ref().type_str();
        let article = if found.starts_with(['a', 'i']) { "an" } else { "a" };
        self.error(format!("`{}` takes {expected}, not {article} {found}", self.key))
    }

    pub fn text(self) -> Result<&'a str> {
        self.spanned.get_ref().as_str().ok_or_else(|| self.mismatch("text in quotes"))
    }

    pub fn string(self) -> Result<String> {
        self.text().map(String::from)
    }

    pub fn parsed<T: FromStr<Err: Into<Error>>>(self) -> Result<T> {
        self.blame(self.text()?.parse().map_err(Into::into))
    }

    pub fn boolean(self) -> Result<bool> {
        self.spanned.get_ref().as_bool().ok_or_else(|| self.mismatch("true or false"))
    }

    pub fn number(self) -> Result<u32> {
        let integer = self.spanned.get_ref().as_integer().ok_or_else(|| self.mismatch("a whole number"))?;
        u32::from_str_radix(integer.as_str(), integer.radix())
            .map_err(|_| self.error(format!("`{}` cannot be {integer}", self.key)))
    }

    pub fn one_of<T: Copy>(self, choices: &[(&str, T)]) -> Result<T> {
        let text = self.text()?;
        choices.iter().find(|(name, _)| *name == text).map(|&(_, choice)| choice).ok_or_else(|| {
            let names = choices.iter().map(|(name, _)| name).join(", ");
            self.error(format!("`{}` cannot be `{text}`", self.key)).hint(format!("use one of {names}"))
        })
    }

    /// The items of a list. Anything else stands for a list of one.
    pub fn items(self) -> impl Iterator<Item = Self> {
        let items = self.spanned.get_ref().as_array().map_or(std::slice::from_ref(self.spanned), |array| array);
        items.iter().map(move |spanned| Self { spanned, ..self })
    }

    /// The entries of a table whose keys are free.
    pub fn pairs(self) -> Result<impl Iterator<Item = (&'a str, Self)>> {
        let entries = self.spanned.get_ref().as_table().ok_or_else(|| self.mismatch("a table"))?;
        Ok(entries.iter().map(move |(key, spanned)| (key.get_ref().as_ref(), Self { spanned, ..self })))
    }

    fn table(self, keys: &[&str]) -> Result<Table<'a>> {
        let entries = self.spanned.get_ref().as_table();
        let entries = entries.ok_or_else(|| self.mismatch(&format!("tables such as {{ {} = ... }}", keys[0])))?;
        let is_nested = !self.key.is_empty();
        let is_known = |key: &str| keys.contains(&key) || is_nested && key == "when";
        let unknown = entries.keys().filter(|key| !is_known(key.get_ref())).min_by_key(|key| key.span().start);
        let Some(unknown) = unknown else { return Ok(Table { whole: self, short_for: None }) };
        let (name, place) = (unknown.get_ref().as_ref(), self.document.place(unknown.span()));
        let known = keys.iter().copied().chain(is_nested.then_some("when"));
        let error = match self.key {
            "" => error!("unknown key `{name}`"),
            outer => error!("unknown key `{name}` in `{outer}`"),
        };
        let error = if self.document.keys.contains(&name) {
            error.hint(format!("`{name}` belongs at the top level: write it above the first [table] header"))
        } else {
            error.suggest(name, known.clone())
        };
        let error = match error.hints() {
            [] => error.hint(format!("the keys here are {}", known.format(", "))),
            _ => error,
        };
        Err(error.at(place))
    }
}

/// A table whose keys are all known, or a plain value that is short for a table with one key.
#[derive(Clone, Copy)]
pub struct Table<'a> {
    pub whole: Value<'a>,
    short_for: Option<&'static str>,
}

impl<'a> Table<'a> {
    pub fn get(self, key: &'a str) -> Option<Value<'a>> {
        match self.short_for {
            Some(main) => (key == main).then_some(self.whole),
            None => Some(Value { key, spanned: self.whole.spanned.get_ref().as_table()?.get(key)?, ..self.whole }),
        }
    }

    pub fn need(self, key: &'a str) -> Result<Value<'a>> {
        self.get(key).ok_or_else(|| match self.whole.key {
            "" => self.whole.error(format!("`{key}` is missing")),
            outer => self.whole.error(format!("this entry of `{outer}` needs `{key}`")),
        })
    }

    /// The one of `keys` that is present.
    pub fn either(self, keys: &[&'a str]) -> Result<(&'a str, Value<'a>)> {
        keys.iter().filter_map(|&key| Some((key, self.get(key)?))).exactly_one().map_err(|_| {
            self.whole.error(format!("this entry of `{}` needs exactly one of {}", self.whole.key, keys.join(", ")))
        })
    }

    pub fn string(self, key: &'a str) -> Result<Option<String>> {
        self.get(key).map(Value::string).transpose()
    }

    pub fn flag(self, key: &'a str) -> Result<bool> {
        self.get(key).map_or(Ok(false), Value::boolean)
    }

    pub fn items(self, key: &'a str) -> impl Iterator<Item = Value<'a>> {
        self.get(key).into_iter().flat_map(Value::items)
    }

    pub fn list<T: FromStr<Err: Into<Error>>>(self, key: &'a str) -> Result<Vec<T>> {
        self.items(key).map(Value::parsed).collect()
    }

    /// The entries under `key`. Each is a table with some of `keys` and `when`, or just the value of the first key.
    pub fn entries(self, key: &'a str, keys: &[&'static str]) -> Result<Vec<Self>> {
        let entry = |item: Value<'a>| match item.spanned.get_ref() {
            DeValue::Table(_) => item.table(keys),
            _ => Ok(Self { whole: item, short_for: Some(keys[0]) }),
        };
        self.items(key).map(entry).collect()
    }

    pub fn conditions(self) -> Result<Vec<Spec>> {
        self.count_conditions()?;
        self.list("when")
    }

    /// Each item and version of an entry gets a copy of its conditions, so a small file could fill the memory.
    pub fn count_conditions(self) -> Result<()> {
        const MOST: usize = 4 << 20;
        // The shortest condition still takes a whole spec.
        let bytes: usize = self.items("when").map(|when| when.spanned.span().len().max(32)).sum();
        if self.whole.document.conditions.fetch_add(bytes, Ordering::Relaxed) + bytes > MOST {
            return Err(self.whole.error("with every item and version counted, the conditions take more than 4 MiB"));
        }
        Ok(())
    }

    /// `value` under this entry's conditions, as written `at` some part of it.
    pub fn directive<T>(self, at: Value, value: T) -> Result<Directive<T>> {
        Ok(Directive { value, when: self.conditions()?, origin: at.origin() })
    }

    /// One directive for each entry under `key`.
    pub fn per_entry<T>(
        self,
        key: &'a str,
        keys: &[&'static str],
        read: impl Fn(Self) -> Result<T>,
    ) -> Result<Vec<Directive<T>>> {
        self.entries(key, keys)?.into_iter().map(|entry| entry.directive(entry.whole, read(entry)?)).collect()
    }

    /// One directive for each item under the first of `keys`, in each entry under `key`.
    pub fn per_item<T>(
        self,
        key: &'a str,
        keys: &[&'static str],
        read: impl Fn(Value<'a>, Self) -> Result<T>,
    ) -> Result<Vec<Directive<T>>> {
        let mut directives = Vec::new();
        for entry in self.entries(key, keys)? {
            for item in entry.need(keys[0])?.items() {
                directives.push(entry.directive(item, read(item, entry)?)?);
            }
        }
        Ok(directives)
    }

    /// Entries such as `"-DA=1"` and `{ value = ["-DB=2", "-DC=3"], when = "+b" }`.
    pub fn values<T: FromStr<Err: Into<Error>>>(self, key: &'a str) -> Result<Vec<Directive<T>>> {
        self.per_item(key, &["value"], |item, _| item.parsed())
    }
}
