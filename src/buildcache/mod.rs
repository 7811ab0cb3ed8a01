//! Binary caches: packages that were built once, as signed archives in a directory, on a server or in a registry.
//!
//! A package is in a cache once its manifest is, and that is written after its archive. The manifest holds the spec
//! and the archive's digest, so its signature covers both. The index only says what to look for, and is not trusted.

mod archive;
mod cache;
mod checked;
mod image;
mod index;
mod indexing;
mod keys;
mod layout;
mod manifest;
mod offers;
mod origin;
mod prune;
mod push;
mod spack;
mod storage;
mod unpack;

pub use cache::{Cache, local_directory};
pub use image::Images;
pub use index::Index;
pub use offers::{Caches, Offer};
pub use origin::Origin;
pub use prune::Pruned;
pub use push::Pusher;
pub use unpack::Unpacker;

use rayon::prelude::*;

use crate::diagnostic::Result;

/// Most of the time of a small request is spent waiting.
const REQUESTS_AT_ONCE: usize = 16;

/// Gives the answers in the order of `items`.
fn side_by_side<A: Sync, B: Send>(items: &[A], work: impl Fn(&A) -> Result<B> + Sync + Send) -> Result<Vec<B>> {
    if items.len() <= 1 {
        return items.iter().map(work).collect();
    }
    let pool = rayon::ThreadPoolBuilder::new().num_threads(items.len().min(REQUESTS_AT_ONCE)).build()?;
    pool.install(|| items.par_iter().with_max_len(1).map(work).collect())
}
