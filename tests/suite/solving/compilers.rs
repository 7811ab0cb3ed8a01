//! Compilers as dependencies, toolchains and targets.

use super::world::World;
use crate::support::assert_contains;

const MORE_COMPILERS: &str = "packages:
  gcc:
    externals:
    - {spec: 'gcc@8.5.0 languages:=c,c++,fortran', prefix: /opt/8, extra_attributes: {compilers: {c: /opt/8/gcc}}}
  llvm:
    externals:
    - {spec: 'llvm@17.0.1+clang~flang', prefix: /opt/17, extra_attributes: {compilers: {c: /opt/17/clang}}}
";

fn world(settings: &str) -> World {
    let world = World::new(&[
        ("app", "versions = ['1']\nlanguages = ['c', 'cxx', 'fortran']\ndepends = 'lib'"),
        ("lib", "versions = ['1', '2']\nlanguages = 'c'\nconflicts = { spec = '%gcc@:9', when = '@2' }"),
        ("picky", "versions = ['1']\nlanguages = 'c'\nconflicts = 'target=x86_64_v3:'"),
        ("user", "versions = ['1']\nlanguages = 'c'\ndepends = 'picky'"),
    ]);
    world.configure(&format!("{MORE_COMPILERS}{settings}"));
    world
}

#[test]
fn the_newest_preferred_compiler_is_the_default() {
    let world = world("");
    world.gives("app", "%c,cxx,fortran=gcc@12 ^lib %gcc@12");
    world.gives("app %gcc@8", "%c,cxx,fortran=gcc@8 ^lib@2");
    world.gives("app %clang", "%c,cxx=llvm %fortran=gcc");
    world.gives("lib %gcc@8", "@1");
}

#[test]
fn a_compiler_can_be_preferred_or_required_for_a_whole_graph() {
    world("").gives("app %%c,cxx=llvm", "%c=llvm ^lib %llvm");
    world("  c: {require: gcc@8}").gives("app", "%gcc@8 ^lib@1 %gcc@8");
    world("  all: {prefer: ['%clang']}").gives("app", "%c=llvm ^lib %llvm");
    world("concretizer: {compiler_mixing: false}").gives("app %gcc@8", "^lib@1 %gcc@8");
}

#[test]
fn a_toolchain_names_a_compiler_for_each_language_in_use() {
    let world = world(
        "toolchains:\n  mixed:\n  - {spec: '%c=llvm', when: '%c'}\n  - {spec: '%fortran=gcc@8', when: '%fortran'}",
    );
    world.gives("app %mixed", "%c,cxx=llvm %fortran=gcc@8");
    world.gives("lib %mixed", "%c=llvm");
}

#[test]
fn a_missing_compiler_is_named_beside_those_that_exist() {
    assert_contains(&world("").refusal("app %gcc@13"), &["%gcc@13", "gcc@12.2.0", "gcc@8.5.0", "compiler find"]);
    let world =
        World::new(&[("kiln", "versions = ['1']\nlanguages = 'c'\nvariants = { name = 'hot', default = true }")]);
    assert_contains(&world.refusal("kiln %gcc ~hot"), &["comes after %gcc", "kiln ~hot %gcc"]);
}

#[test]
fn targets_follow_the_host_the_compiler_and_the_dependents() {
    let world = world("");
    world.gives("app", "target=zen3 ^lib target=zen3");
    world.gives("app target=x86_64_v2", "^lib target=x86_64_v2");
    world.gives("lib %gcc@8", "target=zen");
    world.gives("user", "target=x86_64_v2 ^picky target=x86_64_v2");
    world.gives("user target=zen3", "^picky target=x86_64_v2");
    assert_contains(&world.refusal("app target=x86_64 ^lib target=zen"), &["its own target or an older one"]);
    assert_contains(&world.refusal("app target=icelake"), &["cannot be built for on this zen3 machine"]);
    self::world("  all: {target: [x86_64_v3]}").gives("app", "target=x86_64_v3");
}

#[test]
fn a_compiler_required_for_all_spares_what_is_not_compiled() {
    for required in ["'%gcc@8'", "'%c,cxx=gcc@8'", "[{one_of: ['%gcc@8', '%clang']}]"] {
        let world = world(&format!("  all: {{require: {required}}}"));
        let sometimes = "variants = [{ name = 'fast', default = false }]\ndepends = [{ spec = 'c', when = '+fast' }]";
        world.site.recipe("helper", &format!("versions = ['1']\n{sometimes}"));
        world.site.recipe("scripts", "versions = ['1']\ndepends = ['lib', 'helper']");
        world.gives("scripts", "^lib %gcc@8 ^helper~fast");
        world.gives("helper+fast", "%gcc@8");
    }
}

#[test]
fn an_external_compiler_may_say_that_it_was_built_with_its_own_package() {
    let world = World::new(&[("app", "versions = ['1']\nlanguages = 'c'")]);
    let external = |version: &str, built_with: &str| {
        format!("{{spec: 'gcc@{version} languages:=c,c++ %gcc@{built_with}', prefix: /opt/{version}}}")
    };
    let (old, new) = (external("8.5.0", "8.5.0"), external("13.1.0", "8.5.0"));
    world.configure(&format!("packages: {{gcc: {{externals: [{old}, {new}]}}}}"));
    let app = world.root("app %gcc@13");
    assert_eq!(app.dependency("gcc").unwrap().dependency("gcc").unwrap().version.as_str(), "8.5.0");
}
