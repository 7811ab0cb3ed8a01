//! What a TOML recipe means, and how a mistake in one is reported.

use std::fs;

use itertools::Itertools;
use rpm_spack::diagnostic::Result;
use rpm_spack::recipe::{PatchFile, Recipe, Source, toml};

use super::{DIGEST, in_project};
use crate::support::{Site, assert_contains};

fn load(text: &str) -> Result<Recipe> {
    let find_patch = |name: &str| Ok((PatchFile::Local(name.into()), DIGEST.into()));
    toml::load(&"site".into(), "kiln", "kiln.toml".into(), &text.replace("DIGEST", DIGEST), &find_patch)
}

fn dependencies(recipe: &Recipe) -> Vec<String> {
    let lines = recipe.dependencies.iter();
    lines.map(|it| format!("{}: {} {} {:?}", it.origin.line, it.spec, it.types, it.when)).collect()
}

#[test]
fn own_version_makes_one_dependency_for_each_release() {
    let text = r#"versions = ["1.2", "1.2.1", "2.0"]
        depends = [
          { spec = "clay@{version}", when = "@:1 +fired" },
          "glaze@{version.major}",
        ]"#;
    assert_eq!(
        dependencies(&load(text).unwrap()),
        [
            "3: clay@1.2 build,link [`@=1.2`, `+fired`]",
            "3: clay@1.2.1 build,link [`@=1.2.1`, `+fired`]",
            "4: glaze@1 build,link [`@=1.2`]",
            "4: glaze@1 build,link [`@=1.2.1`]",
            "4: glaze@2 build,link [`@=2.0`]",
        ]
    );
}

#[test]
fn urls_follow_version_rules_unless_a_version_has_its_own() {
    let text = r#"build_system = "make"
        url = [{ value = "file:///old_{version.underscored}", when = "@:1" }, "file:///{name}-{version}"]
        git = "file:///kiln.git"
        versions = [
          { version = "1.4", sha256 = "DIGEST" },
          { version = "2.0", sha256 = "DIGEST" },
          { version = "3.0", sha256 = "DIGEST", url = "file:///odd" },
          { version = "main", branch = "trunk" },
        ]"#;
    let addresses = load(text).unwrap().releases.into_iter().map(|release| match release.source {
        Source::Archive(archive) => archive.urls.join(" "),
        Source::Git(git) => format!("{} {}", git.url, git.branch.unwrap()),
        other => panic!("{other:?}"),
    });
    let expected = ["file:///old_1_4 file:///kiln-1.4", "file:///kiln-2.0", "file:///odd", "file:///kiln.git trunk"];
    assert_eq!(addresses.collect_vec(), expected);
}

#[test]
fn a_build_system_brings_its_tools_and_its_variant() {
    let cmake = load("languages = 'c'\nbuild_system = 'cmake'").unwrap();
    assert_eq!(dependencies(&cmake), ["1: c build []", "2: cmake build []", "2: gmake build []"]);
    assert_eq!(cmake.variants[0].defaults, ["Release"]);
    let own = load("build_system = 'cmake'\nvariants = { name = 'build_type', default = 'Debug' }").unwrap();
    assert_eq!(own.variants.iter().map(|it| it.defaults.join(",")).collect_vec(), ["Debug"]);
    assert_eq!(load("build_system = 'meson'").unwrap().variants[0].name, "buildtype");
}

#[test]
fn table_headers_mean_the_same_as_inline_tables() {
    let headed = load("[[depends]]\nspec = 'clay'\ntype = 'run'\nwhen = '@2'").unwrap();
    assert_eq!(dependencies(&headed), ["2: clay run [`@2`]"]);
}

#[test]
fn each_mistake_names_its_line_and_the_way_out() {
    let cases: &[(&str, &[&str])] = &[
        ("\ndepend = []", &["kiln.toml:2", "unknown key `depend`", "did you mean depends"]),
        ("depends = [\n{ spec = 'a', wen = '+b' }]", &["kiln.toml:2", "`wen` in `depends`", "did you mean when"]),
        ("[[patches]]\nfile = 'a'\narguments = []", &["kiln.toml:3", "above the first [table]"]),
        ("\n\nversions = [1.10]", &["kiln.toml:3", "text in quotes, not a float"]),
        ("versions = ['1', '1']", &["listed twice"]),
        ("depends = [\n\n'clay@@2']", &["kiln.toml:3", "^"]),
        ("depends = '+shared'", &["does not name a package"]),
        ("depends = { spec = 'a', type = 'compile' }", &["not a dependency type"]),
        ("versions = '1'\ndepends = { spec = 'a@{version}', when = '@2' }", &["kiln.toml:2", "no listed version"]),
        ("versions = { version = '1', url = 'file:///a', sha256 = 'abc' }", &["64 hexadecimal"]),
        ("versions = { version = '1', sha256 = 'DIGEST' }", &["no URL applies"]),
        ("versions = { version = '1', url = 'file:///a' }", &["`build_system` is missing"]),
        ("versions = { version = '1', tag = 'v1' }", &["no git repository"]),
        ("build_system = 'cmake'\nversions = '1'", &["kiln.toml:2", "has no source"]),
        ("build_system = 'scons'", &["cmake, autotools"]),
        ("build_system = 'cmake'\nscript = 'true'", &["kiln.toml:2", "no use for `script`"]),
        ("build_system = 'make'\narguments = '{prefx}'", &["kiln.toml:2", "not a placeholder"]),
        ("url = { value = 'file:///a', when = '+b' }", &["on the version only"]),
        ("patches = '../../etc/passwd'", &["leads out of its directory"]),
        ("patches = { url = 'https://example.org/a' }", &["needs `sha256`"]),
        ("variants = { name = 'a', default = 'x', values = ['y'] }", &["not among the values"]),
        ("variants = { name = 'a', default = 'true' }", &["without quotes"]),
        ("variants = { name = 'target', default = true }", &["cannot be a variant's name"]),
        ("run_environment = 'A=1'", &["not the name of an environment variable"]),
        ("languages = ['c++']", &["c, cxx, fortran"]),
        ("description = 'a\n", &["kiln.toml:1"]),
    ];
    for (text, parts) in cases {
        assert_contains(&load(text).expect_err(text).to_string(), parts);
    }
}

#[test]
fn the_manuals_examples_load() {
    let manual = fs::read_to_string(in_project("docs/recipes.md")).unwrap();
    let examples = manual.split("```toml\n").skip(1).map(|rest| rest.split("```").next().unwrap()).collect_vec();
    assert!(examples.len() >= 4);
    for example in examples {
        load(example).unwrap_or_else(|error| panic!("{error}\n{example}"));
    }
}

#[test]
fn a_damaged_recipe_loads_or_is_refused_with_a_line() {
    let mut random = fastrand::Rng::with_seed(2);
    let pieces = ["[", "]", "{", "}", "\"", "=", ",", "\n", "é", "1", "@", "true", "{version}", "when = '+a',", ""];
    for name in ["hip", "fftw", "gcc"] {
        let original = fs::read_to_string(in_project(&format!("repo/recipes/{name}.toml"))).unwrap();
        for _ in 0..150 {
            let (mut text, start) = (original.clone(), random.usize(..original.len() - 8));
            text.replace_range(start..start + random.usize(..8), random.choice(pieces).unwrap());
            if let Err(error) = load(&text) {
                let line = error.place().unwrap_or_else(|| panic!("{error}")).line as usize;
                assert!((1..=text.lines().count() + 1).contains(&line), "{error}");
            }
        }
    }
}

#[test]
fn a_file_saved_on_windows_is_the_same_recipe() {
    let text = "versions = ['1']\nscript = '''\necho a\necho b\n'''\ndepends = 'clay'\n";
    let json = |text: &str| serde_json::to_string(&load(text).unwrap()).unwrap();
    assert_eq!(json(&format!("\u{feff}{}", text.replace('\n', "\r\n"))), json(text));
}

#[test]
fn a_broken_recipe_stops_only_what_needs_it() {
    let site = Site::new();
    site.recipe("kiln", "versions = ['1']\nprovides = 'oven'");
    site.recipe("cracked", "provides = 'oven'\nversions = [");
    site.recipe("huge", &"#\n".repeat(1 << 20));
    assert_eq!(site.ok(&["providers", "oven"]), "kiln\n");
    assert_contains(&site.fails(&["info", "cracked"]), &["cracked.toml:2"]);
    assert_contains(&site.fails(&["info", "huge"]), &["huge.toml", "1 MiB"]);
}

#[test]
fn a_repository_can_require_a_newer_program() {
    let site = Site::new();
    site.recipe("kiln", "versions = ['1']");
    site.write("site/repo.toml", "namespace = 'site'\napi = '1'\nrpm_spack = '>=0.1'");
    site.ok(&["versions", "kiln"]);
    site.write("site/repo.toml", "namespace = 'site'\napi = '2'");
    assert_contains(&site.fails(&["versions", "kiln"]), &["repo.toml:2", "needs recipe API ^2"]);
    site.write("site/repo.toml", "namespace = 'site'\nrpm_spack = '>=99'");
    assert_contains(&site.fails(&["versions", "kiln"]), &["needs rpm-spack >=99"]);
}

#[test]
fn a_long_separator_counts_only_as_a_whole() {
    use rpm_spack::build::changes::{Action, Change, Changes, Variables};
    let separator = Some("::".into());
    let change = Change { action: Action::PrependPath, variable: "KILNS".into(), value: "a:b".into(), separator };
    let mut variables = Variables::from([("KILNS".into(), "c:d::a:b".into())]);
    Changes(vec![change]).apply(&mut variables);
    assert_eq!(variables, Variables::from([("KILNS".into(), "a:b::c:d".into())]));
}

#[test]
fn conditions_that_multiply_are_refused() {
    let (site, when) = (crate::support::Site::new(), format!("when = '+{}'", "a".repeat(60_000)));
    let versions: String = (0..100).map(|number| format!("'{number}', ")).collect();
    for specs in ["'clay', ".repeat(100), "'clay@{version}'".into()] {
        site.recipe("kiln", &format!("versions = [{versions}]\ndepends = {{ spec = [{specs}], {when} }}"));
        crate::support::assert_contains(&site.fails(&["spec", "kiln"]), &["kiln.toml:2", "more than 4 MiB"]);
    }
}
