//! The resident, through real processes and real HTTP. Tests of duplicates count a side effect.

mod commands;
mod documents;
mod events;
mod gates;
mod http;
mod index;
mod jobs;
mod limits;
mod restarts;
mod schedules;
mod server;
mod stamps;
mod stores;

use std::sync::Barrier;

use holdpoint_test_support::Project;

/// Each workflow's name, and what follows its permits.
const WORKFLOWS: [(&str, &str); 4] = [
    (
        "hello",
        r#"
inputs: { name: { type: string, default: world } }
tasks:
  greet: { infer: { prompt: "hello ${{ inputs.name }}" } }
  again: { after: { greet: success }, infer: { prompt: "again" } }
outputs: { name: "${{ inputs.name }}" }
"#,
    ),
    // Appends its input to `out/sent`.
    (
        "send",
        r#"
inputs: { n: { type: integer, default: 0 } }
tasks:
  send: { exec: { shell: 'echo $N >> out/sent', env: { N: "${{ inputs.n }}" } } }
"#,
    ),
    // Appends to `out/paid` once its gate is approved.
    (
        "pay",
        r#"
tasks:
  approve: { invoke: { tool: "nika:prompt", args: { message: "Pay?" } } }
  pay:
    with: { go: "${{ tasks.approve.output }}" }
    when: ${{ with.go == true }}
    exec: { shell: "echo >> out/paid" }
"#,
    ),
    // Appends to `out/busy`, runs until `out/go` exists, and then appends to `out/done`.
    (
        "busy",
        r#"
tasks:
  busy: { exec: { shell: "echo >> out/busy; until [ -e out/go ]; do sleep 0.02; done" } }
  done: { after: { busy: success }, exec: { shell: "echo >> out/done" } }
"#,
    ),
];

/// A workflow that asks the test's model server, and then appends to `out/done`.
const ASK: &str = r#"
tasks:
  ask: { infer: { model: openai/test, prompt: "hello" } }
  done: { after: { ask: success }, exec: { shell: "echo >> out/done" } }
"#;

fn project() -> Project {
    furnish(Project::new())
}

fn furnish(project: Project) -> Project {
    let workflows = WORKFLOWS.into_iter().chain([("ask", ASK)]);
    workflows.fold(project, |project, (name, body)| {
        project.with_named_flow(&format!("{name}.nika"), body)
    })
}

/// Runs `act` on 32 threads at once, giving each its number.
fn race<T: Send>(act: impl Fn(usize) -> T + Sync) -> Vec<T> {
    const WAYS: usize = 32;
    let (start, act) = (&Barrier::new(WAYS), &act);
    std::thread::scope(|scope| {
        let racer = |number| {
            scope.spawn(move || {
                start.wait();
                act(number)
            })
        };
        let racers: Vec<_> = (0..WAYS).map(racer).collect();
        racers.into_iter().map(|it| it.join().unwrap()).collect()
    })
}
