//! Version constraints: what follows `@` in a spec.

use std::fmt;
use std::str::FromStr;

use itertools::Itertools;

use super::Version;
use super::key::{self, Key};
use crate::diagnostic::{Error, Result};
use crate::{error, stored_as_text};

/// `=1.2`, `1.2:1.4`, `1.2:` or `1.2`. An upper bound includes every version that it is a prefix of.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct VersionRange {
    low: Option<Version>,
    high: Option<Version>,
    /// The first key beyond the range.
    end: Key,
    exact: bool,
}

impl VersionRange {
    pub fn exact(version: Version) -> Self {
        let mut end = version.key.clone();
        end.push(0);
        Self { low: Some(version.clone()), high: Some(version), end, exact: true }
    }

    pub fn between(low: Option<Version>, high: Option<Version>) -> Self {
        let end = high.as_ref().map_or(Key::from_slice(&[u8::MAX]), |high| key::after(high.as_str()));
        Self { low, high, end, exact: false }
    }

    pub fn low(&self) -> Option<&Version> {
        self.low.as_ref()
    }

    pub fn contains(&self, version: &Version) -> bool {
        self.start() <= version.key() && version.key < self.end
    }

    /// The least key in the range, and the least key beyond it.
    pub fn keys(&self) -> (&[u8], &[u8]) {
        (self.start(), &self.end)
    }

    fn start(&self) -> &[u8] {
        self.low.as_ref().map_or(&[], Version::key)
    }

    fn covers(&self, other: &Self) -> bool {
        self.start() <= other.start() && other.end <= self.end
    }

    fn intersection(&self, other: &Self) -> Option<Self> {
        if self.covers(other) || other.covers(self) {
            return Some(if self.covers(other) { other } else { self }.clone());
        }
        let (first, second) = if self.start() < other.start() { (self, other) } else { (other, self) };
        (second.start() < &first.end[..]).then(|| Self { low: second.low.clone(), ..first.clone() })
    }
}

impl FromStr for VersionRange {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let Some((low, high)) = text.split_once(':') else {
            let version: Version = text.strip_prefix('=').unwrap_or(text).parse()?;
            let exact = text.starts_with('=') || version.git_ref().is_some();
            return Ok(if exact { Self::exact(version) } else { Self::between(Some(version.clone()), Some(version)) });
        };
        if text.contains('=') {
            return Err(error!("`{text}` is both exact and a range").hint("drop the `=` or the `:`"));
        }
        let bound = |text: &str| (!text.is_empty()).then(|| text.parse()).transpose();
        let range = Self::between(bound(low)?, bound(high)?);
        if range.start() >= &range.end[..] {
            return Err(error!("the range `{text}` is empty").hint(format!("put the lower bound first: {high}:{low}")));
        }
        Ok(range)
    }
}

impl fmt::Display for VersionRange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [low, high] = [&self.low, &self.high].map(|bound| bound.as_ref().map_or("", Version::as_str));
        match &self.low {
            Some(version) if self.exact && version.git_ref().is_none() => write!(f, "={low}"),
            Some(_) if self.low == self.high => f.write_str(low),
            _ => write!(f, "{low}:{high}"),
        }
    }
}

/// A union of ranges, sorted and merged. The default allows any version; no list allows none.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct VersionList(Vec<VersionRange>);

impl VersionList {
    pub fn exact(version: Version) -> Self {
        Self(vec![VersionRange::exact(version)])
    }

    pub fn is_any(&self) -> bool {
        self.0.is_empty()
    }

    /// Empty when any version is allowed.
    pub fn ranges(&self) -> &[VersionRange] {
        &self.0
    }

    /// The version in `@=1.2` or `@git.REF`.
    pub fn as_exact(&self) -> Option<&Version> {
        self.as_single().filter(|_| self.0[0].exact)
    }

    /// The version in `@=1.2` or `@1.2`.
    pub fn as_single(&self) -> Option<&Version> {
        self.0.iter().exactly_one().ok().filter(|range| range.low == range.high)?.low.as_ref()
    }

    pub fn contains(&self, version: &Version) -> bool {
        self.is_any() || self.0.iter().any(|range| range.contains(version))
    }

    /// Whether every version allowed here is allowed by `other`.
    pub fn satisfies(&self, other: &Self) -> bool {
        other.is_any() || !self.is_any() && self.0.iter().all(|mine| other.0.iter().any(|theirs| theirs.covers(mine)))
    }

    pub fn intersects(&self, other: &Self) -> bool {
        self.intersection(other).is_some()
    }

    pub fn intersection(&self, other: &Self) -> Option<Self> {
        if self.is_any() || other.is_any() {
            return Some(if self.is_any() { other } else { self }.clone());
        }
        Self::union_of(self.0.iter().cartesian_product(&other.0).filter_map(|(a, b)| a.intersection(b)).collect())
    }

    /// Gives nothing when there are no ranges.
    pub fn union_of(mut ranges: Vec<VersionRange>) -> Option<Self> {
        if ranges.is_empty() {
            return None;
        }
        ranges.sort_by(|a, b| a.start().cmp(b.start()).then(b.end.cmp(&a.end)));
        ranges.dedup_by(|next, kept| {
            let joins = !kept.exact && !next.exact && next.start() <= &kept.end[..];
            if joins && next.end > kept.end {
                (kept.high, kept.end) = (next.high.clone(), next.end.clone());
            }
            kept.covers(next)
        });
        ranges.retain(|range| range.low.is_some() || range.high.is_some());
        Some(Self(ranges))
    }
}

impl From<VersionRange> for VersionList {
    fn from(range: VersionRange) -> Self {
        Self::union_of(vec![range]).unwrap_or_default()
    }
}

impl FromStr for VersionList {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let ranges = text.split(',').map(|range| range.trim().parse()).collect::<Result<_>>()?;
        Ok(Self::union_of(ranges).unwrap_or_default())
    }
}

impl fmt::Display for VersionList {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_any() { f.write_str(":") } else { write!(f, "{}", self.0.iter().format(",")) }
    }
}

stored_as_text!(VersionList, "a version or range in quotes");
