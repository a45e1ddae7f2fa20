//! What each round measured, and its printing.

/// Named series, in the order of their first figures.
#[derive(Default)]
pub struct Figures(Vec<(String, Vec<f64>)>);

pub fn percentile(values: &[f64], share: f64) -> f64 {
    let mut sorted = values.to_vec();
    sorted.sort_by(f64::total_cmp);
    sorted[((sorted.len() - 1) as f64 * share).round() as usize]
}

/// To three significant digits, or more before the point.
fn show(value: f64) -> String {
    let decimals = (2.0 - value.abs().max(1e-4).log10().floor()).max(0.0) as usize;
    format!("{value:.decimals$}")
}

impl Figures {
    pub fn add(&mut self, name: impl Into<String>, value: f64) {
        let name = name.into();
        match self.0.iter_mut().find(|(own, _)| *own == name) {
            Some((_, values)) => values.push(value),
            None => self.0.push((name, vec![value])),
        }
    }

    pub fn print(&self, title: &str) {
        println!("\n{title}");
        for (name, values) in &self.0 {
            let [least, median, most] =
                [0.0, 0.5, 1.0].map(|share| show(percentile(values, share)));
            println!("  {name:<62} {median:>9}  ({least} to {most})");
        }
    }
}

/// So that nobody always runs first.
pub fn in_turn<T, const N: usize>(mut contenders: [T; N], round: usize) -> [T; N] {
    contenders.rotate_left(round % N);
    contenders
}
