//! The topics of a `.db3`, with the definitions that it holds from Iron on.

use foldhash::HashMap;

use super::required_table;
use super::sqlite::{Pages, Table};
use crate::contents::{ContentsBuilder, Declared};
use crate::damage::Damage;
use crate::qos::is_transient_local;

pub fn declare(pages: &Pages, builder: &mut ContentsBuilder<'_>) -> Result<(), Damage> {
    // The format and the text, by the type's name.
    let mut definitions = HashMap::default();
    if let Some(table) = Table::find(pages, "message_definitions")? {
        let read = table.for_each(pages, |row| {
            let [name, format, text] =
                ["topic_type", "encoding", "encoded_message_definition"].map(|it| row.bytes(it));
            builder.count_text(name.len() + format.len() + text.len())?;
            let format = String::from_utf8_lossy(format).into_owned();
            definitions
                .entry(name.to_vec())
                .or_insert((format, text.to_vec()));
            Ok(())
        });
        // A later topic's may lie past a cut, and the earlier messages can do without it.
        read.or_else(|damage| if damage.is_cut { Ok(()) } else { Err(damage) })?;
    }
    let read = required_table(pages, "topics")?.for_each(pages, |row| {
        let text = |column| {
            str::from_utf8(row.bytes(column)).map_err(|_| format!("a topic's {column} is not text"))
        };
        let type_name = text("type")?;
        // The events of a service are defined under the service's own name.
        let mut names = [Some(type_name), type_name.strip_suffix("_Event")]
            .into_iter()
            .flatten();
        let definition = names.find_map(|name| definitions.get(name.as_bytes()));
        let declared = Declared {
            topic: Some(text("name")?)
                .filter(|it| !it.is_empty())
                .ok_or("a topic has no name")?,
            node: None,
            type_name,
            type_hash: Some(text("type_description_hash")?),
            definition: definition.map_or(&[], |(_, text)| text),
            is_latched: is_transient_local(text("offered_qos_profiles")?),
            encoding: text("serialization_format")?,
            definition_format: definition.map_or("", |(format, _)| format),
        };
        let id = row
            .id()
            .try_into()
            .map_err(|_| "a topic's id is out of range")?;
        builder.declare(id, &declared)
    });
    read.or_else(
        |damage| match damage.is_cut && !builder.contents.connections.is_empty() {
            true => Ok(()),
            false => Err(damage),
        },
    )
}
