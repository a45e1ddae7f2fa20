//! A geofence.

use serde::Serialize;

pub const MAX_CORNERS: usize = 200;
/// A point this near to an edge is on it, whatever the rounding.
const ON_THE_EDGE: f64 = 1e-9;

type Point = [f64; 2];

/// It has an area, and its edges do not cross.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Polygon(Vec<Point>);

/// Positive if `point` is to the left of the line from `from` to `to`.
fn side([from, to]: [Point; 2], point: Point) -> f64 {
    (to[0] - from[0]) * (point[1] - from[1]) - (to[1] - from[1]) * (point[0] - from[0])
}

fn squared_distance([from, to]: [Point; 2], point: Point) -> f64 {
    let (along, offset) = (
        [0, 1].map(|it| to[it] - from[it]),
        [0, 1].map(|it| point[it] - from[it]),
    );
    let dot = |a: Point, b: Point| a[0] * b[0] + a[1] * b[1];
    let share = (dot(offset, along) / dot(along, along)).clamp(0.0, 1.0);
    let apart = [0, 1].map(|it| offset[it] - share * along[it]);
    dot(apart, apart)
}

impl Polygon {
    /// The error says what is wrong with it.
    pub fn new(mut corners: Vec<Point>) -> Result<Self, String> {
        corners.dedup();
        if corners.len() > 1 && corners.first() == corners.last() {
            corners.pop();
        }
        if !(3..=MAX_CORNERS).contains(&corners.len()) {
            return Err(format!("a polygon has 3 to {MAX_CORNERS} corners"));
        }
        let polygon = Self(corners);
        let parts = |one: [Point; 2], [from, to]: [Point; 2]| side(one, from) * side(one, to) < 0.0;
        for (first, one) in polygon.edges().enumerate() {
            let mut others = polygon.edges();
            if let Some(other) = others.position(|other| parts(one, other) && parts(other, one)) {
                let (first, other) = (first + 1, other + 1);
                return Err(format!("this polygon's edges {first} and {other} cross"));
            }
        }
        let area: f64 = polygon.edges().map(|edge| side(edge, polygon.0[0])).sum();
        match area.is_normal() {
            true => Ok(polygon),
            false => Err("this polygon has no area".to_owned()),
        }
    }

    pub fn corners(&self) -> &[Point] {
        &self.0
    }

    fn edges(&self) -> impl Iterator<Item = [Point; 2]> {
        let following = self.0.iter().cycle().skip(1);
        self.0.iter().zip(following).map(|(from, to)| [*from, *to])
    }

    /// How far the point is from the nearest edge. It is negative outside.
    pub fn depth(&self, point: Point) -> f64 {
        if !point.iter().all(|it| it.is_finite()) {
            return f64::NAN;
        }
        let (mut nearest, mut is_inside) = (f64::INFINITY, false);
        for edge @ [from, to] in self.edges() {
            nearest = nearest.min(squared_distance(edge, point));
            let (rises, is_level) = (from[1] < to[1], (from[1] > point[1]) != (to[1] > point[1]));
            is_inside ^= is_level && (side(edge, point) > 0.0) == rises;
        }
        match nearest.sqrt() {
            distance if distance < ON_THE_EDGE => 0.0,
            distance if is_inside => distance,
            distance => -distance,
        }
    }
}
