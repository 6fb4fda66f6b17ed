//! Children, prompt files, schema files and skills.

use std::path::Path;
use std::sync::Arc;

use super::{check, check_with, located, workflow};
use crate::check::compose::MAX_CALL_DEPTH;
use crate::check::inside::MAX_INSIDE;
use crate::model::Verb;
use crate::{Disk, MemoryFiles};

const HEAD: &str =
    "inputs: { topic: { type: string } }\npermits: { fs: { read: ['./p/**', '../shared/**'] } }";

fn codes(text: &str, others: &[(&str, &str)]) -> Vec<&'static str> {
    located(text, &check_with(text, others).errors)
        .into_iter()
        .map(|(code, _)| code)
        .collect()
}

fn calling(child: &str, rest: &str) -> String {
    workflow(
        "",
        &format!("a: {{ invoke: {{ workflow: {child}{rest} }} }}"),
    )
}

#[test]
fn files_join_the_model_and_the_sources_check_again() {
    let text = workflow(
        HEAD,
        "a: { agent: { prompt: { file: ./p/ask.md }, schema: { file: p/s.json }, skills: [p/SKILL.md] } }\nb: { invoke: { workflow: ../c.nika } }",
    );
    let child = workflow("", "a: { RUN }");
    let mut files = [
        ("flows/p/ask.md", "\u{feff}On ${{ inputs.topic }}\r\n"),
        ("flows/p/s.json", r#"{"type": "object"}"#),
        (
            "flows/p/SKILL.md",
            "---\r\nname: n\r\ndescription: d\r\nlicense: x\r\n---\r\n\r\nDo it.\r\n",
        ),
        ("c.nika", child.as_str()),
    ];
    let checked = check_with(&text, &files);
    assert_eq!(checked.errors, []);
    let Verb::Agent(agent) = &checked.workflow.tasks[0].verb else {
        panic!("not an agent")
    };
    assert_eq!(agent.prompting.prompt.text(), "On ${{ inputs.topic }}\n");
    assert_eq!(
        agent.system_with_skills(Some("Hi".into())).unwrap(),
        "Hi\n\n## Skills\n\n### n\n\nd\n\nDo it."
    );

    let kept: MemoryFiles = checked.sources.iter().cloned().collect();
    let again = check(&checked.sources[0].path, &checked.sources[0].text, &kept);
    assert_eq!(again.workflow.digest(), checked.workflow.digest());

    let other_child = child.replace("x }", "y }");
    for (index, changed) in [
        "Hi",
        "{}",
        "---\nname: n\ndescription: e\n---",
        &other_child,
    ]
    .into_iter()
    .enumerate()
    {
        let before = std::mem::replace(&mut files[index].1, changed);
        assert_ne!(
            check_with(&text, &files).workflow.digest(),
            checked.workflow.digest()
        );
        files[index].1 = before;
    }
}

#[test]
fn a_project_file_keeps_to_its_laws() {
    let large = "x".repeat(65_537);
    let files = [
        ("flows/p/big", large.as_str()),
        ("flows/p/name", "${{ inputs.nope }}"),
        ("flows/p/ref", "{$ref: 'https://a.example/s'}"),
        ("shared/ok", "x"),
    ];
    for (field, code) in [
        ("system: { file: /etc/hosts }", "FILE-001"),
        ("system: { file: p/.env }", "FILE-001"),
        ("system: { file: 'p/*.md' }", "FILE-001"),
        ("system: { file: ../shared/ok }", "FILE-001"),
        ("system: { file: p/none }", "FILE-002"),
        ("system: { file: p/big }", "FILE-003"),
        ("system: { file: p/name }", "VAR-001"),
        ("schema: { file: p/name }", "TYPE-007"),
        ("schema: { file: p/ref }", "TYPE-007"),
    ] {
        let text = workflow(HEAD, &format!("a: {{ infer: {{ prompt: x, {field} }} }}"));
        assert_eq!(codes(&text, &files), [code], "{field}");
    }
    let climbing = workflow(HEAD, "a: { infer: { prompt: { file: ../shared/ok } } }");
    assert!(codes(&climbing, &[files[3], ("nika.yaml", "nika: p")]).is_empty());
}

#[test]
fn on_disk_a_prompt_is_a_regular_file_of_text_reached_through_no_link() {
    let folder = tempfile::tempdir().unwrap();
    let inside = |name: &str| folder.path().join(name);
    std::fs::create_dir_all(inside("p/real")).unwrap();
    std::fs::write(inside("p/real/ask"), "x").unwrap();
    std::fs::write(inside("p/latin"), b"caf\xe9").unwrap();
    std::os::unix::fs::symlink("real", inside("p/link")).unwrap();
    for (file, code) in [
        ("p/real/ask", None),
        ("p/link/ask", Some("NIKA-FILE-001")),
        ("p/real", Some("NIKA-FILE-002")),
        ("p/latin", Some("NIKA-FILE-003")),
    ] {
        let text = workflow(
            HEAD,
            &format!("a: {{ infer: {{ prompt: {{ file: {file} }} }} }}"),
        );
        let errors = check(&inside("main.nika"), &text, &Disk).errors;
        assert_eq!(errors.first().map(|error| error.code), code, "{file}");
    }
}

#[test]
fn an_ungranted_file_is_never_opened() {
    for (head, code) in [(HEAD, "NIKA-SEC-004"), ("", "NIKA-AUTH-006")] {
        for verb in [
            "infer: { prompt: { file: private.md } }",
            "agent: { prompt: x, skills: [private.md] }",
        ] {
            let checked = check_with(
                &workflow(head, &format!("a: {{ {verb} }}")),
                &[("flows/private.md", "x")],
            );
            assert_eq!(
                checked
                    .errors
                    .iter()
                    .map(|error| error.code)
                    .collect::<Vec<_>>(),
                [code]
            );
            assert_eq!(checked.sources.len(), 1);
            let permit = &checked.errors[0].fixes[0].edits;
            let mended = crate::edit::apply(checked.workflow.text(), permit);
            let mended = check_with(&mended, &[("flows/private.md", "x")]);
            assert_eq!(mended.sources.len(), 2);
        }
    }
}

#[test]
fn a_call_fits_its_child() {
    let child = workflow(
        "inputs: { n: { type: integer, required: true } }",
        "a: { RUN }",
    );
    let files = [("flows/c.nika", child.as_str())];
    assert!(
        codes(
            &calling("c.nika", ", args: { n: '${{ size([]) }}' }"),
            &files
        )
        .is_empty()
    );
    for args in [
        "",
        ", args: { n: 1.5 }",
        ", args: { n: 1, m: 2 }",
        ", args: { n: '${{ 1 }} or so' }",
    ] {
        assert_eq!(
            codes(&calling("c.nika", args), &files),
            ["COMP-004"],
            "{args}"
        );
    }
    assert_eq!(codes(&calling("none.nika", ""), &files), ["COMP-001"]);
    let expecting =
        "a: { invoke: { workflow: c.nika, args: { n: 1 } }, returns: { object: { x: bool } } }";
    assert_eq!(codes(&workflow("", expecting), &files), ["COMP-004"]);
}

#[test]
fn a_childs_error_is_shown_at_the_call() {
    let child = workflow("", "a: { after: { b: success }, RUN }");
    let checked = check_with(&calling("c.nika", ""), &[("flows/c.nika", &child)]);
    assert_eq!(
        checked.errors[0].message,
        "in `c.nika`, line 4: there is no task `b`"
    );
    assert_eq!(checked.errors[0].task.as_deref(), Some("a"));
}

#[test]
fn an_error_in_another_file_points_into_it() {
    let child = workflow("", "a: { after: { b: success }, RUN }");
    let files = [
        ("flows/c.nika", child.as_str()),
        ("flows/p/name", "\u{feff}One\r\n${{ inputs.nope }}"),
        ("flows/p/open", "One\r\nTwo\r\n${{ inputs.topic"),
        ("flows/p/schema", "title: t\ntype: text"),
    ];
    for (verb, path, line, at) in [
        ("invoke: { workflow: c.nika }", "c.nika", 4, "b"),
        (
            "infer: { prompt: { file: p/name } }",
            "p/name",
            2,
            "${{ inputs.nope }}",
        ),
        ("infer: { prompt: { file: p/open } }", "p/open", 3, "${{"),
        (
            "infer: { prompt: x, schema: { file: p/schema } }",
            "p/schema",
            2,
            "text",
        ),
    ] {
        let text = workflow(HEAD, &format!("a: {{ {verb} }}"));
        let error = &check_with(&text, &files).errors[0];
        assert_eq!(&text[error.span.range()], path);
        assert!(
            error
                .message
                .starts_with(&format!("in `{path}`, line {line}: ")),
            "{error:?}"
        );
        let file = error.related[0].file.as_ref().unwrap();
        assert_eq!(file.path, Path::new("flows").join(path));
        assert_eq!(&file.text[error.related[0].span.range()], at);
    }
}

#[test]
fn tasks_that_share_a_faulty_file_share_its_text_and_its_limit() {
    let tasks = (0..30).map(|n| format!("t{n}: {{ infer: {{ prompt: {{ file: p/a }} }} }}"));
    let text = workflow(HEAD, &tasks.collect::<Vec<_>>().join("\n"));
    for fault in ["${{ inputs.nope }}\n", "${{ 1 + }}\n"] {
        let errors = check_with(&text, &[("flows/p/a", &fault.repeat(25))]).errors;
        assert_eq!(errors.len(), MAX_INSIDE + 29, "{fault}");
        assert_eq!(errors.last().unwrap().task.as_deref(), Some("t29"));
        let mut files = errors.iter().flat_map(|error| &error.related[0].file);
        let first = files.next().unwrap();
        assert!(files.all(|file| Arc::ptr_eq(&file.text, &first.text)));
    }
}

#[test]
fn the_call_graph_is_finite() {
    let back = calling("../flows/./main.nika", "");
    assert_eq!(
        codes(&calling("c.nika", ""), &[("flows/c.nika", &back)]),
        ["COMP-003"]
    );

    // Each level calls the next twice, so checking a child again for each call would be exponential.
    let level = |depth: usize| {
        let call = format!("{{ invoke: {{ workflow: {}.nika }} }}", depth + 1);
        workflow("", &format!("a: {call}\nb: {call}"))
    };
    for (length, is_valid) in [(MAX_CALL_DEPTH, true), (MAX_CALL_DEPTH + 1, false)] {
        let mut files = MemoryFiles::default();
        for depth in 2..length {
            files.insert(format!("{depth}.nika"), level(depth));
        }
        files.insert(format!("{length}.nika"), workflow("", "a: { RUN }"));
        assert_eq!(
            check(Path::new("1.nika"), &level(1), &files).is_valid(),
            is_valid
        );
    }
}
