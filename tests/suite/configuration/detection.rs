//! Finding compilers and tools. Scripts that print a version stand in for all but the machine's own GCC.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;

use super::{load, read};
use crate::support::{Site, assert_contains};

fn programs(site: &Site, directory: &str, names: &[&str], output: &str) {
    for name in names {
        let path = site.write(&format!("{directory}/{name}"), format!("#!/bin/sh\necho '{output}'\n"));
        fs::set_permissions(path, Permissions::from_mode(0o755)).unwrap();
    }
}

fn externals(site: &Site, package: &str) -> Vec<String> {
    let packages = load(site, &[], &[]).packages;
    packages.get(package).iter().flat_map(|package| &package.externals).map(|entry| entry.spec.to_string()).collect()
}

#[test]
fn the_machines_gcc_is_recorded_once() {
    let site = Site::new();
    assert_contains(&site.ok(&["compiler", "find"]), &["gcc@", "languages:='c,c++"]);
    assert_eq!(site.ok(&["compiler", "find"]), "");
    assert_contains(&site.ok(&["compiler", "info", "gcc"]), &["packages.toml:", "cxx: /"]);
}

#[test]
fn compilers_are_grouped_by_version_and_told_apart_by_vendor() {
    let site = Site::new();
    programs(&site, "usr/bin", &["gcc", "gcc-12", "g++-12", "gfortran"], "12.2.0");
    programs(&site, "usr/bin", &["gcc-13"], "13.1.0");
    programs(&site, "usr/bin", &["gcc-ar", "gcc-ar-14"], "14.0.0");
    programs(&site, "usr/bin", &["clang-18", "clang++-18"], "Debian clang version 18.1.8-9\nTarget: x86_64");
    programs(&site, "usr/bin", &["ld.lld-18"], "Debian LLD 18.1.8 (compatible with GNU linkers)");
    programs(&site, "aocc/bin", &["clang", "clang++"], "AMD clang version 17.0.6 (CLANG: AOCC_5.0.0-Build#1377)");
    programs(&site, "rocm/bin", &["amdclang", "clang"], "AMD clang version 18.0.0git (llvm-project roc-6.3.4 25012)");
    programs(&site, "intel/compiler/2025.0/bin", &["icx"], "Intel(R) oneAPI DPC++/C++ Compiler 2025.0.4 (2025.0.4.1)");
    programs(&site, "nv/bin", &["nvc++"], "\nnvc++ 24.7-0 64-bit target on x86-64 Linux");
    site.ok(&["compiler", "add", "usr", "aocc/bin", "rocm", "intel/compiler/2025.0", "nv"]);
    assert_eq!(externals(&site, "gcc"), ["gcc@12.2.0 languages:='c,c++,fortran'", "gcc@13.1.0 languages:=c"]);
    assert_eq!(externals(&site, "llvm"), ["llvm@18.1.8+clang~flang+lld~lldb"]);
    let listed = site.ok(&["compiler", "list"]);
    assert_contains(&listed, &["aocc@5.0.0", "llvm-amdgpu@6.3.4", "intel-oneapi-compilers@2025.0.4", "nvhpc@24.7"]);
    assert_contains(&site.ok(&["compiler", "info", "gcc@12"]), &["usr/bin/gcc\n", "usr/bin/g++-12\n"]);
    assert_contains(
        &site.ok(&["compiler", "info", "oneapi"]),
        &[&format!("prefix: {}\n", site.path("intel").display())],
    );

    assert_contains(&site.fails(&["compiler", "remove", "gcc"]), &["gcc@12.2.0", "gcc@13.1.0", "--all"]);
    site.ok(&["compiler", "remove", "gcc@12"]);
    assert_eq!(externals(&site, "gcc"), ["gcc@13.1.0 languages:=c"]);
    assert_contains(&site.fails(&["compiler", "remove", "gcc@12"]), &["no configured compiler"]);
}

#[test]
fn recipes_say_how_other_packages_are_found() {
    let site = Site::new();
    site.recipe("kiln", "tags = ['hot']\ndetect = { programs = 'kiln', pattern = 'Kiln v(\\S+)' }\n");
    programs(&site, "opt/bin", &["kiln"], "Kiln v2.10");
    programs(&site, "opt/bin", &["make"], "GNU Make 4.3");
    programs(&site, "opt/bin", &["cmake"], "cmake version 3.30.1");
    site.ok(&["external", "find", "-p", "opt", "--exclude", "cmake"]);
    assert_eq!(
        [externals(&site, "gmake"), externals(&site, "cmake"), externals(&site, "kiln")].concat(),
        ["gmake@4.3"]
    );
    site.ok(&["external", "find", "-p", "opt", "-t", "hot", "--not-buildable"]);
    let kiln = &load(&site, &[], &[]).packages["kiln"];
    assert_eq!(kiln.externals[0].spec.to_string(), "kiln@2.10");
    assert_eq!(kiln.externals[0].external.prefix, Some(site.path("opt")));
    assert!(!kiln.buildable.as_ref().unwrap().value);
    assert_contains(&site.ok(&["external", "list"]), &["kiln", "hot"]);
    assert_contains(&site.fails(&["external", "find", "klin"]), &["did you mean kiln?"]);
}

#[test]
fn a_program_that_hangs_is_passed_over() {
    let site = Site::new();
    programs(&site, "opt/bin", &["make", "cmake"], "GNU Make 4.3");
    site.write("opt/bin/cmake", "#!/bin/sh\nexec sleep 600\n");
    let run = site.run(&["external", "find", "-p", "opt"]);
    assert_contains(&run.stderr, &["bin/cmake", "no answer"]);
    assert_eq!(externals(&site, "gmake"), ["gmake@4.3"]);
}

#[test]
fn first_runs_that_race_record_each_compiler_once() {
    let site = Site::new();
    programs(&site, "usr/bin", &["gcc", "g++"], "12.2.0");
    let start = |_| {
        let mut command = site.command(&["spec", "zlib"]);
        command.env("PATH", site.path("usr/bin")).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap()
    };
    let outputs = Vec::from_iter((0..4).map(start)).into_iter().map(|child| child.wait_with_output().unwrap());
    let notes = outputs.inspect(|output| assert!(output.status.success(), "{output:?}"));
    let notes: String = notes.map(|output| String::from_utf8(output.stderr).unwrap()).collect();
    assert_eq!(notes.matches("found gcc@12.2.0").count(), 1, "{notes}");
    assert_eq!(read(&site, "home/config/packages.toml").matches("gcc@").count(), 1);
}

#[test]
fn a_machine_without_a_compiler_is_told_what_to_do() {
    let site = Site::new();
    let output = site.command(&["spec", "zlib"]).env("PATH", site.path("nothing")).output().unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert_contains(&String::from_utf8_lossy(&output.stderr), &["none in PATH", "compiler find"]);
}

#[test]
fn a_prefix_that_would_be_misread_is_not_recorded() {
    let site = Site::new();
    programs(&site, "a$HOME/bin", &["gcc"], "12.2.0");
    assert_contains(&site.run(&["compiler", "find", "a$HOME"]).stderr, &["passing over", "found no compilers"]);
}

#[test]
fn an_old_compiler_can_be_removed_once_it_is_migrated() {
    let site = Site::new();
    site.write("home/config/compilers.yaml", "compilers:\n- compiler: {spec: gcc@9.1.0, paths: {cc: /usr/bin/gcc}}\n");
    assert_contains(&site.fails(&["compiler", "remove", "gcc"]), &["compilers.yaml:2", "config migrate"]);
    site.ok(&["config", "migrate"]);
    site.ok(&["compiler", "remove", "gcc"]);
}
