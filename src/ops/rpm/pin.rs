//! Fixing which files a recipe takes from its repository.

use std::path::PathBuf;

use itertools::Itertools;
use rayon::prelude::*;
use toml_edit::{Array, DocumentMut, InlineTable, Item, Value};

use crate::diagnostic::Result;
use crate::error;
use crate::fetch::{DOWNLOADS_AT_ONCE, Wanted};
use crate::ops::Context;
use crate::ops::authoring::{as_saved, editable_file, one_to_a_line, own_recipe_file};
use crate::recipe::Recipe;
use crate::repo::native::bundled_text;
use crate::rpm::{Choice, Repository};
use crate::spec::{Node, Spec};
use crate::sys::files;
use crate::version::VersionList;

/// Writes the files that the recipe selects for `node` now into it, and gives its file and their number.
/// A bundled recipe is first copied into the user's repository.
pub fn pin(context: &Context, node: &Node) -> Result<(PathBuf, usize)> {
    let recipe = context.repos()?.recipe_of(node)?;
    let rpm = recipe.rpm().ok_or_else(|| error!("{} is not installed from RPMs, so it has none to pin", node.name))?;
    let (file, text) = match bundled_text(&recipe.name).filter(|_| recipe.namespace == "bundled") {
        Some(text) => (own_recipe_file(context, None, &recipe.name, false)?, text.to_owned()),
        None => editable_file(context, &recipe).and_then(|file| Ok((file.clone(), std::fs::read_to_string(file)?)))?,
    };
    let selection = rpm.fresh_selection_for(node)?;
    let (rules, has_key) = (selection.rules.digest(), !selection.keys.is_empty());
    let repository = Repository::new(selection, &context.config, context.reporter.clone());
    let (choices, _) = repository.choose()?;
    // Pinned files are never checked against the key again, so each is checked now.
    let digests = fetch_all(&repository, &choices, |path| Ok(files::digest::<sha2::Sha256>(&path)?))?;
    if !has_key && choices.iter().any(|choice| !choice.is_pinned) {
        let warning = error!("the recipe has no key, so these are simply the files that the server gave");
        context.reporter.warn(warning.hint("compare their digests with the vendor's, or add its `key` and pin again"));
    }
    let pins = choices.iter().map(|choice| choice.location.href.clone()).zip(digests).sorted().collect_vec();
    let edited = as_saved(&text, |text| with_pins(text, &condition_for(node), &rules, &pins))?;
    files::write_atomically(&file, edited.as_bytes())?;
    Ok((file, pins.len()))
}

/// Every file that installing `node` reads from its repository. They are all fetched and checked on the way.
pub fn wanted(context: &Context, recipe: &Recipe, node: &Node) -> Result<Vec<Wanted>> {
    let Some(rpm) = recipe.rpm() else { return Ok(Vec::new()) };
    let repository = Repository::new(rpm.selection_for(node)?, &context.config, context.reporter.clone());
    let (choices, _) = repository.choose()?;
    repository.require_trust(&choices)?;
    fetch_all(&repository, &choices, |_| Ok(()))?;
    repository.all_wanted(&choices)
}

fn fetch_all<T: Send>(repository: &Repository, choices: &[Choice], then: fn(PathBuf) -> Result<T>) -> Result<Vec<T>> {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(DOWNLOADS_AT_ONCE).build()?;
    pool.install(|| choices.par_iter().with_max_len(1).map(|choice| then(repository.fetch(choice)?)).collect())
}

/// The version, the variants and the processor's family: whatever may change the selection.
fn condition_for(node: &Node) -> String {
    let spec =
        Spec { name: None, versions: VersionList::exact(node.version.clone()), flags: Vec::new(), ..node.to_spec() };
    format!("{spec} target={}:", crate::recipe::rpm::architecture_of(node))
}

/// One line for each entry.
pub(super) fn digest_table<'a>(entries: impl IntoIterator<Item = (&'a String, &'a String)>) -> Value {
    let mut table = InlineTable::from_iter(entries.into_iter().map(|(name, digest)| (name.as_str(), digest.as_str())));
    for (mut key, value) in table.iter_mut() {
        key.leaf_decor_mut().set_prefix("\n    ");
        value.decor_mut().set_suffix("");
    }
    table.set_trailing_comma(true);
    table.set_trailing("\n  ");
    table.into()
}

fn with_pins(text: &str, when: &str, rules: &str, pins: &[(String, String)]) -> Result<String> {
    let mut document: DocumentMut = text.parse()?;
    let mut list = match document.remove("pins").map(Item::into_value) {
        Some(Ok(Value::Array(list))) => list,
        Some(Ok(single)) => Array::from_iter([single]),
        _ => Array::new(),
    };
    list.retain(|entry| entry.as_inline_table().and_then(|it| it.get("when")?.as_str()) != Some(when));
    let mut entry = InlineTable::from_iter([("when", when), ("rules", rules)]);
    entry.insert("sha256", digest_table(pins.iter().map(|(file, digest)| (file, digest))));
    list.push(entry);
    let list = one_to_a_line(list);
    document
        .insert_formatted(&toml_edit::Key::new("pins").with_leaf_decor(toml_edit::Decor::new("\n", " ")), list.into());
    Ok(document.to_string())
}
