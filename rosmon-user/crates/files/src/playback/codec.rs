//! How the messages of one topic and type are read.

use std::path::PathBuf;
use std::sync::Arc;

use rosmon_event::{Actor, Demand, Visibility};
use rosmon_msg::{Decoding, Fit, Reader};

use super::definitions::{self, Found};
use crate::contents::Connection;

pub struct Codec {
    pub type_name: String,
    /// All unknown, where a property would read none as blank.
    pub actor: Option<Actor>,
    /// Its name, if the definition does not match it. The topic's rules then can't end `ok`.
    pub mismatched_hash: Option<&'static str>,
    /// Each reads only a message that it fits.
    unproved: Vec<Decoding>,
    /// For any other message.
    decoding: Decoding,
}

impl Codec {
    pub fn new(
        connection: &Connection,
        visibility: Visibility,
        demand: &Demand,
        msg_paths: &[PathBuf],
        notify: &mut dyn FnMut(String),
    ) -> Self {
        let Connection { topic, kind, .. } = connection;
        let wanted = demand.for_topic(topic).unwrap_or_default();
        let found = wanted
            .needs_definition()
            .then(|| definitions::find(kind, msg_paths));
        let is_doubtful = matches!(found, Some(Ok(Found::Doubtful(_))));
        let compile = |definition| Decoding::Reader(Reader::compile(Arc::new(definition), &wanted));
        let (unproved, decoding) = match found {
            Some(Ok(Found::Sure(definition))) => (Vec::new(), compile(definition)),
            Some(Ok(Found::Doubtful(definition))) => {
                let (name, hash) = (&kind.name, kind.hash_name());
                let doubt =
                    format!("the recording's definition of {name} does not match its {hash}");
                notify(format!(
                    "{topic}: {doubt}; it is used for the messages that it fits"
                ));
                let why = format!("{doubt}, nor the message (see --msg-path)");
                (vec![compile(definition)], Decoding::Undefined(why))
            }
            Some(Ok(Found::Guesses(definitions))) => (
                definitions.into_iter().map(compile).collect(),
                Decoding::Undefined(definitions::fits_no_guess(&kind.name)),
            ),
            Some(Err(cause)) => {
                let reason = format!("no definition for {topic}: {cause}");
                notify(reason.clone());
                (Vec::new(), Decoding::Undefined(reason))
            }
            None => (
                Vec::new(),
                Decoding::Undefined("no field was asked of this topic".to_owned()),
            ),
        };
        // One guess may lack a field that the right one has.
        let readers = unproved
            .iter()
            .chain([&decoding])
            .filter_map(|it| match it {
                Decoding::Reader(reader) => Some(reader),
                Decoding::Undefined(_) => None,
            });
        let likeliest = readers.min_by_key(|reader| reader.problems().count());
        for problem in likeliest.into_iter().flat_map(Reader::problems) {
            notify(format!("{topic}: {problem}"));
        }
        Self {
            type_name: kind.name.clone(),
            actor: visibility.unknown_actor(demand),
            mismatched_hash: is_doubtful.then(|| kind.hash_name()),
            unproved,
            decoding,
        }
    }

    pub fn decoding_for(&self, message: &[u8]) -> &Decoding {
        let fits = |decoding: &&Decoding| {
            (decoding.definition())
                .is_some_and(|it| it.fit(message.len() as u32, message) == Fit::Exact)
        };
        self.unproved.iter().find(fits).unwrap_or(&self.decoding)
    }
}
