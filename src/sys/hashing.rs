//! Digests of streams, taken as they pass.

use std::io::{self, Read, Write};

use sha2::digest::DynDigest;

pub type Hasher = Box<dyn DynDigest + Send>;

/// Passes bytes on, and keeps their digest and their number.
pub struct Hashing<T> {
    pub inner: T,
    hasher: Hasher,
    pub size: u64,
}

/// The digest of all that `hasher` has seen so far.
pub fn hex(hasher: &Hasher) -> String {
    data_encoding::HEXLOWER.encode(&hasher.box_clone().finalize())
}

impl<T> Hashing<T> {
    pub fn new(inner: T, hasher: Hasher) -> Self {
        Self { inner, hasher, size: 0 }
    }

    pub fn sha256(inner: T) -> Self {
        Self::new(inner, Box::new(sha2::Sha256::default()))
    }

    pub fn hex(&self) -> String {
        hex(&self.hasher)
    }

    fn take_in(&mut self, bytes: &[u8]) {
        self.hasher.update(bytes);
        self.size += bytes.len() as u64;
    }
}

impl<R: Read> Read for Hashing<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.inner.read(buffer).inspect(|&length| self.take_in(&buffer[..length]))
    }
}

impl<W: Write> Write for Hashing<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.inner.write(bytes).inspect(|&length| self.take_in(&bytes[..length]))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.inner.flush()
    }
}
