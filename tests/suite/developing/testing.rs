//! `install --test`, `test run`, and patterns in the configure log.

use super::*;

fn checked(site: &Site, name: &str, check: &str, rest: &str) {
    made(site, name, &[("Makefile", &format!("all:\ninstall:\n\ttouch $(PREFIX)/done\n{check}"))], rest);
}

#[test]
fn make_check_runs_for_roots_or_for_all() {
    let site = Site::new();
    checked(&site, "clay", "check:\n\t@printf 'cracked <&> \\001\\377\\n'; false\n", "");
    checked(&site, "kiln", "test:\n\tprobe\n", "depends = ['clay', { spec = 'probe', type = 'test' }]");
    site.recipe("probe", "versions = '1.0'\nscript = 'install -D /bin/true $PREFIX/bin/probe'");
    assert!(!site.ok(&["spec", "kiln"]).contains("probe"));
    let said = site.fails(&["install", "--test", "all", "--log-file", "all.xml", "kiln"]);
    assert_contains(&said, &["1 of 1 tests failed: make check", "cracked"]);
    let outcomes = cases(&site.path("all.xml")).into_iter().sorted().collect_vec();
    assert_eq!(outcomes, ["install: failure", "install: passed", "install: skipped", "make check: failure"]);
    assert_contains(&site.fails(&["find", "clay"]), &["no installed package"]);

    let again = ["install", "--test", "root", "--log-format", "junit", "kiln"];
    site.ok(&again);
    assert_eq!(cases(&site.path("junit.xml")), ["install: passed", "make test: passed", "install: passed"]);
    site.ok(&again);
    assert_eq!(cases(&site.path("junit.xml")), ["install: skipped"]);
    site.fails(&["install", "--log-format", "junit", "no-such-package"]);
    assert_eq!(cases(&site.path("junit.xml")), ["install: failure"]);
}

#[test]
fn installed_packages_are_tested_with_exclusions_and_timeouts() {
    let site = Site::new();
    let recipe = "versions = '1.0'\nvariants = { name = 'gas', default = false }\ntest_timeout = 3\n\
        script = 'install -D /bin/echo $PREFIX/bin/kiln'\nskip_tests = { value = '^burn', when = '~gas' }\n\
        tests = [{ name = 'speaks', script = 'test $(kiln hot) = hot' }, { name = 'burns', script = 'false' },\n\
        { name = 'hangs', script = 'sleep 100; true' }]";
    site.recipe("kiln", recipe);
    assert_contains(&site.fails(&["test", "run"]), &["no installed package"]);
    site.ok(&["install", "kiln"]);
    assert_contains(&site.fails(&["test", "run", "--log-file", "r.xml"]), &["limit of 3 s"]);
    assert_eq!(cases(&site.path("r.xml")), ["speaks: passed", "burns: skipped", "hangs: failure", "test run: failure"]);
    site.write("home/config/tests.yaml", "tests:\n  kiln~gas: {skip: hangs}\n  kiln+gas: {skip: speaks}\n");
    assert_contains(&site.run(&["test", "run", "kiln"]).stderr, &["1 passed, 2 skipped", "tests.yaml:2"]);
    site.fails(&["test", "run", "kiln", "clay"]);
    site.write("home/config/tests.yaml", "tests:\n  all: {skip: '('}\n");
    assert_contains(&site.fails(&["test", "run"]), &["tests.yaml:2", "not valid"]);
}

#[test]
fn a_package_py_runs_its_own_tests() {
    let site = Site::new();
    let body = "install_time_test_callbacks = ['check_it']\n\
        def install(self, spec, prefix):\n    touch(prefix.done); cache_extra_test_sources(self, 'sample')\n\
        @run_after('install')\ndef ask(self): execute_install_time_tests(self.builder)\n\
        def check_it(self): assert self.run_tests\n\
        def test_a_hangs(self): which('sleep')('100')\n\
        def test_files(self): assert open(self.test_suite.current_test_cache_dir.sample).read() == 'clay'\n\
        def test_parts(self):\n    for name in 'ab':\n        with test_part(self, 'test_' + name, ''): assert name == 'b'\n\
        def test_skips(self): raise SkipTest('no GPU')";
    hosted(&site, "kiln", &[("sample", "clay")], body);
    site.ok(&["install", "--test", "root", "--log-file", "r.xml", "kiln"]);
    assert_eq!(cases(&site.path("r.xml")), ["check_it: passed", "install: passed"]);
    assert_contains(&site.fails(&["test", "run", "--timeout", "3", "--log-file", "r.xml"]), &["package.py:"]);
    let expected = "test_a_hangs: failure, test_files: passed, test_a: failure, test_b: passed, test_parts: failure, \
        test_skips: skipped, test run: failure";
    assert_eq!(cases(&site.path("r.xml")).join(", "), expected);
}

#[test]
fn a_pattern_in_the_configure_log_fails_the_build() {
    let site = Site::new();
    let files = [("configure", "#!/bin/sh\necho '-- Could NOT find Vulkan'\n"), ("Makefile", "all:\ninstall:\n")];
    let (url, sha256) = site.tarball("clay-1.0", &files);
    let source = format!("url = {url:?}\nversions = {{ version = '1.0', sha256 = {sha256:?} }}");
    let rest = "build_system = 'autotools'\nafter_install = 'touch $PREFIX/done'\n\
        variants = { name = 'strict', default = false }\nfail_configure_on = { value = 'could not find', when = '+strict' }";
    site.recipe("clay", &format!("{source}\n{rest}"));
    site.ok(&["install", "clay"]);
    assert_contains(&site.fails(&["install", "clay+strict"]), &["clay.toml:6", "Could NOT find Vulkan"]);

    let body = "phases = ['configure', 'install']\ndef configure(self, spec, prefix): configure()\n\
        def install(self, spec, prefix): touch(prefix.done)";
    hosted(&site, "kiln", &files, body);
    let manifest =
        "spack:\n  specs: [kiln]\n  develop: {kiln: {spec: kiln@1.0}}\n  tests: {all: {fail_configure_on: vulkan}}\n";
    site.write("env/spack.yaml", manifest);
    for _ in 0..2 {
        assert_contains(&site.fails(&inside("install")), &["spack.yaml:4", "Could NOT find Vulkan"]);
    }
}
