//! A service type: the two message types in a `.srv` file.

use std::sync::Arc;

use super::definition::Definition;
use super::error::{DefinitionError, excerpt};
use super::{schema, syntax};

#[derive(Clone, Debug)]
pub struct ServiceType {
    pub request: Arc<Definition>,
    pub response: Arc<Definition>,
    pub md5: String,
}

impl ServiceType {
    /// Whether a name from the wire is `identifier/identifier`, which is safe in a file name.
    pub fn check_name(type_name: &str) -> Result<(), DefinitionError> {
        match syntax::is_full_type_name(type_name) {
            true => Ok(()),
            false => Err(DefinitionError::BadTypeName(excerpt(type_name))),
        }
    }

    /// `load` gives the `.msg` text of each type that the `.srv` text uses.
    pub fn assemble(
        type_name: &str,
        text: &str,
        mut load: impl FnMut(&str) -> Option<String>,
    ) -> Result<Self, DefinitionError> {
        let mut half = |suffix: &str, text: String| {
            let root = format!("{type_name}{suffix}");
            let load = |name: &str| (name == root).then(|| text.clone()).or_else(|| load(name));
            Definition::assemble(&root, load).map(Arc::new)
        };
        // To genmsg, every line that starts with `---` is a divider.
        let is_declaration = |line: &&str| !line.starts_with("---");
        let mut lines = text.split_inclusive('\n');
        let request = half(
            "Request",
            lines.by_ref().take_while(is_declaration).collect(),
        )?;
        let response = half("Response", lines.filter(is_declaration).collect())?;
        let hashed = [&*request.root.hashed_text, &response.root.hashed_text].concat();
        Ok(Self {
            request,
            response,
            md5: schema::md5_of(&hashed),
        })
    }
}
