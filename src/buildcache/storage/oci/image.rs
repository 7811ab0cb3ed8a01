//! Images: reading a base image, adding layers and variables to it, and pushing the result.

use std::io;
use std::path::Path;

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use url::Url;

use super::super::web::{Upload, login};
use super::super::{Download, Storage, TRIES, read_text};
use super::{Client, Registry, api_of};
use crate::build::changes::{Changes, Variables};
use crate::buildcache::checked::Checked;
use crate::buildcache::layout::{Blob, Key};
use crate::config::Mirror;
use crate::diagnostic::{Context, Result};
use crate::error;
use crate::fetch::with_retries;

pub const MANIFEST: &str = "application/vnd.oci.image.manifest.v1+json";
pub const ACCEPTED: &str = "application/vnd.oci.image.manifest.v1+json, application/vnd.oci.image.index.v1+json, \
    application/vnd.docker.distribution.manifest.v2+json, application/vnd.docker.distribution.manifest.list.v2+json";
const CONFIGURATION: &str = "application/vnd.oci.image.config.v1+json";
const LAYER: &str = "application/vnd.oci.image.layer.v1.tar+gzip";
const DOCKER_LAYER: &str = "application/vnd.docker.image.rootfs.diff.tar.gzip";
/// What runtimes give an image that sets no PATH.
const USUAL_PATH: &str = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Descriptor {
    media_type: String,
    digest: String,
    pub size: u64,
}

impl Descriptor {
    fn new(media_type: &str, blob: &Blob) -> Self {
        Self { media_type: media_type.into(), digest: format!("sha256:{}", blob.sha256), size: blob.size }
    }

    pub fn sha256(&self) -> &str {
        self.digest.trim_start_matches("sha256:")
    }

    fn blob(&self) -> Result<Blob> {
        Blob::new(self.sha256(), self.size)
    }
}

#[derive(Deserialize)]
pub struct Manifest {
    pub config: Descriptor,
    pub layers: Vec<Descriptor>,
}

#[derive(Clone)]
pub struct Image {
    pub(super) configuration: Value,
    layers: Vec<Descriptor>,
}

/// OCI's name for a family of CPUs.
fn architecture(family: &str) -> &str {
    match family {
        "x86_64" => "amd64",
        "aarch64" => "arm64",
        "powerpc64" => "ppc64le",
        other => other,
    }
}

impl Image {
    pub fn empty(family: &str) -> Self {
        let rootfs = json!({ "type": "layers", "diff_ids": [] });
        let configuration =
            json!({ "architecture": architecture(family), "os": "linux", "rootfs": rootfs, "config": {} });
        Self { configuration, layers: Vec::new() }
    }

    pub fn add_layer(&mut self, blob: &Blob) {
        self.layers.push(Descriptor::new(LAYER, blob));
        let content = format!("sha256:{}", blob.content_sha256.as_ref().unwrap_or(&blob.sha256));
        // Tools insist that a history, if there is one, has an entry for each layer.
        for (list, entry) in [("/rootfs/diff_ids", content.into()), ("/history", json!({ "created_by": "rpm-spack" }))]
        {
            if let Some(list) = self.configuration.pointer_mut(list).and_then(Value::as_array_mut) {
                list.push(entry);
            }
        }
    }

    pub fn change_environment(&mut self, changes: &Changes) {
        let settings = &mut self.configuration["config"];
        let old = settings["Env"].as_array().into_iter().flatten().filter_map(|entry| entry.as_str()?.split_once('='));
        let old = [("PATH", USUAL_PATH)].into_iter().chain(old);
        let mut variables: Variables = old.map(|(name, value)| (name.into(), value.into())).collect();
        changes.apply(&mut variables);
        settings["Env"] =
            variables.iter().map(|(name, value)| format!("{}={}", name.display(), value.display())).collect();
    }
}

impl Registry {
    pub(super) fn put_small(&self, text: &str) -> Result<Blob> {
        let blob = Blob::of(text);
        self.client.put_blob(&blob, || Ok(Upload::text(text))).map(|()| blob)
    }

    pub fn put_image(&self, tag: &str, image: Image) -> Result<()> {
        let config = Descriptor::new(CONFIGURATION, &self.put_small(&image.configuration.to_string())?);
        let manifest = json!({ "schemaVersion": 2, "mediaType": MANIFEST, "config": config, "layers": image.layers });
        self.client.put_manifest(tag, &manifest.to_string())
    }

    fn read_blob<'a>(&'a self, blob: &'a Blob) -> Result<Checked<'a, Download<'a>>> {
        let download = Download::start(self, Key::Blob(&blob.sha256))?;
        Ok(Checked::new(download.ok_or_else(|| error!("the registry lacks the blob {}", blob.sha256))?, blob))
    }

    pub(super) fn configuration(&self, manifest: &Manifest) -> Result<Value> {
        Ok(serde_json::from_str(&read_text(self.read_blob(&manifest.config.blob()?)?)?)?)
    }

    /// The image that `name` names, for CPUs of `family`, with its layers copied into this repository.
    /// A registry gets the credentials of whichever of `mirrors` is on it.
    pub fn import(&self, name: &str, family: &str, mirrors: &[Mirror], drafts: &Path) -> Result<Image> {
        let (url, reference) = parse_reference(name)?;
        let mut base = api_of(&url)?;
        let is_there = |other: &Url| (other.host_str(), other.port()) == (base.host_str(), base.port());
        let mut others = mirrors.iter().filter(|mirror| mirror.fetch.url.scheme().starts_with("oci"));
        let other = others.find_map(|it| Some((api_of(&it.fetch.url).ok().filter(is_there)?, &it.fetch)));
        let (known, login) = match other {
            _ if is_there(&self.client.base) => (Some(self.client.base.clone()), self.client.login.clone()),
            Some((api, connection)) => (Some(api), login(connection)?),
            None => (None, None),
        };
        base = known.map_or(Ok(base.clone()), |known| known.join(base.path()))?;
        let source = Self { client: Client::new(base, self.client.http.clone(), login) };
        let manifest = source.manifest_for(&reference, architecture(family))?;
        let configuration = source.configuration(&manifest)?;
        if configuration["architecture"] != architecture(family) {
            return Err(error!("it is for {}, and the packages for {family}", configuration["architecture"]));
        }
        if !configuration["rootfs"]["diff_ids"].is_array()
            || !matches!(configuration["config"], Value::Null | Value::Object(_))
        {
            return Err(error!("this is not a container image"));
        }
        let mut layers = manifest.layers;
        for layer in &mut layers {
            let blob = layer.blob()?;
            if !self.client.has_blob(&blob)? {
                let mut draft = self.draft(drafts, None)?;
                io::copy(&mut source.read_blob(&blob)?, &mut draft).context(|| "cannot copy a layer")?;
                self.client.put_file(&blob, draft.path())?;
            }
            // The bytes are the same, and Apptainer refuses a mix of Docker's names and OCI's.
            layer.media_type = layer.media_type.replace(DOCKER_LAYER, LAYER);
        }
        Ok(Image { configuration, layers })
    }

    fn manifest_for(&self, reference: &str, architecture: &str) -> Result<Manifest> {
        let read = |reference: &str| -> Result<Value> {
            let text = with_retries(TRIES, || self.client.manifest(reference))?;
            let text = text.ok_or_else(|| error!("the registry has no such image"))?;
            if reference.strip_prefix("sha256:").is_some_and(|wanted| wanted != Blob::of(&text).sha256) {
                return Err(error!("the registry sent another manifest than {reference}"));
            }
            Ok(serde_json::from_str(&text)?)
        };
        let mut manifest = read(reference)?;
        if let Some(choices) = manifest["manifests"].as_array() {
            let fits = |it: &&Value| it["platform"]["architecture"] == architecture && it["platform"]["os"] == "linux";
            let digest = choices.iter().find(fits).and_then(|choice| choice["digest"].as_str()).ok_or_else(|| {
                let others =
                    choices.iter().filter_map(|it| it["platform"]["architecture"].as_str()).unique().join(", ");
                error!("it is not there for {architecture}, only for {others}")
            })?;
            manifest = read(digest)?;
        }
        Ok(serde_json::from_value(manifest)?)
    }
}

/// The repository of `[HOST/]NAME[:TAG][@DIGEST]`, and the digest or else the tag.
fn parse_reference(name: &str) -> Result<(Url, String)> {
    let (scheme, name) = name.split_once("://").unwrap_or(("oci", name));
    let (host, rest) = match name.split_once('/') {
        Some((host, rest)) if host.contains(['.', ':']) || host == "localhost" => (host, rest),
        _ => ("docker.io", name),
    };
    let (rest, digest) = rest.split_once('@').map_or((rest, None), |(rest, digest)| (rest, Some(digest)));
    let (repository, tag) = rest.split_once(':').unwrap_or((rest, "latest"));
    let library = if host == "docker.io" && !repository.contains('/') { "library/" } else { "" };
    Ok((Url::parse(&format!("{scheme}://{host}/{library}{repository}"))?, digest.unwrap_or(tag).into()))
}

#[test]
fn references_are_read_as_docker_reads_them() {
    for (name, api, reference) in [
        ("debian", "https://registry-1.docker.io/v2/library/debian/", "latest"),
        ("rocm/dev:6.3", "https://registry-1.docker.io/v2/rocm/dev/", "6.3"),
        ("localhost:5000/a/b:1@sha256:ab", "https://localhost:5000/v2/a/b/", "sha256:ab"),
        ("oci+http://site.example/base", "http://site.example/v2/base/", "latest"),
    ] {
        let (url, found) = parse_reference(name).unwrap();
        assert_eq!((api_of(&url).unwrap().as_str(), found.as_str()), (api, reference));
    }
}
