//! What each round measured, and its printing.

use std::collections::BTreeMap;

use crate::builds::Builds;

/// Named series, in the order of their first figures, for each build.
pub struct Figures<'a> {
    builds: &'a Builds,
    series: Vec<(String, BTreeMap<usize, Vec<f64>>)>,
}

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

impl<'a> Figures<'a> {
    pub fn of(builds: &'a Builds) -> Self {
        Self {
            builds,
            series: Vec::new(),
        }
    }

    pub fn add(&mut self, name: impl Into<String>, value: f64) {
        let name = name.into();
        let known = self.series.iter().position(|(own, _)| *own == name);
        let index = known.unwrap_or_else(|| {
            self.series.push((name, BTreeMap::new()));
            self.series.len() - 1
        });
        self.series[index]
            .1
            .entry(self.builds.current())
            .or_default()
            .push(value);
    }

    pub fn print(&self, title: &str) {
        println!("\n{title}");
        let column = |values: &Vec<f64>| {
            let [least, median, most] =
                [0.0, 0.5, 1.0].map(|share| show(percentile(values, share)));
            format!(" {median:>9}  {:<22}", format!("({least} to {most})"))
        };
        for (name, builds) in &self.series {
            let columns: String = builds.values().map(column).collect();
            println!("  {name:<62}{}", columns.trim_end());
        }
    }
}

/// So that nobody always runs first.
pub fn in_turn<T, const N: usize>(mut contenders: [T; N], round: usize) -> [T; N] {
    contenders.rotate_left(round % N);
    contenders
}
