//! Installing vendors' RPMs, and writing our own. Every repository here is on loopback.

mod components;
mod easyconfig;
mod exporting;
mod formats;
mod installing;
mod needs_tools;
mod refusing;
mod rocm;
mod selecting;

use std::fs::{self, File, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::Command;

use rpm_spack::rpm::dependency::Capability;
use rpm_spack::rpm::write::{Draft, write_repodata};
use rpm_spack::signing::{Algorithm, SecretKey};

use crate::installing::read;
use crate::support::Site;
use crate::support::server::Server;

enum Item<'a> {
    Text(&'a str),
    Mode(u32, &'a str),
    Link(&'a str),
    /// A file of the site, which keeps its hard links.
    Copy(&'a str),
}

/// A site, and a vendor with a key and a server.
struct Vendor {
    site: Site,
    server: Server,
    key: SecretKey,
}

impl Vendor {
    fn new() -> Self {
        let key = SecretKey::generate("Vendor <vendor@example.org>", Algorithm::Ed25519).unwrap();
        let vendor = Self { site: Site::new(), server: Server::start(), key };
        vendor.server.serve("/key", vendor.key.public().armored().unwrap());
        fs::create_dir(vendor.site.path("served")).unwrap();
        vendor
    }

    fn package(&self, name: &str, requires: &[&str], files: &[(&str, Item)]) -> PathBuf {
        self.package_signed_by(Some(&self.key), name, requires, files)
    }

    fn package_signed_by(
        &self,
        key: Option<&SecretKey>,
        name: &str,
        requires: &[&str],
        files: &[(&str, Item)],
    ) -> PathBuf {
        let scratch = tempfile::tempdir().unwrap();
        let source = |(index, (path, item)): (usize, &(&str, Item))| {
            let mut source = scratch.path().join(index.to_string());
            match *item {
                Item::Text(text) => fs::write(&source, text).unwrap(),
                Item::Mode(mode, text) => {
                    fs::write(&source, text).unwrap();
                    fs::set_permissions(&source, Permissions::from_mode(mode)).unwrap();
                }
                Item::Link(target) => symlink(target, &source).unwrap(),
                Item::Copy(file) => source = self.site.path(file),
            }
            (PathBuf::from(path), source)
        };
        let draft = Draft {
            name: name.into(),
            version: "1.0".into(),
            release: "1".into(),
            arch: "noarch".into(),
            requires: requires.iter().copied().map(Capability::named).collect(),
            files: files.iter().enumerate().map(source).collect(),
            ..Draft::default()
        };
        let path = self.site.path("served").join(draft.file_name());
        draft.write(&mut File::create(&path).unwrap(), key, scratch.path()).unwrap();
        path
    }

    /// Lists the packages as they are now, and serves them under `/repo`.
    fn publish(&self) {
        write_repodata(&self.site.path("served"), None).unwrap();
        self.serve("/repo");
    }

    fn serve(&self, under: &str) {
        let root = self.site.path("served");
        for file in walkdir::WalkDir::new(&root).into_iter().flatten().filter(|it| it.file_type().is_file()) {
            let path = format!("{under}/{}", file.path().strip_prefix(&root).unwrap().display());
            self.server.serve(&path, fs::read(file.path()).unwrap());
        }
    }

    fn key_line(&self) -> String {
        format!(
            "key = {{ fingerprint = {:?}, url = {:?} }}\n",
            self.key.public().fingerprint(),
            self.server.url("/key")
        )
    }

    /// The recipe `kit`, which takes `/opt/kit-1.0`.
    fn recipe_without_key(&self, rest: &str) {
        let start = "versions = ['1.0']\nbuild_system = 'rpm'\nroots = ['/opt/kit-{version}', '/opt/kit']";
        self.site.recipe("kit", &format!("{start}\nrepository = {:?}\n{rest}\n", self.server.url("/repo")));
    }

    fn recipe(&self, rest: &str) {
        self.recipe_without_key(&(self.key_line() + rest));
    }

    /// Gives the prefix.
    #[track_caller]
    fn install(&self, spec: &str) -> PathBuf {
        self.site.ok(&["install", spec]).trim().trim_start_matches("[+] ").into()
    }

    /// The error of an install that must leave nothing behind.
    #[track_caller]
    fn refusal(&self) -> String {
        let error = self.site.fails(&["install", "kit"]);
        assert_eq!(self.site.ok(&["find", "--format", "{name}"]), "");
        let left = glob::glob(&format!("{}/**/kit-1.0-*", self.site.path("home/store").display())).unwrap();
        assert_eq!(left.count(), 0);
        error
    }

    /// Runs a script in the site's directory, and gives its output.
    #[track_caller]
    fn sh(&self, script: &str) -> String {
        let output = Command::new("bash")
            .args(["-eo", "pipefail", "-c", script])
            .current_dir(self.site.path(""))
            .output()
            .unwrap();
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        assert!(output.status.success(), "{script}\n{}{}", text(&output.stdout), text(&output.stderr));
        text(&output.stdout)
    }
}

/// All that a program prints with an empty environment.
fn output_of(program: impl AsRef<Path>) -> String {
    let output = Command::new(program.as_ref()).env_clear().output().unwrap();
    String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned()
}
