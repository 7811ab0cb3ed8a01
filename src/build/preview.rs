//! What a build would be given, without the build.

use super::changes::Variables;
use super::hosted::Session;
use super::stage::Stage;
use super::{Builder, environment, native};
use crate::diagnostic::Result;
use crate::recipe::Build;
use crate::spec::Node;

pub struct Preview {
    pub variables: Variables,
    /// Turns the user's environment into the build's.
    pub script: String,
    /// For the tool that configures the build, if they were asked for.
    pub arguments: Vec<String>,
}

impl Builder<'_> {
    pub fn preview(&self, node: &Node, with_arguments: bool) -> Result<Preview> {
        let (recipe, prefix) = (self.repos.recipe_of(node)?, self.store.prefix(node)?);
        let stage = Stage::named(&self.config.general.build_stage, node, &prefix);
        let mut visible = environment::visible_to(self, node)?;
        let mut session = Session::start(self, node, &visible, &stage, &tempfile::tempfile()?, &[])?;
        let environment = environment::assemble(self, node, &mut visible, &prefix, stage.root(), session.as_mut())?;
        let changes = environment.with(&match &recipe.build {
            Build::Native(steps) => native::own_changes(self, node, &stage, &recipe, steps)?,
            Build::Hosted(_) => Session::of_hosted(&mut session).own_changes()?,
        });
        let mut variables = self.inherited.clone();
        changes.apply(&mut variables);
        let arguments = match &recipe.build {
            _ if !with_arguments => Vec::new(),
            Build::Native(steps) => native::own_arguments(self, node, &stage, &recipe, steps)?,
            Build::Hosted(_) => Session::of_hosted(&mut session).arguments(&variables)?,
        };
        Ok(Preview { script: changes.script(&variables), variables, arguments })
    }
}
