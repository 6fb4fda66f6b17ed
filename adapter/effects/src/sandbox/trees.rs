//! The Landlock rules: whole trees and single files that a command may read or write.

use std::fs;
use std::path::{Path, PathBuf};

use holdpoint_language::permits::{Paths, literal_prefix, normalize_path};
use landlock::{
    ABI, Access, AccessFs, BitFlags, CompatLevel, Compatible, PathBeneath, Ruleset, RulesetAttr,
    RulesetCreated, RulesetCreatedAttr, RulesetError, Scope,
};
use rustix::fs::{CWD, Mode, OFlags, ResolveFlags};

use super::reach::{Reach, is_within};
use super::system::{DEVICES, PRIVATE};

/// The newest rights that are asked for. An older kernel enforces those that it knows.
const NEWEST: ABI = ABI::V6;

pub(super) fn kernel_has_landlock() -> bool {
    let ruleset = Ruleset::default().set_compatibility(CompatLevel::HardRequirement);
    ruleset.handle_access(AccessFs::from_all(ABI::V1)).is_ok()
}

/// Confines the calling thread.
pub(super) fn confine(reach: &Reach, system: &[PathBuf]) -> Result<(), RulesetError> {
    let (read, write) = (AccessFs::from_read(NEWEST), AccessFs::from_all(NEWEST));
    let mut ruleset = Ruleset::default()
        .handle_access(write)?
        .scope(Scope::from_all(NEWEST))?
        .create()?;

    for tree in system {
        // A project in `/usr/src` is no part of the system.
        let personal = reach
            .home
            .iter()
            .chain([&reach.root])
            .filter(|path| path.starts_with(tree));
        let spared = personal
            .chain(&reach.forbidden)
            .cloned()
            .chain(PRIVATE.map(PathBuf::from));
        grant(&mut ruleset, tree, read, &spared.collect::<Vec<_>>())?;
    }
    for own in DEVICES
        .iter()
        .map(Path::new)
        .chain([reach.scratch.as_path()])
    {
        grant(&mut ruleset, own, write, &[])?;
    }
    for (permits, rights, protected) in [
        (&reach.read, read, &reach.forbidden),
        (&reach.write, read, &reach.forbidden),
        (
            &reach.write,
            AccessFs::from_write(NEWEST),
            &reach.unwritable,
        ),
    ] {
        let spared = [&reach.exceptions[..], protected].concat();
        for tree in whole_grants(reach, permits) {
            grant(&mut ruleset, &tree, rights, &spared)?;
        }
    }
    ruleset.restrict_self().map(drop)
}

/// The entries that Landlock can say: `folder/**`, and the name of a file.
fn whole_grants<'a>(reach: &'a Reach, permits: &'a Paths) -> impl Iterator<Item = PathBuf> + 'a {
    permits.granted().filter_map(|entry| {
        let (path, entry) = (reach.locate(entry)?, normalize_path(entry));
        let rest = entry.strip_prefix(literal_prefix(&entry)).unwrap_or(&entry);
        match rest.trim_start_matches('/') {
            "**" => Some(path),
            "" => path.is_file().then_some(path),
            _ => None,
        }
    })
}

/// Landlock cannot except a path from a tree, so a tree that holds one is granted branch by branch.
fn grant(
    ruleset: &mut RulesetCreated,
    tree: &Path,
    rights: BitFlags<AccessFs>,
    spared: &[PathBuf],
) -> Result<(), RulesetError> {
    if is_within(tree, spared) {
        return Ok(());
    }
    if spared.iter().any(|path| path.starts_with(tree)) {
        let mut branches = fs::read_dir(tree).into_iter().flatten().flatten();
        return branches.try_for_each(|branch| grant(ruleset, &branch.path(), rights, spared));
    }
    // What is missing, or is a link, is granted nothing.
    let flags = OFlags::PATH | OFlags::CLOEXEC;
    if let Ok(place) =
        rustix::fs::openat2(CWD, tree, flags, Mode::empty(), ResolveFlags::NO_SYMLINKS)
    {
        // For a file, the crate leaves out the rights that only a folder has.
        ruleset.add_rule(PathBeneath::new(place, rights))?;
    }
    Ok(())
}
