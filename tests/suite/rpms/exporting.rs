use std::fs;

use itertools::Itertools;
use rpm_spack::rpm::repodata::{Listed, packages_in};

use super::formats::unpack;
use super::{Vendor, output_of, read};
use crate::support::assert_contains;

/// `app` links to `answer`, and `tool` only helps to build it.
pub fn site_with_an_application() -> Vendor {
    let vendor = Vendor::new();
    let recipe =
        |name: &str, rest: &str| vendor.site.recipe(name, &format!("versions = '1.0-b'\nlanguages = 'c'\n{rest}"));
    recipe("tool", "script = 'touch $PREFIX/tool'");
    recipe(
        "answer",
        r#"script = 'mkdir $PREFIX/lib; echo "int answer(void) { return 42; }" | $CC -shared -xc - -o $PREFIX/lib/libanswer.so'"#,
    );
    recipe(
        "app",
        r#"description = "Says <42> & stops."
        license = "MIT"
        depends = ["answer", { spec = "tool", type = "build" }]
        script = '''mkdir $PREFIX/bin; cd $PREFIX/bin
        echo 'int answer(void), printf(const char *, ...); int main() { printf("%d", answer()); }' | $CC -xc - -lanswer -o app
        ln app twin; ln -s $PREFIX/bin/app link; printf '#!/bin/sh\nexec %s\n' $PREFIX/bin/app >'a script'; chmod 700 'a script' '''"#,
    );
    vendor
}

fn listed(vendor: &Vendor) -> Vec<Listed> {
    packages_in(vendor.sh("zcat rpms/repodata/*primary.xml.gz").as_bytes()).unwrap()
}

#[test]
fn a_closure_is_packed_for_another_root_with_its_modules_and_requirements() {
    let vendor = site_with_an_application();
    let (site, root) = (&vendor.site, vendor.site.path("a/root/with/a/longer/name/than/the/store"));
    assert_contains(&site.fails(&["rpm", "build", "app"]), &["no key to sign with", "--unsigned"]);
    site.ok(&["gpg", "create", "Site", "site@example.org"]);
    let written = site.ok(&["rpm", "build", "--root", root.to_str().unwrap(), "app"]);
    let [answer, app] = &listed(&vendor)[..] else { panic!("{written}") };
    let requires = app.requires.iter().join(", ");
    assert_contains(
        &requires,
        &[&format!("{} = 1.0_b-1", answer.name), "libc.so.6()(64bit)", "libc.so.6(GLIBC_2.", "/bin/sh"],
    );
    assert!(!requires.contains("libanswer") && !requires.contains("tool"), "{requires}");

    for (number, file) in written.lines().enumerate() {
        unpack(file.as_ref(), &site.path(format!("unpacked{number}"))).unwrap();
    }
    site.ok(&["uninstall", "-y", "--all"]);
    vendor.sh(r#"for part in unpacked*; do cp -a $part$PWD/a .; done"#);
    let prefix = glob::glob(&format!("{}/*/app-*", root.display())).unwrap().next().unwrap().unwrap();
    for program in ["app", "twin", "link", "a script"] {
        assert_eq!(output_of(prefix.join("bin").join(program)), "42");
    }
    assert_eq!(vendor.sh(&format!("cd {}/bin; stat -c '%a %h' 'a script' twin", prefix.display())), "755 1\n755 2\n");
    let module = vendor.sh(&format!("cat {}/modules/tcl/*/app/*", root.display()));
    assert!(module.contains(&format!("{}/bin", prefix.display())) && !module.contains("home/store"), "{module}");
    assert_contains(&module, &["depends-on \"answer/1.0-b"]);

    // What is there already stays listed.
    site.ok(&["rpm", "build", "tool"]);
    assert_eq!(listed(&vendor).len(), 3);
    assert_contains(&read(site.path("rpms/RPM-GPG-KEY")), &["PUBLIC KEY"]);
}

#[test]
fn a_compiled_in_path_with_no_room_stops_the_build_and_writes_nothing() {
    let vendor = Vendor::new();
    let script =
        r#"echo "int puts(const char *); int main() { puts(\"$PREFIX/share\"); }" | $CC -xc - -o $PREFIX/main"#;
    vendor.site.recipe("app", &format!("versions = '1'\nlanguages = 'c'\nscript = '{script}'"));
    let long = format!("/opt/{}", "x".repeat(200));
    assert_contains(
        &vendor.site.fails(&["rpm", "build", "-u", "--root", &long, "app"]),
        &["main has a compiled-in path", "--root"],
    );
    assert_eq!(fs::read_dir(vendor.site.path("rpms")).unwrap().count(), 0);
    vendor.site.ok(&["rpm", "build", "-u", "--root", "/opt/x", "app"]);
}

#[test]
fn neither_padding_nor_compiler_wrappers_reach_the_nodes() {
    let vendor = Vendor::new();
    let script = r#"echo "int puts(const char *); int main() { puts(\"$PREFIX\"); }" | $CC -xc - -o $PREFIX/main
        echo $CC >$PREFIX/compiler"#;
    vendor.site.recipe("app", &format!("versions = '1'\nlanguages = 'c'\nscript = '''{script}'''"));
    let (padding, root) = ("config:install_tree:padded_length:256", format!("/opt/{}", "x".repeat(150)));
    let written = vendor.site.ok(&["-c", padding, "rpm", "build", "-u", "--root", &root, "app"]);
    unpack(written.trim().as_ref(), &vendor.site.path("unpacked")).unwrap();
    let compiler = vendor.sh(&format!("cat unpacked{root}/*/app-*/compiler"));
    assert!(compiler.starts_with('/') && !compiler.contains(".wrappers"), "{compiler}");
}
