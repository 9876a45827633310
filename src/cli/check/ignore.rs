//! `check -o ignore`: today's drift as rules that a further change breaks out of.

use crate::cli::output::Output;
use crate::engine::{Inspection, Status};
use crate::model::Path;

pub fn print(objects: &[Inspection<'_>], out: &mut Output) {
    let missing = Path::missing();
    for object in objects {
        let findings = object.findings.iter().map(|finding| (&finding.path, finding.actual.as_ref()));
        for (path, actual) in findings.chain((object.status == Status::Missing).then_some((&missing, None))) {
            let key = object.key;
            out.line(format!(
                "[[ignore]]\nkind = \"{}\"\nnamespace = \"{}\"\nname = \"{}\"",
                key.kind, key.namespace, key.name
            ));
            out.line(format!("fields = [{}]", toml::Value::from(path.to_string())));
            match actual.and_then(|actual| toml::Value::try_from(actual).ok()) {
                Some(value) => out.line(format!("value = {}", inline(&value))),
                None => out.line("absent = true"),
            }
            out.line("reason = \"drift that was there when this rule was made\"\n");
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
