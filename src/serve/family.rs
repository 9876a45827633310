//! Builds one family of gauges for one scrape.

use jiff::Timestamp;
use prometheus::proto::{Gauge, LabelPair, Metric, MetricFamily, MetricType};

pub type Label<'a> = (&'static str, &'a str);

pub fn seconds(at: Timestamp) -> f64 {
    at.as_millisecond() as f64 / 1000.0
}

/// Fills in the crate's data model directly, since a `GaugeVec` would hash, lock and then copy every series.
pub struct Family(MetricFamily);

impl Family {
    /// `name` is without the prefix `driftwarden_`.
    pub fn new(name: &str, help: &str) -> Self {
        let mut family = MetricFamily::default();
        family.set_name(format!("driftwarden_{name}"));
        family.set_help(help.to_owned());
        family.set_field_type(MetricType::GAUGE);
        Self(family)
    }

    /// A family of one series with no labels.
    pub fn single(name: &str, help: &str, value: f64) -> Self {
        let mut family = Self::new(name, help);
        family.add([], value);
        family
    }

    /// Adds a series. The encoder writes its labels in the order given here.
    pub fn add<'a>(&mut self, labels: impl IntoIterator<Item = Label<'a>>, value: f64) {
        let mut gauge = Gauge::default();
        gauge.set_value(value);
        let mut series = Metric::from_gauge(gauge);
        series.set_label(labels.into_iter().map(label_pair).collect());
        self.0.mut_metric().push(series);
    }

    /// `None` if there is no series, because the encoder refuses an empty family.
    pub fn finish(self) -> Option<MetricFamily> {
        if self.0.get_metric().is_empty() { None } else { Some(self.0) }
    }
}

fn label_pair((name, value): Label<'_>) -> LabelPair {
    let mut pair = LabelPair::default();
    pair.set_name(name.to_owned());
    pair.set_value(value.to_owned());
    pair
}

#[cfg(test)]
mod tests {
    use prometheus::TextEncoder;

    use super::*;

    #[test]
    fn labels_keep_their_order_and_a_family_without_series_is_left_out() {
        let mut labelled = Family::new("b", "Two.");
        labelled.add([("z", "\"\\\n"), ("a", "é")], 1_800_000_000.25);
        let families = [Family::single("a", "One.", 1.0), Family::new("empty", "None."), labelled];
        let families: Vec<_> = families.into_iter().filter_map(Family::finish).collect();
        assert_eq!(
            TextEncoder::new().encode_to_string(&families).unwrap().lines().collect::<Vec<_>>(),
            [
                "# HELP driftwarden_a One.",
                "# TYPE driftwarden_a gauge",
                "driftwarden_a 1",
                "# HELP driftwarden_b Two.",
                "# TYPE driftwarden_b gauge",
                r#"driftwarden_b{z="\"\\\n",a="é"} 1800000000.25"#,
            ]
        );
    }
}
