//! An EB_rocmrpms easyconfig as a recipe.
//!
//! What the easyblock itself does is in the bundled `rocm` recipe, and is copied from there.

mod parameters;

use std::path::PathBuf;

use indexmap::IndexMap;
use serde::Deserialize;
use toml_edit::{Array, Decor, DocumentMut, InlineTable, Item, Key, Value};

use super::pin::digest_table;
use crate::diagnostic::{Context as _, Result};
use crate::error;
use crate::ops::Context;
use crate::ops::authoring::{one_to_a_line, own_recipe_file};
use crate::recipe::toml::load;
use crate::repo::native::bundled_text;
use crate::spec::Node;
use crate::sys::files;
use parameters::Parameters;

const EASYBLOCK: &str = "EB_rocmrpms";
/// These mean something only to EasyBuild.
const WITHOUT_EFFECT: [&str; 3] = ["easybuild_version", "toolchain", "moduleclass"];

pub struct Import {
    pub file: PathBuf,
    pub repository: Option<PathBuf>,
    pub overwrite: bool,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Paths {
    One(String),
    Several(Vec<String>),
    Table { paths: Box<Paths>, prepend: Option<bool> },
}

struct Writer {
    bundled: DocumentMut,
    recipe: DocumentMut,
    from: Parameters,
    /// Has only a version, for conditions to be held against.
    release: Node,
}

/// Gives the package's name and its recipe's file.
pub fn import_easyconfig(context: &Context, import: &Import) -> Result<(String, PathBuf)> {
    let attempt = || format!("cannot import {}", import.file.display());
    let from = Parameters::evaluate(context, &import.file).context(attempt)?;
    let bundled = bundled_text("rocm").expect("it is bundled").parse()?;
    let version = from.need("version").and_then(|text| text.parse()).context(attempt)?;
    let release = Node::new("rocm", version, crate::arch::host());
    let mut writer = Writer { release, bundled, recipe: DocumentMut::new(), from };
    let name = writer.write().context(attempt)?;
    let (file, text) =
        (own_recipe_file(context, import.repository.as_deref(), &name, import.overwrite)?, writer.recipe.to_string());
    load(&"imported".into(), &name, "the new recipe".into(), &text, &|_| Err(error!("it has no patches")))
        .context(attempt)?;
    files::write_atomically(&file, text.trim_start().as_bytes())?;
    let unused = writer.from.unused();
    if !unused.is_empty() {
        let warning = error!("these keys were not carried over: {}", unused.join(", "));
        context
            .reporter
            .warn(warning.hint("packages can be named in the recipe's `depends`, and modules in modules:default"));
    }
    Ok((name, file))
}

fn table<const N: usize>(entries: [(&str, Value); N]) -> Value {
    InlineTable::from_iter(entries).into()
}

fn list(items: impl IntoIterator<Item: Into<Value>>) -> Value {
    one_to_a_line(Array::from_iter(items)).into()
}

/// A key holds one entry or a list of them.
fn entries(value: &Value) -> Vec<Value> {
    value.as_array().map_or_else(|| vec![value.clone()], |list| list.iter().cloned().collect())
}

impl Writer {
    fn set(&mut self, key: &str, value: impl Into<Value>) {
        self.recipe.insert_formatted(&Key::new(key).with_leaf_decor(Decor::new("\n", " ")), Item::Value(value.into()));
    }

    /// The bundled recipe's entries that hold for this version whatever its variants, without their conditions.
    fn bundled(&self, key: &str) -> Vec<Value> {
        let holds = |entry: &mut Value| {
            let when = entry.as_inline_table_mut().and_then(|it| it.remove("when")?.as_str()?.parse().ok());
            when.is_none_or(|when| self.release.satisfies(&when))
        };
        let value = self.bundled[key].as_value().expect("the bundled recipe is flat");
        let mut all = entries(value);
        all.retain_mut(holds);
        all
    }

    /// A component may depend only on those that this version has.
    fn components(&mut self) {
        let (mut components, mut known) = (self.bundled("components"), Vec::new());
        for component in components.iter_mut().filter_map(Value::as_inline_table_mut) {
            if let Some(depends) = component.get_mut("depends") {
                let is_known = |name: &Value| known.iter().any(|it: &Value| it.as_str() == name.as_str());
                *depends = entries(depends).into_iter().filter(is_known).collect();
            }
            known.extend(entries(&component["spec"]));
        }
        self.set("components", list(components));
    }

    fn inherit(&mut self, key: &str) {
        self.set(key, list(self.bundled(key)));
    }

    fn write(&mut self) -> Result<String> {
        let easyblock = self.from.take::<String>("easyblock")?.unwrap_or("not given".into());
        if easyblock != EASYBLOCK {
            return Err(error!("its easyblock is {easyblock}, and only {EASYBLOCK} can be imported"));
        }
        let name = self.from.need("name")?.to_lowercase();
        if !name.starts_with(char::is_alphanumeric) || files::plain_name(&name) != name {
            return Err(error!("`{name}` cannot name a package"));
        }
        WITHOUT_EFFECT.iter().try_for_each(|key| self.from.take::<serde_json::Value>(key).map(drop))?;
        for key in ["description", "homepage"] {
            if let Some(text) = self.from.take::<String>(key)? {
                self.set(key, self.from.plain(text.trim())?);
            }
        }
        self.set("versions", list([self.release.version.as_str()]));
        self.selection()?;
        self.layout()?;
        self.module()?;
        self.components();
        if let Some(digests) = self.from.take::<IndexMap<String, String>>("component_checksums")? {
            self.set("checksums", table([("sha256", digest_table(&digests))]));
        }
        Ok(name)
    }

    fn selection(&mut self) -> Result<()> {
        let mut variants = Vec::new();
        let mut exclude = self.bundled("exclude");
        // The others are one site's choice.
        exclude.truncate(1);
        exclude.extend(self.from.take::<Vec<String>>("exclude_packages")?.into_iter().flatten().map(Value::from));
        for (variant, pattern) in [("asan", "*-asan*"), ("debug", "*-debuginfo*")] {
            let is_excluded = self.from.take(&format!("exclude_{variant}"))?.unwrap_or(true);
            variants.push(table([("name", variant.into()), ("default", (!is_excluded).into())]));
            exclude.push(table([("value", pattern.into()), ("when", format!("~{variant}").into())]));
        }
        let targets = self.from.take::<Vec<String>>("gpu_archs")?.filter(|targets| !targets.is_empty());
        let variant =
            |it| table([("name", "amdgpu_target".into()), ("default", Value::from_iter(it)), ("multi", true.into())]);
        variants.extend(targets.clone().map(variant));
        self.set("variants", list(variants));
        self.set("build_system", "rpm");
        let url = self.from.template(&self.from.need("index_url")?)?;
        self.set("repository", &url);
        // A site's own copy of the repository may be on a network that has no way to AMD's key.
        let host = |url: &str| url::Url::parse(url).ok()?.host_str().map(String::from);
        if self.bundled["key"]["url"].as_str().and_then(host) == host(&url) {
            self.inherit("key");
        }
        ["name_suffix", "packages"].into_iter().chain(targets.map(|_| "per_target")).for_each(|key| self.inherit(key));
        self.set("exclude", list(exclude));
        Ok(())
    }

    fn layout(&mut self) -> Result<()> {
        ["roots", "rpath", "links", "expect"].into_iter().for_each(|key| self.inherit(key));
        if let Some(text) = self.from.take::<String>("pkg_config")? {
            let text = self.from.template(text.trim_start())?;
            self.set("files", table([("path", "lib/pkgconfig/rocm-{version}.pc".into()), ("text", text.into())]));
        }
        let commands = self.from.take::<Vec<String>>("postinstallcmds")?.into_iter().flatten();
        let scripts = self.from.take::<String>("postinstall_script")?.into_iter().chain(commands);
        let scripts = scripts.map(|text| self.from.script(text.trim()).map(|text| format!("#!/bin/bash\n{text}\n")));
        let scripts = scripts.collect::<Result<Vec<_>>>()?;
        if !scripts.is_empty() {
            self.set("after_install", list(scripts));
        }
        Ok(())
    }

    fn module(&mut self) -> Result<()> {
        let is_set = |entry: &Value| entry.as_inline_table().is_some_and(|it| it.contains_key("set"));
        let mut changes: Vec<_> = self.bundled("run_environment").into_iter().filter(is_set).collect();
        let mut change =
            |action, name: &str, value: String| changes.push(table([(action, name.into()), ("value", value.into())]));
        change("set", "EBROOTROCM", "{prefix}".into());
        for (name, value) in self.from.take::<IndexMap<String, serde_json::Value>>("modextravars")?.unwrap_or_default()
        {
            change("set", &name, self.from.template(&value.as_str().map_or_else(|| value.to_string(), String::from))?);
        }
        for (name, mut paths) in self.from.take::<IndexMap<String, Paths>>("modextrapaths")?.unwrap_or_default() {
            let mut action = "prepend_path";
            let paths = loop {
                match paths {
                    Paths::One(path) => break vec![path],
                    Paths::Several(paths) => break paths,
                    Paths::Table { paths: inner, prepend } => {
                        (paths, action) = (*inner, if prepend == Some(false) { "append_path" } else { action });
                    }
                }
            };
            for path in paths {
                let path = self.from.template(&path)?;
                let is_whole = path.starts_with('/') || path.starts_with("{prefix}");
                change(
                    action,
                    &name,
                    if is_whole { path } else { format!("{{prefix}}/{path}").trim_end_matches('/').into() },
                );
            }
        }
        self.set("run_environment", list(changes));
        let mut footer = InlineTable::new();
        for (key, language) in [("modluafooter", "lua"), ("modtclfooter", "tcl")] {
            if let Some(text) = self.from.take::<String>(key)? {
                footer.insert(language, self.from.template(text.trim_start())?.into());
            }
        }
        if !footer.is_empty() {
            self.set("module_footer", footer);
        }
        Ok(())
    }
}
