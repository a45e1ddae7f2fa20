//! Which engines can take over each other's state.
//!
//! Those whose rules mean the same can, whatever the comments, the spacing, the names of files
//! and properties, and what handlers print or run. So rules are compiled in an order that
//! only their meaning decides, and before any handler.

use foldhash::HashMap;
use md5::{Digest, Md5};
use postcard::ser_flavors::Flavor;
use rosmon_spec::{Handler, Property, Scenario};
use serde::Serialize;

use crate::clock::ClockChoice;
use crate::property::RunningProperty;
use crate::variables::Variables;

/// It guards against mistakes only: whoever can forge one can write any checkpoint.
pub type Fingerprint = [u8; 16];

/// A scenario can use one long string very many times. From this length on, each is read once.
const LONG_STRING: usize = 256;

#[derive(Default)]
struct Fingerprinter {
    digest: Md5,
    /// By address and length, while the value that holds them is borrowed.
    long_strings: HashMap<*const [u8], Fingerprint>,
}

impl Flavor for Fingerprinter {
    type Output = Fingerprint;

    fn try_push(&mut self, byte: u8) -> postcard::Result<()> {
        self.try_extend(&[byte])
    }

    fn try_extend(&mut self, bytes: &[u8]) -> postcard::Result<()> {
        if bytes.len() < LONG_STRING {
            self.digest.update(bytes);
        } else {
            let known = self.long_strings.entry(bytes);
            self.digest
                .update(known.or_insert_with(|| Md5::digest(bytes).into()));
        }
        Ok(())
    }

    fn finalize(self) -> postcard::Result<Fingerprint> {
        Ok(self.digest.finalize().into())
    }
}

fn fingerprint(value: &impl Serialize) -> Fingerprint {
    postcard::serialize_with_flavor(value, Fingerprinter::default())
        .expect("every list has a length")
}

fn meaning(property: &Property) -> impl Serialize {
    let handlers = property
        .handlers
        .iter()
        .filter(|it| it.occasion.is_verdict());
    let mut handled: Vec<_> = handlers.map(|it| (it.occasion, it.reset)).collect();
    handled.sort_unstable();
    let severities = (property.severity, &property.severity_cases);
    (&property.rule, handled, severities, &property.exceptions)
}

pub struct Entry<'a> {
    pub property: &'a Property,
    /// An index into the scenarios given.
    pub scenario: usize,
    /// Its place among all the properties, as they were given.
    pub position: usize,
}

/// The properties in the order in which they are compiled.
pub struct CompileOrder<'a> {
    pub entries: Vec<Entry<'a>>,
    scenarios: Vec<Fingerprint>,
}

#[derive(Default)]
pub struct Identity {
    pub rules: Fingerprint,
    /// Of the values that handlers print.
    pub printed: Fingerprint,
    /// The first so many are the rules'. The handlers' follow, and then any that a report adds.
    pub slots_of_rules: usize,
    pub slots_with_handlers: usize,
    /// The position of each property of the `CompileOrder`.
    pub order: Vec<usize>,
}

impl<'a> CompileOrder<'a> {
    pub fn of(scenarios: &'a [Scenario]) -> Self {
        let (mut entries, mut fingerprints) = (Vec::new(), Vec::new());
        for (scenario, Scenario { properties, .. }) in scenarios.iter().enumerate() {
            fingerprints.push(fingerprint(&Vec::from_iter(properties.iter().map(meaning))));
            for property in properties {
                let position = entries.len();
                entries.push(Entry {
                    property,
                    scenario,
                    position,
                });
            }
        }
        entries.sort_by_key(|entry| fingerprints[entry.scenario]);
        fingerprints.sort_unstable();
        Self {
            entries,
            scenarios: fingerprints,
        }
    }

    /// Leaves those that run as plain properties, with their positions among themselves.
    pub fn leave_out_split(&mut self) {
        let split = self
            .entries
            .extract_if(.., |it| !it.property.splits.is_empty());
        let positions: Vec<_> = split.map(|it| it.position).collect();
        for entry in &mut self.entries {
            entry.position -= positions.iter().filter(|it| **it < entry.position).count();
        }
    }

    /// Once the rules have been compiled, and no handler yet.
    pub fn identity(
        &self,
        compiled: &[RunningProperty],
        variables: &Variables,
        clock: ClockChoice,
    ) -> Identity {
        // Terms that are spelt with different aliases are kept apart.
        let tests = compiled.iter().flat_map(RunningProperty::comparisons);
        let spellings = variables.names().chain(tests);
        let spellings: Vec<_> = spellings
            .map(|it| crc32fast::hash(it.replace(' ', "").as_bytes()))
            .collect();
        let handlers = self.entries.iter().flat_map(|it| &it.property.handlers);
        let printed = handlers.flat_map(Handler::terms);
        Identity {
            rules: fingerprint(&(&self.scenarios, spellings, clock)),
            printed: fingerprint(&Vec::from_iter(printed)),
            slots_of_rules: variables.index_limits().slots,
            slots_with_handlers: 0,
            order: self.entries.iter().map(|it| it.position).collect(),
        }
    }
}
