//! A property that runs once for each namespace, or for each element of an array.
//!
//! Each such member has its own variables, and so an engine of its own. One more engine, the blank,
//! runs the rule for a value that nothing has. It sees all that the members share, so a new member
//! starts from what the blank knows. A member gets only the events that may concern it, and is told
//! the time only when it has something due.

mod elements;
mod member;
mod namespaces;
mod reporting;
mod saved;
mod view;

use foldhash::HashMap;
use rosmon_event::{
    Demand, Event, FieldId, Gap, Observation, Observer, Scope, Time, Value, WantedField,
};
use rosmon_spec::{
    Channel, Formula, Need, Property, Rule, Scalar, Scenario, Split, SplitBy, parts,
};

use self::elements::Elements;
use self::namespaces::Namespaces;
use self::reporting::Told;
pub use self::saved::SavedFamily;
use self::view::View;
use crate::binding::Binding;
use crate::clock::ClockChoice;
use crate::engine::{Engine, TooLarge};
use crate::instances::MemoryShare;
use crate::notice::Notices;

pub const MAX_MEMBERS: usize = 1000;
const MAX_VALUE_BYTES: usize = 1024;
/// As `MemoryShare` counts, what an engine takes beyond a plain instance.
const SIZE_OF_AN_ENGINE: usize = 8192;

pub struct Family {
    template: Property,
    split: Split,
    clock: ClockChoice,
    /// Among all the properties, as they were given.
    pub position: usize,
    /// Where its fields begin in the demand of the engine that holds it.
    pub first_field: usize,
    blank: Engine,
    /// The rule looks back at something that the members share.
    inherits_memory: bool,
    namespaces: Namespaces,
    elements: Vec<Elements>,
    members: Vec<Member>,
    by_value: HashMap<Vec<u8>, usize>,
    memory: MemoryShare,
    due: Due,
    /// The clock may jump at its next reading, which all must then have.
    may_jump: bool,
    /// Those that are open, for a new member.
    gaps: Vec<Gap>,
    /// Why it may lack a member.
    unseen: Option<String>,
    told: Told,
    /// Counts events, so that a member can tell whether it has had the present one.
    serial: u64,
    /// The present event has gone to a member.
    pub was_stepped: bool,
    /// A buffer, kept so that an event allocates nothing.
    key: (Binding, Vec<u8>),
}

struct Member {
    value: Scalar,
    engine: Engine,
    /// For each of its fields, the blank's.
    fields: Vec<FieldId>,
    serial: u64,
}

/// When an engine next has something to do with no event.
#[derive(Clone, Copy)]
pub struct Due {
    /// By the engine's own clock.
    pub deadline: Time,
    /// By the source's.
    pub review: Time,
}

impl Due {
    const NEVER: Self = Self {
        deadline: Time::MAX,
        review: Time::MAX,
    };

    pub fn or(self, other: Self) -> Self {
        Self {
            deadline: self.deadline.min(other.deadline),
            review: self.review.min(other.review),
        }
    }

    fn has_come(self, engine: &Engine) -> bool {
        self.deadline < engine.now() || self.review <= engine.reached()
    }
}

fn engine_for(property: Property, clock: ClockChoice) -> Result<Engine, TooLarge> {
    Engine::with_clock(&[Scenario::from(vec![property])], clock)
}

/// Whether a past operator has something under it that is the same for two instances.
fn looks_back_at_shared(one: &Rule, other: &Rule) -> bool {
    let (Rule::Always(one), Rule::Always(other)) = (one, other) else {
        return false;
    };
    let is_past = |it: &&Formula| {
        matches!(
            it,
            Formula::Past(..) | Formula::Since(..) | Formula::Lasted(..)
        )
    };
    let is_atom = |it: &&Formula| matches!(it, Formula::Occurs(_) | Formula::Compare(_));
    let pairs = parts(one).zip(parts(other)).filter(|(it, _)| is_past(it));
    let mut within = pairs.flat_map(|(one, other)| parts(one).zip(parts(other)));
    within.any(|(one, other)| is_atom(&one) && one == other)
}

impl Family {
    /// `None` for a property that is not split.
    pub fn of(
        property: &Property,
        position: usize,
        clock: ClockChoice,
    ) -> Option<Result<Self, TooLarge>> {
        let split = property.splits.first()?;
        let [blank, example] =
            [split.placeholder(), split.example()].map(|it| property.instance(&it));
        let inherits_memory = looks_back_at_shared(&blank.rule, &example.rule);
        Some(engine_for(blank, clock).map(|mut blank| {
            let (namespaces, elements) = match &split.by {
                SplitBy::Namespace { used, .. } => {
                    blank.await_streams_of(used);
                    (Namespaces::of(split, used), Vec::new())
                }
                SplitBy::Element(keyed) => {
                    let elements = keyed
                        .iter()
                        .filter_map(|it| Elements::of(it, blank.demand()));
                    (Namespaces::default(), elements.collect())
                }
            };
            Self {
                template: property.clone(),
                split: split.clone(),
                clock,
                position,
                first_field: 0,
                blank,
                inherits_memory,
                namespaces,
                elements,
                members: Vec::new(),
                by_value: HashMap::default(),
                memory: MemoryShare::default(),
                due: Due::NEVER,
                may_jump: false,
                gaps: Vec::new(),
                unseen: None,
                told: Told::default(),
                serial: 0,
                was_stepped: false,
                key: Default::default(),
            }
        }))
    }

    /// Of all the members that there may be.
    pub fn demand(&self) -> Demand {
        let mut demand = self.blank.demand().clone();
        let sets = demand.events.iter_mut().flat_map(|(_, set)| set);
        let globs = sets.map(|it| &mut it.matching);
        for glob in globs.chain(demand.fields.iter_mut().map(|it| &mut it.topic)) {
            *glob = self.split.fill(glob, "*");
        }
        demand
    }

    pub fn reads_time(&self) -> bool {
        self.blank.reads_time()
    }

    pub fn due(&self) -> Due {
        self.due.or(self.blank.due())
    }

    /// Whether its rule uses such an event, in a part that does not depend on its own parameter.
    pub fn is_concerned_by(&mut self, event: &Event<'_>) -> bool {
        self.blank.is_concerned_by(event)
    }

    pub fn await_streams_of(&mut self, names: &[Need]) {
        self.blank.await_streams_of(names);
    }

    /// For one within a new member of another family. `other` is its like within the blank there.
    pub fn inherit(&mut self, other: &Self, with_memory: bool) {
        self.gaps.clone_from(&other.gaps);
        self.blank
            .inherit(&other.blank, &[], &self.gaps, with_memory);
    }

    pub fn observe(&mut self, observation: Observation<'_>, notices: &mut Notices) {
        match observation {
            Observation::Event(event) => self.take_event(&event, notices),
            Observation::Tick(_) => self.blank.observe(observation),
            _ => self.take_news(observation, notices),
        }
        self.forward_blank_notices(notices);
        let is_reading = matches!(observation, Observation::Event(_) | Observation::Tick(_));
        if is_reading && std::mem::take(&mut self.may_jump) {
            self.tell_time(notices, |_, _| true);
        } else if is_reading && self.due.has_come(&self.blank) {
            self.tell_time(notices, Due::has_come);
        }
    }

    fn tell_time(&mut self, notices: &mut Notices, is_due: impl Fn(Due, &Engine) -> bool) {
        self.due = Due::NEVER;
        for index in 0..self.members.len() {
            match self.members[index].engine.due() {
                due if !is_due(due, &self.blank) => self.due = self.due.or(due),
                _ => self.tell(index, Observation::Tick(self.blank.reached()), notices),
            }
        }
    }

    fn tell(&mut self, index: usize, observation: Observation<'_>, notices: &mut Notices) {
        self.members[index].engine.observe(observation);
        self.follow_up(index, notices);
    }

    fn follow_up(&mut self, index: usize, notices: &mut Notices) {
        self.due = self.due.or(self.members[index].engine.due());
        if self.members[index].engine.has_notices() {
            self.forward_notices(index, notices);
        }
    }

    /// Whatever is neither an event nor a tick goes to all.
    fn take_news(&mut self, observation: Observation<'_>, notices: &mut Notices) {
        if let Some(value) = self.namespaces.announced_by(observation) {
            self.find_or_add(
                Scalar::Text(value.into()).as_value(),
                self.blank.reached(),
                notices,
            );
        }
        match observation {
            Observation::GapOpened(_, gap) if self.gaps.iter().all(|it| it.id != gap.id) => {
                if matches!(&gap.scope, Scope::Unrecorded(glob) if self.namespaces.is_all_of_one(glob))
                {
                    self.note_unseen(&gap.reason, notices);
                }
                self.gaps.push(gap.clone());
            }
            Observation::GapClosed { id, missed, .. } => {
                let closed = self.gaps.extract_if(.., |it| it.id == id).last();
                // A member that was there has gone blind by itself.
                if let Some(gap) = closed.filter(|_| missed && self.members.is_empty())
                    && (gap.scope == Scope::Everything
                        || self.elements.iter().any(|it| it.is_hidden_by(&gap.scope)))
                {
                    self.unseen.get_or_insert(gap.reason);
                }
            }
            _ => {}
        }
        self.blank.observe(observation);
        (0..self.members.len()).for_each(|index| self.tell(index, observation, notices));
        if matches!(
            observation,
            Observation::ClockOffset(_) | Observation::SimulatedTime(_)
        ) {
            self.may_jump = true;
        }
    }

    fn take_event(&mut self, event: &Event<'_>, notices: &mut Notices) {
        (self.serial, self.was_stepped) = (self.serial + 1, false);
        if let Some(keyed) = self.elements.iter().position(|it| it.is_of(event)) {
            return self.take_elements(keyed, event, notices);
        }
        for (value, is_new) in self.namespaces.named_by(event, self.blank.demand()) {
            let value = Value::Text(value.as_bytes());
            let known = match is_new {
                true => self.find_or_add(value, event.time, notices),
                false => self.find(value),
            };
            known.inspect(|&index| self.give(index, event, None, notices));
        }
        if !event.kind.is_traffic() || self.blank.is_concerned_by(event) {
            (0..self.members.len()).for_each(|index| self.give(index, event, None, notices));
        }
        View::whole(self.first_field).show(event, &mut self.blank);
    }

    fn take_elements(&mut self, keyed: usize, event: &Event<'_>, notices: &mut Notices) {
        let length = self.elements[keyed].read(event, self.first_field);
        let mut is_whole = length.is_some();
        for position in 0..length.unwrap_or_default() {
            // The columns are lent out, since a new member changes the family.
            let keys = std::mem::take(&mut self.elements[keyed].keys);
            let key = keys
                .get([position].into_iter())
                .ok()
                .filter(|it| !matches!(it, Value::Unknown(_)));
            is_whole &= key.is_some();
            let index = key.and_then(|it| self.find_or_add(it, event.time, notices));
            self.elements[keyed].keys = keys;
            index.inspect(|&index| {
                self.give(index, event, Some((keyed, position as usize)), notices)
            });
        }
        if !is_whole {
            // Any member may be meant, and each finds for itself what is wrong.
            (0..self.members.len()).for_each(|index| self.give(index, event, None, notices));
            if self.members.is_empty() {
                self.unseen
                    .get_or_insert_with(|| self.elements[keyed].describe_failure());
            }
        }
        let nothing = is_whole.then(|| (&self.elements[keyed], usize::MAX));
        View {
            slice: nothing,
            ..View::whole(self.first_field)
        }
        .show(event, &mut self.blank);
    }

    /// Once at most. `element` is an index into `elements`, and the one position that the member is to see.
    fn give(
        &mut self,
        index: usize,
        event: &Event<'_>,
        element: Option<(usize, usize)>,
        notices: &mut Notices,
    ) {
        let member = &mut self.members[index];
        if std::mem::replace(&mut member.serial, self.serial) == self.serial {
            return;
        }
        let view = View {
            first_field: self.first_field,
            fields: Some(&member.fields),
            slice: element.map(|(keyed, position)| (&self.elements[keyed], position)),
        };
        view.show(event, &mut member.engine);
        self.was_stepped = self.was_stepped || member.engine.is_stepped_by(event);
        self.follow_up(index, notices);
    }

    /// Leaves the value's key in the buffer.
    fn find(&mut self, value: Value<'_>) -> Option<usize> {
        let (binding, key) = &mut self.key;
        binding.clear();
        binding.bind(0, value);
        binding.write_key(1, 1, key);
        self.by_value.get(key).copied()
    }

    /// `time` is the source's.
    fn find_or_add(
        &mut self,
        value: Value<'_>,
        time: Time,
        notices: &mut Notices,
    ) -> Option<usize> {
        if let Some(known) = self.find(value) {
            return Some(known);
        }
        let Some(index) = self.add(value) else {
            self.note_unseen(
                &format!("it has reached its cap of {MAX_MEMBERS} values, or on memory"),
                notices,
            );
            return None;
        };
        if time > self.blank.reached() {
            self.blank.observe(Observation::Tick(time));
        }
        let own: Vec<Channel> = self.elements.iter().map(|it| it.channel.clone()).collect();
        (self.members[index].engine).inherit(&self.blank, &own, &self.gaps, self.inherits_memory);
        self.note_first_member(notices);
        self.follow_up(index, notices);
        Some(index)
    }

    /// A member in its first state. `None` if there is no room for it, or if it is there already.
    fn add(&mut self, value: Value<'_>) -> Option<usize> {
        let is_new = self.find(value).is_none();
        let size = self.key.0.size();
        (is_new
            && self.members.len() < MAX_MEMBERS
            && size <= MAX_VALUE_BYTES
            && self.memory.has_room())
        .then_some(())?;
        let value = self.key.0.value(0)?;
        let engine = engine_for(self.template.instance(&value), self.clock).ok()?;
        let (text, theirs) = (value.to_string(), &self.blank.demand().fields);
        let counterpart = |own: &WantedField| {
            let is_it = |it: &WantedField| {
                (it.kind, &it.path) == (own.kind, &own.path)
                    && self.split.fill(&it.topic, &text) == own.topic
            };
            theirs.iter().position(is_it).map(FieldId)
        };
        let fields = engine
            .demand()
            .fields
            .iter()
            .map(counterpart)
            .collect::<Option<_>>()?;
        self.memory.take(SIZE_OF_AN_ENGINE + size);
        self.by_value.insert(self.key.1.clone(), self.members.len());
        self.members.push(Member {
            value,
            engine,
            fields,
            serial: 0,
        });
        Some(self.members.len() - 1)
    }
}
