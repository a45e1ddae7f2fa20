//! Message definitions, and the reading of serialised messages by them.
#![forbid(unsafe_code)]

mod decoding;
mod definition;
mod encoding;
mod error;
#[cfg(test)]
mod examples;
mod json;
mod layout;
mod reader;
mod ros2;
mod route;
mod scalar;
mod schema;
mod service;
mod service_event;
mod stretch;
mod syntax;
mod text;
mod walk;
mod writer;

pub use decoding::Decoding;
pub use definition::{Definition, Fit, PartialDefinition};
pub use encoding::{Encoding, UnknownEncoding};
pub use error::DefinitionError;
pub use reader::Reader;
pub use ros2::{InterfaceText, TypeName};
pub use service::ServiceType;
pub use service_event::{ServiceEvent, ServiceEventType};
pub use text::uuid_text;
