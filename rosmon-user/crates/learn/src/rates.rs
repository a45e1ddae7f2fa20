//! The rules on minimum rates.

use std::collections::BTreeMap;

use rosmon_event::Housekeeping;
use rosmon_spec::TF_TOPIC;
use rosmon_topology::rate_text;

use super::bounds::{number_text, significant};
use super::draft::{Draft, Listed, Rule};
use super::learner::{Clock, Learner, Stream};
use super::names::{QuotedName, generalised};
use super::rate_history::{Unsteady, low_rate_timeout, window};

/// Less would not ride out jitter, and more would let a halved rate through.
const MARGINS: (f64, f64) = (0.1, 0.4);

pub struct Rates {
    margin: f64,
    /// No node is known to start or stop publishing, so the rules are on whole topics.
    is_by_topic: bool,
    /// By generalised topic and node: the usual rate, or why there is none.
    usual: BTreeMap<(String, String), Result<f64, String>>,
}

/// The nodes behind one glob get a rule only if all were steady, at the slowest one's rate.
pub fn steady_streams(learner: &Learner, margin: f64) -> Rates {
    let margin = margin.clamp(MARGINS.0, MARGINS.1);
    let mut streams = BTreeMap::<_, Vec<&Stream>>::new();
    for (node, topics) in &learner.streams {
        for (topic, stream) in topics {
            let name = topic.as_str();
            if Housekeeping::of(name).is_none() {
                let key = (generalised(name), generalised(node.as_str()));
                streams.entry(key).or_default().push(stream);
            }
        }
    }
    let usual = streams.into_iter().map(|(key, streams)| {
        let mut active = streams
            .iter()
            .filter(|it| it.rate_history.messages > 0)
            .peekable();
        let rate = if learner.anyone.is_some() && key.0 == TF_TOPIC {
            Err("it is many streams; `--topic /tf` gives each transform a rule".to_owned())
        } else if active.peek().is_some() {
            let slowest = active.try_fold(f64::MAX, |slowest, stream| {
                stream
                    .rate_history
                    .steady_rate(margin)
                    .map(|rate| rate.min(slowest))
            });
            slowest.map_err(why_unsteady)
        } else {
            Err(why_no_message(&key.0, &streams, learner))
        };
        (key, rate)
    });
    Rates {
        margin,
        is_by_topic: learner.anyone.is_some(),
        usual: usual.collect(),
    }
}

fn why_unsteady(unsteady: Unsteady) -> String {
    match unsteady {
        Unsteady::TooFew => "too few messages were seen".to_owned(),
        Unsteady::Paused(pause) => format!("it paused for {:.1} s", pause.as_secs_f64()),
        Unsteady::Uneven => "it was not steady".to_owned(),
    }
}

fn why_no_message(topic: &str, streams: &[&Stream], learner: &Learner) -> String {
    let unseen = streams.iter().filter_map(|it| it.unseen.as_ref()).min();
    let had_subscriber = learner
        .topics
        .get(topic)
        .is_none_or(|it| !it.subscribers.is_empty());
    match unseen {
        // A bag has no subscribers, and a latched message at its start counts for no rate.
        _ if learner.anyone.is_some() => why_unsteady(Unsteady::TooFew),
        _ if !had_subscriber => {
            "not seen: it had no subscriber, so nothing was on the wire".to_owned()
        }
        _ if matches!(learner.clock, Clock::Simulated(None)) => {
            "not seen: time is simulated, but no message came on /clock".to_owned()
        }
        Some(why) => format!("not seen: {why}"),
        None => "no message was seen".to_owned(),
    }
}

pub fn write<'a>(rates: &'a Rates, draft: &mut Draft<'a>) {
    let extent = if rates.is_by_topic {
        "RATES. A rule holds from a topic's first message on, even once its publisher has gone, and"
    } else {
        "RATES. A rule holds from a node's first message until it stops advertising or goes, and"
    };
    draft.heading(&[
        extent,
        "fires if the rate stays low for the time in <>[...]. Each minimum is under Event.",
    ]);
    for ((topic, node), usual) in &rates.usual {
        match (usual, QuotedName::new(topic).zip(QuotedName::new(node))) {
            (Ok(usual), Some((topic, node))) => {
                let node = Some(node).filter(|_| !rates.is_by_topic);
                let rule = rule(topic, node, *usual, rates.margin, draft);
                draft.add(rule);
            }
            (Err(why), Some(_)) if rates.is_by_topic => {
                draft.note(&format!("the rate of {topic}: {why}"))
            }
            (Err(why), Some(_)) => draft.note(&format!("the rate of {topic} from {node}: {why}")),
            (_, None) => {}
        }
    }
}

fn rule<'a>(
    topic: QuotedName<'a>,
    node: Option<QuotedName<'a>>,
    usual: f64,
    margin: f64,
    draft: &mut Draft<'a>,
) -> Rule<'a> {
    let mut rule = Rule::default();
    rule.needs_sources = true;
    let on = draft.alias(&mut rule, Listed::Topic, topic);
    let by = node.map(|node| (node, draft.alias(&mut rule, Listed::Node, node)));
    let [hz, slow, turns, flows, name] = ["hz", "slow", "starts_or_stops", "flows", "rate"]
        .map(|suffix| draft.fresh(topic.as_str(), suffix));
    let window = window(usual, margin);
    let low_rate_timeout = low_rate_timeout(window);
    let least = number_text(significant(usual * (1.0 - margin), 3));
    let usual = rate_text(Some(usual));
    rule.events = vec![format!("{slow}: {hz} < {least}")];
    let (sends, alert) = if let Some((node, by)) = by {
        // Without `<*>`, a node that has yet to start might have been sending before the attach.
        rule.events.extend([
            format!("{turns}: {by}.publish({on}) or {by}.unpublish({on}) or {by}.unregister"),
            format!("{flows}: (<*> {turns}) and (not {turns} S {by}.send({on}))"),
        ]);
        rule.comment = format!("{node} sent {topic} at {usual}");
        (format!("{by}.send({on})"), format!("{node} sends {topic}"))
    } else {
        rule.events.push(format!("{flows}: <*> {on}.send"));
        rule.comment = format!("{topic} came at {usual}");
        (format!("{on}.send"), format!("{topic} comes"))
    };
    rule.variables = vec![format!("{hz}: rate({sends}, {window}s)")];
    rule.lines = vec![
        format!(
            "ltl {name}: [] {flows} and {slow} => <>[0,{low_rate_timeout}s] not ({flows} and {slow})"
        ),
        format!("@violation: print \"{alert} at {{{hz}}} Hz; it was {usual}\""),
    ];
    rule
}
