//! Repositories of TOML recipes: sites' directories, and the one embedded in the binary.

mod files;

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::{Arc, OnceLock};

use itertools::Itertools;

use super::Repository;
use crate::diagnostic::Result;
use crate::recipe::{Catalogue, Recipe, Summary, toml};
use crate::spec::Name;
use crate::sys::files::read_text;
use files::Files;

const MANIFEST: &str = "repo.toml";

/// Whether `root` holds a repository of TOML recipes.
pub fn is_at(root: &Path) -> bool {
    root.join(MANIFEST).is_file()
}

pub fn open(root: &Path) -> Result<Repository> {
    let manifest = root.join(MANIFEST);
    let namespace = toml::namespace_in(manifest.display().to_string().into(), &read_text(&manifest)?)?;
    let files = Files::Directory(root.into());
    let recipes = Recipes::new(namespace.clone(), files::names_in(root)?, files);
    Ok(Repository { namespace, root: Some(root.into()), recipes: Box::new(recipes) })
}

pub fn bundled() -> Repository {
    let namespace = Name::new_inline("bundled");
    let recipes = Recipes::new(namespace.clone(), files::embedded_names(), Files::Embedded);
    Repository { namespace, root: None, recipes: Box::new(recipes) }
}

/// The text of a bundled recipe, which has no file on disk.
pub fn bundled_text(name: &str) -> Option<&'static str> {
    files::embedded_recipe(name)
}

/// Each recipe is read when it is first asked for.
struct Recipes {
    namespace: Name,
    files: Files,
    loaded: BTreeMap<Name, OnceLock<Result<Arc<Recipe>>>>,
    survey: OnceLock<Survey>,
}

#[derive(Default)]
struct Survey {
    providers: BTreeMap<Name, Vec<Name>>,
    vendors: Vec<Name>,
}

impl Recipes {
    fn new(namespace: Name, names: Vec<Name>, files: Files) -> Self {
        let loaded = names.into_iter().map(|name| (name, OnceLock::new())).collect();
        Self { namespace, files, loaded, survey: OnceLock::new() }
    }

    fn load(&self, name: &str) -> Result<Arc<Recipe>> {
        let (file, text) = (self.files.recipe_path(name), self.files.recipe(name)?);
        toml::load(&self.namespace, name, file.into(), &text, &|patch| self.files.patch(patch)).map(Arc::new)
    }

    /// Every solve needs this, so only the files that might provide something are parsed.
    fn survey(&self) -> &Survey {
        self.survey.get_or_init(|| {
            let Survey { mut providers, mut vendors } = Survey::default();
            let may_provide = |name: &&Name| {
                let text = self.files.recipe(name).unwrap_or_default();
                vendors.extend(toml::may_have_components(&text).then(|| (*name).clone()));
                toml::may_provide(&text)
            };
            for recipe in self.loaded.keys().filter(may_provide).filter_map(|name| self.recipe(name).ok()?) {
                for provided in recipe.provides.iter().flat_map(|group| group.iter()).map(|spec| spec.name()).unique() {
                    providers.entry(provided.into()).or_default().push(recipe.name.clone());
                }
            }
            Survey { providers, vendors }
        })
    }
}

impl Catalogue for Recipes {
    fn recipe(&self, name: &str) -> Result<Option<Arc<Recipe>>> {
        self.loaded.get(name).map(|slot| slot.get_or_init(|| self.load(name)).clone()).transpose()
    }

    fn contains(&self, name: &str) -> bool {
        self.loaded.contains_key(name)
    }

    fn summary(&self, name: &str) -> Option<Arc<Summary>> {
        Some(Arc::new(Summary::from(&*self.recipe(name).ok()??)))
    }

    fn providers(&self, name: &str) -> Vec<Name> {
        self.survey().providers.get(name).cloned().unwrap_or_default()
    }

    fn names(&self) -> Vec<Name> {
        self.loaded.keys().cloned().collect()
    }

    fn virtuals(&self) -> Vec<Name> {
        self.survey().providers.keys().cloned().collect()
    }

    fn vendors(&self) -> Vec<Name> {
        self.survey().vendors.clone()
    }
}
