//! Input past a limit is refused, and costs little memory.

use holdpoint_test_support::{framed, text};
use serde_json::{Value, json};

use crate::editor::{Editor, assert_has};
use crate::workflows::{FILE, SHIP, project};

/// Sends a request whose arguments are this text, and returns why it failed.
fn refusal_of_text(editor: &mut Editor<'_>, arguments: &str) -> String {
    let request = editor.message("evaluate", "ARGUMENTS".into());
    let content = request.to_string().replace(r#""ARGUMENTS""#, arguments);
    editor.process.send(framed(&content));
    text(&editor.response_to(&request)["message"]).to_owned()
}

#[test]
fn arguments_that_are_too_many_or_too_deep_spoil_only_their_request() {
    let project = project(SHIP);
    let mut editor = Editor::at_entry(&project);
    let before = editor.process.peak_mib();
    let many = format!(r#"{{"expression": [{}0]}}"#, "0,".repeat(4_000_000));
    assert_has(
        &refusal_of_text(&mut editor, &many),
        "limit of 500000 values",
    );
    // Read as values, they would take 275 MiB.
    assert!(editor.process.peak_mib() < before + 100);

    let deep = "[".repeat(100_000) + &"]".repeat(100_000);
    assert_has(&refusal_of_text(&mut editor, &deep), "recursion limit");
    assert_eq!(editor.go("next"), "step at approve");
}

#[test]
fn typed_text_has_a_limit_wherever_it_is_taken() {
    let project = project(SHIP);
    let mut editor = Editor::at_entry(&project);
    let long = "x".repeat(1 << 21);
    let too_long = "longer than the limit of 1048576 bytes";
    assert_has(&editor.console_refusal(&format!("skip {long}")), too_long);
    let arguments = json!({"expression": "prompt", "value": long});
    assert_has(&editor.refusal("setExpression", arguments), too_long);
    let arguments = json!({"text": long, "column": 1});
    assert_has(&editor.refusal("completions", arguments), too_long);
    let arguments = json!({"expression": long, "context": "watch"});
    assert_has(
        &editor.refusal("evaluate", arguments),
        "at most 65536 bytes",
    );
    for option in ["condition", "logMessage"] {
        let options = Value::from_iter([(option, "1".repeat(3000))]);
        let set = editor.break_on(&[("draft:", options)]);
        assert_has(text(&set[0]["message"]), "at most 2048 bytes");
    }
}

#[test]
fn piped_input_that_cannot_be_read_parks_the_run_and_says_why() {
    for (input, why) in [
        (b"x".repeat(1 << 21), "longer than the limit"),
        (b"print '\xe9'\n".to_vec(), "valid UTF-8"),
        ("\u{feff}next\r\n".into(), "stopped (step) before approve"),
    ] {
        let project = project(SHIP).with_file("input", input);
        let script = format!(r#"exec "$0" debug {FILE} < input"#);
        project.shell(&script).assert_status(4).assert_says(why);
    }
}
