//! What an HTTP head says about the body after it.

use httparse::{EMPTY_HEADER, Header, Request, Response, Status};

use super::{HttpError, MAX_BODY_BYTES, MAX_HEADERS};

const STATUS_OK: u16 = 200;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    Requests,
    Responses,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Framing {
    Length(usize),
    Chunked,
    UntilClose,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Content {
    Plain,
    Gzip,
    /// The body of a response with this status, which is not 200.
    Refusal(u16),
}

pub struct Head {
    pub size: usize,
    /// `None` for an interim response, such as `100 Continue`.
    pub body: Option<(Framing, Content)>,
}

impl Direction {
    pub fn starts_message(self, bytes: &[u8]) -> bool {
        let openings: &[&str] = match self {
            Self::Requests => &["POST ", "GET ", "HEAD ", "PUT ", "DELETE ", "OPTIONS "],
            Self::Responses => &["HTTP/1."],
        };
        let mut openings = openings.iter();
        openings.any(|opening| bytes.starts_with(opening.as_bytes()))
    }

    /// `None` if `bytes` are only the start of a head.
    pub fn parse_head(self, bytes: &[u8]) -> Result<Option<Head>, HttpError> {
        let mut headers = [EMPTY_HEADER; MAX_HEADERS];
        let (progress, status, headers) = match self {
            Self::Requests => {
                let mut request = Request::new(&mut headers);
                (request.parse(bytes), None, request.headers)
            }
            Self::Responses => {
                let mut response = Response::new(&mut headers);
                (response.parse(bytes), response.code, response.headers)
            }
        };
        let size = match progress {
            Ok(Status::Complete(size)) => size,
            Ok(Status::Partial) => return Ok(None),
            Err(httparse::Error::TooManyHeaders) => return Err(HttpError::TooManyHeaders),
            Err(error) => return Err(HttpError::BadHead(error)),
        };
        let body = match status {
            Some(100..200) => None,
            Some(status @ (204 | 304)) => Some((Framing::Length(0), Content::Refusal(status))),
            None | Some(STATUS_OK) => Some((self.framing(headers)?, content(headers)?)),
            Some(status) => Some((self.framing(headers)?, Content::Refusal(status))),
        };
        Ok(Some(Head { size, body }))
    }

    fn framing(self, headers: &[Header<'_>]) -> Result<Framing, HttpError> {
        let mut length = None;
        for value in values(headers, "content-length") {
            let stated = parse_length(value)?;
            if length.replace(stated).is_some_and(|other| other != stated) {
                return Err(HttpError::AmbiguousLength);
            }
        }
        let chunked = is_encoded(headers, "transfer-encoding", &["chunked"])?;
        match (self, chunked, length) {
            // ROS's servers go by the length and others by the chunks, so
            // which call was made can't be told.
            (Self::Requests, true, Some(_)) => Err(HttpError::AmbiguousLength),
            (_, true, _) => Ok(Framing::Chunked),
            (_, false, Some(length)) => Ok(Framing::Length(length)),
            (Self::Requests, false, None) => Ok(Framing::Length(0)),
            (Self::Responses, false, None) => Ok(Framing::UntilClose),
        }
    }
}

fn values<'a>(headers: &[Header<'a>], name: &str) -> impl Iterator<Item = &'a [u8]> {
    headers
        .iter()
        .filter(move |header| header.name.eq_ignore_ascii_case(name))
        .map(|header| header.value.trim_ascii())
}

fn parse_length(digits: &[u8]) -> Result<usize, HttpError> {
    if digits.is_empty() || !digits.iter().all(u8::is_ascii_digit) {
        return Err(HttpError::BadLength);
    }
    let length = String::from_utf8_lossy(digits).parse().ok();
    let length = length.filter(|length| *length <= MAX_BODY_BYTES);
    length.ok_or(HttpError::BodyTooLong(MAX_BODY_BYTES))
}

fn content(headers: &[Header<'_>]) -> Result<Content, HttpError> {
    let gzip = is_encoded(headers, "content-encoding", &["gzip", "x-gzip"])?;
    Ok(if gzip { Content::Gzip } else { Content::Plain })
}

/// Whether the header `name` states the one encoding that has these spellings.
fn is_encoded(headers: &[Header<'_>], name: &str, spellings: &[&str]) -> Result<bool, HttpError> {
    let is = |value: &[u8], spelling: &str| value.eq_ignore_ascii_case(spelling.as_bytes());
    let mut stated = values(headers, name).filter(|value| !is(value, "identity"));
    match (stated.next(), stated.next()) {
        (None, _) => Ok(false),
        (Some(value), None) if spellings.iter().any(|spelling| is(value, spelling)) => Ok(true),
        _ => Err(HttpError::UnknownEncoding),
    }
}
