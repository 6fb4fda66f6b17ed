//! Where a path leads, even when its end does not exist yet.

use std::path::{Component, Path, PathBuf};

/// As many as Linux follows.
const MAX_LINKS: usize = 40;

pub(super) struct Followed {
    pub path: PathBuf,
    pub through_link: bool,
}

/// Where `rest` leads from `base`, which itself passes through no link. Nothing for a loop.
///
/// Unlike `canonicalize`, this follows a dangling link, since a write would create its target.
pub(super) fn follow(mut base: PathBuf, rest: &Path) -> Option<Followed> {
    let mut links = 0;
    descend(&mut base, rest, &mut links)?;
    Some(Followed {
        path: base,
        through_link: links > 0,
    })
}

fn descend(path: &mut PathBuf, rest: &Path, links: &mut usize) -> Option<()> {
    for component in rest.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir => _ = path.pop(),
            Component::RootDir | Component::Prefix(_) => path.push(component),
            Component::Normal(name) => {
                path.push(name);
                if let Ok(target) = path.read_link() {
                    *links += 1;
                    if *links > MAX_LINKS {
                        return None;
                    }
                    path.pop();
                    descend(path, &target, links)?;
                }
            }
        }
    }
    Some(())
}

/// An absolute path with its links resolved.
pub(crate) fn real(path: &Path) -> PathBuf {
    follow(PathBuf::from("/"), path).map_or(path.into(), |followed| followed.path)
}

/// The ways in which a permit can spell `real`: from the project, from `/` and from `~`.
pub(crate) fn spellings(
    root: &Path,
    home: Option<&Path>,
    real: &Path,
) -> impl Iterator<Item = PathBuf> + use<> {
    let at_home = home.and_then(|home| Some(Path::new("~").join(real.strip_prefix(home).ok()?)));
    [relative_to(root, real), real.into()]
        .into_iter()
        .chain(at_home)
}

/// The way from `base` to `path`, both absolute.
fn relative_to(base: &Path, path: &Path) -> PathBuf {
    let pairs = base.components().zip(path.components());
    let shared = pairs.take_while(|(a, b)| a == b).count();
    let up = base.components().skip(shared).map(|_| Component::ParentDir);
    let steps = up.chain(path.components().skip(shared));
    std::iter::once(Component::CurDir).chain(steps).collect()
}
