//! The manual's scenarios pass their own tests, its links resolve, and it names every flag.

use std::collections::BTreeSet;
use std::fs;

use crate::cookbook::shipped;
use crate::rosmon::{Folder, in_repository, read};

fn pages() -> Vec<String> {
    let mut pages = vec!["README.md".to_owned(), "CHANGELOG.md".to_owned()];
    for folder in ["docs", "docs/dev"] {
        let entries = fs::read_dir(in_repository(folder)).unwrap();
        let names = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap());
        let names = names.filter(|name| name.ends_with(".md"));
        pages.extend(names.map(|name| format!("{folder}/{name}")));
    }
    pages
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
    let page = ["language", "functions", "reuse"].map(|it| read(&format!("docs/{it}.md")));
    let page = page.concat();
    let (scenarios, mut examples) = (scenarios(&page).concat(), tabled_examples(&page));
    assert!(examples.len() > 125, "only {examples:?} were found");
    examples.retain(|example| !scenarios.contains(example));
    assert!(examples.is_empty(), "no scenario has {examples:?}");
}

#[test]
fn every_scenario_of_the_released_manual_still_passes() {
    let released = shipped("tests/replay/manual-0.1.0");
    assert_eq!(released.len(), 26);
    for (name, scenario) in released {
        let run = Folder::new(&scenario, "").run("check s.rosmon");
        assert_eq!(run.status, 0, "{name}:\n{}{}", run.stdout, run.stderr);
    }
}

/// The lines outside fenced and indented code.
fn prose(page: &str) -> impl Iterator<Item = &str> {
    let lines = page.split("```").step_by(2).flat_map(str::lines);
    lines.filter(|line| !line.starts_with("    "))
}

/// The targets of the links and images that stay inside the repository.
fn links(page: &str) -> Vec<String> {
    let without_code = prose(page).map(|line| line.split('`').step_by(2).collect::<String>());
    let text: String = without_code.collect();
    let targets = text.split("](").skip(1);
    targets
        .map(|rest| rest.split_once(')').unwrap().0.to_owned())
        .filter(|target| !target.starts_with("https://"))
        .collect()
}

/// The anchor that GitHub gives each heading.
fn anchors(page: &str) -> Vec<String> {
    let headings = prose(page).filter(|line| line.starts_with('#'));
    headings
        .map(|line| line.trim_start_matches(['#', ' ']).to_lowercase())
        .map(|title| title.replace(' ', "-"))
        .map(|title| title.replace(|c: char| !c.is_alphanumeric() && !"-_".contains(c), ""))
        .collect()
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    let (mut checked, mut broken) = (0, Vec::new());
    for page in pages() {
        for link in links(&read(&page)) {
            let (file, anchor) = link.split_once('#').unwrap_or((&link, ""));
            let target = in_repository(&page);
            let target = match file {
                "" => target,
                _ => target.with_file_name(file),
            };
            let has_anchor = || {
                let anchors = anchors(&fs::read_to_string(&target).unwrap());
                anchors.iter().any(|it| it == anchor)
            };
            if !(target.exists() && (anchor.is_empty() || has_anchor())) {
                broken.push(format!("{page}: {link}"));
            }
            checked += 1;
        }
    }
    assert!(broken.is_empty(), "\n{}", broken.join("\n"));
    assert!(checked > 100, "only {checked} links were found");
}

#[test]
fn the_readme_links_to_every_page() {
    let (links, mut pages) = (links(&read("README.md")), pages());
    pages.retain(|page| page != "README.md" && !links.contains(page));
    assert!(pages.is_empty(), "{pages:?}");
}

fn flags(text: &str) -> impl Iterator<Item = &str> {
    let words = text.split(|c: char| !c.is_ascii_alphanumeric() && c != '-');
    words.filter(|word| word.starts_with("--") && word.contains(char::is_alphabetic))
}

#[test]
fn the_cli_reference_names_every_command_and_flag_and_no_other_flag() {
    let (page, folder) = (read("docs/cli.md"), Folder::new("", ""));
    let mut help = folder.run("--help").stdout;
    let (_, list) = help.split_once("Commands:\n").unwrap();
    let lines = list.lines().take_while(|line| !line.is_empty());
    let commands: Vec<_> = lines
        .filter(|line| !line.starts_with("   "))
        .map(|line| line.split_whitespace().next().unwrap().to_owned())
        .collect();
    assert!(commands.len() > 7, "{commands:?}");

    for command in commands {
        assert!(page.contains(&format!("| `rosmon {command}")), "{command}");
        help += &folder.run(&format!("help {command}")).stdout;
    }

    let (documented, offered): (BTreeSet<_>, BTreeSet<_>) =
        (flags(&page).collect(), flags(&help).collect());
    let differing: Vec<_> = documented.symmetric_difference(&offered).collect();
    assert!(differing.is_empty(), "{differing:?}");
}
