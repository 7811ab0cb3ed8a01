//! The ways in which one package needs another.

use std::fmt;
use std::ops::{BitOr, BitOrAssign};

use itertools::Itertools;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::diagnostic::Result;
use crate::error;

/// A set of build, link, run and test.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct DepTypes(u8);

const NAMES: [&str; 4] = ["build", "link", "run", "test"];

impl DepTypes {
    pub const NONE: Self = Self(0);
    pub const BUILD: Self = Self(1);
    pub const LINK: Self = Self(2);
    pub const RUN: Self = Self(4);
    pub const TEST: Self = Self(8);
    /// What a dependency has when its recipe does not say.
    pub const BUILD_LINK: Self = Self(1 | 2);
    /// What an installed package still needs.
    pub const LINK_RUN: Self = Self(2 | 4);
    pub const ALL: Self = Self(15);

    pub fn from_names<S: AsRef<str>>(names: impl IntoIterator<Item = S>) -> Result<Self> {
        names.into_iter().try_fold(Self::NONE, |types, name| match name.as_ref() {
            "all" => Ok(Self::ALL),
            name => match NAMES.iter().position(|known| *known == name) {
                Some(bit) => Ok(types | Self(1 << bit)),
                None => Err(error!("`{name}` is not a dependency type").hint("use build, link, run or test")),
            },
        })
    }

    pub fn names(self) -> impl Iterator<Item = &'static str> {
        NAMES.into_iter().enumerate().filter(move |(bit, _)| self.0 & 1 << bit != 0).map(|(_, name)| name)
    }

    pub fn is_empty(self) -> bool {
        self == Self::NONE
    }

    pub fn contains(self, other: Self) -> bool {
        self.0 & other.0 == other.0
    }

    pub fn overlaps(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    pub fn without(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }

    /// A stable number for storage: build 1, link 2, run 4, test 8.
    pub fn bits(self) -> u8 {
        self.0
    }

    fn from_bits(bits: u8) -> Self {
        Self(bits & Self::ALL.0)
    }
}

impl BitOr for DepTypes {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitOrAssign for DepTypes {
    fn bitor_assign(&mut self, other: Self) {
        self.0 |= other.0;
    }
}

impl fmt::Display for DepTypes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.names().format(","))
    }
}

/// A list of names in text formats, and one byte in binary ones.
impl Serialize for DepTypes {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if serializer.is_human_readable() {
            serializer.collect_seq(self.names())
        } else {
            serializer.serialize_u8(self.0)
        }
    }
}

impl<'de> Deserialize<'de> for DepTypes {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        if deserializer.is_human_readable() {
            Self::from_names(Vec::<super::Name>::deserialize(deserializer)?).map_err(serde::de::Error::custom)
        } else {
            u8::deserialize(deserializer).map(Self::from_bits)
        }
    }
}
