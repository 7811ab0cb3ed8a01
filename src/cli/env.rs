//! `rpm-spack env`

use std::ffi::OsString;
use std::path::PathBuf;

use clap::Parser;
use serde_json::json;

use super::load::ShellFlags;
use super::{Cli, Command, Globals};
use crate::diagnostic::Result;
use crate::environment::Environment;
use crate::error;
use crate::ops::environment::activate::{self, WithView};
use crate::ops::environment::{deploy, manage};
use crate::runenv::Shell;
use crate::sys::dirs::Dirs;
use crate::sys::files::remove_tree;
use crate::ui::terminal::{confirm, print, print_lines, say};
use crate::ui::{changes, progress};

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Make an environment
    Create {
        /// Take NAME as a directory
        #[arg(short, long)]
        dir: bool,
        /// Give it no view
        #[arg(long, conflicts_with = "with_view")]
        without_view: bool,
        /// Put its view here
        #[arg(long, value_name = "PATH")]
        with_view: Option<PathBuf>,
        name: String,
        /// A manifest, a lockfile or an environment's directory to copy
        source: Option<PathBuf>,
    },
    /// Print the shell commands that enter an environment
    Activate {
        #[command(flatten)]
        shell: ShellFlags,
        /// Take NAME as a directory
        #[arg(short, long)]
        dir: bool,
        /// Show its name in the prompt
        #[arg(short, long)]
        prompt: bool,
        /// Use this view, and not the one named default
        #[arg(short = 'v', long, value_name = "VIEW")]
        with_view: Option<String>,
        /// Leave PATH and the like as they are
        #[arg(short = 'V', long, conflicts_with = "with_view")]
        without_view: bool,
        name: String,
    },
    /// Print the shell commands that leave it
    Deactivate(ShellFlags),
    /// Print a shell function that runs what activate, deactivate, load and unload print
    ShellInit(ShellFlags),
    /// Prints something if that function has to run the output of this command line
    #[command(hide = true)]
    ChangesShell {
        #[arg(last = true)]
        words: Vec<OsString>,
    },
    /// List the named environments
    #[command(visible_alias = "ls")]
    List,
    /// Delete named environments, but not their packages
    #[command(visible_alias = "rm")]
    Remove {
        /// Do not ask for confirmation
        #[arg(short, long)]
        yes_to_all: bool,
        #[arg(value_name = "NAME", required = true)]
        names: Vec<String>,
    },
    /// Say which environment is active
    #[command(visible_alias = "st")]
    Status,
    /// Return to the lockfile and views before the last change
    Rollback,
    /// Make the views again from what is installed
    View {
        #[arg(value_parser = ["regenerate"])]
        action: String,
    },
}

fn changes_shell(words: Vec<OsString>) -> bool {
    let prints = |word: &OsString| ["--sh", "--csh", "--fish", "--list"].iter().any(|flag| word == flag);
    !words.iter().any(prints)
        && Cli::try_parse_from([OsString::new()].into_iter().chain(words)).is_ok_and(|cli| match cli.command {
            Command::Env(Args { action }) => matches!(action, Action::Activate { .. } | Action::Deactivate(_)),
            command => matches!(command, Command::Load(_) | Command::Unload(_)),
        })
}

/// Most of these work whatever state the active environment is in, so that it can always be left.
pub fn run(args: Args, globals: &Globals, dirs: &Dirs) -> Result<()> {
    let reporter = progress::reporter();
    match args.action {
        Action::Create { dir, without_view, with_view, name, source } => {
            let is_directory = dir || name.contains('/') || name.starts_with('.');
            if !is_directory && !Environment::is_name(&name) {
                let error = error!("`{name}` cannot be an environment's name");
                return Err(error.hint("use letters, digits, `_`, `-` and `.`, or add -d").wrong_call());
            }
            let directory = if is_directory { PathBuf::from(name) } else { Environment::home(dirs).join(name) };
            let view = with_view.map(std::path::absolute).transpose()?.map(|root| json!(root.to_string_lossy()));
            let view = view.or(without_view.then_some(json!(false)));
            let made =
                manage::create(&directory, source.as_deref(), view, dirs, globals.scopes(dirs, None)?, &*reporter)?;
            // The command is there to be pasted.
            let is_plain = made.name.chars().all(|c| c.is_alphanumeric() || "/._-".contains(c));
            let word = if is_plain { made.name.clone() } else { Shell::Sh.quote(&made.name) };
            say(format!("==> created {}\n==> to use it, run: rpm-spack env activate {word}", made.manifest.display()));
            Ok(())
        }
        Action::Activate { shell, dir, prompt, with_view, without_view, name } => {
            let environment = if dir { Environment::at(name.as_ref(), dirs) } else { Environment::find(&name, dirs) }?;
            let view = with_view
                .as_deref()
                .map_or(if without_view { WithView::None } else { WithView::Usual }, WithView::Named);
            let (scopes, shell) =
                (globals.scopes(dirs, Some(&environment))?, shell.shell("env activate").map_err(offer)?);
            print(activate::activate(&environment, &scopes, view, prompt, shell, &*reporter)?)
        }
        Action::Deactivate(shell) => {
            print(activate::deactivate(shell.shell("env deactivate").map_err(offer)?, &*reporter)?)
        }
        Action::ShellInit(shell) => print(activate::shell_function(shell.shell("env shell-init")?, dirs)?),
        Action::ChangesShell { words } => print_lines(changes_shell(words).then_some("yes")),
        Action::List => print_lines(Environment::names(dirs)?),
        Action::Remove { yes_to_all, names } => {
            let directories = names.iter().map(|name| manage::removable(name, dirs)).collect::<Result<Vec<_>>>()?;
            confirm(&format!("Delete {}?", names.join(", ")), yes_to_all)?;
            directories.iter().try_for_each(|directory| remove_tree(directory))
        }
        Action::Status => print_lines([match globals.environment(dirs)? {
            Some(environment) => format!("==> In environment {}", environment.name),
            None => "==> No active environment".into(),
        }]),
        Action::Rollback => {
            let context = globals.context(dirs)?;
            let (left, restored) = deploy::rollback(&context)?;
            changes::show(Some(&left), &restored, context.store()?)
        }
        Action::View { .. } => deploy::remake(&globals.context(dirs)?),
    }
}

fn offer(error: crate::diagnostic::Error) -> crate::diagnostic::Error {
    error.hint("to have that done for you, run in the same way: rpm-spack env shell-init")
}
