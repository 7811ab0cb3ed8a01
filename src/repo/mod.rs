//! Finding recipes. A package's recipe comes from the first repository that has it, and the bundled one is last.

mod choice;
pub mod hosted;
pub mod managed;
pub mod native;

use std::path::PathBuf;
use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use crate::config::Config;
use crate::diagnostic::Result;
use crate::error;
use crate::event::Reporter;
use crate::recipe::{Catalogue, Directive, Recipe, RuntimeRule, Summary};
use crate::spec::{Name, Node};
use crate::sys::dirs::Dirs;

pub struct Repository {
    pub namespace: Name,
    /// Nothing for the bundled repository.
    pub root: Option<PathBuf>,
    pub recipes: Box<dyn Catalogue>,
}

/// Every repository, in order of precedence. Cheap to clone.
#[derive(Clone)]
pub struct Repos {
    list: Arc<[Repository]>,
    /// Packages taken from another repository than the first that has them.
    chosen: FxHashMap<Name, usize>,
}

impl Repos {
    pub fn open(config: &Config, dirs: &Dirs, reporter: &Arc<dyn Reporter>) -> Result<Self> {
        let mut slots = Vec::new();
        let mut hosted_roots = Vec::new();
        for entry in &config.repos {
            for root in managed::roots(entry, dirs, &**reporter).map_err(|error| error.at(entry.place.clone()))? {
                if native::is_at(&root.path) {
                    slots.push(Some(native::open(&root.path)?));
                } else {
                    slots.push(None);
                    hosted_roots.push(root);
                }
            }
        }
        let mut hosted = hosted::open(&hosted_roots, config, reporter)?.into_iter();
        let list = slots.into_iter().filter_map(|slot| slot.or_else(|| hosted.next())).chain([native::bundled()]);
        Ok(Self { list: list.collect(), chosen: FxHashMap::default() })
    }

    pub fn list(&self) -> &[Repository] {
        &self.list
    }

    /// The repository that `name`'s recipe comes from.
    pub fn home_of(&self, name: &str) -> Option<&Repository> {
        match self.chosen.get(name) {
            Some(&index) => self.list.get(index),
            None => self.list.iter().find(|repository| repository.recipes.contains(name)),
        }
    }

    /// The recipe for `name`, from `namespace` if that is given. The error says what to do about an unknown one.
    pub fn require(&self, name: &str, namespace: Option<&str>) -> Result<Arc<Recipe>> {
        let home = match namespace {
            Some(namespace) => Some(&self.list[self.position_of(name, namespace)?]),
            None => self.home_of(name),
        };
        home.map(|home| home.recipes.recipe(name)).transpose()?.flatten().ok_or_else(|| self.unknown(name))
    }

    /// The recipe that a solved package was made from.
    pub fn recipe_of(&self, node: &Node) -> Result<Arc<Recipe>> {
        self.require(&node.name, Some(&node.namespace))
    }

    /// `repo add` refuses a namespace that is taken, but scopes can still bring two together.
    fn position_of(&self, name: &str, namespace: &str) -> Result<usize> {
        let namespaces = || self.list.iter().map(|repository| repository.namespace.as_str());
        let named = namespaces().positions(|known| known == namespace).collect_vec();
        if named.is_empty() {
            let hint = format!("use {}", namespaces().join(" or "));
            return Err(error!("no repository has the namespace `{namespace}`").hint(hint));
        }
        named.into_iter().find(|&at| self.list[at].recipes.contains(name)).ok_or_else(|| match self.home_of(name) {
            Some(home) => error!("the repository `{namespace}` has no package named `{name}`")
                .hint(format!("`{}` has one", home.namespace)),
            None => self.unknown(name),
        })
    }

    fn owner(&self, recipe: &Recipe) -> Result<&dyn Catalogue> {
        Ok(&*self.list[self.position_of(&recipe.name, &recipe.namespace)?].recipes)
    }

    fn merged(&self, names: impl Fn(&dyn Catalogue) -> Vec<Name>) -> impl Iterator<Item = Name> {
        self.list.iter().map(|repository| names(&*repository.recipes)).collect_vec().into_iter().kmerge().dedup()
    }
}

impl Catalogue for Repos {
    fn recipe(&self, name: &str) -> Result<Option<Arc<Recipe>>> {
        self.home_of(name).map_or(Ok(None), |home| home.recipes.recipe(name))
    }

    fn contains(&self, name: &str) -> bool {
        self.home_of(name).is_some()
    }

    fn summary(&self, name: &str) -> Option<Arc<Summary>> {
        self.home_of(name)?.recipes.summary(name)
    }

    fn providers(&self, name: &str) -> Vec<Name> {
        let offered_by = |repository: &Repository| {
            let is_home = |provider: &Name| self.home_of(provider).is_some_and(|home| std::ptr::eq(home, repository));
            repository.recipes.providers(name).into_iter().filter(is_home).collect_vec()
        };
        self.list.iter().map(offered_by).kmerge().collect()
    }

    fn names(&self) -> Vec<Name> {
        self.merged(|recipes| recipes.names()).collect()
    }

    fn virtuals(&self) -> Vec<Name> {
        self.merged(|recipes| recipes.virtuals()).collect()
    }

    fn vendors(&self) -> Vec<Name> {
        self.merged(|recipes| recipes.vendors()).collect()
    }

    fn check_values(&self, recipe: &Recipe, definition: usize, values: &[Name]) -> Result<()> {
        self.owner(recipe)?.check_values(recipe, definition, values)
    }

    fn runtime_rules(&self, recipe: &Recipe, compiler: &Node) -> Result<Vec<Directive<RuntimeRule>>> {
        self.owner(recipe)?.runtime_rules(recipe, compiler)
    }

    fn unknown(&self, name: &str) -> crate::diagnostic::Error {
        let error = crate::recipe::unknown_package(self, name);
        if self.list.iter().any(|repository| repository.namespace == "builtin") {
            return error;
        }
        error.hint("to add Spack's catalogue of recipes, run: rpm-spack repo add spack")
    }
}
