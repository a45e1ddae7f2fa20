//! Fewer steps that draw the same picture.

use std::sync::Arc;

use rosmon_engine::Gauge;
use rosmon_event::Value;

use super::step::{Step, StepKind};

/// So many stay as they are at each end.
const UNTOUCHED: usize = 25;
/// Of the steps at which a blind spell begins or ends, the latest.
const MAX_EDGES: usize = 24;

/// Of the first of `steps`. An age is highest just before the next step.
fn height(steps: &[Arc<Step>], index: usize, gauge: &Gauge) -> Option<f64> {
    let value = match steps[0].values.get(index)?.as_ref()?.as_value() {
        Value::Bool(flag) => flag.into(),
        Value::Int(whole) => whole as f64,
        Value::Float(float) => float,
        Value::Float32(float) => float.into(),
        Value::Nanos(nanos) => nanos as f64 / 1e9,
        Value::Text(_) | Value::Unknown(_) => return None,
    };
    let climbs = gauge.is_age && steps[1].number <= steps[0].number + 1;
    let climb = climbs.then(|| steps[1].time.since(steps[0].time).as_secs_f64());
    Some(value + climb.unwrap_or_default()).filter(|it| it.is_finite())
}

/// Once more than `most` steps follow the first `settled`, only those stay that hold a gauge's
/// extreme in their stretch of time.
pub fn thin(steps: &mut Vec<Arc<Step>>, settled: usize, most: usize, gauges: &[Gauge]) {
    if steps.len() <= settled + most {
        return;
    }
    let middle = Vec::from_iter(settled + UNTOUCHED..steps.len() - UNTOUCHED);
    let mut stays = vec![true; steps.len()];
    middle.iter().for_each(|&at| stays[at] = false);
    let is_edge = |at: &&usize| matches!(steps[**at].kind, StepKind::Blind(_) | StepKind::Sighted);
    (middle.iter().rev().filter(is_edge).take(MAX_EDGES)).for_each(|&at| stays[at] = true);

    let stretches = (most / (3 + 6 * gauges.len())).max(1);
    let elapsed = |at: usize| steps[at].time.since(steps[settled].time).as_nanos();
    let stretch = |at: &usize| elapsed(*at) * stretches as u128 / (elapsed(steps.len() - 1) + 1);
    for some in middle.chunk_by(|one, next| stretch(one) == stretch(next)) {
        for (index, gauge) in gauges.iter().enumerate() {
            let heights =
                || (some.iter()).filter_map(|&at| Some((height(&steps[at..], index, gauge)?, at)));
            let order = |one: &(f64, usize), other: &(f64, usize)| one.0.total_cmp(&other.0);
            for (_, at) in heights()
                .min_by(order)
                .into_iter()
                .chain(heights().max_by(order))
            {
                stays[at] = true;
                stays[at + 1] |= gauge.is_age;
            }
        }
    }
    let mut stays = stays.into_iter();
    steps.retain(|_| stays.next().unwrap_or(true));
}

#[test]
fn a_long_series_stays_short_and_keeps_its_ends_and_each_gauges_extremes() {
    use rosmon_event::Time;
    use rosmon_spec::Scalar;

    let mut random = fastrand::Rng::with_seed(1);
    for width in [1, 2, 8] {
        let gauge = Gauge {
            name: String::new(),
            limits: Vec::new(),
            scale: 0,
            is_age: false,
        };
        let (gauges, mut steps) = (vec![gauge; width], Vec::new());
        let all = Vec::from_iter((0..20_000).map(|number| {
            Arc::new(Step {
                number,
                time: Time::from_nanos(number as i64 * 1000),
                kind: StepKind::Clock,
                values: (0..width)
                    .map(|_| Some(Scalar::Float(random.f64())))
                    .collect(),
            })
        }));
        for step in &all {
            steps.push(Arc::clone(step));
            thin(&mut steps, 10, 200, &gauges);
            assert!(steps.len() <= 210);
        }
        let extremes = |steps: &[Arc<Step>], index: usize| {
            let mut values = Vec::from_iter(steps.iter().map(|it| {
                it.values[index]
                    .clone()
                    .unwrap()
                    .to_string()
                    .parse::<f64>()
                    .unwrap()
            }));
            values.sort_by(f64::total_cmp);
            (values[0], values[values.len() - 1])
        };
        (0..width).for_each(|it| assert_eq!(extremes(&steps, it), extremes(&all, it)));
        assert_eq!(
            (steps[30].number, steps[steps.len() - 20].number),
            (30, 19_980)
        );
    }
}
