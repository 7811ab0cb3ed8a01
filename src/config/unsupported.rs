//! Spack's sections and keys that have no effect here.

use itertools::Itertools;

use super::tree::{Kind, Value};
use crate::diagnostic::{Error, Place};
use crate::error;

/// By the path of their table, in which `*` stands for any key.
const KEYS: &[(&str, &[&str])] = &[
    ("", SECTIONS),
    ("config", GENERAL),
    (
        "concretizer",
        &["concretization_cache", "error_on_timeout", "externals", "force", "splice", "static_analysis", "timeout"],
    ),
    ("packages:*", &["package_attributes"]),
    ("upstreams:*", &["modules"]),
];

pub const SECTIONS: &[&str] = &["bootstrap", "cdash", "definitions", "env_vars", "view"];

const GENERAL: &[&str] = &[
    "additional_external_search_paths",
    "aliases",
    "binary_index_root",
    "binary_index_ttl",
    "build_language",
    "ccache",
    "concretizer",
    "debug",
    "develop_stage_link",
    "environments_root",
    "extensions",
    "flags",
    "install_hash_length",
    "install_missing_compilers",
    "install_status",
    "installer",
    "license_dir",
    "package_lock_timeout",
    "shared_linking",
    "ssl_certs",
    "stage_name",
    "suppress_gpg_warnings",
    "url_fetch_method",
];

/// Settings that ask for what happens anyway, and so need no warning.
const HARMLESS: &[&str] = &[
    "build_language:C",
    "ccache:false",
    "concretization_cache:enable:false",
    "debug:false",
    "error_on_timeout:true",
    "externals:completion:default_variants",
    "force:false",
    "install_missing_compilers:false",
    "install_status:true",
    "shared_linking:bind:false",
    "shared_linking:missing_library_policy:ignore",
    "shared_linking:rpath",
    "shared_linking:type:rpath",
    "splice:automatic:false",
    "ssl_certs:$SSL_CERT_FILE",
    "static_analysis:false",
    "timeout:0",
];

/// Hides such keys of one file from the schema, and gives a warning that names those that ask for something.
pub fn set_aside(file: &mut Value) -> Option<Error> {
    let mut found = Vec::new();
    for (parent, keys) in KEYS {
        let parent = parent.split_terminator(':').collect_vec();
        visit(file, &parent, keys, "", &mut found);
    }
    found.sort();
    let (place, _) = found.first()?;
    let names = found.iter().map(|(_, name)| name).join(", ");
    Some(error!("not implemented, and so without effect: {names}").at(place.clone()))
}

/// Undoes [`set_aside`].
pub fn bring_back(value: &mut Value) {
    let Kind::Table(table) = &mut value.kind else { return };
    for entry in table.values_mut() {
        entry.ignored = false;
        bring_back(&mut entry.value);
    }
}

fn visit(value: &mut Value, parent: &[&str], keys: &[&str], trail: &str, found: &mut Vec<(Place, String)>) {
    let Kind::Table(table) = &mut value.kind else { return };
    for (key, entry) in table {
        match parent {
            [step, rest @ ..] if *step == "*" || key == step => {
                visit(&mut entry.value, rest, keys, &format!("{trail}{key}:"), found);
            }
            [] if keys.contains(&key.as_str()) => {
                entry.ignored = true;
                if asks_for_something(key, &entry.value) {
                    found.push((entry.place.clone(), format!("{trail}{key}")));
                }
            }
            _ => {}
        }
    }
}

fn asks_for_something(path: &str, value: &Value) -> bool {
    match &value.kind {
        Kind::Table(table) => {
            table.iter().any(|(key, entry)| asks_for_something(&format!("{path}:{key}"), &entry.value))
        }
        Kind::Text(text) | Kind::Literal(text) => !HARMLESS.contains(&format!("{path}:{text}").as_str()),
        Kind::Null | Kind::List(_) => !value.items().is_empty(),
    }
}
