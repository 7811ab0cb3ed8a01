//! A recipe's repository: which files to take from it, and getting them checked.

use std::fs::File;
use std::io::BufReader;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use itertools::Itertools;
use sha2::{Digest, Sha256};

use super::format::Package;
use super::repodata::{self, Listed, Location};
use super::select::select;
use super::trust;
use crate::config::Config;
use crate::diagnostic::{Context, Error, Result};
use crate::error;
use crate::event::Reporter;
use crate::fetch::{Fetcher, Wanted, redact};
use crate::recipe::rpm::Selection;
use crate::recipe::{Archive, Source, file_name_in};
use crate::signing::Keyring;

const INDEX: &str = "repodata/repomd.xml";

pub struct Repository {
    selection: Selection,
    fetcher: Fetcher,
    index: OnceLock<Result<PathBuf>>,
    keyring: OnceLock<Result<Keyring>>,
    signed_index: OnceLock<Result<bool>>,
    /// All that has been read but the packages, for a mirror to hold.
    consulted: Mutex<Vec<Wanted>>,
}

/// One package to take.
#[derive(Clone)]
pub struct Choice {
    pub location: Location,
    /// Whether the digest is the recipe's, and not only the repository's.
    pub is_pinned: bool,
    listed: Option<Listed>,
}

impl Choice {
    pub fn file_name(&self) -> &str {
        file_name_in(&self.location.href)
    }
}

impl Repository {
    /// Does no I/O.
    pub fn new(selection: Selection, config: &Config, reporter: Arc<dyn Reporter>) -> Self {
        let mut config = config.clone();
        // The distribution has no vendor's files, and no flag may waive a check that the trust rests on.
        (config.general.apt_fallback, config.general.checksum) = (false, true);
        let (index, keyring, signed_index, consulted) = Default::default();
        Self { selection, fetcher: Fetcher::new(&config, reporter), index, keyring, signed_index, consulted }
    }

    /// The pinned files, or else those that the rules select now, largest first; and the requirements left unmet.
    pub fn choose(&self) -> Result<(Vec<Choice>, Vec<String>)> {
        let Selection { pins, rules, .. } = &self.selection;
        if let Some(pins) = pins {
            let location = |(href, digest): &(String, String)| Location { href: href.clone(), digest: digest.clone() };
            let choices = pins.iter().map(|pin| Choice { location: location(pin), is_pinned: true, listed: None });
            return Ok((choices.collect(), Vec::new()));
        }
        let about = || format!("the repository {}", redact(&self.selection.repository));
        let listed = self.packages().context(about)?;
        let selected = select(&listed, rules).context(about)?;
        let choice = |(name, listed): (&String, &&Listed)| {
            let (mut location, pinned) = (listed.location.clone(), rules.checksums.get(name));
            location.digest = pinned.unwrap_or(&location.digest).clone();
            Choice { location, is_pinned: pinned.is_some(), listed: Some((*listed).clone()) }
        };
        let choices = selected.packages.iter().sorted_by_key(|(_, it)| std::cmp::Reverse(it.size)).map(choice);
        Ok((choices.collect(), selected.unmet.into_iter().collect()))
    }

    /// Fails if nothing could vouch for some of `choices`, before any is downloaded.
    pub fn require_trust(&self, choices: &[Choice]) -> Result<()> {
        let open = choices.iter().filter(|it| !it.is_pinned).map(Choice::file_name).collect_vec();
        if open.is_empty() || !self.selection.keys.is_empty() {
            return if open.is_empty() { Ok(()) } else { self.keyring().map(drop) };
        }
        Err(error!(
            "nothing vouches for {} of its packages: the recipe has neither their digests nor a key",
            open.len()
        )
        .detail(open.iter().take(10).join("\n"))
        .hint(format!(
            "add the vendor's `key`, or trust what is served now with: rpm-spack rpm pin {}",
            self.selection.package
        )))
    }

    /// The package's file in the cache. It has its digest, and unless that is pinned the key's signature, if any key.
    pub fn fetch(&self, choice: &Choice) -> Result<PathBuf> {
        let path = self.download(&self.wanted(&choice.location)?, choice.is_pinned)?;
        let check = || {
            let package = Package::open(&path)?;
            if let Some(listed) =
                choice.listed.as_ref().filter(|it| it.name != package.name() || it.evr != package.evr())
            {
                return Err(error!(
                    "it is {} {}, but is listed as {} {}",
                    package.name(),
                    package.evr(),
                    listed.name,
                    listed.evr
                ));
            }
            if choice.is_pinned || self.selection.keys.is_empty() || trust::is_signed(package, &path, self.keyring()?)?
            {
                return Ok(());
            }
            // MD5 and SHA-1 cannot carry the index's signature on to the packages.
            if choice.location.digest.len() >= 64 && self.has_signed_index()? {
                return Ok(());
            }
            Err(error!("it is not signed, and no signed index vouches for it")
                .hint("to trust what is served now, remove the recipe's `key` and run: rpm-spack rpm pin SPEC"))
        };
        check().context(|| format!("{} is refused", choice.file_name())).map(|()| path)
    }

    /// Every file that an install reads, once `choices` have been fetched.
    pub fn all_wanted(&self, choices: &[Choice]) -> Result<Vec<Wanted>> {
        let consulted = self.consulted.lock().unwrap_or_else(PoisonError::into_inner).clone();
        consulted.into_iter().map(Ok).chain(choices.iter().map(|it| self.wanted(&it.location))).collect()
    }

    fn url(&self, href: &str) -> Result<String> {
        let base = &self.selection.repository;
        match href.split_once("://") {
            None if !href.split('/').contains(&"..") => Ok(format!("{}/{href}", base.trim_end_matches('/'))),
            Some(("http" | "https", _)) => Ok(href.into()),
            _ => Err(error!("the location `{href}` is outside the repository")),
        }
    }

    fn wanted(&self, Location { href, digest }: &Location) -> Result<Wanted> {
        Ok(self.wanted_at(self.url(href)?, file_name_in(href).into(), Some(digest.clone())))
    }

    fn wanted_at(&self, url: String, stem: String, digest: Option<String>) -> Wanted {
        let archive = Archive { urls: vec![url], digest, keep_packed: true, extension: None };
        Wanted { package: self.selection.package.to_string(), stem, source: Source::Archive(archive) }
    }

    fn consult(&self, wanted: Wanted) {
        self.consulted.lock().unwrap_or_else(PoisonError::into_inner).push(wanted);
    }

    fn download(&self, wanted: &Wanted, is_pinned: bool) -> Result<PathBuf> {
        self.fetcher.fetch(wanted).map(|fetched| fetched.path).map_err(|error| {
            if !error.is_gone() {
                return error;
            }
            let cause = error.without_hints();
            match is_pinned {
                true => error!("the repository no longer has {} as the recipe pins it", wanted.stem)
                    .detail(cause)
                    .hint("use a mirror that has the original; or check the new file, and update the recipe"),
                false => error!("the repository's metadata is stale: {} is not served as it is listed", wanted.stem)
                    .detail(cause.replace("the recipe gives", "the metadata gives"))
                    .hint("the vendor may be updating it, or a proxy may have an old copy: try again later"),
            }
        })
    }

    /// A file that has no digest. Mirrors know it by its name and a digest of its URL.
    fn current(&self, url: String) -> Result<PathBuf> {
        let stem =
            format!("{}-{}", data_encoding::HEXLOWER.encode(&Sha256::digest(redact(&url))[..6]), file_name_in(&url));
        let (wanted, path) = self.fetcher.fetch_current(&self.wanted_at(url, stem, None))?;
        self.consult(wanted);
        Ok(path)
    }

    fn index(&self) -> Result<PathBuf> {
        self.index.get_or_init(|| self.current(self.url(INDEX)?)).clone()
    }

    fn primary(&self) -> Result<Location> {
        repodata::primary_in(BufReader::new(File::open(self.index()?)?)).context(|| format!("cannot read {INDEX}"))
    }

    fn packages(&self) -> Result<Vec<Listed>> {
        let wanted = self.wanted(&self.primary()?)?;
        let list = BufReader::new(File::open(self.download(&wanted, false)?)?);
        let packages = repodata::packages_in(list).context(|| format!("cannot read {}", wanted.stem))?;
        self.consult(wanted);
        Ok(packages)
    }

    /// A key's file may have been renewed, and may hold other keys. Only the pinned fingerprints count.
    fn keyring(&self) -> Result<&Keyring> {
        let read = |key: &crate::recipe::rpm::Key| {
            let all = Keyring::read(&std::fs::read(self.current(key.url.clone())?)?).context(|| redact(&key.url))?;
            all.keys().iter().find(|it| it.fingerprint() == key.fingerprint).cloned().ok_or_else(|| {
                error!("{} does not hold the key {} that the recipe pins", redact(&key.url), key.fingerprint)
                    .detail(format!("it holds {}", all.keys().iter().join(", ")))
            })
        };
        self.keyring.get_or_init(|| self.selection.keys.iter().map(read).collect()).as_ref().map_err(Error::clone)
    }

    fn has_signed_index(&self) -> Result<bool> {
        let check = || {
            let signature = match self.current(self.url(&format!("{INDEX}.asc"))?) {
                Err(error) if error.is_gone() => return Ok(false),
                other => std::fs::read(other?)?,
            };
            self.keyring()?.verify_detached(&signature, &std::fs::read(self.index()?)?).context(|| INDEX)?;
            Ok(self.primary()?.digest.len() >= 64)
        };
        self.signed_index.get_or_init(check).clone()
    }
}
