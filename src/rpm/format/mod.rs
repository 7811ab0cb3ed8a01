//! One package file: a lead, a header of signatures, the main header and the payload.

mod files;
mod header;
mod payload;
pub mod tag;

use std::fs::File;
use std::io::{BufReader, Read};
use std::path::Path;

use super::evr::Evr;
use crate::diagnostic::{Context, Result};
use crate::error;
use crate::sys::hashing::{Hasher, hex};
pub use files::{Entry, Kind};
pub use header::{Header, Value};
pub use payload::{CLASSIC, STRIPPED, TRAILER};

pub const LEAD_MAGIC: [u8; 4] = [0xed, 0xab, 0xee, 0xdb];
pub const LEAD_SIZE: usize = 96;
/// OpenPGP's number for SHA-256, which RPM uses too.
pub const SHA256: u64 = 8;

/// A package whose headers have been read, and agree with their digest.
pub struct Package<R = BufReader<File>> {
    pub signatures: Header,
    pub header: Header,
    /// Where in the file the main header starts.
    pub header_start: u64,
    payload: R,
}

impl Package {
    pub fn open(path: &Path) -> Result<Self> {
        let file = File::open(path).context(|| format!("cannot read {}", path.display()))?;
        Self::read(BufReader::with_capacity(1 << 17, file))
    }
}

impl<R: Read> Package<R> {
    pub fn read(mut input: R) -> Result<Self> {
        if !read_exactly(&mut input, LEAD_SIZE as u64).is_ok_and(|lead| lead.starts_with(&LEAD_MAGIC)) {
            return Err(error!("this is not an RPM package"));
        }
        let signatures = Header::read(&mut input)?;
        let padded = signatures.bytes().len().next_multiple_of(8);
        read_exactly(&mut input, (padded - signatures.bytes().len()) as u64)?;
        let header = Header::read(&mut input)?;
        for (tag, algorithm) in [(tag::signature::SHA256, SHA256), (tag::signature::SHA1, 2)] {
            if let Some(expected) = signatures.string(tag) {
                let mut hasher = hasher(algorithm)?;
                hasher.update(header.bytes());
                if hex(&hasher) != expected {
                    return Err(error!("its header does not match its digest"));
                }
            }
        }
        Ok(Self { signatures, header, header_start: (LEAD_SIZE + padded) as u64, payload: input })
    }

    pub fn name(&self) -> String {
        self.header.string(tag::NAME).unwrap_or_default()
    }

    pub fn evr(&self) -> Evr {
        Evr {
            epoch: self.header.number(tag::EPOCH).unwrap_or(0),
            version: self.header.string(tag::VERSION).unwrap_or_default(),
            release: self.header.string(tag::RELEASE),
        }
    }

    /// The algorithm of the files' digests, which is MD5 unless the header says otherwise.
    pub fn digest_algorithm(&self) -> u64 {
        self.header.number(tag::FILE_DIGEST_ALGORITHM).unwrap_or(1)
    }

    /// The rest of the file, as it is stored.
    pub fn into_payload(self) -> R {
        self.payload
    }
}

/// Grows as bytes arrive, so that a false size costs nothing.
fn read_exactly(input: &mut impl Read, size: u64) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    input.take(size).read_to_end(&mut bytes)?;
    if bytes.len() as u64 == size { Ok(bytes) } else { Err(error!("the package is truncated")) }
}

pub fn hasher(algorithm: u64) -> Result<Hasher> {
    Ok(match algorithm {
        1 => Box::new(md5::Md5::default()),
        2 => Box::new(sha1::Sha1::default()),
        SHA256 => Box::new(sha2::Sha256::default()),
        9 => Box::new(sha2::Sha384::default()),
        10 => Box::new(sha2::Sha512::default()),
        11 => Box::new(sha2::Sha224::default()),
        other => return Err(error!("its digests are of kind {other}, which is not supported")),
    })
}
