//! What is where in a cache. Ours lies under `rpm-spack/v1`, so one mirror can hold it beside Spack's and sources.

use data_encoding::HEXLOWER;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::diagnostic::{Error, Result};
use crate::error;
use crate::spec::Node;
use crate::sys::files::plain_name;

const ROOT: &str = "rpm-spack/v1";
/// How the media types in Spack's manifests start. A version follows.
pub const SPACK_ARCHIVE: &str = "application/vnd.spack.install.";
pub const SPACK_SPEC: &str = "application/vnd.spack.spec.";
pub const SPACK_INDEX: &str = "application/vnd.spack.db.";
pub const SPACK_KEYS: &str = "application/vnd.spack.keyindex.";
pub const SPACK_KEY: &str = "application/pgp-keys";

#[derive(Clone, Copy)]
pub enum Key<'a> {
    /// A package's manifest, by its [`stem`].
    Package(&'a str),
    /// Names the blob that lists the packages.
    Index,
    /// Every public key, for readers that cannot list.
    Keys,
    /// By its fingerprint.
    Signer(&'a str),
    /// By its SHA-256.
    Blob(&'a str),
    Spack(SpackKey<'a>),
}

/// In version 3 of Spack's layout.
#[derive(Clone, Copy)]
pub enum SpackKey<'a> {
    Package(&'a Node),
    /// Of a view, or of everything.
    Index(Option<&'a str>),
    Keys,
    Signer(&'a str),
    Blob(&'a str),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Folder {
    Packages,
    Keys,
    Blobs,
}

impl<'a> Key<'a> {
    pub fn path(self) -> String {
        let within = |folder: Folder, name| format!("{}/{name}{}", folder.path(), folder.ending());
        let spack = |name: String| format!("v3/manifests/{name}.manifest.json");
        match self {
            Self::Package(stem) => within(Folder::Packages, stem),
            Self::Signer(fingerprint) => within(Folder::Keys, fingerprint),
            Self::Blob(sha256) => within(Folder::Blobs, sha256),
            Self::Index => format!("{ROOT}/index.json"),
            Self::Keys => format!("{ROOT}/keys.asc"),
            Self::Spack(SpackKey::Package(node)) => {
                let name = plain_name(&format!("{}-{}-{}", node.name, node.version, node.hash));
                spack(format!("spec/{}/{name}.spec", plain_name(&node.name)))
            }
            Self::Spack(SpackKey::Index(None)) => spack("index/index".into()),
            Self::Spack(SpackKey::Index(Some(view))) => spack(format!("index/{view}/index")),
            Self::Spack(SpackKey::Keys) => spack("key/keys".into()),
            Self::Spack(SpackKey::Signer(fingerprint)) => spack(format!("key/{fingerprint}.key")),
            Self::Spack(SpackKey::Blob(sha256)) => format!("blobs/sha256/{}/{sha256}", &sha256[..2]),
        }
    }

    pub fn digest(self) -> Option<&'a str> {
        match self {
            Self::Blob(sha256) | Self::Spack(SpackKey::Blob(sha256)) => Some(sha256),
            _ => None,
        }
    }

    pub fn is_blob(self) -> bool {
        self.digest().is_some()
    }
}

impl Folder {
    pub fn path(self) -> String {
        format!("{ROOT}/{}", ["packages", "keys", "blobs"][self as usize])
    }

    fn ending(self) -> &'static str {
        [".json", ".asc", ""][self as usize]
    }

    /// What a file in the folder is called in a [`Key`], unless it is a stranger there.
    pub fn name_in(self, file: &str) -> Option<&str> {
        file.strip_suffix(self.ending()).filter(|name| !name.is_empty() && !name.contains('/'))
    }
}

/// `name-version-hash`, in the letters and the length that a registry allows in a tag.
pub fn stem(node: &Node) -> String {
    format!("{:.80}-{}", as_tag(&format!("{}-{}", node.name, node.version)), as_tag(&node.hash))
}

pub fn as_tag(text: &str) -> String {
    text.replace(|c: char| !c.is_ascii_alphanumeric() && !"_.-".contains(c), "_")
}

pub fn hash_in(stem: &str) -> &str {
    stem.rsplit('-').next().unwrap_or(stem)
}

/// A file that is known by its content.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Blob {
    #[serde(deserialize_with = "checked_digest")]
    pub sha256: String,
    pub size: u64,
    /// Of an archive before it was compressed, which an image has to state.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub content_sha256: Option<String>,
}

impl Blob {
    /// The digest becomes part of paths, so nothing else may pass for one.
    pub fn new(sha256: &str, size: u64) -> Result<Self> {
        if sha256.len() != 64 || HEXLOWER.decode(sha256.as_bytes()).is_err() {
            return Err(error!("{sha256:?} is not a SHA-256"));
        }
        Ok(Self { sha256: sha256.into(), size, content_sha256: None })
    }

    pub fn of(content: impl AsRef<[u8]>) -> Self {
        let (sha256, size) = (HEXLOWER.encode(&Sha256::digest(&content)), content.as_ref().len() as u64);
        Self { sha256, size, content_sha256: None }
    }
}

fn checked_digest<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<String, D::Error> {
    let blob = Blob::new(&String::deserialize(deserializer)?, 0);
    blob.map(|blob| blob.sha256).map_err(|error: Error| serde::de::Error::custom(error.message()))
}
