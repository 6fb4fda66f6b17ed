//! The routes, and the token that guards them.

mod connections;
mod error;
mod events;
mod extract;
mod gates;
mod jobs;
mod openapi;
mod schedules;

use std::sync::Arc;

use axum::extract::Request;
use axum::http::StatusCode;
use axum::http::header::AUTHORIZATION;
use axum::{Json, Router};
use holdpoint_protocol::resident::Health;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

pub(crate) use self::connections::{listen, serve};
use self::error::ApiError;
use crate::shared::Shared;

type State = axum::extract::State<Arc<Shared>>;
type Result<T, E = ApiError> = std::result::Result<T, E>;

const HEALTH: &str = "/health";

fn routes() -> OpenApiRouter<Arc<Shared>> {
    OpenApiRouter::new()
        .routes(routes!(health))
        .routes(routes!(jobs::submit_job, jobs::list_jobs))
        .routes(routes!(jobs::get_job))
        .routes(routes!(jobs::cancel_job))
        .routes(routes!(jobs::recover_job))
        .routes(routes!(events::follow_job))
        .routes(routes!(events::get_journal))
        .routes(routes!(gates::list_gates))
        .routes(routes!(gates::answer_gate))
        .routes(routes!(schedules::list_schedules))
        .routes(routes!(
            schedules::put_schedule,
            schedules::get_schedule,
            schedules::delete_schedule
        ))
        .routes(routes!(openapi::get_openapi))
}

fn router(shared: Arc<Shared>) -> Router {
    Router::from(routes())
        .fallback(async || ApiError::not_found("route_not_found", "there is no such route"))
        .method_not_allowed_fallback(async || {
            let message = "this route does not take that method";
            ApiError::new(
                StatusCode::METHOD_NOT_ALLOWED,
                "method_not_allowed",
                message,
            )
        })
        .with_state(shared)
}

/// Comes before routing, so that no route can be added without it.
fn authorize<B>(shared: &Shared, request: &Request<B>) -> Result<()> {
    let header = request.headers().get(AUTHORIZATION);
    let offered = header.and_then(|value| value.to_str().ok()?.split_once(' '));
    let known = offered.is_some_and(|(scheme, token)| {
        scheme.eq_ignore_ascii_case("bearer") && shared.token.matches(token.trim_start())
    });
    if known || request.uri().path() == HEALTH {
        return Ok(());
    }
    let message = "send the resident's token as `Authorization: Bearer TOKEN`";
    Err(ApiError::new(
        StatusCode::UNAUTHORIZED,
        "unauthorized",
        message,
    ))
}

/// Say which engine this is.
#[utoipa::path(get, path = HEALTH, responses(
    (status = 200, description = "The engine and its generation.", body = Health),
))]
async fn health() -> Json<Health> {
    Json(Health::of_this_engine())
}
