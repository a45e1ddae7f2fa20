//! Who may ask: the checks of `Host`, `Origin` and the token.

use std::fmt::Write;
use std::io;
use std::net::IpAddr;
use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::uri::Authority;
use axum::http::{HeaderMap, HeaderName, HeaderValue, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use rustix::rand::{GetRandomFlags, getrandom};
use subtle::ConstantTimeEq;

use super::api_error::ApiError;

const SAFETY: [(HeaderName, &str); 4] = [
    (
        header::CONTENT_SECURITY_POLICY,
        "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; \
         img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    ),
    (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    (header::REFERRER_POLICY, "no-referrer"),
    (header::CACHE_CONTROL, "no-store"),
];

pub struct AccessControl {
    token: String,
    /// The host names that a request may use, besides any IP address.
    names: Vec<String>,
}

impl AccessControl {
    pub fn new(token: String, mut names: Vec<String>) -> Self {
        let system = rustix::system::uname();
        let own = system.nodename().to_string_lossy();
        names.extend([
            "localhost".to_owned(),
            format!("{own}.local"),
            own.into_owned(),
        ]);
        Self { token, names }
    }

    pub fn random_token() -> io::Result<String> {
        let (mut bytes, mut token) = ([0_u8; 16], String::new());
        // So few bytes always come whole.
        getrandom(&mut bytes, GetRandomFlags::empty())?;
        for byte in bytes {
            let _ = write!(token, "{byte:02x}");
        }
        Ok(token)
    }

    /// Another site's page can point a name of its own at this address, but never an address.
    fn check_origin(&self, headers: &HeaderMap) -> Result<(), ApiError> {
        let forbidden = |why| Err(ApiError::new(StatusCode::FORBIDDEN, why));
        let host = headers.get(header::HOST).and_then(|it| it.to_str().ok());
        let is_own = |authority: Authority| {
            let name = authority.host();
            let is_address = name.trim_matches(['[', ']']).parse::<IpAddr>().is_ok();
            is_address || self.names.iter().any(|own| own.eq_ignore_ascii_case(name))
        };
        let Some(host) = host.filter(|it| !it.contains('@') && it.parse().is_ok_and(is_own)) else {
            return forbidden(
                "the Host header is not this computer's name or address; --web-host adds a name",
            );
        };
        let is_same = |origin: &HeaderValue| {
            let origin = origin.to_str().ok().and_then(|it| it.split_once("://"));
            matches!(origin, Some(("http" | "https", place)) if place.eq_ignore_ascii_case(host))
        };
        if !headers.get_all(header::ORIGIN).iter().all(is_same) {
            return forbidden("the request comes from another site's page");
        }
        Ok(())
    }

    pub fn is_authorised(&self, headers: &HeaderMap) -> bool {
        let offered = headers.get(header::AUTHORIZATION);
        let offered = offered.and_then(|it| it.to_str().ok()?.split_once(' '));
        offered.is_some_and(|(scheme, token)| {
            let is_right = token.as_bytes().ct_eq(self.token.as_bytes());
            scheme.eq_ignore_ascii_case("bearer") && bool::from(is_right)
        })
    }
}

/// Runs before every route.
pub async fn check_origin(
    State(access): State<Arc<AccessControl>>,
    request: Request,
    next: Next,
) -> Response {
    let mut response = match access.check_origin(request.headers()) {
        Ok(()) => next.run(request).await,
        Err(api_error) => api_error.into_response(),
    };
    let safety = SAFETY.map(|(name, value)| (name, HeaderValue::from_static(value)));
    response.headers_mut().extend(safety);
    response
}

/// Runs before every route but the page's files, /metrics and /healthz.
pub async fn check_token(
    State(access): State<Arc<AccessControl>>,
    request: Request,
    next: Next,
) -> Response {
    if access.is_authorised(request.headers()) {
        return next.run(request).await;
    }
    let why = "send `Authorization: Bearer TOKEN`, with the token that rosmon printed, stored or read at its start";
    let challenge = [(header::WWW_AUTHENTICATE, "Bearer")];
    (challenge, ApiError::new(StatusCode::UNAUTHORIZED, why)).into_response()
}
