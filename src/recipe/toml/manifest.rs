//! `repo.toml`, which names a repository and says what can read it.

use std::sync::Arc;

use semver::{Version, VersionReq};

use super::value::{Document, Value};
use crate::diagnostic::Result;
use crate::recipe::check_namespace;
use crate::spec::Name;

/// The recipe format's version. A new key raises the minor number, and a change of meaning the major.
const API: Version = Version::new(1, 0, 0);

/// The namespace that a `repo.toml` declares, if this program meets its requirements.
pub fn namespace_in(file: Arc<str>, text: &str) -> Result<Name> {
    let document = Document::parse(file, text, &["namespace", "rpm_spack", "api"])?;
    let root = document.root()?;
    require(root.get("rpm_spack"), "rpm-spack", &env!("CARGO_PKG_VERSION").parse()?)?;
    require(root.get("api"), "recipe API", &API)?;
    let written = root.need("namespace")?;
    let namespace = written.text()?;
    written.blame(check_namespace(namespace))?;
    Ok(namespace.into())
}

fn require(written: Option<Value>, what: &str, actual: &Version) -> Result<()> {
    let Some(written) = written else { return Ok(()) };
    let wanted: VersionReq = written.parsed().map_err(|error| error.hint("write a requirement such as \">=1.0\""))?;
    if wanted.matches(actual) {
        return Ok(());
    }
    Err(written
        .error(format!("this repository needs {what} {wanted}, and this is {actual}"))
        .hint("use a release of rpm-spack that meets it, or another release of the repository"))
}
