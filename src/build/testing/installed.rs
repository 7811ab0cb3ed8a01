//! Testing a package that is installed.

use std::os::fd::AsFd;
use std::path::Path;

use super::{Checks, Suite};
use crate::build::changes::Changes;
use crate::build::hosted::Session;
use crate::build::runner::Runner;
use crate::build::stage::Stage;
use crate::build::wrapper::language::Language;
use crate::build::{Builder, compilers, environment, hosted, native};
use crate::diagnostic::Result;
use crate::recipe::{Build, Recipe};
use crate::spec::Node;
use crate::sys::files;

pub struct Trial<'a> {
    pub node: &'a Node,
    pub recipe: &'a Recipe,
    pub checks: Checks,
    /// What whoever runs the package gets.
    pub environment: Changes,
    /// Whether the first failure ends it.
    pub fail_fast: bool,
}

impl Builder<'_> {
    /// Runs the recipe's tests in the empty `directory`, and gives a summary. Nothing is written in the store.
    pub fn test(&self, trial: &Trial, directory: &Path) -> Result<String> {
        let (node, stage, nothing_to_lock) = (trial.node, Stage::at(directory), tempfile::tempfile()?);
        files::create_dirs(&stage.source())?;
        let mut runner = Runner::new(self, node, &stage, nothing_to_lock.as_fd())?;
        let mut changes = environment::cleaning(&self.inherited, self.config.general.dirty);
        // The tools that built it may be gone, and few tests need them.
        let mut visible = Vec::new();
        for dependency in environment::visible_to(self, node)? {
            if dependency.node.external.is_some() || self.store.is_installed(dependency.node)? {
                changes.prepend_paths("PATH", dependency.provided.programs.iter().filter(|_| dependency.runnable));
                visible.push(dependency);
            }
        }
        changes.extend(&trial.environment.0);
        for language in Language::ALL {
            let compiler = node.links.iter().find(|link| link.is_named(language.name()));
            if let Some(program) = compiler.and_then(|it| compilers::usual_program(&it.node, language, self.store)) {
                changes.set(language.variable(), program.display());
            }
        }
        changes.apply(&mut runner.variables);
        crate::store::load_modules(visible.iter().map(|it| it.node).chain([node]), &mut runner.variables)?;

        let mut suite = Suite::new(node, &trial.checks, self.reporter);
        match &trial.recipe.build {
            Build::Native(steps) => native::test_installed(self, trial, steps, &stage, &mut suite, &mut runner)?,
            Build::Hosted(_) => {
                let mut session = Session::start(self, node, &visible, &stage, &runner.log, &runner.inherited())?;
                hosted::test_installed(Session::of_hosted(&mut session), trial, &visible, &mut suite, &mut runner)?;
            }
        }
        suite.require_success().map(|()| suite.summary())
    }
}
