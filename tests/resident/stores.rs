//! State roots that releases wrote, which every later release must serve.
//!
//! Each folder of `stores/` is one release's, with its project's path rewritten to `/project`.

use holdpoint_test_support::{Project, repository};
use serde_json::json;

use crate::server::{Server, text};

#[test]
fn the_stores_of_the_first_release_are_served() {
    let project = Project::new();
    project.copy_in(
        &repository().join("tests/resident/stores/0.1.0"),
        ".holdpoint",
    );
    let server = Server::start(&project);

    // The project has no workflow, so the queued job can run only from the text that was kept.
    let jobs = server.jobs("");
    let queued = server.expect_job(&text(&jobs[0]["id"]), "succeeded");
    assert_eq!(queued["outputs"], json!({"name": "Grace"}));

    let mut first = json!({"workflow": "hello.nika", "inputs": {}, "vars": {"name": "Ada"}});
    let repeat = server.submit("done", &first).expect(200);
    assert_eq!(
        (&repeat["id"], &repeat["outputs"]),
        (&jobs[2]["id"], &json!({"name": "Ada"}))
    );
    first["vars"] = json!({});
    server
        .submit("done", &first)
        .assert_refused(409, "request_conflict");

    let yearly = server.get("/v1/schedules/yearly");
    assert_eq!(yearly["when"]["expression"], "TZ=Europe/Paris 0 9 1 7 *");
    assert_eq!(yearly["missed"], "catch-up-once");
    assert_eq!(
        server.get("/v1/schedules/past")["slots"][0]["outcome"],
        "skipped"
    );
}
