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
mod route;
mod scalar;
mod schema;
mod service;
mod syntax;
mod walk;

pub use decoding::Decoding;
pub use definition::{Definition, Fit, PartialDefinition};
pub use encoding::{Encoding, UnknownEncoding};
pub use error::DefinitionError;
pub use reader::Reader;
pub use service::ServiceType;
