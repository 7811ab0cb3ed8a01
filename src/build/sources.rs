//! Filling a stage: the source, the resources inside it, and the patches.

use std::fs;
use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use itertools::Itertools;
use sha2::{Digest, Sha256};

use super::Order;
use super::hosted::StagePaths;
use super::runner::Runner;
use super::stage::{self, Stage};
use crate::diagnostic::{Context, Result};
use crate::error;
use crate::fetch::Fetched;
use crate::recipe::file_name_in;
use crate::recipe::{Archive, Build, Patch, PatchFile, Recipe, Resource, Source};
use crate::sys::files;

const ALL_FETCHED: &str = "all that is wanted was fetched";

/// The patches that are still to be applied, and those of them that were downloaded.
#[derive(Default)]
pub struct Patches<'a> {
    list: &'a [Patch],
    fetched: std::vec::IntoIter<Fetched>,
}

/// Gives where the source and then each resource is. `fetched` is in the order of [`super::Inputs::wanted`].
pub fn unpack<'a>(
    order: &'a Order,
    fetched: Vec<Fetched>,
    stage: &Stage,
    runner: &mut Runner,
) -> Result<(Vec<StagePaths>, Patches<'a>)> {
    let (inputs, mut fetched) = (&order.inputs, fetched.into_iter());
    let mut unpack_next = |source: &Source, path: PathBuf, resource: Option<String>| {
        let (fetched, source_path) = (fetched.next().expect(ALL_FETCHED), path.join(stage::SOURCE));
        let wheel = wheel_name(source).filter(|_| matches!(order.recipe.build, Build::Hosted(_)));
        let top = match wheel {
            Some(name) => copy_into(&source_path, name, &fetched.path).map(|()| None)?,
            None => fetched.unpack(&source_path)?,
        };
        let archive_file = Some(match source {
            _ if is_kept_packed(source) || wheel.is_some() => only_file(&source_path)?,
            Source::Archive(archive) => link_by_upstream_name(archive, fetched.path, &path),
            _ => fetched.path,
        });
        Result::<_>::Ok((StagePaths { path, source_path, archive_file, resource }, top))
    };
    let mut stages = vec![if inputs.source == Source::None {
        files::create_dirs(&stage.source())?;
        StagePaths::without_archive(stage)
    } else {
        runner.step("unpack")?;
        unpack_next(&inputs.source, stage.root().into(), None)?.0
    }];
    for (number, resource) in inputs.resources.iter().enumerate() {
        let mut add = || {
            let own = stage.root().join(format!("resource-{number}"));
            files::remove_tree(&own)?;
            let (paths, top) = unpack_next(&resource.source, own, Some(resource.name.clone()))?;
            for (from, name) in placements(resource, &order.recipe, &paths.source_path, top)? {
                merge(&from, &stage.in_source(Path::new(&resource.destination).join(name))?)?;
            }
            Result::<_>::Ok(paths)
        };
        stages.push(add().context(|| format!("cannot add the resource {}", resource.name))?);
    }
    Ok((stages, Patches { list: &inputs.patches, fetched }))
}

/// Where the source and then each resource is, in a stage that an earlier build has filled.
pub fn unpacked(order: &Order, stage: &Stage) -> Vec<StagePaths> {
    let own = StagePaths::without_archive(stage);
    let resources = order.inputs.resources.iter().enumerate().map(|(number, resource)| {
        let (path, resource) = (stage.root().join(format!("resource-{number}")), Some(resource.name.clone()));
        StagePaths { source_path: path.join(stage::SOURCE), path, archive_file: None, resource }
    });
    [own].into_iter().chain(resources).collect()
}

impl Patches<'_> {
    pub fn apply(mut self, stage: &Stage, runner: &mut Runner) -> Result<()> {
        if !self.list.is_empty() {
            runner.step("patch")?;
        }
        for (number, patch) in self.list.iter().enumerate() {
            let directory = stage.root().join(format!("patch-{number}"));
            files::remove_tree(&directory)?;
            let file = match &patch.file {
                PatchFile::Local(path) => Ok(path.clone()),
                PatchFile::Remote { .. } => {
                    self.fetched.next().expect(ALL_FETCHED).unpack(&directory).and_then(|_| only_file(&directory))
                }
                PatchFile::Embedded { text, .. } => super::write(&directory, text).map(|()| directory),
            };
            let applied = file.and_then(|file| apply(patch, &file, stage, runner));
            applied.context(|| format!("the patch {} does not apply", patch.name()))?;
        }
        Ok(())
    }
}

/// pip takes a wheel as it is, and a `package.py` does not say so.
fn wheel_name(source: &Source) -> Option<&str> {
    let Source::Archive(archive) = source else { return None };
    archive.urls.iter().map(|url| file_name_in(url)).find(|name| name.ends_with(".whl"))
}

fn copy_into(directory: &Path, name: &str, file: &Path) -> Result<()> {
    files::create_dirs(directory)?;
    fs::copy(file, directory.join(name)).map(drop).context(|| format!("cannot copy {}", file.display()))
}

/// Tools tell an archive's kind by its name, and the cache has it by its digest.
fn link_by_upstream_name(archive: &Archive, cached: PathBuf, directory: &Path) -> PathBuf {
    let link = directory.join(archive.urls.first().map_or("", |url| file_name_in(url)));
    if std::os::unix::fs::symlink(&cached, &link).is_ok() { link } else { cached }
}

fn is_kept_packed(source: &Source) -> bool {
    matches!(source, Source::Archive(archive) if archive.keep_packed)
}

fn only_file(directory: &Path) -> Result<PathBuf> {
    files::entries(directory)?.into_iter().exactly_one().map_err(|_| error!("its archive does not hold just one file"))
}

/// What goes into the resource's destination, and under which name.
fn placements(
    resource: &Resource,
    recipe: &Recipe,
    unpacked: &Path,
    top: Option<String>,
) -> Result<Vec<(PathBuf, PathBuf)>> {
    // A package.py names the directory for a file that is kept packed, and may map parts of a resource to names.
    if let (Build::Hosted(_), Some(placement)) = (&recipe.build, &resource.placement) {
        let parts =
            serde_json::from_str(placement).unwrap_or_else(|_| IndexMap::from([(PathBuf::new(), placement.into())]));
        return Ok(parts.into_iter().map(|(part, name)| (unpacked.join(part), name)).collect());
    }
    if is_kept_packed(&resource.source) {
        let file = only_file(unpacked)?;
        let name = resource.placement.as_ref().map_or(file.file_name().unwrap_or_default(), AsRef::as_ref).into();
        return Ok(vec![(file, name)]);
    }
    Ok(vec![(unpacked.into(), resource.placement.as_ref().or(top.as_ref()).unwrap_or(&resource.name).into())])
}

/// Puts `from` at `to` as well, since recipes look in both, and keeps whatever else the directories there hold.
fn merge(from: &Path, to: &Path) -> Result<()> {
    if from.is_dir() && !from.is_symlink() {
        files::create_dirs(to)?;
        return files::entries(from)?.iter().try_for_each(|it| merge(it, &to.join(it.file_name().unwrap_or_default())));
    }
    files::remove_tree(to)?;
    files::create_dirs(to.parent().unwrap_or(to))?;
    let linked = fs::hard_link(from, to).or_else(|_| fs::copy(from, to).map(drop));
    linked.context(|| format!("cannot put {} in the source", from.display()))
}

fn apply(patch: &Patch, file: &Path, stage: &Stage, runner: &mut Runner) -> Result<()> {
    let text = fs::read(file).context(|| format!("cannot read {}", file.display()))?;
    let digest = data_encoding::HEXLOWER.encode(&Sha256::digest(&text));
    if !digest.eq_ignore_ascii_case(&patch.sha256) {
        return Err(error!("its SHA-256 is {digest}, and not {}", patch.sha256));
    }
    // `patch` would call that a success.
    if text.trim_ascii().is_empty() {
        return Err(error!("it is empty"));
    }
    let mut command = runner.command("patch", &stage.source());
    // Without --forward, batch mode reverses a patch that is already applied.
    command.args(["--batch", "--forward", "--no-backup-if-mismatch", &format!("-p{}", patch.level)]);
    command.args(patch.reverse.then_some("--reverse"));
    command.arg("-d").arg(stage.in_source(&patch.directory)?).arg("-i").arg(file);
    runner.run(command)
}
