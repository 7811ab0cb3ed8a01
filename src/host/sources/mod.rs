//! Where the code of a `package.py` recipe comes from. `sources.py` is the other side.
//!
//! The index holds only the URLs that are written beside a version. The rest take the recipe's code to work out.

pub mod guess;

use std::env;
use std::path::Path;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, from_value, json};

use super::{Graph, Host};
use crate::diagnostic::Result;
use crate::error;
use crate::recipe::{Archive, GitSource, Origin, Recipe, Source};
use crate::spec::Node;

/// A source with nothing left to work out.
pub struct Resolved {
    pub source: Source,
    /// For a checkout that wants some of its submodules and not all.
    pub submodules: Vec<String>,
}

/// Whether a source from the index needs no Python.
pub fn is_complete(source: &Source) -> bool {
    match source {
        Source::Archive(archive) => !archive.urls.is_empty(),
        Source::Git(git) => !git.url.is_empty() && !git.submodules,
        Source::None | Source::Unsupported(_) => true,
    }
}

/// The source of `node`, whose version the recipe need not have. A node with only a name and a version will do.
pub fn resolve(host: &mut Host, recipe: &Recipe, node: &Node) -> Result<Resolved> {
    let whole = |source| Resolved { source, submodules: Vec::new() };
    let archive = match recipe.source_of(node) {
        Some(Source::Archive(archive)) => archive,
        Some(Source::Git(git)) => return checkout(host, recipe, node, git),
        Some(other) => return Ok(whole(other)),
        None if node.version.git_ref().is_some() || node.variants.contains_key("commit") => {
            let error = error!("{}@{} is in git, and the recipe names no repository", node.name, node.version);
            return Err(error.at(recipe.place(Origin::default())).hint("give the recipe a `git` attribute"));
        }
        None => Archive { keep_packed: is_kept_packed(recipe), ..Archive::default() },
    };
    Ok(whole(match call(host, "archive_urls", recipe, node, ())? {
        Some(urls) => Source::Archive(Archive { urls, ..archive }),
        None => Source::None,
    }))
}

/// The source of `recipe.resources[position]`, which may depend on the working directory.
pub fn resolve_resource(host: &mut Host, recipe: &Recipe, node: &Node, position: usize) -> Result<Source> {
    call(host, "resource_source", recipe, node, position)
}

/// The pages that list the package's releases, and how many links deep to look from them.
pub fn listing(host: &mut Host, recipe: &Recipe, node: &Node) -> Result<(Option<String>, u32)> {
    call(host, "listing", recipe, node, ())
}

/// A version that the recipe lacks is taken to come in the same form as its first archive.
fn is_kept_packed(recipe: &Recipe) -> bool {
    let mut sources = recipe.releases.iter().map(|release| &release.source);
    sources.find_map(|source| if let Source::Archive(it) = source { Some(it.keep_packed) } else { None }) == Some(true)
}

fn checkout(host: &mut Host, recipe: &Recipe, node: &Node, git: GitSource) -> Result<Resolved> {
    let (url, wanted, submodules) = call(host, "checkout", recipe, node, node.version.release())?;
    Ok(Resolved { source: Source::Git(GitSource { url, submodules: wanted, ..git }), submodules })
}

fn call<T: DeserializeOwned>(
    host: &mut Host,
    request: &str,
    recipe: &Recipe,
    node: &Node,
    more: impl Serialize,
) -> Result<T> {
    let graph = Graph::of(node);
    // Recipes for sources that need a manual download look for them where the user is.
    let here = env::current_dir().ok().filter(|it| it.to_str().is_some());
    let subject = (&recipe.namespace, directory_of(recipe), graph.describe(), here);
    host.call(&format!("sources.{request}"), (subject, more), &graph)?.map_err(|failure| {
        let attempt = format!("cannot tell where {}@{} comes from", node.name, node.version);
        failure.to_error().during(attempt).at(recipe.place(Origin::default()))
    })
}

/// The name of the directory that holds the recipe.
pub fn directory_of(recipe: &Recipe) -> Option<&str> {
    Path::new(&**recipe.files.first()?).parent()?.file_name()?.to_str()
}

/// Answers `ask("sources.QUESTION", ...)`.
pub(super) fn answer(question: &str, arguments: Value) -> Result<Value> {
    match (question, from_value::<Vec<String>>(arguments)?.as_slice()) {
        ("with_version", [url, version]) => Ok(json!(guess::with_version(url, version))),
        _ => Err(error!("the recipe host asked `sources.{question}`, which has no answer here")),
    }
}
