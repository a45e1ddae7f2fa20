//! The results that the doctor reports.

use serde::Serialize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Ok,
    /// rosmon runs, but sees less.
    Warning,
    /// rosmon can't watch the graph.
    Failed,
    Unchecked,
}

/// The texts may quote the wire.
#[derive(Serialize)]
pub struct Check {
    pub name: &'static str,
    pub status: Status,
    pub detail: String,
    /// The nodes or types at fault, each with its cause.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub items: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fix: Option<String>,
}

#[derive(Serialize)]
pub struct Section {
    pub name: &'static str,
    pub checks: Vec<Check>,
}

impl Check {
    pub fn ok(name: &'static str, detail: impl Into<String>) -> Self {
        Self {
            name,
            status: Status::Ok,
            detail: detail.into(),
            items: Vec::new(),
            fix: None,
        }
    }

    pub fn unchecked(name: &'static str, why: impl Into<String>) -> Self {
        Self {
            status: Status::Unchecked,
            ..Self::ok(name, why)
        }
    }

    pub fn warning(name: &'static str, detail: impl Into<String>, fix: impl Into<String>) -> Self {
        Self {
            status: Status::Warning,
            fix: Some(fix.into()),
            ..Self::ok(name, detail)
        }
    }

    pub fn failed(name: &'static str, detail: impl Into<String>, fix: impl Into<String>) -> Self {
        Self {
            status: Status::Failed,
            ..Self::warning(name, detail, fix)
        }
    }

    /// Makes a failure of a warning.
    pub fn escalate(&mut self) {
        if self.status == Status::Warning {
            self.status = Status::Failed;
        }
    }

    /// Makes a warning of a failure.
    pub fn excuse(&mut self) {
        if self.status == Status::Failed {
            self.status = Status::Warning;
        }
    }

    pub fn listing(self, items: Vec<String>) -> Self {
        Self { items, ..self }
    }
}
