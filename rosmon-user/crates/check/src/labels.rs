//! A short condition for a set of letters, to write on an edge.

use rosmon_engine::Truth;

use super::letters::Truths;

const MAX_ALTERNATIVES: usize = 3;

/// The truths that some of the atoms must have.
type Cube = Vec<(usize, Truth)>;

fn covers(cube: &Cube, letter: &Truths) -> bool {
    cube.iter().all(|&(atom, truth)| letter[atom] == truth)
}

/// One alternative a line. It holds of all that is `chosen`, and of none of the `others`.
pub fn condition(chosen: &[&Truths], others: &[&Truths], atoms: &[String]) -> Vec<String> {
    let mut cubes: Vec<Cube> = Vec::new();
    for letter in chosen {
        if cubes.iter().any(|cube| covers(cube, letter)) {
            continue;
        }
        if cubes.len() == MAX_ALTERNATIVES {
            return cubes
                .iter()
                .map(|cube| cube_text(cube, atoms))
                .chain(["more".to_owned()])
                .collect();
        }
        let mut cube: Cube = letter.iter().copied().enumerate().collect();
        // What is true says more than what is not, so drop the false ones first.
        let mut droppable = cube.clone();
        droppable.sort_by_key(|(_, truth)| *truth == Truth::TRUE);
        for literal in droppable {
            let wider: Cube = cube.iter().copied().filter(|it| *it != literal).collect();
            if !others.iter().any(|other| covers(&wider, other)) {
                cube = wider;
            }
        }
        cubes.push(cube);
    }
    cubes.iter().map(|cube| cube_text(cube, atoms)).collect()
}

fn cube_text(cube: &Cube, atoms: &[String]) -> String {
    let literal = |&(atom, truth): &(usize, Truth)| match &atoms[atom] {
        text if truth == Truth::TRUE => text.clone(),
        text if text.contains(' ') => format!("not ({text})"),
        text => format!("not {text}"),
    };
    let literals: Vec<_> = cube.iter().map(literal).collect();
    if literals.is_empty() {
        "any step".to_owned()
    } else {
        literals.join(" and ")
    }
}
