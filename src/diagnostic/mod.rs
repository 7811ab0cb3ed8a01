//! Errors that say what went wrong, where, and what to do next.

mod place;
mod suggest;

use std::fmt;
use std::ops::Range;

pub use place::{Located, Place};
pub use suggest::closest;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// The one error type. Warnings use it too, since they have the same parts.
#[derive(Clone, Debug, PartialEq)]
pub struct Error(Box<Parts>);

#[derive(Clone, Debug, Default, PartialEq)]
struct Parts {
    message: String,
    place: Option<Place>,
    details: Vec<String>,
    hints: Vec<String>,
    wrong_call: bool,
    gone: bool,
}

impl Error {
    pub fn new(message: impl Into<String>) -> Self {
        Self(Box::new(Parts { message: message.into(), ..Parts::default() }))
    }

    /// Names the place at fault, unless a more exact one is already known.
    pub fn at(mut self, place: Place) -> Self {
        self.0.place.get_or_insert(place);
        self
    }

    /// Adds an indented line, or several, below the message.
    pub fn detail(mut self, text: impl Into<String>) -> Self {
        self.0.details.push(text.into());
        self
    }

    /// Shows the line of `text` that holds the byte range `span`, and underlines the range.
    pub fn pointing_at(self, text: &str, span: Range<usize>) -> Self {
        const SHOWN_EITHER_SIDE: usize = 100;
        let before = text[..span.start].rsplit('\n').next().unwrap_or_default();
        let before = &before[before.ceil_char_boundary(before.len().saturating_sub(SHOWN_EITHER_SIDE))..];
        let after = text[span.start..].lines().next().unwrap_or_default();
        let after = &after[..after.floor_char_boundary(SHOWN_EITHER_SIDE)];
        let width = after[..span.len().min(after.len())].chars().count().max(1);
        self.detail(format!("{before}{after}\n{}{}", " ".repeat(before.chars().count()), "^".repeat(width)))
    }

    /// Adds a next step for the user.
    pub fn hint(mut self, text: impl Into<String>) -> Self {
        self.0.hints.push(text.into());
        self
    }

    /// Adds "did you mean" if some of `known` resemble `typed`.
    pub fn suggest<'a>(self, typed: &str, known: impl IntoIterator<Item = &'a str>) -> Self {
        match closest(typed, known).as_slice() {
            [] => self,
            names => self.hint(format!("did you mean {}?", names.join(" or "))),
        }
    }

    /// Marks the command line as the cause, which gives exit status 2.
    pub fn wrong_call(mut self) -> Self {
        self.0.wrong_call = true;
        self
    }

    /// Marks it as a place's own answer that it lacks a file, or has another. A place that cannot be asked is not that.
    pub fn gone(mut self, is_gone: bool) -> Self {
        self.0.gone = is_gone;
        self
    }

    /// The text, for use as a detail of another error.
    pub fn without_hints(&self) -> String {
        Self(Box::new(Parts { hints: Vec::new(), ..(*self.0).clone() })).to_string()
    }

    /// Puts what was being attempted before the message.
    pub fn during(mut self, attempt: impl fmt::Display) -> Self {
        self.0.message = format!("{attempt}: {}", self.0.message);
        self
    }

    pub fn message(&self) -> &str {
        &self.0.message
    }

    pub fn place(&self) -> Option<&Place> {
        self.0.place.as_ref()
    }

    pub fn hints(&self) -> &[String] {
        &self.0.hints
    }

    pub fn is_wrong_call(&self) -> bool {
        self.0.wrong_call
    }

    pub fn is_gone(&self) -> bool {
        self.0.gone
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(place) = &self.0.place {
            write!(f, "{place}: ")?;
        }
        f.write_str(&self.0.message)?;
        for line in self.0.details.iter().flat_map(|detail| detail.lines()) {
            write!(f, "\n  {line}")?;
        }
        self.0.hints.iter().try_for_each(|hint| write!(f, "\nhint: {hint}"))
    }
}

/// Keeps the whole chain of causes, since libraries often put the useful one last.
impl<E: std::error::Error> From<E> for Error {
    fn from(error: E) -> Self {
        let mut message = error.to_string();
        for cause in std::iter::successors(error.source(), |cause| cause.source()) {
            let cause = cause.to_string();
            if !message.contains(&cause) {
                message = format!("{message}: {cause}");
            }
        }
        Self::new(message)
    }
}

/// `fs::read(&path).context(|| format!("cannot read {}", path.display()))?`
pub trait Context<T> {
    fn context<D: fmt::Display>(self, attempt: impl FnOnce() -> D) -> Result<T>;
}

impl<T, E: Into<Error>> Context<T> for Result<T, E> {
    fn context<D: fmt::Display>(self, attempt: impl FnOnce() -> D) -> Result<T> {
        self.map_err(|error| error.into().during(attempt()))
    }
}

/// Builds an [`Error`] from a format string.
#[macro_export]
macro_rules! error {
    ($($format:tt)*) => { $crate::diagnostic::Error::new(format!($($format)*)) };
}
