//! Fingerprints a request, and verifies the Git head that it expects.

use std::process::{Command, Stdio};

use holdpoint_protocol::Digest;
use holdpoint_protocol::reply::{Code, Reply};
use holdpoint_protocol::request::Request;
use serde_json::{Map, Value, json};

use crate::{Launch, Prepared, Refusal, RequestId, Runtime};

/// The fewest digits that Git itself takes for a commit.
const SHORTEST_COMMIT: usize = 4;

impl Runtime {
    /// The request that `launch` makes, if it has an id. `inputs` are its bound inputs.
    pub(crate) fn request(
        &self,
        launch: &Launch,
        prepared: &Prepared,
        inputs: &Map<String, Value>,
    ) -> Result<Option<Request>, Refusal> {
        let (id, expect_head) = match &launch.request {
            None => return Ok(None),
            Some(RequestId::Keyed(request)) => return Ok(Some(request.clone())),
            Some(RequestId::Named { id, expect_head }) => (id, expect_head),
        };
        // The references carry no tag, since a retry does not know the run's nonce.
        let inputs = prepared
            .secrets(&self.setup, String::new())?
            .mask(inputs.clone());
        let mut parts = vec![
            ("the project root".to_owned(), json!(self.root())),
            ("the expected Git head".to_owned(), json!(expect_head)),
            ("the actor".to_owned(), json!(launch.caller.actor)),
            ("the model".to_owned(), json!(launch.model)),
            (
                "the workflow".to_owned(),
                json!(prepared.identity.semantic_hash),
            ),
        ];
        parts.extend(
            inputs
                .into_iter()
                .map(|(name, value)| (format!("inputs.{name}"), value)),
        );
        if !launch.pins.is_empty() {
            parts.push(("the pins".to_owned(), json!(launch.pins)));
        }
        let hash = |(name, value)| (name, Digest::of_json("holdpoint/request-part/1", &value));
        Ok(Some(Request {
            id: id.clone(),
            run: Request::run_id(&prepared.identity.workflow, id),
            parts: parts.into_iter().map(hash).collect(),
        }))
    }

    /// Refuses unless the project's Git head is the commit `expected`, which may be abbreviated.
    pub fn verify_head(&self, expected: &str) -> Result<(), Reply> {
        let mut git = Command::new("git");
        git.args(["rev-parse", "--verify", "HEAD"])
            .current_dir(self.root());
        let found = match git
            .env_clear()
            .envs(&*self.setup.env)
            .stdin(Stdio::null())
            .output()
        {
            Ok(output) if output.status.success() => {
                String::from_utf8_lossy(&output.stdout).trim().to_owned()
            }
            Ok(output) => format!(
                "unknown ({})",
                String::from_utf8_lossy(&output.stderr).trim()
            ),
            Err(error) => format!("unknown (git: {error})"),
        };
        let is_commit =
            expected.len() >= SHORTEST_COMMIT && expected.bytes().all(|b| b.is_ascii_hexdigit());
        if is_commit && found.starts_with(&expected.to_ascii_lowercase()) {
            return Ok(());
        }
        let message = format!("the Git head is {found}, not the expected {expected}");
        Err(Reply::new(
            Code::HeadMismatch,
            message,
            "check out the expected commit, or expect the present one",
        ))
    }
}
