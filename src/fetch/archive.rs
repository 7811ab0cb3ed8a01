//! Fetching a file: the cache, then mirrors, then upstream, then the distribution.

use std::path::{Path, PathBuf};

use itertools::Itertools;
use percent_encoding::percent_decode_str;

use super::apt::Apt;
use super::checksum::Checksum;
use super::mirror::{EXTENSIONS, MirrorPaths};
use super::{Fetched, Fetcher, Wanted, nowhere, redact};
use crate::diagnostic::{Context, Result};
use crate::error;
use crate::recipe::{Archive, Source};
use crate::sys::files;

/// A file's digest, and where the cache keeps the file that has it.
pub struct Pinned {
    pub checksum: Checksum,
    pub cached: PathBuf,
}

impl Fetcher {
    /// Nothing for a file without a digest, where that is allowed.
    pub(super) fn pin(&self, wanted: &Wanted, archive: &Archive) -> Result<Option<Pinned>> {
        let checksum = archive.digest.as_deref().map(Checksum::parse).transpose()?;
        match checksum.zip(MirrorPaths::of(wanted).by_content) {
            Some((checksum, path)) => Ok(Some(Pinned { checksum, cached: self.cache.verified(&path) })),
            None if self.checksum => Err(error!("the recipe gives no digest to check it against")
                .hint("add its sha256 to the recipe, or accept any content with -c config:checksum:false")),
            None => Ok(None),
        }
    }

    /// The archive with its extension filled in, if the cache has it and it can be unpacked without its URL's name.
    pub fn cached_without_urls(&self, archive: &Archive) -> Option<Archive> {
        let checksum = Checksum::parse(archive.digest.as_deref().filter(|_| !archive.keep_packed)?).ok()?;
        let is_tree = |extension: &&&str| extension.starts_with('t') || **extension == "zip";
        let extensions = archive.extension.as_deref().into_iter().chain(EXTENSIONS).collect_vec();
        extensions.iter().filter(is_tree).find_map(|&extension| {
            let archive = Archive { extension: Some(extension.into()), ..archive.clone() };
            let wanted =
                Wanted { package: String::new(), stem: String::new(), source: Source::Archive(archive.clone()) };
            checksum.matches(&self.cache.verified(&MirrorPaths::of(&wanted).by_content?)).then_some(archive)
        })
    }

    /// The distribution's archive, if it may be asked for this file. It knows files by their SHA-256.
    pub(super) fn apt_for(&self, pinned: &Pinned) -> Option<&Apt> {
        (pinned.checksum.algorithm == "sha256" && self.apt.is_usable()).then_some(&self.apt)
    }

    pub(super) fn urls_for(&self, wanted: &Wanted, archive: &Archive) -> Vec<String> {
        [self.mirror_urls(wanted), archive.urls.clone()].concat()
    }

    pub(super) fn fetch_archive(&self, wanted: &Wanted, archive: &Archive) -> Result<Fetched> {
        let name =
            archive.urls.first().and_then(|url| file_name(url)).unwrap_or_else(|| files::plain_name(&wanted.stem));
        let fetched = |path: &Path| Fetched { path: path.into(), name: name.clone(), keep_packed: archive.keep_packed };
        let pinned = self.pin(wanted, archive).context(|| format!("cannot fetch {}", wanted.stem))?;
        let from_cache =
            || pinned.as_ref().filter(|pin| pin.checksum.matches(&pin.cached)).map(|pin| fetched(&pin.cached));
        if let Some(found) = from_cache() {
            return Ok(found);
        }
        let identity = pinned.as_ref().map_or_else(|| archive.urls.join(" "), |pin| pin.checksum.expected.clone());
        let _lock = self.cache.lock(&identity, &wanted.stem, &*self.reporter)?;
        if let Some(found) = from_cache() {
            return Ok(found);
        }
        if let Some(Pinned { cached, .. }) = pinned.as_ref().filter(|pin| pin.cached.exists()) {
            self.reporter.warn(error!("{} is damaged, and is fetched again", cached.display()));
            files::remove_tree(cached)?;
        }

        let (mut failures, mut mismatches) = (Vec::new(), Vec::new());
        let mut found = None;
        for url in self.urls_for(wanted, archive) {
            let partial = self.cache.partial(&format!("{identity} {url}"))?;
            if let Err(failure) = self.download(wanted, &url, &partial, pinned.as_ref()) {
                failures.push(failure);
                continue;
            }
            match pinned.as_ref().map(|pin| pin.checksum.verify(&partial).context(|| redact(&url)).map(|()| pin)) {
                Some(Err(mismatch)) if self.checksum => {
                    files::remove_tree(&partial)?;
                    failures.push(mismatch.clone());
                    mismatches.push(mismatch);
                    continue;
                }
                Some(Ok(pin)) => found = Some(pin.cached.clone()),
                unverified => {
                    mismatches.extend(unverified.and_then(Result::err));
                    found = Some(self.cache.other(&identity));
                }
            }
            // There is no need to sync: whoever finds it in the cache checks it again.
            found.iter().try_for_each(|path| self.permissions.publish(&wanted.package, &partial, path))?;
            break;
        }
        if let (None, Some(pin)) = (&found, &pinned)
            && let Some(apt) = self.apt_for(pin)
        {
            let draft = self.cache.partial(&format!("{identity} apt"))?;
            let downloaded = apt.download(wanted, &pin.checksum, &self.cache.partial(&identity)?, &draft);
            match downloaded.and_then(|()| self.permissions.publish(&wanted.package, &draft, &pin.cached)) {
                Ok(()) => found = Some(pin.cached.clone()),
                Err(failure) => failures.push(failure),
            }
        }
        let path = found.ok_or_else(|| nowhere(&wanted.stem, &failures))?;
        mismatches.into_iter().for_each(|mismatch| self.reporter.warn(mismatch));
        Ok(fetched(&path))
    }

    /// Goes on from what an earlier run left in `partial`, if a digest can show that the two parts fit.
    fn download(&self, wanted: &Wanted, url: &str, partial: &Path, pinned: Option<&Pinned>) -> Result<()> {
        let has_content = || partial.metadata().is_ok_and(|metadata| metadata.len() > 0);
        if let Some(pin) = pinned.filter(|_| has_content()) {
            self.transfer(&wanted.stem, url, partial)?;
            if pin.checksum.matches(partial) {
                return Ok(());
            }
        }
        files::remove_tree(partial)?;
        let outcome = self.transfer(&wanted.stem, url, partial);
        if outcome.is_err() && !(has_content() && pinned.is_some()) {
            files::remove_tree(partial)?;
        }
        outcome
    }
}

pub fn file_name(url: &str) -> Option<String> {
    let path = url.split(['?', '#']).next()?;
    let last = path.strip_suffix("/download").unwrap_or(path).rsplit('/').next()?;
    let name = percent_decode_str(last).decode_utf8_lossy().replace(['/', '\0'], "_");
    (!matches!(name.as_str(), "" | "." | "..")).then_some(name)
}
