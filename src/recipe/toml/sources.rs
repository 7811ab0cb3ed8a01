//! Versions, resources and patches.

use std::path::{Component, Path};

use rustc_hash::FxHashSet;

use super::PatchFinder;
use super::value::{Table, Value};
use crate::diagnostic::Result;
use crate::recipe::{Archive, Directive, GitSource, Patch, PatchFile, Release, Resource, Source, Template};
use crate::spec::Spec;
use crate::version::{Version, VersionList, is_commit};

const ARCHIVE_KEYS: [&str; 4] = ["url", "sha256", "unpack", "extension"];
const GIT_KEYS: [&str; 5] = ["git", "commit", "tag", "branch", "submodules"];

pub fn releases(root: Table, name: &str) -> Result<Vec<Release>> {
    let rules = root.per_item("url", &["value"], |item, entry| {
        if entry.conditions()?.iter().any(|when| *when != on_versions(when.versions.clone())) {
            return Err(item.error("a URL can depend on the version only").hint("write `when` like \"@:1.2\""));
        }
        Ok(item)
    })?;
    let keys = [&["version", "preferred", "deprecated"][..], &ARCHIVE_KEYS, &GIT_KEYS].concat();
    let mut seen = FxHashSet::default();
    let mut releases = Vec::new();
    for entry in root.entries("versions", &keys)? {
        let version: Version = entry.need("version")?.parsed()?;
        if let Some(when) = entry.get("when") {
            return Err(when.error("a version takes no `when`").hint("rule it out with an entry in `conflicts`"));
        }
        if !seen.insert(version.clone()) {
            return Err(entry.whole.error(format!("version {version} is listed twice")));
        }
        let urls: Vec<_> = match entry.get("url") {
            Some(own) => own.items().collect(),
            None => rules.iter().filter(|rule| admits(&rule.when, &version)).map(|rule| rule.value).collect(),
        };
        let urls = urls.into_iter().map(|url| for_release(url, name, &version)).collect::<Result<_>>()?;
        let source = source(entry, urls, root.get("git"))?;
        let (preferred, deprecated) = (entry.flag("preferred")?, entry.flag("deprecated")?);
        releases.push(Release { version, source, preferred, deprecated, origin: entry.whole.origin() });
    }
    match root.get("url").or(root.get("git")) {
        Some(address) if releases.is_empty() => Err(address
            .error("the recipe has an address but no versions")
            .hint("add: versions = [{ version = \"1.0\", sha256 = \"...\" }]")),
        _ => Ok(releases),
    }
}

pub fn on_versions(versions: VersionList) -> Spec {
    Spec { versions, ..Spec::default() }
}

/// Whether the conditions can hold at `version`.
pub fn admits(conditions: &[Spec], version: &Version) -> bool {
    conditions.iter().all(|when| when.versions.contains(version))
}

pub fn for_release(text: Value, name: &str, version: &Version) -> Result<String> {
    text.blame(text.parsed::<Template>()?.for_release(name, version))
}

fn source(entry: Table, urls: Vec<String>, repository: Option<Value>) -> Result<Source> {
    let first_of = |keys: &[&'static str]| keys.iter().find_map(|&key| Some((key, entry.get(key)?)));
    match (first_of(&ARCHIVE_KEYS), first_of(&GIT_KEYS)) {
        (Some((archive, at)), Some((git, _))) => {
            Err(at.error(format!("`{archive}` is for an archive and `{git}` for git")).hint("keep one of them"))
        }
        (None, Some(_)) => git_source(entry, repository).map(Source::Git),
        (None, None) if urls.is_empty() => Ok(Source::None),
        _ if urls.is_empty() => Err(entry.whole.error("no URL applies to this entry").hint("give it a `url`")),
        _ => Ok(Source::Archive(Archive {
            urls,
            digest: entry.get("sha256").map(digest).transpose()?,
            keep_packed: !entry.get("unpack").map_or(Ok(true), Value::boolean)?,
            extension: entry.string("extension")?,
        })),
    }
}

fn git_source(entry: Table, repository: Option<Value>) -> Result<GitSource> {
    let no_repository = || entry.whole.error("no git repository is given for this entry").hint("add: git = \"URL\"");
    if let Some(commit) = entry.get("commit")
        && !is_commit(commit.text()?)
    {
        return Err(commit.error("`commit` takes all 40 hexadecimal digits"));
    }
    Ok(GitSource {
        url: entry.get("git").or(repository).ok_or_else(no_repository)?.string()?,
        commit: entry.string("commit")?.map(|commit| commit.to_lowercase()),
        tag: entry.string("tag")?,
        branch: entry.string("branch")?,
        submodules: entry.flag("submodules")?,
    })
}

pub fn digest(written: Value) -> Result<String> {
    let text = written.text()?;
    if text.len() != 64 || !text.bytes().all(|byte| byte.is_ascii_hexdigit()) {
        return Err(written.error("a SHA-256 is 64 hexadecimal digits").hint("`sha256sum FILE` prints it"));
    }
    Ok(text.to_lowercase())
}

/// A path that cannot lead out of the directory that it is relative to.
pub fn inner_path(written: Value) -> Result<String> {
    let text = written.text()?;
    if !Path::new(text).components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir)) {
        return Err(written
            .error(format!("`{text}` leads out of its directory"))
            .hint("use a relative path without .."));
    }
    Ok(text.into())
}

pub fn resources(root: Table) -> Result<Vec<Directive<Resource>>> {
    let keys = [&["name", "destination", "placement"][..], &ARCHIVE_KEYS, &GIT_KEYS].concat();
    root.per_entry("resources", &keys, |entry| {
        entry.either(&["url", "git"])?;
        Ok(Resource {
            name: inner_path(entry.need("name")?)?,
            source: source(entry, entry.list("url")?, None)?,
            destination: entry.get("destination").map(inner_path).transpose()?.unwrap_or_default(),
            placement: entry.get("placement").map(inner_path).transpose()?,
        })
    })
}

pub fn patches(parent: Table, find_patch: PatchFinder) -> Result<Vec<Directive<Patch>>> {
    let keys = ["file", "url", "sha256", "archive_sha256", "level", "directory", "reverse"];
    parent.per_entry("patches", &keys, |entry| {
        let (file, sha256) = match entry.either(&["file", "url"])? {
            ("url", url) => {
                let archive_sha256 = entry.get("archive_sha256").map(digest).transpose()?;
                (PatchFile::Remote { url: url.string()?, archive_sha256 }, digest(entry.need("sha256")?)?)
            }
            (_, name) if name.text()?.contains("://") => {
                return Err(name.error("a patch at a URL needs its digest").hint("write { url = ..., sha256 = ... }"));
            }
            (_, name) => match entry.get("sha256").or(entry.get("archive_sha256")) {
                Some(needless) => return Err(needless.error("only a patch at a URL takes a digest")),
                None => name.blame(find_patch(&inner_path(name)?))?,
            },
        };
        Ok(Patch {
            file,
            sha256,
            level: entry.get("level").map_or(Ok(1), Value::number)?,
            directory: entry.get("directory").map_or(Ok(".".into()), inner_path)?,
            reverse: entry.flag("reverse")?,
        })
    })
}
