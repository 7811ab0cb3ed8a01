//! Checking a package: its configure log and its tests while it is built, and its tests once it is installed.

pub mod ctest;
mod installed;

use std::time::{Duration, Instant};

use itertools::Itertools;
use regex::{Regex, RegexBuilder};

use super::runner::Runner;
use crate::config::Config;
use crate::diagnostic::{Located, Result};
use crate::error;
use crate::event::{Case, Event, Reporter, Verdict};
use crate::recipe::{Build, Directive, Recipe, applicable};
use crate::spec::Node;
pub use installed::Trial;

/// Of what a failed test printed, how much of the end its report keeps.
const KEPT_OUTPUT: usize = 64 << 10;
pub const NO_TESTS: &str = "no tests";
const SHOWN_LINES: usize = 10;

/// What the recipe and the configuration together ask of one package.
#[derive(Clone, Default)]
pub struct Checks {
    /// Whether its build runs its tests.
    pub runs_tests: bool,
    /// For each test.
    pub timeout: Option<Duration>,
    skipped: Vec<Located<Regex>>,
    forbidden: Vec<Located<Regex>>,
}

impl Checks {
    pub fn of(node: &Node, recipe: &Recipe, config: &Config) -> Result<Self> {
        let rules = config.tests.iter().filter(|(spec, _)| node.satisfies(spec)).map(|(_, rule)| rule).collect_vec();
        let mut skipped = rules.iter().flat_map(|rule| rule.skip.clone()).collect_vec();
        let mut forbidden = rules.iter().flat_map(|rule| rule.fail_configure_on.clone()).collect_vec();
        let mut timeout = rules.iter().find_map(|rule| rule.timeout).map(u64::from);
        if let Build::Native(steps) = &recipe.build {
            let located = |list: &[Directive<String>]| {
                let chosen = list.iter().filter(|it| it.applies_to(node));
                chosen.map(|it| Located { value: it.value.clone(), place: recipe.place(it.origin) }).collect_vec()
            };
            skipped.extend(located(&steps.tests.skipped));
            forbidden.extend(located(&steps.tests.forbidden));
            timeout = timeout.or(applicable(&steps.tests.timeout, node).last().map(|&seconds| seconds.into()));
        }
        Ok(Self {
            runs_tests: false,
            timeout: timeout.map(Duration::from_secs),
            skipped: compile(skipped, false)?,
            forbidden: compile(forbidden, true)?,
        })
    }

    /// Why the test is not to run, if it is not.
    fn excuse(&self, test: &str) -> Option<String> {
        self.skipped.iter().find(|pattern| pattern.is_match(test)).map(|it| format!("excluded at {}", it.place))
    }

    /// All of this that a configure phase's outcome depends on.
    pub(super) fn configure_inputs(&self) -> String {
        format!("{} {:?}", self.runs_tests, self.forbidden.iter().map(|it| it.as_str()).collect_vec())
    }

    /// Fails if what the log has from `start` on, other than the commands themselves, matches a forbidden pattern.
    pub(super) fn review_configure(&self, runner: &Runner, start: u64) -> Result<()> {
        let output = if self.forbidden.is_empty() { String::new() } else { runner.output_from(start)? };
        for pattern in &self.forbidden {
            let mut lines = output.lines().filter(|line| !line.starts_with("==> ") && pattern.is_match(line));
            if let Some(first) = lines.next() {
                let shown = [first].into_iter().chain(lines).take(SHOWN_LINES).map(|it| format!("| {it}")).join("\n");
                return Err(error!("its output has `{}`", pattern.as_str()).at(pattern.place.clone()).detail(shown));
            }
        }
        Ok(())
    }
}

fn compile(patterns: Vec<Located<String>>, ignores_case: bool) -> Result<Vec<Located<Regex>>> {
    let one = |Located { value, place }: Located<String>| match RegexBuilder::new(&value)
        .case_insensitive(ignores_case)
        .build()
    {
        Ok(_) if value.is_empty() => Err(error!("an empty pattern would match everything").at(place)),
        Ok(value) => Ok(Located { value, place }),
        Err(cause) => Err(error!("the regular expression is not valid").at(place).detail(cause.to_string())),
    };
    patterns.into_iter().map(one).collect()
}

/// One package's tests, as they run.
pub(super) struct Suite<'a> {
    pub checks: &'a Checks,
    reporter: &'a dyn Reporter,
    task: String,
    passed: usize,
    skipped: usize,
    failed: Vec<String>,
}

impl<'a> Suite<'a> {
    pub fn new(node: &Node, checks: &'a Checks, reporter: &'a dyn Reporter) -> Self {
        Self { checks, reporter, task: node.label(), passed: 0, skipped: 0, failed: Vec::new() }
    }

    pub fn record(&mut self, name: &str, verdict: Verdict, took: Duration, output: &str) {
        match verdict {
            Verdict::Passed => self.passed += 1,
            Verdict::Skipped(_) => self.skipped += 1,
            Verdict::Failed(_) => self.failed.push(name.into()),
        }
        let kept = if matches!(verdict, Verdict::Failed(_)) { KEPT_OUTPUT } else { 0 };
        let output = output[output.ceil_char_boundary(output.len().saturating_sub(kept))..].into();
        self.reporter
            .report(Event::Tested { task: self.task.clone(), case: Case { name: name.into(), verdict, took, output } });
    }

    /// Records the test as skipped if it is excluded, and says whether it is.
    pub fn excuses(&mut self, name: &str) -> bool {
        let excuse = self.checks.excuse(name);
        excuse.map(|reason| self.record(name, Verdict::Skipped(reason), Duration::ZERO, "")).is_some()
    }

    /// Runs one test, unless it is excluded. `work` gives no verdict if there turns out to be nothing to run.
    pub fn case(
        &mut self,
        name: &str,
        runner: &mut Runner,
        work: impl FnOnce(&mut Self, &mut Runner) -> Result<Option<Verdict>>,
    ) -> Result<()> {
        if self.excuses(name) {
            return Ok(());
        }
        let (start, began) = (runner.position()?, Instant::now());
        let verdict = work(self, runner).unwrap_or_else(|error| Some(Verdict::Failed(error)));
        runner.check()?;
        if let Some(verdict) = verdict {
            // More than is kept, since colours are taken out.
            let start = start.max(runner.position()?.saturating_sub(4 * KEPT_OUTPUT as u64));
            self.record(name, verdict, began.elapsed(), &runner.output_from(start)?);
        }
        Ok(())
    }

    /// For a command that runs many tests as one.
    pub fn warn_of_exclusions(&self, command: &str) {
        if let Some(pattern) = self.checks.skipped.first().filter(|_| self.checks.excuse(command).is_none()) {
            let warning = error!("{}: `{command}` runs as one test, so no part of it is excluded", self.task);
            self.reporter.warn(warning.at(pattern.place.clone()));
        }
    }

    pub fn has_failures(&self) -> bool {
        !self.failed.is_empty()
    }

    pub fn require_success(&self) -> Result<()> {
        if !self.has_failures() {
            return Ok(());
        }
        let (count, names) = (self.failed.len(), self.failed.iter().take(SHOWN_LINES).join(", "));
        let more = if count > SHOWN_LINES { ", ..." } else { "" };
        Err(error!("{count} of {} tests failed: {names}{more}", count + self.passed))
    }

    pub fn summary(&self) -> String {
        match (self.passed, self.skipped) {
            (0, 0) => NO_TESTS.into(),
            (passed, skipped) => format!("tests: {passed} passed, {skipped} skipped"),
        }
    }
}
