//! Message definitions, and the reading of serialised messages by them.

mod definition;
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

pub use definition::{Definition, Fit};
pub use error::DefinitionError;
pub use reader::Reader;
pub use service::ServiceType;
