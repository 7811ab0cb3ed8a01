//! What graphs look like: versions, variants, virtual packages, duplicates and configuration.

use rpm_spack::spec::{DepTypes, FlagKind, Node};

use super::world::{World, names};
use crate::support::assert_contains;

const KILN: &str = "versions = ['1.0', '2.0', '3.0rc1', 'develop', { version = '2.5', deprecated = true }]
variants = [
  { name = 'shared', default = true },
  { name = 'fuel', default = 'gas', values = ['gas', 'coal', { value = 'wood', when = '@:1' }], multi = true },
  { name = 'label', default = 'plain' },
]";

#[test]
fn the_newest_release_wins_unless_something_says_otherwise() {
    let world = World::new(&[("kiln", KILN)]);
    world.gives("kiln", "@=2.0 +shared fuel:=gas label=plain");
    world.gives("kiln@3", "@=3.0rc1");
    world.gives("kiln@=7.7", "@=7.7");
    world.gives("kiln fuel=wood", "@1.0 fuel:=wood");
    world.gives("kiln label=anything", "label=anything");
    assert_contains(&world.refusal("kiln@2.5"), &["deprecated", "--deprecated"]);
    world
        .configure("packages: {kiln: {version: ['1'], variants: ~shared fuel=coal}}")
        .gives("kiln", "@1.0 ~shared fuel:=coal");
    world.configure("config: {deprecated: true}").gives("kiln@2.1:2.9", "@2.5");
    world.gives("kiln", "@2.0");
}

#[test]
fn requirements_preferences_and_prohibitions_bind() {
    let world = World::new(&[("kiln", KILN), ("pot", "versions = ['1']\ndepends = 'kiln'")]);
    world.configure("packages: {kiln: {require: [{one_of: ['@1', '~shared']}]}}").gives("pot", "^kiln@1+shared");
    world.gives("pot ^kiln@2", "^kiln~shared");
    world.configure("packages: {kiln: {require: [{spec: '~shared', when: '@1'}]}}").gives("pot", "^kiln@2+shared");
    world.gives("pot ^kiln@1", "^kiln~shared");
    world.configure("packages: {all: {require: ['~shared']}}").gives("pot", "^kiln~shared");
    world.configure("packages: {kiln: {prefer: ['@1']}}").gives("pot", "^kiln@1");
    world.gives("pot ^kiln@2", "^kiln@2");
    world.configure("packages: {kiln: {conflict: ['@2']}}").gives("pot", "^kiln@1");
}

fn mpi_world() -> World {
    World::new(&[
        ("app", "versions = ['1']\ndepends = ['msg@2:', 'lib']"),
        ("lib", "versions = ['1']\ndepends = 'msg'"),
        (
            "fast",
            "versions = ['1', '2']\nprovides = [{ spec = 'msg@:3', when = '@1' }, { spec = 'msg@:1', when = '@2' }]",
        ),
        ("slow", "versions = ['1']\nprovides = 'msg'"),
    ])
}

#[test]
fn a_virtual_package_has_one_provider_and_its_own_version() {
    let world = mpi_world();
    world.configure("packages: {all: {providers: {msg: [fast, slow]}}}");
    assert_eq!(names(&world.gives("app", "%msg=fast@1")), ["app", "fast", "lib"]);
    assert_eq!(names(&world.root("app ^slow")), ["app", "lib", "slow"]);
    world.gives("msg", "fast@2");
    world.gives("msg@4", "slow");
    assert_contains(&world.refusal("app ^fast ^slow"), &["share one provider of msg"]);
    assert!(world.solve("lib slow").unwrap().roots[0].satisfies(&"%msg=slow".parse().unwrap()));
    world.configure("packages: {msg: {require: slow}}").gives("app", "%msg=slow");
}

#[test]
fn virtual_packages_that_are_provided_together_are_taken_together() {
    let world = World::new(&[
        ("app", "versions = ['1']\ndepends = ['low', 'high']"),
        ("both", "versions = ['1']\nprovides = [{ spec = ['low', 'high'] }]"),
        ("only-low", "versions = ['1']\nprovides = 'low'"),
        ("only-high", "versions = ['1']\nprovides = 'high'"),
    ]);
    world.configure("packages: {all: {providers: {low: [both, only-low], high: [only-high, both]}}}");
    world.gives("app ^low=both", "%low,high=both");
    world.gives("app ^high=only-high", "%low=only-low");
}

#[test]
fn a_build_tool_is_duplicated_only_where_it_must_be() {
    let world = World::new(&[
        ("cmake", "versions = ['3', '4']\ntags = 'build-tools'"),
        ("old", "versions = ['1']\ndepends = { spec = 'cmake@3', type = 'build' }"),
        ("any", "versions = ['1']\ndepends = ['old', { spec = 'cmake@3:', type = 'build' }]"),
        ("new", "versions = ['1']\ndepends = ['old', { spec = 'cmake@4', type = 'build' }]"),
        ("runs-old", "versions = ['1']\ndepends = { spec = 'cmake@3', type = 'run' }"),
        ("clash", "versions = ['1']\ndepends = ['runs-old', { spec = 'cmake@4', type = 'build' }]"),
    ]);
    assert_eq!(names(&world.gives("any", "%cmake@3")), ["any", "cmake", "old"]);
    assert_eq!(names(&world.gives("new", "%cmake@4 ^old %cmake@3")), ["cmake", "cmake", "new", "old"]);
    assert_contains(&world.refusal("clash"), &["share one cmake"]);
    assert_contains(&world.configure("concretizer: {duplicates: {strategy: none}}").refusal("new"), &["needs cmake@3"]);
}

#[test]
fn variants_and_flags_propagate() {
    let world = World::new(&[
        ("kiln", &format!("{KILN}\nlanguages = 'c'")),
        ("pot", "versions = ['1']\nlanguages = 'c'\ndepends = 'kiln'"),
        ("shelf", "versions = ['1']\nlanguages = 'c'\ndepends = 'pot'"),
    ]);
    world.gives("shelf ~~shared fuel==coal", "^kiln~shared fuel:=coal");
    let flags =
        |root: &Node, name| root.dependency(name).unwrap().flags.get(&FlagKind::Cflags).map(|words| words.join(" "));
    let root = world.gives("shelf cflags=='-O3 -g' ^pot cflags=-O1", "cflags='-O3 -g'");
    assert_eq!([flags(&root, "pot"), flags(&root, "kiln")], [Some("-O1".into()), Some("-O3 -g".into())]);
    assert_eq!(flags(&world.root("shelf cflags=-O3"), "kiln"), None);
    assert_contains(&world.refusal("shelf ~~shared ^kiln+shared"), &["reaches kiln"]);
}

#[test]
fn a_sticky_variant_changes_only_when_asked() {
    let sticky =
        "versions = ['1']\nvariants = { name = 'risky', default = false, sticky = true }\nconflicts = '~risky'";
    let world = World::new(&[("kiln", sticky)]);
    assert_contains(&world.refusal("kiln"), &["stays false unless"]);
    world.gives("kiln+risky", "+risky");
}

#[test]
fn a_cycle_is_avoided_where_it_can_be() {
    let world = World::new(&[
        ("egg", "versions = ['1']\ndepends = 'hen'"),
        ("hen", "versions = ['1', '2']\ndepends = { spec = 'egg', when = '@2', type = 'build' }"),
    ]);
    world.gives("egg", "^hen@1");
    assert_contains(&world.refusal("egg ^hen@2"), &["cycle"]);
}

#[test]
fn externals_are_used_and_can_be_the_only_choice() {
    let world = World::new(&[("kiln", KILN), ("pot", "versions = ['1']\ndepends = 'kiln'")]);
    let external = "packages: {kiln: {externals: [{spec: kiln@1.7~shared, prefix: /opt/kiln}]";
    let root = world.configure(&format!("{external}}}}}")).gives("pot", "^kiln@1.7~shared fuel=gas");
    assert!(root.dependency("kiln").unwrap().external.is_some());
    world.gives("pot ^kiln+shared", "^kiln@2");
    let refusal = world.configure(&format!("{external}, buildable: false}}}}")).refusal("pot ^kiln+shared");
    assert_contains(&refusal, &["buildable: false", "kiln@1.7", "packages.yaml:1"]);
}

#[test]
fn several_requests_share_a_graph_as_unify_says() {
    let pot = |kiln| format!("versions = ['1']\ndepends = '{kiln}'");
    let world = World::new(&[("kiln", KILN), ("any", &pot("kiln")), ("old", &pot("kiln@1")), ("new", &pot("kiln@2"))]);
    let kilns = |requests| {
        let roots = world.solve(requests).unwrap().roots;
        roots.iter().map(|root| root.dependency("kiln").unwrap().version.to_string()).collect::<Vec<_>>()
    };
    assert_eq!(kilns("any old"), ["1.0", "1.0"]);
    assert_contains(&world.refusal("any old new"), &["these cannot be in one graph: old and new"]);
    world.configure("concretizer: {unify: when_possible}");
    assert_eq!(kilns("any old new"), ["2.0", "1.0", "2.0"]);
    world.site.recipe("older", &pot("kiln@:1"));
    assert_eq!(kilns("new any old older"), ["2.0", "1.0", "1.0", "1.0"]);
    assert_contains(&world.refusal("any old ^kiln@2 new"), &["old ^kiln@2 cannot be satisfied"]);
    world.configure("concretizer: {unify: false}");
    assert_eq!(kilns("any old new"), ["2.0", "1.0", "2.0"]);
}

#[test]
fn of_equal_requests_that_nothing_needs_the_first_is_answered_first() {
    let kiln = "versions = ['1']\nvariants = { name = 'fuel', default = 'gas', values = ['gas', 'coal', 'wood'] }";
    let pot = "versions = ['1']\nvariants = { name = 'fired', default = false }\ndepends = { spec = 'kiln', when = '+fired' }";
    let world = World::new(&[("kiln", kiln), ("pot", pot)]);
    world.configure("concretizer: {unify: when_possible}");
    for (first, second) in [("wood", "coal"), ("coal", "wood")] {
        // The plain pot goes with the first kiln, which leaves the second for the other.
        let roots = world.solve(&format!("kiln fuel={first} kiln fuel={second} pot~fired pot+fired")).unwrap().roots;
        assert_eq!(roots[3].dependency("kiln").unwrap().hash, roots[1].hash);
    }
}

#[test]
fn a_hash_changes_with_what_is_built_and_with_nothing_else() {
    let recipe = |extra: &str| format!("build_system = 'script'\nurl = 'file:///k.tgz'\n{extra}\n");
    let release = |version, digit: &str| format!("{{ version = '{version}', sha256 = '{}' }}", digit.repeat(64));
    let hash = |extra: String| {
        let world = World::new(&[("kiln", &recipe(&extra)), ("pot", "versions = ['1']\ndepends = 'kiln@1'")]);
        Node::closure([&world.root("pot")], DepTypes::ALL).last().unwrap().hash.clone()
    };
    let first = hash(format!("script = 'true'\nversions = [{}]", release("1", "a")));
    let later = "script = ['true', { value = 'false', when = '@2' }]";
    assert_eq!(first, hash(format!("# A remark.\n{later}\nversions = [{}, {}]", release("2", "b"), release("1", "a"))));
    assert_ne!(first, hash(format!("script = 'false'\nversions = [{}]", release("1", "a"))));
    assert_ne!(first, hash(format!("script = 'true'\nversions = [{}]", release("1", "c"))));
}

#[test]
fn a_patch_that_is_asked_for_must_be_applied() {
    let patch = format!("patches = {{ url = 'file:///fix', sha256 = '{}', when = '@1' }}", "a".repeat(64));
    let world = World::new(&[("kiln", &format!("versions = ['2', '1']\n{patch}"))]);
    world.gives("kiln@1 patches=aaaa", "kiln@1");
    assert_contains(&world.refusal("kiln@1 patches=bbbb"), &["patches=bbbb", "does not apply"]);
}

#[test]
fn a_toolchain_with_a_condition_binds_only_under_it() {
    let pot =
        "versions = ['1']\nvariants = { name = 'old', default = false }\ndepends = { spec = 'kiln', type = 'build' }";
    let world = World::new(&[("kiln", KILN), ("pot", pot)]);
    world.configure("toolchains: {antique: '%kiln@1'}");
    world.gives("pot+old %[when=+old] antique", "pot %kiln@1");
    world.gives("pot~old %[when=+old] antique", "pot %kiln@2");
}

#[test]
fn a_version_that_is_not_listed_has_its_own_dependencies() {
    let kiln = "versions = ['1', '2']\ndepends = 'clay@{version}'";
    let world = World::new(&[("kiln", kiln), ("clay", "versions = ['1', '2', '3']")]);
    world.gives("kiln@git.main=1", "^clay@1");
    world.gives("kiln@=3", "^clay@3");
}

#[test]
fn the_types_of_a_requested_edge_hold() {
    let kiln = "versions = ['1']\ndepends = { spec = 'spade', type = 'build' }";
    let world = World::new(&[("kiln", kiln), ("spade", "versions = ['1']")]);
    world.gives("kiln ^[deptypes=build] spade", "%spade");
    assert_contains(&world.refusal("kiln ^[deptypes=link] spade"), &["does not use spade in that way"]);
}
