//! Rigid transforms.

use rosmon_spec::TransformPart;
use serde::{Deserialize, Serialize};

type Vector = [f64; 3];

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Pose {
    translation: Vector,
    /// The x, y and z of a quaternion of length 1, and its w.
    rotation: (Vector, f64),
}

fn cross(a: Vector, b: Vector) -> Vector {
    [(1, 2), (2, 0), (0, 1)].map(|(one, other)| a[one] * b[other] - a[other] * b[one])
}

fn rotate((axis, w): (Vector, f64), point: Vector) -> Vector {
    let turn = cross(axis, point).map(|it| 2.0 * it);
    let twist = cross(axis, turn);
    [0, 1, 2].map(|it| point[it] + w * turn[it] + twist[it])
}

impl Pose {
    pub const IDENTITY: Self = Self {
        translation: [0.0; 3],
        rotation: ([0.0; 3], 1.0),
    };

    /// From a translation and then a quaternion, which gives NaN if it is all zeros.
    pub fn new([x, y, z, i, j, k, w]: [f64; 7]) -> Self {
        let length = (i * i + j * j + k * k + w * w).sqrt();
        Self {
            translation: [x, y, z],
            rotation: ([i, j, k].map(|it| it / length), w / length),
        }
    }

    /// The pose in this one's parent of what has the pose `inner` in this.
    pub fn of(self, inner: Self) -> Self {
        let ((a, v), (b, w)) = (self.rotation, inner.rotation);
        let (moved, across) = (rotate(self.rotation, inner.translation), cross(a, b));
        let along: f64 = (0..3).map(|it| a[it] * b[it]).sum();
        Self {
            translation: [0, 1, 2].map(|it| self.translation[it] + moved[it]),
            rotation: (
                [0, 1, 2].map(|it| v * b[it] + w * a[it] + across[it]),
                v * w - along,
            ),
        }
    }

    pub fn inverse(self) -> Self {
        let rotation = (self.rotation.0.map(|it| -it), self.rotation.1);
        Self {
            translation: rotate(rotation, self.translation).map(|it| -it),
            rotation,
        }
    }

    /// Of the two quaternions for its rotation, it gives the one whose w is not negative.
    pub fn part(&self, part: TransformPart) -> f64 {
        let ([x, y, z], w) = self.rotation;
        // Adding zero drops the sign of -0.
        0.0 + match part {
            TransformPart::Translation(axis) => self.translation[axis],
            TransformPart::Rotation(axis) => [x, y, z, w][axis] * w.signum(),
            TransformPart::Age => f64::NAN,
        }
    }
}
