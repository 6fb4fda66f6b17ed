//! No stored or shown byte holds a secret, or a hash of one.

use std::fs;

use holdpoint_protocol::Digest;
use holdpoint_test_support::{ModelServer, files_under};

use crate::shop;

const CANARY: &str = "canary-7f3a9c1e5b";

/// The secret passes through an argument, an output, a large value, a release and an error.
const LEAKY: &str = r#"nika: leaky
model: openai/gpt-4o-mini
secrets:
  token:
    source: env
    key: TOKEN
    egress: [{ to: exec }]
permits:
  exec: true
  tools: ["nika:prompt"]
tasks:
  draft:
    infer: { prompt: "hello", max_tokens: 50 }
  large:
    exec:
      shell: 'echo "$KEY"; yes filler | head -c 2000000; echo "$KEY"'
      env: { KEY: "${{ secrets.token }}" }
  approve:
    invoke: { tool: "nika:prompt", args: { message: "Send?" } }
  send:
    with: { go: "${{ tasks.approve.output }}" }
    when: ${{ with.go == true }}
    exec: { command: ["echo", "${{ secrets.token }}"] }
  fail:
    after: { send: success }
    with: { go: "${{ tasks.approve.output }}" }
    when: ${{ with.go == true }}
    exec:
      shell: 'echo "bad key $KEY" >&2; exit 1'
      env: { KEY: "${{ secrets.token }}" }
"#;

#[test]
fn a_canary_secret_and_a_provider_key_appear_in_no_stored_byte() {
    let project = shop(&ModelServer::echo()).with_file("leaky.nika", LEAKY);
    let project = project.with_env("TOKEN", CANARY);
    let paused = project.run(&["leaky.nika", "--request-id", "1"]);
    let answered = project.holdpoint(&["answer", paused.ticket("approve"), "yes"]);
    answered.assert_status(1).assert_says("bad key");
    let shown = project.holdpoint(&["trace", "show", "--json"]);
    shown.assert_says("«secret token");

    let stored = files_under(project.root().parent().unwrap());
    for kind in [
        ".blobs/",
        ".receipt.json",
        ".outcome",
        ".claim",
        ".requests/",
    ] {
        assert!(
            stored
                .iter()
                .any(|file| file.to_string_lossy().contains(kind)),
            "no {kind}"
        );
    }
    let stored = stored.iter().map(|file| {
        (
            file.display().to_string(),
            fs::read_to_string(file).unwrap(),
        )
    });
    let said = [paused.output, answered, shown];
    let said = said.map(|it| ("the output".to_owned(), it.stdout + &it.stderr));
    let hash = Digest::of(CANARY).to_string();
    for (place, text) in stored.chain(said) {
        for secret in [CANARY, &hash, "test-key"] {
            assert!(!text.contains(secret), "{place} holds {secret}");
        }
    }
}
