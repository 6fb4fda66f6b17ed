//! The part of a journal's prologue that a workflow and this build determine.

use holdpoint_language::Workflow;
use holdpoint_language::model::{Clock, Entropy};
use holdpoint_protocol::journal::{Prologue, TRACE_FORMAT};
use holdpoint_protocol::{Digest, ENGINE_VERSION};

/// The commit of the language's specification whose fixtures this engine passes.
const SPEC_PIN: &str = "332f5232de5fac35d974ae991534667885661716";

pub(crate) const VIRTUAL_CLOCK: &str = "virtual";

pub(crate) fn identity(workflow: &Workflow) -> Prologue {
    let text = workflow.text();
    let digest = Digest::of(text);
    let normalized = if text.contains('\r') {
        Digest::of(text.replace("\r\n", "\n"))
    } else {
        digest
    };
    let (posture, permits) = match &workflow.permits {
        Some(permits) => (
            "declared boundary · default-deny",
            permits.to_json().to_string(),
        ),
        None => ("no permits block · zero authority", "{}".to_owned()),
    };
    let seed = match workflow.run.entropy.as_ref().map(|entropy| entropy.value) {
        Some(Entropy::Seeded(seed)) => Some(seed),
        Some(Entropy::None) => Some(0),
        Some(Entropy::Ambient) | None => None,
    };
    let is_virtual = seed.is_some()
        || workflow
            .run
            .clock
            .as_ref()
            .is_some_and(|clock| clock.value == Clock::Virtual);
    Prologue {
        workflow: workflow.name.value.clone(),
        permits: posture.to_owned(),
        permits_json: permits,
        workflow_sha256: digest.to_string(),
        workflow_sha256_lf: normalized.to_string(),
        semantic_hash: workflow.digest().to_string(),
        sandbox: holdpoint_effects::sandbox_backend().to_owned(),
        trace_format: TRACE_FORMAT,
        engine_version: ENGINE_VERSION.to_owned(),
        platform: format!("{}/{}", std::env::consts::OS, std::env::consts::ARCH),
        spec_pin: SPEC_PIN.to_owned(),
        // Frames are always stamped by the system: a ticket's nonce and lifetime must be real.
        stamper_kind: "system".to_owned(),
        clock: if is_virtual { VIRTUAL_CLOCK } else { "system" }.to_owned(),
        seed,
        resume_compat: None,
        holdpoint: None,
    }
}
