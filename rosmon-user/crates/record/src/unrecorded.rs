//! The gaps for what a scenario needs and the recorded run did not watch.

use anyhow::Result;
use rosmon_event::{
    Demand, EventKind, Gap, GapIds, Glob, Issuer, Name, NameSet, Observation, Observer, Scope,
    TopicSet,
};

use super::entry::{Entry, OwnedEvent};
use super::journal::{Watched, kind_named};

const MAX_GAPS: usize = 100_000;

pub fn watched(demand: &Demand) -> Vec<Watched> {
    let of = |kind: EventKind, glob: Option<&Glob>, except: &[Name], with_message| Watched {
        kind: kind.as_str().to_owned(),
        matching: glob.map(|glob| glob.pattern()),
        except: except.iter().map(Name::to_string).collect(),
        with_message,
    };
    let events = demand.events.iter().map(|(kind, set)| match set {
        Some(set) => of(*kind, Some(&set.matching), &set.except, false),
        None => of(*kind, None, &[], false),
    });
    let with_messages = EventKind::ALL.into_iter().flat_map(|kind| {
        let globs: NameSet<_> = demand.globs_with_message(kind).collect();
        globs
            .into_iter()
            .map(move |glob| of(kind, Some(glob), &[], true))
    });
    events.chain(with_messages).collect()
}

pub struct Unrecorded {
    wanted: Demand,
    recorded: Demand,
    reported: NameSet<Scope>,
    has_begun: bool,
    gap_ids: GapIds,
}

impl Unrecorded {
    pub fn new(wanted: Demand, watched: &[Watched]) -> Result<Self> {
        let mut recorded = Demand::default();
        for Watched {
            kind,
            matching,
            except,
            with_message,
        } in watched
        {
            let (kind, matching) = (kind_named(kind)?, matching.as_deref().map(Glob::new));
            let except = except.iter().map(|name| Name::new(name)).collect();
            match matching {
                Some(glob) if *with_message => recorded.whole.push((kind, glob)),
                _ => recorded
                    .events
                    .push((kind, matching.map(|matching| TopicSet { matching, except }))),
            }
        }
        Ok(Self {
            wanted,
            recorded,
            reported: NameSet::default(),
            has_begun: false,
            gap_ids: GapIds::new(Issuer::Unrecorded),
        })
    }

    /// Opens a gap as soon as the entry shows that something wanted could have gone by unrecorded.
    pub fn check(&mut self, entry: &Entry, observer: &mut dyn Observer) {
        let mut missing = Vec::new();
        let Some(time) = entry.time() else {
            return;
        };
        if !std::mem::replace(&mut self.has_begun, true) {
            self.missing_throughout(&mut missing);
        }
        if let Entry::Event(event) = entry {
            self.missing_after(event, &mut missing);
        }
        for (scope, what) in missing {
            let scope = if self.reported.len() < MAX_GAPS {
                scope
            } else {
                Scope::Everything
            };
            if self.reported.insert(scope.clone()) {
                let id = self.gap_ids.issue();
                let reason = format!(
                    "{what} not recorded: the recording holds only what its own run watched"
                );
                observer.observe(Observation::GapOpened(
                    time,
                    &Gap {
                        id,
                        scope,
                        reason,
                        is_quiet: false,
                    },
                ));
            }
        }
    }

    fn missing_throughout(&self, missing: &mut Vec<(Scope, String)>) {
        let master_call = EventKind::MasterCall;
        if self.wanted.wants(master_call) && !self.recorded.wants(master_call) {
            missing.push((
                Scope::Kind(master_call),
                "calls to the master were".to_owned(),
            ));
        }
        let covers = |recorded: &Glob, wanted: &Glob| {
            recorded == wanted || wanted.literal().is_some_and(|name| recorded.matches(name))
        };
        for wanted in self.wanted.globs_with_message(EventKind::SetParam) {
            if !self
                .recorded
                .globs_with_message(EventKind::SetParam)
                .any(|recorded| covers(recorded, wanted))
            {
                missing.push((
                    Scope::Kind(EventKind::SetParam),
                    format!("the value of {wanted} was"),
                ));
            }
        }
    }

    fn missing_after(&self, event: &OwnedEvent, missing: &mut Vec<(Scope, String)>) {
        let Some((node, key)) = event.node.as_ref().zip(event.topic.as_ref()) else {
            return;
        };
        let lacks =
            |kind| self.wanted.of(kind, key).is_some() && self.recorded.of(kind, key).is_none();
        match event.kind {
            EventKind::Publish => {
                if lacks(EventKind::Send) {
                    missing.push((
                        Scope::Publisher {
                            node: node.clone(),
                            topic: key.clone(),
                        },
                        format!("{key} from {node} was"),
                    ));
                }
                let kinds = [EventKind::Connect, EventKind::Disconnect];
                if kinds
                    .into_iter()
                    .all(|kind| self.recorded.of(kind, key).is_none())
                {
                    let lacking = kinds.into_iter().filter(|kind| lacks(*kind));
                    missing.extend(
                        lacking.map(|kind| (Scope::Kind(kind), format!("the links of {key} were"))),
                    );
                }
            }
            EventKind::Advertise if lacks(EventKind::Call) || lacks(EventKind::Reply) => {
                missing.push((Scope::Service(key.clone()), format!("calls to {key} were")));
            }
            _ => {}
        }
    }
}
