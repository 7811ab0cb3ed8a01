//! Reading a repository's index, `repomd.xml`, and its list of packages.

use std::io::{BufRead, BufReader};

use quick_xml::XmlVersion;
use quick_xml::events::{BytesStart, Event};

use super::dependency::{COMPARISONS, Capability};
use super::evr::Evr;
use crate::diagnostic::Result;
use crate::error;
use crate::sys::compressed::decompressed;

/// Several times the list of a whole distribution.
const LARGEST: u64 = 1 << 30;
const DEEPEST: usize = 16;

/// A file of the repository.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Location {
    /// Relative to the repository, or a whole URL.
    pub href: String,
    /// Its length tells the algorithm.
    pub digest: String,
}

#[derive(Clone, Debug, Default)]
pub struct Listed {
    pub name: String,
    pub arch: String,
    pub evr: Evr,
    pub location: Location,
    pub size: u64,
    /// With those of its files that the list names.
    pub provides: Vec<Capability>,
    pub requires: Vec<Capability>,
}

/// Where `repomd.xml` says that the list of packages is.
pub fn primary_in(index: impl BufRead) -> Result<Location> {
    let (mut location, mut is_primary) = (Location::default(), false);
    walk(index, |path, part| {
        match (path, part) {
            (["repomd", "data"], Part::Start(element)) => is_primary = attribute(element, "type")? == "primary",
            (["repomd", "data", "location"], Part::Start(element)) if is_primary => location.href = href(element)?,
            (["repomd", "data", "checksum"], Part::End(text)) if is_primary => location.digest = text.to_lowercase(),
            _ => {}
        }
        Ok(())
    })?;
    if location.href.is_empty() { Err(error!("it names no list of packages")) } else { Ok(location) }
}

/// `list` may be compressed.
pub fn packages_in(list: impl BufRead) -> Result<Vec<Listed>> {
    let (mut packages, mut package) = (Vec::new(), Listed::default());
    walk(BufReader::new(decompressed(list, None)?), |path, part| {
        let ["metadata", "package", inner @ ..] = path else { return Ok(()) };
        match (inner, part) {
            ([], Part::End(_)) => packages.push(std::mem::take(&mut package)),
            (["name"], Part::End(text)) => package.name = text.into(),
            (["arch"], Part::End(text)) => package.arch = text.into(),
            (["checksum"], Part::End(text)) => package.location.digest = text.to_lowercase(),
            (["version"], Part::Start(element)) => package.evr = evr(element)?,
            (["size"], Part::Start(element)) => package.size = attribute(element, "package")?.parse().unwrap_or(0),
            (["location"], Part::Start(element)) => package.location.href = href(element)?,
            (["format", "provides", "entry"], Part::Start(element)) => package.provides.push(capability(element)?),
            (["format", "requires", "entry"], Part::Start(element)) => package.requires.push(capability(element)?),
            (["format", "file"], Part::End(text)) => package.provides.push(Capability::named(text)),
            _ => {}
        }
        Ok(())
    })?;
    Ok(packages)
}

fn attribute(element: &BytesStart, name: &str) -> Result<String> {
    let Some(found) = element.try_get_attribute(name)? else { return Ok(String::new()) };
    Ok(found.normalized_value(XmlVersion::Explicit1_0)?.into_owned())
}

fn href(element: &BytesStart) -> Result<String> {
    let (base, href) = (attribute(element, "xml:base")?, attribute(element, "href")?);
    Ok(if base.is_empty() { href } else { format!("{}/{href}", base.trim_end_matches('/')) })
}

fn evr(element: &BytesStart) -> Result<Evr> {
    let release = Some(attribute(element, "rel")?).filter(|release| !release.is_empty());
    Ok(Evr { epoch: attribute(element, "epoch")?.parse().unwrap_or(0), version: attribute(element, "ver")?, release })
}

fn capability(element: &BytesStart) -> Result<Capability> {
    let comparison = attribute(element, "flags")?;
    let flags = COMPARISONS.iter().find(|it| it.2 == comparison).map(|it| it.0);
    Ok(Capability { name: attribute(element, "name")?, range: flags.zip(Some(evr(element)?)) })
}

enum Part<'a> {
    Start(&'a BytesStart<'a>),
    /// With the element's text.
    End(&'a str),
}

/// Visits each element, with the names that lead to it less their namespaces.
fn walk(input: impl BufRead, mut visit: impl FnMut(&[&str], Part) -> Result<()>) -> Result<()> {
    let mut reader = quick_xml::Reader::from_reader(input.take(LARGEST));
    reader.config_mut().expand_empty_elements = true;
    let (mut buffer, mut text, mut names, mut has_root) = (Vec::new(), String::new(), Vec::<String>::new(), false);
    let mut visit = |names: &[String], part: Part| {
        visit(&names.iter().map(String::as_str).collect::<smallvec::SmallVec<[_; DEEPEST]>>(), part)
    };
    loop {
        buffer.clear();
        match reader.read_event_into(&mut buffer)? {
            Event::Start(_) if names.len() == DEEPEST => return Err(error!("it is nested too deeply")),
            Event::Start(element) => {
                names.push(element.local_name().into_inner().into());
                (text, has_root) = (String::new(), true);
                visit(&names, Part::Start(&element))?;
            }
            Event::End(_) => {
                visit(&names, Part::End(text.trim()))?;
                names.pop();
            }
            Event::Text(part) => text += &part.xml10_content(),
            Event::CData(part) => text += &part.xml10_content(),
            Event::GeneralRef(name) => text += &quick_xml::escape::unescape(&format!("&{};", name.xml10_content()))?,
            Event::Eof if names.is_empty() && has_root => return Ok(()),
            Event::Eof => return Err(error!("it is truncated, larger than 1 GiB or not XML")),
            _ => {}
        }
    }
}
