//! An error as the API gives it.

use axum::Json;
use axum::extract::rejection::QueryRejection;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use rosmon_spec::SpecError;
use serde::Serialize;

const MAX_LISTED_MISTAKES: usize = 100;

#[derive(Serialize)]
pub struct ApiError {
    #[serde(skip)]
    status: StatusCode,
    error: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    mistakes: Vec<Mistake>,
}

#[derive(Serialize)]
pub struct Mistake {
    message: String,
    help: Option<String>,
    /// From 1.
    line: usize,
    /// In bytes.
    start: usize,
    end: usize,
}

impl Mistake {
    pub fn list(errors: Vec<SpecError>, text: &str) -> Vec<Self> {
        let mistakes = errors
            .into_iter()
            .take(MAX_LISTED_MISTAKES)
            .map(|error| Self {
                line: error.line(text),
                start: error.span.start,
                end: error.span.end,
                message: error.headline(),
                help: error.help,
            });
        mistakes.collect()
    }
}

impl ApiError {
    pub fn new(status: StatusCode, error: impl ToString) -> Self {
        Self {
            status,
            error: error.to_string(),
            mistakes: Vec::new(),
        }
    }

    pub fn internal(error: impl ToString) -> Self {
        Self::new(StatusCode::INTERNAL_SERVER_ERROR, error)
    }

    pub fn of_scenario(mistakes: Vec<Mistake>) -> Self {
        let first = mistakes.first();
        let error = first.map(|it| format!("line {}: {}", it.line, it.message));
        Self {
            status: StatusCode::BAD_REQUEST,
            error: error.unwrap_or_default(),
            mistakes,
        }
    }
}

impl From<QueryRejection> for ApiError {
    fn from(rejection: QueryRejection) -> Self {
        Self::new(StatusCode::BAD_REQUEST, rejection.body_text())
    }
}

impl IntoResponse for ApiError {
    fn into_response(self) -> Response {
        (self.status, Json(self)).into_response()
    }
}
