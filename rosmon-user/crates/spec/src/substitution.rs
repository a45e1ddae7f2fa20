//! A copy of a property, with a value in place of a parameter, and other names in place of its own.

use std::sync::Arc;

use rosmon_event::{Glob, TopicSet};

use super::{
    Aggregate, Bound, Channel, Comparison, Condition, EventPattern, Field, Formula, Frames,
    History, Label, Measure, Occurrences, Piece, Property, Root, Rule, Scalar, Step, Term,
    Variable,
};

pub struct Substitution<'a> {
    pub parameter: &'a str,
    pub value: &'a Scalar,
    pub glob: &'a dyn Fn(&Glob) -> Glob,
}

impl Substitution<'_> {
    pub fn property(&self, property: &Property) -> Property {
        let mut copy = property.clone();
        match &mut copy.rule {
            Rule::Always(formula) | Rule::Initially(formula) => self.formula(formula),
            Rule::Words(words) => {
                (words.symbols.iter_mut()).for_each(|it| self.formula(&mut it.holds))
            }
        }
        for (_, condition) in &mut copy.severity_cases {
            self.term(condition);
        }
        for handler in &mut copy.handlers {
            for line in &mut handler.lines {
                *line = self.pieces(line);
            }
            for message in &mut handler.messages {
                message.content = message.content.map(|it| self.pieces(it));
            }
        }
        for label in &mut copy.labels {
            let (name, mut formula) = (Arc::clone(&label.name), label.formula.clone());
            self.formula(&mut formula);
            *label = Arc::new(Label { name, formula });
        }
        let needs = &mut copy.needs;
        for need in needs.required.iter_mut().chain(&mut needs.optional) {
            need.name = (self.glob)(&need.name);
        }
        needs.caps.iter_mut().for_each(|it| self.comparison(it));
        copy
    }

    fn pieces(&self, pieces: &[Piece]) -> Vec<Piece> {
        let mut copy = pieces.to_vec();
        for piece in &mut copy {
            if let Piece::Value(term, _) = piece {
                self.term(term);
            }
        }
        copy
    }

    pub fn formula(&self, formula: &mut Formula) {
        match formula {
            Formula::Constant(_) => {}
            Formula::Occurs(pattern) => self.pattern(pattern),
            Formula::Compare(comparison) => self.comparison(comparison),
            Formula::Not(operand)
            | Formula::Past(.., operand)
            | Formula::Lasted(_, operand)
            | Formula::Future(.., operand) => self.formula(operand),
            Formula::Connect(_, left, right)
            | Formula::Since(_, left, right)
            | Formula::Until(.., left, right) => {
                self.formula(left);
                self.formula(right);
            }
        }
    }

    pub fn channel(&self, channel: &Channel) -> Channel {
        Channel {
            kind: channel.kind,
            subject: (self.glob)(&channel.subject),
        }
    }

    fn pattern(&self, pattern: &mut Arc<EventPattern>) {
        let pattern = Arc::make_mut(pattern);
        pattern.node = pattern.node.as_ref().map(self.glob);
        for TopicSet { matching, .. } in &mut pattern.topics {
            *matching = (self.glob)(matching);
        }
        for binding in &mut pattern.bindings {
            if let Bound::Value(term) = &mut binding.to {
                self.term(term);
            }
        }
    }

    fn comparison(&self, comparison: &mut Arc<Comparison>) {
        let Comparison { left, right, .. } = Arc::make_mut(comparison);
        self.terms([left, right]);
    }

    fn terms<'t>(&self, terms: impl IntoIterator<Item = &'t mut Term>) {
        terms.into_iter().for_each(|term| self.term(term));
    }

    fn term(&self, term: &mut Term) {
        match term {
            Term::Parameter(name) if **name == *self.parameter => *term = self.value.clone().into(),
            Term::Constant(_) | Term::Parameter(_) | Term::Event(_) => {}
            Term::Now | Term::Position(_) => {}
            Term::Field(field) | Term::Extreme(_, field) => self.field(field),
            Term::Variable(variable) => {
                let Variable { term, .. } = Arc::make_mut(variable);
                self.term(term);
            }
            Term::Calculate(_, left, right) => self.terms([left, right].map(Arc::make_mut)),
            Term::Call(_, arguments) | Term::Apply(_, arguments) => {
                self.terms(Arc::make_mut(arguments))
            }
            Term::IndexOf(array, sought) => {
                self.field(array);
                self.term(Arc::make_mut(sought));
            }
            Term::History(history) => {
                let History { measure, .. } = Arc::make_mut(history);
                self.measure(measure);
            }
            Term::Condition(condition) => self.condition(Arc::make_mut(condition)),
            Term::Aggregate(aggregate) => {
                let Aggregate {
                    array,
                    value,
                    condition,
                    ..
                } = Arc::make_mut(aggregate);
                self.field(array);
                self.terms([value].into_iter().chain(condition));
            }
        }
    }

    fn field(&self, field: &mut Arc<Field>) {
        let Field { root, steps, .. } = Arc::make_mut(field);
        match root {
            Root::Message(channel) => *channel = self.channel(channel),
            Root::Element(_) => {}
            Root::Transform(frames) => {
                let Frames { target, source } = Arc::make_mut(frames);
                let (written, value) = (format!("${}", self.parameter), self.value.to_string());
                for frame in [target, source] {
                    let parts = frame.split('/');
                    let parts = parts.map(|part| match part.strip_suffix(&written) {
                        Some(start) => format!("{start}{}", value.trim_start_matches('/')),
                        None => part.to_owned(),
                    });
                    *frame = parts.collect::<Vec<_>>().join("/");
                }
            }
        }
        for step in steps {
            if let Step::Index(term)
            | Step::Filter {
                condition: term, ..
            } = step
            {
                self.term(term);
            }
        }
    }

    fn measure(&self, measure: &mut Measure) {
        let (term, occurrences) = match measure {
            Measure::Previous(term) | Measure::Average(term, _) => (Some(term), None),
            Measure::Over(_, term, _) | Measure::Integral(term, _) => (Some(term), None),
            Measure::Interval(of) | Measure::Age(of) => (None, Some(of)),
            Measure::Count(of, _) | Measure::Rate(of, _) => (None, Some(of)),
            Measure::Held(term, of) => (Some(term), Some(of)),
        };
        self.terms(term);
        match occurrences {
            Some(Occurrences::Events(pattern)) => self.pattern(pattern),
            Some(Occurrences::Updates(term) | Occurrences::Holding(term)) => self.term(term),
            Some(Occurrences::Start) | None => {}
        }
    }

    fn condition(&self, condition: &mut Condition) {
        match condition {
            Condition::Compare(comparison) => self.comparison(comparison),
            Condition::Not(operand) => self.term(operand),
            Condition::Connect(_, left, right) => self.terms([left, right]),
            Condition::InList(sought, list) => self.terms([sought].into_iter().chain(list)),
            Condition::InArray(term, array)
            | Condition::Quantify {
                array, body: term, ..
            } => {
                self.field(array);
                self.term(term);
            }
        }
    }
}
