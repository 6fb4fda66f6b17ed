//! Refusals, and the status of each.

use axum::Json;
use axum::http::header::{RETRY_AFTER, WWW_AUTHENTICATE};
use axum::http::{HeaderValue, StatusCode};
use axum::response::{IntoResponse, Response};
use holdpoint_protocol::reply::{Code, Reply};
use holdpoint_protocol::resident::{ErrorBody, Problem};
use holdpoint_runtime::Refusal;

use crate::ledger::StorageError;
use crate::workflows::{Unfit, problem_of};

pub(super) struct ApiError {
    status: StatusCode,
    problem: Problem,
}

impl ApiError {
    pub(super) fn new(status: StatusCode, code: &str, message: impl Into<String>) -> Self {
        let problem = Problem::new(code, message);
        Self { status, problem }
    }

    pub(super) fn malformed(message: impl Into<String>) -> Self {
        Self::new(StatusCode::BAD_REQUEST, "malformed_request", message)
    }

    pub(super) fn not_found(code: &str, message: impl Into<String>) -> Self {
        Self::new(StatusCode::NOT_FOUND, code, message)
    }

    pub(super) fn no_job() -> Self {
        let mut refusal = Self::not_found("job_not_found", "there is no job with that id");
        let next = "`holdpoint jobs ls` lists them; a unique prefix of six digits or more will do";
        refusal.problem.next = Some(next.to_owned());
        refusal
    }

    pub(super) fn unavailable(code: &str, message: impl Into<String>) -> Self {
        Self::new(StatusCode::SERVICE_UNAVAILABLE, code, message)
    }
}

impl From<Problem> for ApiError {
    fn from(problem: Problem) -> Self {
        let status = match problem.reply().map(|reply| reply.code) {
            None | Some(Code::InvalidAnswer | Code::Unsupported) => {
                StatusCode::UNPROCESSABLE_ENTITY
            }
            Some(Code::NoGateWaiting) => StatusCode::NOT_FOUND,
            Some(Code::StorageUnavailable) => StatusCode::SERVICE_UNAVAILABLE,
            Some(_) => StatusCode::CONFLICT,
        };
        Self { status, problem }
    }
}

impl From<Refusal> for ApiError {
    fn from(refusal: Refusal) -> Self {
        problem_of(refusal).into()
    }
}

impl From<Unfit> for ApiError {
    fn from(unfit: Unfit) -> Self {
        match unfit {
            Unfit::NotFound(_) => Self::not_found("workflow_not_found", unfit.to_string()),
            Unfit::Invalid(problem) => problem.into(),
        }
    }
}

impl From<StorageError> for ApiError {
    fn from(error: StorageError) -> Self {
        Problem::from(Reply::from(error)).into()
    }
}

impl IntoResponse for ApiError {
    fn into_response(self) -> Response {
        let error = self.problem;
        let mut response = (self.status, Json(ErrorBody { error })).into_response();
        let (name, value) = match self.status {
            StatusCode::UNAUTHORIZED => (WWW_AUTHENTICATE, "Bearer"),
            StatusCode::SERVICE_UNAVAILABLE => (RETRY_AFTER, "1"),
            _ => return response,
        };
        let value = HeaderValue::from_static(value);
        response.headers_mut().insert(name, value);
        response
    }
}
