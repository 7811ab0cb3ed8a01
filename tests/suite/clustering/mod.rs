//! What builds have taken, and what is planned from that: on one machine, and on a Slurm cluster.

mod needs_tools;

use serde_json::{Value, json};

use crate::installing::{install, read, scripted, until};
use crate::support::{Site, assert_contains};

const DONE: &str = "mkdir -p $PREFIX; touch $PREFIX/file";

fn usage_file(name: &str) -> String {
    format!("home/store/.rpm-spack/usage/{name}.json")
}

/// As if `name` had been built before, with two jobs.
fn remember(site: &Site, name: &str, seconds: u64, peak_bytes: u64) {
    let build = json!({ "version": "0.9", "hash": "old", "seconds": seconds, "peak_bytes": peak_bytes, "jobs": 2 });
    site.write(&usage_file(name), json!({ "version": 1, "builds": [build] }).to_string());
}

#[test]
fn a_builds_time_and_the_memory_of_all_its_processes_are_recorded() {
    let site = Site::new();
    let hog = "python3 -c 'import os, sys, time
held = b\"x\" * (100 << 20); open(sys.argv[1], \"w\")
while not (os.path.exists(\"a\") and os.path.exists(\"b\")): time.sleep(0.01)
time.sleep(2)'";
    scripted(&site, "vat", "", &format!("{hog} a & {hog} b; wait; {DONE}"));
    scripted(&site, "cup", "", &format!("sleep 1; {DONE}"));
    install(&site, &["-j2", "vat", "cup"]);
    let [vat, cup] = ["vat", "cup"].map(|name| {
        let history: Value = serde_json::from_str(&read(site.path(usage_file(name)))).unwrap();
        assert!(history["builds"][0]["seconds"].as_f64().unwrap() >= 1.0);
        history["builds"][0]["peak_bytes"].as_u64().unwrap() >> 20
    });
    assert!((200..300).contains(&vat) && cup < 20, "{vat} MiB and {cup} MiB");
}

#[test]
fn the_path_that_took_longest_starts_first_and_the_time_left_is_shown() {
    let site = Site::new();
    for (name, below, seconds) in [("a", "gate", 10), ("b", "a", 10), ("z", "b", 10), ("slow", "gate", 600)] {
        scripted(&site, name, &format!("depends = ['{below}']"), &format!("echo {name} >>$SITE/order; {DONE}"));
        remember(&site, name, seconds, 0);
    }
    scripted(&site, "gate", "", DONE);
    let run = site.run(&["install", "-j2", "-p1", "z", "slow"]);
    assert_eq!(read(site.path("order")), "slow\na\nb\nz\n");
    assert_contains(&run.stderr, &["about 10 min 40 s left", "about 30.0 s left"]);
}

#[test]
fn builds_that_would_not_fit_in_memory_together_take_turns() {
    let site = Site::new();
    for name in ["vat", "tub"] {
        scripted(
            &site,
            name,
            "",
            &format!("mkdir $SITE/alone; {}; sleep 0.3; rmdir $SITE/alone; {DONE}", until("[ -e $SITE/beside ]")),
        );
        remember(&site, name, 60, rpm_spack::sys::memory::available() / 10 * 7);
    }
    // A small one may pass the one that has to wait.
    scripted(&site, "cup", "", &format!("{}; touch $SITE/beside; {DONE}", until("[ -e $SITE/alone ]")));
    remember(&site, "cup", 1, 1 << 20);
    site.ok(&["install", "-j2", "vat", "tub", "cup"]);
}
