//! Files that change, and so have no digest: a repository's index, or a key. The caller judges their content.

use std::path::PathBuf;

use super::mirror::MirrorPaths;
use super::{Fetcher, Wanted, nowhere};
use crate::diagnostic::Result;
use crate::error;
use crate::recipe::{Archive, Source, file_name_in};
use crate::sys::files;

impl Fetcher {
    /// What a mirror or upstream has now, or if neither can be reached what they had last. Gives `wanted` with the
    /// digest of that, and its place in the cache.
    pub fn fetch_current(&self, wanted: &Wanted) -> Result<(Wanted, PathBuf)> {
        let Source::Archive(archive) = &wanted.source else { return Err(error!("{} is not a file", wanted.stem)) };
        let with_digest = |digest| {
            let source = Source::Archive(Archive { digest: Some(digest), ..archive.clone() });
            let wanted = Wanted { source, ..wanted.clone() };
            let path = MirrorPaths::of(&wanted).by_content.map(|path| self.cache.verified(&path));
            path.map(|path| (wanted, path))
        };
        let (scratch, mut failures) = (self.cache.scratch()?, Vec::new());
        let (draft, last_digest) = (scratch.path().join("draft"), self.cache.other(&archive.urls.join(" ")));
        for url in self.urls_for(wanted, archive) {
            files::remove_tree(&draft)?;
            if let Err(failure) = self.transfer(&wanted.stem, &url, &draft) {
                failures.push(failure);
                continue;
            }
            let digest = files::digest::<sha2::Sha256>(&draft)?;
            let (wanted, path) = with_digest(digest.clone()).expect("it has a digest");
            self.permissions.publish(&wanted.package, &draft, &path)?;
            std::fs::write(&draft, digest)?;
            self.permissions.publish(&wanted.package, &draft, &last_digest)?;
            return Ok((wanted, path));
        }
        let failure = nowhere(archive.urls.first().map_or(&wanted.stem, |url| file_name_in(url)), &failures);
        match files::read_text(&last_digest).ok().and_then(with_digest).filter(|(_, path)| path.exists()) {
            Some(last) if !failure.is_gone() => {
                self.reporter.warn(failure.during("using the copy that was fetched before"));
                Ok(last)
            }
            _ => Err(failure),
        }
    }
}
