//! `config migrate`: rewriting files that were written for Spack before 1.0.

use std::fs;
use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use itertools::Itertools;

use super::{keep_suffixes, rewrite, says_the_same};
use crate::config::legacy::{self, Change};
use crate::config::scopes::{Scopes, TOP, files_in};
use crate::config::tree::{Kind, Merge, Table, Value, read_limited};
use crate::diagnostic::{Context, Result};
use crate::error;
use crate::event::Silent;
use crate::sys::files::write_atomically;

#[derive(clap::Args)]
pub struct Migration {
    /// Files, manifests or directories of them [default: every scope but the system's]
    #[arg(value_name = "PATH")]
    pub paths: Vec<PathBuf>,
    /// Only list the changes
    #[arg(long)]
    pub dry_run: bool,
}

/// The new text of each file that changes, in the order in which they are to be written.
type Drafts = IndexMap<PathBuf, String>;

impl Migration {
    /// Gives a line for each change and each file. No file is written unless all can be rewritten.
    pub fn run(mut self, scopes: &Scopes, scope: Option<&str>) -> Result<Vec<String>> {
        if scope.is_some() {
            self.paths.push(scopes.writable(scope)?.into());
        } else if self.paths.is_empty() {
            let directories = scopes.list.iter().filter(|it| it.name != "system").filter_map(|it| it.directory());
            self.paths = directories.filter(|directory| directory.is_dir()).map(PathBuf::from).collect();
        }
        let (mut drafts, mut lines, mut strays) = (Drafts::new(), Vec::new(), Vec::new());
        // One directory may be named in two ways. Its manifest is among its files.
        for path in self.paths.iter().unique_by(|path| fs::canonicalize(path).unwrap_or_else(|_| path.to_path_buf())) {
            let files = if path.is_dir() { files_in(path, &Silent)? } else { vec![path.clone()] };
            for file in files.into_iter().filter(|file| !drafts.contains_key(file)).collect_vec() {
                let Some((text, changes, sections)) = migrate(&file, path.is_dir())? else { continue };
                let changes = changes.iter().sorted_by_key(|change| change.place.line);
                lines.extend(changes.map(|change| format!("{}: {}", change.place, change.text)));
                strays.push((file.clone(), sections));
                drafts.insert(file, text);
            }
        }
        for (origin, sections) in strays {
            rehouse(&origin, sections, &mut drafts)?;
        }
        if drafts.is_empty() {
            lines.push("nothing needs to change".into());
        }
        if !self.dry_run {
            let outcomes: Vec<_> = drafts.keys().map(|file| back_up(file)).try_collect()?;
            for (file, text) in &drafts {
                write_atomically(&fs::canonicalize(file).unwrap_or_else(|_| file.clone()), text.as_bytes())?;
            }
            lines.extend(outcomes);
        }
        Ok(lines)
    }
}

fn upgraded(mut tree: Value) -> Result<(Value, Vec<Change>)> {
    let mut changes = Vec::new();
    // The oldest manifests have another outer key, with which they do not load.
    if tree.get(&[TOP]).is_none()
        && let Some(entry) = tree.make_table().shift_remove("env")
    {
        let swap = Some(("env".into(), TOP.into()));
        changes.push(Change { swap, ..Change::new(&entry.place, format!("env is now {TOP}")) });
        tree.make_table().insert(TOP.into(), entry);
    }
    let manifest_key = tree.get(&[TOP]).map(|_| TOP);
    let sections = tree.slot(manifest_key.as_slice());
    changes.extend(legacy::changes(sections, true)?);
    // No one key of `packages` says the same.
    if let Some(entry) = sections.table().and_then(|it| it.get("compilers")).filter(|it| it.merge == Merge::Replace) {
        let text = "`compilers::` no longer hides weaker scopes' compilers; to hide a package's, write `externals::`";
        changes.push(Change::new(&entry.place, text.into()));
    }
    changes.extend(legacy::as_externals(sections)?);
    Ok((tree, changes))
}

/// A file's new text, its changes, and if it is one `of_a_scope` the sections that belong in other files.
fn migrate(file: &Path, of_a_scope: bool) -> Result<Option<(String, Vec<Change>, Table)>> {
    let mut text = read_limited(file)?;
    let original = Value::parse(&text, file)?;
    let (mut new, changes) = upgraded(original.clone())?;
    if changes.is_empty() {
        return Ok(None);
    }
    // Exchanging words in place keeps the order of keys, and each comment where it is.
    let mut lines = text.split_inclusive('\n').map(String::from).collect_vec();
    for Change { place, swap, .. } in &changes {
        if let (Some((old, new)), Some(line)) = (swap, lines.get_mut(place.line.saturating_sub(1) as usize)) {
            *line = line.replacen(old, new, 1);
        }
    }
    let swapped = lines.concat();
    if Value::parse(&swapped, file).and_then(upgraded).is_ok_and(|(tree, _)| says_the_same(&tree, &new)) {
        text = swapped;
    }
    let (kept, strays) = std::mem::take(new.make_table())
        .into_iter()
        .partition(|(section, _)| !of_a_scope || section.as_str() == TOP || original.get(&[section]).is_some());
    new.kind = Kind::Table(kept);
    Ok(Some((rewritten(file, &text, &new)?, changes, strays)))
}

/// Spack reads each section of a scope only from the file that has its name.
fn rehouse(origin: &Path, sections: Table, drafts: &mut Drafts) -> Result<()> {
    for (section, entry) in sections {
        let file = origin.with_file_name(&*section).with_extension(origin.extension().unwrap_or_default());
        let text = match drafts.shift_remove(&file) {
            Some(text) => text,
            None if file.exists() => read_limited(&file)?,
            None => String::new(),
        };
        let (old, mut new) =
            (Value::parse(&text, &file)?, Value::from(Kind::Table(Table::from_iter([(section, entry)]))));
        new.merge_over(old.clone(), Merge::Usual);
        keep_suffixes(&mut new, &old);
        // It gains the settings before their old file loses them.
        drafts.shift_insert(0, file.clone(), rewritten(&file, &text, &new)?);
    }
    Ok(())
}

fn rewritten(file: &Path, text: &str, new: &Value) -> Result<String> {
    let mut old = Value::parse(text, file)?;
    old.make_table();
    let (text, _) = rewrite(file, text, &old, new)?.ok_or_else(|| {
        error!("cannot rewrite {} without changing other settings, so nothing was changed", file.display())
            .hint("write out its YAML anchors and {...} tables in full, or leave it: it works as it is")
    })?;
    Ok(text)
}

/// Copies a file to the first free one of `FILE.bak`, `FILE.bak2` and so on, and says what becomes of it.
fn back_up(file: &Path) -> Result<String> {
    if !file.exists() {
        return Ok(format!("wrote {}", file.display()));
    }
    let ends = std::iter::once("bak".into()).chain((2..).map(|number: u32| format!("bak{number}")));
    let copy = ends.map(|end: String| file.with_added_extension(end)).find(|copy| copy.symlink_metadata().is_err());
    let copy = copy.expect("the names do not run out");
    fs::copy(file, &copy).context(|| format!("cannot write {}", copy.display()))?;
    Ok(format!("rewrote {}; the old one is {}", file.display(), copy.display()))
}
