//! The scripts that take a shell into an environment and out again. They read neither the lockfile nor the store.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::config::Scopes;
use crate::diagnostic::Result;
use crate::environment::{ACTIVE, Environment, read_views};
use crate::error;
use crate::event::{Reporter, Silent};
use crate::runenv::{RunEnvironment, Session, Shell};
use crate::sys::files::{plain_name, read_text};

const ACTIVATION: &str = "RPM_SPACK_ENV_STATE";
const MEMORY: &str = "RPM_SPACK_ENV_UNDO";
const ACTIVE_VIEW: &str = "SPACK_ENV_VIEW";

/// What was done to a shell, which keeps it in a variable, since the view may have moved on when it is undone.
#[derive(Default, Serialize, Deserialize)]
struct Activation {
    packages: Option<PathBuf>,
    view: RunEnvironment,
    has_prompt: bool,
    /// The paths that the shell had already, and so keeps.
    #[serde(default)]
    had: RunEnvironment,
}

impl Activation {
    fn of_packages(&self) -> Result<RunEnvironment> {
        self.packages
            .as_ref()
            .map_or_else(|| Ok(Default::default()), |file| Ok(serde_json::from_str(&read_text(file)?)?))
    }
}

pub enum WithView<'a> {
    /// The one named `default`, if there is one.
    Usual,
    Named(&'a str),
    None,
}

/// `scopes` include the environment's.
pub fn activate(
    environment: &Environment,
    scopes: &Scopes,
    with_view: WithView,
    has_prompt: bool,
    shell: Shell,
    reporter: &dyn Reporter,
) -> Result<String> {
    let views = read_views(environment, scopes)?;
    let view = match with_view {
        WithView::Usual => views.iter().find(|view| view.name == "default"),
        WithView::Named(name) => Some(views.iter().find(|view| view.name == name).ok_or_else(|| {
            error!("the environment has no view `{name}`").suggest(name, views.iter().map(|view| view.name.as_str()))
        })?),
        WithView::None => None,
    };
    let mut activation = Activation { has_prompt, ..Activation::default() };
    if let Some(view) = view {
        // What follows the colon would be searched for below the current directory.
        if view.root.to_string_lossy().contains(':') {
            return Err(error!("PATH cannot hold {}, which has a colon", view.root.display())
                .at(view.place.clone())
                .hint("give the view another root, or add --without-view"));
        }
        activation.packages = view.run_environment_file();
        activation.view.add_view(&view.root, &scopes.load(&Silent)?.modules.prefix_inspections);
    }
    let mut session = Session::current(MEMORY);
    let mut prompt = leave(&mut session, shell, reporter).to_owned();
    // Noted first, so that leaving does not take away the user's own entries.
    let packages = activation.of_packages()?;
    let changes = packages.changes.0.iter().chain(&activation.view.changes.0);
    activation.had.changes.0 = changes.filter(|change| session.has_paths(change)).cloned().collect();
    session.apply(&packages, reporter);
    session.apply(&activation.view, reporter);
    session.set(ACTIVE, Some(&environment.directory.to_string_lossy()));
    session.set(ACTIVE_VIEW, view.map(|view| view.name.as_str()));
    session.set(ACTIVATION, Some(&serde_json::to_string(&activation)?));
    if has_prompt {
        // A shell expands its prompt every time, so only plain characters may go there.
        prompt += &marked_prompt(&plain_name(environment.name.rsplit('/').next().unwrap_or_default()), shell);
    }
    Ok(session.script(shell)? + &prompt)
}

pub fn deactivate(shell: Shell, reporter: &dyn Reporter) -> Result<String> {
    let mut session = Session::current(MEMORY);
    if session.get(ACTIVE).is_none_or(str::is_empty) {
        return Err(error!("no environment is active"));
    }
    let prompt = leave(&mut session, shell, reporter);
    Ok(session.script(shell)? + prompt)
}

/// Undoes whatever is active, and gives the commands that put the prompt back.
fn leave(session: &mut Session, shell: Shell, reporter: &dyn Reporter) -> &'static str {
    let activation: Activation =
        session.get(ACTIVATION).and_then(|it| serde_json::from_str(it).ok()).unwrap_or_default();
    match activation.of_packages() {
        Ok(packages) => session.undo(&packages, &activation.had),
        Err(error) => reporter.warn(error.during("the variables that packages set may stay")),
    }
    session.undo(&activation.view, &activation.had);
    [ACTIVE, ACTIVE_VIEW, ACTIVATION].into_iter().for_each(|name| session.set(name, None));
    match shell {
        _ if !activation.has_prompt => "",
        Shell::Sh => "PS1=${_rpm_spack_prompt-${PS1-}}; unset _rpm_spack_prompt;\n",
        Shell::Csh => "if ($?_rpm_spack_prompt) eval 'set prompt = $_rpm_spack_prompt:q; unset _rpm_spack_prompt';\n",
        Shell::Fish => {
            "if functions -q _rpm_spack_prompt; functions -e fish_prompt; \
             functions -c _rpm_spack_prompt fish_prompt; functions -e _rpm_spack_prompt; end;\n"
        }
    }
}

fn marked_prompt(name: &str, shell: Shell) -> String {
    match shell {
        Shell::Sh => format!("_rpm_spack_prompt=${{PS1-}}; PS1='[{name}] '$_rpm_spack_prompt;\n"),
        Shell::Csh => {
            format!("if ($?prompt) eval 'set _rpm_spack_prompt = $prompt:q; set prompt = \"[{name}] \"$prompt:q';\n")
        }
        Shell::Fish => format!(
            "functions -c fish_prompt _rpm_spack_prompt; \
             function fish_prompt; echo -n '[{name}] '; _rpm_spack_prompt; end;\n"
        ),
    }
}

/// Defines `rpm-spack` in a shell, so that it runs what the commands that change a shell print.
pub fn shell_function(shell: Shell, dirs: &crate::sys::dirs::Dirs) -> Result<String> {
    let program = shell.quote(&std::env::current_exe()?.to_string_lossy());
    let script = match shell {
        Shell::Sh => include_str!("init.sh"),
        Shell::Fish => include_str!("init.fish"),
        Shell::Csh => include_str!("init.csh"),
    };
    let script = script.replace("@PROGRAM@", &program);
    if shell != Shell::Csh {
        return Ok(script);
    }
    // csh has no functions, and only `source` takes arguments without also taking redirections for some.
    let file = dirs.data.join("init.csh");
    if !read_text(&file).is_ok_and(|old| old == script) {
        crate::sys::files::write_atomically(&file, script.as_bytes())?;
    }
    Ok(format!("alias rpm-spack {};\n", shell.quote(&format!("source {}", shell.quote(&file.to_string_lossy())))))
}
