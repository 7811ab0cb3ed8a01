//! CMake and CTest.

use super::*;

const LISTS: &str = "cmake_minimum_required(VERSION 3.19)\nproject(kiln C)\nenable_testing()\n\
    add_executable(kiln kiln.c)\ninstall(TARGETS kiln)\nadd_test(NAME [[fires (hot)]] COMMAND kiln)\n\
    add_test(NAME cracks COMMAND sh -c [[echo in pieces; false]])\nadd_test(NAME hangs COMMAND sleep 100)\n\
    add_test(NAME off COMMAND false)\nset_tests_properties(off PROPERTIES DISABLED ON)\n";
pub const FILES: [(&str, &str); 2] =
    [("CMakeLists.txt", LISTS), ("kiln.c", "#include <stdio.h>\nint main(void) { printf(\"42\"); return 0; }\n")];

/// `kiln` has a recipe of either kind, whose source is [`FILES`].
pub fn develop_and_test(site: &Site) {
    let manifest = |skip: &str| format!("spack:\n  specs: [kiln]\n  tests: {{kiln: {{timeout: 3, skip: [{skip}]}}}}\n");
    site.write("env/spack.yaml", manifest(""));
    site.ok(&inside("develop kiln@1.0"));
    let install = inside("install --test root --log-file r.xml");
    assert_contains(&site.fails(&install), &["2 of 3 tests failed: cracks, hangs", "Timeout"]);
    let expected = "fires (hot): passed, cracks: failure, hangs: failure, off: skipped, install: failure";
    assert_eq!(cases(&site.path("r.xml")).join(", "), expected);
    assert_contains(&read(site, "r.xml"), &["in pieces"]);

    site.write("env/spack.yaml", manifest("cracks|hangs") + "  develop: {kiln: {spec: kiln@1.0}}\n");
    site.ok(&install);
    let expected = "cracks: skipped, hangs: skipped, fires (hot): passed, off: skipped, install: passed";
    assert_eq!(cases(&site.path("r.xml")).join(", "), expected);

    edit(site, "env/kiln/kiln.c", "42", "43");
    site.ok(&install);
    assert_eq!(kiln_says(site), "43");
    assert!(!site.ok(&inside("logs kiln")).contains("Configuring done"));
    assert_eq!(site.ok(&inside("location -c kiln")).trim(), site.path("env/kiln").to_str().unwrap());
    assert_eq!(fs::read_dir(site.path("env/kiln")).unwrap().count(), FILES.len());
}

#[test]
#[ignore = "needs cmake"]
fn ctest_runs_for_a_toml_recipe() {
    let site = Site::new();
    let (url, sha256) = site.tarball("kiln-1.0", &FILES);
    let source = format!("url = {url:?}\nversions = {{ version = '1.0', sha256 = {sha256:?} }}");
    site.recipe("kiln", &format!("{source}\nlanguages = 'c'\nbuild_system = 'cmake'"));
    develop_and_test(&site);
}
