//! Package versions in Spack's order, which is not semantic versioning.
//!
//! Each version carries a byte key whose plain ordering is the version ordering, so comparing is one `memcmp`.

mod key;
mod list;

use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::str::FromStr;

use smol_str::SmolStr;

use crate::diagnostic::{Error, Result};
use crate::error;
use key::Key;
pub use list::{VersionList, VersionRange};

/// One version: `1.2.3`, `develop`, `git.REF=1.2` or a commit.
#[derive(Clone)]
pub struct Version {
    text: SmolStr,
    key: Key,
}

impl Version {
    pub fn as_str(&self) -> &str {
        &self.text
    }

    /// Bytes that order and identify versions.
    pub fn key(&self) -> &[u8] {
        &self.key
    }

    /// The branch, tag or commit of a git version.
    pub fn git_ref(&self) -> Option<&str> {
        git_ref_of(&self.text)
    }

    /// The ordinary version that this one counts as: `6.3` for `git.fix=6.3`, nothing for a bare `git.fix`.
    pub fn release(&self) -> Option<Version> {
        match self.git_ref() {
            None => Some(self.clone()),
            Some(_) => self.text.split_once('=')?.1.parse().ok(),
        }
    }

    /// The runs of digits and of letters in the release: `1`, `2`, `rc`, `3` for `1.2rc3`.
    pub fn components(&self) -> impl Iterator<Item = &str> {
        key::segments(self.text.rsplit('=').next().unwrap_or_default())
    }

    /// The text before component number `count`, counting from 0: `1.2` for `1.2.3` and 2.
    pub fn up_to(&self, count: usize) -> &str {
        let start = |component: &str| component.as_ptr().addr() - self.text.as_ptr().addr();
        let cut = self.components().nth(count).map(start);
        cut.map_or(&self.text, |cut| self.text[..cut].trim_end_matches(['.', '-', '_']))
    }

    /// Whether this names a moving branch such as `develop` or `3.2-main`.
    pub fn is_development(&self) -> bool {
        self.components().any(key::is_branch)
    }

    pub fn is_prerelease(&self) -> bool {
        key::is_prerelease(self.components())
    }
}

/// Whether `text` is a full git commit hash.
pub fn is_commit(text: &str) -> bool {
    text.len() == 40 && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

fn git_ref_of(text: &str) -> Option<&str> {
    let reference = text.split('=').next()?;
    reference.strip_prefix("git.").or(is_commit(reference).then_some(reference))
}

fn is_made_of(text: &str, punctuation: &[u8]) -> bool {
    text.starts_with(|c: char| c.is_ascii_alphanumeric() || c == '_')
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || punctuation.contains(&byte))
}

impl FromStr for Version {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let ordinary = |text: &str| (is_made_of(text, b"_.-") && text.len() <= key::LONGEST).then(|| key::of(text));
        let key = match git_ref_of(text) {
            None => ordinary(text),
            Some(reference) if !is_made_of(reference, b"_.-/") => None,
            Some(reference) => match text.split_once('=') {
                Some((_, release)) => ordinary(release).map(|release| key::of_git(release, reference)),
                None => Some(key::of_git(key::of("develop"), reference)),
            },
        };
        // Length is the one fault that the text itself does not show.
        let invalid = || match text.len() {
            bytes if bytes > key::LONGEST => error!("a version of {bytes} bytes is over the limit of {}", key::LONGEST),
            _ => error!("`{text}` is not a version").hint("versions are letters and digits joined by . - or _"),
        };
        Ok(Self { text: text.into(), key: key.ok_or_else(invalid)? })
    }
}

impl PartialEq for Version {
    fn eq(&self, other: &Self) -> bool {
        self.key == other.key
    }
}

impl Eq for Version {}

impl PartialOrd for Version {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for Version {
    fn cmp(&self, other: &Self) -> Ordering {
        self.key.cmp(&other.key)
    }
}

impl Hash for Version {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.key.hash(state);
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.text)
    }
}

/// Gives a type with `FromStr` and `Display` its text form in serde and in `Debug`.
#[macro_export]
macro_rules! stored_as_text {
    ($type:ty, $expected:literal) => {
        impl std::fmt::Debug for $type {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                write!(f, "`{self}`")
            }
        }

        impl serde::Serialize for $type {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
                serializer.collect_str(self)
            }
        }

        impl<'de> serde::Deserialize<'de> for $type {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> std::result::Result<Self, D::Error> {
                struct Text;
                impl serde::de::Visitor<'_> for Text {
                    type Value = $type;

                    fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                        f.write_str($expected)
                    }

                    fn visit_str<E: serde::de::Error>(self, text: &str) -> std::result::Result<$type, E> {
                        text.parse().map_err(E::custom)
                    }
                }
                deserializer.deserialize_str(Text)
            }
        }
    };
}

stored_as_text!(Version, "a version in quotes");
