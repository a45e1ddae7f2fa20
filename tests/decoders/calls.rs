//! HTTP and XML-RPC against Python's library and XmlRpc++.

use std::process::Command;

use rosmon_bed::{Ros, in_checkout};
use rosmon_ros1::http::HttpStream;
use rosmon_ros1::xmlrpc::{Reply, Response, Value, encode_call, parse_call, parse_response};
use serde::Deserialize;
use serde_json::{Value as Json, json};

use crate::oracle::{output, python, records};

#[derive(Deserialize)]
struct Conversation {
    calls: Vec<(String, Json)>,
    requests: Vec<u8>,
    responses: Vec<u8>,
}

fn xmlrpcpp(mode: &str, input: &[u8]) -> Vec<u8> {
    let source = in_checkout("tests/decoders/xmlrpcpp_calls.cpp");
    let program = Ros::find().unwrap().build(&source).unwrap();
    output(Command::new(program).arg(mode), input)
}

fn bodies(mut stream: HttpStream, bytes: &[u8]) -> Vec<Vec<u8>> {
    let mut bodies = Vec::new();
    for segment in bytes.chunks(97) {
        stream.push(segment);
        bodies.extend(std::iter::from_fn(|| stream.next_body().unwrap()));
    }
    assert!(stream.is_idle());
    bodies
}

fn as_json(value: &Value) -> Json {
    match value {
        Value::Int(number) => json!(number),
        Value::Bool(value) => json!(value),
        Value::Double(number) => json!(number),
        Value::Text(text) => json!(text),
        Value::Array(elements) => elements.iter().map(as_json).collect(),
        Value::Struct(members) => members
            .iter()
            .map(|(name, value)| (name.clone(), as_json(value)))
            .collect(),
        Value::Binary(bytes) => json!(bytes),
        Value::Other => Json::Null,
    }
}

fn text(text: &str) -> Value {
    Value::Text(text.to_owned())
}

fn params_that_both_libraries_know() -> Vec<Value> {
    vec![
        text(" <a> &amp; 'é' \"\n"),
        text(""),
        Value::Int(-7),
        Value::Bool(true),
        Value::Double(1.5e-7),
        Value::Array(vec![Value::Array(vec![]), text("TCPROS")]),
        Value::Struct(vec![("key".to_owned(), Value::Int(1))]),
    ]
}

#[test]
fn a_python_conversation_reads_as_the_calls_that_were_made() {
    let sent: Conversation = records(python("python_calls.py").args(["record", "1"])).remove(0);
    assert!(String::from_utf8_lossy(&sent.responses).contains("Content-Encoding: gzip"));
    let requests = bodies(HttpStream::requests(), &sent.requests);
    let responses = bodies(HttpStream::responses(), &sent.responses);
    assert_eq!((requests.len(), responses.len()), (100, 100));

    let (mut calls, mut replies) = (Vec::new(), Vec::new());
    for (request, response) in requests.iter().zip(&responses) {
        let (call, response) = (parse_call(request), parse_response(response));
        let call = call.unwrap();
        calls.extend(call.flatten());
        replies.extend(response.unwrap().flatten(call.is_multicall()));
    }
    assert_eq!(calls.len(), sent.calls.len());
    assert_eq!(replies.len(), sent.calls.len());
    for ((call, reply), (method, params)) in calls.into_iter().zip(replies).zip(sent.calls) {
        assert_eq!(call.method, method);
        assert_eq!(as_json(&Value::Array(call.params)), params);
        let reply = reply.map(|reply| (reply.code, as_json(&reply.value)));
        assert_eq!(reply, (method == "echo").then_some((1, params)));
    }
}

#[test]
fn python_reads_an_encoded_call() {
    let mut params = params_that_both_libraries_know();
    // XmlRpc++ knows neither i8 nor nil, and leaves entities in members' names.
    let member = Value::Struct(vec![("a&b".to_owned(), Value::Other)]);
    params.extend([Value::Int(i64::MAX), member]);
    let body = encode_call("echo", &params);
    let read = output(python("python_calls.py").arg("read"), &body);
    assert_eq!(
        serde_json::from_slice::<Json>(&read).unwrap(),
        json!(["echo", as_json(&Value::Array(params))])
    );
}

#[test]
fn xmlrpcpp_is_understood_where_it_breaks_the_rules_of_xml() {
    let request = bodies(HttpStream::requests(), &xmlrpcpp("request", b""));
    let call = parse_call(&request[0]).unwrap();
    let expected = [
        text(" \t<a>&amp;'\"\r\n"),
        text(""),
        text("\x01\u{fffd}\0z"),
        Value::Int(i32::MIN.into()),
        Value::Bool(true),
        Value::Double(0.1),
        Value::Double(f64::NEG_INFINITY),
        Value::Double(f64::NAN),
        Value::Binary(vec![0, 1, 2]),
        Value::Array(vec![]),
        Value::Struct(vec![
            ("a<b".to_owned(), Value::Array(vec![text(" ")])),
            ("unset".to_owned(), Value::Other),
        ]),
        Value::Other,
    ];
    assert_eq!(call.method, "setParam");
    // As text, because NaN equals nothing.
    assert_eq!(format!("{:?}", call.params), format!("{expected:?}"));

    let respond = |method, params: &[Value]| {
        let response = xmlrpcpp("respond", &encode_call(method, params));
        parse_response(&bodies(HttpStream::responses(), &response)[0]).unwrap()
    };
    let params = params_that_both_libraries_know();
    let replies = respond("echo", &params).flatten(false);
    let value = Value::Array(params);
    assert_eq!(replies, [Some(Reply { code: 1, value })]);
    let fault = Response::Fault("absent: unknown method name".to_owned());
    assert_eq!(respond("absent", &[]), fault);
}
