//! Finding damage in a store, and mending it.

use std::sync::Arc;

use itertools::Itertools;
use rayon::prelude::*;

use super::install::{self, Options};
use super::{Context, query};
use crate::diagnostic::Result;
use crate::relocate::Loader;
use crate::spec::{Node, Spec};
use crate::store::Damage;

#[derive(Clone, Copy)]
pub struct Checks {
    pub files: bool,
    pub libraries: bool,
}

#[derive(Default)]
pub struct Report {
    pub examined: usize,
    pub database: Vec<Damage>,
    /// Only those with something wrong.
    pub packages: Vec<Verdict>,
}

pub struct Verdict {
    pub node: Arc<Node>,
    pub files: Vec<Damage>,
    pub libraries: Vec<String>,
}

impl Report {
    pub fn is_clean(&self) -> bool {
        self.database.is_empty() && self.packages.is_empty()
    }
}

/// Checks this store's installs that satisfy any of `specs`. With none, all of them and the database too.
pub fn verify(context: &Context, specs: &[Spec], checks: Checks) -> Result<Report> {
    let store = context.store()?;
    // A mistyped name must not pass as undamaged.
    specs.chunks(1).try_for_each(|spec| query::find(context, spec, |_| true).map(drop))?;
    let database = if specs.is_empty() && checks.files { store.database_damage()? } else { Vec::new() };
    let nodes =
        match query::find(context, specs, |install| install.upstream.is_none() && install.installed_at.is_some()) {
            Err(_) if !database.is_empty() => return Ok(Report { database, ..Report::default() }),
            nodes => nodes?,
        };
    let prefixes: Vec<_> = nodes.iter().map(|node| store.prefix(node)).try_collect()?;
    let loader = Loader::new(prefixes.iter().map(|prefix| prefix.as_path()).collect())?;
    let examine = |(node, prefix): (&Arc<Node>, &std::path::PathBuf)| {
        let files = if checks.files { store.damage(node, prefix) } else { Vec::new() };
        let unmet = (checks.libraries && prefix.exists()).then(|| loader.unmet_needs(prefix)).into_iter().flatten();
        let with_file = |(fault, file): (String, Option<String>)| match file {
            Some(file) => format!("{fault}, and {file} needs it"),
            None => fault,
        };
        let libraries = unmet.map(with_file).collect_vec();
        (!files.is_empty() || !libraries.is_empty()).then(|| Verdict { node: node.clone(), files, libraries })
    };
    Ok(Report {
        examined: nodes.len(),
        database,
        packages: nodes.par_iter().zip(&prefixes).filter_map(examine).collect(),
    })
}

/// Installs each package with damaged files again, from a binary cache if one has it, and rebuilds a damaged
/// database. Gives what is still wrong afterwards.
pub fn repair(context: &Context, specs: &[Spec], checks: Checks, mut report: Report) -> Result<Report> {
    let store = context.store()?;
    // A database that can be read is rebuilt last, since that forgets the packages whose prefixes are gone.
    if report.examined == 0 && !report.database.is_empty() {
        store.reindex()?;
        report = verify(context, specs, checks)?;
    }
    let damaged = report.packages.iter().filter(|it| !it.files.is_empty()).map(|it| it.node.clone()).collect_vec();
    if !damaged.is_empty() {
        let options = Options { overwrite: true, keeps_marks: true, ..Options::default() };
        install::install(context, &damaged, &options).map_err(|error| {
            error.during("cannot repair").hint("to mend only some packages, run: rpm-spack verify --repair SPEC...")
        })?;
    }
    if !report.database.is_empty() {
        store.reindex()?;
    }
    verify(context, specs, checks)
}
