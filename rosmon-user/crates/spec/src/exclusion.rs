//! Events that can't be in one step. A rule that needs two of them at once checks nothing.

use rosmon_event::{Glob, TopicSet};

use super::{
    Bound, Connective, EventPattern, Formula, FutureOperator, PastOperator, Property, SpecError,
};

/// Of the choices kept for one formula, and of the events in one. More are left out.
const MAX_CHOICES: usize = 32;

/// Whether no name matches both. Where that is unsure, one does.
fn are_disjoint(one: &Glob, other: &Glob) -> bool {
    let lacks = |a: &Glob, b: &Glob| a.literal().is_some_and(|name| !b.matches(name));
    let (a, b) = (one.pattern(), other.pattern());
    let is_fixed = |(a, b): &(char, char)| ![a, b].iter().any(|it| matches!(it, '*' | '?'));
    let starts = a.chars().zip(b.chars()).take_while(is_fixed);
    let ends = a.chars().rev().zip(b.chars().rev()).take_while(is_fixed);
    lacks(one, other) || lacks(other, one) || starts.chain(ends).any(|(a, b)| a != b)
}

impl EventPattern {
    /// Whether no one event matches both.
    pub fn excludes(&self, other: &Self) -> bool {
        let lacks =
            |a: &TopicSet, b: &TopicSet| a.matching.literal().is_some_and(|it| !b.contains(it));
        let are_apart = |a: &TopicSet, b: &TopicSet| {
            lacks(a, b) || lacks(b, a) || are_disjoint(&a.matching, &b.matching)
        };
        let nodes = self.node.as_ref().zip(other.node.as_ref());
        let has_topics = !self.topics.is_empty() && !other.topics.is_empty();
        self.kind != other.kind
            || nodes.is_some_and(|(a, b)| are_disjoint(a, b))
            || has_topics
                && (self.topics.iter()).all(|a| other.topics.iter().all(|b| are_apart(a, b)))
    }
}

/// Events of which one must occur in the present step.
type Choice<'a> = Vec<&'a EventPattern>;

/// What a formula needs to come out as false, and as true.
type Needs<'a> = [Vec<Choice<'a>>; 2];

/// Two events that are needed together, and exclude each other.
type Clash<'a> = [&'a EventPattern; 2];

fn both<'a>(ones: &[Choice<'a>], others: &[Choice<'a>]) -> Result<Vec<Choice<'a>>, Clash<'a>> {
    for one in ones {
        for other in others {
            if one.iter().all(|a| other.iter().all(|b| a.excludes(b))) {
                return Err([one[0], other[0]]);
            }
        }
    }
    Ok(ones
        .iter()
        .chain(others)
        .take(MAX_CHOICES)
        .cloned()
        .collect())
}

fn either<'a>(ones: &[Choice<'a>], others: &[Choice<'a>]) -> Vec<Choice<'a>> {
    let pairs = ones
        .iter()
        .flat_map(|one| others.iter().map(move |other| [&one[..], other]));
    let fitting = pairs.filter(|[one, other]| one.len() + other.len() <= MAX_CHOICES);
    fitting.take(MAX_CHOICES).map(|it| it.concat()).collect()
}

fn needs(formula: &Formula) -> Result<Needs<'_>, Clash<'_>> {
    Ok(match formula {
        Formula::Occurs(event) => [Vec::new(), vec![vec![event]]],
        Formula::Not(operand) => {
            let [if_false, if_true] = needs(operand)?;
            [if_true, if_false]
        }
        Formula::Connect(connective, left, right) => {
            let ([no, yes], [other_no, other_yes]) = (needs(left)?, needs(right)?);
            match connective {
                Connective::And => [either(&no, &other_no), both(&yes, &other_yes)?],
                Connective::Or => [both(&no, &other_no)?, either(&yes, &other_yes)],
                Connective::Implies => [both(&yes, &other_no)?, either(&no, &other_yes)],
                Connective::Xor | Connective::Iff => Needs::default(),
            }
        }
        // These reach over the present step too.
        Formula::Past(PastOperator::SoFar, bounds, operand)
        | Formula::Future(FutureOperator::Always, bounds, operand)
            if bounds.lower.is_zero() =>
        {
            let [_, if_true] = needs(operand)?;
            [Vec::new(), if_true]
        }
        Formula::Past(PastOperator::Once, bounds, operand)
        | Formula::Future(FutureOperator::Eventually, bounds, operand)
            if bounds.lower.is_zero() =>
        {
            let [if_false, _] = needs(operand)?;
            [if_false, Vec::new()]
        }
        Formula::Lasted(_, operand) => {
            let [_, if_true] = needs(operand)?;
            [Vec::new(), if_true]
        }
        Formula::Past(.., operand) | Formula::Future(.., operand) => {
            needs(operand).map(|_| Needs::default())?
        }
        Formula::Since(_, left, right) | Formula::Until(.., left, right) => {
            needs(left).and(needs(right)).map(|_| Needs::default())?
        }
        Formula::Constant(_) | Formula::Compare(_) => Needs::default(),
    })
}

/// The mistake, if a part of the rule can hold, or fail, only in a step of two different events.
pub fn two_events_in_one_step(property: &Property) -> Option<SpecError> {
    let mut roots = property.rule.roots().into_iter();
    let clash = roots.find_map(|root| needs(root).err())?;
    let [one, other] = clash.map(|event| {
        let mut labels = property.labels.iter();
        let label =
            labels.rfind(|it| matches!(&it.formula, Formula::Occurs(own) if **own == *event));
        label.map_or(event.kind.as_str(), |it| &it.name)
    });
    let message = format!(
        "`{one}` and `{other}` are never true in one step, so this part of the rule checks nothing"
    );
    let mut help = format!(
        "each event has a step of its own; for one soon after the other, \
         write `({other}) and <*>[0,100ms] ({one})`"
    );
    if clash
        .iter()
        .flat_map(|it| &it.bindings)
        .any(|it| matches!(it.to, Bound::Value(_)))
    {
        help +=
            ". A field that is equated with a `$` parameter is an event: a message on its topic";
    }
    Some(SpecError::new(property.span, message).help(help))
}
