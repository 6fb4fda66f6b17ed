//! Lists and answers the gates at which jobs wait.

use axum::Json;
use axum::body::Body;
use holdpoint_protocol::approval::{Decision, Door, Gate};
use holdpoint_protocol::resident::{AnswerBody, ErrorBody};
use holdpoint_runtime::{Answer, Caller, Given};
use serde_json::Value;

use super::extract::{self, Id};
use super::{Result, State};
use crate::shared::blocking;

/// List the gates at which jobs wait.
#[utoipa::path(get, path = "/v1/gates", responses(
    (status = 200, description = "Each gate, as `holdpoint gates --json` prints it.", body = Vec<Object>),
))]
pub(super) async fn list_gates(shared: State) -> Result<Json<Vec<Gate>>> {
    let runtime = shared.runtime.clone();
    let mut gates = blocking(move || runtime.gates()).await?;
    gates.retain(|gate| gate.job.is_some());
    Ok(Json(gates))
}

/// Answer a gate.
#[utoipa::path(post, path = "/v1/gates/{digest}/answer", request_body = AnswerBody,
    params(("digest" = String, Path, description = "The ticket's digest, or a unique prefix.")),
    responses(
        (status = 200, description = "The decision. The job goes on.", body = Object),
        (status = 409, description = "The ticket is decided already, or was renewed.", body = ErrorBody),
        (status = 422, description = "The value does not fit the gate.", body = ErrorBody),
    ),
)]
pub(super) async fn answer_gate(
    shared: State,
    Id(digest): Id,
    body: Body,
) -> Result<Json<Decision>> {
    let body: AnswerBody = extract::json(body).await?;
    let answer = Answer {
        value: match body.value {
            Value::String(text) if body.typed => Given::Text(text),
            value => Given::Json(value),
        },
        reason: body.reason,
        caller: Caller {
            actor: body.actor.unwrap_or_else(|| shared.user.clone()),
            door: Door::Http,
        },
    };
    let runtime = shared.runtime.clone();
    let decision = blocking(move || runtime.answer(&digest, &answer)).await?;
    // The claim is what counts: if this fails, the job is woken as for any other door.
    let ticket = decision.digest;
    let _ = shared.ledger.run(move |it| it.wake(ticket)).await;
    Ok(Json(decision))
}
