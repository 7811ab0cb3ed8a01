//! `ci:extra`: a piece of pipeline in a system's own syntax. Our jobs are put into its text, so that its comments,
//! anchors and tags stay as they were written.

use std::path::Path;

use itertools::Itertools;
use serde_json::{Map, Value as Json};

use super::System;
use crate::config::{Kind, Scopes, Value};
use crate::diagnostic::{Error, Located, Place, Result};
use crate::error;
use crate::sys::files::read_text;

const GITLAB_KEYWORDS: [&str; 7] = ["default", "include", "stages", "variables", "workflow", "image", "before_script"];

#[derive(Default)]
pub struct Extra {
    pub text: String,
    /// Empty for Jenkins.
    pub tree: Value,
    system: System,
    place: Place,
}

impl Extra {
    /// `setting` is the text itself if it has a line break, and otherwise names a file.
    pub fn read(setting: Option<&Located<String>>, system: System, scopes: &Scopes) -> Result<Self> {
        let Some(setting) = setting else { return Ok(Self { system, ..Self::default() }) };
        let place = setting.place.clone();
        let (text, name) = if setting.contains('\n') {
            (setting.value.clone(), format!("ci:extra:{}", system.name()).into())
        } else {
            let path = scopes.path(setting)?;
            (read_text(&path).map_err(|error| error.at(place.clone()))?, path)
        };
        let text = text.replace("\r\n", "\n").replace('\r', "\n").trim_end_matches('\n').to_owned() + "\n";
        let tree = if system == System::Jenkins { Value::default() } else { Value::parse(&text, &name)? };
        if tree.kind != Kind::Null && tree.table().is_none() {
            return Err(error!("the extra text must have keys at its top, as a whole pipeline has").at(place));
        }
        Ok(Self { text, tree, system, place })
    }

    pub fn fault(&self, error: Error) -> Error {
        error.at(self.place.clone())
    }

    pub fn has(&self, key: &str) -> bool {
        self.tree.get(&[key]).is_some()
    }

    pub fn job_count(&self) -> usize {
        let is_job = |key: &str| !key.starts_with('.') && !GITLAB_KEYWORDS.contains(&key);
        match (self.system, self.tree.get(&["jobs"])) {
            (System::Gitlab, _) => self.tree.table().into_iter().flatten().filter(|(key, _)| is_job(key)).count(),
            (_, Some(jobs)) => jobs.table().map_or(jobs.items().len(), |table| table.len()),
            (_, None) => 0,
        }
    }

    /// The text with `keys` added at its top level. If it has `jobs` too, ours go in front of those.
    pub fn with(&self, mut keys: Map<String, Json>) -> Result<String> {
        let mut lines = self.text.lines().map(String::from).collect_vec();
        let theirs = self.tree.table().and_then(|table| table.get("jobs")).filter(|_| self.system != System::Gitlab);
        if let Some((entry, ours)) = theirs.and_then(|entry| Some((entry, keys.shift_remove("jobs")?))) {
            let at = entry.place.line as usize;
            let first = lines[at..].iter().find(|line| !line.trim().is_empty() && !line.trim().starts_with('#'));
            let indent = first.map_or(0, |line| line.len() - line.trim_start().len());
            let indent = if entry.value.kind == Kind::Null { 2 } else { indent };
            lines.splice(at..at, yaml(ours).into_iter().map(|line| format!("{:indent$}{line}", "")));
        }
        for entry in keys {
            lines.extend([String::new()].into_iter().chain(yaml(Json::from_iter([entry]))));
        }
        let text = format!("# Written by `rpm-spack ci generate`.\n{}\n", lines.join("\n"));
        if !self.text.is_empty() {
            Value::parse(&text, Path::new("the pipeline")).map_err(|cause| {
                self.fault(error!("the generated jobs do not fit into the extra text: {}", cause.message()))
                    .hint("write its top level and its `jobs` in block style, and give its jobs other names than ours")
            })?;
        }
        Ok(text)
    }
}

fn yaml(json: Json) -> Vec<String> {
    Value::from(json).yaml_lines().into_iter().map(|(_, line)| line).collect()
}
