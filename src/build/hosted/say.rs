//! What recipes have to say about a build's environment.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use itertools::Itertools;
use serde::Deserialize;

use super::Session;
use crate::build::changes::{Changes, Variables};
use crate::build::compilers::{Statements, wrapper_input};
use crate::build::environment::{Visible, keep_werror};
use crate::build::provided::{Exports, Provided};
use crate::build::wrapper::language::Language;
use crate::diagnostic::Result;
use crate::spec::{DepTypes, FlagKind, Node};

#[derive(Deserialize)]
struct Contribution {
    libraries: Vec<PathBuf>,
    headers: Vec<PathBuf>,
    exports: Exports,
}

impl Session<'_> {
    /// Sends the graph, and gives what the recipes of the package's compilers say of them.
    pub fn begin(&mut self) -> Result<Statements> {
        let nodes = self.answers.graph.describe_with(|node| self.answers.builder.store.located(node))?;
        self.call("begin", [nodes])
    }

    /// Gives recipes their globals, and adds to each dependency what its recipe provides for this build.
    /// `compilers` are the changes that describe the package's compilers.
    pub fn consult(&mut self, visible: &mut [Visible], compilers: &Changes) -> Result<()> {
        let mut variables = Variables::new();
        compilers.apply(&mut variables);
        let value = |name: &str| Some(variables.get(std::ffi::OsStr::new(name))?.to_string_lossy());
        let wrappers = Language::ALL.into_iter().filter_map(|it| Some((it.variable(), value(it.variable())?)));
        let flags =
            FlagKind::ALL.into_iter().filter_map(|kind| Some((kind.name(), value(&wrapper_input(kind.name()))?)));
        let positions = visible.iter().map(|it| self.position(it.node)).collect_vec();
        self.call::<()>("inject", (positions, BTreeMap::from_iter(wrappers), BTreeMap::from_iter(flags)))?;

        let builder = self.answers.builder;
        let hosted = visible.iter_mut().filter(|it| builder.hosted_recipe(it.node).is_some()).collect_vec();
        // Compilers find the system's libraries and headers anyway, and a search through them takes long.
        let role =
            |it: &&mut Visible| (self.position(it.node), it.linked && !it.provided.is_system, it.findable, it.loaded);
        let roles = hosted.iter().map(role).collect_vec();
        for (dependency, said) in hosted.into_iter().zip(self.call::<Vec<Contribution>>("contributions", [roles])?) {
            let mut provided = Provided::clone(&dependency.provided);
            provided.add_directories(said.libraries, said.headers);
            provided.set_exports(dependency.node, said.exports);
            dependency.provided = Arc::new(provided);
        }
        Ok(())
    }

    /// Shares the compiler flags out as the package's `flag_handler` says.
    pub fn flags(&mut self) -> Result<Changes> {
        #[derive(Deserialize)]
        struct Handling {
            shares: BTreeMap<String, (String, String)>,
            keep_werror: Option<String>,
        }
        let handling: Handling = self.call("handle_flags", [(); 0])?;
        let mut changes = Changes::default();
        for (kind, (for_wrapper, for_environment)) in handling.shares {
            changes.set(wrapper_input(&kind), for_wrapper);
            if !for_environment.is_empty() {
                changes.set(kind.to_uppercase(), for_environment);
            }
        }
        keep_werror(handling.keep_werror.as_deref(), &mut changes);
        Ok(changes)
    }

    /// The package's `setup_build_environment`.
    pub fn own_changes(&mut self) -> Result<Changes> {
        self.call("own_changes", [(); 0])
    }

    /// For CMake, `configure` or Meson, in a build whose environment is `variables`.
    pub fn arguments(&mut self, variables: &Variables) -> Result<Vec<String>> {
        self.enter(variables)?;
        self.call("arguments", [(); 0])
    }

    /// For whoever runs the installed `node`. Recipes work it out in the user's environment, not the build's.
    pub fn run_environment(&mut self, node: &Node) -> Result<Changes> {
        self.enter(&self.answers.builder.inherited)?;
        let direct = node.links.iter().filter(|link| link.types.overlaps(DepTypes::LINK_RUN)).map(|link| &link.node);
        let needed = Node::closure(direct, DepTypes::LINK_RUN);
        let positions = needed.into_iter().map(|node| self.position(node)).collect_vec();
        self.call("run_environment", [positions])
    }
}
