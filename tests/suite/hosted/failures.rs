//! A recipe that does not load is reported at its own line, and stops nothing else.

use super::*;
use crate::support::assert_contains;

#[test]
fn each_kind_of_fault_names_the_line() {
    let cases = [
        ("syntax", "version('1') oops", "SyntaxError"),
        ("raises", "x = {}['glaze']", "KeyError: 'glaze'"),
        ("unnamed", "depends_on('+shared')", "`+shared` does not name a package"),
        ("spec", "depends_on('clay@@1')", "clay@@1"),
        ("condition", "conflicts('+a', when='@3:1')", "the range `3:1` is empty"),
        ("types", "depends_on('clay', type='biuld')", "`biuld` is not a dependency type"),
        ("itself", "depends_on('itself')", "cannot depend on itself"),
        ("keyword", "version('1', sha265='aa')", "no argument `sha265`"),
        ("default", "variant('v')", "needs a default"),
        ("patch", "patch('gone.patch')", "gone.patch"),
        ("exits", "import sys; sys.exit(3)", "exit(3)"),
        ("missing", "x = macos_version()", "does not implement `macos_version`"),
        ("imports", "from spack_repo.builtin.build_systems import cmake", "rpm-spack repo add spack"),
        ("crashes", "os.kill(os.getpid(), 11)", "Python ended unexpectedly"),
    ];
    let site = Site::new();
    repository(&site, "lab");
    for (name, line, _) in cases {
        write_recipe(&site, &format!("lab/{name}"), "Package", &format!("depends_on('stray')\n{line}"));
    }
    write_recipe(&site, "lab/zinc", "Package", "print('=1\\n', flush=True)\nversion('1')");
    let added = site.run(&["repo", "add", "lab"]);
    assert_eq!((added.status, added.stdout.as_str()), (0, ""), "{}", added.stderr);
    for (name, _, cause) in cases {
        let error = failure(&site, name);
        assert_contains(
            &error,
            &[&format!("packages/{name}/package.py:5: the recipe for {name} does not load"), cause],
        );
        assert_contains(&added.stderr, &[&error]);
        assert!(!error.contains("recipe_host"), "{error}");
    }
    let zinc = recipe(&site, "zinc");
    assert_eq!((zinc.releases.len(), zinc.dependencies.len()), (1, 0));
}

#[test]
fn a_recipe_that_hangs_is_given_up_on_until_an_update() {
    let site = Site::new();
    repository(&site, "lab");
    let stuck = site.write("stuck", "");
    write_recipe(&site, "lab/kiln", "Package", &format!("version('1')\nwhile os.path.exists({stuck:?}): pass"));
    write_recipe(&site, "lab/zinc", "Package", "version('2')");
    assert!(
        site.command(&["repo", "add", "lab"]).env("RPM_SPACK_RECIPE_TIMEOUT", "4").output().unwrap().status.success()
    );
    assert_contains(&failure(&site, "kiln"), &["kiln/package.py:5", "still running after 4 s", "repo update"]);
    assert_eq!(versions(&site, "zinc"), "2");
    fs::remove_file(stuck).unwrap();
    site.ok(&["repo", "update"]);
    assert_eq!(versions(&site, "kiln"), "1");
}

#[test]
fn a_fault_in_an_imported_file_is_placed_there_and_mending_it_is_seen() {
    let site = lab();
    write_recipe(&site, "lab/kiln", "OvenPackage", "version('1')");
    site.write("lab/packages/zinc/package.py", "from spack.package import *\nclass Zink(Package): pass\n");
    site.write("lab/packages/ends/package.py", "import os\nos._exit(0)\n");
    edit(&site, "lab/build_systems/oven.py", "build_system(", "build_sistem(");
    assert_contains(&failure(&site, "kiln"), &["oven.py:4: ", "build_sistem", "reached from", "kiln/package.py:2"]);
    assert_contains(&failure(&site, "zinc"), &["zinc/package.py: ", "class called Zinc"]);
    assert_contains(&failure(&site, "ends"), &["ends/package.py: ", "ended unexpectedly"]);
    edit(&site, "lab/build_systems/oven.py", "build_sistem(", "build_system(");
    assert_eq!(versions(&site, "kiln"), "1");
}

#[test]
fn a_missing_python_is_no_fault_of_the_recipes() {
    let site = Site::new();
    repository(&site, "lab");
    write_recipe(&site, "lab/kiln", "Package", "version('1')");
    for python in ["/no/such/python", "false"] {
        let output = site.command(&["repo", "add", "lab"]).env("RPM_SPACK_PYTHON", python).output().unwrap();
        assert_eq!(output.status.code(), Some(1));
        assert_contains(&String::from_utf8_lossy(&output.stderr), &[python, "RPM_SPACK_PYTHON"]);
    }
    site.ok(&["repo", "add", "lab"]);
    assert_eq!(versions(&site, "kiln"), "1");
}

#[test]
fn a_recipe_that_keeps_asking_is_given_up_on() {
    let site = Site::new();
    repository(&site, "lab");
    write_recipe(&site, "lab/kiln", "Package", "version('1')\nwhile Spec('clay@1').satisfies('@1'): pass");
    let added = site.command(&["repo", "add", "lab"]).env("RPM_SPACK_RECIPE_TIMEOUT", "2").output().unwrap();
    assert!(added.status.success());
    assert_contains(&failure(&site, "kiln"), &["still running after 2 s"]);
}

#[test]
fn a_directory_that_is_not_utf8_is_no_fault_of_the_recipes() {
    use std::os::unix::ffi::OsStrExt;

    let site = lab();
    let odd = site.path(std::ffi::OsStr::from_bytes(b"caf\xe9"));
    fs::create_dir(&odd).unwrap();
    let (url, sha256) = site.tarball("kiln-1", &[("clay", "")]);
    let body = format!("libraries = ['libkiln']\nurl = {url:?}\nversion('1', sha256={sha256:?})");
    write_recipe(&site, "lab/kiln", "Package", &body);
    let fetched = site.command(&["fetch", "kiln"]).current_dir(&odd).output().unwrap();
    let searched = site.command(&["external", "find", "kiln", "-p"]).arg(&odd).output().unwrap();
    for output in [fetched, searched] {
        let said = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.success() && !said.contains("Python ended"), "{said}");
    }
}
