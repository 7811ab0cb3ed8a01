//! Checking a package's OpenPGP signatures.

use std::fs::File;
use std::io;
use std::path::Path;

use itertools::Itertools;

use super::format::{Package, SHA256, hasher, tag};
use crate::diagnostic::Result;
use crate::error;
use crate::signing::Keyring;
use crate::sys::hashing::Hashing;

/// False if it has no signature, and an error if none that it has is good.
///
/// A signed header vouches for the files through their digests, which unpacking checks.
pub fn is_signed(package: Package, path: &Path, keyring: &Keyring) -> Result<bool> {
    let binary = |tags: [u32; 2]| tags.into_iter().filter_map(|tag| package.signatures.binary(tag)).map(Vec::from);
    let encoded = package.signatures.strings(tag::signature::OPENPGP);
    let decoded = encoded.filter_map(|text| {
        data_encoding::BASE64_MIME_PERMISSIVE.decode(&text.iter().copied().filter(|it| *it != b'\n').collect_vec()).ok()
    });
    let of_header = binary([tag::signature::RSA, tag::signature::DSA]).chain(decoded).concat();
    let (of_all, start) = (binary(tag::signature::OF_ALL).concat(), package.header_start as usize);
    if !of_header.is_empty() {
        keyring.verify_detached(&of_header, package.header.bytes())?;
        if package.digest_algorithm() >= SHA256 || has_sound_payload(package)? {
            return Ok(true);
        }
    }
    if of_all.is_empty() {
        return match of_header.is_empty() {
            true => Ok(false),
            false => Err(error!("its signature reaches its files only through digests that can be forged")),
        };
    }
    // SAFETY: files in the cache are replaced, never changed.
    let all = unsafe { memmap2::Mmap::map(&File::open(path)?) }?;
    keyring.verify_detached(&of_all, all.get(start..).unwrap_or_default())?;
    Ok(true)
}

/// False if the header has no strong digest of the payload.
fn has_sound_payload(package: Package) -> Result<bool> {
    let algorithm = package.header.number(tag::PAYLOAD_DIGEST_ALGORITHM).filter(|&algorithm| algorithm >= SHA256);
    let Some((expected, algorithm)) = package.header.string(tag::PAYLOAD_DIGEST).zip(algorithm) else {
        return Ok(false);
    };
    let mut payload = Hashing::new(package.into_payload(), hasher(algorithm)?);
    io::copy(&mut payload, &mut io::sink())?;
    if payload.hex() == expected { Ok(true) } else { Err(error!("its payload is not the one that was signed")) }
}
