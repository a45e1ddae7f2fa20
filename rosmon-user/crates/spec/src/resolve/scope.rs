//! The names that quantifiers and filters bring with them.

use std::sync::Arc;

use super::Resolver;
use crate::syntax::{Expr, Quantified};
use crate::{Condition, Quantifier, SpecError, Step, Term};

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
    pub(super) fn quantified(&mut self, quantified: &Quantified) -> Option<Term> {
        let Quantified { index, element, .. } = quantified;
        let array = self.array(&quantified.array);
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
        let body = self.flag(&quantified.body);
        self.scopes.quantifiers.pop();
        let condition = Condition::Quantify {
            quantifier: if quantified.all {
                Quantifier::All
            } else {
                Quantifier::Any
            },
            element,
            array: array?,
            body: body?,
        };
        Some(condition.into())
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
