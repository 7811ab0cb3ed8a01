//! Many packages at once.

use super::*;
use crate::support::assert_contains;

/// The most jobs that ran at once, from a file with a `+` for each start and a `-` for each end.
fn peak(site: &Site) -> i32 {
    let counts = read(site.path("jobs")).lines().map(|line| if line == "+" { 1 } else { -1 }).collect::<Vec<_>>();
    (0..=counts.len()).map(|end| counts[..end].iter().sum()).max().unwrap()
}

/// Packages of four jobs each, none of which ends before `together` have started.
fn crowd(site: &Site, names: &[&str], together: usize, rest: &str) {
    let jobs = site.path("jobs").display().to_string();
    let job = format!(
        "echo + >> {jobs}; {}; sleep 0.1; echo - >> {jobs}",
        until(&format!("[ $(wc -l < {jobs}) -ge {together} ]"))
    );
    let makefile = "all: a b c d\na b c d:\n\tsh job\ninstall:\n\ttouch $(PREFIX)/file\n";
    for name in names {
        package(site, name, &[("Makefile", makefile), ("job", &job)], rest);
    }
}

const MAKE: &str = "build_system = 'make'\narguments = 'PREFIX={prefix}'";

#[test]
fn all_builds_share_the_job_limit() {
    for names in [&["a"][..], &["a", "b"], &["a", "b", "c", "d"]] {
        let site = Site::new();
        crowd(&site, names, 3, MAKE);
        install(&site, &[&["-j3"], names].concat());
        assert_eq!(peak(&site), 3);
    }
}

#[test]
fn scripts_that_read_the_job_count_keep_to_the_limit() {
    let site = Site::new();
    crowd(&site, &["a", "b"], 2, "script = 'make -j$JOBS; make install'");
    install(&site, &["-j3", "a", "b"]);
    assert!((2..=3).contains(&peak(&site)));
}

#[test]
fn serial_packages_one_at_a_time_run_one_job() {
    let site = Site::new();
    crowd(&site, &["a", "b"], 1, &format!("serial = true\n{MAKE}"));
    install(&site, &["-j4", "-p1", "a", "b"]);
    assert_eq!(peak(&site), 1);
}

#[test]
fn the_longest_remaining_path_goes_first() {
    let site = Site::new();
    let script = "echo $NAME >> \"$SITE/order\"; touch \"$PREFIX/file\"";
    for (name, depends) in [("base", ""), ("a", "'base'"), ("y", "'z'"), ("z", "'base'"), ("top", "'a', 'y'")] {
        scripted(&site, name, &format!("depends = [{depends}]"), script);
    }
    install(&site, &["-p1", "top"]);
    assert!(read(site.path("order")).starts_with("base\nz\n"));
}

#[test]
fn a_failure_stops_only_its_dependents_and_explains_itself() {
    let site = Site::new();
    let makefile = "all:\n\tseq 1000 1100\n\t-$(CC) -c bad.c\n\tseq 2000 2100\n\tfalse\n";
    let files = [("Makefile", makefile), ("bad.c", "int pot = cracked;\n")];
    package(&site, "bad", &files, "languages = 'c'\nbuild_system = 'make'");
    scripted(&site, "good", "", "touch \"$PREFIX/file\"");
    scripted(&site, "top", "depends = ['bad', 'good']", "touch \"$PREFIX/file\"");
    let stderr = site.fails(&["install", "-p1", "top"]);
    let parts = ["the build phase failed", "'cracked' undeclared", "Error 1", "2 of 3 packages", "not built: top"];
    assert_contains(&stderr, &parts);
    assert!(!stderr.contains("| 1050") && !stderr.contains('\x1b'), "{stderr}");
    let log = stderr.lines().find_map(|line| line.split_once("the whole log is ")).unwrap().1;
    assert_contains(&read(log), &["\n1050\n"]);
    assert_eq!(names_to_build(&site, "top"), ["bad", "top"]);
}

#[test]
fn two_installs_of_one_package_build_it_once() {
    let site = Site::new();
    let script = format!("echo + >> \"$SITE/jobs\"; {}; touch \"$PREFIX/file\"", until("[ -e \"$SITE/go\" ]"));
    scripted(&site, "kiln", "", &script);
    to_build(&site, "kiln");
    let start = |log: &str| {
        let log = fs::File::create(site.path(log)).unwrap();
        site.command(&["install", "kiln"]).stdout(log.try_clone().unwrap()).stderr(log).spawn().unwrap()
    };
    let mut first = start("first");
    wait_until(|| site.path("jobs").exists());
    let mut second = start("second");
    wait_until(|| read(site.path("second")).contains("waiting"));
    site.write("go", "");
    assert!(first.wait().unwrap().success() && second.wait().unwrap().success());
    assert_eq!(read(site.path("jobs")), "+\n");
}

#[test]
fn a_build_inherits_its_own_lock_and_no_other() {
    let site = Site::new();
    let both = until("[ -e \"$SITE/a\" ] && [ -e \"$SITE/b\" ]");
    let rest = format!("before_build = '''SITE={:?}; touch \"$SITE/$NAME\"; {both}'''", site.path(""));
    let script = format!(
        "ls -l /proc/$$/fd > \"$SITE/$NAME.fds\"; {}; cp \"$SITE/$NAME.fds\" \"$PREFIX\"",
        until("[ -e \"$SITE/a.fds\" ] && [ -e \"$SITE/b.fds\" ]")
    );
    for name in ["a", "b"] {
        scripted(&site, name, &rest, &script);
    }
    install(&site, &["-j2", "a", "b"]);
    let [a, b] = ["a.fds", "b.fds"].map(|file| {
        let listing = read(site.path(file));
        listing.lines().filter_map(|line| Some(line.split_once("/locks/")?.1.to_owned())).collect::<Vec<_>>()
    });
    assert!(a.len() == 1 && b.len() == 1 && a != b, "{a:?} {b:?}");
}
