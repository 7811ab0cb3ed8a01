//! A cache in an S3 bucket. Requests are signed in their URLs, which therefore appear in no message.

mod credentials;

use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, UNIX_EPOCH};

use reqwest::Method;
use reqwest::blocking::Response;
use reqwest::header::ETAG;
use rusty_s3::actions::{CompleteMultipartUploadResponse, CreateMultipartUpload, ListObjectsV2};
use rusty_s3::{Bucket, Credentials, S3Action, UrlStyle};
use tempfile::NamedTempFile;
use url::Url;

use super::web::{self, Absence, Upload};
use super::{Body, Listed, Storage, TRIES};
use crate::buildcache::layout::{Blob, Folder, Key};
use crate::config::Connection;
use crate::diagnostic::{Context, Error, Result};
use crate::error;
use crate::fetch::{Fault, Http, with_retries};
use credentials::{profile_setting, variable};

/// How long a signed URL is good for.
const LIFE: Duration = Duration::from_secs(3600);
/// S3 takes at most 5 GiB in one request, and a smaller part is cheaper to send again.
const PART_SIZE: u64 = 64 << 20;
const MOST_PARTS: u64 = 10_000;

pub struct S3 {
    bucket: Bucket,
    /// Empty, or with a slash at its end.
    prefix: String,
    credentials: Option<Credentials>,
    http: Arc<Http>,
    absence: Absence,
}

impl S3 {
    pub fn new(connection: &Connection, http: Arc<Http>) -> Result<Self> {
        let name = connection.url.host_str().ok_or_else(|| error!("an S3 URL is written s3://BUCKET/PATH"))?;
        let region = ["AWS_REGION", "AWS_DEFAULT_REGION"].into_iter().find_map(variable);
        let region = region.or_else(|| profile_setting(connection, "region")).unwrap_or("us-east-1".into());
        let from_environment =
            || ["S3_ENDPOINT_URL", "AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL"].into_iter().find_map(variable);
        let (endpoint, style) = match connection.endpoint_url.clone().or_else(from_environment) {
            Some(url) if url.contains("://") => (url, UrlStyle::Path),
            Some(host) => (format!("https://{host}"), UrlStyle::Path),
            // Amazon's certificate does not cover a bucket with a dot in its name.
            None if name.contains('.') => (format!("https://s3.{region}.amazonaws.com"), UrlStyle::Path),
            None => (format!("https://s3.{region}.amazonaws.com"), UrlStyle::VirtualHost),
        };
        let endpoint = Url::parse(&endpoint).context(|| "`endpoint_url` is not valid")?;
        let path = percent_encoding::percent_decode_str(connection.url.path()).decode_utf8_lossy();
        Ok(Self {
            bucket: Bucket::new(endpoint, style, name.to_owned(), region).context(|| "`endpoint_url` is not valid")?,
            prefix: path.split('/').filter(|part| !part.is_empty()).flat_map(|part| [part, "/"]).collect(),
            credentials: credentials::find(connection)?,
            http,
            absence: Absence::default(),
        })
    }

    fn object(&self, key: Key) -> String {
        format!("{}{}", self.prefix, key.path())
    }

    /// Tries until the request that `make` gives succeeds and `read` has had all of the answer.
    fn call<T>(
        &self,
        method: Method,
        make: impl Fn() -> Result<(Url, Upload)>,
        read: impl Fn(Response) -> Result<T, Fault>,
    ) -> Result<T> {
        with_retries(TRIES, || {
            let (url, content) = make()?;
            match self.http.send(method.clone(), &url, |request| content.attach(request))? {
                response if response.status().is_success() => read(response),
                response => Err(self.refusal(response).into()),
            }
        })
    }

    /// With S3's code for the fault, such as `NoSuchBucket`.
    fn refusal(&self, response: Response) -> Error {
        let mut error = web::refusal(&response);
        let region = response.headers().get("x-amz-bucket-region").and_then(|region| region.to_str().ok());
        if let Some(region) = region.filter(|region| *region != self.bucket.region()) {
            error = error.hint(format!("the bucket is in {region}: set AWS_REGION to that"));
        }
        let text = super::read_text(response).unwrap_or_default();
        let code = text.split_once("<Code>").and_then(|(_, rest)| rest.split_once('<')).map(|(code, _)| code);
        code.into_iter().fold(error, |error, code| error.detail(code))
    }

    fn put(&self, key: Key, content: impl Fn() -> Result<Upload>) -> Result<()> {
        let object = self.object(key);
        let url = || self.bucket.put_object(self.credentials.as_ref(), &object).sign(LIFE);
        self.call(Method::PUT, || Ok((url(), content()?)), |_| Ok(()))
    }

    fn put_in_parts(&self, object: &str, file: &Path, size: u64) -> Result<()> {
        let (bucket, credentials) = (&self.bucket, self.credentials.as_ref());
        let begin = || Ok((bucket.create_multipart_upload(credentials, object).sign(LIFE), Upload::text("")));
        let upload =
            self.call(Method::POST, begin, |it| Ok(CreateMultipartUpload::parse_response(&web::text_of(it)?)?))?;
        let (id, part_size) = (upload.upload_id(), PART_SIZE.max(size.div_ceil(MOST_PARTS)));
        let send_part = |(number, start): (u16, u64)| {
            let url = || bucket.upload_part(credentials, object, number, id).sign(LIFE);
            let tag = |response: Response| {
                let tag = response.headers().get(ETAG).ok_or_else(|| error!("the server gave a part no ETag"))?;
                Ok(tag.to_str()?.to_owned())
            };
            self.call(Method::PUT, || Ok((url(), Upload::part(file, start, part_size.min(size - start))?)), tag)
        };
        let send = || {
            let tags = (1..).zip((0..size).step_by(part_size as usize)).map(send_part).collect::<Result<Vec<_>>>()?;
            let finish = || {
                let action = bucket.complete_multipart_upload(credentials, object, id, tags.iter().map(String::as_str));
                Ok((action.sign(LIFE), Upload::text(&action.body()?)))
            };
            // S3 can answer 200 and then report a failure in the body.
            self.call(Method::POST, finish, |response| {
                let failed = |_| Fault::Passing(error!("the server could not join the parts"), None);
                CompleteMultipartUploadResponse::parse(&web::text_of(response)?).map(drop).map_err(failed)
            })
        };
        // Parts that are left behind are paid for.
        let abort = || Ok((bucket.abort_multipart_upload(credentials, object, id).sign(LIFE), Upload::text("")));
        send().inspect_err(|_| drop(self.call(Method::DELETE, abort, |_| Ok(()))))
    }
}

impl Storage for S3 {
    fn open(&self, key: Key, from: u64) -> Result<Option<Body>, Fault> {
        let url = self.bucket.get_object(self.credentials.as_ref(), &self.object(key)).sign(LIFE);
        let response = self.http.send(Method::GET, &url, |request| web::starting_at(request, key, from))?;
        match response.status().as_u16() {
            301 | 400 => Err(self.refusal(response).into()),
            _ => self.absence.body(response, from),
        }
    }

    fn put_blob(&self, blob: &Blob, draft: NamedTempFile) -> Result<()> {
        let key = Key::Blob(&blob.sha256);
        if blob.size > PART_SIZE {
            return self.put_in_parts(&self.object(key), draft.path(), blob.size);
        }
        self.put(key, || Upload::part(draft.path(), 0, blob.size))
    }

    fn put_text(&self, key: Key, text: &str, _: Option<&Blob>) -> Result<()> {
        self.put(key, || Ok(Upload::text(text)))
    }

    fn list(&self, folder: Folder) -> Result<Option<Vec<Listed>>> {
        let prefix = format!("{}{}/", self.prefix, folder.path());
        let (mut listed, mut token) = (Vec::new(), None::<String>);
        let mut seen = HashSet::new();
        while seen.insert(token.clone()) {
            let ask = || {
                let mut action = self.bucket.list_objects_v2(self.credentials.as_ref());
                action.with_prefix(&prefix);
                token.iter().for_each(|token| action.with_continuation_token(token));
                Ok((action.sign(LIFE), Upload::text("")))
            };
            let page = self.call(Method::GET, ask, |it| Ok(ListObjectsV2::parse_response(&web::text_of(it)?)?))?;
            listed.extend(page.contents.into_iter().filter_map(|object| {
                let name = folder.name_in(object.key.strip_prefix(&prefix)?)?.into();
                Some(Listed {
                    name,
                    modified: object
                        .last_modified
                        .map(|it| UNIX_EPOCH + Duration::from_secs(it.as_second().unsigned_abs())),
                })
            }));
            token = page.next_continuation_token;
            if token.is_none() {
                return Ok(Some(listed));
            }
        }
        Err(error!("the pages of the bucket's list of files go round in a circle"))
    }

    fn remove(&self, key: Key) -> Result<()> {
        let object = self.object(key);
        let url = || self.bucket.delete_object(self.credentials.as_ref(), &object).sign(LIFE);
        self.call(Method::DELETE, || Ok((url(), Upload::text(""))), |_| Ok(()))
    }

    fn doubt(&self) -> Option<Error> {
        self.absence.doubt()
    }
}
