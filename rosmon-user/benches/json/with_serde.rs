//! The same work by serde_json at its best: in one pass, with nothing allocated or decoded.

use std::fmt;

use serde::de::{DeserializeSeed, Deserializer, IgnoredAny, MapAccess, Visitor};
use serde_json::value::RawValue;

use super::Wanted;

pub fn read(line: &str, wanted: &[Wanted]) -> usize {
    let mut input = serde_json::Deserializer::from_str(line);
    let found = Find(wanted).deserialize(&mut input);
    input.end().and(found).expect("the lines are JSON")
}

struct Find<'a>(&'a [Wanted]);

impl<'de> DeserializeSeed<'de> for Find<'_> {
    type Value = usize;

    fn deserialize<D: Deserializer<'de>>(self, input: D) -> Result<usize, D::Error> {
        input.deserialize_map(self)
    }
}

impl<'de> Visitor<'de> for Find<'_> {
    type Value = usize;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut members: A) -> Result<usize, A::Error> {
        let mut length = 0;
        while let Some(key) = members.next_key::<&str>()? {
            length += match self.0.iter().find(|it| it.0 == key) {
                Some(Wanted(_, [])) => members.next_value::<&RawValue>()?.get().len(),
                Some(Wanted(_, inner)) => members.next_value_seed(Find(inner))?,
                None => members.next_value::<IgnoredAny>().map(|_| 0)?,
            };
        }
        Ok(length)
    }
}
