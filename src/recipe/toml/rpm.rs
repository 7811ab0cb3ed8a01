//! The keys of the `rpm` build system.

use super::PatchFinder;
use super::sources::{digest, inner_path};
use super::value::{Table, Value};
use crate::diagnostic::Result;
use crate::recipe::rpm::{Component, Key, Pins, Rpm};
use crate::recipe::{BuildSystem, Directive, PatchFile, Template};
use crate::spec::{LANGUAGES, Name};

pub const KEYS: [&str; 14] = [
    "repository",
    "key",
    "packages",
    "exclude",
    "per_target",
    "name_suffix",
    "checksums",
    "pins",
    "roots",
    "rpath",
    "links",
    "files",
    "expect",
    "components",
];

pub fn read(root: Table, system: BuildSystem, find_patch: PatchFinder) -> Result<Option<Rpm>> {
    if system != BuildSystem::Rpm {
        return match KEYS.iter().find_map(|key| Some((key, root.get(key)?))) {
            Some((key, written)) => Err(written.error(format!("`{key}` needs: build_system = \"rpm\""))),
            None => Ok(None),
        };
    }
    ["repository", "packages", "roots"].into_iter().try_for_each(|key| root.need(key).map(drop))?;
    let patterns = |key| root.per_item(key, &["value"], |item, _| pattern(item));
    let paths = |key| root.per_item(key, &["value"], |item, _| path(item));
    Ok(Some(Rpm {
        repository: root.values("repository")?,
        keys: root.per_entry("key", &["fingerprint", "url", "file"], |entry| key(entry, find_patch))?,
        packages: patterns("packages")?,
        exclude: patterns("exclude")?,
        per_target: root.per_item("per_target", &["pattern", "variant"], |item, entry| {
            Ok((pattern(item)?, entry.need("variant")?.parsed()?))
        })?,
        name_suffix: root.values("name_suffix")?,
        checksums: root.per_entry("checksums", &["sha256"], |entry| digests(entry.need("sha256")?))?,
        pins: root.per_entry("pins", &["sha256", "rules"], |entry| {
            Ok(Pins { rules: entry.string("rules")?, files: digests(entry.need("sha256")?)? })
        })?,
        roots: root.per_item("roots", &["from", "to"], |item, entry| {
            if !item.text()?.starts_with('/') {
                return Err(item.error("a root is a directory of the packages, such as \"/opt/vendor\""));
            }
            Ok((item.parsed()?, entry.get("to").map(path).transpose()?.unwrap_or_default()))
        })?,
        rpath: paths("rpath")?,
        links: root
            .per_item("links", &["path", "target"], |item, entry| Ok((path(item)?, path(entry.need("target")?)?)))?,
        files: root.per_item("files", &["path", "text"], |item, entry| {
            let text = entry.need("text")?;
            Ok((path(item)?, text.blame(text.text()?.replace("\r\n", "\n").parse())?))
        })?,
        expect: paths("expect")?,
        components: components(root)?,
    }))
}

fn path(written: Value) -> Result<Template> {
    inner_path(written).and(written.parsed())
}

fn pattern(written: Value) -> Result<Template> {
    glob::Pattern::new(written.text()?)
        .map_err(|cause| written.error(format!("this is not a pattern: {}", cause.msg)))?;
    written.parsed()
}

fn digests(table: Value) -> Result<Vec<(String, String)>> {
    table.pairs()?.map(|(name, written)| Ok((name.into(), digest(written)?))).collect()
}

fn key(entry: Table, find_patch: PatchFinder) -> Result<Key> {
    let written = entry.need("fingerprint")?;
    let fingerprint = written.text()?.replace(' ', "").to_uppercase();
    if !matches!(fingerprint.len(), 40 | 64) || !fingerprint.bytes().all(|byte| byte.is_ascii_hexdigit()) {
        return Err(written
            .error("a fingerprint is 40 or 64 hexadecimal digits")
            .hint("`gpg --show-keys FILE` prints it"));
    }
    let url = match entry.either(&["url", "file"])? {
        ("url", url) => url.string()?,
        (_, name) => match name.blame(find_patch(&inner_path(name)?))?.0 {
            PatchFile::Local(path) => path.display().to_string(),
            _ => return Err(name.error("a bundled recipe takes its key from a `url`")),
        },
    };
    Ok(Key { url, fingerprint })
}

fn components(root: Table) -> Result<Vec<Directive<Component>>> {
    let components = root.per_item("components", &["spec", "directory", "depends", "compilers"], |item, entry| {
        let compiler = |(language, program): (&str, Value)| match LANGUAGES.contains(&language) {
            true => Ok((language.into(), inner_path(program)?)),
            false => Err(program.error(format!("`{language}` is not a language")).suggest(language, LANGUAGES)),
        };
        let compilers = entry.get("compilers").map(Value::pairs).transpose()?.into_iter().flatten().map(compiler);
        Ok(Component {
            name: item.text()?.split(['@', '+', '~', ' ']).next().unwrap_or_default().into(),
            spec: item.parsed()?,
            directory: entry.get("directory").map(inner_path).transpose()?.unwrap_or_default(),
            depends: entry.list("depends")?,
            compilers: compilers.collect::<Result<_>>()?,
        })
    })?;
    // That rules out cycles.
    let mut earlier: Vec<Name> = Vec::new();
    for component in &components {
        if let Some(stray) = component.depends.iter().find(|name| !earlier.contains(name)) {
            let mut place = root.whole.place();
            place.line = component.origin.line;
            return Err(crate::error!("`{stray}` is not among the components above this one").at(place));
        }
        earlier.push(component.name.clone());
    }
    Ok(components)
}
