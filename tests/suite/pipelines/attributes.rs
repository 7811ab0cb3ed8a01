//! What the `ci` section puts in a pipeline.

use super::*;

fn two_packages(section: &str) -> Site {
    let site = project("kiln", section);
    package(&site, "clay", &[""; 0], "");
    package(&site, "kiln", &["clay"], "variants = { name = 'gas', default = true }");
    site
}

fn building<'a>(jobs: &'a BTreeMap<String, Job>, package: &str) -> &'a Job {
    jobs.values().find(|job| job.packages() == [package]).unwrap()
}

#[test]
fn entries_apply_in_spacks_order() {
    let section = "ci:\n  approval: rccl\n  pipeline-gen:\n  - submapping:\n\
        \x20   - {match: [kiln], build-job: {tags: [passed-over]}}\n\
        \x20   - {match: [+gas], build-job-remove: {tags: small}, build-job: {tags: gpu, timeout: 2 hours}}\n\
        \x20 - build-job: {tags: [small], timeout: 20, script: echo first, retry: 2, github: {env: {A: b}},\n\
        \x20     packages: {apt: [cmake], pip: ['tox>=4']}, artifacts: {paths: out, expire_in: 1 week}}\n\
        \x20 - any-job: {tags: [linux], image: {name: debian, entrypoint: ['']}, variables: {WHERE: $env/x}}\n";
    let site = two_packages(section);
    let gitlab = jobs(&site, "gitlab");
    let (clay, kiln) = (building(&gitlab, "clay"), building(&gitlab, "kiln"));
    assert_eq!([&clay.written["tags"], &kiln.written["tags"]], [&json!(["small", "linux"]), &json!(["gpu", "linux"])]);
    assert_eq!([&clay.written["timeout"], &kiln.written["timeout"]], ["20 minutes", "120 minutes"]);
    assert_eq!(clay.written["image"], json!({"name": "debian", "entrypoint": [""]}));
    assert_eq!(clay.written["variables"]["WHERE"], json!({"value": "$env/x", "expand": false}));
    assert_eq!([&clay.written["artifacts"]["expire_in"], &clay.written["artifacts"]["paths"][0]], ["1 week", "out"]);
    assert_eq!(clay.written["retry"], 2);
    assert_contains(
        &clay.script,
        &["--no-install-recommends cmake\n", "'tox>=4'\necho first\nrpm-spack -D 'my env' ci rebuild"],
    );
    assert_eq!((&clay.needs[0], &gitlab["approval"].written["when"]), (&"approval".into(), &json!("manual")));
    assert_eq!(gitlab["rebuild-index"].written["tags"], json!(["linux"]));

    let github = jobs(&site, "github");
    assert_eq!(building(&github, "kiln").written["env"], json!({"A": "b"}));
    assert_eq!(github["approval"].written["environment"], "rccl");
    assert_eq!(building(&jobs(&site, "azure"), "kiln").written["pool"]["demands"], json!(["gpu", "linux"]));
}

#[test]
fn values_stay_text() {
    let site = two_packages(&awkward_section());
    for system in ["gitlab", "github", "azure"] {
        let pipeline = jobs(&site, system);
        let job = building(&pipeline, "kiln");
        assert!(!["${{", "$(", "$["].iter().any(|macro_start| job.script.contains(macro_start)), "{}", job.script);
        succeeds(command_for(&site, job).0.env("SEEN", site.path(system)));
        assert_eq!(fs::read_to_string(site.path(system)).unwrap(), format!("{AWKWARD}no"));
    }
}

#[test]
fn extra_text_is_kept_as_written() {
    let texts = [
        ("gitlab", "stages: [lint, make]\n# mine\nlint:\n  script:\n  - !reference [.a, script]\n"),
        ("github", "on: [push]\njobs:  # mine\n\n    lint:\n        steps: [{run: $env:PATH}]\nenv: {A: b}\n"),
        ("azure", "jobs:\n- job: lint  # mine\npr: none\n"),
    ];
    for (system, text) in texts {
        let site = two_packages(&format!("ci: {{extra: {{{system}: extra.yml}}}}"));
        site.write("project/my env/extra.yml", format!("\u{feff}{}", text.replace('\n', "\r\n")));
        let pipeline = jobs(&site, system);
        assert!(pipeline.contains_key("lint") && to_build(&pipeline) == ["clay", "kiln"]);
        let written = fs::read_to_string(generate(&site, system)).unwrap();
        let mut lines = written.lines();
        assert!(text.lines().all(|line| lines.contains(&line)), "{written}");
        assert!(system != "gitlab" || building(&pipeline, "kiln").written["stage"] == "lint");
    }
}

#[test]
fn mistakes_are_named_with_their_place() {
    let mistakes = [
        ("ci: {fail_fast: true}", "did you mean fail-fast"),
        ("ci: {pipeline-gen: [{bulid-job: {}}]}", "expected any-job"),
        ("ci: {pipeline-gen: [{build-job: {timeout: soon}}]}", "not a time"),
        ("ci: {pipeline-gen: [{build-job: {variables: {'A B': c}}}]}", "not the name of"),
        ("ci: {pipeline-gen: [{build-job: {packages: {brew: [a]}}}]}", "unknown key `brew`"),
        ("ci: {pipeline-gen: [{submapping: [{build-job: {}}]}]}", "`match` is missing"),
        ("ci: {extra: {gitlab: absent.yml}}", "cannot read"),
        ("ci: {extra: {gitlab: \"rebuild-index: {}\\n\"}}", "already given"),
    ];
    let site = two_packages("");
    for (section, complaint) in mistakes {
        write_manifest(&site, "kiln", section);
        assert_contains(&refused(&mut in_project(&site, &["ci", "generate"])), &[complaint, "spack.yaml:5"]);
    }
    assert_contains(&refused(&mut in_project(&site, &["ci", "rebuild", "abc"])), &["no package /abc"]);
    site.write("project/my env/spack.yaml", "spack: {specs: [zlib]}");
    assert_contains(&refused(&mut in_project(&site, &["ci", "generate"])), &["mirror add buildcache-destination"]);
    assert!(!site.path("project/.gitlab-ci.yml").exists());
}

#[test]
fn a_bare_carriage_return_ends_a_line_of_extra_text() {
    let site = two_packages("ci: {extra: {azure: extra.yml}}");
    site.write("project/my env/extra.yml", "pr: none\rtrigger: none\rjobs:\r- job: lint\r");
    assert!(jobs(&site, "azure").contains_key("lint"));
}
