//! What recipes ask during a build.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::path::PathBuf;

use itertools::Itertools;
use serde::Serialize;
use serde_json::{Value, from_value, json};

use crate::build::changes::{Changes, Variables};
use crate::build::jobserver::Tokens;
use crate::build::provided::system_directories;
use crate::build::stage::Stage;
use crate::build::wrapper::language::Language;
use crate::build::{Builder, compilers, shebang};
use crate::diagnostic::Result;
use crate::host::{Answerer, Graph};
use crate::recipe::applicable;
use crate::spec::{Format, Node};
use crate::store::{BUILD_LOG, METADATA_DIR};

/// What `Stage` in `stage.py` is made from.
#[derive(Clone, Serialize)]
pub struct StagePaths {
    pub path: PathBuf,
    pub source_path: PathBuf,
    pub archive_file: Option<PathBuf>,
    pub resource: Option<String>,
}

impl StagePaths {
    pub fn without_archive(stage: &Stage) -> Self {
        Self { path: stage.root().into(), source_path: stage.source(), archive_file: None, resource: None }
    }
}

pub struct Answers<'a> {
    pub builder: &'a Builder<'a>,
    pub graph: Graph<'a>,
    pub stage: &'a Stage,
    /// Empty if nothing was unpacked.
    pub stages: Vec<StagePaths>,
    /// For a tool that cannot join the jobserver.
    pub held: RefCell<Option<Tokens>>,
}

impl Answerer for Answers<'_> {
    fn answer(&self, question: &str, arguments: Value) -> Result<Value> {
        let (builder, root) = (self.builder, &self.builder.config.general.store_root);
        Ok(match question {
            "apply_changes" => {
                let (changes, before): (Changes, BTreeMap<String, String>) = from_value(arguments)?;
                let mut variables: Variables = before.into_iter().map(|(k, v)| (k.into(), v.into())).collect();
                changes.apply(&mut variables);
                variables.iter().map(|(name, value)| (name.to_string_lossy(), value.to_string_lossy())).collect()
            }
            "job_limit" => json!(builder.jobserver.limit()),
            "hold_free_jobs" => json!(self.held.borrow_mut().insert(builder.jobserver.take_free()).count()),
            "release_jobs" => json!(self.held.take().is_some()),
            "license_directory" => json!(super::license_directory(root)),
            "log_path" => json!(self.stage.log()),
            "metadata_names" => json!([METADATA_DIR, BUILD_LOG]),
            "runtime_directories" => {
                let programs: Vec<PathBuf> = from_value(arguments)?;
                json!(programs.iter().flat_map(|it| compilers::runtime_directories(it)).unique().collect_vec())
            }
            "sbang_path" => json!(shebang::launcher(root)?),
            "shorten_shebang" => json!(shebang::shorten(&from_value::<(PathBuf,)>(arguments)?.0, root)?),
            "system_directories" => system_directories().collect(),
            _ if question.starts_with("node_") => return self.about_node(question, arguments),
            _ => return self.graph.answer(question, arguments),
        })
    }
}

impl Answers<'_> {
    fn about_node(&self, question: &str, arguments: Value) -> Result<Value> {
        let ((node, text), builder) = (self.graph.subject(arguments.clone())?, self.builder);
        Ok(match question {
            "node_prefix" => json!(builder.store.prefix(node)?),
            "node_format" => json!(text.parse::<Format>()?.render(node, &|node| builder.store.prefix(node))?),
            "node_recipe" => json!(builder.hosted_recipe(node)),
            "node_extendees" => match builder.repos.recipe_of(node) {
                Ok(recipe) => json!(applicable(&recipe.extends, node).collect_vec()),
                Err(_) => json!([]),
            },
            "node_compiler" => {
                let language = Language::ALL.into_iter().find(|language| language.name() == text);
                json!(language.and_then(|language| compilers::usual_program(node, language, builder.store)))
            }
            "node_stages" => json!(self.stages_of(node)?),
            _ => return self.graph.answer(question, arguments),
        })
    }

    /// A dependency's stage is gone, but has a name.
    fn stages_of(&self, node: &Node) -> Result<Vec<StagePaths>> {
        let is_root = self.graph.position(node) == Some(0);
        if is_root && !self.stages.is_empty() {
            return Ok(self.stages.clone());
        }
        let stage = Stage::named(&self.builder.config.general.build_stage, node, &self.builder.store.prefix(node)?);
        Ok(vec![StagePaths::without_archive(&stage)])
    }
}
