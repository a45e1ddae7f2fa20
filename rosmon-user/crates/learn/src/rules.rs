//! The scenario as a whole, and its rules on who publishes and subscribes what.

use std::collections::{BTreeMap, BTreeSet};

use rosmon_event::{Glob, Housekeeping, Name};

use super::draft::{Draft, Listed, Rule, wrapped};
use super::learner::{Clock, Learner, Topic};
use super::names::QuotedName;
use super::{ranges, rates};

/// Tools that advertise topics of their own just by being opened.
const VIEWERS: [QuotedName<'_>; 3] = [
    RVIZ,
    QuotedName::builtin("/rqt_*"),
    QuotedName::builtin("/image_view*"),
];
const RVIZ: QuotedName<'_> = QuotedName::builtin("/rviz*");
const RVIZ_TOPICS: [&str; 4] = [
    "/clicked_point",
    "/goal_pose",
    "/initialpose",
    "/move_base_simple/goal",
];
/// What fits into the 2,000 words and 100 levels of one expression.
const MAX_NAMES: usize = 750;
const MAX_GLOBS: usize = 50;
/// Of topic globs, each of which is tried on every topic.
const MAX_WIDENED: usize = 200;

/// The nodes on one side of a topic.
type Side = fn(&Topic) -> &BTreeSet<String>;

pub struct Learned {
    pub scenario: String,
    /// To be printed at once. They are also in the scenario.
    pub warnings: Vec<String>,
}

impl Learner {
    /// `margin` is a fraction. An error says why nothing got a rule, a line for each.
    pub fn conclude(mut self, margin: f64) -> Result<Learned, Vec<String>> {
        let now = self.now();
        self.all_streams()
            .for_each(|stream| stream.rate_history.stop(now));
        write(&self, margin)
    }
}

/// The rules come in order of worth, in case there is no room for all.
fn write(learner: &Learner, margin: f64) -> Result<Learned, Vec<String>> {
    let nodes =
        (learner.topics.values()).flat_map(|it| it.publishers.iter().chain(&it.subscribers));
    let streams = (learner.streams.iter())
        .flat_map(|(node, topics)| topics.keys().chain([node]).map(Name::as_str));
    let names = nodes
        .chain(learner.topics.keys())
        .chain(learner.contents.keys());
    let steady = rates::steady_streams(learner, margin);
    let mut draft = Draft::new(names.clone().map(String::as_str).chain(streams));
    for name in names.collect::<BTreeSet<_>>() {
        if QuotedName::new(name).is_none() {
            draft.note(&format!(
                "no rule covers or allows {name}: a scenario can't spell that name"
            ));
        }
    }
    let has_registrations = learner.anyone.is_none();
    if has_registrations {
        known_topics(learner, &mut draft);
        draft.heading(&["PUBLISHERS. Only the nodes that advertised a topic may do so."]);
        for (topic, nodes) in members(learner, |topic| &topic.publishers) {
            publishers(topic, nodes, learner, &mut draft);
        }
    } else {
        draft.note("who may publish or subscribe: a bag has no registrations");
    }
    rates::write(&steady, &mut draft);
    (learner.links).write(learner.now().unwrap_or_default(), &mut draft);
    let mut warnings = ranges::write(learner, margin, &mut draft);
    if has_registrations {
        draft.heading(&["SUBSCRIBERS. A new one is only info, since each `rostopic echo` is one."]);
        for (topic, nodes) in members(learner, |topic| &topic.subscribers) {
            subscribers(topic, &nodes, &mut draft);
        }
    }

    if learner.topics.is_empty() && has_registrations {
        warnings.push("no node was seen, so this scenario reports every publisher".to_owned());
    }
    warnings.extend(
        learner
            .general_gaps
            .iter()
            .map(|why| format!("not all was seen: {why}")),
    );
    if learner.has_overflowed {
        warnings.push(
            "some of the graph was passed over: it has too many names, or too long ones".to_owned(),
        );
    }
    if draft.rules_left_out > 0 {
        let count = draft.rules_left_out;
        warnings.push(format!(
            "{count} rules were left out, to stay within a scenario's limits"
        ));
    }
    if draft.is_empty() {
        return Err(draft.notes().chain(warnings).collect());
    }
    let scenario = draft.finish(&preface(learner, &warnings));
    Ok(Learned { scenario, warnings })
}

fn preface(learner: &Learner, warnings: &[String]) -> Vec<String> {
    let seconds = learner.length().as_secs_f64();
    let mut lines = vec![
        format!(
            "Written by `rosmon learn` from {seconds:.0} s of a run that it took to be healthy."
        ),
        "It allows only what the robot did then. Widen or delete what is too strict, and"
            .to_owned(),
        "see the end of the file for what got no rule.".to_owned(),
    ];
    if let Clock::Simulated(_) = learner.clock {
        lines.push("Rates are in simulated time.".to_owned());
    }
    lines.extend(warnings.iter().map(|warning| format!("WARNING: {warning}")));
    lines
}

/// Each topic's nodes. A glob's rule also judges the other topics that it matches, so it gets theirs.
fn members(learner: &Learner, side: Side) -> BTreeMap<QuotedName<'_>, BTreeSet<QuotedName<'_>>> {
    let quoted = |topic| side(topic).iter().filter_map(|node| QuotedName::new(node));
    let topics = learner
        .topics
        .iter()
        .filter(|(name, _)| !Housekeeping::of(name).is_some_and(Housekeeping::any_node_publishes));
    let (mut members, mut globs) = (BTreeMap::new(), 0);
    for (name, topic) in topics.filter_map(|(name, topic)| Some((QuotedName::new(name)?, topic))) {
        let mut nodes: BTreeSet<_> = quoted(topic).collect();
        globs += usize::from(name.is_glob());
        if name.is_glob() && globs <= MAX_WIDENED {
            let glob = Glob::new(name.as_str());
            let stem = name.as_str().split('*').next().unwrap_or_default();
            let near = learner.topics.range(stem.to_owned()..);
            let near = near.take_while(|(other, _)| other.starts_with(stem));
            let matched = near.filter(|(other, _)| glob.matches(&Name::new(other)));
            nodes.extend(matched.flat_map(|(_, other)| quoted(other)));
        }
        members.insert(name, nodes);
    }
    members
}

/// `$parameter in [...]` for the plain names, and an event for each glob.
/// `None` if they are more than one expression can hold.
fn one_of<'a>(
    parameter: &str,
    names: &BTreeSet<QuotedName<'a>>,
    event: impl FnMut(QuotedName<'a>) -> String,
) -> Option<Vec<String>> {
    let (globs, plain): (Vec<_>, Vec<_>) = names.iter().copied().partition(|name| name.is_glob());
    if plain.len() > MAX_NAMES || globs.len() > MAX_GLOBS {
        return None;
    }
    let quoted: Vec<_> = plain.iter().map(|name| format!("\"{name}\"")).collect();
    let list =
        (!quoted.is_empty()).then(|| wrapped(&format!("{parameter} in ["), &quoted, ", ") + "]");
    Some(
        list.into_iter()
            .chain(globs.into_iter().map(event))
            .collect(),
    )
}

fn known_topics<'a>(learner: &'a Learner, draft: &mut Draft<'a>) {
    let mut rule = Rule::default();
    let known = learner
        .topics
        .keys()
        .filter_map(|name| QuotedName::new(name));
    // A ROS 2 graph has shown its topic for parameters, and a ROS 1 graph never will.
    let shared =
        Housekeeping::topics(|it| it.any_node_publishes() && it != Housekeeping::Parameters);
    let known: BTreeSet<_> = known.chain(shared.map(QuotedName::builtin)).collect();
    let any = draft.alias(&mut rule, Listed::Topic, QuotedName::builtin("*"));
    let Some(mut allowed) = one_of("$t", &known, |glob| {
        format!("{}.publish", draft.alias(&mut rule, Listed::Topic, glob))
    }) else {
        return draft.note("new topics: there are too many known ones to list");
    };
    for viewer in VIEWERS {
        let viewer = draft.alias(&mut rule, Listed::Node, viewer);
        allowed.push(format!("{viewer}.publish({any})"));
    }
    rule.comment = "NEW TOPICS. Only a viewer may advertise a topic that was not there.".to_owned();
    let name = draft.fresh("known", "topics");
    rule.lines = vec![
        format!("ltl {name}: [] $n.publish($t) =>"),
        wrapped("    ", &allowed, " or "),
        "@violation: print \"{$n} advertises {$t}, which is new\"".to_owned(),
    ];
    draft.add(rule);
}

fn publishers<'a>(
    topic: QuotedName<'a>,
    mut nodes: BTreeSet<QuotedName<'a>>,
    learner: &Learner,
    draft: &mut Draft<'a>,
) {
    let datatype = learner.topics[topic.as_str()].datatype.as_deref();
    let mut comment = match datatype {
        _ if nodes.is_empty() => format!("{topic} had no publisher"),
        Some(datatype) => format!("{topic} is {datatype}"),
        None => topic.to_string(),
    };
    if RVIZ_TOPICS.contains(&topic.as_str()) {
        nodes.insert(RVIZ);
        comment += "; rviz advertises it whenever it is opened";
    }
    if let Some(mut rule) = only(&nodes, "publish", topic, draft) {
        rule.comment = comment;
        draft.add(rule);
    }
}

fn subscribers<'a>(topic: QuotedName<'a>, nodes: &BTreeSet<QuotedName<'a>>, draft: &mut Draft<'a>) {
    if let Some(mut rule) = only(nodes, "subscribe", topic, draft) {
        rule.comment = format!(
            "{topic}{}",
            if nodes.is_empty() {
                " had no subscriber"
            } else {
                ""
            }
        );
        rule.lines.push("severity: info".to_owned());
        draft.add(rule);
    }
}

/// The rule that only these nodes `verb` the topic.
fn only<'a>(
    nodes: &BTreeSet<QuotedName<'a>>,
    verb: &str,
    topic: QuotedName<'a>,
    draft: &mut Draft<'a>,
) -> Option<Rule<'a>> {
    let mut rule = Rule::default();
    let role = format!("{}er", verb.trim_end_matches('e'));
    let alias = draft.alias(&mut rule, Listed::Topic, topic);
    let Some(allowed) = one_of("$n", nodes, |glob| {
        format!(
            "{}.{verb}({alias})",
            draft.alias(&mut rule, Listed::Node, glob)
        )
    }) else {
        draft.note(&format!(
            "the {role}s of {topic}: there are too many to list"
        ));
        return None;
    };
    let name = draft.fresh(topic.as_str(), &format!("{role}s"));
    let formula = if allowed.is_empty() {
        format!("ltl {name}: [] not $n.{verb}({alias})")
    } else {
        wrapped(
            &format!("ltl {name}: [] $n.{verb}({alias}) => "),
            &allowed,
            " or ",
        )
    };
    rule.lines = vec![
        formula,
        format!("@violation: print \"{{$n}} is a new {role} of {topic}\""),
    ];
    Some(rule)
}
