//! `history -o text` and `-o diff`

use std::collections::BTreeSet;

use serde_json::Value;

use crate::cli::output::{self, BOLD, GREEN, Output, RED};
use crate::history::{Change, Event, HistoryEntry};
use crate::kinds::Kind;
use crate::model::Path;
use crate::model::text::{BRIEF_VALUE_BYTES, printable, shorten, show, show_pair, unquoted};

/// As a command takes it. A pause or a mode is about all that lies in a namespace; a cluster-scoped entry is about the Namespace itself.
fn object(HistoryEntry { kind, namespace, name, .. }: &HistoryEntry) -> String {
    let as_written = if kind == "Namespace" && !namespace.is_empty() { "ns" } else { kind };
    let short = kind.parse().map_or(as_written, |kind: Kind| kind.names().short);
    format!("{short}/{name}")
}

/// `reverted, exposed, 3 times`
fn outcome(entry: &HistoryEntry) -> String {
    let mut parts = vec![entry.resolution.clone().unwrap_or_else(|| entry.event.clone())];
    parts.extend((entry.exposed && parts[0] != Event::EXPOSED).then(|| Event::EXPOSED.to_owned()));
    parts.extend(entry.cause.iter().filter(|cause| ["deploy", "ignored"].contains(&cause.as_str())).cloned());
    parts.extend((entry.count > 1).then(|| format!("{} times", entry.count)));
    parts.join(", ")
}

/// Whether its sentence says more than its fields' values do.
fn is_told_by_summary(entry: &HistoryEntry, field: &Change) -> bool {
    let is_about_fields =
        [Event::DRIFT, Event::EXPOSED, Event::CHANGED, Event::UNDECLARED].contains(&entry.event.as_str());
    !is_about_fields || field.path == Path::missing().to_string()
}

fn values(field: &Change, show: impl Fn(Option<&Value>, Option<&Value>) -> [String; 2]) -> [String; 2] {
    let [old, new] = [&field.expected, &field.actual].map(|value| Some(value).filter(|value| !value.is_null()));
    let [old, new] = show(old, new);
    [if field.expected_known { old } else { "(unknown)".to_owned() }, new]
}

/// A sentence for each field, and whose change it was.
fn sentences(entry: &HistoryEntry) -> Vec<(String, &Change)> {
    if let Some(field) = entry.fields.first().filter(|field| is_told_by_summary(entry, field)) {
        return vec![(entry.summary.clone(), field)];
    }
    let sentence = |field: &Change| {
        let [old, new] = values(field, show_pair).map(|value| shorten(&value, BRIEF_VALUE_BYTES).into_owned());
        format!("{} changed from {old} to {new}", field.path)
    };
    let mut all: Vec<_> = entry.fields.iter().map(|field| (sentence(field), field)).collect();
    if let Some((last, _)) = all.last_mut().filter(|_| entry.omitted_fields > 0) {
        *last += &format!(" (and {} more)", entry.omitted_fields);
    }
    all
}

pub fn print_table(entries: &[HistoryEntry], out: &mut Output) {
    const HEADER: [&str; 8] = ["CLUSTER", "TIME", "NAMESPACE", "OBJECT", "OUTCOME", "USER", "ACTOR", "CHANGE"];
    if entries.is_empty() {
        return;
    }
    let first_column = usize::from(!has_several_clusters(entries));
    let rows = entries.iter().flat_map(|entry| {
        sentences(entry).into_iter().map(move |(sentence, field)| {
            let [user, actor] = [&field.user, &field.actor].map(|name| name.clone().unwrap_or_else(|| "-".to_owned()));
            let (cluster, time, namespace) =
                (entry.cluster.clone(), format!("{:.0}", entry.time), entry.namespace.clone());
            [cluster, time, namespace, object(entry), outcome(entry), user, actor, sentence]
                .into_iter()
                .skip(first_column)
        })
    });
    let table = output::table(&HEADER[first_column..], rows);
    if output::fits(&table) {
        out.table(table);
    } else {
        for entry in entries {
            out.wrapped_in(BOLD, title(entry, first_column == 0));
            lines(entry).for_each(|line| out.wrapped(format!("  {line}")));
        }
    }
    out.line("");
}

fn has_several_clusters(entries: &[HistoryEntry]) -> bool {
    BTreeSet::from_iter(entries.iter().map(|entry| &entry.cluster)).len() > 1
}

fn title(entry: &HistoryEntry, names_cluster: bool) -> String {
    let cluster = if names_cluster { format!(" in {}", entry.cluster) } else { String::new() };
    let namespace = if entry.namespace.is_empty() { String::new() } else { format!(" -n {}", entry.namespace) };
    printable(&format!("{:.0} {}{namespace}{cluster}: {}", entry.time, object(entry), outcome(entry))).into_owned()
}

/// ` (by USER with ACTOR)`, as far as those are known.
fn by(field: &Change) -> String {
    match (&field.user, &field.actor) {
        (Some(user), Some(actor)) => format!(" (by {user} with {actor})"),
        (Some(one), None) | (None, Some(one)) => format!(" (by {one})"),
        (None, None) => String::new(),
    }
}

fn lines(entry: &HistoryEntry) -> impl Iterator<Item = String> {
    sentences(entry)
        .into_iter()
        .map(|(sentence, field)| if sentence == entry.summary { sentence } else { sentence + &by(field) })
}

/// For `explain`, which has named the object.
pub fn print_briefly(entries: &[HistoryEntry], out: &mut Output) {
    for entry in entries {
        lines(entry).take(3).for_each(|line| out.wrapped(format!("  {:.0} {}: {line}", entry.time, outcome(entry))));
    }
}

pub fn print_diff(entries: &[HistoryEntry], out: &mut Output) {
    let names_cluster = has_several_clusters(entries);
    for entry in entries {
        out.styled(BOLD, title(entry, names_cluster));
        if entry.fields.first().is_some_and(|field| is_told_by_summary(entry, field)) {
            out.line(format!("  {}", printable(&entry.summary)));
        } else {
            for field in &entry.fields {
                let [old, new] = values(field, |old, new| [old, new].map(|it| it.map_or_else(|| show(None), unquoted)));
                out.line(printable(&format!("@@ {}{}", field.path, by(field))));
                out.styled(RED, printable(&format!("-{old}")));
                out.styled(GREEN, printable(&format!("+{new}")));
            }
            if entry.omitted_fields > 0 {
                out.line(format!("(and {} more)", entry.omitted_fields));
            }
        }
        out.line("");
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_change_at_the_end_of_a_long_value_shows() {
        for length in [10, 58, 59, 60, 200] {
            let [expected, actual] = [":1.4", ":1.5"].map(|tag| Value::from("x".repeat(length) + tag));
            let fields = vec![Change { expected, actual, expected_known: true, ..Change::default() }];
            let entry = HistoryEntry { event: Event::DRIFT.to_owned(), fields, ..HistoryEntry::default() };
            let (sentence, _) = sentences(&entry).remove(0);
            assert!(sentence.contains(":1.4 to ") && sentence.ends_with(":1.5"), "{sentence}");
        }
    }
}
