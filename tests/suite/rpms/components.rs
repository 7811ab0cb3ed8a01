use super::Item::{Copy, Mode, Text};
use super::{Vendor, output_of, read};
use crate::support::assert_contains;

const COMPONENTS: &str = "packages = '*'\ncomponents = [
    { spec = 'kit-cc', directory = 'cc', compilers = { c = 'bin/cc' } },
    { spec = ['answer', 'recipeless@7'], depends = 'kit-cc' },
]";

/// `user` needs `answer`, which `kit` has and which could also be built.
fn vendor() -> Vendor {
    let vendor = Vendor::new();
    vendor.sh("echo 'int answer(void) { return 42; }' >answer.c; gcc -shared answer.c -o libanswer.so");
    vendor.package(
        "kit",
        &[],
        &[
            ("/opt/kit-1.0/lib/libanswer.so", Copy("libanswer.so")),
            ("/opt/kit-1.0/include/answer.h", Text("int answer(void), printf(const char *, ...);")),
            ("/opt/kit-1.0/cc/bin/cc", Mode(0o755, "#!/bin/sh\nexec gcc -DFROM_KIT=1 \"$@\"\n")),
        ],
    );
    vendor.publish();
    vendor.recipe(COMPONENTS);
    vendor.site.recipe("answer", "versions = ['2.0', '1.0']\nscript = 'touch $PREFIX/built'\ndepends = 'recipeless'");
    vendor.site.recipe("kit-cc", "provides = ['c']");
    let main = "#include <answer.h>\n#ifndef FROM_KIT\n#define FROM_KIT 0\n#endif\nint main() { printf(\"%d\", answer() + FROM_KIT); }";
    let (url, digest) = vendor.site.tarball("user", &[("main.c", main)]);
    vendor.site.recipe(
        "user",
        &format!(
            "versions = {{ version = '1', url = '{url}', sha256 = '{digest}' }}\nlanguages = 'c'\ndepends = 'answer'\n\
         script = '$CC main.c -lanswer -o $PREFIX/main; echo $KIT_CC_PREFIX >$PREFIX/compiler'"
        ),
    );
    vendor
}

#[test]
fn a_package_builds_on_components_and_holds_their_vendor() {
    let vendor = vendor();
    let site = &vendor.site;
    let prefix = vendor.install("user ^kit");
    assert_eq!(output_of(prefix.join("main")), "42");
    let kit = site.ok(&["location", "-i", "kit"]);
    assert_eq!(site.ok(&["location", "-i", "answer"]), kit);
    assert_eq!(read(prefix.join("compiler")).trim(), format!("{}/cc", kit.trim()));
    assert_contains(&site.ok(&["find", "-p", "answer"]), &[kit.trim()]);
    assert_contains(&site.ok(&["load", "--sh", "user"]), &[kit.trim()]);
    site.ok(&["doctor"]);

    site.ok(&["gc", "-y"]);
    assert_contains(&site.fails(&["uninstall", "-y", "kit"]), &["user"]);
    site.ok(&["reindex"]);
    assert_eq!(vendor.install("user"), prefix);
    site.ok(&["uninstall", "-y", "user"]);
    site.ok(&["gc", "-y"]);
    assert_eq!(site.ok(&["find", "--format", "{name}"]), "");
}

#[test]
fn a_component_compiles() {
    let vendor = vendor();
    assert_eq!(output_of(vendor.install("user %kit-cc ^kit").join("main")), "43");
}

#[test]
fn components_are_taken_when_the_vendor_is_requested_configured_or_installed() {
    let vendor = vendor();
    let site = &vendor.site;
    site.recipe("answer", "versions = ['2.0', '1.0']");
    let takes = |arguments: &[&str]| site.ok(arguments).contains("kit@1.0");
    assert!(!takes(&["spec", "user"]));
    assert!(takes(&["spec", "user ^kit"]) && takes(&["spec", "user ^answer@1.0 ^kit@1"]));
    assert_contains(&site.fails(&["spec", "user ^answer@2.0 ^kit"]), &["answer comes from kit"]);
    assert_contains(&site.ok(&["-c", "concretizer:unify:false", "spec", "kit", "user"]), &["answer@1.0"]);
    assert!(takes(&["-c", "concretizer:vendors:[kit]", "spec", "user"]));
    assert!(!takes(&["-c", "concretizer:vendors:[kit]", "spec", "user ^answer@2.0"]));
    assert_contains(&site.ok(&["why", "user ^kit", "kit"]), &["answer"]);
    assert!(vendor.server.requests().is_empty());

    vendor.install("kit");
    assert!(takes(&["spec", "user"]) && takes(&["spec", "recipeless@7"]));
    assert!(!takes(&["spec", "--fresh", "user"]) && !takes(&["spec", "user ^answer@2.0"]));
}

#[test]
fn a_lockfile_with_components_installs_in_another_store() {
    let vendor = vendor();
    vendor.site.write("env/spack.yaml", "spack:\n  specs: [user ^kit]\n  view: true\n");
    vendor.site.ok(&["-e", "env", "concretize"]);
    vendor.site.ok(&["-e", "env", "-c", "config:install_tree:root:elsewhere", "install", "--locked"]);
    assert_eq!(vendor.sh("elsewhere/*/user-*/main; find env -follow -name answer.h | head -1 | wc -l"), "421\n");
}

#[test]
fn a_compiler_component_declared_by_the_trees_root_is_rejected_with_the_fix() {
    let vendor = vendor();
    vendor.recipe(&COMPONENTS.replace("directory = 'cc', ", ""));
    assert_contains(&vendor.refusal(), &["the component kit-cc has no bin/cc", "directory = \"cc\""]);
}

#[test]
fn an_external_rocm_compiler_may_be_declared_by_either_directory() {
    let vendor = Vendor::new();
    vendor.sh("mkdir -p rocm/lib/llvm/bin rocm/bin; touch rocm/lib/llvm/bin/clang rocm/bin/amdclang");
    vendor
        .site
        .recipe("user", "versions = '1'\ndepends = 'llvm-amdgpu'\nscript = 'cp $LLVM_AMDGPU_PREFIX/bin/clang $PREFIX'");
    for prefix in ["rocm", "rocm/lib/llvm"] {
        let entry = format!("{{ spec = 'llvm-amdgpu@6.3.0', prefix = {:?} }}", vendor.site.path(prefix));
        vendor.site.write("home/config/packages.toml", format!("[packages.llvm-amdgpu]\nexternals = [{entry}]"));
        vendor.site.ok(&["install", "--fresh", "user"]);
    }
    assert_eq!(vendor.site.ok(&["find", "--format", "{name}", "user"]), "user\nuser\n");
}
