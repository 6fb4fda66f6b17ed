//! A secret reaches its sink, and nothing that is stored or shown.

use holdpoint_test_support::{Output, Project, files_under};

const CANARY: &str = "canary-\"7f3a\"-é91";
/// A part of the canary that no encoding as JSON would change.
const TRACE_OF_IT: &str = "7f3a\\";

const FLOW: &str = r#"
secrets:
  token: { source: env, key: TOKEN, egress: [{ to: exec }, { to: outputs }] }
tasks:
  fetch: { exec: { shell: 'printf "got %s" "$T"', env: { T: "${{ secrets.token }}" } } }
  leak:
    exec: { shell: 'echo "bad $T" >&2; exit 1', env: { T: "${{ secrets.token }}" } }
    on_error: { skip: true }
  approve: { after: { fetch: success }, invoke: { tool: "nika:prompt", args: { message: "Use it?" } } }
  spend:
    with: { got: "${{ tasks.fetch.output }}", go: "${{ tasks.approve.output }}" }
    when: ${{ with.go == true }}
    exec: { shell: 'printf "$GOT" | tee out/used', env: { GOT: "${{ with.got }}" } }
outputs: { used: "${{ tasks.spend.output }}" }
"#;

fn assert_kept_secret(project: &Project, shown: &[&Output]) {
    let stored = [project.path(".nika"), project.home().to_owned()];
    let files = stored.iter().flat_map(|folder| files_under(folder));
    let texts =
        files.map(|file| String::from_utf8_lossy(&std::fs::read(file).unwrap()).into_owned());
    for text in texts.chain(shown.iter().map(|output| format!("{output:?}"))) {
        assert!(
            !text.contains("canary-") && !text.contains(TRACE_OF_IT),
            "{text}"
        );
    }
}

#[test]
fn a_secret_in_a_stored_output_is_resolved_again_on_resume() {
    let project = Project::new()
        .with_flow(FLOW)
        .without_reading()
        .with_env("TOKEN", CANARY);
    let paused = project.holdpoint(&["run", "flow.nika"]);
    paused.assert_status(4);
    let gates = project.holdpoint(&["gates", "--json"]);
    let done = project.resume("latest", &["--answer", "approve=yes"]);
    assert!(
        done.assert_status(0)
            .steps("task_cache_hit")
            .contains(&"fetch")
    );
    assert_eq!(project.read("out/used"), format!("got {CANARY}"));
    assert_kept_secret(&project, &[&paused, &gates, &done]);
}

#[test]
fn a_rotated_secret_leaves_the_ticket_valid() {
    let project = Project::new()
        .with_flow(FLOW)
        .without_reading()
        .with_env("TOKEN", CANARY);
    let paused = project.run_flow(4);
    let project = project.with_env("TOKEN", "rotated-value");
    project
        .answer(paused.ticket("approve"), "yes")
        .assert_status(0);
    assert_eq!(project.read("out/used"), "got rotated-value");
}

#[test]
fn text_that_imitates_a_stored_reference_is_not_resolved() {
    let project = Project::new()
        .with_flow(FLOW)
        .without_reading()
        .with_env("TOKEN", CANARY);
    let paused = project.run_flow(4);
    let reference = paused.value("fetch");
    let imitation = format!("printf {reference}");
    project.edit("flow.nika", r#"printf "got %s" "$T""#, &imitation);
    let paused = project.run_flow(4);
    project
        .answer(paused.ticket("approve"), "yes")
        .assert_status(0);
    assert_eq!(project.read("out/used"), reference);
}

#[test]
fn a_missing_secret_is_named_and_nothing_that_needs_it_runs() {
    let project = Project::new().with_flow(FLOW).without_reading();
    let run = project.run(&["flow.nika"]);
    assert!(matches!(run.status, 1..=3), "{}", run.output);
    run.assert_says("TOKEN");
    assert!(run.of_kind("task_completed").is_empty());
}
