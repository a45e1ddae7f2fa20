//! HTTP, XML-RPC, and what ROS's calls mean. The input is a byte of dice and one direction of a connection.

use rosmon_ros1::api::{BusRow, Endpoint, MasterCall, NodeCall};
use rosmon_ros1::http::{HttpError, HttpStream};
use rosmon_ros1::udpros::{Acceptance, Offer};
use rosmon_ros1::xmlrpc::{Call, Response, encode_call, parse_call, parse_response};

use super::segments;

pub fn run(input: &[u8]) {
    let Some((&dice, stream)) = input.split_first() else {
        return;
    };
    // A body that has changed its length would seldom get past HTTP.
    read_body(stream);
    for open in [HttpStream::requests, HttpStream::responses] {
        let whole = bodies(open(), [stream]);
        assert_eq!(bodies(open(), segments(stream, dice)), whole);
        whole.iter().flatten().for_each(|body| read_body(body));
    }
}

/// Up to the first error that loses the place, after which it matters where segments start.
fn bodies<'a>(
    mut http: HttpStream,
    segments: impl IntoIterator<Item = &'a [u8]>,
) -> Vec<Result<Vec<u8>, u16>> {
    let (mut bodies, mut is_lost) = (Vec::new(), false);
    let mut note = |outcome| match outcome {
        _ if is_lost => {}
        Ok(body) => bodies.push(Ok(body)),
        Err(HttpError::Status(status)) => bodies.push(Err(status)),
        Err(_) => is_lost = true,
    };
    for segment in segments {
        http.push(segment);
        std::iter::from_fn(|| http.next_body().transpose()).for_each(&mut note);
    }
    http.finish().transpose().map(note);
    assert_eq!(http.buffered(), 0);
    bodies
}

fn read_body(body: &[u8]) {
    if let Ok(call) = parse_call(body) {
        assert_survives_writing(&call);
        for call in call.flatten() {
            NodeCall::parse(&call);
            Offer::parse(&call);
            MasterCall::parse(call);
        }
    }
    if let Ok(response) = parse_response(body) {
        read_response(&response);
    }
}

/// Compared as text, since a NaN does not equal itself.
fn assert_survives_writing(call: &Call) {
    let written = encode_call(&call.method, &call.params);
    let again = parse_call(&written).expect("rosmon reads the calls that it writes");
    assert_eq!(format!("{again:?}"), format!("{call:?}"));
}

fn read_response(response: &Response) {
    let replies = [false, true].map(|is_multicall| response.flatten(is_multicall));
    for reply in replies.iter().flatten().flatten() {
        Acceptance::parse(reply);
        reply.value.as_str().map(Endpoint::parse);
        for element in reply.value.as_array().unwrap_or_default() {
            BusRow::parse(element);
            element.as_str().map(Endpoint::parse);
        }
    }
}
