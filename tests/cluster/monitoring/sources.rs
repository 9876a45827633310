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

pub struct Query {
    /// The dashboard, and the panel, annotation or variable.
    pub place: String,
    pub expr: String,
    /// The labels that a table or a legend shows.
    pub shown: Vec<String>,
    /// Whether it is evaluated at one moment rather than over the time range.
    pub instant: bool,
}

/// Every query of every dashboard, with Grafana's variables still in it.
pub fn queries() -> Vec<Query> {
    let mut queries = Vec::new();
    for dashboard in dashboards() {
        let mut add = |name: &Value, expr: &str, shown: Vec<String>, instant: bool| {
            queries.push(Query {
                place: format!("{} {name}", dashboard["uid"]),
                expr: expr.to_owned(),
                shown,
                instant,
            });
        };
        for panel in items(&dashboard["panels"]) {
            let columns = items(&panel["transformations"][0]["options"]["include"]["names"]).iter().map(text);
            let columns: Vec<_> = columns.filter(|column| *column != "Value").map(str::to_owned).collect();
            for target in items(&panel["targets"]) {
                let shown = [columns.clone(), placeholders(&target["legendFormat"])].concat();
                add(&panel["title"], text(&target["expr"]), shown, target["instant"] == true);
            }
        }
        for annotation in items(&dashboard["annotations"]["list"]) {
            let shown = ["titleFormat", "textFormat"].map(|key| placeholders(&annotation[key])).concat();
            add(&annotation["name"], text(&annotation["expr"]), shown, false);
        }
        for variable in items(&dashboard["templating"]["list"]).iter().filter(|variable| variable["type"] == "query") {
            let arguments = text(&variable["query"]).strip_prefix("label_values(").unwrap().strip_suffix(')').unwrap();
            let (selector, label) = arguments.rsplit_once(", ").unwrap();
            add(&variable["name"], selector, vec![label.to_owned()], true);
        }
    }
    queries
}

/// The names in `{{name}}`.
fn placeholders(format: &Value) -> Vec<String> {
    let parts = format.as_str().unwrap_or_default().split("{{").skip(1);
    parts.map(|part| part.split_once("}}").unwrap().0.to_owned()).collect()
}

/// The daemon's metrics that an expression names, a histogram's by its own name.
pub fn metrics_in(expr: &str) -> impl Iterator<Item = &str> {
    let words = expr.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
    let metrics = words.filter(|word| word.starts_with("driftwarden_") || word.starts_with("process_"));
    metrics.map(|metric| metric.trim_end_matches("_bucket"))
}
