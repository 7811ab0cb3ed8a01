//! Input that is small and stands for something without bound.

use std::io::Write;
use std::os::unix::process::CommandExt;

use itertools::Itertools;
use rustix::process::{Resource, Rlimit, setrlimit};

use crate::support::{Site, assert_contains, sha256};

/// What a command says as it refuses, with half a gigabyte of memory and twenty seconds of CPU time.
#[track_caller]
fn refusal(site: &Site, arguments: &[&str]) -> String {
    let mut command = site.command(arguments);
    let limit = |resource, most| setrlimit(resource, Rlimit { current: Some(most), maximum: Some(most) });
    // SAFETY: the closure only makes system calls.
    unsafe { command.pre_exec(move || Ok(limit(Resource::Data, 512 << 20).and(limit(Resource::Cpu, 20))?)) };
    let output = command.output().unwrap();
    let said = String::from_utf8_lossy(&output.stderr).into_owned();
    assert!(matches!(output.status.code(), Some(1 | 2)), "{}: {said:.2000}", output.status);
    said
}

#[test]
fn manifests_that_expand_without_bound_are_refused() {
    let aliases = (1..40).map(|n| format!("  - l{n}: &a{n} [*a{0}, *a{0}]\n", n - 1)).join("");
    let references = (1..30).map(|n| format!("  - l{n}: [$l{0}, $l{0}]\n", n - 1)).join("");
    let row = format!("[{}]", (0..10).map(|n| format!("+v{n}")).join(", "));
    let manifests = [
        (format!("definitions:\n  - l0: &a0 [lua]\n{aliases}"), "aliases expand to more than"),
        (format!("specs: [$l29]\n  definitions:\n  - l0: [lua]\n{references}"), "expand to more than"),
        (format!("specs: [{{matrix: [[lua], {}]}}]", vec![row; 30].join(", ")), "expand to more than"),
        (format!("specs: {}", "[".repeat(100_000)), "spack.yaml:2"),
        (format!("specs: ['lua {}']", "^[when=%[when=".repeat(4000)), "spack.yaml:2"),
        (format!("specs: [lua{}]", "+a".repeat(100_000)), "over the limit"),
        (format!("#{}", "x".repeat(17 << 20)), "16 MiB"),
    ];
    let site = Site::new();
    for (manifest, expected) in manifests {
        site.write("env/spack.yaml", format!("spack:\n  {manifest}\n"));
        assert_contains(&refusal(&site, &["-e", "./env", "concretize"]), &[expected]);
    }
    site.recipe("kiln", &format!("versions = {}", "[".repeat(100_000)));
    assert_contains(&refusal(&site, &["spec", "kiln"]), &["kiln.toml:1"]);
}

#[test]
fn archives_that_expand_without_bound_are_refused() {
    let site = Site::new();
    let megabyte = zstd::encode_all(&vec![b'a'; 1 << 20][..], 1).unwrap();
    for (kind, expected) in
        [(tar::EntryType::Regular, "200 times its own size"), (tar::EntryType::GNULongName, "more than 1 MiB")]
    {
        let mut header = tar::Header::new_gnu();
        header.set_path("huge").unwrap();
        header.set_entry_type(kind);
        header.set_size(4 << 30);
        header.set_cksum();
        let mut archive = zstd::encode_all(&header.as_bytes()[..], 1).unwrap();
        (0..4096).for_each(|_| archive.write_all(&megabyte).unwrap());
        let (path, sha256) = (site.write("kiln-1.tar.zst", &archive), sha256(&archive));
        let source =
            format!("url = 'file://{}'\nversions = [{{ version = '1', sha256 = '{sha256}' }}]", path.display());
        site.recipe("kiln", &format!("{source}\nscript = 'true'"));
        assert_contains(&refusal(&site, &["install", "kiln"]), &["cannot unpack", expected]);
    }
}

#[test]
fn only_the_end_of_a_tests_output_is_read() {
    let site = Site::new();
    let tests = "tests = [{ name = 'talks', script = 'truncate -s 1G /dev/stdout; echo; echo cracked; false' }]";
    site.recipe("kiln", &format!("versions = '1'\nscript = 'touch $PREFIX/done'\n{tests}"));
    site.ok(&["install", "kiln"]);
    assert_contains(&refusal(&site, &["test", "run", "kiln"]), &["| cracked", "1 of 1 tests failed"]);
}

#[test]
fn a_recipe_with_too_many_versions_is_refused() {
    let site = Site::new();
    site.recipe("kiln", &format!("versions = {:?}", (0..60_000).map(|it| it.to_string()).collect::<Vec<_>>()));
    assert_contains(&refusal(&site, &["spec", "kiln"]), &["kiln.toml:1", "at most 10000 versions"]);
}
