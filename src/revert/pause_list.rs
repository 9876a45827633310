//! The pauses that no annotation can hold: of a deleted object, and of a namespace that its admin may not annotate.
//!
//! They are the entries of one ConfigMap in the namespace, which its admin may write with the built-in roles.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::Deserialize;

use super::pause::{Pause, PauseEnd};
use crate::kinds::{Key, Kind, Kinds};
use crate::model::Metadata;
use crate::model::duration::Duration;

/// What precedes the end of the annotation's pause that an entry ends early.
const RESUMED: &str = "resumed ";
const COLON: &str = "__";

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct PauseList {
    pub metadata: Metadata,
    pub data: BTreeMap<String, String>,
}

impl PauseList {
    /// The name of the ConfigMap.
    pub const NAME: &str = "driftwarden-pauses";
    /// The key of the namespace's own entry.
    pub const NAMESPACE: &str = "namespace";
    /// Tenants write the list, and each entry costs a log line and a series.
    pub const MAX_ENTRIES: usize = 200;

    /// The key of an object's entry: `svc-web`, `deployments.apps_web`.
    pub fn key_of(key: &Key) -> String {
        // A key cannot have the colon that many Roles have in their name.
        format!("{}{}", Self::prefix(key.kind), key.name.replace(':', COLON))
    }

    fn prefix(kind: Kind) -> String {
        match kind.discovered() {
            Some(_) => format!("{}.{}_", kind.names().plural, kind.group()),
            None => format!("{}-", kind.names().short),
        }
    }

    pub fn entry(until: Timestamp, reason: &str) -> String {
        format!("{until} {reason}").trim_end().to_owned()
    }

    /// The entry that ends the pause which a deleted object's annotation has left behind.
    pub fn resumption(end: PauseEnd) -> String {
        format!("{RESUMED}{}", end.exported())
    }

    fn pause(&self, entry: &str, limit: Option<Duration>) -> Option<Pause> {
        let text = self.data.get(entry).filter(|text| !text.starts_with(RESUMED))?.trim();
        let (end, reason) = text.split_once(' ').unwrap_or((text, ""));
        Some(Pause::new(end, reason).limited(self.written_at(), limit))
    }

    fn written_at(&self) -> Option<Timestamp> {
        self.metadata.managed_fields.iter().filter_map(|entry| entry.time).max()
    }

    /// A list that is too long pauses the whole namespace, so that none of its entries is overruled.
    pub fn on_namespace(&self, limit: Option<Duration>) -> Option<Pause> {
        if self.data.len() > Self::MAX_ENTRIES {
            let reason = format!("the ConfigMap {} has more than {} entries", Self::NAME, Self::MAX_ENTRIES);
            return Some(Pause { end: PauseEnd::WhenCorrected, reason }.limited(self.written_at(), limit));
        }
        self.pause(Self::NAMESPACE, limit)
    }

    pub fn on_object(&self, key: &Key, limit: Option<Duration>) -> Option<Pause> {
        self.pause(&Self::key_of(key), limit)
    }

    pub fn on_objects(&self, kinds: &Kinds, limit: Option<Duration>) -> impl Iterator<Item = (Key, Pause)> {
        self.data.keys().take(Self::MAX_ENTRIES).filter_map(move |entry| {
            let mut namespaced = kinds.all().filter(|kind| kind.is_namespaced());
            let (kind, name) = namespaced.find_map(|kind| Some((kind, entry.strip_prefix(&Self::prefix(kind))?)))?;
            Some((
                Key::new(kind, self.metadata.namespace.as_str(), &name.replace(COLON, ":")),
                self.pause(entry, limit)?,
            ))
        })
    }

    /// Whether an entry has ended this very pause of the object's annotation.
    pub fn has_resumed(&self, key: &Key, pause: &Pause) -> bool {
        self.data.get(&Self::key_of(key)) == Some(&Self::resumption(pause.end))
    }

    /// The keys of the entries that no longer have an effect.
    pub fn spent(&self, limit: Option<Duration>, now: Timestamp) -> impl Iterator<Item = &String> {
        let is_spent = move |(entry, text): &(&String, &String)| {
            let pause = text.strip_prefix(RESUMED).map(|end| Pause::new(end, "")).or_else(|| self.pause(entry, limit));
            pause.is_some_and(|pause| !pause.is_in_force(now))
        };
        self.data.iter().filter(is_spent).map(|(entry, _)| entry)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::fixtures::{HPA, SERVICE, at};

    fn list(data: Value) -> PauseList {
        let metadata = json!({"namespace": "shop", "managedFields": [{"time": at(0)}]});
        serde_json::from_value(json!({"metadata": metadata, "data": data})).unwrap()
    }

    #[test]
    fn each_entry_pauses_what_its_key_names() {
        let list = list(json!({
            "namespace": PauseList::entry(at(60), "an incident\n"),
            "svc-my-web": PauseList::entry(at(-1), ""),
            "hpa-web": "tomorrow",
            "hpa-api": PauseList::resumption(PauseEnd::At(at(5))),
            "notes": "anything",
        }));
        let pause = |end, reason: &str| Pause { end, reason: reason.to_owned() };
        assert_eq!(list.on_namespace(None), Some(pause(PauseEnd::At(at(60)), "an incident")));
        let objects: Vec<_> = list.on_objects(&Kinds::default(), None).map(|(key, pause)| (key, pause.end)).collect();
        let (web, api) = (Key::new(HPA, "shop", "web"), Key::new(HPA, "shop", "api"));
        let expired = (Key::new(SERVICE, "shop", "my-web"), PauseEnd::At(at(-1)));
        assert_eq!(objects, [(web.clone(), PauseEnd::WhenCorrected), expired]);
        assert_eq!(list.on_object(&web, Some(Duration::seconds(9))), Some(pause(PauseEnd::At(at(9)), "")));

        assert_eq!([5, 6].map(|end| list.has_resumed(&api, &pause(PauseEnd::At(at(end)), ""))), [true, false]);
        assert_eq!(list.spent(None, at(0)).collect::<Vec<_>>(), ["svc-my-web"]);
        assert_eq!(list.spent(None, at(60)).collect::<Vec<_>>(), ["hpa-api", "namespace", "svc-my-web"]);
    }

    #[test]
    fn a_list_past_the_limit_pauses_its_namespace() {
        let of = |count| list((0..count).map(|number| (format!("svc-{number}"), json!(at(60)))).collect());
        assert_eq!(of(PauseList::MAX_ENTRIES).on_namespace(None), None);
        let long = of(PauseList::MAX_ENTRIES + 1);
        assert_eq!(long.on_namespace(None).map(|pause| pause.end), Some(PauseEnd::WhenCorrected));
        assert_eq!(long.on_objects(&Kinds::default(), None).count(), PauseList::MAX_ENTRIES);
    }
}
