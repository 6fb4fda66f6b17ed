//! What `run` prints, and what it makes of bad input.

use std::process::Stdio;

use holdpoint_test_support::Project;
use serde_json::json;

const TYPED: &str = r#"
inputs:
  text: { type: string, required: true }
  count: { type: integer, default: 1 }
  tags: { type: { array: string }, default: [] }
tasks:
  note: { exec: { shell: "echo >> out/ran" } }
outputs: { text: "${{ inputs.text }}", count: "${{ inputs.count }}", tags: "${{ inputs.tags }}" }
"#;

#[test]
fn progress_goes_to_stderr_and_only_the_outputs_to_stdout() {
    let project = Project::new().with_flow(TYPED);
    let vars = ["--var=text=a=1", "--var=count=3", r#"--var=tags=["é"]"#];
    let output = project.holdpoint(&[&["run", "flow.nika"], &vars[..]].concat());
    assert_eq!(
        output.assert_status(0).json(),
        json!({"text": "a=1", "count": 3, "tags": ["é"]})
    );
    assert!(output.stderr.starts_with("✔ note · exec"), "{output}");
}

#[test]
fn json_is_the_journal_and_then_one_verdict() {
    let project = Project::new().with_flow(TYPED);
    let run = project.run(&["flow.nika", "--var", "text=42"]);
    let verdict = run.stdout.strip_prefix(&project.read(run.trace())).unwrap();
    assert_eq!(verdict.lines().count(), 1);
    let expected = json!({
        "kind": "run_settled",
        "status": "success",
        "outputs": {"text": "42", "count": 1, "tags": []},
        "trace": run.trace(),
        "replayed": false,
    });
    assert_eq!(run.verdict, expected);
}

#[test]
fn bad_input_names_its_cause_and_starts_nothing() {
    let project = Project::new()
        .with_flow(TYPED)
        .with_file("binary.nika", [0xff, 0xfe, 0]);
    let cases: [(&[&str], &str); 10] = [
        (&["missing.nika"], "missing.nika"),
        (&["out"], "out"),
        (&["binary.nika"], "UTF-8"),
        (&["flow.nika"], "text"),
        (&["flow.nika", "--var=text=a", "--var=count=many"], "count"),
        (&["flow.nika", "--var=text=a", "--var=cuont=1"], "cuont"),
        (&["flow.nika", "--var=text"], "`=`"),
        (&["flow.nika", "--max-cost-usd", "-1"], "zero or more"),
        (&["flow.nika", "--answer=gate=yes"], "--resume"),
        (&[], "FILE"),
    ];
    for (args, cause) in cases {
        let run = project.run(args);
        run.assert_status(2).assert_says(cause);
        assert!(run.verdict["kind"] == "refused" && run.stderr.contains(cause));
    }
    assert!(project.journals().is_empty());
}

#[test]
fn findings_are_all_reported_and_start_nothing() {
    let project = Project::new().with_flow(
        r#"
tasks:
  fine: { exec: { shell: "echo >> out/ran" } }
  a: { after: { nowhere: success }, infer: { prompt: "${{ inputs.nothing }}" } }
"#,
    );
    let run = project.run_flow(2);
    run.assert_refused("invalid_workflow");
    assert_eq!(run.verdict["errors"].as_array().unwrap().len(), 2);
    assert!(run.stderr.contains("NIKA-DAG-002") && run.stderr.contains("flow.nika:"));
    assert_eq!(project.effects("out/ran"), 0);
}

#[test]
fn what_is_checked_but_not_run_is_refused_by_name_before_any_effect() {
    let first = "tasks:\n  first: { exec: { shell: 'echo >> out/ran' } }\n  then:\n    after: { first: success }\n";
    let speech = "    invoke: { tool: 'nika:tts_generate', args: { text: hi, output_dir: out } }";
    let registry = "    invoke: { workflow: 'registry:acme/audit@1.0.0' }";
    let access = "    infer: { prompt: hi }\nrun: { access: { via: api } }";
    for (rest, name) in [
        (speech, "nika:tts_generate"),
        (registry, "registry:"),
        (access, "run.access"),
    ] {
        let project = Project::new().with_flow(&format!("{first}{rest}"));
        project.holdpoint(&["check", "flow.nika"]).assert_status(0);
        project
            .run_flow(3)
            .assert_refused("unsupported")
            .assert_says(name);
        assert_eq!(project.effects("out/ran"), 0);
    }
}

#[test]
fn a_workflows_text_cannot_drive_the_terminal() {
    let project = Project::new().with_env("CLICOLOR_FORCE", "1").with_flow(
        r#"
tasks:
  log: { invoke: { tool: "nika:log", args: { level: info, message: "\e[2Jlogged" } } }
  fail: { exec: { shell: 'printf "\033[2Jfailed" >&2; exit 1' }, on_error: { skip: true } }
  ask: { invoke: { tool: "nika:prompt", args: { message: "\e[2Jasked\r\u202e" } } }
"#,
    );
    for output in [
        project.holdpoint(&["run", "flow.nika"]),
        project.holdpoint(&["gates"]),
    ] {
        output.assert_says(r"\u{1b}[2Jasked\r\u{202e}");
        assert!(!output.to_string().contains("\u{1b}[2J"), "{output}");
    }
}

#[test]
fn a_reader_that_leaves_does_not_stop_the_run() {
    let project = Project::new().with_flow(TYPED);
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let mut command = project.command(&["run", "flow.nika", "--json", "--var=text=a"]);
    let output = command
        .stdout(writer)
        .stderr(Stdio::piped())
        .output()
        .unwrap();
    assert_eq!(
        (output.status.code(), output.stderr),
        (Some(141), Vec::new())
    );
    assert_eq!(project.effects("out/ran"), 1);
    project.assert_journals_verify();
}

#[test]
fn a_path_with_spaces_and_accents_runs_and_resumes() {
    let project = Project::new().with_named_flow("mes flux/été.nika", &TYPED.replace('\n', "\r\n"));
    project
        .run(&["mes flux/été.nika", "--var=text=a"])
        .assert_status(0);
    assert_eq!(project.resume("latest", &[]).outputs()["text"], "a");
}

#[test]
fn completions_know_the_commands_and_their_flags() {
    for shell in ["bash", "zsh", "fish"] {
        let script = Project::new().holdpoint(&["completions", shell]);
        script
            .assert_status(0)
            .assert_says("gates")
            .assert_says("approval-ttl");
    }
}
