//! What a Service's annotations say about its reach: the built-in table, and the user's rows.

use std::sync::LazyLock;

use serde::{Deserialize, Serialize};
use serde_json::Value;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Effect {
    /// A load balancer with it is internal, so losing the last of these exposes the Service.
    Internal,
    /// A load balancer that gains it is reached from further away.
    Widens,
    /// So is a Service of any type.
    Publishes,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Rule {
    pub annotation: String,
    /// With none, every value counts but `""` and `false`.
    #[serde(default)]
    values: Vec<String>,
    effect: Effect,
}

impl Rule {
    fn matches(&self, value: &str) -> bool {
        if self.values.is_empty() { !matches!(value, "" | "false") } else { self.values.iter().any(|it| it == value) }
    }
}

#[derive(Deserialize)]
struct Table {
    exposure: Vec<Rule>,
}

pub(super) static BUILT_IN: LazyLock<Vec<Rule>> = LazyLock::new(|| {
    let table: Table = toml::from_str(include_str!("annotations.toml")).expect("it is compiled in, and tests read it");
    table.exposure
});

/// The annotations of `document` that have an effect, as key and value.
pub(super) fn with_effect<'a>(document: &'a Value, extra: &'a [Rule], effect: Effect) -> Vec<(&'a str, &'a str)> {
    let annotations = &document["metadata"]["annotations"];
    let found = |rule: &'a Rule| {
        let value = annotations[&rule.annotation].as_str().filter(|value| rule.matches(value))?;
        Some((rule.annotation.as_str(), value))
    };
    BUILT_IN.iter().chain(extra).filter(|rule| rule.effect == effect).filter_map(found).collect()
}
