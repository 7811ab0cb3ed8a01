//! How the package is built, used and recognised.

use super::sources::inner_path;
use super::value::{Table, Value};
use crate::diagnostic::Result;
use crate::recipe::{
    BuildSystem, Detection, Directive, EnvAction, EnvChange, Footer, Phase, Release, Script, Source, Steps,
    Substitution, Template, Test, Tests,
};

const SYSTEMS: [(&str, BuildSystem); 8] = [
    ("cmake", BuildSystem::Cmake),
    ("autotools", BuildSystem::Autotools),
    ("make", BuildSystem::Make),
    ("meson", BuildSystem::Meson),
    ("pip", BuildSystem::Pip),
    ("rpm", BuildSystem::Rpm),
    ("script", BuildSystem::Script),
    ("bundle", BuildSystem::Bundle),
];

/// Each key's phase and whether it comes before it, in the order in which they run.
const SCRIPTS: [(&str, Phase, bool); 7] = [
    ("before_configure", Phase::Configure, true),
    ("after_configure", Phase::Configure, false),
    ("before_build", Phase::Build, true),
    ("after_build", Phase::Build, false),
    ("before_install", Phase::Install, true),
    ("script", Phase::Install, false),
    ("after_install", Phase::Install, false),
];

const ACTIONS: [(&str, EnvAction); 5] = [
    ("set", EnvAction::Set),
    ("unset", EnvAction::Unset),
    ("prepend_path", EnvAction::PrependPath),
    ("append_path", EnvAction::AppendPath),
    ("append_flags", EnvAction::AppendFlags),
];

pub fn read(root: Table, releases: &[Release]) -> Result<Steps> {
    let mut scripts = Vec::new();
    for (key, phase, before) in SCRIPTS {
        // A script keeps the line endings of its file, and the shell takes a carriage return for a letter.
        let script = |item: Value, _| Ok(Script { phase, before, text: item.text()?.replace("\r\n", "\n") });
        scripts.extend(root.per_item(key, &["value"], script)?);
    }
    Ok(Steps {
        system: system(root, releases)?,
        refusals: root.per_item("refuse", &["message"], |item, _| item.string())?,
        serial: serial(root)?,
        subdirectory: root.per_item("subdirectory", &["value"], |item, _| inner_path(item).and(item.parsed()))?,
        substitutions: root.per_entry("substitutions", &["files", "find", "regex", "replace"], substitution)?,
        arguments: root.values("arguments")?,
        build_targets: root.values("build_targets")?,
        install_targets: root.values("install_targets")?,
        scripts,
        build_environment: environment(root, "build_environment")?,
        run_environment: environment(root, "run_environment")?,
        dependent_environment: environment(root, "dependent_environment")?,
        detection: detection(root)?,
        footers: root.per_entry("module_footer", &["lua", "tcl"], footer)?,
        rpm: None,
        tests: tests(root)?,
        per_version: Vec::new(),
    })
}

fn tests(root: Table) -> Result<Tests> {
    let script = |item: Value| item.text().map(|text| text.replace("\r\n", "\n"));
    let seconds = |item: Value, _| match item.number()? {
        0 => Err(item.error("`test_timeout` cannot be 0").hint("for no limit, leave it out")),
        seconds => Ok(seconds),
    };
    let test = |entry: Table| Ok(Test { name: entry.need("name")?.string()?, script: script(entry.need("script")?)? });
    Ok(Tests {
        check: root.per_item("check", &["value"], |item, _| script(item))?,
        arguments: root.values("test_arguments")?,
        targets: root.values("test_targets")?,
        skipped: root.values("skip_tests")?,
        timeout: root.per_item("test_timeout", &["value"], seconds)?,
        forbidden: root.values("fail_configure_on")?,
        installed: root.per_entry("tests", &["name", "script"], test)?,
    })
}

/// The build system, once it is clear that the recipe has no key which that would ignore.
fn system(root: Table, releases: &[Release]) -> Result<BuildSystem> {
    let has_source = releases.iter().any(|release| release.source != Source::None);
    let system = match root.get("build_system") {
        Some(written) => written.one_of(&SYSTEMS)?,
        None if root.get("script").is_some() => BuildSystem::Script,
        None if has_source => {
            let hint = "add one of cmake, autotools, make, meson, pip, rpm or script, as in: build_system = \"cmake\"";
            return Err(root.whole.error("`build_system` is missing").hint(hint));
        }
        None => BuildSystem::Bundle,
    };
    let unused: &[&str] = match system {
        BuildSystem::Bundle | BuildSystem::Rpm => {
            &["script", "arguments", "build_targets", "install_targets", "test_arguments", "test_targets", "url", "git"]
        }
        BuildSystem::Script => &["arguments", "build_targets", "install_targets", "test_arguments", "test_targets"],
        BuildSystem::Pip => &["script", "build_targets", "install_targets", "test_targets"],
        _ => &["script"],
    };
    if let Some((key, written)) = unused.iter().find_map(|key| Some((key, root.get(key)?))) {
        let name = format!("{system:?}").to_lowercase();
        return Err(written
            .error(format!("the build system `{name}` has no use for `{key}`"))
            .hint("remove it or change `build_system`; commands can also go in keys such as `after_install`"));
    }
    let sourceless = releases.iter().find(|release| release.source == Source::None);
    match sourceless.filter(|_| !matches!(system, BuildSystem::Script | BuildSystem::Bundle | BuildSystem::Rpm)) {
        Some(release) => {
            let mut place = root.whole.place();
            place.line = release.origin.line;
            Err(crate::error!("version {} has no source", release.version).at(place).hint("give it a `url`"))
        }
        None => Ok(system),
    }
}

fn footer(entry: Table) -> Result<Footer> {
    let code = |language| entry.get(language).map(Value::parsed).transpose().map(Option::unwrap_or_default);
    Ok(Footer { lua: code("lua")?, tcl: code("tcl")? })
}

fn serial(root: Table) -> Result<Vec<Directive<()>>> {
    let entries = root.per_entry("serial", &["value"], |entry| entry.get("value").map_or(Ok(true), Value::boolean))?;
    let chosen = entries.into_iter().filter(|entry| entry.value);
    Ok(chosen.map(|Directive { when, origin, .. }| Directive { value: (), when, origin }).collect())
}

fn substitution(entry: Table) -> Result<Substitution> {
    let (key, pattern) = entry.either(&["find", "regex"])?;
    if pattern.text()?.is_empty() {
        return Err(pattern.error(format!("`{key}` is empty")));
    }
    Ok(Substitution {
        files: entry.need("files")?.items().map(inner_path).collect::<Result<_>>()?,
        find: pattern.string()?,
        regex: key == "regex",
        replace: entry.need("replace")?.parsed()?,
    })
}

fn environment(root: Table, key: &'static str) -> Result<Vec<Directive<EnvChange>>> {
    let actions = ACTIONS.map(|(name, _)| name);
    root.per_entry(key, &[&actions[..], &["value"]].concat(), |entry| {
        let (name, written) = entry.either(&actions)?;
        let action = ACTIONS.iter().find(|(known, _)| *known == name).map_or(EnvAction::Set, |&(_, action)| action);
        let variable = written.string()?;
        let is_word = variable.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
        if !is_word || !variable.starts_with(|first: char| !first.is_ascii_digit()) {
            return Err(written
                .error(format!("`{variable}` is not the name of an environment variable"))
                .hint(format!("write {{ {name} = \"NAME\", value = \"...\" }}")));
        }
        let value = match (action, entry.get("value")) {
            (EnvAction::Unset, Some(value)) => return Err(value.error("`unset` takes no `value`")),
            (EnvAction::Unset, None) => Template::default(),
            _ => entry.need("value")?.parsed()?,
        };
        Ok(EnvChange { action, variable, value })
    })
}

fn detection(root: Table) -> Result<Option<Detection>> {
    let entry = match root.entries("detect", &["programs", "argument", "pattern"])?[..] {
        [] => return Ok(None),
        [entry] if entry.get("when").is_none() => entry,
        [.., entry] => {
            let hint = "to look for several programs, write: detect = { programs = [\"a\", \"b\"] }";
            return Err(entry.whole.error("`detect` takes one entry, with no `when`").hint(hint));
        }
    };
    let pattern = match entry.get("pattern") {
        // Compiling it would slow every solve, so `audit` and `external find` do that.
        Some(pattern) => pattern.string()?,
        None => r"([0-9]+(?:\.[0-9]+)+)".into(),
    };
    Ok(Some(Detection {
        executables: entry.need("programs")?.items().map(Value::string).collect::<Result<_>>()?,
        version_argument: entry.string("argument")?.unwrap_or_else(|| "--version".into()),
        version_pattern: pattern,
    }))
}
