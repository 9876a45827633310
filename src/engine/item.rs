//! Parses an object that a watch has delivered.

use serde_json::Value;

use crate::intent::helm::Secret;
use crate::journal::{Fact, Subject, wording};
use crate::kinds::{Key, Kind};
use crate::model::{GroupKind, Object};
use crate::records::{RecordKind, Stored};
use crate::revert::PauseList;
use crate::watch::{Topic, WatchId};

pub enum Parsed<'a> {
    Object(Kind, Object),
    Namespace(Object),
    Autoscaler(Object),
    Pauses(PauseList),
    Release(Secret),
    Record(RecordKind, Stored<'a>),
    Owner(&'a GroupKind, Value),
}

pub struct Undecodable {
    /// Set if it is an audited object.
    pub key: Option<Key>,
    pub subject: Subject,
    pub fact: Fact,
}

pub fn parse<'a>(id: &'a WatchId, json: &'a str) -> Result<Parsed<'a>, Box<Undecodable>> {
    let item = match &id.topic {
        Topic::Objects(kind) => serde_json::from_str(json).map(|object| Parsed::Object(*kind, object)),
        Topic::Namespaces => serde_json::from_str(json).map(Parsed::Namespace),
        Topic::Autoscalers => serde_json::from_str(json).map(Parsed::Autoscaler),
        Topic::Pauses => serde_json::from_str(json).map(Parsed::Pauses),
        Topic::Releases => serde_json::from_str(json).map(Parsed::Release),
        Topic::Records(kind) => serde_json::from_str(json).map(|stored| Parsed::Record(*kind, stored)),
        Topic::Related(kind) => serde_json::from_str(json).map(|object| Parsed::Owner(kind, object)),
    };
    item.map_err(|error| {
        let object = serde_json::from_str::<Value>(json).unwrap_or_default();
        let [namespace, name] =
            ["namespace", "name"].map(|field| object["metadata"][field].as_str().unwrap_or_default());
        Box::new(Undecodable {
            key: if let Topic::Objects(kind) = id.topic { Some(Key::new(kind, namespace, name)) } else { None },
            subject: Subject::namespace(&namespace.into()),
            fact: Fact::Unreadable { reason: wording::undecodable(name, id, &error) },
        })
    })
}
