//! Building `package.py` recipes, with a build system of our own that is shaped like the catalogue's.

mod api;
mod build_env;
mod builders;
mod environment;
mod failures;
mod field_faults;
mod mixing;
mod sources;

use std::fs;
use std::path::Path;
use std::process::Command;

use itertools::Itertools;

use crate::installing::{install, read, run_bare};
use crate::support::Site;

const OVEN: &str = r#"from spack.package import *

class OvenPackage(PackageBase):
    build_system("oven")
    depends_on("gmake", type="build")

@register_builder("oven")
class OvenBuilder(BuilderWithDefaults):
    phases = ("bake", "install")
    package_methods = ("configure_args",)
    package_attributes = ("targets",)
    targets = []

    def configure_args(self):
        return [f"PREFIX={self.prefix}"]

    def bake(self, pkg, spec, prefix):
        pkg.module.make(*self.configure_args(), *self.targets)

    def install(self, pkg, spec, prefix):
        pkg.module.make("install", *self.configure_args())
"#;

/// A site with the machine's make, the empty `package.py` repository `lab`, and an empty TOML one.
fn lab() -> Site {
    let site = Site::new();
    site.write("lab/repo.yaml", "repo:\n  namespace: lab\n  api: v2.2\n");
    site.write("lab/build_systems/oven.py", OVEN);
    site.write("site/repo.toml", "namespace = \"site\"\n");
    fs::create_dir_all(site.path("lab/packages")).unwrap();
    fs::create_dir_all(site.path("site/recipes")).unwrap();
    site.write(
        "home/config/repos.toml",
        format!("[repos]\nlab = {:?}\nsite = {:?}\n", site.path("lab"), site.path("site")),
    );
    site.ok(&["external", "find", "gmake"]);
    site
}

/// Adds version 1.0 of a package with `files` as its source, or with none. `body` starts on line 6.
fn package(site: &Site, name: &str, base: &str, files: &[(&str, &str)], body: &str) {
    let source = match files {
        [] => "has_code = False\n    version('1.0')".into(),
        _ => {
            let (url, sha256) = site.tarball(&format!("{name}-1.0"), files);
            format!("url = {url:?}\n    version('1.0', sha256={sha256:?})")
        }
    };
    let imports = "from spack.package import *; from spack_repo.lab.build_systems.oven import *";
    let class = name[..1].to_uppercase() + &name[1..];
    let body = body.trim_matches('\n').lines().map(|line| format!("    {line}\n")).join("");
    let text =
        format!("import os; SITE = {:?}\n{imports}\nclass {class}({base}):\n    {source}\n{body}", site.path(""));
    site.write(&format!("lab/packages/{name}/package.py"), text);
}

/// Adds a package with no source, whose `install` is `steps`. With no `rest` they start on line 7.
fn scripted(site: &Site, name: &str, rest: &str, steps: &str) {
    let steps = steps.trim_matches('\n').lines().map(|line| format!("    {line}\n")).join("");
    let body = format!("{}\ndef install(self, spec, prefix):\n{steps}    touch(prefix.done)", rest.trim_matches('\n'));
    package(site, name, "Package", &[], &body);
}

fn toml_package(site: &Site, name: &str, text: &str) {
    site.write(&format!("site/recipes/{name}.toml"), text);
}

const CLAY: [(&str, &str); 3] = [
    (
        "Makefile",
        "all:\n\t$(CC) -shared -fPIC clay.c -o libclay.so\ninstall:\n\
         \tinstall -D libclay.so $(PREFIX)/$(LIB)/libclay.so\n\tinstall -D clay.h $(PREFIX)/include/clay.h\nLIB = lib\n",
    ),
    ("clay.c", "int clay(void) { return 42; }\n"),
    ("clay.h", "int clay(void);\n"),
];

const KILN: [(&str, &str); 2] = [
    ("Makefile", "all:\n\t$(CC) kiln.c -lclay -o kiln\ninstall:\n\tinstall -D kiln $(PREFIX)/bin/kiln\n"),
    ("kiln.c", "#include <stdio.h>\n#include <clay.h>\nint main(void) { printf(\"%d\", clay()); return 0; }\n"),
];

const IN_C: &str = "depends_on('c', type='build')";
