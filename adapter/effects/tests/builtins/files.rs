//! The builtins on files, and the guard that they share.

use std::ffi::OsStr;
use std::fs::{self, Permissions};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{PermissionsExt, symlink};

use holdpoint_effects::FileChange;
use rustix::fs::{CWD, FileType, Mode, mknodat};
use serde_json::json;

use crate::{Run, tool_call};

#[test]
fn what_is_written_is_read_back() {
    let run = Run::new();
    let path = "./new folder/é.txt";
    for (content, text) in [
        (json!("é\r\n"), "é\r\n"),
        (json!({"b": 1, "a": 2}), r#"{"a":2,"b":1}"#),
    ] {
        run.gives("write", json!({"path": path, "content": content}), path);
        run.gives("read", json!({"path": path}), text);
    }
    let bytes = json!({"bytes_base64": "6Q=="});
    run.gives("write", json!({"path": path, "content": bytes}), path);
    run.gives("read", json!({"path": path, "binary": true}), bytes);
    run.fails("read", json!({"path": path}), "READ-003", "not UTF-8");
    run.gives(
        "read",
        json!({"path": path, "encoding": "windows-1252"}),
        "é",
    );
    assert_eq!(fs::read_dir(run.path("new folder")).unwrap().count(), 1);
    run.with_file("marked", "\u{feff}a")
        .gives("read", json!({"path": "marked"}), "a");
}

#[test]
fn what_cannot_be_read_or_written_says_why() {
    let run = Run::new()
        .with_file("folder/a", "old")
        .with_file("vast", "");
    mknodat(CWD, run.path("pipe"), FileType::Fifo, Mode::RWXU, 0).unwrap();
    let vast = fs::File::options()
        .write(true)
        .open(run.path("vast"))
        .unwrap();
    vast.set_len(65 << 20).unwrap();
    for (path, code, cause) in [
        ("no/file", "READ-001", "does not exist"),
        ("folder", "READ-002", "folder"),
        ("pipe", "READ-002", "not a regular file"),
        ("vast", "READ-002", "64 MiB"),
    ] {
        run.fails("read", json!({"path": path}), code, cause);
    }
    for (args, code, cause) in [
        (
            json!({"path": "folder/a", "content": "", "overwrite": false}),
            "WRITE-002",
            "exists",
        ),
        (
            json!({"path": "folder/a", "content": null}),
            "WRITE-001",
            "null",
        ),
        (
            json!({"path": "folder/a/b", "content": ""}),
            "WRITE-001",
            "Not a directory",
        ),
        (
            json!({"path": "folder", "content": ""}),
            "WRITE-001",
            "folder",
        ),
        (
            json!({"path": "other/", "content": ""}),
            "WRITE-001",
            "folder",
        ),
    ] {
        run.fails("write", args, code, cause);
    }
    assert_eq!(run.file("folder/a"), "old");
}

#[test]
fn an_edit_keeps_the_files_mode_mark_and_line_ends() {
    let run = Run::new().with_file("a", "\u{feff}x\r\ny\r\nx\r\ny\r\n");
    fs::set_permissions(run.path("a"), Permissions::from_mode(0o770)).unwrap();
    run.gives(
        "edit",
        json!({"path": "a", "find": "x\ny", "replace": "1\n2", "count": 1}),
        "a",
    );
    assert_eq!(run.file("a"), "\u{feff}1\r\n2\r\nx\r\ny\r\n");
    assert_eq!(
        run.path("a").metadata().unwrap().permissions().mode() & 0o777,
        0o770
    );
    for (find, count, cause) in [
        ("z", json!(1), "does not hold"),
        ("", json!(1), "empty"),
        ("x", json!("2"), "count"),
        ("x", json!(-1), "count"),
    ] {
        run.fails(
            "edit",
            json!({"path": "a", "find": find, "replace": "", "count": count}),
            "EDIT-001",
            cause,
        );
    }
    run.fails(
        "edit",
        json!({"path": "b", "find": "x", "replace": ""}),
        "EDIT-002",
        "`b`",
    );
}

#[test]
fn edits_of_one_file_at_once_all_take_effect() {
    let run = Run::new().with_file("a", "abcdefgh");
    let edit = |letter| tool_call("edit", json!({"path": "a", "find": letter, "replace": "-"}));
    let calls: Vec<_> = ('a'..='h').map(edit).collect();
    let edits = calls
        .iter()
        .map(|call| run.effects.tool(&run.context, call));
    run.runtime
        .block_on(futures_util::future::try_join_all(edits))
        .unwrap();
    assert_eq!(run.file("a"), "--------");
}

#[test]
fn only_a_regular_file_is_removed() {
    let run = Run::new().with_file("d/a", "").permitted(&[], &["**"], &[]);
    symlink("d/a", run.path("link")).unwrap();
    run.fails("remove_file", json!({"path": "link"}), "FILE-002", "link");
    run.fails("remove_file", json!({"path": "d"}), "FILE-002", "folder");
    run.fails("remove_file", json!({"path": "d/."}), "FILE-001", "folder");
    run.fails(
        "remove_file",
        json!({"path": "d/*"}),
        "FILE-002",
        "No such file",
    );
    run.gives("remove_file", json!({"path": "d/a"}), "d/a");
    assert!(!run.path("d/a").exists());
}

#[test]
fn a_preview_tells_the_change_and_makes_none() {
    let run = Run::new().with_file("a", "old");
    let preview = |tool, args| run.effects.preview(&run.context, &tool_call(tool, args));
    for (tool, args, content) in [
        (
            "write",
            json!({"path": "./a", "content": "new"}),
            Some("new"),
        ),
        (
            "edit",
            json!({"path": "./a", "find": "o", "replace": "bo"}),
            Some("bold"),
        ),
        ("remove_file", json!({"path": "./a"}), None),
    ] {
        let change = FileChange {
            path: run.path("a").canonicalize().unwrap(),
            content: content.map(Vec::from),
            output: json!("./a"),
        };
        assert_eq!(preview(tool, args), Ok(Some(change)));
    }
    assert_eq!(preview("read", json!({"path": "a"})), Ok(None));
    assert!(preview("write", json!({"path": "../a", "content": ""})).is_err());
    assert_eq!(run.file("a"), "old");
}

#[test]
fn no_path_or_link_leads_out_of_the_permits() {
    let run = Run::new()
        .with_file("in/a", "a")
        .with_file("private", "p")
        .with_file("../beside", "b");
    let run = run.permitted(&["in/**", "linked/**"], &["in/**"], &[]);
    for (target, link) in [
        ("a", "in/near"),
        ("../private", "in/far"),
        ("../absent", "in/dangling"),
        ("../..", "in/up"),
        ("loop", "in/loop"),
        ("..", "linked"),
    ] {
        symlink(target, run.path(link)).unwrap();
    }
    run.gives("read", json!({"path": "in/near"}), "a");
    for path in [
        "private",
        "absent",
        "in/../private",
        "in/far",
        "in/dangling",
        "in/up/beside",
        "in/loop",
        "linked/beside",
    ] {
        run.fails("read", json!({"path": path}), "SEC-004", path);
        run.fails(
            "write",
            json!({"path": path, "content": ""}),
            "SEC-004",
            path,
        );
    }
    run.fails(
        "remove_file",
        json!({"path": "in/up/beside"}),
        "SEC-004",
        "link",
    );
    run.gives(
        "glob",
        json!({"pattern": "in/**"}),
        json!(["in/a", "in/near"]),
    );
    run.gives("grep", json!({"pattern": "p|b", "path": "in"}), json!([]));
    assert_eq!(
        (run.file("private"), run.file("../beside")),
        ("p".into(), "b".into())
    );
    assert!(!run.path("absent").exists());
}

#[test]
fn holdpoints_own_records_are_beyond_any_permit() {
    let run = Run::new()
        .with_file("claims/a", "claim")
        .with_file("journals/a", "frame");
    symlink("claims", run.path("alias")).unwrap();
    for path in ["claims/a", "alias/a", "journals/a", "journals/new"] {
        run.fails(
            "write",
            json!({"path": path, "content": ""}),
            "SEC-004",
            "own",
        );
        run.fails("remove_file", json!({"path": path}), "SEC-004", "own");
    }
    run.fails("read", json!({"path": "alias/a"}), "SEC-004", "own");
    run.gives("read", json!({"path": "journals/a"}), "frame");
    run.gives("glob", json!({"pattern": "**"}), json!(["journals/a"]));
}

#[test]
fn glob_lists_files_sorted_and_spelt_as_its_pattern() {
    let names = [
        "top.md", "d/b.md", "d/a.md", "d/a/c.md", "d/.e.md", "d/f.txt",
    ];
    let run = names
        .iter()
        .fold(Run::new(), |run, name| run.with_file(name, ""));
    for (args, expected) in [
        (
            json!({"pattern": "./d/**/*.md"}),
            json!(["./d/a.md", "./d/a/c.md", "./d/b.md"]),
        ),
        (
            json!({"pattern": "d/*", "exclude": "**/b.md"}),
            json!(["d/a.md", "d/f.txt"]),
        ),
        (
            json!({"pattern": "**/*.{md,txt}", "exclude": ["./d/a*", "d/a/**"]}),
            json!(["d/b.md", "d/f.txt", "top.md"]),
        ),
        (json!({"pattern": "./*.md"}), json!(["./top.md"])),
        (json!({"pattern": "d/.*"}), json!(["d/.e.md"])),
        (json!({"pattern": ".*"}), json!([])),
        (json!({"pattern": "top.md"}), json!(["top.md"])),
        (json!({"pattern": "none/*"}), json!([])),
    ] {
        run.gives("glob", args, expected);
    }
    run.fails("glob", json!({"pattern": "d/["}), "GLOB-001", "unclosed");
    let run = run.permitted(&["d"], &[], &[]);
    run.gives(
        "glob",
        json!({"pattern": "d/**/*.md"}),
        json!(["d/a.md", "d/b.md"]),
    );
    run.fails("glob", json!({"pattern": "*"}), "SEC-004", "fs.read");
}

#[test]
fn grep_finds_lines_of_text_files_that_it_may_read() {
    let run = Run::new()
        .with_file("d/b", "x\r\nTODO é\r\n")
        .with_file("d/a", "\u{feff}todo");
    let run = run
        .with_file("d/binary", "todo\0")
        .with_file("d/.git/c", "todo");
    let found = json!([{"path": "./d/a", "line": 1, "match": "todo"}, {"path": "./d/b", "line": 2, "match": "TODO é"}]);
    run.gives(
        "grep",
        json!({"pattern": "^todo", "case_insensitive": true}),
        found,
    );
    run.gives(
        "grep",
        json!({"pattern": "x$", "path": "d/b"}),
        json!([{"path": "d/b", "line": 1, "match": "x"}]),
    );
    run.fails("grep", json!({"pattern": "("}), "GREP-001", "unclosed");
    run.fails(
        "grep",
        json!({"pattern": "x", "path": "e"}),
        "GREP-002",
        "does not exist",
    );
    run.permitted(&["d"], &[], &[]).fails(
        "grep",
        json!({"pattern": "x", "path": "d"}),
        "SEC-004",
        "d/a",
    );
}

#[test]
fn a_name_that_is_not_utf8_fails_only_the_search_that_finds_it() {
    let run = Run::new().with_file("a.txt", "found");
    fs::write(run.path("").join(OsStr::from_bytes(b"caf\xe9.md")), "other").unwrap();
    let found = json!([{"path": "./a.txt", "line": 1, "match": "found"}]);
    run.gives("grep", json!({"pattern": "found"}), found);
    run.gives("glob", json!({"pattern": "*.txt"}), json!(["a.txt"]));
    let cause = "caf\u{fffd}.md` is not UTF-8";
    run.fails("grep", json!({"pattern": "other"}), "GREP-002", cause);
    run.fails("glob", json!({"pattern": "*.md"}), "GLOB-002", cause);
}

#[test]
fn grep_reads_past_bytes_that_are_not_utf8() {
    let log = [b"caf\xe9 noir\n".as_slice(), &b"\n".repeat(100_000), b"\0"].concat();
    let run = Run::new().with_file("log", log).with_file("note", "✅");
    let found = json!([{"path": "./log", "line": 1, "match": "caf\u{fffd} noir"}]);
    run.gives("grep", json!({"pattern": "noir"}), found.clone());
    run.gives("grep", json!({"pattern": "noir|thé"}), found);
    let found = json!([{"path": "./note", "line": 1, "match": "✅"}]);
    run.gives("grep", json!({"pattern": "✅"}), found);
}

#[test]
fn grep_does_not_miss_an_accent_in_windows_1252_silently() {
    let run = Run::new().with_file("menu", b"tea\ncaf\xe9 noir\n");
    let cause = "line 2 of `./menu` is not UTF-8";
    run.fails("grep", json!({"pattern": "café"}), "GREP-002", cause);
}

#[test]
fn glob_finds_an_accent_in_either_form_and_gives_the_name_as_stored() {
    let names = ["Re\u{301}sume\u{301} 1", "Résumé 2"];
    let run = Run::new().with_file(names[0], "").with_file(names[1], "");
    for pattern in ["Résumé*", "Re\u{301}sum?*"] {
        run.gives("glob", json!({"pattern": pattern}), json!(names));
    }
}

#[test]
fn grep_passes_over_a_binary_file_of_any_size() {
    let run = Run::new().with_file("a.txt", "found");
    let program = std::fs::File::create(run.path("program")).unwrap();
    program.set_len(100 << 20).unwrap();
    let found = json!([{"path": "./a.txt", "line": 1, "match": "found"}]);
    run.gives("grep", json!({"pattern": "found"}), found);
}
