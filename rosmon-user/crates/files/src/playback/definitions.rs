//! The definition by which a recorded type is read.

use std::path::PathBuf;

use rosmon_msg::Definition;

use crate::contents::MessageType;
use crate::msg_files;

pub enum Found {
    Sure(Definition),
    /// The file's own, though it does not give the MD5 beside it.
    Doubtful(Definition),
}

/// The file's, else the file's with the types that it lacks from .msg files, else
/// those files alone. An error says why there is none.
pub fn find(recorded: &MessageType, msg_paths: &[PathBuf]) -> Result<Found, String> {
    let MessageType {
        name,
        md5,
        definition: text,
        definition_format: format,
        encoding,
    } = recorded;
    let encoding = *encoding.as_ref().map_err(ToString::to_string)?;
    let is_empty = text.trim().is_empty();
    let matches = |found: &Definition| {
        found.encoding() == encoding && md5.as_ref().is_none_or(|md5| md5 == found.md5())
    };
    // Only an MD5 tells a missing definition from a type without fields.
    let is_sure =
        |own: &Definition| matches(own) && (!is_empty || md5.is_some() || name == "std_msgs/Empty");
    let own = match Definition::parse_recorded(encoding, format, name, text, md5.as_deref()) {
        Ok(own) if is_sure(&own) => return Ok(Found::Sure(own)),
        own => own,
    };
    if format == encoding.definition_format()
        && let Some(completed) = msg_files::complete(name, text, msg_paths).filter(is_sure)
    {
        return Ok(Found::Sure(completed));
    }
    let lacking = match msg_files::find(name, msg_paths, None) {
        Ok(found) if matches(&found) => return Ok(Found::Sure(found)),
        Ok(_) => format!("the .msg files for {name} do not match its MD5 (see --msg-path)"),
        Err(cause) => cause,
    };
    match own {
        _ if is_empty => Err(format!("the recording has none, and {lacking}")),
        Ok(own) => Ok(Found::Doubtful(own)),
        Err(error) => Err(format!(
            "the recording's can't be used ({error}), and {lacking}"
        )),
    }
}
