//! `explain`, and that the catalogue behind it is complete.

use std::collections::BTreeSet;
use std::fs;

use holdpoint_test_support::{Project, files_under, repository};

#[test]
fn codes_lints_and_builtins_are_explained() {
    let project = Project::new();
    for (name, text) in [
        ("NIKA-SEC-014", "with.approved == true"),
        ("sec-014", "security_error"),
        ("native-first/001", "nika:fetch"),
        ("nika:convert", "formula_guard"),
    ] {
        project
            .holdpoint(&["explain", name])
            .assert_status(0)
            .assert_says(text);
    }
}

#[test]
fn an_unknown_name_gets_the_nearest() {
    Project::new()
        .holdpoint(&["explain", "nika:fecth"])
        .assert_status(2)
        .assert_says("did you mean `nika:fetch`?");
}

#[test]
fn every_code_that_the_product_gives_can_be_explained() {
    let listed = Project::new().holdpoint(&["explain"]).stdout;
    let mut files = files_under(&repository().join("adapter"));
    files.retain(|file| {
        file.extension().is_some_and(|extension| extension == "rs") && !file.ends_with("explain.rs")
    });
    let sources: Vec<_> = files
        .iter()
        .map(|file| fs::read_to_string(file).unwrap())
        .collect();
    let outside_tests = sources
        .iter()
        .filter_map(|source| source.split("#[cfg(test)]\nmod tests {").next());
    let is_code = |text: &&str| {
        text.starts_with("NIKA-")
            && !text.contains(' ')
            && text.ends_with(|last: char| last.is_ascii_digit())
    };
    let codes: BTreeSet<_> = outside_tests
        .flat_map(|source| source.split('"'))
        .filter(is_code)
        .collect();
    let missing: Vec<_> = codes
        .iter()
        .filter(|code| !listed.contains(**code))
        .collect();
    assert!(
        codes.len() > 100 && missing.is_empty(),
        "not in the catalogue: {missing:?}"
    );
}
