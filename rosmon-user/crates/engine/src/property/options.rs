//! Which events a property passes over, and how grave a violation is.

use rosmon_event::{Event, Glob, Key, Name, Value};
use rosmon_spec::{EventKey, Property, Severity, Term};

use crate::expression::Expression;
use crate::variables::Variables;

/// Beside its node and its subject, what an event is excepted by.
const EXCEPTING_KEYS: [EventKey; 5] = [
    EventKey::Detail(Key::Target),
    EventKey::Detail(Key::Caller),
    EventKey::Exe,
    EventKey::Script,
    EventKey::Peer,
];

/// Where programs lie, and nodes hardly do.
const PROGRAM_FOLDERS: [&str; 7] = [
    "/usr/", "/opt/", "/home/", "/root/", "/bin/", "/sbin/", "/lib/",
];

/// Whether it is meant for a program or an address, by having what a ROS name does not.
fn names_actor(glob: &Glob) -> bool {
    let pattern = glob.pattern();
    pattern.contains(['.', ':', '-', ' ']) || PROGRAM_FOLDERS.iter().any(|it| pattern.contains(it))
}

pub struct Options {
    pub usual_severity: Severity,
    severity_cases: Vec<(Severity, Expression)>,
    exceptions: Vec<Glob>,
    pub excepts_actors: bool,
}

impl Options {
    pub fn compile(property: &Property, variables: &mut Variables) -> Self {
        let case = |(severity, condition): &(Severity, Term)| {
            (*severity, Expression::compile(condition, variables))
        };
        Self {
            usual_severity: property.severity,
            severity_cases: property.severity_cases.iter().map(case).collect(),
            exceptions: property.exceptions.clone(),
            excepts_actors: property.exceptions.iter().any(names_actor),
        }
    }

    pub fn has_exceptions(&self) -> bool {
        !self.exceptions.is_empty()
    }

    pub fn excepts(&self, event: &Event<'_>) -> bool {
        let is_listed = |name: &Name| self.exceptions.iter().any(|glob| glob.matches(name));
        let has_listed = |key: &EventKey| match key.read(event) {
            Some(Value::Text(text @ [_, ..])) => {
                is_listed(&Name::new(&String::from_utf8_lossy(text)))
            }
            _ => false,
        };
        !self.exceptions.is_empty()
            && (event.node.into_iter().chain(event.topic).any(is_listed)
                || EXCEPTING_KEYS.iter().any(has_listed))
    }

    /// A case that may or may not hold is passed over.
    pub fn severity(&self, variables: &Variables) -> Severity {
        let mut cases = self.severity_cases.iter();
        let case = cases
            .find(|(_, condition)| matches!(condition.evaluate(variables), Ok(Value::Bool(true))));
        case.map_or(self.usual_severity, |(severity, _)| *severity)
    }
}
