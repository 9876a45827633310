//! Writes gauges in Prometheus' text format.
//!
//! The `prometheus` crate wants two strings allocated for each label of each series, which is most of a scrape's time.

use std::fmt::Write;

pub type Label<'a> = (&'static str, &'a str);

/// The lines of one gauge. One with no series has none, not even its header.
pub struct Gauge {
    name: &'static str,
    help: &'static str,
    pub text: String,
}

impl Gauge {
    /// `name` is without the prefix `driftwarden_`.
    pub fn new(name: &'static str, help: &'static str) -> Self {
        Self { name, help, text: String::new() }
    }

    pub fn add<'a>(&mut self, labels: impl IntoIterator<Item = Label<'a>>, value: f64) {
        let Self { name, help, text } = self;
        if text.is_empty() {
            *text = format!("# HELP driftwarden_{name} {help}\n# TYPE driftwarden_{name} gauge\n");
        }
        text.extend(["driftwarden_", name]);
        let mut before = "{";
        for (label, value) in labels {
            text.extend([before, label, "=\""]);
            if value.bytes().any(|byte| matches!(byte, b'\\' | b'"' | b'\n')) {
                text.push_str(&value.replace('\\', r"\\").replace('"', r#"\""#).replace('\n', r"\n"));
            } else {
                text.push_str(value);
            }
            before = "\",";
        }
        _ = writeln!(text, "{} {value}", if before == "{" { "" } else { "\"}" });
    }
}

#[cfg(test)]
mod tests {
    use prometheus::{GaugeVec, Opts, Registry, TextEncoder};
    use proptest::prelude::*;

    use super::*;
    use crate::fixtures::seeded;

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn the_text_is_what_the_prometheus_crate_writes(
            values in prop::collection::vec(r#"[a\\"\n{},=é ]{0,5}"#, 0..3),
            number in prop_oneof![Just(1.0), 0.0..2e9],
        ) {
            let names = &["a", "b"][..values.len()];
            let (registry, theirs) = (Registry::new(), GaugeVec::new(Opts::new("driftwarden_x", "Help."), names).unwrap());
            theirs.with_label_values(&values).set(number);
            registry.register(Box::new(theirs)).unwrap();

            let mut ours = Gauge::new("x", "Help.");
            ours.add(names.iter().copied().zip(values.iter().map(String::as_str)), number);
            prop_assert_eq!(ours.text, TextEncoder::new().encode_to_string(&registry.gather()).unwrap());
        }
    }
}
