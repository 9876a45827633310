//! The dashboards and the alert rules, as they are committed.

use crate::deploy::chart::{CHART, items, read, stems, text};
use crate::support::Value;
use crate::support::fixtures::parse_yaml;

pub fn dashboards() -> Vec<Value> {
    let load = |stem: &String| serde_json::from_str(&read(&format!("dashboards/{stem}.json"))).unwrap();
    stems("dashboards", "driftwarden-").iter().map(load).collect()
}

/// The rules of a rule file, or of a PrometheusRule's spec.
pub fn rules_of(file: &Value) -> Vec<Value> {
    items(&file["groups"]).iter().flat_map(|group| items(&group["rules"])).cloned().collect()
}

pub fn alerts() -> Vec<Value> {
    rules_of(&parse_yaml(&read(&format!("{CHART}/files/alerts.yaml")))[0])
}

/// The query of every panel, annotation and variable, with Grafana's variables still in it.
pub fn queries() -> Vec<String> {
    let mut queries = Vec::new();
    for dashboard in dashboards() {
        let panels = items(&dashboard["panels"]).iter().map(|panel| &panel["targets"][0]["expr"]);
        let annotations = items(&dashboard["annotations"]["list"]).iter().map(|annotation| &annotation["expr"]);
        let variables = items(&dashboard["templating"]["list"]).iter().map(|variable| &variable["query"]);
        queries.extend(panels.chain(annotations).chain(variables).map(|query| text(query).to_owned()));
    }
    queries
}

/// The daemon's metrics that an expression names, a histogram's by its own name.
pub fn metrics_in(expr: &str) -> impl Iterator<Item = &str> {
    let words = expr.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
    let metrics = words.filter(|word| word.starts_with("driftwarden_") || word.starts_with("process_"));
    metrics.map(|metric| metric.trim_end_matches("_bucket"))
}
