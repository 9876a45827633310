//! Finds the mistakes in a configuration, and says where each stands.

use toml::de::{DeTable, DeValue};

use super::Config;
use crate::kinds::KindName;
use crate::model::duration::Duration;
use crate::model::text::{printable, suggestion};

impl Config {
    /// The dotted key of a setting that parses but cannot work, such as `window.0.duration`, and why.
    pub(super) fn fault(&self) -> Option<(String, String)> {
        let audits_other_kinds = self.watch.kinds.iter().any(KindName::needs_discovery);
        for (index, rule) in self.ignore.iter().enumerate() {
            if let Some((field, message)) = rule.fault(audits_other_kinds) {
                return Some((format!("ignore.{index}.fields.{field}"), message));
            }
        }
        let spans = [
            ("watch", "stale_after", self.watch.stale_after),
            ("leader", "lease_duration", self.leader.lease_duration),
            ("history", "retention", self.history.retention),
            ("history", "postgres_retention", self.history.postgres_retention.unwrap_or(self.history.retention)),
        ];
        if let Some((table, key, _)) = spans.into_iter().find(|(.., span)| *span < Duration::seconds(2)) {
            return Some((format!("{table}.{key}"), format!("{key} must be at least 2s")));
        }
        if let Some(index) = self.window.iter().position(|window| window.duration < Duration::seconds(1)) {
            let message = "the duration of a [[window]] must be at least 1s";
            return Some((format!("window.{index}.duration"), message.to_owned()));
        }
        if self.revert.max_pause.is_some_and(|limit| limit < Duration::seconds(1)) {
            let message = "max_pause must be at least 1s; leave it out for no limit";
            return Some(("revert.max_pause".to_owned(), message.to_owned()));
        }
        if let Some((key, message)) = self.history.fault().or_else(|| self.webhook.fault()) {
            return Some((key.to_owned(), message));
        }
        if self.watch.kinds.is_empty() {
            return Some(("watch.kinds".to_owned(), "kinds is empty, so nothing would be audited".to_owned()));
        }
        if let Some(index) =
            self.exposure.iter().position(|rule| rule.annotation.is_empty() || rule.annotation.contains('*'))
        {
            let key = printable(&self.exposure[index].annotation);
            let message = format!("[[exposure]] takes the exact key of an annotation, and \"{key}\" is not one");
            return Some((format!("exposure.{index}.annotation"), message));
        }
        let index = self.watch.namespaces.iter().position(|name| !crate::model::is_name(name))?;
        let name = printable(&self.watch.namespaces[index]);
        Some((
            format!("watch.namespaces.{index}"),
            format!("watch.namespaces takes exact names, and \"{name}\" is not one"),
        ))
    }
}

/// Where the value of a dotted key starts, or else the nearest table or list around it.
pub(super) fn offset_of(text: &str, key: &str) -> usize {
    let root = DeValue::Table(DeTable::parse_recoverable(text).0.into_inner());
    let (mut value, mut offset) = (&root, 0);
    for step in key.split('.') {
        let Some(inner) = step.parse::<usize>().map_or_else(|_| value.get(step), |index| value.get(index)) else {
            break;
        };
        (value, offset) = (inner.get_ref(), inner.span().start);
    }
    offset
}

/// Serde lists the choices after an unknown key or word, each in backticks.
pub(super) fn with_suggestion(message: &str) -> String {
    let mut quoted = message.split('`').skip(1).step_by(2);
    let hint = match quoted.next() {
        Some(word) if message.starts_with("unknown") => suggestion(word, quoted),
        _ => String::new(),
    };
    let message = match message.split_once(", expected") {
        Some((head, _)) if !hint.is_empty() => head,
        _ => message,
    };
    format!(
        "{}{hint}",
        printable(&message.replace("unknown field", "unknown key").replace("unknown variant", "unknown value"))
    )
}
