//! Building from a `package.py`.

use serde::{Deserialize, Serialize};

use super::Session;
use crate::build::checkout::Stop;
use crate::build::runner::Runner;
use crate::build::sources::Patches;
use crate::build::testing::Suite;
use crate::build::{Workshop, changes::Changes};
use crate::diagnostic::{Context, Result};
use crate::error;

/// The phases in which the catalogue's build systems configure a build.
const CONFIGURING: [&str; 4] = ["configure", "cmake", "meson", "qmake"];

#[derive(Deserialize)]
struct Plan {
    parallel: bool,
    phases: Vec<String>,
}

/// Patches the source and runs the recipe's phases.
pub fn build(workshop: &mut Workshop, session: &mut Session, patches: Patches) -> Result<()> {
    if workshop.order.checks.runs_tests {
        session.call::<()>("checks.enable", [(); 0])?;
    }
    let mut own: Changes = session.own_changes().context(|| "cannot set up the build's environment")?;
    let plan: Plan = session.call("plan", [(); 0])?;
    // A recipe may add to it.
    let mut jobs = Changes::default();
    jobs.set("MAKEFLAGS", if plan.parallel { &workshop.runner.jobserver.makeflags } else { "-j1" });
    own.0.splice(..0, jobs.0);
    workshop.enter_environment(&own)?;
    let Workshop { builder, order, increment, node, stage, runner, .. } = workshop;
    session.enter(&runner.variables)?;

    session.run("stage", [(); 0], runner).context(|| "the recipe cannot stage its source")?;
    if !increment.is_prepared() {
        patches.apply(stage, runner)?;
    }
    let runs_patch = !(increment.is_prepared() || builder.skips_patches(node));
    session.run("patch", [runs_patch], runner).context(|| "the recipe's patch() failed")?;
    if !increment.is_prepared() {
        increment.mark_prepared(stage)?;
    }
    let (checks, inputs) = (&order.checks, order.checks.configure_inputs());
    let (is_configured, mut suite) =
        (increment.keeps_configuration(&inputs)?, Suite::new(node, checks, builder.reporter));
    let is_configuring = |phase: &String| CONFIGURING.contains(&phase.as_str());
    for phase in &plan.phases[..Stop::cut(order.stop.as_ref(), &plan.phases)?] {
        runner.step(phase)?;
        let (start, failed) = (runner.position()?, || format!("the {phase} phase failed"));
        session.run("phase", (phase, is_configuring(phase).then_some(is_configured)), runner).context(failed)?;
        if is_configuring(phase) {
            checks.review_configure(runner, start).context(failed)?;
        }
        if plan.phases.iter().rfind(|it| is_configuring(it)) == Some(phase) {
            increment.mark_configured(inputs.clone())?;
        }
        if checks.runs_tests {
            session.run_tests(&mut suite, runner, false).and_then(|()| suite.require_success())?;
        }
    }
    if checks.runs_tests {
        builder.reporter.note(format!("{}: {}", node.label(), suite.summary()));
    }
    if let Some(file) = session.call::<Option<String>>("link_license", [(); 0])? {
        builder.reporter.warn(error!("{} needs a licence", node.label()).hint(format!("put it in {file}")));
    }
    Ok(())
}

impl Session<'_> {
    /// A request that runs commands. If one of them fails it, the error shows the lines of output that explain why.
    fn run(&mut self, request: &str, arguments: impl Serialize, runner: &Runner) -> Result<()> {
        let Err(error) = runner.following(|| self.call::<()>(request, arguments)) else { return Ok(()) };
        Err(runner.explain(error, self.call("failed_output", [(); 0]).ok().flatten()))
    }
}
