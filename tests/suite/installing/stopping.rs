//! Installs that are interrupted or killed.

use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Stdio};

use rustix::process::{Pid, Signal, kill_process, kill_process_group};

use super::*;
use crate::support::server::{Quirk, Server};
use crate::support::{assert_contains, sha256, tarball};

/// Writes a file, and then, unless `$SITE/go` exists, waits for a grandchild that has left the process group.
fn slow_package(site: &Site, trap: &str) {
    site.write("grandchild", format!("{trap}\necho $$ > \"$1/pid.new\"; mv \"$1/pid.new\" \"$1/pid\"; exec sleep 60"));
    let script =
        "touch \"$PREFIX/file\"; [ -e \"$SITE/go\" ] || { (setsid sh \"$SITE/grandchild\" \"$SITE\" &); sleep 60; }";
    scripted(site, "slow", "", script);
}

/// Starts an install as a shell starts a job, and keeps its stderr in the file `stderr`.
fn start(site: &Site, spec: &str) -> Child {
    let mut command = site.command(&["install", spec]);
    command.process_group(0).stdout(Stdio::null()).stderr(fs::File::create(site.path("stderr")).unwrap());
    interruptible(&mut command).spawn().unwrap()
}

fn grandchild_is_alive(site: &Site) -> bool {
    let stat = fs::read_to_string(format!("/proc/{}/stat", read(site.path("pid")).trim()));
    stat.is_ok_and(|stat| !stat.contains(") Z "))
}

#[test]
fn a_signal_stops_every_descendant_and_records_nothing() {
    for (signal, trap) in [(Signal::INT, ""), (Signal::TERM, "trap '' TERM")] {
        let site = Site::new();
        slow_package(&site, trap);
        let mut installer = start(&site, "slow");
        wait_until(|| site.path("pid").exists());
        // Ctrl-C reaches the whole group, and `kill` only the installer.
        let send = if signal == Signal::INT { kill_process_group } else { kill_process };
        send(Pid::from_child(&installer), signal).unwrap();
        assert_eq!(installer.wait().unwrap().signal(), Some(signal.as_raw()));
        assert!(!grandchild_is_alive(&site));
        assert_contains(&read(site.path("stderr")), &["interrupted"]);
        let [(_, prefix)] = &to_build(&site, "slow")[..] else { panic!("it was recorded") };
        assert!(!prefix.exists());
    }
}

#[test]
fn a_stalled_download_does_not_hold_up_a_signal() {
    let (site, server) = (Site::new(), Server::start());
    let bytes = tarball("kiln", &[("a", "")]);
    let url = server.serve("/kiln.tar.gz", &bytes);
    server.misbehave("/kiln.tar.gz", (0..9).map(|_| Quirk::StallAfter(1)));
    site.recipe(
        "kiln",
        &format!("versions = [{{ version = '1', url = {url:?}, sha256 = {:?} }}]\nscript = 'true'", sha256(bytes)),
    );
    let mut installer = start(&site, "kiln");
    // The first request only checks that the file is there.
    wait_until(|| server.requests().len() == 2);
    kill_process(Pid::from_child(&installer), Signal::TERM).unwrap();
    assert_eq!(installer.wait().unwrap().signal(), Some(libc::SIGTERM));
    assert_eq!(server.requests().len(), 2);
}

#[test]
fn fail_fast_stops_the_other_builds() {
    let site = Site::new();
    slow_package(&site, "");
    scripted(&site, "bad", "", &format!("{}; false", until("[ -e \"$SITE/pid\" ]")));
    let stderr = site.fails(&["install", "-j2", "--fail-fast", "slow", "bad"]);
    assert_contains(&stderr, &["failed: bad@1.0", "not built: slow"]);
    assert!(!grandchild_is_alive(&site));
    assert!(!to_build(&site, "slow")[0].1.exists());
}

#[test]
fn a_killed_install_leaves_nothing_to_clean_up() {
    let site = Site::new();
    let script = format!(
        "if [ -e \"$SITE/started\" ]; then touch \"$PREFIX/whole\"; exit; fi\n\
         touch \"$PREFIX/half\" \"$SITE/started\"; {}; touch \"$PREFIX/late\"",
        until("[ -e \"$SITE/go\" ]")
    );
    scripted(&site, "kiln", "", &script);
    let mut killed = start(&site, "kiln");
    wait_until(|| site.path("started").exists());
    killed.kill().unwrap();
    killed.wait().unwrap();
    assert!(!site.ok(&["find"]).contains("kiln"));

    // The script outlives the installer, and holds the lock for as long as it can write.
    let mut second = start(&site, "kiln");
    wait_until(|| read(site.path("stderr")).contains("waiting"));
    site.write("go", "");
    assert!(second.wait().unwrap().success());
    let prefix = install(&site, &["kiln"]);
    assert_eq!(["half", "late", "whole"].map(|name| prefix.join(name).exists()), [false, false, true]);
}

#[test]
fn a_reindex_does_not_take_a_half_prefix_for_a_package() {
    let site = Site::new();
    let script = "touch \"$PREFIX/file\"; [ -e \"$SITE/go\" ] || { touch \"$SITE/started\"; sleep 60; }";
    scripted(&site, "kiln", "", script);
    let mut killed = start(&site, "kiln");
    wait_until(|| site.path("started").exists());
    kill_process_group(Pid::from_child(&killed), Signal::KILL).unwrap();
    killed.wait().unwrap();
    site.ok(&["reindex"]);
    assert!(!site.ok(&["find"]).contains("kiln"));
    site.write("go", "");
    install(&site, &["kiln"]);
    assert_contains(&site.ok(&["find"]), &["kiln"]);
}
