//! What shows on an object that one of the probe's edits stands.
//!
//! It is a claim in `managedFields` on an annotation that does not exist. So it arrives in the same version as the
//! edit, also if that is a removal. An operator neither reacts to it nor drops it, as it might a real annotation.

use jiff::Timestamp;
use serde_json::{Value, json};

use super::{KEY, MANAGER};
use crate::compare::Snapshot;
use crate::model::Object;
use crate::model::duration::Duration;

/// The time for the requests around an edit's two waits.
const SLACK_SECONDS: i64 = 60;

#[derive(Debug, PartialEq)]
pub struct Mark {
    /// How long the edit may stand.
    seconds: i64,
    /// The digest of the record that says how to undo the edit. Whoever can write only that record cannot change it.
    pub digest: String,
}

impl Mark {
    pub const LONGEST_TIMEOUT: Duration = Duration::seconds(5 * 60);

    pub fn new(timeout: Duration, digest: String) -> Self {
        let seconds = timeout.min(Self::LONGEST_TIMEOUT).to_std().as_secs().cast_signed();
        Self { seconds: 2 * seconds + SLACK_SECONDS, digest }
    }

    /// The mark, and when it runs out.
    pub fn read(object: &Object) -> Option<(Self, Timestamp)> {
        let entry = object.metadata.managed_fields.iter().find(|entry| entry.manager == MANAGER)?;
        let claims = entry.fields()["f:metadata"]["f:annotations"].as_object()?;
        let (seconds, digest) =
            claims.keys().find_map(|key| key.strip_prefix(&format!("f:{KEY}."))?.split_once('.'))?;
        let longest = Self::new(Self::LONGEST_TIMEOUT, String::new()).seconds;
        let mark = Self { seconds: seconds.parse::<i64>().ok()?.clamp(0, longest), digest: digest.to_owned() };
        let end = mark.ends_after(entry.time?);
        Some((mark, end))
    }

    pub fn ends_after(&self, start: Timestamp) -> Timestamp {
        Duration::seconds(self.seconds).after(start)
    }

    /// Adds itself to a merge patch of `live`.
    pub fn add_to(&self, patch: &mut Value, live: &Snapshot, now: Timestamp) {
        let claim = format!("f:{KEY}.{}.{}", self.seconds, self.digest);
        let own = json!({
            "manager": MANAGER,
            "operation": "Update",
            "apiVersion": live.kind.names().api_version,
            "time": format!("{now:.0}"),
            "fieldsV1": {"f:metadata": {"f:annotations": {claim: {}}}},
        });
        let others = live.object.metadata.managed_fields.iter().filter(|entry| entry.manager != MANAGER);
        let mut entries = Vec::from_iter(others.map(|entry| json!(entry)).chain([own]));
        entries.iter_mut().for_each(|entry| entry["fieldsType"] = "FieldsV1".into());
        patch["metadata"]["managedFields"] = entries.into();
    }
}
