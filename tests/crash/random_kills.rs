//! Kills the binary at random moments, and finishes each run as its replies say to.
//!
//! The moments depend on the machine, and what is asserted must hold at every one of them.

use std::collections::HashMap;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use holdpoint_test_support::{Frame, Output, Project, Run, wait_until};
use serde_json::Value;

const KILLS: usize = 200;
const WORKERS: usize = 3;
/// More commands than any run needs, however they are cut short.
const MAX_COMMANDS: usize = 200;

/// Each side effect appends to a file named for its step.
const FLOW: &str = r#"
tasks:
  prepare: { exec: { shell: "echo >> out/prepare" } }
  draft: { after: { prepare: success }, infer: { prompt: draft } }
  approve: { after: { draft: success }, invoke: { tool: "nika:prompt", args: { message: "Pay?" } } }
  pay:
    with: { go: "${{ tasks.approve.output }}" }
    when: ${{ with.go == true }}
    for_each: { items: [0, 1] }
    exec: { shell: 'echo >> "out/pay[$N]"', env: { N: "${{ item }}" } }
  ship: { after: { pay: success }, invoke: { workflow: ./child.nika } }
outputs: { draft: "${{ tasks.draft.output }}" }
"#;
const CHILD: &str = "tasks:\n  send: { exec: { shell: 'echo >> out/ship.send' } }";
const EFFECTS: [&str; 4] = ["prepare", "pay[0]", "pay[1]", "ship/send"];

#[test]
fn two_hundred_kills_double_no_effect_and_lose_no_decision() {
    let kills = AtomicUsize::new(0);
    std::thread::scope(|scope| {
        for _ in 0..WORKERS {
            scope.spawn(|| kill_until_enough(&kills));
        }
    });
}

fn kill_until_enough(kills: &AtomicUsize) {
    // How long each kind of command takes, so that a kill falls anywhere in it.
    let mut lengths: HashMap<String, Duration> = HashMap::new();
    while kills.load(Ordering::Relaxed) < KILLS {
        finish_a_run(|project, args| {
            let kind = format!("{} {}", args[0], args.len());
            let (start, process) = (Instant::now(), project.spawn(args));
            let Some(length) = lengths.get(&kind).filter(|_| fastrand::u8(..5) > 0) else {
                let output = process.finish();
                lengths.insert(kind, start.elapsed());
                return output;
            };
            std::thread::sleep(length.mul_f64(fastrand::f64()));
            let output = process.kill();
            kills.fetch_add(was_killed(&output).into(), Ordering::Relaxed);
            output
        });
    }
}

fn was_killed(output: &Output) -> bool {
    output.status == 137
}

/// Acts as a careful person would, giving each command to `execute`, which may kill it.
fn finish_a_run(mut execute: impl FnMut(&Project, &[&str]) -> Output) {
    let project = Project::new()
        .with_flow(FLOW)
        .with_named_flow("child.nika", CHILD);
    let (start, resume) = (words("run flow.nika"), words("run --resume latest"));
    let (mut next, mut history) = (start.clone(), String::new());
    let mut acknowledged = Vec::new();
    for _ in 0..MAX_COMMANDS {
        let args: Vec<_> = next.iter().map(String::as_str).chain(["--json"]).collect();
        let output = execute(&project, &args);
        await_commands_gone(&project);
        history = format!("{history}\n$ {next:?}\n{} {}", output.status, output.stderr);
        for frame in shown_frames(&output) {
            let ticket = frame["digest"].clone();
            match frame.kind.as_str() {
                "approval_decided" => acknowledged.push(ticket),
                "workflow_paused" => {
                    let asked = &frame["approval_digest"];
                    assert!(
                        !acknowledged.contains(asked),
                        "a decision was lost{history}"
                    );
                }
                _ => {}
            }
        }
        assert!(
            EFFECTS.iter().all(|step| effects(&project, step) <= 1),
            "doubled{history}"
        );
        if was_killed(&output) {
            next.clone_from(&resume);
            continue;
        }
        let run = Run::parse(output);
        next = match (run.status, run.verdict["code"].as_str()) {
            (0, _) => {
                assert_eq!(run.outputs()["draft"], "mock(echo) · draft", "{history}");
                assert_eq!(
                    EFFECTS.map(|step| effects(&project, step)),
                    [1; 4],
                    "{history}"
                );
                return;
            }
            (4, _) => words(&format!("answer {} yes", run.ticket("approve"))),
            (3, Some("recovery_required")) => {
                [resume.clone(), recovery(&project, &run.verdict)].concat()
            }
            // It was killed before it had a journal to resume, and so before it did anything.
            (2 | 3, _) if effects(&project, "prepare") == 0 => start.clone(),
            _ => panic!("no next step{history}"),
        };
    }
    panic!("the run never finished{history}");
}

/// Looks at the world to say, of each step that the reply names, whether it happened.
fn recovery(project: &Project, reply: &Value) -> Vec<String> {
    let message = reply["message"].as_str().unwrap();
    let named = EFFECTS
        .iter()
        .filter(|step| message.contains(&format!("`{step}`")));
    let flag = |step: &&str| match effects(project, step) {
        0 => format!("--from={step}"),
        _ => format!("--assume={step}=done"),
    };
    named.map(flag).collect()
}

fn effects(project: &Project, step: &str) -> usize {
    project.effects(format!("out/{}", step.replace('/', ".")))
}

fn shown_frames(output: &Output) -> impl Iterator<Item = Frame> {
    let lines = output.stdout.lines().map_while(|line| line.parse().ok());
    lines.map(|line| Frame::parse(&line))
}

/// A killed run's commands take a moment to die, and could still act in it.
fn await_commands_gone(project: &Project) {
    wait_until("no process is left in the project", || {
        let mut processes = std::fs::read_dir("/proc").unwrap().flatten();
        !processes.any(|process| {
            process
                .path()
                .join("cwd")
                .read_link()
                .is_ok_and(|cwd| cwd == project.root())
        })
    });
}

fn words(command: &str) -> Vec<String> {
    command.split(' ').map(str::to_owned).collect()
}
