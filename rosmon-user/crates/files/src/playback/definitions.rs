//! The definition by which a recorded type is read.

use std::path::PathBuf;

use rosmon_msg::{Definition, Encoding};

use crate::contents::MessageType;
use crate::msg_files::{self, Ros2Search};

/// More than the layouts that one type has had.
const MAX_GUESSES: usize = 8;

pub enum Found {
    Sure(Definition),
    /// The file's own, though it does not give the hash beside it.
    Doubtful(Definition),
    /// At least one. An older ROS 2 bag has no hash, and one name can have several layouts.
    Guesses(Vec<Definition>),
}

/// The file's, else the file's with the types that it lacks from .msg files, else
/// those files alone. An error says why there is none.
pub fn find(recorded: &MessageType, msg_paths: &[PathBuf]) -> Result<Found, String> {
    match recorded.is_ros2() {
        true => find_ros2(recorded, msg_paths),
        false => find_ros1(recorded, msg_paths),
    }
}

/// Why a message can't be read by any of the `Found::Guesses`.
pub fn fits_no_guess(type_name: &str) -> String {
    format!("the message fits no definition of {type_name} that was found (see --msg-path)")
}

fn find_ros2(recorded: &MessageType, msg_paths: &[PathBuf]) -> Result<Found, String> {
    let hash = recorded
        .type_hash
        .as_deref()
        .filter(|it| msg_files::is_type_hash(it));
    let search = Ros2Search::new(&recorded.name, msg_paths, None)?;
    let text = Some(&recorded.definition).filter(|text| !text.trim().is_empty());
    let own = match text.map(|text| search.complete(&recorded.definition_format, text)) {
        Some(Ok(own)) if hash == Some(own.type_hash()) => {
            return Ok(Found::Sure(own));
        }
        own => own,
    };
    // The text of a type without fields is empty too.
    if own.is_none()
        && let Ok(empty) = search.complete(Encoding::Cdr.definition_format(), "")
        && hash == Some(empty.type_hash())
    {
        return Ok(Found::Sure(empty));
    }
    match (search.find(hash, hash.map_or(MAX_GUESSES, |_| 1)), own) {
        (Ok(mut found), _) if hash.is_some() => Ok(Found::Sure(found.remove(0))),
        // It is the recorder's, which need not be the one that the publisher was built with.
        (found, Some(Ok(own))) if hash.is_none() => {
            let mut guesses = found.unwrap_or_default();
            guesses.retain(|it| it.type_hash() != own.type_hash());
            guesses.insert(0, own);
            Ok(Found::Guesses(guesses))
        }
        (Ok(found), _) => Ok(Found::Guesses(found)),
        (Err(_), Some(Ok(own))) => Ok(Found::Doubtful(own)),
        (Err(lacking), None) => Err(format!("the recording has none, and {lacking}")),
        (Err(lacking), Some(Err(error))) => Err(format!(
            "the recording's can't be used ({error}), and {lacking}"
        )),
    }
}

fn find_ros1(recorded: &MessageType, msg_paths: &[PathBuf]) -> Result<Found, String> {
    let MessageType {
        name,
        type_hash: md5,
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
