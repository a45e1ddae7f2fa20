//! Following the parameter server. Only the values that are wanted are kept.

mod tree;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use rosmon_event::{
    Demand, Event, EventKind, Key, MAX_LISTED, Name, NameKind, Observation, Origin, Scope,
};

use self::tree::{ParamMessage, below, find, leaves, put};
use super::emitter::{Emitter, Provenance, outcome};
use super::registry::recent::RecentChanges;
use super::requests::Request;
use crate::api::{Change, MASTER, MasterCall, USE_SIM_TIME, is_true};
use crate::xmlrpc::Value;

const MAX_KEPT: usize = 100_000;

pub struct Params {
    demand: Arc<Demand>,
    /// Those that are named without a wildcard. They may be namespaces.
    named: Vec<Name>,
    values: BTreeMap<Name, Value>,
}

/// Who writes, and how that is known.
#[derive(Clone, Copy)]
struct Writer<'a> {
    node: &'a Name,
    provenance: Option<Provenance<'a>>,
}

impl Params {
    pub fn new(demand: Arc<Demand>, emitter: &mut Emitter<'_>) -> Self {
        let kinds = [EventKind::SetParam, EventKind::DeleteParam];
        let globs = kinds.into_iter().flat_map(|kind| demand.globs(kind));
        let mut named: Vec<_> = globs.filter_map(|glob| glob.literal().cloned()).collect();
        named.sort();
        named.dedup();
        let read = demand
            .globs_with_message(EventKind::SetParam)
            .map(|glob| glob.literal().cloned());
        let mut roots = read
            .collect::<Option<Vec<_>>>()
            .unwrap_or_else(|| vec![Name::new("/")]);
        roots.sort();
        roots.dedup();
        emitter.request(Request::ReadParams(roots));
        Self {
            demand,
            named,
            values: BTreeMap::new(),
        }
    }

    /// The values that are newly wanted come with the next snapshot.
    pub fn set_demand(&mut self, demand: Arc<Demand>, emitter: &mut Emitter<'_>) {
        let earlier = std::mem::replace(self, Self::new(demand, emitter));
        let values = earlier.values.into_iter();
        self.values = values.filter(|(name, _)| self.is_kept(name)).collect();
    }

    pub fn forget_values(&mut self) {
        self.values.clear();
    }

    pub fn take_call(
        &mut self,
        call: &MasterCall,
        success: Option<bool>,
        provenance: Provenance<'_>,
        emitter: &mut Emitter<'_>,
    ) {
        let Some(key) = &call.target else {
            return;
        };
        let writer = Writer {
            node: &call.node,
            provenance: Some(provenance),
        };
        let value = match &call.change {
            Change::Param(value) if success == Some(true) => value.as_ref(),
            // A write that failed changed nothing.
            Change::Param(_) => return,
            _ => return self.tell(EventKind::GetParam, key, None, success, writer, emitter),
        };
        if let Some(path) = below(key, &Name::new(USE_SIM_TIME)) {
            let flag = value.and_then(|value| find(value, path));
            emitter.observe(Observation::SimulatedTime(flag.is_some_and(is_true)));
        }
        let changes = self.changes(key, value);

        for (name, value) in changes {
            self.write(name, value, writer, emitter);
        }
    }

    /// Gives an initial event for each wanted value that differs from what is known.
    pub fn merge(
        &mut self,
        read: Vec<(Name, Option<Value>)>,
        recent: &RecentChanges,
        emitter: &mut Emitter<'_>,
    ) {
        let master = Name::new(MASTER);

        for (root, value) in read {
            for (name, value) in self.changes(&root, value.as_ref()) {
                let is_told = (name.as_str() != "/" && below(&root, &name).is_some())
                    || self.named.contains(&name);
                if is_told
                    && self.is_kept(&name)
                    && self.values.get(&name) != value.as_ref()
                    && !recent
                        .params()
                        .any(|key| below(key, &name).or(below(&name, key)).is_some())
                {
                    self.write(
                        name,
                        value,
                        Writer {
                            node: &master,
                            provenance: None,
                        },
                        emitter,
                    );
                }
            }
        }
    }

    /// Tells which parameters and namespaces exist, if any is wanted.
    pub fn list(&self, leaves: &[Name], emitter: &mut Emitter<'_>) {
        use EventKind::{DeleteParam, GetParam, SetParam};
        if !([GetParam, SetParam, DeleteParam].into_iter()).any(|kind| self.demand.wants(kind)) {
            return;
        }
        let mut told = BTreeSet::new();
        for leaf in leaves.iter().map(Name::as_str) {
            let namespaces = leaf.match_indices('/').skip(1).map(|(end, _)| &leaf[..end]);
            for name in namespaces.chain([leaf]) {
                if told.len() < MAX_LISTED && told.insert(name) {
                    emitter.observe(Observation::Listed(NameKind::Param, &Name::new(name)));
                }
            }
        }
    }

    /// Tells the values again, so that properties know them after a gap.
    pub fn recap(&self, emitter: &mut Emitter<'_>) {
        let master = Name::new(MASTER);
        for (name, value) in &self.values {
            let demand = self
                .demand
                .of(EventKind::SetParam, name)
                .unwrap_or_default();
            emitter.observe(Observation::Event(Event {
                origin: Origin::Recap,
                message: Some(&ParamMessage {
                    value,
                    wanted: &demand.fields,
                }),
                ..Event::new(emitter.now, EventKind::SetParam, &master, Some(name))
            }));
        }
        let is_unset = |name: &&Name| self.is_kept(name) && !self.values.contains_key(*name);
        for name in self.named.iter().filter(is_unset) {
            emitter.observe(Observation::Event(Event {
                origin: Origin::Recap,
                ..Event::new(emitter.now, EventKind::DeleteParam, &master, Some(name))
            }));
        }
    }

    fn is_kept(&self, name: &Name) -> bool {
        let mut globs = self.demand.globs_with_message(EventKind::SetParam);
        globs.any(|glob| glob.matches(name))
    }

    /// The new value of `key`, and of each wanted name above or below it.
    fn changes(&self, key: &Name, value: Option<&Value>) -> BTreeMap<Name, Option<Value>> {
        let is_wanted = |name: &Name| self.demand.of(EventKind::SetParam, name).is_some();
        let shown = |name: &Name, value: &Value| match self.is_kept(name) {
            true => value.clone(),
            false => Value::Other,
        };
        let mut changes = BTreeMap::new();
        let kept_below = self.values.range(key.clone()..).map(|(name, _)| name);
        let kept_below = kept_below.take_while(|name| name.as_str().starts_with(key.as_str()));
        for name in kept_below.chain(&self.named) {
            if let Some(path) = below(key, name) {
                let new = value.and_then(|value| find(value, path));
                if new.is_some() || self.values.contains_key(name) || !self.is_kept(name) {
                    changes.insert(name.clone(), new.map(|new| shown(name, new)));
                }
            } else if let Some(path) = below(name, key) {
                let mut whole = self.values.get(name).cloned().unwrap_or(Value::Other);
                put(&mut whole, path, value);
                changes.insert(name.clone(), Some(shown(name, &whole)));
            }
        }
        leaves(key.as_str(), value, &mut |name, leaf| {
            if is_wanted(&name) {
                let leaf = shown(&name, leaf);
                changes.insert(name, Some(leaf));
            }
        });
        changes.insert(key.clone(), value.map(|value| shown(key, value)));
        changes
    }

    fn write(
        &mut self,
        name: Name,
        value: Option<Value>,
        writer: Writer<'_>,
        emitter: &mut Emitter<'_>,
    ) {
        let Some(value) = value else {
            self.values.remove(&name);
            return self.tell(
                EventKind::DeleteParam,
                &name,
                None,
                Some(true),
                writer,
                emitter,
            );
        };
        let kept = Some(&value).filter(|_| self.is_kept(&name));
        self.tell(
            EventKind::SetParam,
            &name,
            kept,
            Some(true),
            writer,
            emitter,
        );
        // A wildcard follows a namespace by its leaves.
        let is_followed = !matches!(value, Value::Struct(_)) || self.named.contains(&name);
        if kept.is_none() || !is_followed {
            self.values.remove(&name);
        } else if self.values.len() < MAX_KEPT || self.values.contains_key(&name) {
            self.values.insert(name, value);
        } else {
            let reason = format!("more than {MAX_KEPT} parameters are followed");
            emitter.report_missed(Scope::Kind(EventKind::DeleteParam), reason);
        }
    }

    fn tell(
        &self,
        kind: EventKind,
        name: &Name,
        value: Option<&Value>,
        success: Option<bool>,
        writer: Writer<'_>,
        emitter: &mut Emitter<'_>,
    ) {
        let demand = self.demand.of(kind, name).unwrap_or_default();
        let message = value.map(|value| ParamMessage {
            value,
            wanted: &demand.fields,
        });
        emitter.observe(Observation::Event(Event {
            origin: writer.provenance.map_or(Origin::Initial, |it| it.origin),
            actor: writer.provenance.map(|it| &**it.actor),
            details: &[(Key::Success, outcome(success))],
            message: message.as_ref().map(|it| it as _),
            ..Event::new(emitter.now, kind, writer.node, Some(name))
        }));
    }
}
