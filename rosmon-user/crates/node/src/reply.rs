//! Whether a service has done what it was asked.

use std::sync::Arc;

use rosmon_event::{FieldId, FieldPath, Message, PathStep, TopicDemand, Value};
use rosmon_msg::{Definition, Reader};

const MAX_QUOTED_BYTES: usize = 200;

pub fn quote(text: &[u8]) -> String {
    String::from_utf8_lossy(&text[..text.len().min(MAX_QUOTED_BYTES)]).into_owned()
}

/// By the convention of `std_srvs/Trigger`, which many other services follow.
pub fn check(response: &Arc<Definition>, body: &[u8]) -> Result<(), String> {
    let path = |name: &str| FieldPath(vec![PathStep::Field(name.to_owned())]);
    let demand = TopicDemand {
        fields: vec![(FieldId(0), path("success")), (FieldId(1), path("message"))],
        ..TopicDemand::default()
    };
    let reader = Reader::compile(Arc::clone(response), &demand);
    let reply = reader.message(body.len() as u32, body);
    match (reply.field(FieldId(0)), reply.field(FieldId(1))) {
        (Value::Bool(false), Value::Text(text @ [_, ..])) => {
            Err(format!("it answered `success: false`: {}", quote(text)))
        }
        (Value::Bool(false), _) => Err("it answered `success: false`".to_owned()),
        _ => Ok(()),
    }
}
