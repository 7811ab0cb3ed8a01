//! What is in a module file.

use super::*;
use crate::support::assert_contains;

const FLAT: &str = "hash_length: 0, hierarchical: false, naming_scheme: '{name}/{version}'";

#[test]
fn blocks_add_up_in_their_order() {
    let stack = Stack::new();
    stack.exports(&stack.kiln, &[["prepend_path", "KILN_PATH", "/{literal}"]]);
    stack.configure(&format!(
        "{FLAT},
        +glaze: {{load: [extra], prerequisites: direct, autoload: none, environment: {{set: {{HEAT: high}}}}}},
        all: {{conflict: ['{{name}}'], filter: {{exclude_env_vars: [CMAKE_PREFIX_PATH]}},
            environment: {{set: {{HEAT: low, 'my-{{name}}_BIN': '{{prefix.bin}}'}}, unset: [DAMP]}}}},
        'mpich:': {{environment: {{append_path: {{RANKS: '{{version}}'}}}}}}"
    ));
    stack.refresh("tcl");
    let (kiln, mpich) = (stack.read("tcl/kiln/2.0"), stack.read("tcl/mpich/4.2"));
    let bin = format!("setenv my_KILN_BIN \"{}/bin\"", stack.prefix(&stack.kiln).display());
    let lines = ["depends-on \"extra\"", "prereq \"clay/1.0\"", "conflict \"kiln\"", "HEAT \"high\"", "unsetenv DAMP"];
    assert_contains(&kiln, &lines);
    assert_contains(&kiln, &[&bin, r#"KILN_PATH "/\{literal\}""#]);
    assert!(!kiln.contains("CMAKE") && !kiln.contains("low") && !kiln.contains("depends-on \"clay"), "{kiln}");
    assert!(mpich.contains("RANKS \"4.2\"") && mpich.contains("CMAKE") && !mpich.contains("HEAT"), "{mpich}");
}

#[test]
fn a_sites_template_extends_ours() {
    let stack = Stack::new();
    stack.site.recipe(
        "kiln",
        "description = 'Fires pots.'\nhomepage = 'https://kiln.example'\nversions = ['2.0']\nscript = 'true'",
    );
    let template = "\u{feff}{% extends \"modules/modulefile.lua\" %}\r\n{% block footer %}\r\n\
        -- {{ spec.name.upper() }} {{ spec.version.up_to(1) }} {{ spec.compiler }} {{ spec.compiler.version }}\r\n\
        {% if '+glaze' in spec and 'mpi' in spec and 'water' not in spec and spec.satisfies('@2:') %}\r\n\
        -- {{ spec['mpi'].name }} {{ spec.dag_hash(3) }} {{ spec.format('{name}') }} {{ spec.package.homepage }}\r\n\
        {% endif %}\r\n{% if spec.version|string == '2.0' and spec.variants['glaze'].value %}-- {{ spec.prefix.bin }}{% endif %}\r\n\
        {% endblock %}\r\n{% block header %}{{ super() }}-- above\r\n{% endblock %}";
    stack.site.write("templates/site.lua", template);
    stack.site.write("home/config/config.yaml", "config: {template_dirs: [../../templates]}");
    stack.configure(&format!("{FLAT}, kiln: {{template: site.lua}}"));
    stack.refresh("lmod");
    let text = stack.read("lmod/kiln/2.0.lua");
    let footer = format!(
        "-- KILN 2 gcc@14 14\n-- mpich {} kiln https://kiln.example\n-- {}/bin\n",
        &stack.kiln.hash[..3],
        stack.prefix(&stack.kiln).display()
    );
    assert_contains(&text, &["Short description : Fires pots.", ")\n-- above\n", "prepend_path(\"PATH\"", &footer]);

    stack.site.write(
        "templates/site.lua",
        "{% extends 'modules/modulefile.lua' %}\n{% block footer %}\n{{ 1|nope }}{% endblock %}",
    );
    assert_contains(&stack.site.fails(&["module", "lmod", "refresh", "-y", "--delete-tree"]), &["site.lua:3", "nope"]);
    assert_eq!(stack.read("lmod/kiln/2.0.lua"), text);
}

#[test]
fn a_line_break_is_refused_since_module_systems_would_run_the_rest() {
    let stack = Stack::new();
    stack.exports(&stack.clay, &[["set", "NOTE", "a\necho b"]]);
    for system in ["tcl", "lmod"] {
        stack.configure(FLAT);
        assert_contains(
            &stack.site.fails(&["module", system, "refresh", "-y"]),
            &["clay@1.0", "NOTE has a line break"],
        );
        stack.configure(&format!("{FLAT}, clay: {{filter: {{exclude_env_vars: [NOTE]}}}}"));
        assert_eq!(stack.refresh(system).len(), 5);
    }
}

#[test]
fn a_carriage_return_in_a_variant_ends_no_comment() {
    let site = crate::support::Site::new();
    site.recipe("urn", "versions = ['1']\nvariants = [{ name = 'note', default = 'x' }]\nscript = 'mkdir $PREFIX/bin'");
    site.ok(&["install", "urn note='a\rb'"]);
    for system in ["tcl", "lmod"] {
        site.ok(&["module", system, "refresh", "-y"]);
        let path = site.ok(&["module", system, "find", "--full-path", "urn"]);
        assert_contains(&std::fs::read_to_string(path.trim()).unwrap(), &["note='a b'"]);
    }
}
