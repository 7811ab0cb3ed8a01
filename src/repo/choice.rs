//! The exceptions to "the first repository that has it": namespaces in a request, and versions that only the
//! bundled recipe or a revived one has.

use itertools::Itertools;

use super::{Repos, Repository};
use crate::diagnostic::Result;
use crate::recipe::{Catalogue, Recipe};
use crate::spec::{Name, Spec};
use crate::version::VersionList;

impl Repos {
    /// The recipes to solve these requests with, and the bundled and revived recipes that displace others.
    pub fn for_requests(&self, requests: &[Spec]) -> Result<(Self, Vec<Name>)> {
        let mut repos = self.clone();
        let mut wanted = Vec::new();
        for spec in requests.iter().flat_map(Spec::flatten) {
            match (&spec.name, &spec.namespace) {
                (Some(name), Some(namespace)) => {
                    self.require(name, Some(namespace))?;
                    repos.chosen.insert(name.clone(), self.position_of(name, namespace)?);
                    wanted.push((name.clone(), spec.versions.clone()));
                }
                (Some(name), None) if spec.hash.is_none() => wanted.push((name.clone(), spec.versions.clone())),
                _ => {}
            }
        }
        let (mut displacing, mut visited) = (Vec::new(), Vec::new());
        let fallbacks = self.list.iter().positions(is_fallback).collect_vec();
        while let Some((name, versions)) = wanted.pop().filter(|_| self.list.len() > 1) {
            let mut holders = fallbacks.iter().copied().filter(|&at| self.list[at].recipes.contains(&name)).peekable();
            if holders.peek().is_none() || visited.contains(&(name.clone(), versions.clone())) {
                continue;
            }
            visited.push((name.clone(), versions.clone()));
            let offered = |recipes: &dyn Catalogue| recipes.recipe(&name).ok()?.filter(|it| offers(it, &versions));
            let recipe = match offered(&repos) {
                Some(recipe) if repos.home_of(&name).is_some_and(is_fallback) => recipe,
                None if !versions.is_any() && !repos.chosen.contains_key(&name) => {
                    let found = holders.find_map(|at| Some((at, offered(&*self.list[at].recipes)?)));
                    let Some((position, recipe)) = found else { continue };
                    repos.chosen.insert(name.clone(), position);
                    displacing.push(format!("{}.{name}", recipe.namespace).into());
                    recipe
                }
                _ => continue,
            };
            let may_hold = |when: &[Spec]| when.iter().all(|condition| condition.versions.intersects(&versions));
            let dependencies = recipe.dependencies.iter().filter(|dependency| may_hold(&dependency.when));
            wanted.extend(
                dependencies.map(|dependency| (dependency.spec.name().into(), dependency.spec.versions.clone())),
            );
        }
        Ok((repos, displacing.into_iter().sorted().collect()))
    }
}

/// Whether it is the bundled repository, or one that `repo revive` made.
fn is_fallback(repository: &Repository) -> bool {
    repository.root.as_ref().is_none_or(|root| root.parent().is_some_and(|parent| parent.ends_with("revived")))
}

fn offers(recipe: &Recipe, versions: &VersionList) -> bool {
    recipe.releases.iter().any(|release| versions.contains(&release.version))
}
