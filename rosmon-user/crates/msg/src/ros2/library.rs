//! The descriptions that are known so far, from a recording's text and from files.

use std::collections::HashMap;

use super::description::Description;
use super::name::TypeName;
use super::{idl, msg};
use crate::error::{DefinitionError, MAX_TEXT_BYTES, excerpt};
use crate::syntax::is_divider;

/// The text of one of `TypeName::files`.
#[derive(Clone)]
pub enum InterfaceText {
    /// Or of a `.srv` or an `.action`.
    Msg(String),
    Idl(String),
}

#[derive(Default)]
pub struct Library {
    /// A fault counts only if the type is used.
    known: HashMap<TypeName, Result<Description, DefinitionError>>,
    text_bytes: usize,
}

impl Library {
    /// Takes what rosbag2 writes: the text of `root`, then a labelled section for each other file.
    pub fn add_recorded(
        &mut self,
        root: &TypeName,
        text: &InterfaceText,
    ) -> Result<(), DefinitionError> {
        let (mut is_idl, text) = self.count(text)?;
        let (mut open, mut section, mut is_first) = (Some(root.clone()), String::new(), true);
        for line in text.trim_start_matches('\u{feff}').split_inclusive('\n') {
            if is_divider(line) {
                // The root's own text may be in a labelled section instead.
                let is_left_out = std::mem::take(&mut is_first) && section.trim().is_empty();
                if let Some(name) = open.take().filter(|_| !is_left_out) {
                    self.add(&name, is_idl, &section)?;
                }
                section.clear();
            } else if open.is_some() {
                section += line;
            } else if !line.trim().is_empty() {
                let (label @ ("MSG" | "SRV" | "ACTION" | "IDL"), name) =
                    line.trim().split_once(':').unwrap_or_default()
                else {
                    return Err(DefinitionError::UnnamedSection(excerpt(line)));
                };
                is_idl = label == "IDL";
                open = Some(TypeName::parse(name.trim())?);
            }
        }
        open.map_or(Ok(()), |name| self.add(&name, is_idl, &section))
    }

    /// `load` is asked for the file of a type that is not yet known.
    pub fn describe(
        &mut self,
        name: &TypeName,
        load: &mut dyn FnMut(&TypeName) -> Option<InterfaceText>,
    ) -> Result<Description, DefinitionError> {
        if !self.known.contains_key(name) {
            if let Some(generated) = generated(name) {
                return msg::parse(name, &generated);
            }
            if let Some(text) = load(name) {
                let (is_idl, text) = self.count(&text)?;
                self.add(&name.sibling(""), is_idl, text)?;
            }
        }
        let known = self.known.get(name).cloned();
        known.unwrap_or_else(|| Err(DefinitionError::Missing(name.to_string())))
    }

    /// Gives whether it is IDL, and its text.
    fn count<'a>(&mut self, text: &'a InterfaceText) -> Result<(bool, &'a str), DefinitionError> {
        let (InterfaceText::Msg(inner) | InterfaceText::Idl(inner)) = text;
        self.text_bytes += inner.len();
        if self.text_bytes > MAX_TEXT_BYTES {
            return Err(DefinitionError::TooLong);
        }
        Ok((matches!(text, InterfaceText::Idl(_)), inner))
    }

    /// The first description of a type counts.
    fn add(&mut self, name: &TypeName, is_idl: bool, text: &str) -> Result<(), DefinitionError> {
        if is_idl {
            for (name, description) in idl::parse(name, text)? {
                self.known.entry(name).or_insert(Ok(description));
            }
            return Ok(());
        }
        let parts = msg::parts(text);
        let endings: &[_] = match parts.len() {
            1 => &[name.ending()],
            2 => &["_Request", "_Response"],
            3 => &["_Goal", "_Result", "_Feedback"],
            _ => return Err(DefinitionError::TooManyParts(name.to_string())),
        };
        for (ending, part) in endings.iter().zip(parts) {
            let entry = self.known.entry(name.sibling(ending));
            entry.or_insert_with_key(|name| msg::parse(name, part));
        }
        Ok(())
    }
}

/// The types that rosidl adds to each service and action, and that no file spells out.
fn generated(name: &TypeName) -> Option<String> {
    const GOAL_ID: &str = "unique_identifier_msgs/UUID goal_id";
    let own = |ending: &str| name.sibling(ending);
    Some(match name.ending() {
        "_SendGoal_Request" => format!("{GOAL_ID}\n{} goal", own("_Goal")),
        "_SendGoal_Response" => "bool accepted\nbuiltin_interfaces/Time stamp".to_owned(),
        "_GetResult_Request" => GOAL_ID.to_owned(),
        "_GetResult_Response" => format!("int8 status\n{} result", own("_Result")),
        "_FeedbackMessage" => format!("{GOAL_ID}\n{} feedback", own("_Feedback")),
        ending => {
            let service = ending.strip_suffix("_Event")?;
            format!(
                "service_msgs/ServiceEventInfo info\n{}[<=1] request\n{}[<=1] response",
                own(&format!("{service}_Request")),
                own(&format!("{service}_Response")),
            )
        }
    })
}
