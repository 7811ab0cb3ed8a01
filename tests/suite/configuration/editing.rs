//! Changing configuration keeps everything else in the file.

use serde_json::json;

use super::{load, read};
use crate::support::{Site, assert_contains};

const YAML: &str = "\
# The site's packages
packages:
    # Tuned by hand
    all:
        target: [zen3]  # the compute nodes
    kiln:
        version:
          - 1.10  # the last good one
          - '1.9'
        buildable: true # for now
";

#[test]
fn yaml_changes_only_where_it_must() {
    let site = Site::new();
    site.write("home/config/packages.yaml", YAML);
    for setting in ["packages:kiln:version:2.0", "packages:kiln:buildable:false", "packages:oven:require:%gcc@12:"] {
        site.ok(&["config", "add", setting]);
    }
    site.ok(&["config", "remove", "packages:kiln:version:1.9"]);
    let expected = YAML
        .replace("          - 1.10", "          - 2.0\n          - 1.10")
        .replace("          - '1.9'\n", "")
        .replace("true # for now", "false  # for now")
        .replace("    # Tuned", "    oven:\n      require:\n      - \"%gcc@12:\"\n    # Tuned");
    assert_eq!(read(&site, "home/config/packages.yaml"), expected);
}

#[test]
fn random_changes_keep_every_comment_and_agree_between_syntaxes() {
    let toml = "# The site's packages\n\n# Tuned by hand\n[packages.all]\ntarget = [\"zen3\"]  # the compute nodes\n\n\
        [packages.kiln]\nversion = [\n  1.10,  # the last good one\n  \"1.9\",\n]\nbuildable = true # for now\n";
    let settings = [
        "all:target:zen3",
        "all:target:zen2",
        "kiln:version:1.10",
        "kiln:version:1.9",
        "kiln:version:3",
        "kiln:buildable:true",
        "kiln:buildable:false",
        "oven:externals:{spec: oven@1, prefix: /a}",
        "oven:externals:{spec: oven@2, prefix: /b}",
        "all:providers:mpi:mpich",
        "kiln:variants:~glaze",
    ];
    let mut random = fastrand::Rng::with_seed(2);
    for _ in 0..25 {
        let sites = [("packages.yaml", YAML), ("packages.toml", toml)].map(|(name, text)| {
            let site = Site::new();
            (site.write(&format!("home/config/{name}"), text), load(&site, &[], &[]).scopes, site)
        });
        for _ in 0..8 {
            let (setting, adds) = (format!("packages:{}", random.choice(settings).unwrap()), random.bool());
            let [a, b] = sites.each_ref().map(|(file, scopes, _)| {
                let outcome =
                    if adds { scopes.add_setting(None, &setting) } else { scopes.remove_setting(None, &setting) };
                let text = std::fs::read_to_string(file).unwrap();
                outcome
                    .err()
                    .inspect(|error| assert!(error.message().contains("is not set"), "{error}\n{setting}\n{text}"));
                assert_contains(&text, &["site's packages", "by hand", "compute nodes", "last good one", "for now"]);
                scopes.merged(Some("user")).unwrap().to::<serde_json::Value>().unwrap()
            });
            assert_eq!(a, b);
        }
    }
}

#[test]
fn new_mirrors_go_first() {
    let files = [
        ("mirrors.toml", "[mirrors]\n# Old\nold = \"/old\"\n"),
        ("mirrors.toml", "# Old\n[mirrors.old]\nurl = \"/old\"\n"),
        ("mirrors.toml", "# Old\nmirrors.old.url = \"/old\"\n"),
        ("mirrors.yaml", "mirrors:\r\n  # Old\r\n  old: /old"),
        ("mirrors.yaml", "# Old\nmirrors: {old: /old}\n"),
    ];
    for (name, text) in files {
        let (site, file) = (Site::new(), format!("home/config/{name}"));
        site.write(&file, text);
        let config = load(&site, &[], &[]);
        config.write(None, &["mirrors", "new"], Some(json!("/new"))).unwrap();
        config.write(None, &["mirrors", "newest"], Some(json!({"url": "/newest"}))).unwrap();
        let names = || Vec::from_iter(load(&site, &[], &[]).mirrors.into_iter().map(|mirror| mirror.name));
        assert_eq!(names(), ["newest", "new", "old"], "{}", read(&site, &file));
        config.write(None, &["mirrors", "new"], None).unwrap();
        assert_eq!(names(), ["newest", "old"]);
        assert_contains(&read(&site, &file), &["# Old"]);
    }
}

#[test]
fn a_change_that_would_do_harm_is_refused() {
    let site = Site::new();
    let text = "packages:\n  kiln: &shared\n    buildable: false\n  oven: *shared\n";
    site.write("home/config/packages.yaml", text);
    assert_contains(&site.fails(&["config", "add", "packages:kiln:buildable:true"]), &["config edit packages"]);
    assert_contains(&site.fails(&["config", "add", "packages:kiln:buildabel:true"]), &["did you mean buildable?"]);
    assert_contains(
        &site.fails(&["config", "remove", "packages:lathe"]),
        &["packages:lathe is not set in", "home/config/"],
    );
    assert_contains(&site.fails(&["config", "--scope", "defaults", "add", "config:dirty:true"]), &["no files"]);
    assert_eq!(read(&site, "home/config/packages.yaml"), text);
}

#[test]
fn adding_under_an_override_leaves_it_one() {
    let site = Site::new();
    let real = site.write("git/packages.yaml", "packages:\n  all:\n    providers:\n      mpi:: [mpich]\n");
    std::os::unix::fs::symlink(real, site.path("home/config/packages.yaml")).unwrap();
    site.ok(&["config", "add", "packages:all:providers:mpi:fast"]);
    assert_contains(&read(&site, "git/packages.yaml"), &["mpi::"]);
    assert_eq!(load(&site, &[], &[]).packages["all"].providers["mpi"].len(), 2);
}

#[test]
fn changes_made_at_once_are_all_kept() {
    let site = Site::new();
    let add = |number| site.command(&["config", "add", &format!("mirrors:m{number}:/m")]).spawn().unwrap();
    for mut child in Vec::from_iter((0..8).map(add)) {
        assert!(child.wait().unwrap().success());
    }
    assert_eq!(load(&site, &[], &[]).mirrors.len(), 8);
}

#[test]
fn edit_opens_the_sections_file_and_checks_the_result() {
    let site = Site::new();
    let edit = |script| site.command(&["config", "edit", "config"]).env("VISUAL", script).output().unwrap();
    assert!(edit("sed -i s/false/true/").status.success());
    assert!(load(&site, &[], &[]).general.apt_fallback);
    assert_contains(&String::from_utf8_lossy(&edit("sed -i s/apt_/ap_/").stderr), &["config.toml:2"]);
}

#[test]
fn keys_without_effect_do_not_stop_a_change() {
    let site = Site::new();
    site.write("home/config/concretizer.yaml", "concretizer:\n  timeout: 60\n");
    site.ok(&["config", "add", "concretizer:reuse:false"]);
    assert_contains(&read(&site, "home/config/concretizer.yaml"), &["timeout: 60", "reuse: false"]);
}

#[test]
fn adding_an_item_keeps_the_others() {
    let site = Site::new();
    site.write("home/config/packages.yaml", "packages:\n  kiln:\n    require: +glaze\n");
    site.write("home/config/modules.yaml", "modules:\n  default:\n    enable: [tcl]\n");
    site.ok(&["config", "add", "packages:kiln:require:+gas"]);
    site.ok(&["config", "add", "modules:default:enable:lmod"]);
    let config = load(&site, &[], &[]);
    assert_eq!(config.packages["kiln"].require.len(), 2);
    assert!(config.modules.trees.iter().all(|tree| tree.enabled));
}

#[test]
fn the_target_of_a_pipeline_is_no_list() {
    let site = Site::new();
    site.ok(&["config", "add", "ci:target:gitlab"]);
    assert_eq!(load(&site, &[], &[]).ci.to::<serde_json::Value>().unwrap(), json!({"target": "gitlab"}));
}

#[test]
fn the_first_item_starts_a_list() {
    let site = Site::new();
    for setting in ["enable:tcl", "enable:lmod", "tcl:exclude:kiln", "tcl:exclude:oven"] {
        site.ok(&["config", "add", &format!("modules:default:{setting}")]);
    }
    let trees = load(&site, &[], &[]).modules.trees;
    assert!(trees.iter().all(|tree| tree.enabled));
    assert_eq!(trees[0].options.exclude.len(), 2);
    let format = "modules:default:tcl:naming_scheme:{name}/{version}";
    assert_contains(&site.fails(&["config", "add", format]), &["needs quotes"]);
}

#[test]
fn migrating_takes_each_file_once_and_names_what_is_lost() {
    let site = Site::new();
    site.write("old/spack.yaml", "env:  # ours\n  specs: [kiln]\n  compilers:: []\n");
    let listed = site.ok(&["config", "migrate", "old", "./old"]);
    assert_eq!(listed.matches("env is now spack").count(), 1, "{listed}");
    assert_contains(&listed, &["spack.yaml:3: `compilers::` no longer hides"]);
    assert_eq!(read(&site, "old/spack.yaml"), "spack:  # ours\n  specs: [kiln]\n");
}
