//! Records of what rosmon does beyond its verdicts, and of what operators do to that.

use serde::Serialize;

#[derive(Clone, Debug, Serialize)]
#[serde(tag = "type", rename_all = "lowercase")]
pub enum Act {
    /// A `@recovered:` or a `@blind:` has run.
    Reaction {
        property: String,
        handler: &'static str,
        message: String,
    },
    /// Nobody would get what handlers send to a topic or a service, or somebody would again.
    Target {
        /// `publish` or `call`.
        action: &'static str,
        name: String,
        ok: bool,
        #[serde(skip_serializing_if = "Option::is_none")]
        reason: Option<String>,
    },
    /// rosmon's own message has set the property off again.
    Loop {
        property: String,
    },
    Muted {
        property: String,
        seconds: f64,
        by: String,
    },
    Unmuted {
        property: String,
        /// `None` if its time was up.
        by: Option<String>,
    },
    Released {
        node: String,
        by: String,
    },
}

impl Act {
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Reaction { .. } => "reaction",
            Self::Target { .. } => "target",
            Self::Loop { .. } => "loop",
            Self::Muted { .. } => "muted",
            Self::Unmuted { .. } => "unmuted",
            Self::Released { .. } => "released",
        }
    }

    pub fn property(&self) -> Option<&String> {
        match self {
            Self::Reaction { property, .. }
            | Self::Loop { property }
            | Self::Muted { property, .. }
            | Self::Unmuted { property, .. } => Some(property),
            Self::Target { .. } | Self::Released { .. } => None,
        }
    }

    /// A label and its text.
    pub(crate) fn headline(&self) -> (&'static str, String) {
        let text = match self {
            Self::Reaction {
                property,
                handler,
                message,
            } => format!("{property} @{handler}  {}", message.replace('\n', " | ")),
            Self::Target {
                action,
                name,
                reason: Some(why),
                ..
            } => {
                return (
                    "UNHEARD",
                    format!("a handler's `{action} {name}` would reach nobody: {why}"),
                );
            }
            Self::Target { action, name, .. } => {
                return (
                    "heard",
                    format!("a handler's `{action} {name}` now reaches a node"),
                );
            }
            Self::Loop { property } => {
                return (
                    "LOOP",
                    format!(
                        "{property}  rosmon's own message has set it off, so it acts on those once a second at most"
                    ),
                );
            }
            Self::Muted {
                property,
                seconds,
                by,
            } => return ("MUTED", format!("{property}  for {seconds} s, by {by}")),
            Self::Unmuted {
                property,
                by: Some(by),
            } => format!("{property}  by {by}"),
            Self::Unmuted { property, by: None } => format!("{property}  its time is up"),
            Self::Released { node, by } => format!("{node}  by {by}"),
        };
        (self.kind(), text)
    }
}
