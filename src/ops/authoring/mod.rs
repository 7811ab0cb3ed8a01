//! Help with writing recipes: new ones, and new versions for those that exist.

mod checksum;
mod create;
mod lines;
mod listing;
mod own;
mod survey;

use std::path::{Path, PathBuf};

pub use checksum::{Choice, Summed, add_to_recipe, checksum};
pub use create::{Creation, create};
pub use lines::{as_saved, line_for, one_to_a_line};
pub use own::own_recipe_file;
pub use survey::System;

use super::Context;
use crate::diagnostic::{Context as _, Result};
use crate::error;
use crate::recipe::Recipe;
use crate::version::Version;

/// What a recipe has to say of one release.
#[derive(Clone)]
pub struct NewVersion {
    pub version: Version,
    pub sha256: String,
    /// Only if the recipe would not arrive at it by itself.
    pub url: Option<String>,
    pub keep_packed: bool,
}

/// A recipe's own file, unless it is bundled or in a clone that we keep, where an edit would not be seen.
pub fn editable_file(context: &Context, recipe: &Recipe) -> Result<PathBuf> {
    let written = Path::new(recipe.files.first().map_or("", |file| file));
    let clones = context.dirs.data.join("repos");
    if written.is_relative() || clones.canonicalize().is_ok_and(|clones| written.starts_with(clones)) {
        return Err(error!("the recipes of `{}` are not there to be edited", recipe.namespace)
            .hint("copy the recipe into a repository of your own: rpm-spack repo create DIRECTORY NAMESPACE"));
    }
    written.canonicalize().context(|| format!("cannot open {}", written.display()))
}
