//! Reading a blob against its size and digest.

use std::io::{self, Read};

use super::layout::Blob;
use crate::sys::hashing::Hashing;

/// A blob's content, which ends in an error if it is not what it should be. After an error, every read fails alike.
pub struct Checked<'a, R> {
    stream: Hashing<R>,
    expected: &'a Blob,
    fault: Option<String>,
}

impl<'a, R: Read> Checked<'a, R> {
    pub fn new(content: R, expected: &'a Blob) -> Self {
        Self { stream: Hashing::sha256(content), expected, fault: None }
    }

    fn read_on(&mut self, buffer: &mut [u8]) -> Result<usize, String> {
        let length = self.stream.read(buffer).map_err(|error| error.to_string())?;
        let (Blob { sha256, size, .. }, read) = (self.expected, self.stream.size);
        match length {
            _ if read > *size => Err(format!("it is damaged: it has more than its {size} bytes")),
            0 if read < *size => Err(format!("it is cut short: it has {read} of its {size} bytes")),
            0 if self.stream.hex() != *sha256 => {
                Err(format!("it is damaged: its SHA-256 is {}, and should be {sha256}", self.stream.hex()))
            }
            _ => Ok(length),
        }
    }
}

impl<R: Read> Read for Checked<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let outcome = match self.fault.take() {
            Some(fault) => Err(fault),
            None if buffer.is_empty() => Ok(0),
            None => self.read_on(buffer),
        };
        outcome.map_err(|fault| io::Error::other(self.fault.insert(fault).clone()))
    }
}
