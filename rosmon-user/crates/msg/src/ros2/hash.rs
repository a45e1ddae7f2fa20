//! The RIHS01 hash, which nodes send and bags keep from Iron on.
//!
//! It is the SHA-256 of a description in JSON, so every space here counts.

use sha2::{Digest, Sha256};

use super::description::{Base, Container, Description, Member, PLACEHOLDER};
use super::name::TypeName;

const UINT8_ID: u8 = 3;

/// `types` are the root, and then every type in it.
pub fn type_hash(types: &[(TypeName, Description)]) -> String {
    let mut described: Vec<_> = (types.iter())
        .map(|(name, description)| (name.to_string(), description))
        .collect();
    described[1..].sort_by(|one, other| one.0.cmp(&other.0));
    let described: Vec<_> = described.iter().map(|it| type_json(&it.0, it.1)).collect();
    let digest = Sha256::digest(format!(
        r#"{{"type_description": {}, "referenced_type_descriptions": [{}]}}"#,
        described[0],
        described[1..].join(", ")
    ));
    let digits: String = digest.iter().map(|byte| format!("{byte:02x}")).collect();
    format!("RIHS01_{digits}")
}

fn type_json(name: &str, description: &Description) -> String {
    let mut fields: Vec<_> = description.members.iter().map(member_json).collect();
    if fields.is_empty() {
        fields.push(field_json(PLACEHOLDER, UINT8_ID, [None; 2], ""));
    }
    let fields = fields.join(", ");
    format!(r#"{{"type_name": "{name}", "fields": [{fields}]}}"#)
}

/// The numbers are those of `type_description_interfaces/msg/FieldType`.
fn member_json(member: &Member) -> String {
    let (id, string_bound, nested) = match &member.base {
        Base::Nested(name) => (1, None, name.to_string()),
        Base::Number(primitive) => (primitive.id, None, String::new()),
        Base::String(bound) => (bound.map_or(17, |_| 21), *bound, String::new()),
        Base::WideString(bound) => (bound.map_or(18, |_| 22), *bound, String::new()),
    };
    let (more, bound) = match member.container {
        Container::None => (0, None),
        Container::Array(length) => (48, Some(length)),
        Container::Sequence(bound) => (bound.map_or(144, |_| 96), bound),
    };
    field_json(&member.name, id + more, [bound, string_bound], &nested)
}

fn field_json(name: &str, id: u8, bounds: [Option<u32>; 2], nested: &str) -> String {
    let [capacity, string_capacity] = bounds.map(Option::unwrap_or_default);
    format!(
        r#"{{"name": "{name}", "type": {{"type_id": {id}, "capacity": {capacity}, "string_capacity": {string_capacity}, "nested_type_name": "{nested}"}}}}"#
    )
}
