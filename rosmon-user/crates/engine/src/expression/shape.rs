//! What a term's shape says about where its value comes from.

use std::cell::RefCell;
use std::sync::Arc;

use rosmon_event::{FieldPath, PathStep};
use rosmon_spec::{Channel, Condition, Extreme, Field, Function, Quantifier, Root, Step, Term};

/// What to call the term, if it is worth a slot and depends on one message alone.
pub fn name_if_kept(term: &Term) -> Option<String> {
    let name = match term {
        // A default in it may give it a value before any message.
        Term::Variable(_)
            if term.has_part(&|it| matches!(it, Term::Variable(it) if !it.is_plain())) =>
        {
            return None;
        }
        Term::Variable(variable) => variable.name.clone(),
        Term::Field(field) => field.text.clone(),
        Term::Aggregate(aggregate) => aggregate.text.clone(),
        Term::Call(..) => format!("len({})", measured_field(term)?.text),
        Term::Extreme(Extreme::Min, array) => format!("min({})", array.text),
        Term::Extreme(Extreme::Max, array) => format!("max({})", array.text),
        Term::IndexOf(array, sought) => format!("index({}, {})", array.text, brief(sought)),
        Term::Condition(condition) => match &**condition {
            Condition::InArray(sought, array) => format!("{} in {}", brief(sought), array.text),
            Condition::Quantify {
                quantifier: Quantifier::Any,
                element,
                array,
                ..
            } => format!("any {element} in {}", array.text),
            Condition::Quantify { element, array, .. } => {
                format!("all {element} in {}", array.text)
            }
            _ => return None,
        },
        _ => return None,
    };
    sole_channel(term).map(|_| name)
}

fn brief(term: &Term) -> String {
    match term {
        Term::Constant(value) => value.to_string(),
        Term::Variable(variable) => variable.name.clone(),
        Term::Field(field) => field.text.clone(),
        _ => "...".to_owned(),
    }
}

/// The channel whose messages alone can change the term.
pub fn sole_channel(term: &Term) -> Option<Channel> {
    let channel = RefCell::new(None);
    let reads_more = term.has_part(&|part| match part {
        Term::Field(field) if let Root::Message(own) = &field.root => {
            channel.borrow_mut().get_or_insert_with(|| own.clone()) != own
        }
        Term::Field(field) => matches!(field.root, Root::Transform(_)),
        Term::Variable(variable) => variable.expires.is_some(),
        _ => matches!(
            part,
            Term::Now | Term::Event(_) | Term::Parameter(_) | Term::History(_)
        ),
    });
    channel
        .into_inner()
        .filter(|_| !reads_more && term.is_closed())
}

/// The argument of `len`, which may be an array.
pub fn measured_field(term: &Term) -> Option<&Field> {
    match term {
        Term::Call(Function::Len, arguments) if let [argument] = &**arguments => {
            argument.as_field().map(Arc::as_ref)
        }
        _ => None,
    }
}

/// Where a message has the term's value ready.
pub fn fixed_path(term: &Term) -> Option<(&Channel, FieldPath)> {
    let (field, last) = match term {
        Term::Field(field) => (&**field, None),
        _ => (measured_field(term)?, Some(Some(PathStep::Length))),
    };
    let Root::Message(channel) = &field.root else {
        return None;
    };
    let path = field
        .steps
        .iter()
        .map(Step::fixed)
        .chain(last)
        .collect::<Option<_>>()?;
    Some((channel, FieldPath(path)))
}
