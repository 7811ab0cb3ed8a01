//! A cache in an OCI registry. Each text is in the configuration of an image, whose last layer is the text's blob.

mod client;
mod image;

use std::io::Cursor;
use std::sync::Arc;

use serde_json::json;
use tempfile::NamedTempFile;
use url::Url;

use super::{Body, Listed, Storage, TRIES, web};
use crate::buildcache::layout::{Blob, Folder, Key, SPACK_ARCHIVE, SPACK_INDEX, SPACK_SPEC, SpackKey, as_tag};
use crate::config::Connection;
use crate::diagnostic::Result;
use crate::error;
use crate::fetch::{Fault, Http, with_retries};
use client::Client;
pub use image::Image;
use image::Manifest;

const ENDING: &str = ".rpm-spack";
const KEY_ENDING: &str = ".key.rpm-spack";
/// Where in an image's configuration our text is.
const FIELD: &str = "rpm-spack";

pub struct Registry {
    client: Client,
}

impl Registry {
    pub fn new(connection: &Connection, http: Arc<Http>) -> Result<Self> {
        let url = &connection.url;
        let decode = |text| percent_encoding::percent_decode_str(text).decode_utf8_lossy().into_owned();
        let in_url = url.password().map(|password| (decode(url.username()), decode(password)));
        Ok(Self { client: Client::new(api_of(url)?, http, web::login(connection)?.or(in_url)) })
    }

    fn text(&self, key: Key) -> Result<Option<String>, Fault> {
        let Some(tag) = tag_of(key) else { return Ok(None) };
        let Some(manifest) = self.client.manifest(&tag)? else { return Ok(None) };
        let manifest: Manifest = serde_json::from_str(&manifest)?;
        let Key::Spack(_) = key else {
            let text = self.configuration(&manifest)?[FIELD].as_str().map(String::from);
            return Ok(Some(text.ok_or_else(|| error!("the tag {tag} is not one that rpm-spack pushed"))?));
        };
        // What Spack would have written in a directory.
        let last = manifest.layers.last().ok_or_else(|| error!("the image {tag} has no layer"))?;
        let parts = [(SPACK_ARCHIVE, last), (SPACK_INDEX, last), (SPACK_SPEC, &manifest.config)];
        let data =
            parts.map(|(kind, it)| json!({ "mediaType": kind, "checksum": it.sha256(), "contentLength": it.size }));
        Ok(Some(json!({ "version": 3, "data": data }).to_string()))
    }

    /// Makes `image` the one that the text's tag names.
    pub fn put_text_with(&self, key: Key, text: &str, mut image: Image) -> Result<()> {
        image.configuration[FIELD] = text.into();
        self.put_image(&tag_of(key).ok_or_else(|| error!("a registry has no place for {}", key.path()))?, image)
    }
}

/// The root of the API for `oci://HOST/REPOSITORY`.
fn api_of(url: &Url) -> Result<Url> {
    let repository = url.path().trim_matches('/').to_lowercase();
    let (Some(host), false) = (url.host_str(), repository.is_empty() || repository.contains([':', '@'])) else {
        return Err(error!("a registry's URL is written oci://HOST/REPOSITORY, with no tag"));
    };
    let host = if matches!(host, "docker.io" | "index.docker.io") { "registry-1.docker.io" } else { host };
    let scheme = if url.scheme() == "oci+http" { "http" } else { "https" };
    let port = url.port().map(|port| format!(":{port}")).unwrap_or_default();
    Ok(Url::parse(&format!("{scheme}://{host}{port}/v2/{repository}/"))?)
}

fn tag_of(key: Key) -> Option<String> {
    Some(match key {
        Key::Package(stem) => format!("{stem}{ENDING}"),
        Key::Index => format!("index{ENDING}"),
        Key::Keys => format!("keys{ENDING}"),
        Key::Signer(fingerprint) => format!("{fingerprint}{KEY_ENDING}"),
        Key::Spack(SpackKey::Index(None)) => "index.spack".into(),
        Key::Spack(SpackKey::Package(node)) => {
            let tag = as_tag(&format!("{}-{}-{}.spack", node.name, node.version, node.hash));
            if tag.len() > 128 { format!("{}{}", &tag[..64], &tag[tag.len() - 64..]) } else { tag }
        }
        Key::Blob(_) | Key::Spack(_) => return None,
    })
}

impl Storage for Registry {
    fn open(&self, key: Key, from: u64) -> Result<Option<Body>, Fault> {
        match key.digest() {
            Some(sha256) => self.client.blob(sha256, from),
            None => Ok(self.text(key)?.map(|text| Body { content: Box::new(Cursor::new(text)), start: 0 })),
        }
    }

    fn holds(&self, key: Key) -> Result<bool> {
        let Some(tag) = tag_of(key) else { return Ok(with_retries(TRIES, || self.open(key, 0))?.is_some()) };
        Ok(with_retries(TRIES, || self.client.manifest(&tag))?.is_some())
    }

    fn put_blob(&self, blob: &Blob, draft: NamedTempFile) -> Result<()> {
        if self.client.has_blob(blob)? { Ok(()) } else { self.client.put_file(blob, draft.path()) }
    }

    fn put_text(&self, key: Key, text: &str, blob: Option<&Blob>) -> Result<()> {
        let mut image = Image::empty(std::env::consts::ARCH);
        // Registries collect the blobs that no image refers to, and some refuse an image with no layer.
        image.add_layer(&blob.map_or_else(|| self.put_small(text), |blob| Ok(blob.clone()))?);
        self.put_text_with(key, text, image)
    }

    fn list(&self, folder: Folder) -> Result<Option<Vec<Listed>>> {
        let listed = |tag: String| {
            let name = match folder {
                Folder::Keys => tag.strip_suffix(KEY_ENDING),
                _ => tag.strip_suffix(ENDING).filter(|stem| stem.contains('-')),
            };
            Some(Listed { name: name?.into(), modified: None })
        };
        (folder != Folder::Blobs).then(|| Ok(self.client.tags()?.into_iter().filter_map(listed).collect())).transpose()
    }

    /// Blobs are the registry's to collect.
    fn remove(&self, key: Key) -> Result<()> {
        tag_of(key).map_or(Ok(()), |tag| self.client.remove_manifest(&tag))
    }

    fn as_registry(&self) -> Option<&Registry> {
        Some(self)
    }
}
