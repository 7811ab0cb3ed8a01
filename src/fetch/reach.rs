//! Finding out, before anything is built, whether every source can be had.

use itertools::Itertools;

use super::mirror::MirrorPaths;
use super::transfer::is_local;
use super::{DOWNLOADS_AT_ONCE, Fetcher, Wanted, side_by_side, unsupported};
use crate::diagnostic::{Error, Result};
use crate::error;
use crate::recipe::Source;

/// The time goes in waiting, so this is not the number of cores.
const PROBES_AT_ONCE: usize = 32;

enum Verdict {
    Reachable,
    /// Only the distribution lists it, which does not mean that its mirror has the file.
    Listed,
    Unreachable(Vec<Error>),
}

impl Fetcher {
    /// Checks side by side, and without downloading much, that each can be had.
    /// The error lists all that cannot, and shows how to bring a mirror.
    pub fn check_reachable(&self, wanted: &[Wanted]) -> Result<()> {
        let distinct = wanted.iter().unique_by(|wanted| MirrorPaths::of(wanted));
        let doubtful = distinct.filter(|wanted| !self.is_at_hand(wanted)).collect_vec();
        let (mut listed, mut missing) = (Vec::new(), Vec::new());
        for (&wanted, verdict) in
            doubtful.iter().zip(side_by_side(&doubtful, PROBES_AT_ONCE, |wanted| self.ask_for(wanted)))
        {
            match verdict {
                Verdict::Reachable => {}
                Verdict::Listed => listed.push(wanted),
                Verdict::Unreachable(failures) => missing.push((wanted, failures)),
            }
        }
        if missing.is_empty() {
            // apt has no way to ask for a file but to download it.
            let outcomes = listed.iter().zip(side_by_side(&listed, DOWNLOADS_AT_ONCE, |wanted| self.fetch(wanted)));
            missing.extend(outcomes.filter_map(|(&wanted, outcome)| Some((wanted, vec![outcome.err()?]))));
        }
        if missing.is_empty() { Ok(()) } else { Err(report(&missing)) }
    }

    /// Whether it needs no fetching, or is in the cache or in a local file.
    fn is_at_hand(&self, wanted: &Wanted) -> bool {
        let on_disk = |urls: Vec<String>| urls.iter().any(|url| is_local(url) && self.probe(url).is_ok());
        match &wanted.source {
            Source::None => true,
            Source::Unsupported(_) => false,
            Source::Git(git) => self.cached_checkout(git).exists() || on_disk(self.mirror_urls(wanted)),
            Source::Archive(archive) => self.pin(wanted, archive).is_ok_and(|pinned| {
                pinned.is_some_and(|pin| pin.cached.exists()) || on_disk(self.urls_for(wanted, archive))
            }),
        }
    }

    fn ask_for(&self, wanted: &Wanted) -> Verdict {
        let mut failures = Vec::new();
        let mut works = |outcome: Result<()>| outcome.map_err(|failure| failures.push(failure)).is_ok();
        match &wanted.source {
            Source::None => return Verdict::Reachable,
            Source::Unsupported(kind) => failures.push(unsupported(kind)),
            Source::Git(git) => {
                if self.mirror_urls(wanted).iter().any(|url| works(self.probe(url))) || works(self.probe_git(git)) {
                    return Verdict::Reachable;
                }
            }
            Source::Archive(archive) => match self.pin(wanted, archive) {
                Err(error) => failures.push(error),
                Ok(pinned) => {
                    if self.urls_for(wanted, archive).iter().any(|url| works(self.probe(url))) {
                        return Verdict::Reachable;
                    }
                    if let Some(pin) = pinned
                        && self.apt_for(&pin).is_some_and(|apt| works(apt.find(&pin.checksum).map(drop)))
                    {
                        return Verdict::Listed;
                    }
                }
            },
        }
        Verdict::Unreachable(failures)
    }
}

fn report(missing: &[(&Wanted, Vec<Error>)]) -> Error {
    let mut error = match missing.len() {
        1 => error!("1 source cannot be fetched"),
        count => error!("{count} sources cannot be fetched"),
    };
    for (wanted, failures) in missing {
        let reasons = failures.iter().map(Error::without_hints).join("\n");
        error = error.detail(MirrorPaths::of(wanted).by_name).detail(textwrap::indent(&reasons, "  "));
    }
    let hints = missing.iter().flat_map(|(_, failures)| failures).flat_map(Error::hints).unique();
    hints
        .fold(error, Error::hint)
        .hint("on a machine that reaches them, run: rpm-spack mirror create -d DIR -D SPEC (or save each file in DIR under the name above)")
        .hint("then copy DIR here and run: rpm-spack mirror add NAME DIR")
}
