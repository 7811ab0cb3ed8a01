//! One cache, and reading its files.

use std::io::Read;
use std::path::PathBuf;
use std::sync::Arc;

use super::checked::Checked;
use super::layout::{Blob, Folder, Key, SpackKey, stem};
use super::manifest::Manifest;
use super::storage::{self, Download, Listed, Storage};
use crate::config::{Connection, General, Mirror};
use crate::diagnostic::{Context, Error, Result};
use crate::error;
use crate::fetch::{Http, redact};
use crate::spec::Node;

pub struct Cache {
    /// The mirror's name or its URL, with no credentials.
    pub name: String,
    pub connection: Connection,
    pub signed: bool,
    pub(super) storage: Box<dyn Storage>,
    /// On this machine, for copies of indexes and for archives on their way.
    pub(super) local: PathBuf,
}

/// Whose layout a file belongs to.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Dialect {
    Own,
    Spack,
}

pub fn local_directory(settings: &General) -> PathBuf {
    settings.misc_cache.join("binaries")
}

impl Cache {
    /// `connection` is the mirror's `fetch` or its `push`. Asks no server anything.
    pub fn open(mirror: &Mirror, connection: &Connection, http: &Arc<Http>, settings: &General) -> Result<Self> {
        let name = redact(&mirror.name);
        let storage = storage::connect(connection, http, settings).context(|| format!("the cache {name}"))?;
        let local = local_directory(settings);
        Ok(Self { name, connection: connection.clone(), signed: mirror.signed, storage, local })
    }

    /// Whether `node` has been pushed here, by rpm-spack or by Spack. Needs no index, and checks no signature.
    pub fn holds(&self, node: &Node) -> Result<bool> {
        let ask = || {
            Ok(self.storage.holds(Key::Package(&stem(node)))?
                || self.storage.holds(Key::Spack(SpackKey::Package(node)))?)
        };
        ask().map_err(|error| self.blame(error))
    }

    /// The same for many, side by side.
    pub fn holds_each(&self, nodes: &[&Arc<Node>]) -> Result<Vec<bool>> {
        let answers = super::side_by_side(nodes, |node| self.holds(node))?;
        self.storage.doubt().map_or(Ok(answers), |doubt| Err(self.blame(doubt)))
    }

    pub(super) fn blame(&self, error: Error) -> Error {
        error.during(format!("the cache {}", self.name))
    }

    pub(super) fn text(&self, key: Key) -> Result<Option<String>> {
        let read = || Download::start(&*self.storage, key)?.map(storage::read_text).transpose();
        read().context(|| format!("cannot read {}", key.path()))
    }

    /// As the cache has it, and with its signature unchecked.
    pub(super) fn manifest(&self, stem: &str) -> Result<Option<Manifest>> {
        let parse = |text: String| Manifest::parse(&crate::signing::cleartext_body(&text)?);
        self.text(Key::Package(stem))?.map(parse).transpose().context(|| Key::Package(stem).path())
    }

    pub(super) fn blob<'a>(&'a self, dialect: Dialect, blob: &'a Blob) -> Result<Checked<'a, Download<'a>>> {
        let key = dialect.blob(blob);
        let download = Download::start(&*self.storage, key)?.ok_or_else(|| error!("{} is missing", key.path()))?;
        Ok(Checked::new(download, blob))
    }

    /// A blob that is small enough to hold, decompressed.
    pub(super) fn content(&self, dialect: Dialect, blob: &Blob) -> Result<Vec<u8>> {
        const MOST_BYTES: u64 = 2 << 30;
        let mut bytes = Vec::new();
        super::archive::read_checked(self.blob(dialect, blob)?, |content| {
            match content.take(MOST_BYTES).read_to_end(&mut bytes)? as u64 {
                MOST_BYTES => Err(error!("it is larger than the limit of {} GiB", MOST_BYTES >> 30)),
                _ => Ok(()),
            }
        })
        .context(|| dialect.blob(blob).path())?;
        Ok(bytes)
    }

    pub(super) fn list(&self, folder: Folder) -> Result<Vec<Listed>> {
        self.storage.list(folder)?.ok_or_else(|| {
            error!("a web server cannot list its files")
                .hint("set the mirror's `push` to the directory or bucket that it serves, or name that instead")
        })
    }
}

impl Dialect {
    pub fn blob(self, blob: &Blob) -> Key<'_> {
        match self {
            Self::Own => Key::Blob(&blob.sha256),
            Self::Spack => Key::Spack(SpackKey::Blob(&blob.sha256)),
        }
    }
}
