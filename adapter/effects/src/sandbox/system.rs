//! What every command may read with no permit: the system, installed tools, and their settings.

use std::path::{Path, PathBuf};
use std::{env, fs};

use super::Jail;

#[rustfmt::skip]
const SYSTEM: [&str; 14] = [
    "/bin", "/etc", "/lib", "/lib32", "/lib64", "/opt", "/proc", "/sbin", "/usr",
    "/gnu/store", "/nix/store", "/snap", "/sys/devices/system/cpu", "/sys/fs/cgroup",
];

/// The system's own secrets, which a command run by `root` could otherwise read.
#[rustfmt::skip]
pub(super) const PRIVATE: [&str; 6] = [
    "/etc/shadow", "/etc/shadow-", "/etc/gshadow", "/etc/gshadow-", "/etc/ssh", "/etc/ssl/private",
];

/// What every command may also write.
pub(super) const DEVICES: [&str; 5] = [
    "/dev/null",
    "/dev/zero",
    "/dev/full",
    "/dev/random",
    "/dev/urandom",
];

/// Folders of version managers, which hold nothing but tools.
#[rustfmt::skip]
const MANAGERS: [&str; 9] = [
    ".asdf", ".linuxbrew", ".nvm", ".pyenv", ".rbenv", ".sdkman", ".volta", "mise", "uv",
];

/// What an installation keeps beside its `bin`.
const BESIDE_BIN: [&str; 6] = ["include", "lib", "lib64", "libexec", "pkg", "pyvenv.cfg"];

/// Cargo's home without its credentials.
const IN_CARGO_HOME: [&str; 5] = ["bin", "config", "config.toml", "git", "registry"];

/// Git's settings without its credentials.
const GIT_SETTINGS: [&str; 4] = [
    ".gitconfig",
    ".config/git/attributes",
    ".config/git/config",
    ".config/git/ignore",
];

/// Real paths that exist.
pub(super) fn readable(jail: &Jail, program: &str) -> Vec<PathBuf> {
    let variable = |name: &str| jail.ambient.get(name).map(PathBuf::from);
    let home = variable("HOME");
    let search = env::split_paths(&variable("PATH").unwrap_or_default())
        .filter(|folder| folder.is_absolute())
        .collect::<Vec<_>>();
    let mut paths: Vec<PathBuf> = SYSTEM.iter().map(PathBuf::from).collect();
    for folder in &search {
        paths.extend(installation(folder, home.as_deref()));
    }

    // The program itself, and the installation that it is a link into.
    let mut candidates = search.iter().map(|folder| folder.join(program));
    let found = if program.contains('/') {
        Some(program.into())
    } else {
        candidates.find(|file| file.is_file())
    };
    if let Some(file) = found
        .and_then(|file| file.canonicalize().ok())
        .filter(|file| file.is_file())
    {
        let folder = file
            .parent()
            .filter(|folder| !program.contains('/') && folder.ends_with("bin"));
        paths.extend(
            folder
                .into_iter()
                .flat_map(|folder| installation(folder, home.as_deref())),
        );
        paths.push(file);
    }

    let in_home = |name: &str| Some(home.as_ref()?.join(name));
    paths.extend(variable("RUSTUP_HOME").or_else(|| in_home(".rustup")));
    if let Some(cargo) = variable("CARGO_HOME").or_else(|| in_home(".cargo")) {
        paths.extend(IN_CARGO_HOME.map(|name| cargo.join(name)));
    }
    paths.extend(GIT_SETTINGS.into_iter().filter_map(in_home));
    if jail.may_run_git {
        paths.extend(repository(&jail.root));
    }

    // A workflow could have planted a link in its project, as `.venv/lib` or `.git`.
    let resolve = |path: &PathBuf| {
        let real = path.canonicalize().ok()?;
        (!path.starts_with(&jail.root) || real.starts_with(&jail.root)).then_some(real)
    };
    let mut paths: Vec<_> = paths
        .iter()
        .filter(|path| path.exists())
        .filter_map(resolve)
        .collect();
    paths.sort();
    paths.dedup();
    paths
}

/// What the programs in a folder of `PATH` need.
fn installation(folder: &Path, home: Option<&Path>) -> Vec<PathBuf> {
    let manager = folder
        .ancestors()
        .find(|ancestor| MANAGERS.iter().any(|name| ancestor.ends_with(name)));
    let prefix = folder
        .parent()
        .filter(|prefix| folder.ends_with("bin") && Some(*prefix) != home);
    let beside = prefix
        .into_iter()
        .flat_map(|prefix| BESIDE_BIN.map(|name| prefix.join(name)));
    beside
        .chain([manager.unwrap_or(folder).to_owned()])
        .collect()
}

/// The history of the repository around the project, without its working files.
fn repository(root: &Path) -> Vec<PathBuf> {
    let Some(git) = root
        .ancestors()
        .map(|folder| folder.join(".git"))
        .find(|git| git.exists())
    else {
        return Vec::new();
    };
    // In a linked worktree or a submodule, `.git` is a file that names a folder in the main one's.
    let linked = fs::read_to_string(&git).ok().and_then(|link| {
        let folder = git
            .parent()?
            .join(link.strip_prefix("gitdir:")?.trim())
            .canonicalize()
            .ok()?;
        let main = folder.ancestors().find(|folder| folder.ends_with(".git"))?;
        let names_us = fs::read_to_string(folder.join("gitdir"))
            .is_ok_and(|back| Path::new(back.trim()) == git);
        (names_us || root.starts_with(main.parent()?)).then(|| main.to_owned())
    });
    linked.into_iter().chain([git]).collect()
}
