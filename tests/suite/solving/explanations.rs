//! Failures, unmet preferences and `why`.

use super::world::World;
use crate::support::assert_contains;

const KILN: &str = "versions = ['1.0', '2.0', '3.0']
variants = [
  { name = 'glaze', default = false, when = '@:2' },
  { name = 'launcher', default = 'shell', values = ['shell', 'batch'] },
]
depends = ['clay', { spec = 'coal@2', when = '@3' }]";

fn world() -> World {
    let plain = "versions = ['1', '2']";
    let pot = "versions = ['1']\ndepends = [\n  'kiln@:2 launcher=shell',\n  'sand',\n]";
    World::new(&[("kiln", KILN), ("clay", plain), ("coal", plain), ("sand", plain), ("pot", pot)])
}

#[track_caller]
fn assert_silent_on(text: &str, names: &[&str]) {
    assert!(names.iter().all(|name| !text.contains(name)), "{text}");
}

#[test]
fn a_conditional_variant_is_named_with_its_condition() {
    let refusal = world().refusal("kiln@3+glaze");
    assert_contains(&refusal, &["kiln@3+glaze cannot", "`glaze` only with @:2", "kiln.toml:3", "would work"]);
    assert_silent_on(&refusal, &["clay", "coal", "launcher"]);
    assert_eq!(refusal.lines().count(), 3, "{refusal}");
}

#[test]
fn an_unknown_version_lists_the_known_ones_and_nothing_else() {
    let world = world();
    world.configure("packages: {clay: {require: '@1'}, coal: {require: '@2'}, sand: {require: '@1'}}");
    let refusal = world.refusal("kiln@5:");
    assert_contains(&refusal, &["no version that matches @5:", "3.0, 2.0, 1.0"]);
    assert_silent_on(&refusal, &["clay", "coal", "sand"]);
}

#[test]
fn a_clash_names_each_side_with_its_place_and_a_request_that_works() {
    let world = world();
    let refusal = world.refusal("kiln@3 ^coal@1 ^clay@1");
    assert_contains(&refusal, &["kiln@3 needs coal@2", "kiln.toml:6", "`kiln@3 ^clay@1 ^coal@2` would work"]);
    let refusal = world.configure("packages:\n  kiln:\n    require: '@3'").refusal("pot");
    assert_contains(&refusal, &["pot needs kiln@:2", "pot.toml:3", "kiln must be @3", "packages.yaml:3"]);
    assert_silent_on(&refusal, &["clay", "sand"]);
    assert_contains(&world.refusal("clay ^sand"), &["^sand must be a direct dependency of clay"]);
}

#[test]
fn unknown_names_get_suggestions() {
    let world = world();
    assert_contains(&world.refusal("klin"), &["did you mean kiln?", "repo add spack"]);
    assert_contains(&world.refusal("kiln+glace"), &["did you mean glaze?"]);
    assert_contains(&world.refusal("kiln launcher=bach"), &["did you mean batch?", "shell, batch"]);
    assert_contains(&world.refusal("kiln target=zne3"), &["did you mean zen3?"]);
}

fn warnings(world: &World, request: &str) -> String {
    world.solve(request).unwrap().warnings.iter().map(|warning| format!("{warning}\n")).collect()
}

#[test]
fn slips_in_the_configuration_get_suggestions() {
    let world = world();
    world.configure("packages:\n  klin: {variants: +glaze}\n  kiln:\n    variants: +glace\n    version: ['2.1']");
    let expected = ["packages.yaml:2", "mean kiln?", "packages.yaml:4", "mean glaze?", "packages.yaml:5", "mean 2.0?"];
    assert_contains(&warnings(&world, "kiln"), &expected);
}

#[test]
fn an_unmet_preference_is_reported_with_its_cause() {
    let world = world();
    for section in ["variants: launcher=batch", "prefer: [launcher=batch]"] {
        world.configure(&format!("packages:\n  kiln:\n    {section}"));
        let expected = [
            "packages.yaml:3",
            "kiln launcher=batch could not be met",
            "pot needs kiln@:2 launcher=shell",
            "pot.toml:3",
        ];
        assert_contains(&warnings(&world, "pot"), &expected);
        assert_eq!(warnings(&world, "kiln"), "");
        assert_eq!(warnings(&world, "kiln launcher=shell"), "");
    }
}

#[test]
fn a_broken_recipe_stops_only_the_requests_that_need_it() {
    let world = world();
    world.site.recipe("coal", "versions = ['2']\ndependz = 'sand'");
    world.gives("pot", "^kiln@2");
    assert_contains(&world.refusal("kiln@3"), &["coal cannot be used", "coal.toml:2"]);
    assert_contains(&warnings(&world, "kiln"), &["coal was left out", "coal.toml:2"]);
}

#[test]
fn why_gives_the_path_and_what_holds_the_version_back() {
    let site = world().site;
    let clay = site.ok(&["why", "pot", "clay"]);
    assert_contains(
        &clay,
        &["pot was requested", "pot needs kiln@:2", "kiln needs clay", "kiln.toml:6", "2 is its newest"],
    );
    assert_contains(&site.ok(&["why", "pot", "kiln"]), &["it is 2.0 and not 3.0, because\n  pot needs kiln@:2"]);
    assert_contains(&site.fails(&["why", "pot", "coal"]), &["coal is not in the graph of pot"]);
}

#[test]
fn what_no_directive_rules_out_has_a_cause_and_a_true_hint() {
    let world = world();
    assert_contains(&world.refusal("pot %clay@1"), &["%clay must be a direct dependency of pot", "`pot` would work"]);
    assert_contains(&world.refusal("clay os=sles15"), &["platform=linux os=rhel9"]);
}
