//! The manual's example and the API's description, each held against a real resident.

use std::fs;

use holdpoint_protocol::resident::DEFAULT_ADDRESS;
use holdpoint_test_support::{Process, Project, repository};

use crate::project;
use crate::server::Server;

const GATE: &str = r#"
nika: gate
permits: { tools: ["nika:prompt"] }
tasks:
  ask: { invoke: { tool: "nika:prompt", args: { message: "Go on?" } } }
"#;

#[test]
#[ignore = "needs curl"]
fn the_curl_examples_work_as_written() {
    check_curl_example("README.md");
    check_curl_example("docs/resident.md");
}

fn check_curl_example(page: &str) {
    let manual = fs::read_to_string(repository().join(page)).unwrap();
    let blocks = manual
        .split("```")
        .filter_map(|block| block.strip_prefix("sh\n"));
    let example = blocks
        .into_iter()
        .find(|block| block.starts_with("curl"))
        .unwrap();
    assert!(example.contains(DEFAULT_ADDRESS));
    let project = Project::new();
    project.copy_in(&repository().join("examples"), "examples");
    // Only the port differs, since a resident of the developer's may have the default one.
    let server = Server::start(&project);
    let example = example.replace(DEFAULT_ADDRESS, &server.address);

    let run = || Process::spawn(project.program("sh").args(["-ec", &example])).finish();
    let id = run().assert_status(0).json()["id"].clone();
    server.expect_job(id.as_str().unwrap(), "succeeded");
    assert_eq!(run().assert_status(0).json()["id"], id);
}

#[test]
#[ignore = "needs SCHEMATHESIS, the path of the schemathesis program"]
fn schemathesis_finds_nothing() {
    let program = std::env::var_os("SCHEMATHESIS").expect("SCHEMATHESIS is not set");
    let project = project();
    project.write("served/hello.nika", project.read("hello.nika"));
    let server = Server::with(&project, &["--workflows", "served"]);
    // Gives it a paused job and a schedule to find. Neither workflow has a side effect.
    project.write("served/gate.nika", GATE);
    server.ticket(&server.run("gate", "gate"));
    let schedule = [
        "schedules",
        "set",
        "s",
        "hello.nika",
        "--cadence",
        "TZ=UTC 0 9 * * *",
    ];
    project.holdpoint(&schedule).assert_status(0);

    let url = format!("http://{}/v1/openapi.json", server.address);
    let mut command = project.program(program);
    let config = repository().join("tests/resident/schemathesis.toml");
    command.arg("--config-file").arg(config);
    command.args(["run", &url, "--checks", "all", "--max-time", "45"]);
    command.args([
        "--header",
        &format!("Authorization: {}", server.authorization),
    ]);
    let output = command.output().unwrap();
    assert!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stdout)
    );
}
