//! `install` and `fetch`, with real compilers and make.

mod command;
mod environment;
mod needs_tools;
mod scheduling;
mod sources;
mod stopping;
mod systems;
mod wrapper;

use std::fs;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use crate::support::Site;

/// Adds version 1.0 of a package with `files` as its source. `rest` is the rest of the recipe.
pub fn package(site: &Site, name: &str, files: &[(&str, &str)], rest: &str) {
    let (url, sha256) = site.tarball(&format!("{name}-1.0"), files);
    site.recipe(name, &format!("url = {url:?}\nversions = [{{ version = \"1.0\", sha256 = {sha256:?} }}]\n{rest}"));
}

/// Adds a package that has only a script, in which `$SITE` is the site's directory.
pub fn scripted(site: &Site, name: &str, rest: &str, script: &str) {
    let script = format!("SITE={:?}\n{script}", site.path(""));
    site.recipe(name, &format!("versions = [\"1.0\"]\n{rest}\nscript = '''\n{script}\n'''\n"));
}

/// Adds `clay`, a shared library whose `clay()` gives 42.
pub fn clay(site: &Site) {
    let makefile = "all:\n\t$(CC) -shared -fPIC clay.c -o libclay.so\n\
        install:\n\tinstall -D libclay.so $(PREFIX)/lib/libclay.so\n\tinstall -D clay.h $(PREFIX)/include/clay.h\n";
    let files = [("Makefile", makefile), ("clay.c", "int clay(void) { return 42; }"), ("clay.h", "int clay(void);")];
    package(site, "clay", &files, "languages = 'c'\nbuild_system = 'make'\narguments = 'PREFIX={prefix}'");
}

pub const USES_CLAY: &str =
    "#include <stdio.h>\n#include <clay.h>\nint main(void) { printf(\"%d\", clay()); return 0; }\n";

/// Runs `install`, and gives the last root's prefix.
#[track_caller]
pub fn install(site: &Site, arguments: &[&str]) -> PathBuf {
    let stdout = site.ok(&[&["install"], arguments].concat());
    stdout.lines().last().and_then(|line| line.strip_prefix("[+] ")).expect("a prefix is printed").into()
}

/// The names of the packages that installing `spec` would build, and their prefixes.
#[track_caller]
fn to_build(site: &Site, spec: &str) -> Vec<(String, PathBuf)> {
    let entry = |line: &str| {
        let (label, prefix) = line.strip_prefix("build ").unwrap().split_once(' ').unwrap();
        (label.split('@').next().unwrap().into(), prefix.into())
    };
    site.ok(&["install", "--dry-run", spec]).lines().map(entry).collect()
}

#[track_caller]
fn names_to_build(site: &Site, spec: &str) -> Vec<String> {
    to_build(site, spec).into_iter().map(|(name, _)| name).collect()
}

#[track_caller]
pub fn read(path: impl AsRef<Path>) -> String {
    fs::read_to_string(path).unwrap()
}

/// The stdout of a command that must succeed.
#[track_caller]
pub fn output_of(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{command:?} failed: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

/// What a program prints when it has no environment at all.
#[track_caller]
pub fn run_bare(program: PathBuf) -> String {
    output_of(Command::new(program).env_clear())
}

#[track_caller]
pub fn wait_until(condition: impl Fn() -> bool) {
    let start = Instant::now();
    while !condition() {
        assert!(start.elapsed() < Duration::from_secs(60), "waited in vain");
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// Shell commands that wait for `condition`, and fail if it has not come true in a minute.
pub fn until(condition: &str) -> String {
    format!("n=0; until {condition}; do sleep 0.02; n=$((n + 1)); [ $n -lt 3000 ] || exit 1; done")
}

/// Whatever runs the tests may be ignoring SIGINT, and children inherit that.
pub fn interruptible(command: &mut Command) -> &mut Command {
    // SAFETY: signal is safe to call after a fork.
    unsafe {
        command.pre_exec(|| {
            libc::signal(libc::SIGINT, libc::SIG_DFL);
            Ok(())
        })
    }
}
