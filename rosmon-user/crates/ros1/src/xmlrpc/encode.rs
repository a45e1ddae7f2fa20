//! Writes calls and responses, in the forms that both XmlRpc++ and Python read.

use std::fmt::{self, Display};

use base64::prelude::{BASE64_STANDARD, Engine};
use quick_xml::escape::partial_escape;

use super::Value;

/// `Value::Other` is written as nil.
pub fn encode_call(method: &str, params: &[Value]) -> Vec<u8> {
    let method = partial_escape(method);
    let params: String = params
        .iter()
        .map(|param| format!("<param>{}</param>", Xml(param)))
        .collect();
    format!(
        "<?xml version=\"1.0\"?>\n<methodCall><methodName>{method}</methodName>\
         <params>{params}</params></methodCall>\n"
    )
    .into_bytes()
}

pub fn encode_response(value: &Value) -> Vec<u8> {
    let value = Xml(value);
    format!("<?xml version=\"1.0\"?>\n<methodResponse><params><param>{value}</param></params></methodResponse>\n")
        .into_bytes()
}

struct Xml<'a>(&'a Value);

impl Display for Xml<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("<value>")?;
        match self.0 {
            Value::Int(number) if i32::try_from(*number).is_ok() => write!(f, "<i4>{number}</i4>")?,
            Value::Int(number) => write!(f, "<i8>{number}</i8>")?,
            Value::Bool(value) => write!(f, "<boolean>{}</boolean>", u8::from(*value))?,
            Value::Double(number) => write!(f, "<double>{number:?}</double>")?,
            Value::Text(text) => write!(f, "<string>{}</string>", partial_escape(text))?,
            Value::Array(elements) => {
                f.write_str("<array><data>")?;
                for element in elements {
                    Xml(element).fmt(f)?;
                }
                f.write_str("</data></array>")?;
            }
            Value::Struct(members) => {
                f.write_str("<struct>")?;
                for (name, value) in members {
                    let (name, value) = (partial_escape(name), Xml(value));
                    write!(f, "<member><name>{name}</name>{value}</member>")?;
                }
                f.write_str("</struct>")?;
            }
            Value::Binary(bytes) => {
                write!(f, "<base64>{}</base64>", BASE64_STANDARD.encode(bytes))?
            }
            Value::Other => f.write_str("<nil/>")?,
        }
        f.write_str("</value>")
    }
}
