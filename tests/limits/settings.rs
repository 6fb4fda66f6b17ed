//! Files of settings and secrets.

use holdpoint_test_support::{Project, framed};
use serde_json::json;

use crate::capped::{assert_fails, spawn, write_vast};

const TOO_LARGE: &str = "it is larger than 1 MiB";

#[test]
fn a_list_of_servers_has_a_size() {
    let flow = r#"
nika: flow
permits: { tools: ["mcp:files/read"] }
tasks:
  only: { invoke: { tool: "mcp:files/read" } }
"#;
    let project = Project::new().with_file("flow.nika", flow);
    write_vast(&project, ".mcp.json");
    assert_fails(&project, &format!(".mcp.json: {TOO_LARGE}"));
}

#[test]
fn a_secret_has_a_size() {
    let project = Project::new().with_flow(
        r#"
secrets:
  key: { source: file, path: key.txt, egress: [{ to: exec }] }
tasks:
  only: { exec: { command: ["true"], env: { KEY: "${{ secrets.key }}" } } }
"#,
    );
    write_vast(&project, "key.txt");
    assert_fails(&project, &format!("key.txt: {TOO_LARGE}"));
}

#[test]
fn an_env_file_has_a_size() {
    let project = Project::new().with_flow("tasks: { only: { infer: { prompt: hi } } }");
    write_vast(&project, ".env");
    let mut adapter = spawn(&project, &["dap"]);
    let launch = json!({"workflow": "flow.nika", "envFile": ".env"});
    let requests = [
        ("initialize", json!({"adapterID": "nika"})),
        ("launch", launch),
    ];
    for (seq, (command, arguments)) in (1..).zip(requests) {
        let request =
            json!({"seq": seq, "type": "request", "command": command, "arguments": arguments});
        adapter.send(framed(&request.to_string()));
    }
    let refusal = format!(".env: {TOO_LARGE}");
    adapter.finish().assert_status(0).assert_says(&refusal);
}
