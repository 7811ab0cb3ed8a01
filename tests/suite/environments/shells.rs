//! Activation in real shells.

use std::process::Command;

use super::{ok, pottery, tool};
use crate::support::assert_contains;

/// `start` defines the shell function, given the program's path.
fn round_trip(shell: &[&str], start: &str) {
    let site = pottery("specs: [wheel]");
    tool(&site, "wheel", &["1.0"], "run_environment = [{ set = 'SPIN', value = 'it is $fast' }]");
    ok(&site, "install");
    site.ok(&["install", "clay"]);
    let steps = "printenv PATH
rpm-spack env activate -p -d env
wheel
printenv SPIN
rpm-spack find --format '{name}'
rpm-spack env deactivate
env printenv SPIN SPACK_ENV
printenv PATH
rpm-spack -E load clay
clay
";
    let script =
        site.write("script", format!("{}\n{steps}", start.replace("PROGRAM", env!("CARGO_BIN_EXE_rpm-spack"))));
    let mut command = Command::new(shell[0]);
    command.args(&shell[1..]).arg(script).current_dir(site.path("")).env("RPM_SPACK_HOME", site.path("home"));
    let output = command.env("PATH", "/usr/bin:/bin").output().unwrap();
    let (stdout, stderr) = (String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
    let lines: Vec<_> = stdout.lines().collect();
    assert_eq!(lines[1..], ["wheel 1.0", "it is $fast", "wheel", lines[0], "clay 2.0"], "{stderr}");
}

#[test]
fn bash_enters_and_leaves() {
    round_trip(&["bash"], "eval \"$(PROGRAM env shell-init --sh)\"");
}

#[test]
#[ignore = "needs zsh, fish and tcsh"]
fn other_shells_enter_and_leave() {
    round_trip(&["zsh", "-f"], "eval \"$(PROGRAM env shell-init --sh)\"");
    round_trip(&["fish", "--no-config"], "PROGRAM env shell-init --fish | source");
    round_trip(&["tcsh", "-f"], "eval \"`PROGRAM env shell-init --csh`\"");
}

#[test]
fn an_environment_that_is_gone_can_still_be_left() {
    let site = pottery("");
    let run = |arguments: &[&str]| site.command(arguments).env("SPACK_ENV", site.path("gone")).output().unwrap();
    assert_contains(&String::from_utf8_lossy(&run(&["find"]).stderr), &["SPACK_ENV", "deactivate"]);
    assert!(run(&["-E", "find"]).status.success());
    assert_contains(&String::from_utf8_lossy(&run(&["env", "deactivate", "--sh"]).stdout), &["unset SPACK_ENV"]);
    assert_contains(&site.fails(&["env", "activate", "./env"]), &["--sh", "shell-init"]);
}

/// What a script prints in a site where `wheel`, which sets SPIN, is installed in `env`.
fn printed_by(shell: &[&str], script: &str) -> String {
    let site = pottery("specs: [wheel]");
    tool(&site, "wheel", &["1.0"], "run_environment = [{ set = 'SPIN', value = 'fast' }]");
    ok(&site, "install");
    let script = site.write("script", script.replace("PROGRAM", env!("CARGO_BIN_EXE_rpm-spack")));
    let mut command = Command::new(shell[0]);
    command.args(&shell[1..]).arg(script).current_dir(site.path("")).env("RPM_SPACK_HOME", site.path("home"));
    String::from_utf8(command.env("PATH", "/usr/bin:/bin").output().unwrap().stdout).unwrap()
}

#[test]
fn leaving_keeps_the_users_paths_and_no_value_of_ours() {
    let script = r#"eval "$(PROGRAM env shell-init --sh)"
PATH=$(pwd -P)/env/.spack-env/view/bin:$PATH
rpm-spack env activate ./env
rpm-spack load wheel
rpm-spack env deactivate
rpm-spack unload
wheel
echo ${SPIN-unset}
"#;
    assert_eq!(printed_by(&["bash"], script), "wheel 1.0\nunset\n");
}

#[test]
#[ignore = "needs tcsh"]
fn tcsh_sees_a_command_fail() {
    let script = "eval \"`PROGRAM env shell-init --csh`\"
rpm-spack load clay || echo one
rpm-spack -e absent find || echo two
rpm-spack load wheel && echo three
";
    assert_eq!(printed_by(&["tcsh", "-f"], script), "one\ntwo\nthree\n");
}

#[test]
fn odd_directories_are_quoted_or_refused() {
    let site = pottery("");
    let made = site.run(&["env", "create", "./a b:c"]);
    assert_contains(&(made.stdout + &made.stderr), &["env activate '"]);
    assert_contains(&site.fails(&["env", "activate", "--sh", "./a b:c"]), &["colon", "--without-view"]);
}
