//! The functions from numbers to a number. Outside its domain, each gives NaN.

use std::f64::consts::{PI, TAU};

use serde::Serialize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum Math {
    Sqrt,
    Sin,
    Cos,
    Tan,
    Asin,
    Acos,
    Atan,
    Atan2,
    Exp,
    Log,
    Pow,
    Floor,
    Ceil,
    Round,
    Sign,
    Clamp,
    AngleDiff,
    /// These three are of a quaternion's x, y, z and w, about the fixed axes, as in tf2.
    Roll,
    Pitch,
    Yaw,
}

/// Each with its name and its number of arguments.
const ALL: [(Math, &str, usize); 20] = [
    (Math::Sqrt, "sqrt", 1),
    (Math::Sin, "sin", 1),
    (Math::Cos, "cos", 1),
    (Math::Tan, "tan", 1),
    (Math::Asin, "asin", 1),
    (Math::Acos, "acos", 1),
    (Math::Atan, "atan", 1),
    (Math::Atan2, "atan2", 2),
    (Math::Exp, "exp", 1),
    (Math::Log, "log", 1),
    (Math::Pow, "pow", 2),
    (Math::Floor, "floor", 1),
    (Math::Ceil, "ceil", 1),
    (Math::Round, "round", 1),
    (Math::Sign, "sign", 1),
    (Math::Clamp, "clamp", 3),
    (Math::AngleDiff, "angle_diff", 2),
    (Math::Roll, "roll", 4),
    (Math::Pitch, "pitch", 4),
    (Math::Yaw, "yaw", 4),
];

impl Math {
    pub const MAX_ARGUMENTS: usize = 4;

    pub fn named(name: &str) -> Option<Self> {
        Some(ALL.iter().find(|(_, own, _)| *own == name)?.0)
    }

    pub fn name(self) -> &'static str {
        ALL[self as usize].1
    }

    pub fn arity(self) -> usize {
        ALL[self as usize].2
    }

    pub fn apply(self, arguments: &[f64]) -> f64 {
        if arguments.iter().any(|it| it.is_nan()) {
            return f64::NAN;
        }
        match (self, arguments) {
            (Self::Sqrt, &[x]) => x.sqrt(),
            (Self::Sin, &[x]) => x.sin(),
            (Self::Cos, &[x]) => x.cos(),
            (Self::Tan, &[x]) => x.tan(),
            (Self::Asin, &[x]) => x.asin(),
            (Self::Acos, &[x]) => x.acos(),
            (Self::Atan, &[x]) => x.atan(),
            (Self::Atan2, &[y, x]) => y.atan2(x),
            (Self::Exp, &[x]) => x.exp(),
            (Self::Log, &[x]) if x > 0.0 => x.ln(),
            (Self::Pow, &[x, y]) if x != 0.0 || y >= 0.0 => x.powf(y),
            (Self::Floor, &[x]) => x.floor(),
            (Self::Ceil, &[x]) => x.ceil(),
            (Self::Round, &[x]) => x.round(),
            (Self::Sign, &[0.0]) => 0.0,
            (Self::Sign, &[x]) => x.signum(),
            (Self::Clamp, &[x, low, high]) if low <= high => x.clamp(low, high),
            (Self::AngleDiff, &[a, b]) => wrapped(a - b),
            (Self::Roll | Self::Pitch | Self::Yaw, &[x, y, z, w]) => self.angle([x, y, z, w]),
            _ => f64::NAN,
        }
    }

    /// The quaternion need not have length 1.
    fn angle(self, [x, y, z, w]: [f64; 4]) -> f64 {
        let (xx, yy, zz, ww) = (x * x, y * y, z * z, w * w);
        let norm = xx + yy + zz + ww;
        match self {
            _ if !norm.is_normal() => f64::NAN,
            Self::Roll => (2.0 * (w * x + y * z)).atan2(ww - xx - yy + zz),
            Self::Pitch => (2.0 * (w * y - z * x) / norm).clamp(-1.0, 1.0).asin(),
            _ => (2.0 * (w * z + x * y)).atan2(ww + xx - yy - zz),
        }
    }
}

/// To above -π and at most π. An angle that is there already stays exactly as it is.
fn wrapped(angle: f64) -> f64 {
    match angle % TAU {
        over if over > PI => over - TAU,
        under if under <= -PI => under + TAU,
        within => within,
    }
}

#[test]
fn each_has_its_own_row() {
    for (index, (function, name, _)) in ALL.into_iter().enumerate() {
        assert_eq!(
            (function as usize, Math::named(name)),
            (index, Some(function))
        );
    }
}
