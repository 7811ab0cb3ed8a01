//! Digests, whose length tells their algorithm.

use std::io;
use std::path::Path;

use crate::diagnostic::{Context, Result};
use crate::error;
use crate::sys::files::digest;

pub struct Checksum {
    pub algorithm: &'static str,
    /// In lower case.
    pub expected: String,
    compute: fn(&Path) -> io::Result<String>,
}

impl Checksum {
    pub fn parse(text: &str) -> Result<Self> {
        let length = if text.bytes().all(|byte| byte.is_ascii_hexdigit()) { text.len() } else { 0 };
        let (algorithm, compute): (_, fn(&Path) -> _) = match length {
            32 => ("md5", digest::<md5::Md5>),
            40 => ("sha1", digest::<sha1::Sha1>),
            56 => ("sha224", digest::<sha2::Sha224>),
            64 => ("sha256", digest::<sha2::Sha256>),
            96 => ("sha384", digest::<sha2::Sha384>),
            128 => ("sha512", digest::<sha2::Sha512>),
            _ => return Err(error!("`{text}` is not a digest").hint("a SHA-256 is 64 hexadecimal digits")),
        };
        Ok(Self { algorithm, expected: text.to_ascii_lowercase(), compute })
    }

    /// The file's digest by the same algorithm.
    pub fn of(&self, path: &Path) -> Result<String> {
        (self.compute)(path).context(|| format!("cannot read {}", path.display()))
    }

    pub fn matches(&self, path: &Path) -> bool {
        self.of(path).is_ok_and(|actual| actual == self.expected)
    }

    /// Fails with both sums if the file has another.
    pub fn verify(&self, path: &Path) -> Result<()> {
        let actual = self.of(path)?;
        if actual == self.expected {
            return Ok(());
        }
        Err(error!("the file has another {} than the recipe gives", self.algorithm)
            .gone(true)
            .detail(format!("expected {}\nreceived {actual} ({} bytes)", self.expected, path.metadata()?.len()))
            .hint("the file may have been regenerated or tampered with; use a mirror that has the original, or check the new file and update the recipe"))
    }
}
