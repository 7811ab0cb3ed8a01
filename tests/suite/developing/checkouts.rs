//! `develop`, `undevelop` and `dev-build`.

use super::*;

#[test]
fn branches_are_cloned_and_the_lockfile_follows() {
    let site = pottery();
    CLAY.iter().for_each(|(name, text)| drop(site.write(&format!("upstream/{name}"), text)));
    let script = "git init -q -b main && git add . && git commit -qm one && git checkout -qb next && \
        sed -i s/40/70/ clay.c && git commit -qam two && git checkout -q main";
    let script = format!("git() {{ command git -c user.name=n -c user.email=n@example.org \"$@\"; }}; {script}");
    output_of(Command::new("sh").args(["-c", &script]).current_dir(site.path("upstream")));
    let branch = format!("git = {:?}\nversions = [{{ version = 'develop', branch = 'next' }}, ", site.path("upstream"));
    edit(&site, "site/recipes/clay.toml", "versions = [", &branch);
    site.ok(&inside("concretize"));
    let plain = read(&site, "env/rpm-spack.lock");

    site.ok(&inside("develop clay"));
    assert_contains(&read(&site, "env/rpm-spack.lock"), &["dev_path"]);
    site.ok(&inside("undevelop clay"));
    assert_eq!(read(&site, "env/rpm-spack.lock"), plain);
    assert_contains(&site.fails(&inside("undevelop clay")), &["clay is not developed"]);

    site.ok(&inside("develop --path work/clay clay@develop"));
    let log = output_of(Command::new("git").args(["log", "--format=%s"]).current_dir(site.path("env/work/clay")));
    assert_eq!(log, "two\none\n");

    // A fresh copy of the environment gets its own clone.
    fs::remove_dir_all(site.path("env/work")).unwrap();
    edit(&site, "env/spack.yaml", "work/clay", "elsewhere");
    assert_contains(&site.fails(&inside("install --locked")), &["`develop` have changed"]);
    built_by(&site, "install");
    assert!(site.path("env/elsewhere/.git").is_dir());
    assert_eq!(kiln_says(&site), "72");
}

#[test]
fn bad_requests_change_nothing() {
    let site = pottery();
    let manifest = read(&site, "env/spack.yaml");
    assert_contains(&site.fails(&["develop", "clay"]), &["needs an environment"]);
    assert_contains(&site.fails(&inside("develop clai")), &["did you mean clay"]);
    assert_contains(&site.fails(&inside("develop --no-clone clay")), &["not a directory"]);
    assert_contains(&site.fails(&inside("develop wheel")), &["no source to clone"]);
    assert_contains(&site.fails(&inside("develop --force --path . clay")), &["holds the environment"]);
    assert_eq!(read(&site, "env/spack.yaml"), manifest);
    site.write("env/clay/mine", "");
    site.ok(&inside("develop clay"));
    assert!(site.path("env/clay/mine").exists() && !site.path("env/clay/clay.c").exists());
}

#[test]
fn dev_build_stops_where_it_is_told_and_goes_on_from_there() {
    let site = pottery();
    KILN.iter().for_each(|(name, text)| drop(site.write(&format!("work, mine/{name}"), text)));
    let command = |more: &[&'static str]| [&["dev-build", "-d", "work, mine"], more, &["kiln@1.1"]].concat();
    assert_contains(&site.fails(&command(&["-i"])), &["not installed", "clay"]);
    assert_contains(&site.fails(&command(&["-u", "bake"])), &["no phase `bake`", "configure, build, install"]);
    site.ok(&command(&["--before", "install"]));
    assert_contains(&site.fails(&["find", "kiln"]), &["no installed package"]);
    assert_eq!(compiled(&site), ["clay.c", "kiln.c", "other.c"]);
    let prefix = site.ok(&command(&[]));
    assert!(compiled(&site).is_empty());
    assert_eq!(output_of(&mut Command::new(Path::new(prefix[4..].trim()).join("bin/kiln"))), "42");
    assert_contains(&site.ok(&command(&["--drop-in", "ls"])), &["kiln.d"]);
}

#[test]
fn a_source_goes_where_a_link_leads() {
    let site = pottery();
    std::os::unix::fs::symlink(site.path("scratch"), site.path("env/clay")).unwrap();
    assert_contains(&site.fails(&inside("develop clay")), &["leads nowhere"]);
    fs::create_dir(site.path("scratch")).unwrap();
    site.ok(&inside("develop clay"));
    assert!(site.path("env/clay").is_symlink() && site.path("scratch/clay.c").exists());
}

#[test]
fn a_link_out_of_the_checkout_works_in_the_copy_however_it_is_spelled() {
    let site = Site::new();
    site.recipe("wheel", "versions = '1.0'\nscript = 'cp spoke $PREFIX'");
    site.write("shared", "");
    site.write("work/sub/file", "");
    std::os::unix::fs::symlink("sub/../../shared", site.path("work/spoke")).unwrap();
    site.ok(&["dev-build", "-d", "work", "wheel@1.0"]);
}
