//! A syntax error points at the place.

use rpm_spack::spec::Spec;

use crate::support::{Site, assert_contains};

#[test]
fn errors_underline_what_is_wrong() {
    let cases = [
        ("zlib@1.2@1.3", "        ^^^^", "only one `@`"),
        ("zlib@", "    ^", "followed by a version"),
        ("zlib@2:1", "    ^^^^", "lower bound first"),
        ("zlib +a ~a", "        ^^", "given twice"),
        ("zlib ^", "     ^", "followed by a package"),
        ("zlib cflags='-O2", "     ^^^^^^^", "never closed"),
        ("zlib ^[virtual=mpi] mpich", "       ^^^^^^^^^^^", "unknown edge attribute"),
        ("zlib $x", "     ^", "unexpected character"),
        ("zlib 1.2", "     ^^^", "put @ before a version"),
    ];
    for (text, marks, words) in cases {
        let error = text.parse::<Spec>().unwrap_err().to_string();
        assert_contains(&format!("{error}\n"), &[&format!("\n  {text}\n  {marks}\n"), words]);
    }
}

#[test]
fn a_bad_spec_on_the_command_line_is_a_wrong_call() {
    let run = Site::new().run(&["spec", "zlib@1.2", "@1.3"]);
    assert_eq!((run.status, run.stdout.as_str()), (2, ""));
    assert_contains(&run.stderr, &["zlib@1.2 @1.3\n           ^^^^"]);
}

#[test]
fn what_could_not_be_printed_back_is_refused() {
    for text in ["a %c,=gcc", "a ^[virtuals='m i'] b", "a os='b c'", "a namespace=b.", "a cflags=\"-D'\""] {
        assert!(text.parse::<rpm_spack::spec::Spec>().is_err(), "{text}");
    }
}

#[test]
fn a_direct_dependency_keeps_its_own_compiler_in_print() {
    let text = "a %b@1 %c ^b %gcc ^d";
    assert_eq!(text.parse::<rpm_spack::spec::Spec>().unwrap().to_string(), text);
}

#[test]
fn a_long_version_is_refused_for_its_length() {
    let error = "1".repeat(251).parse::<rpm_spack::version::Version>().err().unwrap();
    assert!(error.to_string().contains("over the limit of 250"), "{error}");
}
