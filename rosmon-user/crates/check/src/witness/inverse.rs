//! Arguments for which a function gives about the value that is wanted.

use rosmon_spec::{Aggregate, Math, Polygon, Prepared, Scalar, Statistic, Term, TextPattern};

use super::draft::{Draft, ZERO, as_index};
use super::near::tidy;

/// The first arguments. `second` is the value that the second already has.
fn inverse(math: Math, value: f64, second: f64) -> Vec<f64> {
    let (sine, cosine) = (value / 2.0).sin_cos();
    vec![match math {
        Math::Roll => return vec![sine, 0.0, 0.0, cosine],
        Math::Pitch => return vec![0.0, sine, 0.0, cosine],
        Math::Yaw => return vec![0.0, 0.0, sine, cosine],
        Math::Atan2 => return vec![value.sin(), value.cos()],
        Math::Sqrt => value * value.abs(),
        Math::Sin => value.asin(),
        Math::Cos => value.acos(),
        Math::Tan => value.atan(),
        Math::Asin => value.sin(),
        Math::Acos => value.cos(),
        Math::Atan => value.tan(),
        Math::Exp => value.ln(),
        Math::Log => value.exp(),
        Math::Pow => value.powf(second.recip()),
        Math::AngleDiff => value + second,
        Math::Floor | Math::Ceil | Math::Round | Math::Sign | Math::Clamp => value,
    }]
}

/// A point on the same side of the edge as `depth` is.
fn point_at(polygon: &Polygon, depth: f64) -> Option<[f64; 2]> {
    let corners = polygon.corners();
    if depth <= 0.0 {
        let [x, y] = corners.iter().min_by(|a, b| a[0].total_cmp(&b[0]))?;
        return Some([x + depth, *y]);
    }
    let centre =
        |three: &[[f64; 2]]| [0, 1].map(|axis| three.iter().map(|it| it[axis] / 3.0).sum());
    let mut centres = corners.windows(3).map(centre);
    centres.find(|it| polygon.depth(*it) > 0.0)
}

/// Most patterns are words with bars between them.
fn text_for(pattern: &TextPattern, is_found: bool) -> Option<Vec<u8>> {
    let words = pattern.as_str().split(['|', '(', ')']);
    let words = words.map(|it| {
        it.replace("\\d", "0")
            .replace(|it| "^$*+?\\".contains(it), "")
    });
    let mut texts = [String::new()].into_iter().chain(words).map(Vec::from);
    texts.find(|it| pattern.is_found_in(it) == is_found)
}

impl Draft<'_> {
    fn force_each(&mut self, arguments: &[Term], values: &[f64]) -> bool {
        let mut pairs = arguments.iter().zip(values);
        pairs.all(|(argument, value)| value.is_finite() && self.force(argument, &tidy(*value)))
    }

    pub fn force_math(&mut self, math: Math, arguments: &[Term], target: f64) -> bool {
        let second = match (math, arguments) {
            (Math::Pow | Math::AngleDiff, [_, second]) => self.number(second, 1),
            _ => None,
        };
        self.force_each(
            arguments,
            &inverse(math, target, second.unwrap_or_default()),
        )
    }

    pub fn force_prepared(
        &mut self,
        function: &Prepared,
        arguments: &[Term],
        target: &Scalar,
    ) -> bool {
        match (function, target) {
            (Prepared::Depth(polygon), _) => (target.as_number())
                .and_then(|depth| point_at(polygon, depth))
                .is_some_and(|point| self.force_each(arguments, &point)),
            (Prepared::Matches(pattern), Scalar::Bool(is_found)) => text_for(pattern, *is_found)
                .map(Scalar::Text)
                .is_some_and(|text| arguments.iter().all(|it| self.force(it, &text))),
            (Prepared::Matches(_), _) => false,
        }
    }

    pub fn force_aggregate(&mut self, aggregate: &Aggregate, target: f64) -> bool {
        let values = match (aggregate.statistic, as_index(&tidy(target))) {
            (Statistic::Count, Some(count)) => vec![None; count],
            (Statistic::Count, None) => return false,
            (Statistic::Deviation, _) => vec![Some(ZERO), Some(tidy(2.0 * target))],
            _ => vec![Some(tidy(target))],
        };
        let Some(place) = self.place(&aggregate.array) else {
            return false;
        };
        let mut positions = self.positions(&place);
        let mut taken = Vec::new();
        values.iter().all(|value| {
            let grant = |draft: &mut Self| {
                (value.iter()).all(|it| draft.force(&aggregate.value, it))
                    && (aggregate.condition.iter()).all(|it| draft.solve_for(it, true))
            };
            let index = positions.find(|index| {
                !taken.contains(index)
                    && self.attempt(|draft| draft.within(&aggregate.element, &place, *index, grant))
            });
            taken.extend(index);
            index.is_some()
        })
    }
}
