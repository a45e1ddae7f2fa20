//! Quantifiers, aggregates and filters, and the names that they bring with them.

use std::sync::Arc;

use super::Resolver;
use super::path::field;
use crate::lexer::excerpt;
use crate::syntax::{Expr, Quantified, Shape, Walk};
use crate::{
    Aggregate, Condition, Field, Quantifier, Root, Scalar, Span, SpecError, Statistic, Step, Term,
};

/// From the outermost in.
#[derive(Default)]
pub struct Scopes {
    quantifiers: Vec<QuantifierNames>,
    filters: Vec<Filter>,
}

struct QuantifierNames {
    index: Option<String>,
    element: Arc<str>,
}

struct Filter {
    element: Arc<str>,
    /// The first name of a comparison is the element's field, even if a variable
    /// is called the same. So defining a variable never turns a filter into a constant.
    wants_field: bool,
}

pub enum Local {
    Element(Arc<str>),
    /// The position of this element.
    Index(Arc<str>),
}

impl Scopes {
    pub fn is_empty(&self) -> bool {
        self.quantifiers.is_empty() && self.filters.is_empty()
    }

    pub fn local(&self, name: &str) -> Option<Local> {
        self.quantifiers.iter().find_map(|names| {
            let element = || names.element.clone();
            let is_index = names.index.as_deref() == Some(name);
            let as_element = (*names.element == *name).then(|| Local::Element(element()));
            as_element.or_else(|| is_index.then(|| Local::Index(element())))
        })
    }

    pub fn is_in_filter(&self) -> bool {
        !self.filters.is_empty()
    }

    pub fn begin_comparison(&mut self) {
        if let Some(filter) = self.filters.last_mut() {
            filter.wants_field = true;
        }
    }

    /// The filtered element, if the name met now is one of its fields.
    pub fn filtered(&mut self, is_taken: bool) -> Option<Arc<str>> {
        let filter = self.filters.last_mut()?;
        (std::mem::take(&mut filter.wants_field) || !is_taken).then(|| filter.element.clone())
    }
}

impl Resolver<'_> {
    /// The array, the name of its element, and what `read` makes of a body in which that has a meaning.
    fn for_element<T>(
        &mut self,
        walk: &Walk,
        read: impl FnOnce(&mut Self) -> Option<T>,
    ) -> Option<(Arc<Field>, Arc<str>, T)> {
        let Walk { index, element, .. } = walk;
        let array = self.array(&walk.array);
        let mut names = index.iter().chain([element]);
        let repeated = index.as_ref().filter(|index| index.text == element.text);
        if let Some(name) =
            repeated.or_else(|| names.find(|it| self.scopes.local(&it.text).is_some()))
        {
            let error = SpecError::new(name.span, format!("`{}` is already in use", name.text));
            return self.fail(error.help("give this one another name"));
        }
        let element: Arc<str> = element.text.as_str().into();
        self.scopes.quantifiers.push(QuantifierNames {
            index: index.as_ref().map(|index| index.text.clone()),
            element: element.clone(),
        });
        let body = read(self);
        self.scopes.quantifiers.pop();
        Some((array?, element, body?))
    }

    pub(super) fn quantified(&mut self, quantified: &Quantified) -> Option<Term> {
        let (array, element, body) =
            self.for_element(&quantified.walk, |resolver| resolver.flag(&quantified.body))?;
        let condition = Condition::Quantify {
            quantifier: if quantified.all {
                Quantifier::All
            } else {
                Quantifier::Any
            },
            element,
            array,
            body,
        };
        Some(condition.into())
    }

    /// Of an array, or of `VALUE for x in ARRAY if CONDITION`.
    pub(super) fn aggregate(
        &mut self,
        statistic: Statistic,
        of: &Expr,
        span: Span,
    ) -> Option<Term> {
        let (array, element, (value, condition)) = match (&of.shape, statistic) {
            (Shape::Generator(generator), _) => self.for_element(&generator.walk, |resolver| {
                let value = match statistic {
                    Statistic::Count => resolver.counted(&generator.value),
                    _ => resolver.number(&generator.value),
                };
                let condition = generator.condition.as_ref().map(|it| resolver.flag(it));
                value.zip(condition.map_or(Some(None), |it| it.map(Some)))
            })?,
            (_, Statistic::Extreme(which)) => return Some(Term::Extreme(which, self.array(of)?)),
            _ => {
                let element: Arc<str> = "[each]".into();
                let value = field(Root::Element(element.clone()), Vec::new(), &of.to_string());
                (self.array(of)?, element, (value, None))
            }
        };
        Some(Term::Aggregate(Arc::new(Aggregate {
            text: excerpt(span, self.text),
            statistic,
            element,
            array,
            value,
            condition,
        })))
    }

    /// A count reads no value, so a condition in its place would be passed over unnoticed.
    fn counted(&mut self, value: &Expr) -> Option<Term> {
        if value
            .as_name()
            .is_none_or(|it| self.scopes.local(&it.text).is_none())
        {
            let error = SpecError::new(value.span, "`count` counts the elements themselves");
            return self
                .fail(error.help("write it as in `count(r for r in scan.ranges if r < 1)`"));
        }
        Some(Scalar::Int(1).into())
    }

    pub(super) fn filter(&mut self, condition: &Expr) -> Option<Step> {
        // No name of the user's has a bracket in it.
        let element: Arc<str> = format!("[{}]", self.scopes.filters.len()).into();
        self.scopes.filters.push(Filter {
            element: element.clone(),
            wants_field: true,
        });
        let condition = self.flag(condition);
        self.scopes.filters.pop();
        Some(Step::Filter {
            element,
            condition: condition?,
        })
    }

    fn flag(&mut self, expr: &Expr) -> Option<Term> {
        let formula = self.condition(expr)?;
        self.require_term(super::Meaning::Condition(formula), expr.span)
    }
}
