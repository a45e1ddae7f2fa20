//! The values that a field took, and the limits that follow from them.

/// More nodes than this rarely share a topic.
const MAX_SENDERS: usize = 16;
/// Fewer messages say too little about a range.
const MIN_MESSAGES: u64 = 10;
/// The length from which an array of small integers is taken for raw bytes.
const MIN_BLOB: u64 = 256;
/// Below this, an `f64` holds every integer.
const EXACT: f64 = 9e15;

/// The least and the greatest of some finite numbers.
type Extent = [f64; 2];

fn widened(extent: Option<Extent>, [least, most]: Extent) -> Extent {
    extent.map_or([least, most], |[low, high]| {
        [low.min(least), high.max(most)]
    })
}

/// One numeric field, or that field of all an array's elements.
#[derive(Default)]
pub struct Values {
    seen: Option<Extent>,
    in_message: Option<Extent>,
    /// Each sender's latest message.
    latest: Vec<(u64, Extent)>,
    /// For each end of a message's extent, whether it ever fell, and whether it ever rose.
    moves: [[bool; 2]; 2],
    messages: u64,
    values: u64,
    pub has_non_finite: bool,
    has_fractions: bool,
}

pub struct Bounds {
    pub seen: Extent,
    pub least: String,
    pub most: String,
}

impl Values {
    pub fn take(&mut self, value: f64, is_integer: bool) {
        if value.is_finite() {
            self.in_message = Some(widened(self.in_message, [value; 2]));
        } else {
            self.has_non_finite = true;
        }
        self.has_fractions |= !is_integer;
        self.values += 1;
    }

    /// Of the message that is being read, if it had just one.
    pub fn present(&self) -> Option<f64> {
        let [least, most] = self.in_message?;
        (least == most).then_some(least)
    }

    pub fn greatest(&self) -> Option<f64> {
        self.seen.map(|[_, most]| most)
    }

    pub fn end_message(&mut self, sender: u64) {
        let Some(extent) = self.in_message.take() else {
            return;
        };
        self.messages += 1;
        self.seen = Some(widened(self.seen, extent));
        if let Some(position) = self.latest.iter().position(|(own, _)| *own == sender) {
            let (_, before) = self.latest.remove(position);
            for (end, [fell, rose]) in self.moves.iter_mut().enumerate() {
                *fell |= extent[end] < before[end];
                *rose |= extent[end] > before[end];
            }
        }
        self.latest.insert(0, (sender, extent));
        self.latest.truncate(MAX_SENDERS);
    }

    /// The error says why it gets none.
    pub fn bounds(&self, margin: f64) -> Result<Bounds, &'static str> {
        let seen @ [least, most] = self.seen.ok_or("it was never finite")?;
        if self.messages < MIN_MESSAGES {
            return Err("too few messages had it");
        } else if self.moves.contains(&[false, true]) {
            return Err("it only ever rose, as a counter does");
        } else if self.moves.contains(&[true, false]) {
            return Err("it only ever fell");
        } else if self.is_bytes() {
            return Err("it looks like raw bytes");
        }
        let size = (most - least).max(least.abs()).max(most.abs());
        let limit = |value: f64| self.rounded_up(value + margin * size, size);
        let limits = limit(-least).zip(limit(most));
        let (low, high) = limits.ok_or("its values are too large")?;
        Ok(Bounds {
            seen,
            least: number_text(-low),
            most: number_text(high),
        })
    }

    /// A rule on pixels would say nothing, and have every image copied whole.
    fn is_bytes(&self) -> bool {
        let fits = |[least, most]: Extent| least >= -128.0 && most <= 255.0;
        !self.has_fractions
            && self.values / self.messages >= MIN_BLOB
            && self.seen.is_some_and(fits)
    }

    /// To three digits of `size`, and to a whole number for an integer field.
    fn rounded_up(&self, value: f64, size: f64) -> Option<f64> {
        let value = if value.abs() > EXACT {
            value.next_up()
        } else {
            value
        };
        let finest = if self.has_fractions { -300 } else { 0 };
        let exponent = (size.max(value.abs()).log10().floor() - 2.0).max(finest.into());
        let near = (value / 10_f64.powf(exponent)).floor();
        let candidates =
            (0..3).filter_map(|up| format!("{}e{exponent}", near + f64::from(up)).parse().ok());
        candidates
            .filter(|it: &f64| it.is_finite())
            .find(|it| *it >= value)
    }
}

/// Rounded to that many digits.
pub fn significant(value: f64, digits: usize) -> f64 {
    format!("{value:.0$e}", digits - 1).parse().unwrap_or(value)
}

/// As short as it can be, and read back as the same number.
pub fn number_text(value: f64) -> String {
    // Adding zero drops the sign of -0.
    format!("{:?}", value + 0.0)
        .trim_end_matches(".0")
        .to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn limits(values: &[f64], margin: f64) -> Result<(String, String), &'static str> {
        let mut field = Values::default();
        for value in values.iter().cycle().take(20) {
            field.take(*value, value.fract() == 0.0);
            field.end_message(0);
        }
        field.bounds(margin).map(|it| (it.least, it.most))
    }

    #[test]
    fn limits_are_round_numbers_a_margin_away() {
        for (values, least, most) in [
            (&[0.0, 0.8][..], "-0.2", "1"),
            (&[-0.5, 0.5], "-0.75", "0.75"),
            (&[9.81], "7.35", "12.3"),
            (&[0.0], "0", "0"),
            (&[1.0, 3.0], "0", "4"),
        ] {
            assert_eq!(limits(values, 0.25), Ok((least.into(), most.into())));
        }
        assert!(limits(&[f64::MAX, 0.0], 0.25).is_err());
    }

    #[test]
    fn limits_hold_what_was_seen_at_any_magnitude() {
        let mut random = fastrand::Rng::with_seed(4);
        for _ in 0..5000 {
            let values = [(); 2].map(|()| f64::from_bits(random.u64(..)) / 8.0);
            if values.iter().all(|it| it.is_finite()) {
                let (least, most) = limits(&values, [0.0, 0.25][random.usize(..2)]).unwrap();
                let range = least.parse::<f64>().unwrap()..=most.parse().unwrap();
                assert!(
                    values.iter().all(|it| range.contains(it)),
                    "{values:?} {range:?}"
                );
            }
        }
    }
}
