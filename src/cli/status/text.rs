//! `status -o text`

use serde_json::Value;

use super::report::{DaemonReport, PauseReport, Report, WindowReport};
use crate::cli::output::{self, BOLD, Output, count};
use crate::config::Config;
use crate::model::text::{printable, show};

/// How many namespaces are named for each mode.
const NAMED: usize = 10;

pub fn print(report: &Report, namespace: Option<&str>, out: &mut Output) {
    if !report.is_leading {
        let place = namespace.map(|name| format!(" that watches {name}")).unwrap_or_default();
        out.wrapped_in(BOLD, format!("No daemon is running{place}."));
        out.wrapped("One that may not publish its Daemon object does not show here, and says so in its log.");
        out.line("");
    }
    for daemon in &report.daemons {
        print_daemon(daemon, out);
        out.line("");
    }

    out.styled(BOLD, "Modes");
    for (mode, names) in report.namespaces_by_mode().iter().rev() {
        let more = if names.len() > NAMED { format!(", and {} more", names.len() - NAMED) } else { String::new() };
        let named: Vec<_> = names.iter().take(NAMED).copied().collect();
        out.wrapped(format!("  {:8} {}{more}", format!("{mode}:"), named.join(", ")));
    }
    out.line("");
    if report.pauses.is_empty() {
        out.line(if report.notes.is_empty() { "Nothing is paused." } else { "No pause was seen." });
    } else {
        out.table(output::table(&["PAUSED", "NAMESPACE", "UNTIL", "REASON"], report.pauses.iter().map(pause_row)));
    }
    if !report.windows.is_empty() {
        out.line("");
        let header = ["WINDOW", "NAMESPACES", "SCHEDULE", "STATE"];
        out.table(output::table(&header, report.windows.iter().map(window_row)));
    }
}

fn print_daemon(daemon: &DaemonReport, out: &mut Output) {
    let DaemonReport { name, version, leader, renew_time, coverage, .. } = daemon;
    if !daemon.is_leading {
        out.styled(BOLD, format!("Daemon {name}: not running"));
        out.wrapped(format!("  version {version}, last alive at {renew_time:.0}; if it is gone for good:"));
        out.line(format!("  kubectl delete daemons.driftwarden.io {name}"));
        return;
    }
    out.styled(
        BOLD,
        format!("Daemon {name}: {}", if daemon.unready.is_some() { "running, not ready" } else { "running" }),
    );
    let mut say = |label: &str, text: &str| out.wrapped(format!("  {:9} {text}", format!("{label}:")));
    say("version", version);
    say("leader", &format!("{leader}, last renewed at {renew_time:.0}"));
    daemon.unready.iter().for_each(|why| say("unready", why));
    let place = if daemon.namespaces.is_empty() { "every namespace".to_owned() } else { daemon.namespaces.join(", ") };
    say("watches", &format!("{} in {place}", daemon.kinds.join(", ")));
    say(
        "settings",
        &daemon.settings.as_ref().map_or_else(|| "not published".to_owned(), |all| settings(all).join(", ")),
    );
    let mut parts: Vec<_> = coverage.sources.iter().map(|(source, number)| format!("{number} by {source}")).collect();
    parts.push(format!("{} unmanaged", coverage.unmanaged));
    say("coverage", &format!("{}; {} drifted, {} unknown", parts.join(", "), coverage.drifted, coverage.unknown));
    coverage.unseen.iter().for_each(|(what, why)| say("unseen", &format!("{what} ({why})")));
}

/// The two modes, and every other setting that is not the default or shown elsewhere.
fn settings(all: &Value) -> Vec<String> {
    const SHOWN_ELSEWHERE: [&str; 5] = ["mode", "max_mode", "watch.kinds", "watch.namespaces", "window"];
    let defaults = serde_json::to_value(Config::default()).unwrap_or_default();
    let mut parts = Vec::from(["mode", "max_mode"].map(|key| format!("{key} = {}", show(all.get(key)))));
    let mut add = |key: String, value: &Value, default: &Value| match value {
        _ if value == default || SHOWN_ELSEWHERE.contains(&key.as_str()) => {}
        Value::Array(rules) if rules.iter().any(Value::is_object) => {
            parts.push(count(rules.len(), &format!("{key} rule")))
        }
        _ => parts.push(format!("{} = {}", printable(&key), show(Some(value)))),
    };
    for (key, value) in all.as_object().into_iter().flatten() {
        match value {
            Value::Object(table) => {
                table.iter().for_each(|(name, value)| add(format!("{key}.{name}"), value, &defaults[key][name]))
            }
            _ => add(key.clone(), value, &defaults[key]),
        }
    }
    parts
}

fn pause_row(PauseReport { namespace, kind, name, until, reason }: &PauseReport) -> [String; 4] {
    let subject = match kind.zip(name.as_ref()) {
        Some((kind, name)) => format!("{}/{name}", kind.names().short),
        None => format!("ns/{namespace}"),
    };
    let until = until.map_or_else(|| "its time is corrected".to_owned(), |at| at.to_string());
    [subject, namespace.clone(), until, reason.clone()]
}

fn window_row(WindowReport { window, is_open, start, end, .. }: &WindowReport) -> [String; 4] {
    let schedule = format!("{} {} for {}", window.schedule, window.time_zone, window.duration);
    let state = if *is_open { format!("open until {end}") } else { format!("opens at {start}") };
    [window.title(), window.namespace_globs(), schedule, state]
}
