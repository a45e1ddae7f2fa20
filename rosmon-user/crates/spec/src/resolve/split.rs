//! Finds the namespace and the element that a rule runs once for.

use std::cell::RefCell;

use rosmon_event::{FieldPath, Glob, NameKind, PathStep};

use super::Resolver;
use super::formula::parts;
use crate::substitution::Substitution;
use crate::{
    Channel, Comparison, Condition, Connective, Field, Formula, Keyed, Need, Relation, Root,
    Scalar, Span, SpecError, Split, SplitBy, Step, Term,
};

/// A place where a parameter picks an element.
struct Pick {
    parameter: String,
    channel: Channel,
    array: Vec<PathStep>,
    key: Vec<PathStep>,
}

fn fixed(steps: &[Step]) -> Option<Vec<PathStep>> {
    steps.iter().map(Step::fixed).collect()
}

/// The parameter and the element's field in a filter such as `name == $item and level > 0`.
fn equated<'a>(condition: &'a Term, element: &str) -> Option<(&'a str, &'a Field)> {
    let Term::Condition(condition) = condition else {
        return None;
    };
    match &**condition {
        Condition::Connect(Connective::And, left, right) => {
            equated(left, element).or_else(|| equated(right, element))
        }
        Condition::Compare(comparison) if comparison.relation == Relation::Equal => {
            let Comparison { left, right, .. } = &**comparison;
            let ((Term::Parameter(name), Term::Field(key))
            | (Term::Field(key), Term::Parameter(name))) = (left, right)
            else {
                return None;
            };
            matches!(&key.root, Root::Element(own) if **own == *element).then_some((name, key))
        }
        _ => None,
    }
}

/// `status[name == $item]`, `index(js.name, $joint)`, or a field that the latter indexes.
fn pick(term: &Term) -> Option<Pick> {
    let (field, parameter, array, within) = match term {
        Term::IndexOf(field, sought) if let Term::Parameter(name) = &**sought => {
            (field, &**name, fixed(&field.steps)?, Vec::new())
        }
        Term::Field(field) => {
            let first = field.steps.iter().position(|it| it.fixed().is_none())?;
            let array = fixed(&field.steps[..first])?;
            match &field.steps[first] {
                Step::Filter { element, condition } => {
                    let (name, key) = equated(condition, element)?;
                    (field, name, array, fixed(&key.steps)?)
                }
                Step::Index(index) if let Term::IndexOf(..) = index.unnamed() => {
                    let by = pick(index.unnamed())?;
                    return (field.root == Root::Message(by.channel.clone()))
                        .then_some(Pick { array, ..by });
                }
                _ => return None,
            }
        }
        _ => return None,
    };
    let Root::Message(channel) = &field.root else {
        return None;
    };
    Some(Pick {
        parameter: parameter.to_owned(),
        channel: channel.clone(),
        key: [array.clone(), vec![PathStep::Each], within].concat(),
        array,
    })
}

impl Resolver<'_> {
    /// `bound` are the parameters that events bind.
    pub(super) fn splits(
        &mut self,
        formulas: &[&Formula],
        bound: &[String],
        span: Span,
    ) -> Option<Vec<Split>> {
        let splits = self.by_namespace(formulas, bound).and_then(|namespace| {
            let taken = bound
                .iter()
                .chain(namespace.as_ref().map(|it| &it.parameter));
            let element = by_element(formulas, &taken.collect::<Vec<_>>())?;
            Ok(namespace.into_iter().chain(element).collect())
        });
        splits.map_or_else(
            |(why, help)| self.fail(SpecError::new(span, why).help(help)),
            Some,
        )
    }

    fn by_namespace(&self, formulas: &[&Formula], bound: &[String]) -> Found {
        let declared = self.sources.namespaced();
        if declared.is_empty() {
            return Ok(None);
        }
        let mentioned = RefCell::new(Vec::<Glob>::new());
        let note = |glob: &Glob| {
            mentioned.borrow_mut().push(glob.clone());
            glob.clone()
        };
        let reader = Substitution {
            parameter: "",
            value: &Scalar::Bool(false),
            glob: &note,
        };
        (formulas.iter()).for_each(|&formula| reader.formula(&mut formula.clone()));
        let mentioned = mentioned.into_inner();
        let used: Vec<_> = (declared.iter())
            .filter(|(_, glob, _)| mentioned.contains(glob))
            .collect();
        let Some(&&(_, _, parameter)) = used.first() else {
            return Ok(None);
        };
        if let Some((.., other)) = used.iter().find(|(.., other)| *other != parameter) {
            let why = format!("this rule has two namespaces, `${parameter}` and `${other}`");
            return Err((
                why,
                "a rule can run for each value of one; name the other in full",
            ));
        }
        if bound.iter().any(|it| it == parameter) {
            let why =
                format!("`${parameter}` is a namespace in `Source:`, so no event can bind it");
            return Err((why, "give the event's parameter another name"));
        }
        let need = |&&(kind, name, _): &&(NameKind, &Glob, &str)| Need {
            kind,
            name: name.clone(),
        };
        let own = declared.iter().filter(|(.., own)| *own == parameter);
        Ok(Some(Split {
            parameter: parameter.to_owned(),
            by: SplitBy::Namespace {
                declared: own.map(|(_, glob, _)| Glob::clone(glob)).collect(),
                used: used.iter().map(need).collect(),
            },
        }))
    }
}

/// The error is a message and its help.
type Found = Result<Option<Split>, (String, &'static str)>;

fn by_element(formulas: &[&Formula], taken: &[&String]) -> Found {
    let every_part = formulas.iter().flat_map(|formula| parts(formula));
    let sides = every_part.flat_map(|part| match part {
        Formula::Compare(comparison) => vec![&comparison.left, &comparison.right],
        _ => Vec::new(),
    });
    let picks = sides.flat_map(Term::parts).filter_map(|it| pick(&it));
    let (mut name, mut all) = (None, Vec::<Keyed>::new());
    for pick in picks.filter(|it| !taken.contains(&&it.parameter)) {
        let (first, parameter) = (name.get_or_insert(pick.parameter.clone()), pick.parameter);
        if *first != parameter {
            let why = format!("this rule picks elements by both `${first}` and `${parameter}`");
            return Err((
                why,
                "a rule can run for each value of one; give the other a value",
            ));
        }
        let (key, array) = (FieldPath(pick.key), FieldPath(pick.array));
        match all.iter_mut().find(|it| it.channel == pick.channel) {
            Some(known) if known.key != key => {
                let why = format!("`${parameter}` stands for both `{}` and `{key}`", known.key);
                return Err((why, "pick the elements of one topic by one field"));
            }
            Some(known) if known.arrays.contains(&array) => {}
            Some(known) => known.arrays.push(array),
            None => all.push(Keyed {
                channel: pick.channel,
                key,
                arrays: vec![array],
            }),
        }
    }
    Ok(name.map(|parameter| Split {
        parameter,
        by: SplitBy::Element(all),
    }))
}
