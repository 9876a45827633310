//! `make bench`: driftwarden beside its peers and floors, on real API servers. `docs/performance.md` has the method.

mod daemon;
mod fleet;
mod machine;
mod probe;
mod relist;
mod replay;
mod report;
mod requests;
mod sections;
mod settings;
mod source;

#[path = "../../tests/cluster"]
mod tests {
    #[allow(dead_code, unused_imports, reason = "the tests use the rest")]
    pub mod support;
}

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::process::ExitCode;

use daemon::Launch;
use fleet::Fleets;
use report::{Table, progress};
use sections::{Pace, SECTIONS, Section};
use settings::Settings;
use tests::support;

fn main() -> ExitCode {
    // Only `cargo bench` passes this flag; `cargo test --all-targets` must not start a run of many minutes.
    if !std::env::args().any(|argument| argument == "--bench") {
        return ExitCode::SUCCESS;
    }
    let settings = match Settings::from_environment() {
        Ok(settings) => settings,
        Err(reason) => {
            eprintln!("error: {reason}");
            return ExitCode::from(2);
        }
    };
    let setup = machine::describe(&settings);
    let fleets = Fleets::new(&settings);

    let mut results = run(&fleets, Pace::Alone);
    std::thread::scope(|scope| {
        let background = scope.spawn(|| run(&fleets, Pace::Background));
        results.extend(run(&fleets, Pace::Untimed));
        results.extend(background.join().expect("a section's panic is caught"));
    });

    println!("{setup}");
    for (section, table) in &results {
        match table {
            Some(table) => print!("### {}\n\n{table}", section.title),
            None => println!("### {}\n\nThis section failed; the reason is on standard error.\n", section.title),
        }
    }
    progress("done");
    if settings.keep {
        keep(&fleets);
    }
    if results.iter().all(|(_, table)| table.is_some()) { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

/// Runs the chosen sections of one pace in turn. One that fails does not cost the others their figures.
fn run(fleets: &Fleets<'_>, pace: Pace) -> Vec<(&'static Section, Option<Table>)> {
    let is_due = |section: &&Section| section.pace == pace && fleets.settings.sections.contains(&section.name);
    let measure = |section: &'static Section| {
        progress(format!("{}: started", section.name));
        let table = catch_unwind(AssertUnwindSafe(|| (section.run)(fleets))).ok();
        let outcome = table.as_ref().map_or("failed".to_owned(), |table| format!("finished\n{table}"));
        progress(format!("{}: {outcome}", section.name));
        (section, table)
    };
    SECTIONS.iter().filter(is_due).map(measure).collect()
}

/// Each launcher removes its control plane and files when this process ends, however it ends.
fn keep(fleets: &Fleets<'_>) -> ! {
    for &source in &fleets.settings.sources {
        let fleet = fleets.of(source);
        let (kubeconfig, command) = (fleet.cluster.kubeconfig(), Launch::on(fleet, source).command_line());
        eprintln!("\n# {source}\nexport KUBECONFIG={}\n{command}", kubeconfig.display());
    }
    if let Some(fleet) = fleets.mixed.get() {
        eprintln!("\n# mixed\n{}", sections::mixed::launch(fleet).command_line());
    }
    eprintln!("\nKept running. End it with Ctrl-C or `kill {}`.", std::process::id());
    loop {
        std::thread::park();
    }
}
