//! The rules on the ranges of fields.

use rosmon_event::{Housekeeping, Name};
use rosmon_spec::{Math, STATIC_TF_TOPIC, TF_TOPIC};

use super::bounds::{Bounds, Values, number_text, significant};
use super::draft::{Draft, Listed, Rule};
use super::fields::{Field, TILTS};
use super::learner::Learner;
use super::names::QuotedName;

/// Well within what an expression may nest.
const MAX_ARRAYS: usize = 8;

/// A field's path, cut after each array: `poses[*].pose.x` is `[".poses", ".pose.x"]`.
type Path = Vec<String>;

struct Leaf<'a> {
    path: Path,
    /// What is taken of the quaternion there.
    angle: Option<Math>,
    values: &'a Values,
}

pub fn why_unranged(topic: &str) -> Option<&'static str> {
    match topic {
        TF_TOPIC | STATIC_TF_TOPIC => Some("its messages are about different frames"),
        _ => Housekeeping::of(topic).map(|_| "they are ROS's own bookkeeping"),
    }
}

/// Returns a warning for each `--topic` that gave no message.
pub fn write<'a>(learner: &'a Learner, margin: f64, draft: &mut Draft<'a>) -> Vec<String> {
    draft.heading(&[
        &format!(
            "RANGES. Each reaches past what was seen by {}% of its span or of its largest magnitude.",
            number_text((margin * 1e4).round() / 100.0)
        ),
        "NaN and the infinities are violations, unless the field held one then.",
    ]);
    for (name, contents) in &learner.contents {
        let Some(topic) = QuotedName::new(name) else {
            continue;
        };
        if let Some(why) = why_unranged(name) {
            draft.note(&format!("the fields of {topic}: {why}"));
            continue;
        }
        if let Some(worst) = worst_level(&contents.root) {
            diagnostics(topic, worst, draft);
            continue;
        }
        let mut leaves = Vec::new();
        collect(&contents.root, vec![String::new()], &mut leaves);
        let remarks = [
            contents
                .problem
                .as_ref()
                .map(|why| format!("not seen: {why}")),
            contents
                .has_more_fields
                .then(|| "it has too many to learn them all".to_owned()),
            contents
                .is_sampled
                .then(|| "its messages are large, so only some were read".to_owned()),
            (leaves.is_empty() && contents.problem.is_none())
                .then(|| "none is a number".to_owned()),
        ];
        for remark in remarks.into_iter().flatten() {
            draft.note(&format!("the fields of {topic}: {remark}"));
        }
        for leaf in leaves {
            match leaf.values.bounds(margin) {
                Ok(bounds) => {
                    let rule = rule(topic, &leaf, &bounds, draft);
                    draft.add(rule);
                }
                Err(why) => draft.note(&format!("the range of {topic} {}: {why}", leaf.shown())),
            }
        }
    }
    let active = learner
        .streams
        .values()
        .flatten()
        .filter(|(_, it)| it.rate_history.messages > 0);
    let read = active
        .filter(|_| !learner.contents.is_empty())
        .map(|(topic, _)| topic.clone());
    let read: Vec<_> = read
        .chain(learner.contents.keys().map(|it| Name::new(it)))
        .collect();
    let idle = learner
        .ranged
        .iter()
        .filter(|glob| !read.iter().any(|topic| glob.matches(topic)));
    idle.map(|glob| format!("no message was read on {glob}, so it has no ranges"))
        .collect()
}

fn collect<'a>(field: &'a Field, path: Path, leaves: &mut Vec<Leaf<'a>>) {
    if let Some(tilts) = &field.tilts {
        let tilts = tilts.iter().zip(TILTS).filter(|_| path.len() == 1);
        return leaves.extend(tilts.map(|(values, angle)| Leaf {
            path: path.clone(),
            angle: Some(angle),
            values,
        }));
    }
    for (name, member) in &field.members {
        let mut path = path.clone();
        if let Some(last) = path.last_mut() {
            last.extend([".", name]);
        }
        collect(member, path, leaves);
    }
    if let Some(element) = field.element.as_ref().filter(|_| path.len() <= MAX_ARRAYS) {
        collect(
            element,
            [path.clone(), vec![String::new()]].concat(),
            leaves,
        );
    }
    leaves.extend(
        field
            .values
            .as_ref()
            .filter(|_| !field.had_text)
            .map(|values| Leaf {
                path,
                angle: None,
                values,
            }),
    );
}

impl Leaf<'_> {
    fn shown(&self) -> String {
        let angle = self.angle.map(|it| format!(" {}", it.name()));
        let text = self.path.join("[*]") + &angle.unwrap_or_default();
        text.trim_start_matches(['.', ' ']).to_owned()
    }
}

/// `None` unless the messages are diagnostics.
fn worst_level(root: &Field) -> Option<f64> {
    let item = &root.members.get("status")?.element.as_ref()?.members;
    let level = item.get("level")?.values.as_ref()?;
    level
        .greatest()
        .filter(|_| item.get("name").is_some_and(|it| it.had_text))
}

fn diagnostics<'a>(topic: QuotedName<'a>, worst: f64, draft: &mut Draft<'a>) {
    const WARN: f64 = 1.0;
    if worst > WARN {
        return draft.note(&format!("the items of {topic}: one was at ERROR or STALE"));
    }
    let mut rule = Rule::default();
    let alias = draft.alias(&mut rule, Listed::Topic, topic);
    let [level, name] = ["level", "items"].map(|it| draft.fresh(topic.as_str(), it));
    rule.variables = vec![format!("{level}: {alias}.status[name == $item].level")];
    rule.comment = format!("no item of {topic} was at ERROR or STALE");
    rule.lines = vec![
        format!("ltl {name}: [] {level} <= {WARN}"),
        "@violation: print \"{$item} is at ERROR or STALE\"".to_owned(),
    ];
    draft.add(rule);
}

fn rule<'a>(
    topic: QuotedName<'a>,
    leaf: &Leaf<'_>,
    bounds: &Bounds,
    draft: &mut Draft<'a>,
) -> Rule<'a> {
    let path = &leaf.path;
    let mut rule = Rule::default();
    let (field, alias) = (leaf.shown(), draft.alias(&mut rule, Listed::Topic, topic));
    let stem = format!("{topic} {field}");
    // Under Var, a field may be called like an event.
    let variable = draft.fresh(&stem, if path.len() == 1 { "value" } else { "array" });
    rule.variables = vec![match leaf.angle {
        Some(angle) => format!("{variable}: {}({alias}{})", angle.name(), path[0]),
        None => format!("{variable}: {alias}{}", path[0]),
    }];
    let (mut quantifiers, mut value) = (String::new(), variable);
    for (depth, rest) in path.iter().enumerate().skip(1) {
        let element = format!("x{depth}");
        quantifiers += &format!("all {element} in {value}: ");
        value = element + rest;
    }
    let Bounds { least, most, .. } = bounds;
    let guard = if leaf.values.has_non_finite {
        format!("finite({value}) => ")
    } else {
        String::new()
    };
    let (condition, alert) = if least == most {
        (format!("{value} == {least}"), format!("is not {least}"))
    } else {
        (
            format!("{value} >= {least} and {value} <= {most}"),
            format!("is outside {least} to {most}"),
        )
    };
    let [low, high] = bounds.seen.map(|seen| {
        number_text(if seen.fract() == 0.0 {
            seen
        } else {
            significant(seen, 4)
        })
    });
    let found = if path.len() == 1 {
        format!(": it is {{{value}}}")
    } else {
        String::new()
    };
    rule.comment = if low == high {
        format!("{stem} was always {low}, which may say little about what it can be")
    } else {
        format!("{stem} went from {low} to {high}")
    };
    rule.lines = vec![
        format!(
            "ltl {}: [] {quantifiers}{guard}{condition}",
            draft.fresh(&stem, "range")
        ),
        format!("@violation: print \"{stem} {alert}{found}\""),
    ];
    rule
}
