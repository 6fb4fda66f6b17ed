//! What can be seen of a resident from outside.

use serde::{Deserialize, Serialize};

use super::Writer;

/// The plain facts about a state root that holds a store.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ResidentFacts {
    /// Some process holds the lease.
    pub alive: bool,
    /// Who last stamped the stores, if anyone did.
    pub writer: Option<Writer>,
}

/// How a resident compares with this binary.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Standing {
    ThisBinary,
    /// Alive, on a protocol that this binary can take over.
    OtherEngine,
    /// Alive, on a later protocol.
    Newer,
    NotRunning,
}

impl ResidentFacts {
    pub fn standing(&self) -> Standing {
        match &self.writer {
            _ if !self.alive => Standing::NotRunning,
            Some(writer) if writer.is_newer() => Standing::Newer,
            Some(writer) if *writer == Writer::this_engine() => Standing::ThisBinary,
            _ => Standing::OtherEngine,
        }
    }

    pub fn engine_version(&self) -> &str {
        let writer = self.writer.as_ref();
        writer.map_or(Writer::UNRECORDED, |writer| &writer.engine_version)
    }
}
