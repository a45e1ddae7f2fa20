use std::io::Write;

use flate2::Compression;
use flate2::write::GzEncoder;

use super::*;

type Outcome = Result<Vec<u8>, HttpError>;

const POST: &[u8] = b"POST / HTTP/1.1\r\nContent-length: 2\r\n\r\nok";
const CHUNKED: &str = "HTTP/1.1 200 OK\r\nTransfer-Encoding: Chunked\r\n\r\n";

fn feed<'a>(stream: &mut HttpStream, pieces: impl IntoIterator<Item = &'a [u8]>) -> Vec<Outcome> {
    let mut outcomes = Vec::new();
    for piece in pieces {
        stream.push(piece);
        outcomes.extend(std::iter::from_fn(|| stream.next_body().transpose()));
    }
    outcomes
}

/// Everything that a connection yields, from its first byte to its close.
fn connection(mut stream: HttpStream, bytes: &[u8], piece_size: usize) -> Vec<Outcome> {
    let mut outcomes = feed(&mut stream, bytes.chunks(piece_size));
    outcomes.extend(stream.finish().transpose());
    assert!(stream.is_idle() && stream.buffered() == 0);
    outcomes
}

fn body(text: &str) -> Outcome {
    Ok(text.into())
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

fn gzip_response(compressed: &[u8]) -> Vec<u8> {
    let length = compressed.len();
    let head =
        format!("HTTP/1.1 200 OK\r\nContent-Encoding: gzip\r\nContent-Length: {length}\r\n\r\n");
    [head.as_bytes(), compressed].concat()
}

fn every_kind_of_response() -> Vec<u8> {
    let pieces: [&[u8]; 7] = [
        b"HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 200 OK\r\nCONTENT-LENGTH:  3 \r\n\r\none\r\n",
        CHUNKED.as_bytes(),
        b"1;x=y\r\nt\r\nA\r\nwo\r\n\r\nmore\r\n0\r\nTrailer: x\r\n\r\n",
        b"HTTP/1.1 501 No\nContent-Length: 4\n\noopsHTTP/1.1 204 No Content\r\n\r\n",
        &gzip_response(&gzip(b"three")),
        b"HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n",
        b"HTTP/1.0 200 OK\r\n\r\nlast",
    ];
    pieces.concat()
}

#[test]
fn every_framing_reads_the_same_however_it_is_split() {
    let bytes = every_kind_of_response();
    let expected = [
        body("one"),
        body("two\r\n\r\nmore"),
        Err(HttpError::Status(501)),
        Err(HttpError::Status(204)),
        body("three"),
        body(""),
        body("last"),
    ];
    for size in 1..=bytes.len() {
        assert_eq!(connection(HttpStream::responses(), &bytes, size), expected);
    }
}

#[test]
fn a_request_without_a_length_has_no_body() {
    let bytes = [b"GET / HTTP/1.1\r\n\r\n", POST].concat();
    let outcomes = connection(HttpStream::requests(), &bytes, 1000);
    assert_eq!(outcomes, [body(""), body("ok")]);
}

#[test]
fn a_close_inside_a_message_is_reported() {
    for end in 1..POST.len() {
        let outcomes = connection(HttpStream::requests(), &POST[..end], 1000);
        assert_eq!(outcomes, [Err(HttpError::CutOff)]);
    }
}

#[test]
fn junk_costs_one_error_and_the_next_request_is_read() {
    let mut stream = HttpStream::requests();
    let outcomes = feed(&mut stream, [b"<value>".as_slice(), b"</value>\r\n\r\n"]);
    assert!(matches!(outcomes[..], [Err(HttpError::BadHead(_))]));
    assert_eq!((stream.is_idle(), stream.buffered()), (false, 0));
    assert_eq!(feed(&mut stream, [POST]), [body("ok")]);
    assert_eq!((stream.is_idle(), stream.buffered()), (true, 0));
}

#[test]
fn each_fault_has_its_own_error() {
    let post = |headers: &str| format!("POST / HTTP/1.1\r\n{headers}\r\n\r\n");
    let chunked = |rest: &str| post("Transfer-Encoding: chunked") + rest;
    for (bytes, error) in [
        (post("Content-Length: -1"), HttpError::BadLength),
        (
            post("Content-Length: 1\r\nContent-Length: 2"),
            HttpError::AmbiguousLength,
        ),
        (
            post("Content-Length: 1\r\nTransfer-Encoding: chunked"),
            HttpError::AmbiguousLength,
        ),
        (
            post("Content-Length: 67108865"),
            HttpError::BodyTooLong(MAX_BODY_BYTES),
        ),
        (
            post("Content-Length: 99999999999999999999999"),
            HttpError::BodyTooLong(MAX_BODY_BYTES),
        ),
        (post("Content-Encoding: br"), HttpError::UnknownEncoding),
        (
            post(&"A: b\r\n".repeat(MAX_HEADERS + 1)),
            HttpError::TooManyHeaders,
        ),
        (
            post(&format!("A: {}", "b".repeat(MAX_HEAD_BYTES))),
            HttpError::HeadTooLong,
        ),
        (chunked("\r\n"), HttpError::BadChunk),
        (chunked("1\r\nab\r\n"), HttpError::BadChunk),
        (
            chunked(&format!("1;{}", "x".repeat(MAX_HEAD_BYTES))),
            HttpError::BadChunk,
        ),
        (
            chunked("1\r\na\r\nffffffffffffffff\r\n"),
            HttpError::BodyTooLong(MAX_BODY_BYTES),
        ),
        (
            chunked(&format!("0\r\n{}", "A: b\r\n".repeat(MAX_HEAD_BYTES))),
            HttpError::HeadTooLong,
        ),
    ] {
        for size in [1, usize::MAX] {
            let outcomes = connection(HttpStream::requests(), bytes.as_bytes(), size);
            assert_eq!(outcomes, [Err(error.clone())], "{bytes:.80}");
        }
    }
}

#[test]
fn gzip_must_be_whole_and_within_the_limit() {
    let whole = gzip(b"text");
    for (compressed, error) in [
        (whole[..whole.len() - 1].to_vec(), HttpError::BadGzip),
        (whole.repeat(2), HttpError::BadGzip),
        (
            gzip(&vec![0; MAX_BODY_BYTES + 1]),
            HttpError::BodyTooLong(MAX_BODY_BYTES),
        ),
    ] {
        let outcomes = connection(HttpStream::responses(), &gzip_response(&compressed), 1500);
        assert_eq!(outcomes, [Err(error)]);
    }
}

#[test]
fn a_request_may_expand_only_so_far_and_a_lower_limit_holds_after_gzip_too() {
    let request = |body: &[u8]| {
        let (compressed, start) = (gzip(body), "POST / HTTP/1.1\r\nContent-Encoding: gzip");
        let head = format!("{start}\r\nContent-Length: {}\r\n\r\n", compressed.len());
        let bytes = [head.as_bytes(), &compressed].concat();
        connection(HttpStream::requests(), &bytes, 1500)
    };
    assert!(matches!(request(&[b'x'; 500])[..], [Ok(_)]));
    assert_eq!(request(&[b'x'; 50_000]), [Err(HttpError::TooCompressed)]);

    let plain = b"HTTP/1.1 200 OK\r\nContent-Length: 1001\r\n\r\n".to_vec();
    for reply in [plain, gzip_response(&gzip(&[0; 1001]))] {
        let outcomes = connection(HttpStream::responses().limited_to(1000), &reply, 1500);
        assert_eq!(outcomes, [Err(HttpError::BodyTooLong(1000))]);
    }
}

#[test]
fn a_body_that_only_a_close_would_end_is_limited() {
    let mut stream = HttpStream::responses();
    let block = vec![b'x'; MAX_BODY_BYTES / 64];
    assert_eq!(
        feed(&mut stream, [b"HTTP/1.0 200 OK\r\n\r\n".as_slice()]),
        []
    );
    assert_eq!(feed(&mut stream, [&block[..]; 64]), []);
    assert_eq!(stream.buffered(), MAX_BODY_BYTES);
    assert_eq!(
        feed(&mut stream, [&block[..]; 2]),
        [Err(HttpError::BodyTooLong(MAX_BODY_BYTES))]
    );
}

#[test]
fn damaged_streams_yield_the_same_until_their_first_fault_however_split() {
    let mut random = fastrand::Rng::with_seed(1);
    let intact = every_kind_of_response();
    for _ in 0..5000 {
        let mut bytes = intact.clone();
        for _ in 0..random.usize(1..4) {
            bytes[random.usize(..intact.len())] = *random.choice(b"\r\n\0 :09fH\xff").unwrap();
        }
        bytes.truncate(random.usize(..2 * intact.len()));
        let until_fault = |size| {
            let outcomes = connection(HttpStream::responses(), &bytes, size).into_iter();
            let in_step = |outcome: &Outcome| matches!(outcome, Ok(_) | Err(HttpError::Status(_)));
            outcomes.take_while(in_step).collect::<Vec<_>>()
        };
        assert_eq!(until_fault(random.usize(1..20)), until_fault(usize::MAX));
    }
}
