//! `rosmon check`.

use std::io;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use rosmon_check::{self, Automaton, TestResult, drawing};
use rosmon_node::Outlets;
use rosmon_output::{Document, Kind, Outputs};
use rosmon_report::{Output, diagnose};
use rosmon_spec::{Property, Scenario, feedback_loops};

use super::against::Against;
use super::constants::Constants;
use super::{VIOLATED, scenarios};

#[derive(clap::Args)]
#[command(
    after_help = "Exit status: 0 all is well; 1 a test failed, something does not fit --against or, with --strict, a warning; 2 a scenario has a mistake."
)]
pub struct Arguments {
    #[command(flatten)]
    reviewing: Reviewing,
    #[command(flatten)]
    against: Against,
}

#[derive(clap::Args)]
struct Reviewing {
    /// Scenario files, or folders of .rosmon files
    #[arg(value_name = "SPEC", required = true)]
    specs: Vec<PathBuf>,
    /// Print a JSON record for each property and each test
    #[arg(long)]
    json: bool,
    /// Exit with status 1 on a warning, too
    #[arg(long)]
    strict: bool,
    #[command(flatten)]
    constants: Constants,
    /// Explain or draw only this property
    #[arg(long, value_name = "NAME")]
    property: Option<String>,
    /// Draw the automata as Graphviz DOT: into FILE, or else in place of the report
    #[arg(long, value_name = "FILE", num_args = 0..=1, require_equals = true, default_missing_value = STDOUT)]
    dot: Option<PathBuf>,
    /// Draw the automata as SVG: into FILE, or else in place of the report
    #[arg(long, value_name = "FILE", num_args = 0..=1, require_equals = true, default_missing_value = STDOUT)]
    svg: Option<PathBuf>,
}

const STDOUT: &str = "-";

/// With no document, it goes to standard output.
type Drawing = (Kind, Option<Document>);

impl Reviewing {
    /// A name that several files use may be given with or without its file's in front.
    fn wants_name(&self, full: &str) -> bool {
        let bare = full.rsplit(':').next();
        (self.property.as_deref()).is_none_or(|name| name == full || Some(name) == bare)
    }

    fn wants(&self, property: &Property) -> bool {
        self.wants_name(&property.name)
    }
}

pub fn run(Arguments { reviewing, against }: Arguments) -> Result<ExitCode> {
    let arguments = &reviewing;
    let drawings = [&arguments.dot, &arguments.svg].into_iter().flatten();
    let drawings_on_stdout = drawings.filter(|path| *path == STDOUT).count();
    ensure!(
        drawings_on_stdout + usize::from(arguments.json) <= 1,
        "only one of --json, --dot and --svg can use standard output; name a file, as in --svg=FILE"
    );
    let files = scenarios::find(&arguments.specs)?;
    let mut outputs = Outputs::reading(files.iter().chain(against.recording()));
    let (files, mut drawings) = (scenarios::outermost(&files), Vec::<Drawing>::new());
    let (scenarios, _) = scenarios::load(&files, &arguments.constants.set)
        .map_err(|faults| scenarios::give_up(&faults))?;
    arguments.constants.ensure_known(&scenarios)?;
    Outlets::of(&scenarios, &against.setup.msg_paths)?;
    let loops = feedback_loops(&scenarios, None);
    loops
        .iter()
        .for_each(|it| diagnose(format_args!("warning: {it}")));
    for (path, kind) in [(&arguments.dot, Kind::Dot), (&arguments.svg, Kind::Svg)] {
        if let Some(path) = path {
            let document = (path != STDOUT).then(|| outputs.document(kind, path));
            drawings.push((kind, document.transpose()?));
        }
    }
    if let Some(name) = &arguments.property {
        let mut properties = scenarios.iter().flat_map(|it| &it.properties);
        let names: Vec<_> = properties
            .clone()
            .map(|it| it.name.as_str())
            .take(20)
            .collect();
        ensure!(
            properties.any(|it| arguments.wants(it)),
            "there is no property `{name}` among {}",
            names.join(", ")
        );
    }
    let write = if arguments.json {
        rosmon_check::json::write
    } else {
        rosmon_check::text::write
    };
    let (mut output, mut is_well) = (
        Output::new(io::stdout()),
        loops.is_empty() || !arguments.strict,
    );
    let mut mistakes = Vec::new();
    for (file, scenario) in files.iter().zip(&scenarios) {
        let file = file.display().to_string();
        let review = rosmon_check::review(scenario, |it| arguments.wants(it))
            .with_context(|| file.clone())?;
        for property in &review.properties {
            let own = property.warnings.iter().filter(|it| it.is_mistake());
            mistakes.extend(own.map(|it| format!("{file}: {}: {it}", property.name)));
        }
        let has_passed = review.tests.iter().all(TestResult::has_passed);
        let is_faulty = !has_passed
            || arguments.strict && review.properties.iter().any(|it| !it.warnings.is_empty());
        is_well &= !is_faulty;
        if drawings_on_stdout == 0 {
            output.write(|out| write(&file, &review, out));
            output.flush();
        } else if is_faulty {
            // The exit status must not go unexplained.
            let _ = write(&file, &review, &mut io::stderr());
        }
    }
    draw(arguments, drawings, &scenarios, &mut output)?;
    if let Some((input, mut misfits)) = against.misfits(&scenarios)? {
        misfits.retain(|it| arguments.wants_name(&it.property));
        is_well &= !misfits.iter().any(|it| it.is_certain || arguments.strict);
        let write = match arguments.json {
            true => rosmon_check::json::write_misfits,
            false => rosmon_check::text::write_misfits,
        };
        match drawings_on_stdout {
            0 => output.write(|out| write(&input, &misfits, out)),
            _ => drop(write(&input, &misfits, &mut io::stderr())),
        }
    }
    output.finish().context("can't write the results")?;
    ensure!(mistakes.is_empty(), "{}", mistakes.join("; "));
    Ok(if is_well {
        ExitCode::SUCCESS
    } else {
        ExitCode::from(VIOLATED)
    })
}

fn draw(
    arguments: &Reviewing,
    drawings: Vec<Drawing>,
    scenarios: &[Scenario],
    output: &mut Output,
) -> Result<()> {
    const MAX_DRAWN: usize = 50;
    for (kind, document) in drawings {
        let format: fn(&[Automaton]) -> String = match kind {
            Kind::Dot => drawing::dot,
            _ => drawing::svg,
        };
        let properties = scenarios
            .iter()
            .flat_map(|it| &it.properties)
            .filter(|it| arguments.wants(it));
        ensure!(
            properties.clone().count() <= MAX_DRAWN,
            "a drawing holds at most {MAX_DRAWN} properties; pick one with --property NAME"
        );
        let drawing = format(
            &properties
                .map(rosmon_check::automaton)
                .collect::<Result<Vec<_>, _>>()?,
        );
        match document {
            Some(document) => document.write(drawing.into_bytes())?,
            None => output.write(|out| out.write_all(drawing.as_bytes())),
        }
    }
    Ok(())
}
