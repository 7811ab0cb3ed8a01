//! Building from checkouts, and running packages' tests.

mod catalogue;
mod checkouts;
mod incremental;
mod needs_tools;
mod testing;

use std::fs;
use std::path::Path;
use std::process::Command;

use itertools::Itertools;

use crate::installing::output_of;
use crate::support::{Site, assert_contains, edit, inside, read};

/// Each compile is noted in `$(CALLS)`, a file outside the source.
const CLAY: [(&str, &str); 4] = [
    (
        "Makefile",
        "libclay.so: clay.o other.o\n\t$(CC) -shared $^ -o $@\n\
         %.o: %.c clay.h\n\t@echo $< >> $(CALLS)\n\t$(CC) -fPIC $(DEFINES) -c $<\n\
         install:\n\tinstall -D libclay.so $(PREFIX)/lib/libclay.so\n\tinstall -D clay.h $(PREFIX)/include/clay.h\n",
    ),
    ("clay.c", "int clay(void) { return 40; }\n"),
    ("other.c", "int other;\n"),
    ("clay.h", "int clay(void);\n#define MORE 2\n"),
];

const KILN: [(&str, &str); 2] = [
    (
        "Makefile",
        "kiln: kiln.c\n\t@echo $< >> $(CALLS)\n\t$(CC) -MD kiln.c -lclay -o kiln\n-include kiln.d\n\
         install:\n\tinstall -D kiln $(PREFIX)/bin/kiln\n",
    ),
    ("kiln.c", "#include <stdio.h>\n#include <clay.h>\nint main(void) { printf(\"%d\", clay() + MORE); return 0; }\n"),
];

/// Adds version 1.0 of a package in C that make builds.
fn made(site: &Site, name: &str, files: &[(&str, &str)], rest: &str) {
    let (url, sha256) = site.tarball(&format!("{name}-1.0"), files);
    let source = format!("url = {url:?}\nversions = [{{ version = '1.0', sha256 = {sha256:?} }}]");
    let arguments = format!("arguments = ['PREFIX={{prefix}}', 'CALLS={}']", site.path("calls").display());
    site.recipe(name, &format!("{source}\nlanguages = 'c'\nbuild_system = 'make'\n{arguments}\n{rest}"));
}

/// Adds version 1.0 of a package whose recipe is a `package.py`. `body` is the rest of its class.
fn hosted(site: &Site, name: &str, files: &[(&str, &str)], body: &str) {
    let (url, sha256) = site.tarball(&format!("{name}-1.0"), files);
    let class = name[..1].to_uppercase() + &name[1..];
    let head = format!("from spack.package import *\nCALLS = {:?}\nclass {class}(Package):\n", site.path("calls"));
    let body = format!("url = {url:?}\nversion('1.0', sha256={sha256:?})\ndepends_on('gmake', type='build')\n{body}");
    site.write(&format!("lab/packages/{name}/package.py"), head + &textwrap::indent(&body, "    "));
    site.write("lab/repo.yaml", "repo:\n  namespace: lab\n  api: v2.2\n");
    site.write("home/config/repos.yaml", format!("repos:\n  lab: {}\n", site.path("lab").display()));
}

/// `kiln`, which needs `clay`, and `wheel`, which needs neither, in an environment that is installed nowhere yet.
fn pottery() -> Site {
    let site = Site::new();
    made(&site, "clay", &CLAY, "");
    made(&site, "kiln", &KILN, "depends = 'clay'");
    site.recipe("wheel", "versions = '1.0'\nscript = 'touch $PREFIX/wheel'");
    site.write("env/spack.yaml", "spack:\n  specs: [kiln, wheel]\n");
    site
}

/// Runs a command in the environment, and gives the names of the packages that it installed.
#[track_caller]
fn built_by(site: &Site, command: &str) -> Vec<String> {
    let run = site.run(&inside(command));
    assert_eq!(run.status, 0, "{}", run.stderr);
    let names = run.stderr.lines().filter_map(|line| line.strip_prefix("[+] ")?.split('@').next());
    names.map(String::from).sorted().collect()
}

/// What has been compiled since the last call.
fn compiled(site: &Site) -> Vec<String> {
    let calls = fs::read_to_string(site.path("calls")).unwrap_or_default();
    site.write("calls", "");
    calls.lines().map(String::from).sorted().collect()
}

#[track_caller]
fn kiln_says(site: &Site) -> String {
    output_of(Command::new(site.path("env/.spack-env/view/bin/kiln")).env_clear())
}

/// Each case of a JUnit report as `name: outcome`, read by Python's XML parser.
#[track_caller]
fn cases(report: &Path) -> Vec<String> {
    let script = "import sys, xml.etree.ElementTree as tree\n\
        for suite in tree.parse(sys.argv[1]).getroot():\n\
        \x20   assert int(suite.get('failures')) == len(suite.findall('*/failure'))\n\
        \x20   for case in suite: print(case.get('name') + ':', case[0].tag if len(case) else 'passed')";
    output_of(Command::new("python3").args(["-c", script]).arg(report)).lines().map(String::from).collect()
}
