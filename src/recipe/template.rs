//! Text with placeholders, such as `-DHIP_PATH={hip.prefix}`.
//!
//! `{{` and `}}` stand for braces, and `${NAME}` is left alone, since make, CMake and the shell all use it.

use std::fmt;
use std::str::FromStr;

use itertools::Itertools;

use crate::diagnostic::{Error, Result};
use crate::error;
use crate::spec::Name;
use crate::version::Version;

#[derive(Clone, Debug, PartialEq)]
pub enum Placeholder {
    /// `{name}`
    Name,
    /// `{source}`: the unpacked source.
    Source,
    /// `{jobs}`
    Jobs,
    /// `{prefix}`, or `{PACKAGE.prefix}` for a dependency.
    Prefix(Option<Name>),
    /// `{version}` or `{PACKAGE.version}`, perhaps with a form, as in `{version.major}`.
    Version(Option<Name>),
    /// `{variant.NAME}`: `ON` or `OFF` for a boolean, and several values joined by commas.
    /// With the form `lines`, each value but `none` is on a line.
    Variant(Name),
}

#[derive(Clone, Debug, PartialEq)]
enum Part {
    Text(String),
    Value(Placeholder, Option<&'static str>),
}

const LINES: &str = "lines";
const VERSION_FORMS: [&str; 7] = ["major", "minor", "patch", "major_minor", "underscored", "dashed", "joined"];

#[derive(Clone, Default, PartialEq)]
pub struct Template {
    text: String,
    parts: Vec<Part>,
}

impl Template {
    /// Fills in text that is needed before there is a build, and so can mention only the name and the version.
    pub fn for_release(&self, name: &str, version: &crate::version::Version) -> Result<String> {
        self.expand(|placeholder| match placeholder {
            Placeholder::Name => Ok(name.into()),
            Placeholder::Version(None) => Ok(version.to_string()),
            _ => Err(error!("the only placeholders known here are {{name}} and {{version}}")),
        })
    }

    pub fn placeholders(&self) -> impl Iterator<Item = &Placeholder> {
        self.parts.iter().filter_map(|part| match part {
            Part::Text(_) => None,
            Part::Value(placeholder, _) => Some(placeholder),
        })
    }

    /// Fills in the placeholders. What `value_of` gives is never expanded again.
    pub fn expand(&self, value_of: impl Fn(&Placeholder) -> Result<String>) -> Result<String> {
        let part = |part: &Part| match part {
            Part::Text(text) => Ok(text.clone()),
            Part::Value(placeholder, None) => value_of(placeholder),
            Part::Value(placeholder, Some(LINES)) => {
                Ok(value_of(placeholder)?.split(',').filter(|it| *it != "none").map(|it| format!("{it}\n")).collect())
            }
            Part::Value(placeholder, Some(form)) => Ok(in_form(&value_of(placeholder)?.parse()?, form)),
        };
        self.parts.iter().map(part).collect()
    }
}

fn in_form(version: &Version, form: &str) -> String {
    let mut components = version.components();
    let with_separator = |separator| version.as_str().replace(['.', '-', '_'], separator);
    match form {
        "major" => components.next().unwrap_or("0").into(),
        "minor" => components.nth(1).unwrap_or("0").into(),
        "patch" => components.nth(2).unwrap_or("0").into(),
        "major_minor" => components.take(2).join("."),
        "underscored" => with_separator("_"),
        "dashed" => with_separator("-"),
        _ => with_separator(""),
    }
}

fn parse_placeholder(text: &str) -> Option<Part> {
    let mut words = text.split('.').collect_vec();
    let form = match words[..] {
        ["variant", _, LINES] => Some(LINES),
        [.., "version", last] => Some(VERSION_FORMS.into_iter().find(|form| *form == last)?),
        _ => None,
    };
    words.truncate(words.len() - usize::from(form.is_some()));
    let placeholder = match words[..] {
        ["name"] => Placeholder::Name,
        ["source"] => Placeholder::Source,
        ["jobs"] => Placeholder::Jobs,
        ["prefix"] => Placeholder::Prefix(None),
        ["version"] => Placeholder::Version(None),
        ["variant", name] => Placeholder::Variant(name.into()),
        [package, "prefix"] => Placeholder::Prefix(Some(package.into())),
        [package, "version"] => Placeholder::Version(Some(package.into())),
        _ => return None,
    };
    Some(Part::Value(placeholder, form))
}

impl FromStr for Template {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let mut parts = Vec::new();
        let mut rest = text;
        while let Some(open) = rest.find('{') {
            let (before, from_brace) = rest.split_at(open);
            parts.push(Part::Text(before.replace("}}", "}")));
            let braced = from_brace.find('}').map(|close| &from_brace[..=close]);
            let (part, length) = match braced {
                Some(variable) if before.ends_with('$') => (Part::Text(variable.into()), variable.len()),
                _ if from_brace.starts_with("{{") => (Part::Text("{".into()), 2),
                Some(braced) if let Some(part) = parse_placeholder(&braced[1..braced.len() - 1]) => {
                    (part, braced.len())
                }
                _ => {
                    return Err(error!("`{}` is not a placeholder", braced.unwrap_or(from_brace))
                        .hint("use {prefix}, {version}, {PACKAGE.prefix} or {variant.NAME}, or {{ for a brace"));
                }
            };
            parts.push(part);
            rest = &from_brace[length..];
        }
        parts.push(Part::Text(rest.replace("}}", "}")));
        Ok(Self { text: text.into(), parts })
    }
}

impl fmt::Display for Template {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

crate::stored_as_text!(Template, "text");
