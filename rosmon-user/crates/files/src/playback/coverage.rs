//! What a set of bags can't show, and when.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use rosmon_event::{Demand, EventKind, Name, Scope, Time, Visibility};

use super::timeline::{PlannedGap, Timeline};
use crate::damage::Damage;
use crate::part::Part;

/// How long a recorder may take to connect to a publisher. `rosbag record -a` looks once a second.
pub const CONNECT_TIMEOUT: Duration = Duration::from_secs(2);
/// The longest pause between two files of one recorder, and between two that it numbered in turn.
const MAX_PAUSE: Duration = Duration::from_secs(1);
const MAX_NUMBERED_PAUSE: Duration = Duration::from_secs(60);

const ONLY_MESSAGES: &str = "a bag holds only published messages: it has no registrations, \
                             receives, links, services, calls or parameters";

const ONLY_MESSAGES_AND_CALLS: &str = "a ROS 2 bag holds only messages and introspected calls: it has no \
                                       registrations, receives, links or parameters";
const ONLY_INTROSPECTED: &str = "a ROS 2 bag holds a service's calls only if its introspection \
                                 is on and `ros2 bag record` is given the service";

/// Files that follow on one another, as those of one recorder do. A topic that
/// is in any of them was listened to throughout.
struct Series<'a> {
    start: Time,
    end: Time,
    last: &'a Part,
    topics: BTreeSet<&'a Name>,
}

pub fn plan(parts: &[Part], demand: &Demand) -> Timeline {
    let series = chain(parts);
    let start = series.iter().map(|it| it.start).min().unwrap_or_default();
    let end = series.iter().map(|it| it.end).max().unwrap_or_default();
    let mut timeline = Timeline::new(start, end);
    let mut always = |scope, reason| {
        let (after, until, is_quiet) = (None, None, false);
        timeline.plan(
            PlannedGap {
                scope,
                reason,
                after,
                until,
                is_quiet,
            },
            None,
        );
    };
    let connections = parts.iter().flat_map(|it| it.contents.connections.values());
    let is_ros2 = connections.clone().any(|it| it.kind.is_ros2());
    let of_services = connections.clone().filter(|it| it.is_service_wanted);
    let services: BTreeMap<_, _> = of_services
        .filter_map(|it| Some((it.service.as_ref()?, &it.topic)))
        .collect();
    let lacking = if is_ros2 {
        ONLY_MESSAGES_AND_CALLS
    } else {
        ONLY_MESSAGES
    };
    for (scope, reason) in Visibility::MESSAGES.gaps(demand, lacking) {
        match scope {
            Scope::Kind(EventKind::Call | EventKind::Reply) if is_ros2 => {}
            _ => always(scope, reason),
        }
    }
    for (scope, reason) in service_gaps(&services, demand)
        .into_iter()
        .filter(|_| is_ros2)
    {
        always(scope, reason);
    }
    let wanted = connections.filter(|it| it.is_topic_wanted);
    let topics: BTreeSet<_> = wanted.map(|it| &it.topic).collect();
    let globs: BTreeMap<_, _> =
        (demand.globs(EventKind::Send).map(|it| (it.to_string(), it))).collect();
    for (text, glob) in globs {
        if !topics.iter().any(|topic| glob.matches(topic)) {
            let reason = format!(
                "{text} is not in the recording, which can't tell a silent topic from one left out"
            );
            always(Scope::Unrecorded(glob.clone()), reason);
        }
    }
    for topic in topics {
        plan_topic(
            topic,
            &Scope::Topic(topic.clone()),
            &series,
            (start, end),
            &mut timeline,
        );
    }
    for (service, topic) in services {
        plan_topic(
            topic,
            &Scope::Service(service.clone()),
            &series,
            (start, end),
            &mut timeline,
        );
    }
    for (index, part) in parts.iter().enumerate() {
        if let Some(damage) = &part.contents.damage {
            let from = part.contents.span.complete_until().unwrap_or(end);
            plan_damage(parts, index, damage, from, &mut timeline);
        }
    }
    timeline
}

/// `recorded` has the topic of each wanted service's events.
fn service_gaps(recorded: &BTreeMap<&Name, &Name>, demand: &Demand) -> Vec<(Scope, String)> {
    let globs = demand
        .globs(EventKind::Call)
        .chain(demand.globs(EventKind::Reply));
    let globs: BTreeMap<_, _> = globs.map(|it| (it.to_string(), it)).collect();
    let unrecorded = globs
        .into_iter()
        .filter_map(|(text, glob)| match glob.literal() {
            Some(service) if recorded.contains_key(service) => None,
            Some(service) => Some((
                Scope::Service(service.clone()),
                format!("{text} is not in the recording: {ONLY_INTROSPECTED}"),
            )),
            None => Some((
                Scope::Unrecorded(glob.clone()),
                format!(
                    "{text} may match services that are not in the recording: {ONLY_INTROSPECTED}"
                ),
            )),
        });
    let unnamed = recorded.keys().map(|&service| {
        let reason = format!("the recording does not say which nodes called and served {service}");
        (Scope::Sender(service.clone()), reason)
    });
    unrecorded.chain(unnamed).collect()
}

/// From now on.
pub fn plan_malformed_service_event(service: &Name, timeline: &mut Timeline) {
    let reason = format!("an event of {service} in the recording is malformed");
    plan_from_now(Scope::Service(service.clone()), reason, timeline);
}

/// It comes last, so that what the clients' events show of a violation is still reported.
pub fn plan_silent_server(service: &Name, timeline: &mut Timeline) {
    let reason = format!(
        "the recording has no event from the server of {service}, so it may lack some clients' calls; \
         turn on the server's introspection"
    );
    plan_last(Scope::Service(service.clone()), reason, timeline);
}

/// From now on.
pub fn plan_unnamed_sender(topic: &Name, timeline: &mut Timeline) {
    let reason = format!("the recording does not say which node published on {topic}");
    plan_from_now(Scope::Sender(topic.clone()), reason, timeline);
}

/// From now on.
pub fn plan_merged_senders(topic: &Name, cause: &str, timeline: &mut Timeline) {
    let reason = format!(
        "{cause} all publishers of {topic} under the first one's name; check the original bag"
    );
    plan_from_now(Scope::Sender(topic.clone()), reason, timeline);
}

/// It comes last, so that what such a definition shows of a violation is still reported.
pub fn plan_doubtful_definition(topic: &Name, hash_name: &str, timeline: &mut Timeline) {
    let reason = format!(
        "{topic} was read by a definition that does not match its {hash_name} (see --msg-path)"
    );
    plan_last(Scope::Topic(topic.clone()), reason, timeline);
}

fn plan_last(scope: Scope, reason: String, timeline: &mut Timeline) {
    let planned = PlannedGap {
        scope,
        reason,
        after: Some(timeline.end()),
        until: None,
        is_quiet: false,
    };
    timeline.plan(planned, None);
}

pub fn plan_from_now(scope: Scope, reason: String, timeline: &mut Timeline) {
    let planned = PlannedGap {
        scope,
        reason,
        after: None,
        until: None,
        is_quiet: false,
    };
    timeline.plan(planned, None);
}

/// Anything may be missing from `after` until a later file starts.
pub fn plan_damage(
    parts: &[Part],
    index: usize,
    damage: &Damage,
    after: Time,
    timeline: &mut Timeline,
) {
    let own = parts[index].contents.span.bounds;
    let starts = parts
        .iter()
        .filter_map(|it| Some(it.contents.span.bounds?.0));
    let planned = PlannedGap {
        scope: Scope::Everything,
        reason: format!("{} is {damage}", parts[index].name),
        after: Some(after),
        until: own.and_then(|(_, end)| starts.filter(|start| *start > end).min()),
        is_quiet: false,
    };
    timeline.plan(planned, None);
}

/// The spans in which no recorder listened to it, or one may not yet have. `hidden` is what they hide.
fn plan_topic(
    topic: &Name,
    hidden: &Scope,
    series: &[Series<'_>],
    (start, end): (Time, Time),
    timeline: &mut Timeline,
) {
    let uncovered = |after, until, is_quiet| PlannedGap {
        scope: hidden.clone(),
        reason: format!("none of the files covers {topic} at this time"),
        after,
        until,
        is_quiet,
    };
    let mut covered_until = None;
    for next in series.iter().filter(|it| it.topics.contains(topic)) {
        if covered_until.is_none_or(|until| until < next.start) {
            if covered_until.is_some() || next.start.since(start) > CONNECT_TIMEOUT {
                timeline.plan(uncovered(covered_until, Some(next.start), false), None);
            }
            let prelude = PlannedGap {
                scope: Scope::Prelude(topic.clone()),
                reason: "the recorder may not yet have been connected to every topic".to_owned(),
                after: covered_until,
                until: Some(next.start + CONNECT_TIMEOUT),
                is_quiet: true,
            };
            timeline.plan(prelude, Some(topic));
        }
        covered_until = covered_until.max(Some(next.end));
    }
    if let Some(until) = covered_until.filter(|until| *until < end) {
        timeline.plan(
            uncovered(covered_until, None, end.since(until) <= CONNECT_TIMEOUT),
            None,
        );
    }
}

/// In the order of their starts.
fn chain(parts: &[Part]) -> Vec<Series<'_>> {
    let mut timed: Vec<_> = (parts
        .iter()
        .filter_map(|it| Some((it.contents.span.bounds?, it))))
    .collect();
    timed.sort_by_key(|(bounds, _)| *bounds);
    let mut all: Vec<Series<'_>> = Vec::new();
    for ((start, end), part) in timed {
        let topics: BTreeSet<_> = part
            .contents
            .connections
            .values()
            .map(|it| &it.topic)
            .collect();
        let earlier = all.iter_mut().filter(|it| it.is_continued_by(part, start));
        match earlier.max_by_key(|it| it.topics.intersection(&topics).count()) {
            Some(series) => {
                (series.end, series.last) = (series.end.max(end), part);
                series.topics.extend(topics);
            }
            None => all.push(Series {
                start,
                end,
                last: part,
                topics,
            }),
        }
    }
    all
}

impl Series<'_> {
    fn is_continued_by(&self, part: &Part, start: Time) -> bool {
        let longest_pause = match number(&self.last.name).zip(number(&part.name)) {
            Some((one, next)) if one.checked_add(1) == Some(next) => MAX_NUMBERED_PAUSE,
            Some((one, next)) if one < next => Duration::ZERO,
            _ => MAX_PAUSE,
        };
        (self.end - MAX_PAUSE..=self.end + longest_pause).contains(&start)
    }
}

/// As in `drive_3.bag.active`.
fn number(name: &str) -> Option<u64> {
    let (_, ending) = name.rsplit_once('_')?;
    ending.split_once('.')?.0.parse().ok()
}
