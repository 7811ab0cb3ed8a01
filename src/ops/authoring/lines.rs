//! Versions as lines of a recipe, in its own syntax.

use itertools::Itertools;
use regex::Regex;
use toml_edit::{DocumentMut, InlineTable, Item, Value};

use super::NewVersion;
use crate::diagnostic::Result;
use crate::error;
use crate::recipe::{Build, Recipe};
use crate::version::Version;

/// A string in the form that TOML and Python share.
pub fn quoted(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

pub fn line_for(recipe: &Recipe, new: &NewVersion) -> String {
    match recipe.build {
        Build::Hosted(_) => python_line(new),
        Build::Native(_) => toml_line(new),
    }
}

pub fn python_line(NewVersion { version, sha256, url, keep_packed }: &NewVersion) -> String {
    let url = url.as_ref().map(|url| format!(", url={}", quoted(url))).unwrap_or_default();
    format!("    version(\"{version}\", sha256=\"{sha256}\"{url}{})", if *keep_packed { ", expand=False" } else { "" })
}

pub fn toml_line(new: &NewVersion) -> String {
    format!("  {},", entry(new))
}

/// Text that a TOML recipe takes as it is, with no placeholders.
pub fn literal(text: &str) -> String {
    text.replace('{', "{{").replace('}', "}}")
}

fn entry(new: &NewVersion) -> InlineTable {
    let mut entry = InlineTable::from_iter([("version", new.version.as_str()), ("sha256", &new.sha256)]);
    entry.extend(new.url.iter().map(|url| ("url", literal(url))));
    entry.extend(new.keep_packed.then_some(("unpack", false)));
    entry
}

/// Applies `edit` to clean text, and gives the result the byte-order mark and the line ends that `text` had.
pub fn as_saved(text: &str, edit: impl FnOnce(&str) -> Result<String>) -> Result<String> {
    let body = text.trim_start_matches('\u{feff}');
    let edited = edit(&body.replace("\r\n", "\n"))?;
    let edited = if body.contains("\r\n") { edited.replace('\n', "\r\n") } else { edited };
    Ok(text[..text.len() - body.len()].to_owned() + &edited)
}

fn is_older(text: Option<&str>, than: &Version) -> bool {
    text.and_then(|text| text.parse::<Version>().ok()).is_some_and(|version| version < *than)
}

/// Puts each version before the first that is older.
pub fn added_to_toml(text: &str, versions: &[NewVersion]) -> Result<String> {
    as_saved(text, |text| {
        let mut document: DocumentMut = text.parse()?;
        for new in versions {
            match document.entry("versions").or_insert(toml_edit::value(toml_edit::Array::new())) {
                Item::ArrayOfTables(tables) => {
                    let older =
                        tables.iter().position(|it| is_older(it.get("version").and_then(Item::as_str), &new.version));
                    let mut all = tables.iter().cloned().collect_vec();
                    all.insert(older.unwrap_or(all.len()), entry(new).into_table());
                    // Tables are written in the order of their places in the file.
                    let place = tables.iter().filter_map(toml_edit::Table::position).min();
                    *tables = all.into_iter().update(|table| table.set_position(place)).collect();
                }
                Item::Value(Value::Array(list)) => add_to_list(list, new),
                _ => return Err(error!("its `versions` is not a list")),
            }
        }
        Ok(document.to_string())
    })
}

pub fn one_to_a_line(mut list: toml_edit::Array) -> toml_edit::Array {
    list.iter_mut().for_each(|item| item.decor_mut().set_prefix("\n  "));
    list.set_trailing_comma(true);
    list.set_trailing("\n");
    list
}

fn add_to_list(list: &mut toml_edit::Array, new: &NewVersion) {
    if !list.to_string().contains('\n') {
        *list = one_to_a_line(list.clone());
    }
    let is_it =
        |item: &Value| is_older(item.as_inline_table().and_then(|it| it.get("version")?.as_str()), &new.version);
    let position = list.iter().position(is_it).unwrap_or(list.len());
    // A comment at the end of a line is kept as the start of what follows, and has to stay on its line.
    let following = list.get(position).map_or(Some(list.trailing()), |item| item.decor().prefix());
    let following = following.and_then(|text| text.as_str()).unwrap_or_default().to_owned();
    let (comment, rest) = following.split_at(following.find('\n').unwrap_or(0));
    match list.get_mut(position) {
        Some(item) => item.decor_mut().set_prefix(rest),
        None => list.set_trailing(rest),
    }
    list.insert_formatted(position, Value::from(entry(new)).decorated(format!("{comment}\n  "), ""));
}

/// Puts each version before the first that is older, among those that the class declares outside any block.
pub fn added_to_python(text: &str, versions: &[NewVersion]) -> Result<String> {
    as_saved(text, |text| {
        let body = Regex::new(r"(?m)^class .*Package.*:.*\n\s*?^([ \t]+)\S")?.captures(text);
        let indent = body.map_or("    ", |found| found.get(1).map_or("", |indent| indent.as_str()));
        let call = Regex::new(&format!(r#"(?m)^{indent}version\(\s*["']([^"']+)["']"#))?;
        // The next line that is neither deeper nor a closing bracket starts the next statement.
        let statement_end = Regex::new(&format!(r"(?m)^(?:{indent}[^\s)]|[^\s)]|[ \t]*$)"))?;
        let mut text = if text.ends_with('\n') { text.to_owned() } else { format!("{text}\n") };
        for new in versions {
            let calls = call.captures_iter(&text).map(|it| (it.get_match().range(), it[1].to_owned())).collect_vec();
            let older = calls.iter().find(|(_, version)| is_older(Some(version), &new.version));
            let after_last = || Some(statement_end.find_at(&text, calls.last()?.0.end)?.start());
            let position = older.map(|(range, _)| range.start).or_else(after_last).ok_or_else(|| {
                error!("it has no plain version() line to put new ones beside").hint("add the lines with an editor")
            })?;
            text.insert_str(position, &format!("{indent}{}\n", python_line(new).trim_start()));
        }
        Ok(text)
    })
}
