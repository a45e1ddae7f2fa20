//! From a seed to a case.

use fastrand::Rng;

use crate::case::{
    CLOCK, Case, Cuts, MS, Micros, Overflow, Protocol, SUBSCRIBERS, Step, Subscription, Topic,
    Transport,
};
use crate::rules::{FORBIDDEN, Kind, Rule, TRIGGER};

struct Generator {
    random: Rng,
    steps: Vec<(Micros, Step)>,
    end: Micros,
    always_repeats: bool,
}

pub fn case(seed: u64) -> Case {
    generate(seed, false)
}

/// No message is numbered, so the links' copies are hard to tell from new messages.
pub fn repeating_case(seed: u64) -> Case {
    generate(seed, true)
}

/// Its samples have sequence numbers, so it does not matter whether they repeat. It has no master.
pub fn rtps_case(seed: u64) -> Case {
    let mut case = generate(seed, false);
    case.protocol = Protocol::Rtps;
    case.steps.retain(|(_, step)| *step != Step::RestartMaster);
    for topic in &mut case.topics {
        (topic.repeats, topic.omits_latching) = (false, false);
    }
    case
}

fn generate(seed: u64, always_repeats: bool) -> Case {
    let mut random = Rng::with_seed(seed);
    let end = random.i64(4000..7000) * MS;
    let mut generator = Generator {
        random,
        steps: Vec::new(),
        end,
        always_repeats,
    };
    let attach = match generator.one_in(4) {
        true => 0,
        false => generator.span(0, 1500),
    };
    let topics = [generator.topic(), generator.topic()];
    (0..topics.len()).for_each(|topic| generator.add_nodes(topic));
    generator.add_upsets(attach, &topics);
    let mut moments: Vec<_> = generator.steps.iter().map(|(at, _)| *at).collect();
    moments.retain(|_| generator.one_in(6));
    moments.push(attach);
    for (index, topic) in topics.iter().enumerate() {
        generator.add_messages(index, topic, &moments);
    }
    let simulates_time = generator.one_in(8);
    if simulates_time {
        generator.add_clock();
    }
    generator.steps.retain(|(at, _)| *at < end);
    generator.steps.sort_by_key(|(at, _)| *at);
    let clock = Topic {
        is_clock: true,
        ..Topic::default()
    };
    Case {
        protocol: Protocol::Tcpros,
        rules: generator.rules(&topics),
        latency: generator.span(1, 40),
        steps: generator.steps,
        topics: [topics[0], topics[1], clock],
        simulates_time,
        attach,
        end,
    }
}

impl Generator {
    fn one_in(&mut self, odds: u32) -> bool {
        self.random.u32(..odds) == 0
    }

    fn span(&mut self, least_ms: i64, most_ms: i64) -> Micros {
        self.random.i64(least_ms..=most_ms) * MS
    }

    fn after(&mut self, time: Micros) -> Micros {
        time + self.span(1, ((self.end - time) / MS).max(1))
    }

    fn topic(&mut self) -> Topic {
        Topic {
            size: match self.random.u32(..40) {
                0 => self.random.usize(16_300..20_000),
                1..=3 => self.random.usize(1000..3000),
                _ => self.random.usize(..40),
            },
            is_latched: self.one_in(3),
            omits_latching: self.one_in(4),
            is_stamped: self.one_in(3),
            repeats: self.one_in(6) || self.always_repeats,
            is_clock: false,
        }
    }

    fn transport(&mut self) -> Transport {
        Transport {
            lag: match self.random.u32(..4) {
                0 => self.span(10, 80),
                1 => self.span(1, 10),
                _ => 0,
            },
            cuts: match self.random.u32(..4) {
                0 => Cuts::Random(self.random.u64(..)),
                1 => Cuts::Ethernet,
                _ => Cuts::AtWrites,
            },
            is_unruly: self.one_in(8),
            has_short_queue: self.one_in(3),
        }
    }

    fn rules(&mut self, topics: &[Topic; 2]) -> Vec<Rule> {
        let all = (0..topics.len()).flat_map(|topic| Kind::ALL.map(|kind| Rule { kind, topic }));
        let mut rules: Vec<_> = all
            .filter(|rule| !(rule.kind == Kind::Numbered && topics[rule.topic].repeats))
            .collect();
        self.random.shuffle(&mut rules);
        rules.truncate(self.random.usize(1..=4));
        rules
    }

    fn add_nodes(&mut self, topic: usize) {
        let start = self.span(1, 300);
        self.steps.push((start, Step::Advertise(topic)));
        if self.one_in(5) {
            let at = self.after(start);
            let end = [Step::Exit, Step::Crash][self.random.usize(..2)](topic);
            let again = at + self.span(20, 1500);
            self.steps
                .extend([(at, end), (again, Step::Advertise(topic))]);
        }
        for node in 0..self.random.usize(1..=SUBSCRIBERS) {
            let subscription = Subscription { node, topic };
            let at = match node > 0 && self.one_in(2) {
                true => self.after(0),
                false => self.span(1, 300),
            };
            let transport = self.transport();
            self.steps
                .push((at, Step::Subscribe(subscription, transport)));
            if self.one_in(6) {
                let at = self.after(at);
                self.steps.push((at, Step::Unsubscribe(subscription)));
            }
            if self.one_in(10) {
                let stall = (self.after(at), self.span(100, 3000));
                self.steps
                    .push((stall.0, Step::Stall(subscription, stall.1)));
            }
        }
    }

    fn add_upsets(&mut self, attach: Micros, topics: &[Topic; 2]) {
        while self.one_in(4) {
            let overflow = (!self.one_in(4)).then(|| Overflow {
                room: self.random.usize(..20),
                is_told_early: self.one_in(3),
            });
            let pause = (
                self.after(attach),
                Step::Pause(self.span(5, 1500), overflow),
            );
            self.steps.push(pause);
        }
        while self.one_in(5) {
            let reload = (self.after(attach), Step::Reload(self.rules(topics)));
            self.steps.push(reload);
        }
        if self.one_in(10) {
            let at = self.after(400 * MS);
            self.steps.push((at, Step::RestartMaster));
        }
        if self.one_in(10) {
            let sign = if self.one_in(2) { 1 } else { -1 };
            let step = (self.after(attach), sign * self.span(200, 100_000));
            self.steps.push((step.0, Step::ShiftClock(step.1)));
        }
    }

    /// It may run fast or slow, pause, jump back, and stop for good.
    fn add_clock(&mut self) {
        let mut at = self.span(1, 600);
        self.steps.push((at, Step::Advertise(CLOCK)));
        for node in 0..self.random.usize(1..=2) {
            let subscription = Subscription { node, topic: CLOCK };
            let subscribe = Step::Subscribe(subscription, self.transport());
            self.steps.push((MS, subscribe));
        }
        let (mut told, step) = (100_000 * MS, self.span(25, 90));
        while at < self.end {
            match self.random.u32(..300) {
                0 => return self.steps.push((at + MS, Step::Crash(CLOCK))),
                1 => return,
                2..=4 => at += self.span(200, 2000),
                5 | 6 => told -= self.span(500, 5000),
                _ => {}
            }
            (at, told) = (at + 60 * MS, told + step);
            self.steps.push((at, Step::Tick(told)));
        }
    }

    /// A steady beat with silences, and bursts around the `moments`, where races are.
    fn add_messages(&mut self, index: usize, topic: &Topic, moments: &[Micros]) {
        let (mut times, mut at) = (Vec::new(), self.span(1, 400));
        let (period, has_silences) = (self.span(100, 250), self.one_in(3));
        while at < self.end {
            times.push(at);
            at += period;
            if has_silences && self.one_in(8) {
                at += self.span(300, 2800);
            }
        }
        for moment in moments {
            if self.one_in(if topic.size > 10_000 { 6 } else { 2 }) {
                let (start, period) = (moment - self.span(0, 40), self.span(3, 10));
                times.extend((0..self.random.i64(2..20)).map(|count| start + count * period));
            }
        }
        let is_faulty = self.one_in(2);
        for at in times.into_iter().filter(|at| *at > 0) {
            let x = match self.random.u32(..20) {
                0 if is_faulty => FORBIDDEN,
                1..=3 => TRIGGER,
                _ => 0,
            };
            let skips = is_faulty && self.one_in(25);
            let topic = index;
            self.steps.push((at, Step::Publish { topic, x, skips }));
        }
    }
}
