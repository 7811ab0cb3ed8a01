//! Reading old recipes out of a repository's git history.

use std::io::{BufRead, BufReader, Read, Write};
use std::path::{Component, Path, PathBuf};
use std::process::{Child, ChildStdout, Command, Stdio};

use itertools::Itertools;
use regex::Regex;

use crate::diagnostic::{Context, Result};
use crate::error;
use crate::fetch::redact;
use crate::repo::hosted::{Layout, MANIFEST};
use crate::spec::Spec;
use crate::sys::process::git_in;

/// Looking at one commit costs about a millisecond, and few versions come and go within this many.
const STRIDE: usize = 256;

pub struct History {
    root: PathBuf,
    /// Where the repository has been in the tree, its present place first. Each is empty or ends in a slash.
    places: Vec<String>,
    subdirectory: String,
    /// A `git cat-file` that stays open.
    objects: Child,
    answers: BufReader<ChildStdout>,
    declared_version: Regex,
}

/// One recipe's directory in a commit.
pub struct Directory {
    pub name: String,
    /// As git names it: `COMMIT:PATH`.
    tree: String,
    /// The same for the repository's `repo.yaml`.
    manifest: String,
    text: String,
}

fn git(directory: &Path) -> Command {
    let mut command = git_in(directory);
    command.env("GIT_TERMINAL_PROMPT", "0");
    command
}

/// What git prints when it is run in `directory`.
pub fn run(directory: &Path, arguments: &[&str]) -> Result<String> {
    let output = git(directory).args(arguments).output().context(|| "cannot run git")?;
    if !output.status.success() {
        let said = redact(&String::from_utf8_lossy(&output.stderr));
        return Err(error!("git {} failed in {}", arguments[0], directory.display()).detail(said.trim()));
    }
    Ok(String::from_utf8_lossy(&output.stdout).trim().into())
}

impl History {
    pub fn open(layout: &Layout) -> Result<Self> {
        let (root, namespace) = (&layout.repository.root, &layout.repository.namespace);
        let present = run(root, &["rev-parse", "--show-prefix"]).map_err(|error| {
            error.during(format!("`{namespace}` has no history")).hint("add the repository by its git URL")
        })?;
        // The last is where Spack kept its catalogue in its own tree.
        let places = [present.clone(), present.replace("spack_repo/", ""), format!("var/spack/repos/{namespace}/")];
        let mut command = git(root);
        command.args(["cat-file", "--batch", "--follow-symlinks"]).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut objects = command.spawn().context(|| "cannot run git")?;
        Ok(Self {
            root: root.clone(),
            places: places.into_iter().unique().collect(),
            subdirectory: layout.repository.subdirectory.clone(),
            answers: BufReader::new(objects.stdout.take().expect("it is piped")),
            objects,
            // A call of the directive, or a key in a table of versions.
            declared_version: Regex::new(r#"(?m)\bversion\(\s*["']([^"']+)["']|^\s*["'](\d[^"']*)["']\s*:"#)?,
        })
    }

    /// The whole hash of a commit, tag or branch.
    pub fn commit_named(&self, name: &str) -> Result<String> {
        run(&self.root, &["rev-parse", "--verify", "--quiet", "--end-of-options", &format!("{name}^{{commit}}")])
            .map_err(|_| error!("{} has no commit `{name}`", self.root.display()))
    }

    /// The commit's date and subject.
    pub fn describe(&self, commit: &str) -> Result<String> {
        run(&self.root, &["show", "--no-patch", "--date=short", "--format=%cd, %s", commit])
    }

    /// Nothing if `object` is not a file.
    fn read(&mut self, object: &str) -> Result<Option<Vec<u8>>> {
        writeln!(self.objects.stdin.as_mut().expect("it is piped"), "{object}")?;
        let mut header = String::new();
        if self.answers.read_line(&mut header)? == 0 {
            return Err(error!("git cannot read {object}"));
        }
        let Some(Ok(length)) = header.trim_end().rsplit(' ').next().map(str::parse::<usize>) else { return Ok(None) };
        let mut content = vec![0; length + 1];
        self.answers.read_exact(&mut content)?;
        content.pop();
        Ok(header.contains(" blob ").then_some(content))
    }

    /// Each place of the repository, with each spelling that the package's directory has had.
    fn candidates(&self, package: &str) -> Vec<(String, String)> {
        let modern = package.replace('-', "_");
        let spellings = [modern.clone(), package.into(), format!("_{modern}")].into_iter().unique();
        itertools::iproduct!(self.places.clone(), spellings).collect()
    }

    pub fn directory(&mut self, commit: &str, package: &str) -> Result<Option<Directory>> {
        for (place, name) in self.candidates(package) {
            let tree = format!("{commit}:{place}{}/{name}", self.subdirectory);
            if let Some(text) = self.read(&format!("{tree}/package.py"))? {
                let (manifest, text) = (format!("{commit}:{place}{MANIFEST}"), String::from_utf8_lossy(&text).into());
                return Ok(Some(Directory { name, tree, manifest, text }));
            }
        }
        Ok(None)
    }

    fn offers(&mut self, commit: &str, wanted: &Spec) -> Result<bool> {
        let Some(Directory { text, .. }) = self.directory(commit, wanted.name())? else { return Ok(false) };
        let mut declared = self.declared_version.captures_iter(&text).filter_map(|it| it.get(1).or(it.get(2)));
        let is_wanted = |text: &str| text.parse().is_ok_and(|version| wanted.versions.contains(&version));
        Ok(wanted.versions.is_any() || declared.any(|found| is_wanted(found.as_str())))
    }

    /// The last commit whose recipe has a version that `wanted` allows. That recipe suits today's others best.
    pub fn last_with(&mut self, wanted: &Spec) -> Result<Option<String>> {
        let line = run(&self.root, &["rev-list", "--first-parent", "HEAD"])?;
        let newest_first = line.lines().collect_vec();
        for mut has in (0..newest_first.len()).step_by(STRIDE) {
            if self.offers(newest_first[has], wanted)? {
                let mut lacks = has.saturating_sub(STRIDE);
                while has - lacks > 1 {
                    let middle = lacks.midpoint(has);
                    *(if self.offers(newest_first[middle], wanted)? { &mut has } else { &mut lacks }) = middle;
                }
                return Ok(Some(newest_first[has].into()));
            }
        }
        // Far slower, but it misses nothing: a version goes with a commit that changes its recipe.
        let paths = self.candidates(wanted.name()).into_iter();
        let paths = paths.map(|(place, name)| format!(":(top,literal){place}{}/{name}/package.py", self.subdirectory));
        let paths = paths.collect_vec();
        let options = ["rev-list", "--first-parent", "HEAD", "--"].into_iter();
        let changes = run(&self.root, &options.chain(paths.iter().map(String::as_str)).collect_vec())?;
        for before in changes.lines().map(|commit| format!("{commit}^")) {
            if self.offers(&before, wanted)? {
                return self.commit_named(&before).map(Some);
            }
        }
        Ok(None)
    }

    /// The `api` that the repository declared beside `directory`.
    pub fn api(&mut self, directory: &Directory) -> Result<Option<String>> {
        let manifest = self.read(&directory.manifest)?.unwrap_or_default();
        let found = Regex::new(r"(?m)^\s+api:\W*(v[\d.]+)")?.captures(str::from_utf8(&manifest)?);
        Ok(found.map(|found| found[1].into()))
    }

    /// The recipe and the files beside it, by their paths inside its directory. Links are followed.
    pub fn files(&mut self, directory: &Directory) -> Result<Vec<(PathBuf, Vec<u8>)>> {
        let listed = run(&self.root, &["ls-tree", "-r", "-z", "--name-only", "--full-tree", &directory.tree])?;
        let is_plain = |name: &&str| Path::new(name).components().all(|part| matches!(part, Component::Normal(_)));
        let mut files = Vec::new();
        for name in listed.split_terminator('\0').filter(is_plain).filter(|name| !name.contains('\n')) {
            files.extend(self.read(&format!("{}/{name}", directory.tree))?.map(|content| (name.into(), content)));
        }
        Ok(files)
    }
}

impl Drop for History {
    fn drop(&mut self) {
        // Waiting closes its input, which ends it.
        let _ = self.objects.wait();
    }
}
