//! `rpm-spack install`

use std::num::NonZeroUsize;

use itertools::Itertools;

use super::cache_flags::CacheFlags;
use super::dirty_flags::DirtyFlags;
use super::report::ReportFlags;
use super::request::Request;
use crate::build::BuildOptions;
use crate::config::{General, Tested};
use crate::diagnostic::Result;
use crate::environment::Lockfile;
use crate::install::{Job, Only};
use crate::ops::Context;
use crate::ops::environment::solve::{self, Renew};
use crate::ops::environment::{self, deploy};
use crate::ops::install::{self, Options};
use crate::ui::terminal::{confirm, print_lines};

#[derive(clap::Args)]
pub struct Args {
    /// The most jobs to run at once, in all packages together
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// The most packages to build at once
    #[arg(short = 'p', long, value_name = "N")]
    concurrent_packages: Option<NonZeroUsize>,
    /// List what would be built, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Install only the packages named, or only their dependencies
    #[arg(long, value_name = "WHAT", value_parser = ["package", "dependencies", "package,dependencies"])]
    only: Option<String>,
    /// Build the packages named again, and keep the old ones if that fails
    #[arg(long)]
    overwrite: bool,
    /// Do not ask before overwriting
    #[arg(short, long)]
    yes_to_all: bool,
    /// Stop every build at the first failure
    #[arg(long)]
    fail_fast: bool,
    /// Keep the build directory of a build that succeeds
    #[arg(long)]
    keep_stage: bool,
    /// Keep what a build that fails has installed
    #[arg(long)]
    keep_prefix: bool,
    /// Show the builds' output
    #[arg(short, long)]
    verbose: bool,
    /// Accept sources whose recipes give no digest
    #[arg(short, long)]
    no_checksum: bool,
    #[command(flatten)]
    dirty: DirtyFlags,
    #[command(flatten)]
    caches: CacheFlags,
    /// Build as Slurm jobs, and wait for them
    #[arg(long)]
    slurm: bool,
    /// Add the specs to the environment first
    #[arg(long, conflicts_with_all = ["dry_run", "locked"])]
    add: bool,
    /// Install the environment's lockfile with no solve, and refuse if it is stale
    #[arg(long)]
    locked: bool,
    /// Run tests, and fail the builds whose tests fail
    #[arg(long, value_name = "WHICH")]
    test: Option<Tested>,
    #[command(flatten)]
    report: ReportFlags,
    #[command(flatten)]
    request: Request,
}

impl Args {
    fn apply(&self, settings: &mut General) {
        settings.build_jobs = self.jobs.map_or(settings.build_jobs, usize::from);
        settings.concurrent_packages = self.concurrent_packages.map(usize::from).or(settings.concurrent_packages);
        settings.checksum &= !self.no_checksum;
        self.dirty.apply(&mut settings.dirty);
    }

    fn options(&self) -> Options {
        let only = match self.only.as_deref() {
            Some("package") => Some(Only::Package),
            Some("dependencies") => Some(Only::Dependencies),
            _ => None,
        };
        let build = BuildOptions { keep_stage: self.keep_stage, verbose: self.verbose, ..BuildOptions::default() };
        Options {
            keeps_marks: false,
            only,
            overwrite: self.overwrite,
            fail_fast: self.fail_fast,
            keep_prefix: self.keep_prefix,
            tested: self.test,
            caches: self.caches.policy(),
            slurm: self.slurm,
            memory: None,
            build,
        }
    }
}

/// The environment's lockfile, brought up to date unless that is ruled out.
fn lockfile(args: &Args, context: &mut Context) -> Result<Lockfile> {
    args.request.flags.apply(context);
    let added = if args.add { environment::add(context, "specs", &args.request.specs()?)? } else { Vec::new() };
    let lockfile = match (args.locked, args.dry_run) {
        (true, _) => solve::locked(context)?,
        (_, true) => solve::propose(context, Renew::Nothing)?.after,
        _ => match solve::concretize(context, Renew::Nothing) {
            Ok(proposal) => proposal.after,
            Err(error) if added.is_empty() => return Err(error),
            // A spec that has no graph would stop every later install.
            Err(error) => return environment::remove(context, "specs", &added).and(Err(error)),
        },
    };
    deploy::check_views(context, &lockfile).map(|()| lockfile)
}

pub fn run(args: Args, context: &mut Context) -> Result<()> {
    context.config.concretizer.tested = args.test.or(context.config.concretizer.tested);
    args.caches.apply(context);
    args.report.around(context, "install", |context| install(&args, context))
}

fn install(args: &Args, context: &mut Context) -> Result<()> {
    let in_environment = context.environment.is_some() || args.add || args.locked;
    let lockfile = in_environment.then(|| lockfile(args, context)).transpose()?;
    let roots = match &lockfile {
        Some(lockfile) => deploy::chosen(lockfile, &args.request.specs()?)?,
        None => args.request.solve(context)?,
    };
    args.apply(&mut context.config.general);
    let (options, store) = (args.options(), context.store()?);
    if args.dry_run {
        let plan = install::plan(context, &roots, &options)?;
        install::orders(context, &roots, &plan)?;
        if plan.jobs.is_empty() {
            context.reporter.note("there is nothing to build".into());
        }
        let line = |job: &Job| {
            let verb = if job.offer.is_some() { "unpack" } else { "build" };
            let verb = if job.overwrites { "overwrite" } else { verb };
            store.prefix(&job.node).map(|prefix| format!("{verb} {} {}", job.node.label(), prefix.display()))
        };
        return print_lines(plan.jobs.iter().map(line).collect::<Result<Vec<_>>>()?);
    }
    if args.overwrite {
        let plan = install::plan(context, &roots, &options)?;
        let replaced = plan.jobs.iter().filter(|job| job.overwrites).map(|job| job.node.label()).join(", ");
        confirm(&format!("Overwrite {replaced}?"), args.yes_to_all || replaced.is_empty())?;
    }
    match &lockfile {
        Some(lockfile) => deploy::install(context, lockfile, &roots, &options)?,
        None => install::install(context, &roots, &options)?,
    }
    let installed = roots.iter().filter(|_| options.only != Some(Only::Dependencies));
    let lines = installed.map(|root| store.prefix(root).map(|prefix| format!("[+] {}", prefix.display())));
    print_lines(lines.collect::<Result<Vec<_>>>()?)
}
