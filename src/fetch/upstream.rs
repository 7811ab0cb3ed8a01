//! Asking upstream itself, for those who write recipes and so have no digest yet.

use std::fs::{self, File};
use std::io::Read;

use itertools::Itertools;
use url::Url;

use super::archive::file_name;
use super::mirror::{MirrorPaths, extension_in};
use super::{Fetched, Fetcher, Wanted, nowhere, redact};
use crate::diagnostic::{Context, Result};
use crate::error;
use crate::recipe::{Archive, Source};
use crate::sys::files;

const LARGEST_PAGE: u64 = 32 << 20;

pub struct Download {
    /// The first of the archive's URLs that had it.
    pub url: String,
    /// With its SHA-256, unless another kind of digest was asked for.
    pub archive: Archive,
    pub fetched: Fetched,
}

impl Fetcher {
    /// Takes whatever upstream has now, and keeps it in the cache under its SHA-256.
    pub fn download_anew(&self, package: &str, stem: &str, archive: &Archive) -> Result<Download> {
        let wanted = |archive: &Archive| Wanted {
            package: package.into(),
            stem: stem.into(),
            source: Source::Archive(archive.clone()),
        };
        let (scratch, mut failures) = (self.cache.scratch()?, Vec::new());
        for (number, url) in archive.urls.iter().enumerate() {
            let file = scratch.path().join(number.to_string());
            if let Err(failure) = self.transfer(stem, url, &file).and_then(|()| refuse_page(url, &file)) {
                failures.push(failure);
                continue;
            }
            let digest = files::digest::<sha2::Sha256>(&file)?;
            let archive = Archive { digest: Some(digest), ..archive.clone() };
            let path = self.cache.verified(&MirrorPaths::of(&wanted(&archive)).by_content.expect("it has a digest"));
            self.permissions.publish(package, &file, &path)?;
            let name = file_name(url).unwrap_or_else(|| files::plain_name(stem));
            let fetched = Fetched { path, name, keep_packed: archive.keep_packed };
            return Ok(Download { url: url.clone(), archive, fetched });
        }
        Err(nowhere(&wanted(archive).stem, &failures))
    }

    /// The links on a page, or to the entries of a local directory. Those to directories end in a slash.
    pub fn links(&self, page: &Url) -> Result<Vec<Url>> {
        if let Some(directory) = page.to_file_path().ok().filter(|path| page.scheme() == "file" && path.is_dir()) {
            let link = |path: &std::path::PathBuf| {
                if path.is_dir() { Url::from_directory_path(path) } else { Url::from_file_path(path) }.ok()
            };
            return Ok(files::entries(&directory)?.iter().filter_map(link).collect());
        }
        let scratch = self.cache.scratch()?;
        let (file, mut text) = (scratch.path().join("page"), Vec::new());
        self.transfer(page.host_str().unwrap_or_default(), page.as_str(), &file)?;
        File::open(&file)?.take(LARGEST_PAGE).read_to_end(&mut text)?;
        let pattern = regex::Regex::new(r#"(?i)\bhref\s*=\s*(?:"([^"]*)"|'([^']*)'|([^\s>]+))"#)?;
        let text = String::from_utf8_lossy(&text);
        let targets = pattern.captures_iter(&text).filter_map(|found| found.iter().skip(1).flatten().next());
        let links = targets.filter_map(|target| page.join(&target.as_str().replace("&amp;", "&")).ok());
        // A page on the web has no say about local files.
        let links = links.filter(|link| link.scheme() != "file" || page.scheme() == "file");
        Ok(links.update(|link| link.set_fragment(None)).unique().collect())
    }
}

impl Fetched {
    /// Whether the file has this digest, of any kind.
    pub fn has_digest(&self, digest: &str) -> Result<bool> {
        Ok(super::checksum::Checksum::parse(digest)?.matches(&self.path))
    }
}

/// Some servers answer for a missing archive with a page, and call that a success.
fn refuse_page(url: &str, file: &std::path::Path) -> Result<()> {
    let mut start = Vec::new();
    fs::File::open(file)?.take(256).read_to_end(&mut start)?;
    let start = start.trim_ascii_start().to_ascii_lowercase();
    if extension_in(url).is_some() && (start.starts_with(b"<!doctype html") || start.starts_with(b"<html")) {
        return Err(error!("this is a web page, and not an archive")).context(|| redact(url));
    }
    Ok(())
}
