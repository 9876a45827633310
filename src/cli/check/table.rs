//! `check -o text`, and the rows that Markdown shares with it.

use super::fleet::Fleet;
use super::report::Verdict;
use crate::cli::output::{self, BOLD, Output};
use crate::drift::{Cause, Finding};
use crate::engine::Status;
use crate::journal::wording;
use crate::model::Source;
use crate::model::text::{BRIEF_VALUE_BYTES, shorten};

pub fn header(fleet: &Fleet) -> &'static [&'static str] {
    const ALL: [&str; 9] =
        ["CLUSTER", "NAMESPACE", "OBJECT", "FIELD", "EXPECTED", "ACTUAL", "ACTOR", "SOURCE", "CAUSE"];
    if fleet.names_clusters { &ALL } else { &ALL[1..] }
}

/// The cells under [`header`].
pub fn rows(fleet: &Fleet) -> impl Iterator<Item = Vec<String>> {
    fleet.reports().flat_map(move |report| {
        let cluster = fleet.names_clusters.then_some(&report.cluster);
        report.objects.iter().flat_map(rows_of).map(move |row| cluster.into_iter().cloned().chain(row).collect())
    })
}

fn rows_of(Verdict { key, source, status, findings, .. }: &Verdict) -> Vec<[String; 8]> {
    let row = |field: String, expected: &str, actual: &str, actor: String, source: Option<Source>, cause: &str| {
        // Wider values would push the last columns off the screen; `-o diff` and `-o json` show them whole.
        let [expected, actual] = [expected, actual].map(|value| shorten(value, BRIEF_VALUE_BYTES).into_owned());
        let (name, source) = (key.short_name(), source.map_or("-", Source::word));
        [key.namespace.to_string(), name, field, expected, actual, actor, source.to_owned(), cause.to_owned()]
    };
    if *status == Status::Missing {
        return vec![row("-".to_owned(), "present", "missing", "unknown".to_owned(), *source, "missing")];
    }
    let of_finding = |it: &Finding| {
        let cause = if it.cause == Cause::Edited { "edited" } else { "unapplied" };
        let [expected, actual] = it.expected.show_with(it.actual.as_ref());
        row(it.path.to_string(), &expected, &actual, it.actor_name(), Some(it.source), cause)
    };
    findings.iter().map(of_finding).collect()
}

pub fn print(fleet: &Fleet, out: &mut Output) {
    let table = output::table(header(fleet), rows(fleet));
    if table.is_empty() {
        return;
    }
    if output::fits(&table) {
        out.table(table)
    } else {
        print_sentences(fleet, out)
    }
    out.line("");
}

/// Eight wrapped columns cannot be read, so a narrow terminal gets a sentence for each row.
fn print_sentences(fleet: &Fleet, out: &mut Output) {
    for report in fleet.reports() {
        for Verdict { key, source, status, findings, .. } in &report.objects {
            if *status != Status::Missing && findings.is_empty() {
                continue;
            }
            let title = format!("{key} (source: {})", source.map_or("none", Source::word));
            out.wrapped_in(BOLD, fleet.labelled(report, &title));
            if *status == Status::Missing {
                out.line("  the object is missing");
            }
            findings.iter().for_each(|finding| out.wrapped(format!("  {}", wording::finding_with_actor(finding))));
        }
    }
}
