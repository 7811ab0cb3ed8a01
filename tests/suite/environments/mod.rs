//! Environments, through the real binary.

mod importing;
mod locking;
mod manifests;
mod safe_change;
mod shells;
mod views;

use std::process::Command;

use crate::support::{Site, inside, read};

/// Adds a package whose program `bin/NAME` prints its name and version.
fn tool(site: &Site, name: &str, versions: &[&str], rest: &str) {
    let script = format!(
        "mkdir -p $PREFIX/bin\nprintf '#!/bin/sh\\necho {name} %s\\n' $VERSION > $PREFIX/bin/{name}\n\
         chmod +x $PREFIX/bin/{name}"
    );
    site.recipe(name, &format!("versions = {versions:?}\n{rest}\nscript = '''\n{script}\n'''\n"));
}

const KILN: &str = "depends = ['clay']\nvariants = [{ name = 'glaze', default = false }]";

/// A site with `kiln`, which needs `clay`, and `wheel`, and an environment in `env` with this under `spack:`.
fn pottery(manifest: &str) -> Site {
    let site = Site::new();
    tool(&site, "clay", &["2.0", "1.0"], "");
    tool(&site, "kiln", &["2.0", "1.0"], KILN);
    tool(&site, "wheel", &["1.0"], "");
    write_manifest(&site, manifest);
    site
}

fn write_manifest(site: &Site, manifest: &str) {
    site.write("env/spack.yaml", format!("spack:\n{}\n", textwrap::indent(manifest, "  ")));
}

#[track_caller]
fn ok(site: &Site, command: &str) -> String {
    site.ok(&inside(command))
}

#[track_caller]
fn fails(site: &Site, command: &str) -> String {
    site.fails(&inside(command))
}

/// The solved roots in order, such as `kiln@2.0~glaze`.
#[track_caller]
fn roots(site: &Site) -> Vec<String> {
    let listed = ok(site, "spec --format {name}{@version}{variants}");
    itertools::sorted(listed.lines().filter_map(|line| line.split(' ').next()).map(String::from)).collect()
}

/// What a program in the usual view prints.
#[track_caller]
fn from_view(site: &Site, program: &str) -> String {
    let output = Command::new(site.path("env/.spack-env/view/bin").join(program)).env_clear().output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap().trim().into()
}
