//! Reusing what is installed.

use super::world::World;

fn world() -> World {
    World::new(&[
        (
            "kiln",
            "versions = ['1', '2']\nlanguages = 'c'\nvariants = { name = 'hot', default = true }\ndepends = 'clay'",
        ),
        ("clay", "versions = ['1', '2']\ndepends = { spec = 'spade', type = 'build' }"),
        ("spade", "versions = ['1']"),
        ("pot", "versions = ['1']\ndepends = ['kiln', 'clay']"),
    ])
}

#[test]
fn an_installed_package_is_reused_with_all_that_it_was_built_on() {
    let mut world = world();
    let kiln = world.install("kiln@1~hot ^clay@1");
    let pot = world.gives("pot", "^kiln@1~hot ^clay@1");
    assert_eq!(pot.dependency("kiln").unwrap().hash, kiln.hash);
    world.gives("pot ^clay@2", "^kiln@2+hot");
    world.gives("pot ^kiln+hot", "^kiln@2 ^clay@1");
}

#[test]
fn the_best_of_several_installs_is_reused() {
    let mut world = world();
    for request in ["kiln@1", "kiln@2~hot", "kiln@2+hot", "kiln@2+hot target=x86_64"] {
        world.install(request);
    }
    world.gives("pot", "^kiln@2+hot target=zen3");
    world.gives("pot ^kiln~hot", "^kiln@2~hot");
}

#[test]
fn reuse_can_be_turned_off_for_everything_for_roots_or_by_spec() {
    let mut world = world();
    world.install("kiln@1 ^clay@1");
    world.configure("concretizer: {reuse: false}").gives("kiln", "@2 ^clay@2");
    world.configure("concretizer: {reuse: dependencies}").gives("kiln", "@2 ^clay@1");
    world.configure("concretizer: {reuse: {exclude: [clay]}}").gives("kiln", "@2 ^clay@2");
}

#[test]
fn requirements_bind_installed_packages_too() {
    let mut world = world();
    world.install("kiln@1");
    world.configure("packages: {kiln: {require: '@2'}}").gives("pot", "^kiln@2");
}

#[test]
fn a_repeated_request_gives_the_same_hash() {
    let mut world = world();
    for request in ["pot", "clay@1 ^spade", "kiln cflags=-O3 %gcc"] {
        assert_eq!(world.install(request).hash, world.root(request).hash);
    }
}

#[test]
fn an_install_without_a_dependents_patch_is_not_reused_for_it() {
    let mut world = world();
    world.site.write("site/patches/soften.patch", "--- a/x\n+++ b/x\n");
    world.site.recipe("vase", "versions = ['1']\ndepends = { spec = 'clay', patches = 'soften.patch' }");
    world.install("clay");
    assert_eq!(world.root("vase").dependency("clay").unwrap().patches.len(), 1);
}

#[test]
fn what_is_asked_of_a_virtual_package_binds_an_installed_provider() {
    let mut world = World::new(&[
        ("kiln", "versions = ['1']\ndepends = 'fuel'"),
        ("coal", "versions = ['1']\nvariants = { name = 'hot', default = false }\nprovides = 'fuel'"),
    ]);
    world.install("kiln");
    world.gives("kiln ^fuel+hot", "^coal+hot");
    world.gives("kiln %fuel cflags=-g", "^coal cflags=-g");
}
