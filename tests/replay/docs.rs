//! Every scenario in the documentation carries tests, and passes them.

use std::fs;

use crate::rosmon::{Folder, in_repository, read};

fn pages() -> Vec<String> {
    let docs = fs::read_dir(in_repository("docs")).unwrap();
    let names = docs.map(|entry| entry.unwrap().file_name().into_string().unwrap());
    let pages = names
        .filter(|name| name.ends_with(".md"))
        .map(|name| format!("docs/{name}"));
    pages.chain(["README.md".to_owned()]).collect()
}

fn scenarios(page: &str) -> Vec<&str> {
    let blocks = page.split("```rosmon\n").skip(1);
    blocks
        .map(|rest| rest.split_once("```").unwrap().0)
        .collect()
}

/// The code in the first column of each table that heads it `example`.
fn tabled_examples(page: &str) -> Vec<String> {
    let tables = page.split("\n| example |").skip(1);
    let rows = tables.flat_map(|rest| {
        rest.lines()
            .skip(2)
            .take_while(|line| line.starts_with('|'))
    });
    let cells = rows.map(|row| row.split_once(" | ").unwrap().0);
    let code = cells.flat_map(|cell| cell.split('`').skip(1).step_by(2));
    code.map(|code| code.replace("\\|", "|")).collect()
}

#[test]
fn every_scenario_passes_its_own_tests() {
    let (mut checked, mut failures) = (0, Vec::new());
    for page in pages() {
        for scenario in scenarios(&read(&page)) {
            let run = Folder::new(scenario, "").run("check s.rosmon --json");
            let has_test = run.records().iter().any(|record| record["type"] == "test");
            if run.status != 0 || !has_test {
                let problem = if run.status == 0 {
                    "has no `Test:` section"
                } else {
                    "fails"
                };
                let report = Folder::new(scenario, "").run("check s.rosmon");
                failures.push(format!(
                    "{page} {problem}:\n{scenario}{}{}",
                    report.stdout, report.stderr
                ));
            }
            checked += 1;
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
    assert!(checked > 10, "only {checked} scenarios were found");
}

#[test]
fn every_example_in_the_references_tables_is_part_of_a_scenario() {
    for name in [
        "docs/language.md",
        "docs/expressions.md",
        "docs/graph-rules.md",
    ] {
        let page = read(name);
        let (scenarios, mut examples) = (scenarios(&page).concat(), tabled_examples(&page));
        assert!(examples.len() > 25, "{name} has only {examples:?}");
        examples.retain(|example| !scenarios.contains(example));
        assert!(
            examples.is_empty(),
            "no scenario in {name} has {examples:?}"
        );
    }
}
