//! Getting the file at one URL, of any kind.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use url::Url;

use super::{Fetcher, Task, redact};
use crate::diagnostic::{Context, Result};
use crate::error;
use crate::event::{Event, Unit};

enum Location {
    File(PathBuf),
    Web(Url),
}

fn locate(text: &str) -> Result<Location> {
    if text.starts_with('/') {
        return Ok(Location::File(text.into()));
    }
    let url = Url::parse(text).context(|| "this is not a URL")?;
    match url.scheme() {
        "http" | "https" => Ok(Location::Web(url)),
        "file" => url.to_file_path().map(Location::File).map_err(|()| error!("a file URL starts with file:///")),
        scheme => Err(error!("{scheme} is not supported, only https, http and file")),
    }
}

pub fn is_local(url: &str) -> bool {
    matches!(locate(url), Ok(Location::File(_)))
}

fn open(path: &Path) -> Result<File> {
    match path.metadata() {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Err(error!("there is no such file").gone(true)),
        Ok(metadata) if !metadata.is_file() => Err(error!("this is not a file")),
        _ => Ok(File::open(path)?),
    }
}

impl Fetcher {
    /// Succeeds if there is a file at `url`.
    pub(super) fn probe(&self, url: &str) -> Result<()> {
        let probe = || match locate(url)? {
            Location::File(path) => open(&path).map(drop),
            Location::Web(url) => self.http.probe(&url),
        };
        probe().context(|| redact(url))
    }

    /// Makes `path` hold the file at `url`, going on from what it holds already.
    pub(super) fn transfer(&self, name: &str, url: &str, path: &Path) -> Result<()> {
        let transfer = || match locate(url)? {
            Location::File(source) => {
                let mut source = open(&source)?;
                let copied = File::create(path).and_then(|mut copy| io::copy(&mut source, &mut copy));
                copied.map(drop).context(|| format!("cannot copy it to {}", path.display()))
            }
            Location::Web(location) => {
                // A place that lacks the file is not worth showing.
                let mut task = None;
                self.http.download(&location, path, &mut |done, total| {
                    task.get_or_insert_with(|| {
                        Task::begin(&*self.reporter, name, format!("downloading {}", redact(url)))
                    });
                    self.reporter.report(Event::Progress { task: name.into(), done, total, unit: Unit::Bytes });
                })
            }
        };
        transfer().context(|| redact(url))
    }
}
