//! Parses an object that a watch has delivered.

use serde::Deserialize;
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
    /// An audited object of which only the metadata could be read.
    TooDeep(Kind, Object),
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

#[derive(Deserialize)]
struct Only<T> {
    metadata: T,
}

#[derive(Default, Deserialize)]
pub struct Name {
    #[serde(default)]
    pub namespace: String,
    pub name: String,
}

impl Name {
    /// Reads nothing else of the object.
    pub fn of(json: &str) -> Option<Self> {
        serde_json::from_str::<Only<Self>>(json).ok().map(|object| object.metadata)
    }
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
    item.or_else(|error| {
        // serde_json skips a member of any depth, so the metadata outlasts a body that it will not read.
        if let (Topic::Objects(kind), Ok(Only { metadata })) = (&id.topic, serde_json::from_str(json)) {
            return Ok(Parsed::TooDeep(*kind, Object::with_metadata(metadata)));
        }
        let Name { namespace, name } = Name::of(json).unwrap_or_default();
        Err(Box::new(Undecodable {
            key: if let Topic::Objects(kind) = id.topic { Some(Key::new(kind, &*namespace, &name)) } else { None },
            subject: Subject::namespace(&namespace.into()),
            fact: Fact::Unreadable { reason: wording::undecodable(&name, id, &error) },
        }))
    })
}
