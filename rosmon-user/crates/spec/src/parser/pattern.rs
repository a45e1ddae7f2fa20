//! Rules in plain words, each read as the formula that it stands for.

use std::time::Duration;

use super::{Names, Parsed, Parser};
use crate::lexer::{Token, span_of};
use crate::syntax::{Binding, Expr, Infix, Prefix, Shape};
use crate::{Bounds, Connective, FutureOperator, PastOperator, Span, UntilOperator};

const FORMS: &str = "write `never A`, `always A`, `if A then B within 1s`, `B only after A` or \
                     `B within 1s`, with `after A,` or `until A,` in front to narrow it";

/// Parses all of `tokens`, which follow what stands at `after`.
pub fn pattern(tokens: &[Token], after: Span, names: &dyn Names) -> Parsed<Expr> {
    let mut parser = Parser::new(tokens, after, names)?;
    let scope = Scope {
        span: span_of(tokens),
        after: parser.clause("after")?,
        until: parser.clause("until")?,
    };
    let demand = parser.demand(&scope)?;
    if !parser.rest.is_empty() {
        return Err(parser.expected("the end of the rule").help(FORMS));
    }
    Ok(scope.prefix(
        Prefix::Future(FutureOperator::Always, Bounds::default()),
        demand,
    ))
}

/// When a pattern is in force.
struct Scope {
    /// Of the whole rule.
    span: Span,
    after: Option<Expr>,
    until: Option<Expr>,
}

fn within(upper: Option<Duration>) -> Bounds {
    let lower = Duration::ZERO;
    Bounds { lower, upper }
}

impl Scope {
    fn prefix(&self, operator: Prefix, operand: Expr) -> Expr {
        Expr::new(self.span, Shape::Prefix(operator, operand.into()))
    }

    fn infix(&self, left: Expr, operator: Infix, right: Expr) -> Expr {
        Expr::new(self.span, Shape::Infix(operator, left.into(), right.into()))
    }

    fn connect(&self, left: Expr, connective: Connective, right: Expr) -> Expr {
        self.infix(left, Infix::Connect(connective), right)
    }

    fn once(&self, limit: Option<Duration>, operand: Expr) -> Expr {
        self.prefix(Prefix::Past(PastOperator::Once, within(limit)), operand)
    }

    /// True at the steps that lie within it. `None` if all do.
    fn is_open(&self) -> Option<Expr> {
        let not = |operand| self.prefix(Prefix::Not, operand);
        match (self.after.clone(), self.until.clone()) {
            (None, None) => None,
            (Some(start), None) => Some(self.once(None, start)),
            (None, Some(end)) => Some(not(self.once(None, end))),
            (Some(start), Some(end)) => {
                let opens = self.connect(start, Connective::And, not(end.clone()));
                Some(self.infix(not(end), Infix::Since(Bounds::default()), opens))
            }
        }
    }

    fn demands(&self, trigger: Option<Expr>, demand: Expr) -> Expr {
        let premises = trigger.into_iter().chain(self.is_open());
        match premises.reduce(|one, other| self.connect(one, Connective::And, other)) {
            Some(premise) => self.connect(premise, Connective::Implies, demand),
            None => demand,
        }
    }

    /// What is awaited is no longer owed once the scope has ended.
    fn or_its_end(&self, awaited: Expr) -> Expr {
        match self.until.clone() {
            Some(end) => self.connect(awaited, Connective::Or, end),
            None => awaited,
        }
    }

    fn soon(&self, limit: Duration, awaited: Expr) -> Expr {
        let eventually = Prefix::Future(FutureOperator::Eventually, within(Some(limit)));
        self.prefix(eventually, self.or_its_end(awaited))
    }

    fn within_its_start(&self, limit: Duration, awaited: Expr) -> Expr {
        let (premise, demand) = match self.after.clone() {
            Some(start) => (start, self.soon(limit, awaited)),
            None => (
                Expr::new(self.span, Shape::Uptime(limit)),
                self.once(None, self.or_its_end(awaited)),
            ),
        };
        self.connect(premise, Connective::Implies, demand)
    }
}

impl Parser<'_> {
    /// Where it could be either, a name of the user's wins.
    fn eat_opening(&mut self, keyword: &str) -> bool {
        let is_name = self
            .rest
            .first()
            .is_some_and(|it| self.names.is_taken(&it.text));
        !is_name && self.eat_keyword(keyword)
    }

    fn condition(&mut self) -> Parsed<Expr> {
        self.above(Binding::Always)
    }

    fn clause(&mut self, keyword: &str) -> Parsed<Option<Expr>> {
        let condition = self.eat_opening(keyword).then(|| self.condition());
        let condition = condition.transpose()?;
        self.eat(",");
        Ok(condition)
    }

    fn limit(&mut self) -> Parsed<Option<Duration>> {
        self.eat_keyword("within")
            .then(|| self.duration())
            .transpose()
    }

    fn demand(&mut self, scope: &Scope) -> Parsed<Expr> {
        if self.eat_opening("always") {
            return Ok(scope.demands(None, self.condition()?));
        }
        if self.eat_opening("never") {
            return Ok(scope.demands(None, scope.prefix(Prefix::Not, self.condition()?)));
        }
        if self.eat_opening("if") {
            return self.response(scope);
        }
        let subject = self.condition()?;
        if let Some(limit) = self.limit()? {
            return Ok(scope.within_its_start(limit, subject));
        }
        if !(self.eat_keyword("only") && self.eat_keyword("after")) {
            return Err(self.expected("`within` or `only after`").help(FORMS));
        }
        let earlier = self.condition()?;
        Ok(scope.demands(Some(subject), scope.once(self.limit()?, earlier)))
    }

    /// What follows `if`.
    fn response(&mut self, scope: &Scope) -> Parsed<Expr> {
        let trigger = self.condition()?;
        self.eat(",");
        if !self.eat_keyword("then") {
            return Err(self.expected("`then`").help(FORMS));
        }
        let is_forbidden = self.eat_opening("never");
        let (response, limit) = (self.condition()?, self.limit()?);
        let demand = match (is_forbidden, limit) {
            (true, _) => {
                let (absent, bounds) = (scope.prefix(Prefix::Not, response), within(limit));
                match scope.until.clone() {
                    Some(end) => {
                        scope.infix(absent, Infix::Until(UntilOperator::WeakUntil, bounds), end)
                    }
                    None => scope.prefix(Prefix::Future(FutureOperator::Always, bounds), absent),
                }
            }
            (false, Some(limit)) => scope.soon(limit, response),
            (false, None) => response,
        };
        Ok(scope.demands(Some(trigger), demand))
    }
}
