//! What makes two submissions the same request.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::Digest;

/// A caller's request id, and what it asked for under that id.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Request {
    /// Any text. It is only ever hashed or shown, and never becomes a path.
    pub id: String,
    /// The run id that the request id derives.
    pub run: Digest,
    /// The digest of each part of the request, by name, so that a conflict can say what differs.
    pub parts: BTreeMap<String, Digest>,
}

impl Request {
    /// The run id of a request made at the command line or in an editor.
    pub fn run_id(workflow: &str, id: &str) -> Digest {
        Digest::of_json("holdpoint/run-id/1", &serde_json::json!([workflow, id]))
    }

    /// A request made over HTTP: the key alone derives the run id, and the body the fingerprint.
    pub fn keyed(key: &str, body: &[u8]) -> Self {
        Self {
            id: key.to_owned(),
            run: Digest::of_json("holdpoint/job-id/1", &key.into()),
            parts: BTreeMap::from([("the request body".to_owned(), Digest::of(body))]),
        }
    }

    pub fn fingerprint(&self) -> Digest {
        Digest::of_json("holdpoint/fingerprint/1", &serde_json::json!(self.parts))
    }
}
