//! Configuration, and the detection of what is on the machine.

mod bad_input;
mod detection;
mod editing;
mod reading;

use std::path::PathBuf;

use rpm_spack::config::Config;
use rpm_spack::event::Silent;
use rpm_spack::sys::dirs::Dirs;

use crate::support::{Site, read};

/// The configuration of `site`, with some of its directories as `-C` and `settings` as `-c`.
#[track_caller]
fn load(site: &Site, scopes: &[&str], settings: &[&str]) -> Config {
    let scopes: Vec<PathBuf> = scopes.iter().map(|scope| site.path(scope)).collect();
    let settings: Vec<String> = settings.iter().map(ToString::to_string).collect();
    Config::load(&Dirs::under(site.path("home")), &scopes, &settings, &Silent).unwrap_or_else(|error| panic!("{error}"))
}
