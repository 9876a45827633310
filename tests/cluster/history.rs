//! The history: in the cluster, in PostgreSQL, and as `driftwarden history` shows it.

mod bounds;
mod command;
mod database;
mod once;

use crate::support::*;

#[track_caller]
pub fn entries(history: Run) -> Vec<Value> {
    history.args(&["-o", "json"]).succeeds().json()["entries"].as_array().expect("a list of entries").clone()
}

/// Waits until the namespace's entries are these, each as its name, its resolution or else its event, and its count.
#[track_caller]
pub fn wait_for_history(ns: &Namespace, expected: &[&str]) {
    eventually_eq("the history", expected, || outline(&entries(ns.driftwarden(&["history"]))));
}

fn outline(entries: &[Value]) -> Vec<String> {
    let line = |entry: &Value| {
        let name = if entry["kind"] == "Namespace" { "ns" } else { entry["name"].as_str().unwrap() };
        let times = if entry["count"] == 1 { String::new() } else { format!(" x{}", entry["count"]) };
        format!("{name} {}{times}", entry["resolution"].as_str().or(entry["event"].as_str()).unwrap())
    };
    entries.iter().map(line).collect()
}
