//! What `repo.yaml` says, and where that puts a repository's recipes.

use std::fs;
use std::path::{Component, Path, PathBuf};

use serde::Deserialize;

use crate::config::read_file;
use crate::diagnostic::{Context, Located, Result};
use crate::error;
use crate::host::HostedRepository;
use crate::recipe::{check_namespace, is_word};
use crate::repo::managed::Root;
use crate::spec::Name;

pub const MANIFEST: &str = "repo.yaml";
const OLDEST_API: (u32, u32) = (1, 0);
const NEWEST_API: (u32, u32) = (2, 5);

#[derive(Deserialize)]
struct Manifest {
    repo: Settings,
}

#[derive(Deserialize)]
struct Settings {
    namespace: Located<Name>,
    api: Option<Located<String>>,
    subdirectory: Option<Located<String>>,
}

#[derive(Clone, Debug)]
pub struct Layout {
    pub repository: HostedRepository,
    /// The version of Spack's recipe API that it is written for.
    pub api: (u32, u32),
    /// The directory that holds a directory for each recipe.
    pub recipes: PathBuf,
    /// Set for a managed clone.
    pub commit: Option<String>,
}

impl Layout {
    pub fn read(root: &Root) -> Result<Self> {
        let path = fs::canonicalize(&root.path).context(|| format!("cannot open {}", root.path.display()))?;
        let Settings { namespace, api, subdirectory } = read_file::<Manifest>(&path.join(MANIFEST))?.repo;
        check_namespace(&namespace.value).map_err(|error| error.at(namespace.place.clone()))?;
        let api = api.map_or(Ok(OLDEST_API), |api| parse_api(&api).map_err(|error| error.at(api.place)))?;
        let legacy = api < (2, 0);
        let subdirectory = match subdirectory {
            None => "packages".into(),
            Some(given) if legacy => {
                let parts = Path::new(&given.value).components().filter(|part| *part != Component::CurDir);
                parts.collect::<PathBuf>().to_string_lossy().into()
            }
            Some(given) if is_word(&given) => given.value,
            Some(given) => {
                let error = error!("the subdirectory `{}` is not a name that Python can import", given.value);
                return Err(error.at(given.place));
            }
        };
        let recipes = path.join(&subdirectory).components().collect();
        let repository = HostedRepository { namespace: namespace.value, root: path, subdirectory, legacy };
        Ok(Self { repository, api, recipes, commit: root.commit.clone() })
    }

    pub fn holds(&self, path: &str) -> bool {
        Path::new(path).starts_with(&self.repository.root)
    }

    pub fn recipe_file(&self, directory: &str) -> PathBuf {
        self.recipes.join(directory).join("package.py")
    }

    /// The inverse of [`Self::package_name`].
    pub fn directory_for(&self, package: &str) -> String {
        const KEYWORDS: &str = "and as assert async await break class continue def del elif else except finally for \
            from global if import in is lambda nonlocal not or pass raise return try while with yield";
        if self.repository.legacy {
            return package.into();
        }
        let is_taken = package.starts_with(|c: char| c.is_ascii_digit()) || KEYWORDS.split(' ').any(|it| it == package);
        format!("{}{}", if is_taken { "_" } else { "" }, package.replace('-', "_"))
    }

    /// The package whose recipe would be in `directory`: `py_numpy` holds `py-numpy`, and `_7zip` holds `7zip`.
    pub fn package_name(&self, directory: &str) -> Option<Name> {
        let modern = || directory.trim_start_matches('_').replace('_', "-").into();
        let name: Name = if self.repository.legacy { directory.into() } else { modern() };
        (is_word(&name) && !name.starts_with('-')).then_some(name)
    }
}

fn parse_api(text: &str) -> Result<(u32, u32)> {
    let parse = || {
        let (major, minor) = text.strip_prefix(['v', 'V'])?.split_once('.')?;
        Some((major.parse().ok()?, minor.parse().ok()?))
    };
    let ((major, minor), api) = (NEWEST_API, parse());
    api.filter(|api| (OLDEST_API..=NEWEST_API).contains(api)).ok_or_else(|| {
        error!("`{text}` is not a version of the recipe API that we read")
            .hint(format!("those are v1.0 to v{major}.{minor}"))
    })
}
