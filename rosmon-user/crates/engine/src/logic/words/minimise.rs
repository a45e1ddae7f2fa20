//! Hopcroft's minimisation of a deterministic automaton.

/// Complete, and with every state reachable.
pub struct Automaton {
    pub start: usize,
    pub accepts: Vec<bool>,
    /// By state, then by symbol.
    pub next: Vec<Vec<usize>>,
}

/// The states, in blocks of those not yet told apart.
struct Partition {
    blocks: Vec<Vec<usize>>,
    /// Each state's block, and its position there.
    homes: Vec<(usize, usize)>,
    /// Blocks whose predecessors are still to be split off.
    waiting: Vec<usize>,
    is_waiting: Vec<bool>,
}

impl Partition {
    fn new(states: usize) -> Self {
        Self {
            blocks: vec![(0..states).collect()],
            homes: (0..states).map(|state| (0, state)).collect(),
            waiting: Vec::new(),
            is_waiting: vec![false],
        }
    }

    /// Parts the `marked` states from the others in their blocks.
    fn split(&mut self, marked: impl Iterator<Item = usize>) {
        let mut marked: Vec<_> = marked.map(|state| (self.homes[state].0, state)).collect();
        marked.sort_unstable();
        for group in marked.chunk_by(|left, right| left.0 == right.0) {
            let (old, new) = (group[0].0, self.blocks.len());
            if group.len() == self.blocks[old].len() {
                continue;
            }
            for (position, &(_, state)) in group.iter().enumerate() {
                let (_, vacated) = std::mem::replace(&mut self.homes[state], (new, position));
                self.blocks[old].swap_remove(vacated);
                if let Some(&moved) = self.blocks[old].get(vacated) {
                    self.homes[moved].1 = vacated;
                }
            }
            self.blocks
                .push(group.iter().map(|&(_, state)| state).collect());
            self.is_waiting.push(false);
            // Either half tells as much as both, and taking the smaller makes it n log n.
            let takes_new = self.is_waiting[old] || group.len() <= self.blocks[old].len();
            let splitter = if takes_new { new } else { old };
            self.is_waiting[splitter] = true;
            self.waiting.push(splitter);
        }
    }
}

pub fn minimise(automaton: &Automaton) -> Automaton {
    let states = automaton.next.len();
    let mut incoming = vec![Vec::new(); states];
    for (source, row) in automaton.next.iter().enumerate() {
        for (symbol, &target) in row.iter().enumerate() {
            incoming[target].push((symbol, source));
        }
    }
    let mut partition = Partition::new(states);
    partition.split((0..states).filter(|&state| automaton.accepts[state]));
    while let Some(splitter) = partition.waiting.pop() {
        partition.is_waiting[splitter] = false;
        let members = partition.blocks[splitter].iter();
        let mut edges: Vec<_> = members.flat_map(|&state| &incoming[state]).collect();
        edges.sort_unstable();
        for alike in edges.chunk_by(|left, right| left.0 == right.0) {
            partition.split(alike.iter().map(|(_, source)| *source));
        }
    }
    let block_of = |state: &usize| partition.homes[*state].0;
    let delegates = partition.blocks.iter().map(|block| block[0]);
    Automaton {
        start: block_of(&automaton.start),
        accepts: delegates
            .clone()
            .map(|state| automaton.accepts[state])
            .collect(),
        next: delegates
            .map(|state| automaton.next[state].iter().map(block_of).collect())
            .collect(),
    }
}
