//! The rules on the ranges of fields.

use rosmon_event::Name;

use super::bounds::{Bounds, Values, number_text, significant};
use super::draft::{Draft, Listed, Rule};
use super::fields::Field;
use super::learner::Learner;
use super::names::QuotedName;

/// Well within what an expression may nest.
const MAX_ARRAYS: usize = 8;

/// A field's path, cut after each array: `poses[*].pose.x` is `[".poses", ".pose.x"]`.
type Path = Vec<String>;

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
        for (path, values) in leaves {
            match values.bounds(margin) {
                Ok(bounds) => {
                    let rule = rule(topic, &path, &bounds, values.has_non_finite, draft);
                    draft.add(rule);
                }
                Err(why) => draft.note(&format!("the range of {topic} {}: {why}", shown(&path))),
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

fn collect<'a>(field: &'a Field, path: Path, leaves: &mut Vec<(Path, &'a Values)>) {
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
            .map(|values| (path, values)),
    );
}

fn shown(path: &Path) -> String {
    path.join("[*]").trim_start_matches('.').to_owned()
}

fn rule<'a>(
    topic: QuotedName<'a>,
    path: &Path,
    bounds: &Bounds,
    has_non_finite: bool,
    draft: &mut Draft<'a>,
) -> Rule<'a> {
    let mut rule = Rule::default();
    let (field, alias) = (shown(path), draft.alias(&mut rule, Listed::Topic, topic));
    let stem = format!("{topic} {field}");
    // Under Var, a field may be called like an event.
    let variable = draft.fresh(&stem, if path.len() == 1 { "value" } else { "array" });
    rule.variables = vec![format!("{variable}: {alias}{}", path[0])];
    let (mut quantifiers, mut value) = (String::new(), variable);
    for (depth, rest) in path.iter().enumerate().skip(1) {
        let element = format!("x{depth}");
        quantifiers += &format!("all {element} in {value}: ");
        value = element + rest;
    }
    let Bounds { least, most, .. } = bounds;
    let guard = if has_non_finite {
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
