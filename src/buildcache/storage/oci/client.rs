//! The OCI distribution protocol, for one repository.

use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::sync::{Arc, LazyLock, Mutex, PoisonError};

use regex::Regex;
use reqwest::blocking::{RequestBuilder, Response};
use reqwest::header::{ACCEPT, CONTENT_TYPE, LINK, LOCATION, WWW_AUTHENTICATE};
use reqwest::{Method, StatusCode};
use serde::Deserialize;
use url::Url;

use super::super::web::{self, Upload, succeeded, text_of};
use super::super::{Body, TRIES};
use super::image::{ACCEPTED, MANIFEST};
use crate::buildcache::layout::{Blob, Key};
use crate::diagnostic::{Context, Result};
use crate::error;
use crate::fetch::{Fault, Http, with_retries};

pub struct Client {
    /// Ends in `/v2/REPOSITORY/`.
    pub base: Url,
    pub http: Arc<Http>,
    pub login: Option<(String, String)>,
    pass: Mutex<Pass>,
}

/// What the registry last asked for.
#[derive(Clone)]
enum Pass {
    None,
    Login,
    Token(String),
}

#[derive(Deserialize)]
struct Grant {
    token: Option<String>,
    access_token: Option<String>,
}

#[derive(Deserialize)]
struct Tags {
    tags: Option<Vec<String>>,
}

impl Client {
    pub fn new(base: Url, http: Arc<Http>, login: Option<(String, String)>) -> Self {
        Self { base, http, login, pass: Pass::None.into() }
    }

    /// Sends again if the registry asks who we are. Other hosts, to which it may send uploads, are not told.
    fn send(
        &self,
        method: Method,
        place: &str,
        finish: impl Fn(RequestBuilder) -> Result<RequestBuilder>,
    ) -> Result<Response, Fault> {
        let url = self.base.join(place)?;
        let send = |pass: &Pass| {
            self.http.try_send(method.clone(), &url, |request| match pass {
                Pass::Login => finish(self.with_login(request)),
                Pass::Token(token) => finish(request.bearer_auth(token)),
                Pass::None => finish(request),
            })
        };
        if url.origin() != self.base.origin() {
            return send(&Pass::None);
        }
        let known = self.pass.lock().unwrap_or_else(PoisonError::into_inner).clone();
        let response = send(&known)?;
        match response.headers().get(WWW_AUTHENTICATE).and_then(|challenge| challenge.to_str().ok()) {
            Some(challenge) if response.status() == StatusCode::UNAUTHORIZED => {
                let pass = self.answer(challenge)?;
                self.pass.lock().unwrap_or_else(PoisonError::into_inner).clone_from(&pass);
                send(&pass)
            }
            _ => Ok(response),
        }
    }

    fn with_login(&self, request: RequestBuilder) -> RequestBuilder {
        self.login.iter().fold(request, |request, (user, password)| request.basic_auth(user, Some(password)))
    }

    fn answer(&self, challenge: &str) -> Result<Pass, Fault> {
        static PARAMETER: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r#"(\w+)=(?:"([^"]*)"|([^,\s]*))"#).expect("it is valid"));
        if !challenge.to_lowercase().starts_with("bearer") {
            return Ok(Pass::Login);
        }
        let parameters = PARAMETER.captures_iter(challenge).map(|found| found.extract().1);
        let parameters: HashMap<_, _> = parameters.map(|[name, value]| (name, value)).collect();
        let mut url = Url::parse(parameters.get("realm").unwrap_or(&"")).context(|| "the registry's token service")?;
        if url.scheme() != "https" && self.base.scheme() == "https" {
            return Err(error!("the registry's token service does not use HTTPS, so it was told no password").into());
        }
        for name in ["service", "scope"] {
            url.query_pairs_mut().extend_pairs(parameters.get(name).map(|value| (name, value)));
        }
        let response = self.http.send(Method::GET, &url, |request| self.with_login(request))?;
        let grant = serde_json::from_str::<Grant>(&text_of(succeeded(response)?)?).ok();
        let token = grant.and_then(|grant| grant.token.or(grant.access_token));
        Ok(Pass::Token(token.ok_or_else(|| error!("the registry's token service gave no token"))?))
    }

    /// `reference` is a tag or a digest.
    pub fn manifest(&self, reference: &str) -> Result<Option<String>, Fault> {
        let accept = |request: RequestBuilder| Ok(request.header(ACCEPT, ACCEPTED));
        match self.send(Method::GET, &format!("manifests/{reference}"), accept)? {
            response if response.status() == StatusCode::NOT_FOUND => Ok(None),
            response => text_of(succeeded(response)?).map(Some),
        }
    }

    pub fn put_manifest(&self, tag: &str, text: &str) -> Result<()> {
        let finish = |request: RequestBuilder| Ok(Upload::text(text).attach(request.header(CONTENT_TYPE, MANIFEST)));
        with_retries(TRIES, || stored(self.send(Method::PUT, &format!("manifests/{tag}"), finish)?))
    }

    pub fn remove_manifest(&self, tag: &str) -> Result<()> {
        with_retries(TRIES, || {
            let Some(manifest) = self.manifest(tag)? else { return Ok(()) };
            match self.send(Method::DELETE, &format!("manifests/sha256:{}", Blob::of(&manifest).sha256), Ok)? {
                response if response.status() == StatusCode::METHOD_NOT_ALLOWED => {
                    Err(web::refusal(&response).hint("this registry is set to delete nothing").into())
                }
                response => succeeded(response).map(drop),
            }
        })
    }

    pub fn blob(&self, sha256: &str, from: u64) -> Result<Option<Body>, Fault> {
        let finish = |request| Ok(web::starting_at(request, Key::Blob(sha256), from));
        web::body(self.send(Method::GET, &format!("blobs/sha256:{sha256}"), finish)?, from)
    }

    pub fn has_blob(&self, blob: &Blob) -> Result<bool> {
        let place = format!("blobs/sha256:{}", blob.sha256);
        with_retries(TRIES, || Ok(self.send(Method::HEAD, &place, Ok)?.status().is_success()))
    }

    pub fn put_file(&self, blob: &Blob, file: &Path) -> Result<()> {
        self.put_blob(blob, || Upload::part(file, 0, blob.size))
    }

    pub fn put_blob(&self, blob: &Blob, content: impl Fn() -> Result<Upload>) -> Result<()> {
        with_retries(TRIES, || {
            let begun = self.send(Method::POST, "blobs/uploads/", |request| Ok(Upload::text("").attach(request)))?;
            let begun = succeeded(begun)?;
            let place =
                begun.headers().get(LOCATION).ok_or_else(|| error!("the registry named no place to upload to"))?;
            let mut url = begun.url().join(place.to_str()?)?;
            url.query_pairs_mut().append_pair("digest", &format!("sha256:{}", blob.sha256));
            let finish =
                |it: RequestBuilder| Ok(content()?.attach(it.header(CONTENT_TYPE, "application/octet-stream")));
            stored(self.send(Method::PUT, url.as_str(), finish)?)
        })
    }

    pub fn tags(&self) -> Result<Vec<String>> {
        let (mut tags, mut next) = (Vec::new(), Some("tags/list".to_owned()));
        let mut seen = HashSet::new();
        while let Some(place) = next {
            if !seen.insert(place.clone()) {
                return Err(error!("the pages of the registry's list of tags go round in a circle"));
            }
            next = with_retries(TRIES, || {
                let response = self.send(Method::GET, &place, Ok)?;
                if response.status() == StatusCode::NOT_FOUND {
                    return Ok(None);
                }
                let links = response.headers().get_all(LINK).iter().filter_map(|it| it.to_str().ok());
                let link = links.flat_map(|links| links.split(',')).find(|link| link.contains("next"));
                let next = link.and_then(|link| Some(link.split_once('<')?.1.split_once('>')?.0.to_owned()));
                tags.extend(serde_json::from_str::<Tags>(&text_of(succeeded(response)?)?)?.tags.unwrap_or_default());
                Ok(next)
            })?;
        }
        Ok(tags)
    }
}

/// While another client uploads the same blob, Docker's registry may for a moment say that it is unknown.
fn stored(response: Response) -> Result<(), Fault> {
    match response.status() {
        StatusCode::BAD_REQUEST => Err(Fault::Passing(web::refusal(&response), None)),
        _ => succeeded(response).map(drop),
    }
}
