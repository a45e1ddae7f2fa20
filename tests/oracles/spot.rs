//! Untimed future formulas. Spot's monitor of `f` has no edge for a letter once
//! no continuation satisfies `f`, and its monitor of `!f` once all do.

use fastrand::Rng;

use crate::batch::{ATOMS, Formula, Letter, oracle, output, random_letters, replay};

const BATCHES: u64 = 15;
const FORMULAS_IN_A_BATCH: usize = 100;

fn random_formula(random: &mut Rng, depth: u32) -> Formula {
    const UNARY: [(&str, &str); 5] = [("!", "!"), ("o", "X"), ("o", "X"), ("<>", "F"), ("[]", "G")];
    const BINARY: [(&str, &str); 8] = [
        ("and", "&"),
        ("or", "|"),
        ("=>", "->"),
        ("<=>", "<->"),
        ("xor", "xor"),
        ("U", "U"),
        ("W", "W"),
        ("R", "R"),
    ];
    if depth == 0 || random.u8(..8) == 0 {
        let atom = random.choice(ATOMS).unwrap();
        return Formula {
            ours: atom.to_owned(),
            theirs: atom.to_owned(),
        };
    }
    let right = random_formula(random, depth - 1);
    if random.bool() {
        let (ours, theirs) = random.choice(UNARY).unwrap();
        return Formula {
            ours: format!("({ours} {})", right.ours),
            theirs: format!("({theirs} {})", right.theirs),
        };
    }
    let (left, (ours, theirs)) = (
        random_formula(random, depth - 1),
        random.choice(BINARY).unwrap(),
    );
    Formula {
        ours: format!("({} {ours} {})", left.ours, right.ours),
        theirs: format!("({} {theirs} {})", left.theirs, right.theirs),
    }
}

/// A deterministic automaton, read from the HOA format.
#[derive(Default)]
struct Monitor {
    start: usize,
    /// For each of its propositions, the place in a letter.
    atoms: Vec<usize>,
    /// For each state, the label and target of each edge.
    edges: Vec<Vec<(String, usize)>>,
}

impl Monitor {
    fn read(text: &str) -> Self {
        let mut monitor = Self::default();
        for line in text.lines() {
            if let Some(start) = line.strip_prefix("Start: ") {
                monitor.start = start.parse().unwrap();
            } else if let Some(names) = line.strip_prefix("AP: ") {
                let place = |name| ATOMS.iter().position(|atom| *atom == name).unwrap();
                monitor.atoms = names.split('"').skip(1).step_by(2).map(place).collect();
            } else if line.starts_with("State: ") {
                monitor.edges.push(Vec::new());
            } else if let Some((label, target)) =
                line.strip_prefix('[').and_then(|it| it.split_once("] "))
            {
                monitor
                    .edges
                    .last_mut()
                    .unwrap()
                    .push((label.to_owned(), target.parse().unwrap()));
            }
        }
        monitor
    }

    /// The place of the first letter for which it has no edge.
    fn rejects(&self, letters: &[Letter]) -> Option<usize> {
        let mut state = self.start;
        letters.iter().position(|letter| {
            let atom = |number: &str| letter[self.atoms[number.parse::<usize>().unwrap()]];
            let literal = |text: &str| {
                text == "t"
                    || text
                        .strip_prefix('!')
                        .map_or_else(|| atom(text), |it| !atom(it))
            };
            let allows = |label: &str| label.split(" | ").any(|all| all.split('&').all(literal));
            let edge = self.edges[state].iter().find(|(label, _)| allows(label));
            edge.map(|(_, target)| state = *target).is_none()
        })
    }
}

/// Each verdict starts both monitors afresh, as `RESET` does.
fn verdicts(claim: &Monitor, denial: &Monitor, letters: &[Letter]) -> Vec<(usize, bool)> {
    let (mut verdicts, mut start) = (Vec::new(), 0);
    loop {
        let ends = [(claim, false), (denial, true)]
            .map(|(monitor, holds)| Some((start + monitor.rejects(&letters[start..])?, holds)));
        let Some((step, holds)) = ends.into_iter().flatten().min() else {
            return verdicts;
        };
        verdicts.push((step, holds));
        start = step + 1;
    }
}

#[test]
fn every_verdict_comes_at_the_step_at_which_spot_gives_it() {
    let (mut violations, mut validations, mut undecided) = (0, 0, 0);
    for seed in 0..BATCHES {
        let random = &mut Rng::with_seed(seed);
        let formulas: Vec<_> = (0..FORMULAS_IN_A_BATCH)
            .map(|_| random_formula(random, 4))
            .collect();
        let letters = random_letters(random, 30);

        let both_sides: String = formulas
            .iter()
            .map(|it| format!("{0}\n!{0}\n", it.theirs))
            .collect();
        let arguments = ["--monitor", "--deterministic", "--hoaf", "--file=-"];
        let automata = output(oracle("spot/bin/ltl2tgba").args(arguments), &both_sides);
        let monitors: Vec<_> = automata
            .split_terminator("--END--\n")
            .map(Monitor::read)
            .collect();
        assert_eq!(monitors.len(), 2 * formulas.len());

        let property = |it: &Formula| {
            format!(
                "ltl: tick and {} @violation: RESET @validation: RESET",
                it.ours
            )
        };
        let properties: Vec<_> = formulas.iter().map(property).collect();
        let found = replay(
            &properties,
            &letters.iter().copied().map(Some).collect::<Vec<_>>(),
        );

        for ((formula, sides), found) in formulas.iter().zip(monitors.chunks(2)).zip(found) {
            let expected = verdicts(&sides[0], &sides[1], &letters);
            assert_eq!(
                found, expected,
                "seed {seed}: {} on {letters:?}",
                formula.ours
            );
            validations += found.iter().filter(|(_, holds)| *holds).count();
            violations += found.iter().filter(|(_, holds)| !holds).count();
            undecided += usize::from(found.is_empty());
        }
    }
    println!("{violations} violations, {validations} validations, {undecided} formulas undecided");
    assert!(violations > 5000 && validations > 5000 && undecided > 20);
}
