//! Reads, writes and evicts `HistoryEntry` objects.

use std::collections::BTreeMap;

use futures::{StreamExt, TryStreamExt, stream};
use jiff::Timestamp;
use kube::core::params::ListParams;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;

use super::api::{Api, or_whole_objects};
use super::collection;
use super::error::Error;
use crate::config;
use crate::history::{self, Evicted, Kept, Placement, SUBJECT_LABEL, Stored, TIME_ANNOTATION};
use crate::model::text::printable;

const PAGE_SIZE: u32 = 500;
const DELETIONS_AT_ONCE: usize = 2;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Metadata {
    name: String,
    namespace: String,
    resource_version: String,
    creation_timestamp: Timestamp,
    annotations: BTreeMap<String, String>,
    #[serde(rename = "continue")]
    next_page: String,
}

#[derive(Deserialize)]
struct Object {
    metadata: Metadata,
    #[serde(default)]
    spec: Value,
}

#[derive(Deserialize)]
struct Page {
    metadata: Metadata,
    items: Option<Vec<Object>>,
}

pub enum Item {
    Entry(Box<Stored>),
    Evicted(Evicted),
    /// It names the object and the reason, and is safe to print.
    Unreadable(String),
}

impl Object {
    /// The namespace is the object's own, so that an entry speaks for no other. That of a cluster-scoped object has none.
    fn read(self) -> Item {
        let Metadata { name, namespace, .. } = self.metadata;
        let item = if name == Evicted::NAME {
            let evicted = serde_json::from_value(self.spec).map_err(|error| error.to_string());
            evicted.map(|evicted| Item::Evicted(Evicted { namespace: namespace.clone(), ..evicted }))
        } else {
            Stored::read(self.spec).map(|mut stored| {
                if !stored.entry.namespace.is_empty() {
                    stored.entry.namespace.clone_from(&namespace);
                }
                Item::Entry(Box::new(stored))
            })
        };
        item.unwrap_or_else(|why| {
            Item::Unreadable(
                printable(&format!("the HistoryEntry {namespace}/{name} cannot be read: {why}")).into_owned(),
            )
        })
    }
}

/// One list, a page at a time, so that nobody has to hold all of it.
pub struct Pages<'a> {
    api: &'a Api,
    namespace: Option<&'a str>,
    /// `None` after the last page.
    params: Option<ListParams>,
}

impl<'a> Pages<'a> {
    /// A namespace of `None` is the whole cluster.
    pub fn new(api: &'a Api, namespace: Option<&'a str>) -> Self {
        Self { api, namespace, params: Some(ListParams::default().limit(PAGE_SIZE)) }
    }

    /// One object's entries in every namespace, and the notes of evictions.
    ///
    /// They come from the API server's cache, which may be a moment behind. Otherwise it would read every entry of the
    /// cluster from etcd to match the label.
    pub fn everywhere(api: &'a Api, kind: &str, name: &str) -> Self {
        Self { api, namespace: None, params: Some(selecting([(kind, name)]).match_any()) }
    }

    pub async fn next(&mut self) -> Result<Option<Vec<Item>>, Error> {
        Ok(self.fetch(false).await?.map(|objects| objects.into_iter().map(Object::read).collect()))
    }

    async fn fetch(&mut self, is_metadata_only: bool) -> Result<Option<Vec<Object>>, Error> {
        let Some(params) = self.params.take() else { return Ok(None) };
        let entries = collection::history(self.namespace);
        let request =
            if is_metadata_only { or_whole_objects(entries.list_metadata(&params)?) } else { entries.list(&params)? };
        let page: Page = self.api.call(request).await?;
        self.params = (!page.metadata.next_page.is_empty()).then(|| params.continue_token(&page.metadata.next_page));
        Ok(Some(page.items.unwrap_or_default()))
    }
}

/// Selects the entries about these objects, each given by its kind and name, and the notes of evictions.
fn selecting<'s>(subjects: impl IntoIterator<Item = (&'s str, &'s str)>) -> ListParams {
    let labels = Vec::from_iter(subjects.into_iter().map(|(kind, name)| history::subject_label(kind, name)));
    ListParams::default().labels(&format!("{SUBJECT_LABEL} in ({},{})", labels.join(","), Evicted::NAME))
}

/// How an entry was stored.
pub enum Storing {
    /// With the entry that has it, if that is known. A write whose answer was lost may have put it there.
    Known(Option<Stored>),
    Created(Stored),
    Replaced(Stored),
}

/// Stores entries about different objects of one namespace, and adds to `done` until one fails.
///
/// They share one list, because the server may read all of the namespace's entries to answer it.
pub async fn store(api: &Api, namespace: &str, batch: &[&Stored], done: &mut Vec<Storing>) -> Result<(), Error> {
    let params = selecting(batch.iter().map(|new| (&*new.entry.kind, &*new.entry.name))).limit(PAGE_SIZE);
    let mut pages = Pages { api, namespace: Some(namespace), params: Some(params) };
    let (mut readable, mut unreadable) = (Vec::new(), Vec::new());
    while let Some(objects) = pages.fetch(false).await? {
        for object in objects {
            let (name, version) = (object.metadata.name.clone(), object.metadata.resource_version.clone());
            match object.read() {
                Item::Entry(stored) if stored.object_name() == name => readable.push((*stored, version)),
                _ => unreadable.push(name),
            }
        }
    }
    for &new in batch {
        // What cannot be read is never written over.
        if unreadable.contains(&new.object_name()) {
            done.push(Storing::Known(None));
        } else {
            let earlier = readable.extract_if(.., |(stored, _)| stored.entry.has_subject_of(&new.entry)).collect();
            done.push(store_one(api, namespace, earlier, new.clone()).await?);
        }
    }
    Ok(())
}

/// Stores an entry, or merges it into the one of `earlier` that it continues. Doing that twice changes nothing.
async fn store_one(
    api: &Api,
    namespace: &str,
    mut earlier: Vec<(Stored, String)>,
    new: Stored,
) -> Result<Storing, Error> {
    let entries = collection::history(Some(namespace));
    match history::place(&Vec::from_iter(earlier.iter().map(|(stored, _)| stored)), new) {
        Placement::Known(index) => Ok(Storing::Known(Some(earlier.swap_remove(index).0))),
        Placement::New(new) => match api.create::<IgnoredAny>(&entries, &new.encode(None)).await {
            Err(error) if error.is_conflict() => Ok(Storing::Known(Some(new))),
            created => created.map(|_| Storing::Created(new)),
        },
        Placement::Replaces(index, new) => {
            api.replace::<IgnoredAny>(&entries, &new.object_name(), &new.encode(Some(&earlier[index].1))).await?;
            Ok(Storing::Replaced(new))
        }
    }
}

/// Evicts what is past the limits in these namespaces, and returns how many entries each has left.
pub async fn evict(
    api: &Api,
    places: &[Option<String>],
    limits: &config::History,
) -> Result<BTreeMap<String, usize>, Error> {
    let mut kept = BTreeMap::<String, Vec<Kept>>::new();
    // One namespace that refuses must not keep the others from being bounded.
    let mut failure = None;
    for place in places {
        let mut pages = Pages::new(api, place.as_deref());
        loop {
            let objects = match pages.fetch(true).await {
                Ok(Some(objects)) => objects,
                Ok(None) => break,
                Err(error) if error.is_forbidden() => {
                    failure = Some(error);
                    break;
                }
                Err(error) => return Err(error),
            };
            for Object { metadata, .. } in objects.into_iter().filter(|it| it.metadata.name != Evicted::NAME) {
                let time = metadata.annotations.get(TIME_ANNOTATION).and_then(|text| text.parse().ok());
                kept.entry(metadata.namespace)
                    .or_default()
                    .push((time.unwrap_or(metadata.creation_timestamp), metadata.name.into()));
            }
        }
    }
    for (namespace, entries) in history::evictions(&mut kept, limits, api.now()) {
        failure = failure
            .or(evict_from(api, &namespace, entries).await.err().filter(|error| !error.is_namespace_terminating()));
    }
    failure.map_or_else(|| Ok(kept.into_iter().map(|(namespace, entries)| (namespace, entries.len())).collect()), Err)
}

/// The note of the eviction is written first, so that an interruption leaves no deletion unrecorded.
async fn evict_from(api: &Api, namespace: &str, entries: Vec<Kept>) -> Result<(), Error> {
    let objects = &collection::history(Some(namespace));
    let note: Option<Object> = api.find(objects, Evicted::NAME).await?;
    let version = note.as_ref().map(|note| note.metadata.resource_version.clone());
    let mut evicted =
        if let Some(Item::Evicted(evicted)) = note.map(Object::read) { evicted } else { Evicted::default() };
    evicted.add(&entries);
    let _: IgnoredAny = match &version {
        Some(version) => api.replace(objects, Evicted::NAME, &evicted.encode(Some(version))).await?,
        None => api.create(objects, &evicted.encode(None)).await?,
    };
    let delete = |(_, name): Kept| async move {
        match api.delete(objects, &name).await {
            Err(error) if error.is_not_found() => Ok(()),
            other => other,
        }
    };
    stream::iter(entries).map(delete).buffer_unordered(DELETIONS_AT_ONCE).try_collect().await
}
