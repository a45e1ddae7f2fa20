//! Transforms, angles, distances and geofences.

use std::sync::Arc;

use super::Resolver;
use super::path::field;
use crate::lexer::excerpt;
use crate::syntax::{Expr, Shape};
use crate::{
    Arithmetic, Comparison, Formula, Frames, Function, Math, Polygon, Prepared, Relation, Root,
    Scalar, Span, SpecError, Term, Variable,
};

const AXES: [&str; 4] = ["x", "y", "z", "w"];
const POLYGON: &str = "list its corners in order, as in `[[0,0], [4,0], [4,3]]`";

/// So that an alert shows it as it was written, and not its parts.
fn named(term: Term, written: &Expr) -> Term {
    Term::Variable(Arc::new(Variable {
        name: written.to_string(),
        term,
        default: None,
        expires: None,
    }))
}

impl Resolver<'_> {
    pub(super) fn transform(&mut self, target: &Expr, source: &Expr, whole: &Expr) -> Option<Term> {
        let mut frame = |expr| {
            let name = self.fixed_string(expr, "map")?;
            Some(name.strip_prefix('/').unwrap_or(&name).to_owned())
        };
        let (target, source) = frame(target).zip(frame(source))?;
        if target == source || target.is_empty() || source.is_empty() {
            let error = SpecError::new(whole.span, "a transform is between two frames");
            return self.fail(error.help("write it as in `tf(\"map\", \"base_link\")`"));
        }
        let root = Root::Transform(Arc::new(Frames { target, source }));
        Some(field(root, Vec::new(), &whole.to_string()))
    }

    pub(super) fn angle(&mut self, angle: Math, rotation: &Expr, whole: &Expr) -> Option<Term> {
        let parts = self.coordinates(rotation, 4)?;
        Some(named(
            Term::Call(Function::Math(angle), parts.into()),
            whole,
        ))
    }

    /// In space, unless a list of two says that it is in the plane.
    pub(super) fn distance(&mut self, one: &Expr, other: &Expr, whole: &Expr) -> Option<Term> {
        let listed = [one, other].map(|it| Some(self.list(it)?.len()));
        let axes = listed.into_iter().flatten().min().unwrap_or(3).clamp(2, 3);
        let (one, other) = self
            .coordinates(one, axes)
            .zip(self.coordinates(other, axes))?;
        let apart =
            |(a, b): (Term, Term)| Term::Calculate(Arithmetic::Subtract, a.into(), b.into());
        let sides = one.into_iter().zip(other).map(apart);
        Some(named(Term::Call(Function::Hypot, sides.collect()), whole))
    }

    /// As a comparison of numbers, so that its margin is the distance to the fence.
    pub(super) fn inside(&mut self, point: &[Expr], polygon: &Expr, span: Span) -> Option<Formula> {
        let point = match point {
            [whole] => self.coordinates(whole, 2),
            both => self.each(both, Self::number),
        };
        let (point, polygon) = point.zip(self.polygon(polygon))?;
        Some(Formula::Compare(Arc::new(Comparison {
            text: excerpt(span, self.text),
            relation: Relation::GreaterOrEqual,
            left: Term::Apply(Arc::new(Prepared::Depth(polygon)), point.into()),
            right: Scalar::Int(0).into(),
        })))
    }

    /// The first so many of a message's x, y, z and w, or a list of just so many.
    fn coordinates(&mut self, expr: &Expr, count: usize) -> Option<Vec<Term>> {
        match self.list(expr) {
            Some(items) if items.len() == count => self.each(&items, Self::number),
            Some(_) => {
                let error = SpecError::new(expr.span, format!("{count} numbers are needed here"));
                self.fail(error.help(format!("list {}", AXES[..count].join(", "))))
            }
            None => {
                let whole = self.term(expr)?;
                let parts = AXES[..count].iter();
                parts
                    .map(|axis| self.member(&whole, axis, expr.span))
                    .collect()
            }
        }
    }

    fn polygon(&mut self, expr: &Expr) -> Option<Polygon> {
        let wrong = |span, why: &str| SpecError::new(span, why).help(POLYGON);
        let Some(items) = self.list(expr) else {
            return self.fail(wrong(expr.span, "a polygon is needed here"));
        };
        let corners = self.each(&items, |resolver, corner| {
            let numbers = match &corner.shape {
                Shape::List(numbers) => resolver.each(numbers, Self::fixed_value)?,
                _ => Vec::new(),
            };
            let finite = |it: &Scalar| it.as_number().filter(|it| it.is_finite());
            let point = numbers.iter().map(finite).collect::<Option<Vec<_>>>();
            (point.and_then(|it| it.try_into().ok()))
                .or_else(|| resolver.fail(wrong(corner.span, "a corner is two finite numbers")))
        })?;
        // Each pair of edges is tried for a crossing.
        self.spend_on_file(corners.len().pow(2) / 64, expr.span)?;
        Polygon::new(corners).map_or_else(|why| self.fail(wrong(expr.span, &why)), Some)
    }
}
