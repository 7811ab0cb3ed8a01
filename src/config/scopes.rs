//! Where configuration is kept, and how its files combine.

mod condition;
mod manifest;

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use itertools::Itertools;
use serde::Deserialize;

use super::setting::Setting;
use super::tree::{Kind, Merge, Shape, Table, Value, is_toml, read_limited};
use super::{Config, unsupported};
use crate::diagnostic::{Context, Located, Result, closest};
use crate::error;
use crate::event::Reporter;
use crate::sys::dirs::Dirs;
pub use manifest::ENVIRONMENT_STATE;
pub(super) use manifest::{TOP, prepare_sections, settings_only};

pub const SECTIONS: &[&str] = &[
    "ci",
    "compilers",
    "concretizer",
    "config",
    "container",
    "develop",
    "include",
    "mirrors",
    "modules",
    "packages",
    "repos",
    "slurm",
    "tests",
    "toolchains",
    "upstreams",
];
const DEEPEST_INCLUDE: usize = 32;

#[derive(Clone, Debug)]
pub struct Scope {
    pub name: String,
    pub(super) source: Source,
}

#[derive(Clone, Debug)]
pub(super) enum Source {
    Defaults,
    Directory {
        path: PathBuf,
        must_exist: bool,
    },
    Settings(Vec<String>),
    /// An environment's manifest. No other file in its directory is read.
    Manifest(PathBuf),
    /// The `override` of a group of specs.
    Override(Value),
}

impl Scope {
    pub fn directory(&self) -> Option<&Path> {
        match &self.source {
            Source::Directory { path, .. } => Some(path),
            _ => None,
        }
    }
}

/// One file, or one setting from the command line.
#[derive(Clone, Debug)]
pub struct Layer {
    pub scope: String,
    pub tree: Value,
}

/// Every scope, weakest first. Making this reads nothing, so it serves to mend a configuration that does not load.
#[derive(Clone, Debug)]
pub struct Scopes {
    pub list: Vec<Scope>,
    pub(super) dirs: Dirs,
}

impl Default for Scopes {
    fn default() -> Self {
        Self { list: Vec::new(), dirs: Dirs::under(PathBuf::new()) }
    }
}

impl Scopes {
    /// `directories` and `settings` are the command line's `-C` and `-c`.
    pub fn new(dirs: &Dirs, directories: &[PathBuf], settings: &[String]) -> Result<Self> {
        let scope = |name: &str, source| Scope { name: name.into(), source };
        let usual = |name, path: &Path| scope(name, Source::Directory { path: path.into(), must_exist: false });
        let mut list = vec![scope("defaults", Source::Defaults)];
        if std::env::var_os("RPM_SPACK_HOME").is_none_or(|home| home.is_empty()) {
            list.push(usual("system", Path::new("/etc/rpm-spack")));
        }
        list.push(usual("user", &dirs.config));
        for (index, directory) in directories.iter().enumerate() {
            let source = Source::Directory { path: std::path::absolute(directory)?, must_exist: true };
            list.push(scope(&format!("cmd_scope_{index}"), source));
        }
        list.push(scope("command_line", Source::Settings(settings.to_vec())));
        Ok(Self { list, dirs: dirs.clone() })
    }

    /// The scope with this name or directory.
    pub fn named(&self, name: &str) -> Result<&Scope> {
        let path = std::path::absolute(name).unwrap_or_default();
        let is_it = |scope: &&Scope| match scope.source {
            Source::Manifest(_) => name == "env" || name.starts_with(manifest::SCOPE_START),
            _ => scope.name == name || scope.directory() == Some(&path),
        };
        self.list.iter().find(is_it).ok_or_else(|| {
            let names = self.list.iter().map(|scope| &scope.name).join(", ");
            error!("there is no scope `{name}`").hint(format!("the scopes are {names}")).wrong_call()
        })
    }

    pub fn load(&self, reporter: &dyn Reporter) -> Result<Config> {
        Config::from_layers(self.layers(reporter)?, self, reporter)
    }

    /// Reads every scope and what it includes, weakest first.
    pub fn layers(&self, reporter: &dyn Reporter) -> Result<Vec<Layer>> {
        self.layers_of(&self.list, reporter)
    }

    fn layers_of(&self, list: &[Scope], reporter: &dyn Reporter) -> Result<Vec<Layer>> {
        let mut reader = Reader { scopes: self, reporter, scope: "", layers: vec![], open: vec![], seen: vec![] };
        for scope in list {
            reader.scope = &scope.name;
            reader.seen.clear();
            let trees = match &scope.source {
                Source::Defaults => vec![defaults()],
                Source::Directory { path, must_exist: true } if !path.is_dir() => {
                    return Err(error!("the scope {} is not a directory", path.display()).wrong_call());
                }
                Source::Directory { path, .. } => reader.read(path)?,
                Source::Settings(settings) => {
                    let tree = |text: &String| Setting::split(text).tree().map_err(|e| e.during("-c").wrong_call());
                    settings.iter().map(tree).try_collect()?
                }
                Source::Manifest(file) => vec![manifest::read(file)?],
                Source::Override(tree) => vec![tree.clone()],
            };
            reader.add(trees)?;
        }
        Ok(reader.layers)
    }

    /// What all scopes say together, or what one says.
    pub fn merged(&self, scope: Option<&str>) -> Result<Value> {
        let scope = scope.map(|name| self.named(name)).transpose()?;
        let layers = self.layers(&crate::event::Silent)?.into_iter();
        merge(layers.filter(|layer| scope.is_none_or(|scope| scope.name == layer.scope)))
    }
}

fn defaults() -> Value {
    let text = include_str!("defaults.toml");
    Value::parse(text, Path::new("<built in>/defaults.toml")).expect("the defaults are valid TOML")
}

pub(super) fn merge(layers: impl IntoIterator<Item = Layer>) -> Result<Value> {
    let mut environment = None;
    let mut merged = layers.into_iter().fold(Value::default(), |weaker, Layer { mut tree, scope }| {
        environment = environment.take().or(scope.strip_prefix(manifest::SCOPE_START).map(String::from));
        // Only a manifest that is being edited, and has yet to be written, still has its outer key.
        if tree.get(&[manifest::TOP]).is_some() {
            tree = manifest::prepared(tree).unwrap_or_default();
        }
        tree.merge_over(weaker, Merge::Usual);
        tree
    });
    environment.into_iter().try_for_each(|directory| manifest::expand_directory(&mut merged, &directory))?;
    Ok(merged)
}

pub fn check_section(name: &str) -> Result<()> {
    let known = SECTIONS.iter().chain(unsupported::SECTIONS).copied();
    if name == manifest::TOP || known.clone().contains(&name) {
        return Ok(());
    }
    Err(error!("unknown section `{name}`")
        .suggest(name, known)
        .hint(format!("the sections are {}", SECTIONS.join(", "))))
}

/// The files of a scope, weakest first: YAML, then TOML.
pub(super) fn files_in(directory: &Path, reporter: &dyn Reporter) -> Result<Vec<PathBuf>> {
    let listing = match fs::read_dir(directory) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
        listing => listing.context(|| format!("cannot read {}", directory.display()))?,
    };
    let mut files = Vec::new();
    for entry in listing {
        let entry = entry?;
        let (name, path) = (entry.file_name(), entry.path());
        let Some((stem, extension)) = name.to_str().and_then(|name| name.rsplit_once('.')) else { continue };
        let lower = extension.to_lowercase();
        if matches!(extension, "toml" | "yaml") && check_section(stem).is_ok() {
            files.push(path);
        } else if let ("toml" | "yaml" | "yml", [meant, ..]) =
            (lower.as_str(), &closest(stem, SECTIONS.iter().copied())[..])
        {
            // `repo.yaml` describes a repository, and a dot hides an editor's copy.
            if stem != "repo" && !stem.starts_with('.') {
                let hint = format!("rename it to {meant}.{}", lower.replace("yml", "yaml"));
                reporter.warn(error!("{} is not read", path.display()).hint(hint));
            }
        }
    }
    files.sort_by(|a, b| (is_toml(a), a).cmp(&(is_toml(b), b)));
    Ok(files)
}

/// Checks a file's sections, and brings older forms up to date.
pub(super) fn prepare(tree: &mut Value, reporter: &dyn Reporter) -> Result<()> {
    if tree.kind != Kind::Null && tree.table().is_none() {
        return Err(error!("expected a section, such as `packages`").at(tree.place.clone()));
    }
    if tree.get(&[manifest::TOP]).is_some() {
        return manifest::prepared(tree.clone()).map(drop);
    }
    for (name, entry) in tree.make_table() {
        check_section(name).map_err(|error| error.at(entry.place.clone()))?;
    }
    name_repositories(tree);
    unsupported::set_aside(tree).into_iter().for_each(|warning| reporter.warn(warning));
    Ok(())
}

/// Turns the older list of paths into a table.
pub(super) fn name_repositories(tree: &mut Value) {
    let Some(Kind::List(paths)) = tree.get(&["repos"]).map(|repos| &repos.kind) else { return };
    let mut named = Table::default();
    for path in paths {
        let whole = path.text().unwrap_or_default().trim_end_matches('/');
        let last = whole.rsplit('/').next().filter(|last| !named.contains_key(*last) && *last != "repo");
        named.insert(last.unwrap_or(whole).into(), path.clone().into());
    }
    tree.slot(&["repos"]).kind = Kind::Table(named);
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Include {
    path: Located<String>,
    #[serde(default)]
    optional: bool,
    #[serde(rename = "name")]
    _name: Option<String>,
    #[serde(rename = "when")]
    _when: Option<String>,
}

struct Reader<'a> {
    scopes: &'a Scopes,
    reporter: &'a dyn Reporter,
    scope: &'a str,
    layers: Vec<Layer>,
    /// The includes that are being read, and all that this scope has read.
    open: Vec<PathBuf>,
    seen: Vec<PathBuf>,
}

impl Reader<'_> {
    fn read(&self, path: &Path) -> Result<Vec<Value>> {
        let parse = |file: &Path| Value::parse(&read_limited(file)?, file);
        if path.is_file() {
            return Ok(vec![manifest::settings_only(parse(path)?, self.reporter)?]);
        }
        let is_manifest = |file: &Path| file.file_stem().is_some_and(|stem| stem == manifest::TOP);
        let files = files_in(path, self.reporter)?.into_iter().filter(|file| !is_manifest(file));
        files.map(|file| manifest::settings_only(parse(&file)?, self.reporter)).collect()
    }

    /// Adds files that stand side by side, above all that they include.
    fn add(&mut self, mut trees: Vec<Value>) -> Result<()> {
        for tree in &mut trees {
            if self.scope.starts_with(manifest::SCOPE_START) {
                manifest::prepare_sections(tree, self.reporter)?;
            } else {
                prepare(tree, self.reporter)?;
            }
            let Some(includes) = tree.make_table().get("include") else { continue };
            if includes.merge == Merge::Replace {
                self.layers.retain(|layer| layer.scope == "defaults" || layer.scope == self.scope);
            }
            includes.value.items().iter().rev().try_for_each(|include| self.include(include))?;
        }
        self.layers.extend(trees.into_iter().map(|tree| Layer { scope: self.scope.into(), tree }));
        Ok(())
    }

    fn include(&mut self, entry: &Value) -> Result<()> {
        let here = || entry.place.clone();
        if !self.scopes.holds(entry.get(&["when"]))? {
            return Ok(());
        }
        let location = entry.get(&["path"]).unwrap_or(entry).text().unwrap_or_default();
        if location.ends_with(".lock") {
            return Err(manifest::no_included_locks().at(here()));
        }
        let key = ["git", "sha256", "path_override_env_var", "prefer_modify"];
        let key = key.into_iter().find(|key| entry.get(&[key]).is_some());
        if let Some(feature) = key.or(location.contains("://").then_some("a URL")) {
            self.reporter.warn(error!("this include is left out: one with {feature} is not implemented").at(here()));
            return Ok(());
        }
        let (path, optional) = match entry.to::<Shape<Located<String>, Include>>()? {
            Shape::Short(path) => (path, false),
            Shape::Long(include) => (include.path, include.optional),
        };
        let found = self.scopes.path(&path).and_then(|path| {
            Ok((fs::canonicalize(&path).context(|| format!("cannot include {}", path.display()))?, path))
        });
        let (real, path) = match found {
            Ok(found) => found,
            Err(_) if optional => return Ok(()),
            Err(error) => return Err(error.at(here()).hint("mend the path, or add `optional: true`")),
        };
        if self.open.contains(&real) {
            return Err(error!("{} includes itself", path.display()).at(here()));
        }
        if self.open.len() == DEEPEST_INCLUDE {
            return Err(error!("includes are nested more than {DEEPEST_INCLUDE} deep").at(here()));
        }
        if !self.seen.contains(&real) {
            self.seen.push(real.clone());
            self.open.push(real);
            self.add(self.read(&path)?)?;
            self.open.pop();
        }
        Ok(())
    }
}
