//! `check -o ignore` and `-o ignore-yaml`: today's drift as rules that a further change breaks out of.

use std::collections::BTreeSet;

use super::fleet::Fleet;
use crate::cli::output::Output;
use crate::engine::Status;
use crate::model::Path;

const REASON: &str = "drift that was there when this rule was made";

/// The keys of one rule, in order.
type Rule = [(&'static str, toml::Value); 6];

fn rules(fleet: &Fleet) -> Vec<Rule> {
    let missing = Path::missing();
    let (mut rules, mut seen) = (Vec::new(), BTreeSet::new());
    for object in fleet.reports().flat_map(|report| &report.objects) {
        let findings = object.findings.iter().map(|finding| (&finding.path, finding.actual.as_ref()));
        for (path, actual) in findings.chain((object.status == Status::Missing).then_some((&missing, None))) {
            let key = &object.key;
            // Several clusters may have the same drift.
            if !seen.insert((key, path, actual.map(ToString::to_string))) {
                continue;
            }
            let value = actual.and_then(|actual| toml::Value::try_from(actual).ok());
            rules.push([
                ("kind", key.kind.to_string().into()),
                ("namespace", key.namespace.to_string().into()),
                ("name", key.name.to_string().into()),
                ("fields", vec![path.to_string()].into()),
                value.map_or(("absent", true.into()), |value| ("value", value)),
                ("reason", REASON.into()),
            ]);
        }
    }
    rules
}

pub fn print_toml(fleet: &Fleet, out: &mut Output) {
    for rule in rules(fleet) {
        out.line("[[ignore]]");
        rule.iter().for_each(|(key, value)| out.line(format!("{key} = {}", inline(value))));
        out.line("");
    }
}

/// A values file for the chart. Each value is JSON, which YAML reads and which stays on one line.
pub fn print_yaml(fleet: &Fleet, out: &mut Output) {
    let rules = rules(fleet);
    // An empty list would replace the rules of an earlier values file.
    if !rules.is_empty() {
        out.line("config:\n  ignore:");
    }
    for rule in rules {
        for (index, (key, value)) in rule.iter().enumerate() {
            out.line(format!("    {} {key}: {}", if index == 0 { '-' } else { ' ' }, serde_json::json!(value)));
        }
    }
}

/// A value on one line. TOML's own writer keeps line breaks, with which a value could pose as further output.
fn inline(value: &toml::Value) -> String {
    let quoted = |text: &str| serde_json::Value::from(text).to_string();
    let joined = |parts: Vec<String>| parts.join(", ");
    match value {
        toml::Value::String(text) => quoted(text),
        toml::Value::Array(items) => format!("[{}]", joined(items.iter().map(inline).collect())),
        toml::Value::Table(members) => {
            format!(
                "{{{}}}",
                joined(members.iter().map(|(key, value)| format!("{} = {}", quoted(key), inline(value))).collect())
            )
        }
        other => other.to_string(),
    }
}
