//! Bounds the label values that a client of the cluster can choose.

use std::collections::BTreeSet;

use jiff::Timestamp;

use crate::kinds::{Kind, Node};
use crate::model::Path;
use crate::model::text::{printable, shorten};

/// Replaces every value past a bound.
const OTHER: &str = "other";
const MAX_VALUE_BYTES: usize = 64;
pub const MAX_OWNER_KINDS: usize = 100;
pub const MAX_VARIANTS: usize = 100;

/// Admits the first `limit` distinct values of a label, and replaces the rest with [`OTHER`].
pub struct Bounded {
    seen: BTreeSet<String>,
    limit: usize,
}

impl Bounded {
    pub fn new(limit: usize) -> Self {
        Self { seen: BTreeSet::new(), limit }
    }

    pub fn admit(&mut self, value: &str) -> String {
        let value = shorten(&printable(value), MAX_VALUE_BYTES).into_owned();
        if !self.seen.contains(&value) {
            if self.seen.len() >= self.limit {
                return OTHER.to_owned();
            }
            self.seen.insert(value.clone());
        }
        value
    }
}

/// The `field` label: the start of a path that the schema names, so that no writer of an object can add a value.
pub fn field(kind: Kind, path: &Path) -> String {
    let head = kind.field(path);
    // A custom resource may have a member whose content its schema leaves open.
    let is_named = || kind.is_discovered() && kind.schema().field(head.text(0)).is_some();
    if head.is_missing() || !matches!(kind.node(&head), Node::Opaque) || is_named() {
        head.to_string()
    } else if kind.is_discovered() {
        OTHER.to_owned()
    } else {
        format!("spec.{OTHER}")
    }
}

/// A time as the value of a label that only tells series apart.
pub fn moment(at: Timestamp) -> String {
    at.as_millisecond().to_string()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixtures::{SERVICE, path};

    #[test]
    fn values_past_the_bound_share_one_series() {
        let mut bounded = Bounded::new(2);
        assert_eq!(["a", "b\n", "c", "a"].map(|value| bounded.admit(value)), ["a", "b\\u000a", "other", "a"]);
    }

    #[test]
    fn only_known_fields_get_a_value_of_their_own() {
        assert_eq!(field(SERVICE, &path("spec.ports[http].port")), "spec.ports");
        assert_eq!(field(SERVICE, &path("spec.madeUp")), "spec.other");
    }
}
