//! `verify` and `sbom`.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use serde_json::{Value, json};

use super::{installed, is_whole, pottery, words};
use crate::support::{Site, assert_contains, prefix};

#[test]
fn every_kind_of_damage_is_found_and_repaired() {
    let site = pottery();
    site.ok(&["install", "kiln", "shelf"]);
    site.ok(&["verify"]);
    let (before, asked_for, clay) =
        (installed(&site), site.ok(&["find", "-xH"]), prefix(&site, "clay").join("share/clay"));
    fs::write(clay.join("1"), "whale\n").unwrap();
    fs::remove_file(clay.join("2")).unwrap();
    fs::set_permissions(clay.join("3"), PermissionsExt::from_mode(0o600)).unwrap();
    symlink("1", clay.join("new")).unwrap();
    fs::create_dir(clay.join("__pycache__")).unwrap();
    fs::remove_dir_all(prefix(&site, "glaze")).unwrap();
    fs::remove_file(prefix(&site, "kiln").join(".spack/manifest.json")).unwrap();
    let database = rusqlite::Connection::open(site.path("home/store/.rpm-spack/store.db")).unwrap();
    database.execute("DELETE FROM packages WHERE name = 'shelf'", []).unwrap();

    let run = site.run(&["verify"]);
    let faults = [
        "1 has changed",
        "2 is missing",
        "3 has another mode",
        "new was added",
        "is gone",
        "cannot be checked",
        "is not in the database",
    ];
    assert_contains(&run.stdout, &faults);
    assert_eq!((run.status, run.stdout.lines().count()), (1, faults.len() + 3), "{}", run.stdout);
    let report: Value = serde_json::from_str(&site.run(&words("verify manifest --json clay wheel")).stdout).unwrap();
    assert_eq!((&report["examined"], report["packages"][0]["files"].as_array().unwrap().len()), (&json!(2), 4));

    site.write("builds", "");
    site.ok(&["verify", "--repair"]);
    assert_eq!(fs::read_to_string(site.path("builds")).unwrap(), "clay\nglaze\nkiln\n");
    assert_eq!((installed(&site), site.ok(&["find", "-xH"])), (before, asked_for));
}

#[test]
fn a_repair_takes_what_it_can_from_a_cache() {
    let site = pottery();
    for line in ["install glaze", "buildcache push -u ./cache glaze", "mirror add --unsigned near ./cache"] {
        site.ok(&words(line));
    }
    fs::remove_dir_all(prefix(&site, "clay").join("share")).unwrap();
    site.write("builds", "");
    site.ok(&["verify", "--repair"]);
    assert!(is_whole("clay", &prefix(&site, "clay")));
    assert_eq!(fs::read_to_string(site.path("builds")).unwrap(), "");
}

#[test]
fn a_missing_library_is_found() {
    let site = Site::new();
    let library = site.path("libgone.so").display().to_string();
    let script = format!(
        "echo \"int main(void) {{ return 0; }}\" > a.c; cc -shared a.c -o {library}; cc a.c -Wl,--no-as-needed {library} -o $PREFIX/kiln"
    );
    site.recipe("kiln", &format!("versions = ['1']\nscript = '{script}'"));
    site.ok(&["install", "kiln"]);
    site.ok(&["verify"]);
    fs::remove_file(&library).unwrap();
    assert_contains(&site.run(&["verify"]).stdout, &["libgone.so is not found", "/kiln needs it"]);
    site.ok(&["verify", "manifest"]);
}

#[test]
fn a_bill_of_materials_has_sources_licences_and_edges_and_no_secret() {
    let site = pottery();
    let source = |url| {
        format!("url = '{url}'\nversions = [{{ version = '1', sha256 = '{}' }}]\nscript = 'true'", "a".repeat(64))
    };
    site.recipe(
        "oven",
        &format!(
            "license = 'MIT OR Apache-2.0'\ndepends = ['brick', {{ spec = 'shelf', type = 'build' }}]\n{}",
            source("https://example.org/oven-1.tar.gz")
        ),
    );
    let about = "license = 'ours'\nhomepage = 'https://me:secret@example.org'";
    site.recipe("brick", &format!("{about}\n{}", source("https://me:secret@example.org/brick-1.tar.gz")));
    let text = site.ok(&["sbom", "oven"]);
    assert!(!text.contains("secret"));
    let bill: Value = serde_json::from_str(&text).unwrap();
    let named = |name: &str| bill["packages"].as_array().unwrap().iter().find(|it| it["name"] == name).unwrap();
    let (oven, brick) = (named("oven"), named("brick"));
    assert_eq!(
        [&oven["licenseDeclared"], &oven["downloadLocation"]],
        ["MIT OR Apache-2.0", "https://example.org/oven-1.tar.gz"]
    );
    assert_eq!(
        [&brick["licenseDeclared"], &brick["licenseComments"], &brick["checksums"][0]["algorithm"]],
        ["NOASSERTION", "ours", "SHA256"]
    );
    for (from, kind, to) in
        [(&bill, "DESCRIBES", oven), (oven, "DEPENDS_ON", brick), (named("shelf"), "BUILD_DEPENDENCY_OF", oven)]
    {
        let edge =
            json!({"spdxElementId": from["SPDXID"], "relationshipType": kind, "relatedSpdxElement": to["SPDXID"]});
        assert!(bill["relationships"].as_array().unwrap().contains(&edge), "{edge}");
    }
    let of_environment: Value = serde_json::from_str(&site.ok(&words("-e ./env sbom"))).unwrap();
    assert_eq!(of_environment["packages"].as_array().unwrap().len(), 4);
}

#[test]
fn a_prefix_with_damaged_records_says_how_to_get_it_back() {
    let site = pottery();
    site.ok(&["install", "clay", "shelf"]);
    fs::write(prefix(&site, "clay").join(".spack/spec.json"), "{").unwrap();
    fs::write(prefix(&site, "shelf").join(".spack/install.json"), "{").unwrap();
    assert_contains(&site.run(&["reindex"]).stderr, &["install it again"]);
    assert_contains(&site.fails(&["install", "shelf"]), &["if that file is damaged, remove"]);
}

#[test]
fn verify_gives_real_file_names_and_refuses_a_mistyped_package() {
    let site = pottery();
    site.ok(&["install", "clay"]);
    assert_contains(&site.fails(&["verify", "clay", "klin"]), &["no installed package matches klin"]);
    for name in ["50% grès", "two\nlines"] {
        fs::write(prefix(&site, "clay").join(name), "").unwrap();
    }
    assert_contains(&site.run(&["verify"]).stdout, &["/50% grès was added", "/two%0Alines was added"]);
}

#[test]
fn a_repair_that_lacks_a_recipe_says_how_to_mend_the_rest() {
    let site = pottery();
    site.ok(&["install", "clay", "shelf"]);
    fs::remove_dir_all(prefix(&site, "shelf").join("share")).unwrap();
    fs::remove_file(site.path("site/recipes/shelf.toml")).unwrap();
    assert_contains(&site.fails(&["verify", "--repair"]), &["cannot repair", "--repair SPEC"]);
}

#[test]
fn emptying_an_environment_that_others_need_gives_a_next_step() {
    let site = pottery();
    site.write("env/spack.yaml", "spack: {specs: [clay]}");
    site.ok(&words("-e ./env install"));
    site.ok(&["install", "glaze"]);
    assert_contains(&site.fails(&words("-e ./env uninstall -ay")), &["glaze", "--force"]);
}

#[test]
fn a_prefix_that_was_deleted_by_hand_is_installed_again() {
    let site = pottery();
    site.ok(&["install", "glaze"]);
    fs::remove_dir_all(prefix(&site, "clay")).unwrap();
    site.ok(&["install", "glaze"]);
    site.ok(&["verify"]);
}

#[test]
fn a_build_may_leave_its_prefix_read_only() {
    use std::os::unix::fs::PermissionsExt;

    let site = pottery();
    site.recipe("urn", "versions = ['1']\nscript = 'mkdir $PREFIX/bin; chmod 555 $PREFIX'");
    site.ok(&["install", "urn"]);
    assert_eq!(prefix(&site, "urn").metadata().unwrap().permissions().mode() & 0o200, 0o200);
}
