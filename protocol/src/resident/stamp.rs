//! The stamp that says which engine last wrote a store.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::MACHINE_PROTOCOL_VERSION;
use crate::ENGINE_VERSION;

/// A store's `state.json`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Stamp {
    /// The store's own format; `None` if it is absent or not a number.
    pub version: Option<u64>,
    pub writer: Option<Writer>,
}

/// The engine that last served a store.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Writer {
    pub engine_version: String,
    pub machine_protocol_version: u64,
}

impl Stamp {
    /// Takes what it knows and ignores the rest, so that a newer store is never called corrupt.
    pub fn read(state: &Value) -> Self {
        let writer = &state["writer"];
        Self {
            version: state["version"].as_u64(),
            writer: writer["machine_protocol_version"]
                .as_u64()
                .map(|machine_protocol_version| Writer {
                    engine_version: writer["engine_version"]
                        .as_str()
                        .unwrap_or(Writer::UNRECORDED)
                        .to_owned(),
                    machine_protocol_version,
                }),
        }
    }
}

impl Writer {
    /// Stands for the version of an engine that left none.
    pub const UNRECORDED: &str = "unrecorded";

    pub fn this_engine() -> Self {
        Self {
            engine_version: ENGINE_VERSION.to_owned(),
            machine_protocol_version: MACHINE_PROTOCOL_VERSION,
        }
    }

    /// Whether it speaks a later protocol than this engine does.
    pub fn is_newer(&self) -> bool {
        self.machine_protocol_version > MACHINE_PROTOCOL_VERSION
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn finds_the_writer_in_a_store_of_unknown_shape() {
        let stamp = Stamp::read(&json!({
            "version": {"major": 7},
            "writer": {"engine_version": "9.0.0", "machine_protocol_version": 2, "host": "a"},
        }));
        assert_eq!(stamp.version, None);
        assert!(stamp.writer.unwrap().is_newer());
    }
}
