//! HTTP and HTTPS, through the environment's proxies and trusting the system's certificate authorities.

use std::error::Error as _;
use std::fs::{File, OpenOptions};
use std::io::{ErrorKind, Read, Write};
use std::path::Path;
use std::sync::{Mutex, OnceLock, PoisonError};
use std::time::{Duration, Instant};

use reqwest::blocking::{Client, RequestBuilder, Response};
use reqwest::header::{ACCEPT_ENCODING, CONTENT_RANGE, RANGE, RETRY_AFTER};
use reqwest::{Method, StatusCode};
use rustc_hash::FxHashMap;
use url::{Origin, Url};

use super::redact;
use super::retry::{Fault, with_retries};
use crate::config::General;
use crate::diagnostic::{Context, Error, Result};
use crate::error;

const DOWNLOAD_TRIES: u32 = 5;
const PROBE_TRIES: u32 = 3;
/// A transfer has stalled when nothing has come for this many times `connect_timeout`.
pub const STALL_FACTOR: u32 = 3;
/// How long a host that could not be reached is left alone, so that its other files fail at once.
const QUARANTINE: Duration = Duration::from_secs(60);

pub struct Http {
    client: OnceLock<Result<Client>>,
    hosts: Mutex<FxHashMap<Origin, Health>>,
    timeout: Option<Duration>,
    verify_ssl: bool,
}

#[derive(Clone)]
enum Health {
    Answered,
    Unreachable(Instant, Error),
}

impl Http {
    pub fn new(settings: &General) -> Self {
        let timeout = (settings.connect_timeout > 0).then(|| Duration::from_secs(settings.connect_timeout));
        Self { client: OnceLock::new(), hosts: Mutex::default(), timeout, verify_ssl: settings.verify_ssl }
    }

    /// Succeeds if the server begins to send the file.
    pub fn probe(&self, url: &Url) -> Result<()> {
        with_retries(PROBE_TRIES, || self.get(url, 0).map(drop))
    }

    /// Completes the file at `path`, which may hold the start already. `progress` gets its size and the total.
    pub fn download(&self, url: &Url, path: &Path, progress: &mut dyn FnMut(u64, Option<u64>)) -> Result<()> {
        let cannot_write = || format!("cannot write {}", path.display());
        let mut file = OpenOptions::new().append(true).create(true).open(path).context(cannot_write)?;
        let mut furthest = file.metadata()?.len();
        with_retries(DOWNLOAD_TRIES, || match self.append(url, &mut file, progress) {
            Err(Fault::Passing(..)) if file.metadata()?.len() > furthest => {
                furthest = file.metadata()?.len();
                Err(Fault::Advanced)
            }
            outcome => outcome,
        })
    }

    fn append(&self, url: &Url, file: &mut File, progress: &mut dyn FnMut(u64, Option<u64>)) -> Result<(), Fault> {
        let mut size = file.metadata()?.len();
        let mut response = self.get(url, size)?;
        let range = response.headers().get(CONTENT_RANGE).and_then(|range| range.to_str().ok());
        if !range.is_some_and(|range| range.starts_with(&format!("bytes {size}-"))) {
            if response.status() != StatusCode::OK {
                response = self.get(url, 0)?;
            }
            file.set_len(0)?;
            size = 0;
        }
        let total = response.content_length().map(|rest| size.saturating_add(rest));
        let mut buffer = vec![0; 1 << 17];
        loop {
            progress(size, total);
            let length = response.read(&mut buffer).map_err(|error| {
                Fault::Passing(root_cause(&error).during(format!("the transfer broke off after {size} bytes")), None)
            })?;
            if length == 0 {
                return Ok(());
            }
            file.write_all(&buffer[..length]).context(|| "cannot write to the source cache")?;
            size += length as u64;
        }
    }

    fn get(&self, url: &Url, start: u64) -> Result<Response, Fault> {
        let response = self.send(Method::GET, url, |request| {
            // A digest is of the file as it is stored, so nothing may be compressed on the way, or decoded here.
            let request = request.header(ACCEPT_ENCODING, "identity");
            if start > 0 { request.header(RANGE, format!("bytes={start}-")) } else { request }
        })?;
        match response.status() {
            status if status.is_success() || status == StatusCode::RANGE_NOT_SATISFIABLE && start > 0 => Ok(response),
            status => Err(error!("the server answered {status}").gone(matches!(status.as_u16(), 404 | 410)).into()),
        }
    }

    /// One try at the request that `finish` completes. Any answer is given, unless it says to try again.
    pub fn send(
        &self,
        method: Method,
        url: &Url,
        finish: impl FnOnce(RequestBuilder) -> RequestBuilder,
    ) -> Result<Response, Fault> {
        self.try_send(method, url, |request| Ok(finish(request)))
    }

    pub fn try_send(
        &self,
        method: Method,
        url: &Url,
        finish: impl FnOnce(RequestBuilder) -> Result<RequestBuilder>,
    ) -> Result<Response, Fault> {
        let hosts = || self.hosts.lock().unwrap_or_else(PoisonError::into_inner);
        let health = hosts().get(&url.origin()).cloned();
        if let Some(Health::Unreachable(since, error)) = &health
            && since.elapsed() < QUARANTINE
        {
            return Err(error.clone().into());
        }
        let request = finish(self.client()?.request(method, url.clone()))?;
        let response = match request.send() {
            Ok(response) => response,
            Err(error) if error.is_builder() || error.is_redirect() => return Err(root_cause(&error).into()),
            Err(error) if error.is_connect() && !was_reset(&error) => {
                let cause = explain_connection(&error);
                if matches!(health, Some(Health::Answered)) {
                    return Err(Fault::Passing(cause, None));
                }
                // After a redirect the fault may be another host's.
                if error.url().is_none_or(|failed| failed.origin() == url.origin()) {
                    hosts().insert(url.origin(), Health::Unreachable(Instant::now(), cause.clone()));
                }
                return Err(cause.into());
            }
            Err(error) => return Err(Fault::Passing(root_cause(&error), None)),
        };
        hosts().insert(url.origin(), Health::Answered);
        let refusal = error!("the server answered {}", response.status());
        match response.status().as_u16() {
            408 | 425 | 429 | 500 | 502..=504 => {
                let asked = response.headers().get(RETRY_AFTER).and_then(|text| text.to_str().ok()?.parse().ok());
                Err(Fault::Passing(refusal, asked.map(Duration::from_secs)))
            }
            _ => Ok(response),
        }
    }

    fn client(&self) -> Result<&Client> {
        let build = || {
            // This fails only if a provider is installed already.
            #[expect(deprecated, reason = "ring lacks post-quantum algorithms, but builds with a C compiler alone")]
            let _ = rustls::crypto::ring::default_provider().install_default();
            Client::builder()
                .user_agent(concat!("rpm-spack/", env!("CARGO_PKG_VERSION")))
                .referer(false)
                .connect_timeout(self.timeout)
                // The blocking client applies this to each read, and not to the whole transfer.
                .timeout(self.timeout.map(|timeout| timeout.saturating_mul(STALL_FACTOR)))
                .tls_danger_accept_invalid_certs(!self.verify_ssl)
                .build()
                .map_err(|error| Error::from(error).hint(TRUST_HINT))
        };
        self.client.get_or_init(build).as_ref().map_err(Clone::clone)
    }
}

const TRUST_HINT: &str = "to trust a site's own certificate authority, set SSL_CERT_FILE or SSL_CERT_DIR";

/// The last of a chain of causes. The others say little, and may hold the URL.
pub fn root_cause(error: &dyn std::error::Error) -> Error {
    let last = std::iter::successors(Some(error), |error| (*error).source()).last().unwrap_or(error);
    Error::new(redact(&last.to_string()))
}

fn was_reset(error: &reqwest::Error) -> bool {
    let causes = std::iter::successors(error.source(), |cause| (*cause).source());
    let mut kinds = causes.filter_map(|cause| cause.downcast_ref::<std::io::Error>()).map(std::io::Error::kind);
    kinds.any(|kind| matches!(kind, ErrorKind::ConnectionReset | ErrorKind::UnexpectedEof))
}

fn explain_connection(error: &reqwest::Error) -> Error {
    let cause = if error.is_timeout() { error!("timed out") } else { root_cause(error) }.during("cannot connect");
    if cause.message().contains("certificate") { cause.hint(TRUST_HINT) } else { cause }
}
