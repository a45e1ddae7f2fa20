//! Rules whose handlers can set them off again.

use rosmon_event::{Name, NameKind};

use super::{Property, Scenario, Target};

/// As rosmon's own node may be called.
const OWN_NODE: &str = "/rosmon_1_1";

fn targets(property: &Property) -> impl Iterator<Item = &Target> {
    let messages = property.handlers.iter().flat_map(|it| &it.messages);
    messages.map(|it| &*it.target)
}

fn reads(property: &Property, target: &Target) -> bool {
    let (own, kind) = (Name::new(OWN_NODE), NameKind::from(target.subject()));
    let mut names = property
        .needs
        .required
        .iter()
        .chain(&property.needs.optional);
    names.any(|it| it.kind == kind && it.name.matches(&target.name))
        && !property.exceptions.iter().any(|it| it.matches(&own))
}

/// A sentence for each rule that what it sends can reach, directly or by the handlers of others.
/// Every rule's state goes to `states`.
pub fn feedback_loops(scenarios: &[Scenario], states: Option<&Target>) -> Vec<String> {
    let properties = scenarios.iter().flat_map(|it| &it.properties);
    let advice = "can feed the rule itself; if that is not meant, add `except: \"/rosmon_*\"`";
    let own_states = properties.clone().filter_map(|property| {
        let target = states.filter(|it| reads(property, it))?;
        Some(format!(
            "{}: its own state on {} {advice}",
            property.name, target.name
        ))
    });
    let senders = Vec::from_iter(properties.filter(|it| targets(it).next().is_some()));
    let readers = |target: &Target| {
        Vec::from_iter((0..senders.len()).filter(|&it| reads(senders[it], target)))
    };
    let fed = Vec::from_iter(
        senders
            .iter()
            .map(|it| Vec::from_iter(targets(it).flat_map(readers))),
    );
    let reaches = |target: &Target, goal: usize| {
        let (mut waiting, mut is_seen) = (readers(target), vec![false; senders.len()]);
        while let Some(next) = waiting.pop().filter(|_| !is_seen[goal]) {
            if !std::mem::replace(&mut is_seen[next], true) {
                waiting.extend(&fed[next]);
            }
        }
        is_seen[goal]
    };
    let sentence = |(index, property): (usize, &&Property)| {
        let target = targets(property).find(|it| reaches(it, index))?;
        Some(format!("{}: its `{target}` {advice}", property.name))
    };
    senders
        .iter()
        .enumerate()
        .filter_map(sentence)
        .chain(own_states)
        .collect()
}
