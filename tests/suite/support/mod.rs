//! A scratch home in which tests run the real binary, as a user would.

pub mod server;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use sha2::{Digest, Sha256};
use tempfile::TempDir;

/// The setting that lets builds write in every site, which is how tests hear from them.
pub const OPEN_TO_BUILDS: &str = "home/config/toolchains.toml";

pub struct Site {
    dir: TempDir,
}

pub struct Run {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Site {
    /// An empty home that never turns to the distribution's archive.
    pub fn new() -> Self {
        let site = Self { dir: TempDir::new().unwrap() };
        site.write("home/config/config.toml", "[config]\napt_fallback = false\n");
        site.write(OPEN_TO_BUILDS, format!("config.sandbox.allow_write = [{:?}]\n", std::env::temp_dir()));
        site
    }

    pub fn path(&self, relative: impl AsRef<Path>) -> PathBuf {
        self.dir.path().join(relative)
    }

    pub fn write(&self, relative: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(relative);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        path
    }

    /// Adds a TOML recipe to the site's own repository.
    pub fn recipe(&self, name: &str, text: &str) {
        self.write("site/repo.toml", "namespace = \"site\"\n");
        self.write("home/config/repos.toml", format!("[repos]\nsite = {:?}\n", self.path("site")));
        self.write(&format!("site/recipes/{name}.toml"), text);
    }

    /// Writes `sources/NAME.tar.gz` with `files` under `NAME/`, and gives its URL and SHA-256.
    pub fn tarball(&self, name: &str, files: &[(&str, &str)]) -> (String, String) {
        let bytes = tarball(name, files);
        let path = self.write(&format!("sources/{name}.tar.gz"), &bytes);
        (format!("file://{}", path.display()), sha256(&bytes))
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let direct = std::env::var("no_proxy").or(std::env::var("NO_PROXY")).unwrap_or_default() + ",127.0.0.1";
        // Long runs are quicker with a release build.
        let mut command =
            Command::new(std::env::var_os("RPM_SPACK_BINARY").unwrap_or(env!("CARGO_BIN_EXE_rpm-spack").into()));
        command
            .args(arguments)
            .env("RPM_SPACK_HOME", self.path("home"))
            .env_remove("SPACK_ENV")
            .envs([("no_proxy", &direct), ("NO_PROXY", &direct)])
            .current_dir(self.dir.path())
            .stdin(Stdio::null());
        command
    }

    pub fn run(&self, arguments: &[&str]) -> Run {
        let output = self.command(arguments).output().unwrap();
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        Run { status: output.status.code().unwrap_or(-1), stdout: text(&output.stdout), stderr: text(&output.stderr) }
    }

    /// The stdout of a command that must succeed.
    #[track_caller]
    pub fn ok(&self, arguments: &[&str]) -> String {
        let run = self.run(arguments);
        assert_eq!(run.status, 0, "{arguments:?} failed:\n{}", run.stderr);
        run.stdout
    }

    /// The stderr of a command that must fail without crashing.
    #[track_caller]
    pub fn fails(&self, arguments: &[&str]) -> String {
        let run = self.run(arguments);
        assert!(matches!(run.status, 1 | 2), "{arguments:?} gave status {}:\n{}{}", run.status, run.stdout, run.stderr);
        run.stderr
    }
}

#[track_caller]
pub fn read(site: &Site, relative: &str) -> String {
    fs::read_to_string(site.path(relative)).unwrap()
}

#[track_caller]
pub fn edit(site: &Site, relative: &str, old: &str, new: &str) {
    let text = read(site, relative);
    assert!(text.contains(old), "{old} is not in {relative}");
    site.write(relative, text.replace(old, new));
}

/// The arguments that run `command` in the environment in `env`.
pub fn inside(command: &str) -> Vec<&str> {
    ["-e", "./env"].into_iter().chain(command.split(' ')).collect()
}

#[track_caller]
pub fn prefix(site: &Site, spec: &str) -> PathBuf {
    site.ok(&["location", "-i", spec]).trim().into()
}

/// A gzipped tar archive with `files`, all executable, under `top/`.
pub fn tarball(top: &str, files: &[(&str, &str)]) -> Vec<u8> {
    let mut archive = tar::Builder::new(flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast()));
    for (name, text) in files {
        let mut header = tar::Header::new_gnu();
        header.set_size(text.len() as u64);
        header.set_mode(0o755);
        archive.append_data(&mut header, format!("{top}/{name}"), text.as_bytes()).unwrap();
    }
    archive.into_inner().unwrap().finish().unwrap()
}

pub fn sha256(bytes: impl AsRef<[u8]>) -> String {
    data_encoding::HEXLOWER.encode(&Sha256::digest(bytes))
}

#[track_caller]
pub fn assert_contains(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "{part:?} is missing from:\n{text}");
    }
}
