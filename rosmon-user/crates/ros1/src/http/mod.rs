//! One direction of an HTTP/1 connection: bytes in, decoded bodies out.

mod head;
mod stream;

pub use stream::HttpStream;

/// A start line with its headers. Also a chunk's size line, and the trailers.
const MAX_HEAD_BYTES: usize = 64 << 10;
/// Python's server accepts 100.
const MAX_HEADERS: usize = 128;
/// Before decompression and after it.
const MAX_BODY_BYTES: usize = 64 << 20;
/// How far a request may expand. ROS's clients compress none, and a few bytes from anyone
/// must not cost the monitor's loop seconds.
const MAX_REQUEST_EXPANSION: usize = 32;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum HttpError {
    /// Stands for one whole response. The stream is still in step.
    #[error("the server answered with HTTP status {0}")]
    Status(u16),
    #[error("the HTTP head is malformed: {0}")]
    BadHead(httparse::Error),
    #[error("the HTTP head is longer than the limit of {MAX_HEAD_BYTES} bytes")]
    HeadTooLong,
    #[error("the HTTP head has more than the limit of {MAX_HEADERS} headers")]
    TooManyHeaders,
    #[error("the HTTP Content-Length is not a number")]
    BadLength,
    #[error("the HTTP headers disagree about the length of the body")]
    AmbiguousLength,
    #[error("the HTTP body has an encoding other than chunked or gzip")]
    UnknownEncoding,
    #[error("the HTTP body is longer than the limit of {0} bytes")]
    BodyTooLong(usize),
    #[error("the gzip body expands past the limit of {MAX_REQUEST_EXPANSION} times its size")]
    TooCompressed,
    #[error("a chunk of the HTTP body is malformed")]
    BadChunk,
    #[error("the HTTP body is not valid gzip")]
    BadGzip,
    #[error("the connection closed in the middle of an HTTP message")]
    CutOff,
}

#[cfg(test)]
mod tests;
