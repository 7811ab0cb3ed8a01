//! Entries of a TOML recipe that mention `{version}`, and so say something else for each version.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Build, Dependency, Directive, Patch, Recipe, Template};
use crate::diagnostic::Result;
use crate::spec::{DepTypes, Spec};
use crate::version::{Version, VersionList};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum PerVersion {
    Depends(Template, DepTypes, Vec<Directive<Patch>>),
    Provides(Vec<Template>),
}

/// The conditions of such an entry at one version that they admit.
pub fn conditions_at(conditions: &[Spec], version: &Version) -> Vec<Spec> {
    let exactly = Spec { versions: VersionList::exact(version.clone()), ..Spec::default() };
    let others = conditions.iter().map(|when| Spec { versions: VersionList::default(), ..when.clone() });
    std::iter::once(exactly).chain(others.filter(|when| *when != Spec::default())).collect()
}

impl Recipe {
    /// Loading writes the entries out for the listed versions. This adds others, of which `git.REF=1.2` counts as 1.2.
    pub fn written_out_for(self: Arc<Self>, versions: &[Version]) -> Result<Arc<Self>> {
        let mut whole = self.clone();
        let Build::Native(steps) = &self.build else { return Ok(whole) };
        let is_unlisted = |version: &&Version| self.releases.iter().all(|it| it.version != **version);
        let unlisted = versions.iter().filter(|_| !steps.per_version.is_empty()).filter(is_unlisted);
        for (version, entry) in itertools::iproduct!(unlisted, &steps.per_version) {
            let release = version.release().unwrap_or_else(|| version.clone());
            if !entry.when.iter().all(|when| when.versions.contains(&release)) {
                continue;
            }
            let (when, origin, recipe) = (conditions_at(&entry.when, version), entry.origin, Arc::make_mut(&mut whole));
            let spec = |template: &Template| template.for_release(&self.name, &release)?.parse::<Spec>();
            match &entry.value {
                PerVersion::Depends(template, types, patches) => {
                    let value = Dependency { spec: spec(template)?, types: *types, patches: patches.clone() };
                    recipe.dependencies.push(Directive { value, when, origin });
                }
                PerVersion::Provides(templates) => {
                    let value = templates.iter().map(spec).collect::<Result<_>>()?;
                    recipe.provides.push(Directive { value, when, origin });
                }
            }
        }
        Ok(whole)
    }
}
