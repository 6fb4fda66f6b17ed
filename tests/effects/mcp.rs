//! MCP servers over their standard streams.

use holdpoint_test_support::{ModelServer, Project, Response, wait_until};
use serde_json::{Value, json};

use crate::one_task::{FILE, assert_fails, output, run, write};

fn with_server(project: Project, entry: &Value) -> Project {
    project.with_file(
        ".mcp.json",
        json!({"mcpServers": {"files": entry}}).to_string(),
    )
}

fn with_filesystem_server(project: Project) -> Project {
    let program = std::env::var("MCP_FILESYSTEM_SERVER").expect("MCP_FILESYSTEM_SERVER is not set");
    let entry = json!({"command": "${SERVER}", "args": ["${FOLDER:-shared}"]});
    with_server(project, &entry)
        .with_env("SERVER", program)
        .with_file("shared/note.txt", "héllo")
        .with_file("private", "")
}

fn permits() -> Value {
    json!({"tools": ["mcp:files/*"]})
}

fn read(path: &str) -> Value {
    json!({"invoke": {"tool": "mcp:files/read_text_file", "args": {"path": path}}})
}

#[test]
#[ignore = "needs MCP_FILESYSTEM_SERVER"]
fn a_real_server_answers_and_refuses() {
    let project = with_filesystem_server(Project::new());
    assert_eq!(
        output(&run(&project, permits(), &read("note.txt"))),
        "héllo"
    );
    assert_fails(
        &run(&project, permits(), &read("../private")),
        "NIKA-MCP-002",
        "Access denied",
    );
}

#[test]
#[ignore = "needs MCP_FILESYSTEM_SERVER"]
fn an_agent_uses_a_real_server() {
    let model = ModelServer::replying(|request| match ModelServer::tool_results(request) {
        0 => Response::ToolCall {
            name: "read_text_file",
            args: json!({"path": "note.txt"}),
        },
        _ => Response::Text(format!("It says {}", ModelServer::last_message(request))),
    });
    let project = with_filesystem_server(model.project());
    let task = json!({"agent": {"model": "openai/any", "prompt": "Read the note.", "tools": ["mcp:files/read_*"]}});
    write(&project, permits(), &task);
    assert_eq!(output(&project.run(&[FILE])), "It says héllo");
}

#[test]
fn a_server_that_does_not_start_says_why() {
    let dies = json!({"command": "sh", "args": ["-c", "echo $OWN/$AMBIENT >&2; exit 3"], "env": {"OWN": "set"}});
    for (project, words) in [
        (Project::new(), ".mcp.json"),
        (Project::new().with_file(".mcp.json", "{\n,"), "line 2"),
        (
            Project::new().with_file(".mcp.json", "// Ours\n{}"),
            "no comments",
        ),
        (
            with_server(Project::new(), &json!({"type": "sse"})),
            "needs a `command`",
        ),
        (
            with_server(Project::new(), &json!({"command": "no-such-server"})),
            "could not start",
        ),
        (
            with_server(Project::new().with_env("AMBIENT", "leaked"), &dies),
            "status 3: set/",
        ),
    ] {
        let run = run(&project, permits(), &read("any"));
        assert_fails(&run, "NIKA-MCP-001", words);
        assert!(!run.stdout.contains("leaked"));
    }
}

#[test]
fn a_server_that_ignores_its_input_ends_with_a_killed_run() {
    let entry =
        json!({"command": "sh", "args": ["-c", "echo $$ > id; mv id server; exec sleep 60"]});
    let project = with_server(Project::new(), &entry);
    write(&project, permits(), &read("any"));
    let holdpoint = project.spawn(&["run", FILE]);
    wait_until("the server starts", || project.path("server").exists());
    holdpoint.kill();
    project.await_processes_gone("server");
}

#[test]
fn a_call_that_times_out_is_cancelled_at_the_server() {
    // It answers `fast` but never `slow`, and notes all that it hears.
    let script = r#"
        while read -r line; do
            echo "$line" >> heard
            id=${line#*'"id":'}
            case $line in
                *'"initialize"'*) result='{"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": {"name": "slow", "version": "1"}}' ;;
                *'"tools/list"'*) result='{"tools": [{"name": "fast", "inputSchema": {}}, {"name": "slow", "inputSchema": {}}]}' ;;
                *'"fast"'*) result='{"content": []}' ;;
                *) continue ;;
            esac
            printf '{"jsonrpc": "2.0", "id": %s, "result": %s}\n' "${id%%,*}" "$result"
        done
    "#;
    let entry = json!({"command": "sh", "args": ["server.sh"]});
    let project = with_server(Project::new(), &entry).with_file("server.sh", script);
    let tasks = json!({
        "start": {"invoke": {"tool": "mcp:files/fast"}},
        "only": {"invoke": {"tool": "mcp:files/slow"}, "after": {"start": "success"}, "timeout": "1s"},
    });
    let workflow = json!({"nika": "slow", "permits": permits(), "tasks": tasks});
    project.write(FILE, workflow.to_string());
    assert_fails(&project.run(&[FILE]), "NIKA-TIMEOUT-001", "");

    let heard = project.read("heard");
    let message = |word| -> Value {
        let line = heard.lines().find(|line| line.contains(word));
        line.expect(&heard).parse().unwrap()
    };
    let cancelled = message("notifications/cancelled");
    assert_eq!(cancelled["params"]["requestId"], message("slow")["id"]);
    assert_eq!(
        message("initialize")["params"]["protocolVersion"],
        "2025-11-25"
    );
}
