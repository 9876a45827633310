//! What of the release's output is missing from today's. Additions are no loss.

use jiff::Timestamp;

use crate::support::metrics::Sample;
use crate::support::*;

/// Keys whose values differ on each run, or are wording for people.
const VARYING: [&str; 15] = [
    "uid",
    "resourceVersion",
    "clusterIP",
    "clusterIPs",
    "nodePort",
    "id",
    "drift_id",
    "told",
    "healMicros",
    "duration_seconds",
    "median_heal_seconds",
    "message",
    "note",
    "summary",
    "holdMessage",
];

/// The scenario's own fixed times, and the end of an invalid pause, lie after this: the start of the year 2900.
const FIXED_TIMES: Timestamp = Timestamp::constant(29_348_006_400, 0);

/// The time that the value holds, if that was read from a clock.
pub fn clock_time(value: &Value) -> Option<Timestamp> {
    value.as_str()?.parse().ok().filter(|time| *time < FIXED_TIMES)
}

/// The value with only the type left of whatever differs on each run.
pub fn masked(value: &Value) -> Value {
    match value {
        Value::Object(fields) => {
            let mask = |(key, value): (&String, &Value)| {
                let mut value = if VARYING.contains(&key.as_str()) { type_of(value) } else { masked(value) };
                // The server orders these by their times, to the second.
                if let ("managedFields", Value::Array(entries)) = (key.as_str(), &mut value) {
                    entries.sort_by_key(|entry| entry["manager"].to_string());
                }
                // Ownership of an owner reference is recorded under its uid.
                (if key.starts_with(r#"k:{"uid":"#) { "k:a uid".to_owned() } else { key.clone() }, value)
            };
            fields.iter().map(mask).collect()
        }
        Value::Array(all) => all.iter().map(masked).collect(),
        _ if clock_time(value).is_some() => json!("a time"),
        _ => value.clone(),
    }
}

fn type_of(value: &Value) -> Value {
    match value {
        Value::String(text) if !text.is_empty() => json!("a string"),
        Value::Number(_) => json!("a number"),
        Value::Array(all) => all.iter().map(type_of).collect(),
        _ => value.clone(),
    }
}

/// Each place under `at` where `today` lacks or changes something of `released`.
pub fn lost(at: &str, released: &Value, today: &Value) -> Vec<String> {
    match (released, today) {
        (Value::Object(released), Value::Object(today)) => {
            let of_key = |(key, value)| match today.get(key) {
                Some(now) => lost(&format!("{at}/{key}"), value, now),
                None => vec![format!("{at}/{key} is gone")],
            };
            released.iter().flat_map(of_key).collect()
        }
        (Value::Array(released), Value::Array(today)) if released.len() == today.len() => {
            let pairs = released.iter().zip(today).enumerate();
            pairs.flat_map(|(index, (was, now))| lost(&format!("{at}/{index}"), was, now)).collect()
        }
        _ if released == today => Vec::new(),
        _ => vec![format!("{at} was {released} and is {today}")],
    }
}

/// The released lines that no line of today's has all of, in whatever order.
pub fn lost_lines(what: &str, released: &[Value], today: &[Value]) -> Vec<String> {
    let today: Vec<_> = today.iter().map(masked).collect();
    let gone = released.iter().map(masked).filter(|line| !today.iter().any(|now| lost("", line, now).is_empty()));
    gone.map(|line| format!("nothing in {what} is like {line}")).collect()
}

/// The types and series, of the metrics whose name is `wanted`, that today's scrape lacks or gives another value.
pub fn lost_series(released: &Metrics, today: &Metrics, wanted: impl Fn(&str) -> bool) -> Vec<String> {
    let types = released.text.lines().filter(|line| line.starts_with("# TYPE ") && wanted(line));
    let types = types.filter(|line| !today.text.lines().any(|now| now == *line)).map(|line| format!("no `{line}`"));
    let is_kept = |sample: &Sample| {
        let labels = sample.labels.iter().map(|(key, value)| match key.as_str() {
            "version" => ("version", env!("CARGO_PKG_VERSION")),
            key => (key, value.as_str()),
        });
        let labels: Vec<_> = labels.collect();
        let is_measured = sample.name.starts_with("process_") || sample.name.contains("_seconds");
        // How often a write is retried depends on the machine's speed.
        let counts_retries = sample.name.ends_with("errors_total") || labels.contains(&("result", "failed"));
        !today.series(&sample.name, &labels).is_empty()
            && (is_measured || counts_retries || today.sum(&sample.name, &labels) == sample.value)
    };
    let series = released.samples.iter().filter(|sample| wanted(&sample.name) && !is_kept(sample));
    types.chain(series.map(|sample| format!("no {sample:?}"))).collect()
}
