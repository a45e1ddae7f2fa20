//! The name of a ROS 2 type, and the file that defines it.

use std::fmt;

use crate::error::{DefinitionError, MAX_NAME_BYTES, excerpt};

/// What rosidl appends to an action's name. No name that a user gives has an underscore.
const ACTION_ENDINGS: [&str; 10] = [
    "_Goal",
    "_Result",
    "_Feedback",
    "_FeedbackMessage",
    "_SendGoal_Request",
    "_SendGoal_Response",
    "_SendGoal_Event",
    "_GetResult_Request",
    "_GetResult_Response",
    "_GetResult_Event",
];
const SERVICE_ENDINGS: [&str; 3] = ["_Request", "_Response", "_Event"];

/// As in `std_srvs/srv/SetBool_Request`. Each part is an ASCII identifier, so it is safe in a file name.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct TypeName {
    package: String,
    /// `msg`, `srv` or `action`, unless IDL has put it in another module.
    folder: String,
    name: String,
}

impl TypeName {
    /// The middle part may be left out, as in a `.msg` file.
    pub fn parse(text: &str) -> Result<Self, DefinitionError> {
        let parts: Vec<_> = text.splitn(4, '/').collect();
        let (package, folder, name) = match parts[..] {
            [package, name] => (package, split(name).0, name),
            [package, folder, name] => (package, folder, name),
            _ => ("", "", ""),
        };
        if text.len() > MAX_NAME_BYTES || ![package, folder, name].into_iter().all(is_identifier) {
            return Err(DefinitionError::BadTypeName(excerpt(text)));
        }
        let [package, folder, name] = [package, folder, name].map(str::to_owned);
        Ok(Self {
            package,
            folder,
            name,
        })
    }

    /// The files that may define it, under a `share` folder: its own language's, then IDL's.
    pub fn files(&self) -> [String; 2] {
        let interface = self.sibling("");
        [&self.folder, "idl"].map(|ending| format!("{interface}.{ending}"))
    }

    /// A name that one of its own fields has as its type.
    pub(super) fn beside(&self, text: &str) -> Result<Self, DefinitionError> {
        match text.contains('/') {
            true => Self::parse(text),
            false => Self::parse(&format!("{}/{text}", self.package)),
        }
    }

    /// What rosidl appended to the name of its service or action.
    pub(super) fn ending(&self) -> &'static str {
        match split(&self.name) {
            (folder, ending) if folder == self.folder => ending,
            _ => "",
        }
    }

    /// Another type of the same service or action.
    pub(super) fn sibling(&self, ending: &str) -> Self {
        let stem = &self.name[..self.name.len() - self.ending().len()];
        Self {
            name: format!("{stem}{ending}"),
            ..self.clone()
        }
    }

    /// As a `.msg` file writes it.
    pub(super) fn short(&self) -> String {
        match split(&self.name).0 == self.folder {
            true => format!("{}/{}", self.package, self.name),
            false => self.to_string(),
        }
    }
}

/// The folder that a name implies, and the ending that shows it.
fn split(name: &str) -> (&'static str, &'static str) {
    let among = |folder, endings: &[&'static str]| {
        let ending = endings.iter().find(|ending| name.ends_with(*ending))?;
        Some((folder, *ending))
    };
    let found = among("action", &ACTION_ENDINGS).or_else(|| among("srv", &SERVICE_ENDINGS));
    found.unwrap_or(("msg", ""))
}

pub fn is_identifier(text: &str) -> bool {
    text.len() <= MAX_NAME_BYTES
        && text.starts_with(|first: char| first.is_ascii_alphabetic())
        && (text.bytes()).all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
}

impl fmt::Display for TypeName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}/{}", self.package, self.folder, self.name)
    }
}
