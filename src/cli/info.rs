//! `rpm-spack info`

use super::location::one_spec;
use crate::diagnostic::Result;
use crate::ops::{Context, browse};
use crate::spec::Spec;
use crate::ui::recipe::{Sections, describe};
use crate::ui::terminal;

#[derive(clap::Args)]
pub struct Args {
    /// Show everything, with conflicts and requirements
    #[arg(short, long)]
    all: bool,
    /// Order variants and dependencies by name (the default)
    #[arg(long, alias = "variants-by-name")]
    by_name: bool,
    /// Order variants and dependencies by their conditions
    #[arg(long, conflicts_with = "by_name")]
    by_when: bool,
    /// Show whether `external find` can detect it
    #[arg(long)]
    detectable: bool,
    /// Show who maintains the recipe
    #[arg(long)]
    maintainers: bool,
    /// Show the recipe's namespace
    #[arg(long)]
    namespace: bool,
    /// Leave out the dependencies
    #[arg(long)]
    no_dependencies: bool,
    /// Leave out the variants
    #[arg(long)]
    no_variants: bool,
    /// Leave out the versions
    #[arg(long)]
    no_versions: bool,
    /// Show its tags
    #[arg(long)]
    tags: bool,
    /// Show the virtual packages that it provides
    #[arg(long)]
    virtuals: bool,
    #[command(flatten)]
    package: OnePackage,
}

#[derive(clap::Args)]
pub struct OnePackage {
    /// A package, perhaps with constraints, such as: hdf5@1.14 +mpi
    #[arg(value_name = "SPEC", required = true)]
    words: Vec<String>,
}

impl OnePackage {
    pub fn spec(&self) -> Result<Spec> {
        one_spec(&self.words)
    }
}

pub fn run(args: Args, context: &mut Context) -> Result<()> {
    let spec = args.package.spec()?;
    let sections = Sections {
        versions: args.all || !args.no_versions,
        variants: args.all || !args.no_variants,
        dependencies: args.all || !args.no_dependencies,
        maintainers: args.all || args.maintainers,
        namespace: args.all || args.namespace,
        detection: args.all || args.detectable,
        tags: args.all || args.tags,
        virtuals: args.all || args.virtuals,
        constraints: args.all,
        by_condition: args.by_when,
    };
    terminal::print(describe(&*browse::recipe(context, &spec)?, &spec, &sections))
}
