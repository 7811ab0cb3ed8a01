//! `install --slurm`

mod cluster;

use std::fs;
use std::process::{Command, Stdio};

use itertools::Itertools;
use rustix::process::{Pid, Signal, kill_process};

use super::*;
use crate::installing::{interruptible, package, run_bare, wait_until};
use cluster::Cluster;

/// Whether it succeeded, and its stderr.
fn outcome(command: &mut Command) -> (bool, String) {
    let output = command.output().unwrap();
    (output.status.success(), String::from_utf8(output.stderr).unwrap())
}

/// A binary tree of 30 C packages. `p0` is a program that prints the sum of their numbers.
fn stack(site: &Site) {
    for number in 0..30 {
        let below =
            [2 * number + 1, 2 * number + 2].into_iter().filter(|&it| it < 30).map(|it| format!("p{it}")).collect_vec();
        let each = |pattern: &str| below.iter().map(|name| pattern.replace('@', name)).join("");
        let main =
            if number == 0 { "int printf(const char *, ...); int main(void) { printf(\"%d\", p0()); }" } else { "" };
        let source =
            format!("{} int p{number}(void) {{ return {number}{}; }} {main}", each("int @(void);"), each(" + @()"));
        let product =
            if number == 0 { "$PREFIX/p0".into() } else { format!("$PREFIX/lib/libp{number}.so -shared -fPIC") };
        let (here, libraries) = (site.path("").display().to_string(), each(" -l@"));
        let script = format!(
            "test ! -e {here}/break-p{number}; mkdir -p $PREFIX/lib; $CC p.c -o {product}{libraries}
            echo p{number} $SLURMD_NODENAME >>{here}/built"
        );
        let recipe = format!("languages = 'c'\ndepends = {below:?}\nscript = '''{script}'''");
        package(site, &format!("p{number}"), &[("p.c", &source)], &recipe);
    }
}

#[test]
#[ignore = "needs Slurm and munge, as root"]
fn a_stack_builds_on_both_nodes_and_a_failure_stops_only_its_dependents() {
    let cluster = Cluster::start();
    let site = &cluster.site;
    stack(site);
    site.write("home/config/slurm.toml", "[slurm]\ncores = 2\ntime = '0:30:00'\ngroup_time = 1\n");
    let fault = site.write("break-p17", "");
    let (succeeded, stderr) = outcome(&mut cluster.install(&["p0"]));
    assert!(!succeeded);
    assert_contains(
        &stderr,
        &["5 of 30 packages were not installed", "failed: p17@1.0", "ended with status 1", "running on n"],
    );
    let skipped = stderr.split_once("not built: ").unwrap().1.lines().next().unwrap();
    assert_eq!(skipped.split(' ').sorted().join(" "), "p0 p1 p3 p8");
    let built = read(site.path("built"));
    assert_eq!(built.lines().count(), 25);
    assert_contains(&built, &[" n1\n", " n2\n"]);
    let jobs = cluster.ask("squeue -h -t all").lines().count();
    assert!((5..=15).contains(&jobs), "{jobs} jobs");

    fs::remove_file(fault).unwrap();
    let (succeeded, stderr) = outcome(&mut cluster.install(&["p0"]));
    assert!(succeeded, "{stderr}");
    assert_eq!(read(site.path("built")).lines().count(), 30);
    assert_eq!(run_bare(install(site, &["p0"]).join("p0")), "435");
    assert_eq!(site.ok(&["find", "-x", "--format", "{name}"]), "p0\n");
}

#[test]
#[ignore = "needs Slurm and munge, as root"]
fn jobs_ask_for_what_is_set_or_recorded_and_are_cancelled_or_taken_up() {
    let cluster = Cluster::start();
    let site = &cluster.site;
    scripted(site, "vat", "", &format!("echo $SLURM_JOB_ID >>$SITE/begun; {}; {DONE}", until("[ -e $SITE/go ]")));
    scripted(site, "cup", "depends = ['vat']", DONE);
    scripted(site, "lid", "depends = ['cup']", DONE);
    remember(site, "cup", 1200, 1 << 30);
    let settings = "slurm: {cores: 2, account: potters, memory: 1G, packages: {vat: {partition: second, cores: 1, time: 7, memory: 300}}}";
    site.write("home/config/slurm.yaml", settings);
    let start = |count: usize| {
        let call =
            interruptible(&mut cluster.install(&["lid"])).stderr(Stdio::piped()).stdout(Stdio::null()).spawn().unwrap();
        wait_until(|| fs::read_to_string(site.path("begun")).is_ok_and(|it| it.lines().count() == count));
        wait_until(|| cluster.ask("squeue -h").lines().count() == 3);
        call
    };
    let mut call = start(1);
    let requests = cluster.ask("squeue -h -S i -o %P,%a,%l,%C,%m");
    assert_eq!(requests, "second,potters,7:00,1,300M\nmain,potters,1:10:00,2,2G\nmain,potters,UNLIMITED,2,1G\n");
    kill_process(Pid::from_child(&call), Signal::INT).unwrap();
    assert!(!call.wait().unwrap().success());
    wait_until(|| cluster.ask("squeue -h -t all -o %T") == "CANCELLED\n".repeat(3));
    assert_eq!(site.ok(&["find", "--format", "{name}"]), "");

    // A call that is killed cancels nothing.
    let mut call = start(2);
    call.kill().and_then(|()| call.wait()).unwrap();
    let mut call = start(2);
    let mut stderr = std::io::BufRead::lines(std::io::BufReader::new(call.stderr.take().unwrap())).map(Result::unwrap);
    assert!(stderr.any(|line| line.contains("following the jobs of an earlier call")));
    site.write("go", "");
    assert_contains(&stderr.join("\n"), &["lid@1.0", "installed by job"]);
    assert!(call.wait().unwrap().success());
    assert_eq!(cluster.ask("squeue -h -t all").lines().count(), 6);
}

#[test]
#[ignore = "needs Slurm and munge, as root"]
fn a_job_looks_in_the_store_for_its_dependencies() {
    let cluster = Cluster::start();
    let site = &cluster.site;
    scripted(site, "vat", "", &format!("touch $SITE/begun; {}; {DONE}", until("[ -e $SITE/go ]")));
    scripted(site, "cup", "depends = ['vat']", &format!("touch $SITE/wrong; {DONE}"));
    scripted(site, "jug", "", DONE);
    site.write("home/config/slurm.yaml", "slurm: {group_time: 0, packages: {jug: {partition: absent}}}");
    let (succeeded, stderr) = outcome(&mut cluster.install(&["jug"]));
    assert!(!succeeded);
    assert_contains(&stderr, &["sbatch failed", "invalid partition", "`slurm` section"]);

    let mut call = cluster.install(&["cup"]).stderr(Stdio::null()).spawn().unwrap();
    wait_until(|| site.path("begun").exists() && cluster.ask("squeue -h").lines().count() == 2);
    call.kill().and_then(|()| call.wait()).unwrap();
    cluster.ask(&format!("scancel {}", cluster.ask("squeue -h -t running -o %i").trim()));
    wait_until(|| cluster.ask("squeue -h -t all -S i -o %T") == "CANCELLED\nFAILED\n");
    let logs = glob::glob(site.path("home/store/.rpm-spack/slurm/*/*/1.log").to_str().unwrap()).unwrap();
    assert_contains(&logs.flatten().map(read).join(""), &["these dependencies are not installed: vat@1.0"]);
    assert!(!site.path("wrong").exists());
}

#[test]
#[ignore = "needs Slurm and munge, as root"]
fn cached_packages_mix_with_builds_and_jobs_push_what_they_build() {
    let cluster = Cluster::start();
    let site = &cluster.site;
    for (name, rest) in [("vat", ""), ("cup", "depends = ['vat']"), ("lid", "depends = ['cup']")] {
        scripted(site, name, rest, &format!("echo {name} >>$SITE/built; {DONE}"));
    }
    install(site, &["lid"]);
    site.ok(&["mirror", "add", "--unsigned", "--autopush", "shelf", "shelf"]);
    site.ok(&["buildcache", "push", "--only", "package", "shelf", "vat", "lid"]);
    site.ok(&["uninstall", "-ay"]);
    site.write("built", "");
    let (succeeded, stderr) = outcome(&mut cluster.install(&["lid"]));
    assert!(succeeded, "{stderr}");
    assert_contains(&stderr, &["installed from shelf", "submitted 1 Slurm job"]);
    assert_eq!(read(site.path("built")), "cup\n");
    site.ok(&["uninstall", "-ay"]);
    install(site, &["--cache-only", "lid"]);
}
