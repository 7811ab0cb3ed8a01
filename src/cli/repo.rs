//! `rpm-spack repo`

use std::path::PathBuf;

use clap::Subcommand;
use itertools::Itertools;

use super::location::one_spec;
use crate::diagnostic::Result;
use crate::error;
use crate::ops::Context;
use crate::ops::repo::{self, Addition, Change, Listed, Pin, Revived, Status, Update};
use crate::ui::listing::counted;
use crate::ui::terminal::{print, print_lines};
use crate::ui::tree::{Cover, TreeStyle, tree};

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(Subcommand)]
enum Action {
    /// Add a repository and index it
    Add {
        /// A directory, a git URL, or `spack` for Spack's catalogue
        path_or_repo: String,
        /// Clone into this directory, where the recipes can be edited
        destination: Option<PathBuf>,
        /// Its name in the configuration [default: its namespace]
        #[arg(long)]
        name: Option<String>,
        /// A repository's directory inside the clone; may be repeated
        #[arg(long = "path", value_name = "PATH")]
        paths: Vec<String>,
        #[command(flatten)]
        revision: RevisionArgs,
        /// The configuration scope to change
        #[arg(long)]
        scope: Option<String>,
    },
    /// List the configured repositories, strongest first
    #[command(visible_alias = "ls")]
    List {
        /// Only those of this configuration scope
        #[arg(long)]
        scope: Option<String>,
        /// Print only their names in the configuration
        #[arg(long, group = "form")]
        names: bool,
        /// Print only their namespaces
        #[arg(long, group = "form")]
        namespaces: bool,
        /// Print JSON
        #[arg(long, group = "form")]
        json: bool,
    },
    /// Take a repository out of the configuration
    #[command(visible_alias = "rm")]
    Remove {
        /// Its name, namespace or path
        namespace_or_path: String,
        /// The configuration scope to change [default: the strongest that has it]
        #[arg(long)]
        scope: Option<String>,
        /// Remove it from every scope
        #[arg(long, conflicts_with = "scope")]
        all_scopes: bool,
    },
    /// Make an empty repository of TOML recipes
    Create {
        /// Where to make it
        directory: PathBuf,
        /// The name that sets its packages apart from others'
        namespace: String,
        #[arg(short = 'd', long, hide = true)]
        subdirectory: Option<String>,
    },
    /// Move clones to a newer commit, and list what changed
    Update {
        /// The repositories to update [default: all]
        names: Vec<String>,
        #[command(flatten)]
        revision: RevisionArgs,
        /// Fetch from this git remote of the clone, and not from the configured URL
        #[arg(short, long)]
        remote: Option<String>,
        /// The configuration scope that records a new revision [default: the strongest that has the repository]
        #[arg(long)]
        scope: Option<String>,
    },
    /// Bring back a dropped version from the catalogue's history, with the old recipes that it needs
    Revive {
        /// The request, such as: hdf5@1.8.10 +mpi
        #[arg(value_name = "SPEC", required = true)]
        spec: Vec<String>,
        /// Take the recipes from this commit [default: the last that has the version]
        #[arg(long, value_name = "COMMIT")]
        at: Option<String>,
        /// The configuration scope to change
        #[arg(long)]
        scope: Option<String>,
    },
    #[command(external_subcommand)]
    Other(Vec<String>),
}

#[derive(clap::Args)]
struct RevisionArgs {
    /// Follow this branch
    #[arg(short, long)]
    branch: Option<String>,
    /// Stay at this tag
    #[arg(short, long, conflicts_with = "commit")]
    tag: Option<String>,
    /// Stay at this commit
    #[arg(short, long)]
    commit: Option<String>,
}

impl From<RevisionArgs> for Pin {
    fn from(RevisionArgs { branch, tag, commit }: RevisionArgs) -> Self {
        Self { branch, tag, commit }
    }
}

pub fn run(args: Args, context: &mut Context) -> Result<()> {
    match args.action {
        Action::Add { path_or_repo, destination, name, paths, revision, scope } => {
            let addition = Addition { source: path_or_repo, destination, name, paths, pin: revision.into(), scope };
            for added in repo::add(context, &addition)? {
                let recipes = counted(added.recipes.names().len(), "recipe");
                context.reporter.note(format!("added the repository {}, with {recipes}", added.namespace));
            }
            Ok(())
        }
        Action::List { scope, names, namespaces, json } => {
            let rows = repo::list(context, scope.as_deref())?;
            if json {
                print_lines([serde_json::to_string_pretty(&rows)?])
            } else if names {
                print_lines(rows.iter().map(|row| &row.name).dedup())
            } else if namespaces {
                print_lines(rows.iter().filter(|row| row.status == Status::Installed).map(|row| &row.namespace))
            } else {
                rows.iter().flat_map(|row| &row.error).for_each(|error| context.reporter.warn(error!("{error}")));
                print_lines(table(&rows))
            }
        }
        Action::Remove { namespace_or_path, scope, all_scopes } => {
            repo::remove(context, &namespace_or_path, scope.as_deref(), all_scopes)
        }
        Action::Create { subdirectory: Some(_), .. } => {
            Err(error!("--subdirectory is not implemented: TOML recipes are always in recipes/").wrong_call())
        }
        Action::Create { directory, namespace, .. } => {
            let path = repo::create(&directory, &namespace)?.display().to_string();
            let word = shlex::try_quote(&path)?;
            context
                .reporter
                .note(format!("made the repository {namespace}; to use it, run: rpm-spack repo add {word}"));
            Ok(())
        }
        Action::Update { names, revision, remote, scope } => {
            let update = Update { names, pin: revision.into(), remote, scope };
            repo::update(context, &update, |changes| print_lines(changes.iter().map(change_line)))
        }
        Action::Revive { spec, at, scope } => revive(context, &spec, at.as_deref(), scope.as_deref()),
        Action::Other(words) => Err(error!("`repo {}` is not implemented", words[0])
            .hint("use add, list, remove, create, update or revive")
            .wrong_call()),
    }
}

fn revive(context: &Context, words: &[String], at: Option<&str>, scope: Option<&str>) -> Result<()> {
    let request = one_spec(words)?;
    let Revived { root, is_deprecated, scope } = repo::revive(context, &request, at, scope)?;
    let look = TreeStyle { hash_length: 0, namespaces: true, types: false, cover: Cover::Nodes };
    print(tree(&root, &look, &|_| ""))?;
    let (scope, request) = (scope.map(|path| path.display().to_string()), request.to_string());
    let scope = scope.iter().flat_map(|path| ["-C", path]);
    let install = ["install"].into_iter().chain(is_deprecated.then_some("--deprecated")).chain([&*request]);
    context.reporter.note(format!("to install it, run: rpm-spack {}", shlex::try_join(scope.chain(install))?));
    Ok(())
}

fn table(rows: &[Listed]) -> impl Iterator<Item = String> {
    let width = rows.iter().map(|row| row.namespace.len()).max().unwrap_or(0);
    rows.iter().map(move |Listed { namespace, api_version, path, status, .. }| {
        let mark = match status {
            Status::Installed => "[+]",
            Status::Uninitialized => " - ",
            Status::Error => "[-]",
        };
        format!("{mark} {namespace:width$}    {api_version:4}    {}", path.display())
    })
}

fn change_line(change: &Change) -> String {
    match change {
        Change::Added(name) => format!("+ {name}"),
        Change::Removed(name) => format!("- {name}"),
        Change::Versions { name, added, dropped } => {
            let lists = [("added", added), ("dropped", dropped)].into_iter().filter(|(_, list)| !list.is_empty());
            format!("~ {name}: {}", lists.map(|(verb, list)| format!("{verb} {}", list.iter().join(", "))).join("; "))
        }
    }
}
