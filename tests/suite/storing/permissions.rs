//! `packages:NAME:permissions`

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use rpm_spack::config::Config;
use rpm_spack::event::Silent;
use rpm_spack::sys::dirs::Dirs;
use rustix::process::{getegid, geteuid, getgroups};

use crate::support::{Site, assert_contains};

/// A group that we may give files to, and that they would not get anyway, if there is one.
fn other_group() -> u32 {
    let other = getgroups().unwrap().into_iter().find(|group| *group != getegid());
    if geteuid().is_root() { 4242 } else { other.unwrap_or(getegid()).as_raw() }
}

fn site_with(permissions: &str) -> Site {
    let site = Site::new();
    let script = "mkdir $PREFIX/bin; echo 'int main() {}' > $PREFIX/a.c; $CC $PREFIX/a.c -o $PREFIX/bin/kiln
        stat -c %a $PREFIX > $PREFIX/during; ln -s /etc/passwd $PREFIX/link";
    site.recipe("kiln", &format!("versions = ['1.0']\nlanguages = 'c'\nscript = '''\n{script}\n'''"));
    site.write("home/config/packages.yaml", format!("packages:\n  {permissions}\n"));
    site
}

fn run_with_umask(site: &Site, umask: &str, arguments: &str) {
    let mut shell = Command::new("sh");
    shell.args(["-c", &format!("umask {umask}; exec \"$0\" {arguments}"), env!("CARGO_BIN_EXE_rpm-spack")]);
    let output = shell.env("RPM_SPACK_HOME", site.path("home")).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}

fn mode_and_group(path: &Path) -> (String, u32) {
    let about = fs::symlink_metadata(path).unwrap();
    (format!("{:o}", about.mode() & 0o7777), about.gid())
}

fn kiln(site: &Site) -> PathBuf {
    site.ok(&["location", "-i", "kiln"]).trim().into()
}

#[test]
fn all_of_the_store_gets_the_group_and_modes_whatever_the_umask() {
    let group = other_group();
    let site = site_with(&format!("all:\n    permissions: {{write: group, group: {group}}}"));
    for arguments in ["install --only dependencies kiln", "install kiln gcc", "install -y --overwrite kiln", "reindex"]
    {
        run_with_umask(&site, "077", arguments);
    }
    for entry in walkdir::WalkDir::new(site.path("home/store")) {
        let path = entry.unwrap().into_path();
        let wanted = match path.file_name().unwrap().to_str().unwrap() {
            _ if path.is_symlink() => "777",
            _ if path.is_dir() => "2775",
            "kiln" | "rpm-spack" => "775",
            _ => "664",
        };
        assert_eq!(mode_and_group(&path), (wanted.into(), group), "{}", path.display());
    }
}

#[test]
fn the_modules_of_an_install_get_the_group_and_modes_whatever_the_umask() {
    let group = other_group();
    let site = site_with(&format!("all:\n    permissions: {{write: group, group: {group}}}"));
    let roots = "roots: {tcl: ../../shared/tcl, lmod: ../../shared/lmod}";
    site.write("home/config/modules.yaml", format!("modules: {{default: {{enable: [tcl, lmod], {roots}}}}}"));
    run_with_umask(&site, "077", "install kiln");
    let mut modules = 0;
    for entry in walkdir::WalkDir::new(site.path("shared")) {
        let path = entry.unwrap().into_path();
        let wanted = if path.is_dir() { "2775" } else { "664" };
        assert_eq!(mode_and_group(&path), (wanted.into(), group), "{}", path.display());
        modules += usize::from(path.parent().unwrap().ends_with("kiln"));
    }
    assert_eq!(modules, 2);
}

#[test]
fn a_restricted_package_is_never_open_and_closes_nothing_else() {
    let group = other_group();
    let site = site_with(&format!("kiln:\n    permissions: {{read: group, group: {group}}}"));
    run_with_umask(&site, "022", "install --keep-stage kiln");
    let prefix = kiln(&site);
    assert_eq!(fs::read_to_string(prefix.join("during")).unwrap(), "2750\n");
    assert_eq!(mode_and_group(&prefix.join(".spack/install.json")), ("640".into(), group));
    assert_eq!(mode_and_group(prefix.parent().unwrap()).0, "755");
    assert_eq!(mode_and_group(Path::new(site.ok(&["location", "-s", "kiln"]).trim())).0, "700");

    let permissions = Config::load(&Dirs::under(site.path("home")), &[], &[], &Silent).unwrap().general.permissions;
    let drafts = permissions.shared.private_directory(&site.path("cache/drafts")).unwrap();
    assert_eq!(mode_and_group(&drafts).0, "700");
    fs::write(drafts.join("kiln"), "licensed").unwrap();
    permissions.publish("kiln", &drafts.join("kiln"), &site.path("cache/ab/kiln.tar")).unwrap();
    assert_eq!(mode_and_group(&site.path("cache/ab/kiln.tar")), ("640".into(), group));
}

#[test]
fn a_licensed_source_is_private_in_the_cache() {
    let group = other_group();
    let site = site_with(&format!("kiln:\n    permissions: {{read: group, group: {group}}}"));
    let (url, sha256) = site.tarball("kiln-1.0", &[("secret", "licensed")]);
    let versions = format!("versions = [{{ version = '1.0', sha256 = '{sha256}' }}]");
    site.recipe("kiln", &format!("url = '{url}'\n{versions}\nscript = 'cp secret $PREFIX'"));
    run_with_umask(&site, "022", "install kiln");
    let cache = walkdir::WalkDir::new(site.path("home/cache/sources")).into_iter().map(|it| it.unwrap().into_path());
    let archives = cache.filter(|path| path.is_file() && path.metadata().unwrap().len() > 0);
    assert_eq!(archives.map(|path| mode_and_group(&path)).collect::<Vec<_>>(), [("640".into(), group)]);
}

#[test]
fn wrong_permissions_are_refused_before_anything_is_written() {
    let site = site_with("all:\n    permissions: {group: no-such-potters}");
    assert_contains(&site.fails(&["install", "kiln"]), &["packages.yaml:3", "no group `no-such-potters`"]);
    assert!(!site.path("home/store").exists());
    let site = site_with("kiln:\n    permissions: {read: user, write: group}");
    assert_contains(&site.fails(&["find"]), &["packages.yaml:3", "more users could write `kiln`"]);
}

#[test]
fn prefixes_of_every_size_are_committed_whole() {
    for count in [100, 600] {
        let site = site_with("all:\n    permissions: {read: user}");
        site.recipe("kiln", &format!("versions = ['1.0']\nscript = 'cd $PREFIX; touch $(seq -f tile%g {count})'"));
        run_with_umask(&site, "000", "install kiln");
        assert_eq!(mode_and_group(&kiln(&site).join(format!("tile{count}"))).0, "600");
        let manifest = fs::read_to_string(kiln(&site).join(".spack/manifest.json")).unwrap();
        assert_eq!(manifest.matches("\"tile").count(), count);
    }
}

#[test]
fn padding_lengthens_prefixes_and_survives_a_reindex() {
    let site = site_with("{}");
    site.ok(&["config", "add", "config:install_tree:padded_length:600"]);
    site.ok(&["install", "kiln"]);
    site.ok(&["reindex"]);
    assert_eq!(kiln(&site).ancestors().nth(2).unwrap().as_os_str().len(), 600);
}
