//! The sentences that end every format of `check` but JSON.

use clap::ValueEnum;

use super::fleet::Fleet;
use super::gate;
use super::report::{Report, Verdict};
use super::request::{Args, Failure};
use crate::cli::output::count;
use crate::engine::Status;
use crate::journal::wording;

pub fn lines(fleet: &Fleet, args: &Args) -> Vec<String> {
    let mut lines = Vec::new();
    for report in fleet.reports() {
        lines.extend(of_cluster(report, args).iter().map(|line| fleet.labelled(report, line)));
    }
    if fleet.names_clusters {
        lines.extend(fleet.failures().map(|(cluster, error)| format!("{cluster}: Could not be checked: {error}")));
        let place = format!(" in {} of {}", fleet.reports().count(), count(fleet.outcomes.len(), "cluster"));
        lines.push(checked(&fleet.reports().flat_map(|report| &report.objects).collect::<Vec<_>>(), &place));
    }
    if args.has_fail_on() {
        let (failing, passing) = gate::found(fleet).into_iter().partition(|found| args.fail_on().contains(found));
        lines.extend(names(failing).map(|names| format!("Found, and named by --fail-on: {names}.")));
        lines.extend(names(passing).map(|names| format!("Found, and not named by --fail-on: {names}.")));
    }
    lines
}

fn names(failures: Vec<Failure>) -> Option<String> {
    let names = failures.iter().filter_map(Failure::to_possible_value).map(|value| value.get_name().to_owned());
    names.reduce(|all, name| format!("{all}, {name}"))
}

fn of_cluster(report: &Report, args: &Args) -> Vec<String> {
    let mut lines: Vec<_> = report.objects.iter().flat_map(remarks).collect();
    for (key, undeclared) in &report.undeclared {
        lines.push(format!("undeclared: {key}: {}", wording::undeclared(&undeclared.creator, undeclared.ways_in())));
    }
    lines.extend(report.deleted.iter().map(|(key, at)| format!("deleted: {key}, recorded at {at:.0}")));
    if args.unmanaged {
        lines.extend(report.unmanaged.iter().map(|key| format!("unmanaged: {key}")));
    }
    lines.push(checked(&report.objects.iter().collect::<Vec<_>>(), ""));
    lines.extend(report.coverage.lines());
    lines
}

/// What a table cannot hold: why an object could not be judged, what exposes it, and why it may stay as it is.
fn remarks(verdict: &Verdict) -> Vec<String> {
    let Verdict { key, findings, problem, fallback, hint, .. } = verdict;
    let mut lines = Vec::from_iter(problem.iter().map(|problem| format!("unknown: {key}: {problem}")));
    lines.extend(fallback.iter().filter(|_| fallback != problem).map(|fallback| format!("note: {key}: {fallback}")));
    let exposing = findings.iter().filter(|finding| finding.exposes).map(|it| it.path.to_string());
    lines.extend(exposing.reduce(|all, path| all + ", " + &path).map(|paths| format!("exposed: {key}: {paths}")));
    for finding in findings {
        lines.extend(finding.immutable.iter().map(|why| format!("immutable: {key}: {}: {why}", finding.path)));
    }
    if verdict.has_uncertain_cause {
        lines.push(format!(
            "note: {key}: no earlier version is known, so a field that was removed by hand counts as unapplied"
        ));
    }
    lines.extend(hint.iter().map(|hint| format!("hint: {key}: {hint}")));
    lines
}

fn checked(objects: &[&Verdict], place: &str) -> String {
    let words = [
        (Status::InSync, "in sync"),
        (Status::Drifted, "drifted"),
        (Status::Missing, "missing"),
        (Status::Unknown, "unknown"),
    ];
    let tally = words.map(|(status, word)| (objects.iter().filter(|object| object.status == status).count(), word));
    let tally: Vec<_> =
        tally.iter().filter(|(number, _)| *number > 0).map(|(number, word)| format!("{number} {word}")).collect();
    let colon = if tally.is_empty() { "" } else { ": " };
    format!("Checked {}{place}{colon}{}.", count(objects.len(), "object"), tally.join(", "))
}
