use super::parse::{MAX_DEPTH, MAX_VALUES};
use super::*;

fn call_with(content: &str) -> String {
    format!(
        "<methodCall><methodName>m</methodName>\
         <params><param><value>{content}</value></param></params></methodCall>"
    )
}

fn value_of(content: &str) -> Result<Value, XmlRpcError> {
    parse_call(call_with(content).as_bytes()).map(|mut call| call.params.remove(0))
}

fn text(text: &str) -> Value {
    Value::Text(text.to_owned())
}

fn entry(method: &str, params: Value) -> Value {
    let members = [("params", params), ("methodName", text(method))];
    Value::Struct(members.map(|(name, value)| (name.to_owned(), value)).into())
}

#[test]
fn every_spelling_of_a_value_is_read() {
    for (content, expected) in [
        ("", text("")),
        (" \n", text(" \n")),
        ("\n <string> a </string>\n", text(" a ")),
        ("<string/>", text("")),
        ("&lt;&#65;&#x4f60;&apos;", text("<A你'")),
        ("a & b &nbsp; &#xd800;", text("a & b &nbsp; &#xd800;")),
        ("a<![CDATA[<&>]]><!-- c -->b", text("a<&>b")),
        ("<i4> +7 </i4>", Value::Int(7)),
        ("<i8>-9223372036854775808</i8>", Value::Int(i64::MIN)),
        ("<int>9223372036854775808</int>", Value::Other),
        ("<boolean>0</boolean>", Value::Bool(false)),
        ("<double>inf</double>", Value::Double(f64::INFINITY)),
        ("<double>0,5</double>", Value::Other),
        ("<ex:nil/>", Value::Other),
        ("<array/>", Value::Array(vec![])),
        (
            "<array><data><value/></data></array>",
            Value::Array(vec![text("")]),
        ),
        ("<struct/>", Value::Struct(vec![])),
    ] {
        assert_eq!(value_of(content), Ok(expected), "{content}");
    }
}

#[test]
fn a_call_needs_no_params_and_may_follow_a_byte_order_mark() {
    let body =
        "\u{feff}<?xml version='1.0'?>\r\n<methodCall><methodName>m</methodName></methodCall>";
    let call = parse_call(body.as_bytes()).unwrap();
    assert_eq!((call.method.as_str(), call.params.len()), ("m", 0));
}

#[test]
fn other_protocols_are_told_from_broken_calls() {
    for body in [
        "",
        "{\"a\":1}",
        "<!DOCTYPE html><html/>",
        "<?xml?><soap/>",
        "<",
    ] {
        assert_eq!(parse_call(body.as_bytes()), Err(XmlRpcError::NotXmlRpc));
        assert_eq!(parse_response(body.as_bytes()), Err(XmlRpcError::NotXmlRpc));
    }
    let call = call_with("&e;");
    let outcome = parse_response(call.as_bytes());
    assert!(matches!(outcome, Err(XmlRpcError::Missing { .. })));
    let with_entity = format!("<!DOCTYPE methodCall [<!ENTITY e 'x'>]>{call}");
    assert_eq!(
        parse_call(with_entity.as_bytes()),
        Err(XmlRpcError::Doctype)
    );
}

#[test]
fn errors_never_quote_the_document() {
    for content in [
        "secret<i4>1</i4>",
        "<i4>1</i4>secret",
        "<secret>",
        "</secret>",
        "<struct><secret/></struct>",
    ] {
        let error = value_of(content).unwrap_err();
        assert!(!format!("{error} {error:?}").contains("secret"), "{error}");
    }
}

#[test]
fn nesting_and_the_number_of_values_are_limited() {
    let nested =
        |depth| "<array><data><value>".repeat(depth) + &"</value></data></array>".repeat(depth);
    assert!(value_of(&nested(MAX_DEPTH)).is_ok());
    assert_eq!(value_of(&nested(MAX_DEPTH + 1)), Err(XmlRpcError::TooDeep));
    let members = "<struct><member><name/><value>".repeat(100_000);
    assert_eq!(value_of(&members), Err(XmlRpcError::TooDeep));
    let many = format!(
        "<array><data>{}</data></array>",
        "<value/>".repeat(MAX_VALUES)
    );
    assert_eq!(value_of(&many), Err(XmlRpcError::TooManyValues));
}

#[test]
fn a_multicall_keeps_calls_and_replies_in_step() {
    let entries = vec![
        entry("first", Value::Array(vec![])),
        Value::Int(0),
        entry("no array", Value::Other),
        entry("last", Value::Array(vec![text("/node")])),
    ];
    let call = Call {
        method: "system.multicall".to_owned(),
        params: vec![Value::Array(entries)],
    };
    let methods: Vec<_> = call.flatten().into_iter().map(|call| call.method).collect();
    assert_eq!(methods, ["first", "", "", "last"]);

    let triple = Value::Array(vec![Value::Int(-1), text("no"), Value::Int(0)]);
    let results = vec![
        Value::Struct(vec![]),
        triple.clone(),
        Value::Array(vec![triple]),
    ];
    let reply = Reply {
        code: -1,
        value: Value::Int(0),
    };
    let response = Response::Value(Value::Array(results));
    assert_eq!(response.flatten(true), [None, None, Some(reply)]);
    assert_eq!(response.flatten(false), [None]);
    assert_eq!(Response::Fault(String::new()).flatten(true), [None]);
}

#[test]
fn a_cut_call_is_refused_and_a_damaged_one_is_refused_or_round_trips() {
    let params = [entry(
        "a&b",
        Value::Array(vec![Value::Int(1), Value::Double(0.5)]),
    )];
    let intact = encode_call("m", &params);
    assert_eq!(parse_call(&intact).unwrap().params, params);
    for end in 0..intact.trim_ascii_end().len() {
        assert!(parse_call(&intact[..end]).is_err());
    }
    let mut random = fastrand::Rng::with_seed(1);
    let pieces = [
        "",
        "<",
        ">",
        "/",
        "&",
        "&#",
        ";",
        "<!",
        "<?",
        "<![CDATA[",
        "]]>",
        "<!--",
        "é",
        "\0",
        "\"",
        ":",
        "\u{feff}",
    ];
    let mut accepted = 0;
    for _ in 0..50_000 {
        let mut body = intact.clone();
        for _ in 0..random.usize(1..4) {
            let start = random.usize(..body.len() - 2);
            let piece = random.choice(pieces).unwrap();
            body.splice(start..start + random.usize(..3), piece.bytes());
        }
        if let Ok(call) = parse_call(&body) {
            assert_eq!(
                parse_call(&encode_call(&call.method, &call.params)),
                Ok(call)
            );
            accepted += 1;
        }
    }
    assert!(accepted > 500, "only {accepted} were accepted");
}
