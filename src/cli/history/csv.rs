//! `history -o csv`: a row for each field, of which a spreadsheet takes no cell for a formula.

use anyhow::Result;
use serde_json::Value;

use crate::cli::output::Output;
use crate::history::HistoryEntry;
use crate::model::text::printable;

const HEADER: [&str; 17] = [
    "id",
    "time",
    "since",
    "cluster",
    "kind",
    "namespace",
    "name",
    "event",
    "resolution",
    "count",
    "path",
    "expected",
    "actual",
    "actor",
    "user",
    "exposes",
    "summary",
];

pub fn print(entries: &[HistoryEntry], out: &mut Output) -> Result<()> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    writer.write_record(HEADER)?;
    for entry in entries {
        let entry = serde_json::json!(entry);
        for field in entry["fields"].as_array().into_iter().flatten() {
            writer.write_record(HEADER.map(|name| cell(field.get(name).unwrap_or(&entry[name]))))?;
        }
    }
    out.line(String::from_utf8(writer.into_inner()?)?.trim_end());
    Ok(())
}

fn cell(value: &Value) -> String {
    let text = match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    };
    let as_text = |part: &str| {
        let is_formula = part
            .trim_start_matches(|c: char| c.is_whitespace() || c == '"')
            .starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠']);
        if is_formula { format!("'{part}") } else { part.to_owned() }
    };
    // In many languages a spreadsheet splits the line at semicolons, so each of those may start a cell too.
    Vec::from_iter(printable(&text).split(';').map(as_text)).join(";")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_cell_starts_a_formula() {
        for (text, expected) in [
            ("=1+1", "'=1+1"),
            (" @SUM(A1)", "' @SUM(A1)"),
            ("-2", "'-2"),
            ("a;+1", "a;'+1"),
            ("\t=1", r"\u0009=1"),
            ("a\n=1", r"a\u000a=1"),
            ("a-b@example.com", "a-b@example.com"),
        ] {
            assert_eq!(cell(&text.into()), expected);
        }
    }
}
