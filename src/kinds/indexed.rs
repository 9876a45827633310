//! Reads and writes many paths of one document without searching its lists for each.

use std::borrow::Borrow;
use std::collections::HashMap;
use std::sync::OnceLock;

use serde_json::{Map, Value};

use super::{Kind, Node};
use crate::model::{Path, Step};

/// A list no longer than this is searched, which is faster than building its index.
const SHORT: usize = 8;

/// The position of each item of a keyed list, by its identity.
type Positions = HashMap<String, usize>;

/// A document, with an index of the keyed lists in its spec that is built when it is first needed.
#[derive(Clone, Debug)]
pub struct Indexed<D = Value> {
    kind: Kind,
    document: D,
    /// By the name of the list.
    positions: OnceLock<HashMap<String, Positions>>,
    /// The items of each list, by the route that `managedFields` has for them.
    by_route: OnceLock<HashMap<Vec<String>, Vec<Step>>>,
}

impl<D: Borrow<Value>> std::ops::Deref for Indexed<D> {
    type Target = Value;

    fn deref(&self) -> &Value {
        self.document.borrow()
    }
}

/// The name of the keyed list that `path` leads into, and the item's identity.
fn item_of(kind: Kind, path: &Path) -> Option<(&str, &str)> {
    let list = path.spec_field().filter(|list| matches!(kind.schema().member(list), Node::Keyed(..)))?;
    Some((list, path.steps().get(2)?.text()))
}

fn positions(node: &Node, items: &[Value]) -> Positions {
    let identities: Vec<_> = node.identities(items).zip(0..).collect();
    // Of two items with one identity, the first counts.
    identities.into_iter().rev().collect()
}

impl<D: Borrow<Value>> Indexed<D> {
    pub fn new(kind: Kind, document: D) -> Self {
        Self { kind, document, positions: OnceLock::new(), by_route: OnceLock::new() }
    }

    pub fn value(&self) -> &Value {
        self
    }

    pub fn at(&self, path: &Path) -> Option<&Value> {
        match item_of(self.kind, path) {
            Some((list, identity)) => {
                self.kind.schema().member(list).member(identity).get(self.item(path)?, &path.steps()[3..])
            }
            None => self.kind.get(self, path),
        }
    }

    /// Whether it has a value at `path` that means the same as `value`.
    pub fn has(&self, path: &Path, value: Option<&Value>) -> bool {
        self.kind.same(path, self.at(path), value)
    }

    /// The item of a keyed list that is at or around `path`.
    fn item(&self, path: &Path) -> Option<&Value> {
        let (list, identity) = item_of(self.kind, path)?;
        let items = self["spec"][list].as_array()?;
        if items.len() <= SHORT {
            return self.kind.schema().get(&self["spec"], &path.steps()[1..3]);
        }
        let index = || self.lists().map(|(name, node, items)| (name.clone(), positions(node, items))).collect();
        items.get(*self.positions.get_or_init(index).get(list)?.get(identity)?)
    }

    fn lists(&self) -> impl Iterator<Item = (&String, &'static Node, &Vec<Value>)> {
        let members = self["spec"].as_object().into_iter().flatten();
        let lists =
            members.filter_map(|(name, value)| Some((name, self.kind.schema().member(name), value.as_array()?)));
        lists.filter(|(_, node, _)| matches!(node, Node::Keyed(..)))
    }

    /// The keys in `fieldsV1` under which a write through `api_version` may record `path`, one list for each place.
    pub fn routes(&self, path: &Path, api_version: &str) -> Vec<Vec<String>> {
        self.kind.managed_field_routes(path, self.item(path), api_version)
    }

    /// The `fieldsV1` keys of `path` in the current API version. Empty if the list item around `path` is absent.
    pub fn route(&self, path: &Path) -> Vec<String> {
        self.routes(path, self.kind.names().api_version).concat()
    }

    /// Whether the list item around `path` is in `earlier` too, with the same merge key but another name.
    pub fn has_renamed(&self, path: &Path, earlier: &Indexed<impl Borrow<Value>>) -> bool {
        let Some(item) = path.steps().get(2).filter(|_| self.kind.naming_field(path).is_some()) else { return false };
        let route = self.route(&path.head().child(item.clone()));
        earlier.items_by_route().get(&route).is_some_and(|others| others.iter().any(|other| other != item))
    }

    fn items_by_route(&self) -> &HashMap<Vec<String>, Vec<Step>> {
        self.by_route.get_or_init(|| {
            let mut by_route = HashMap::<_, Vec<_>>::new();
            for (name, node, _) in self.lists() {
                for (item, _) in node.parts(&self["spec"][name]) {
                    by_route.entry(self.route(&Path::of(&["spec", name]).child(item.clone()))).or_default().push(item);
                }
            }
            by_route
        })
    }

    /// A small document that has the same defaults at `path`: of each long list or map, it keeps one entry.
    pub fn excerpt(&self, path: &Path) -> Value {
        let shortened = |(name, value): (&String, &Value)| {
            let own = self.item(path).filter(|_| path.spec_field() == Some(name));
            let kept = match value {
                Value::Array(items) if items.len() > SHORT => vec![own.unwrap_or(&items[0]).clone()].into(),
                Value::Object(entries) if entries.len() > SHORT => {
                    entries.iter().take(1).map(|(key, value)| (key, value.clone())).collect()
                }
                _ => value.clone(),
            };
            (name.clone(), kept)
        };
        let spec: Map<_, _> = self["spec"].as_object().into_iter().flatten().map(shortened).collect();
        Value::from_iter([("spec", spec)])
    }
}

impl Kind {
    /// Does what [`set`](Self::set) would for each path in turn.
    pub fn set_all<'a>(self, document: &mut Value, values: impl IntoIterator<Item = (&'a Path, Option<Value>)>) {
        // A removed item stays as a null until the end, so that the positions stay right.
        let mut indexes = HashMap::<&str, Positions>::new();
        for (path, value) in values {
            let list = item_of(self, path).and_then(|(list, identity)| {
                Some((list, identity, document.get_mut("spec")?.get_mut(list)?.as_array_mut()?))
            });
            let Some((list, identity, items)) = list else {
                indexes.retain(|list, _| !path.contains(&Path::of(&["spec", list])));
                self.set(document, path, value);
                continue;
            };
            let (node, rest) = (self.schema().member(list), &path.steps()[3..]);
            let index = indexes.entry(list).or_insert_with(|| positions(node, items));
            match index.get(identity).filter(|position| !items[**position].is_null()) {
                Some(position) => node.member(identity).set(&mut items[*position], rest, value),
                None if rest.is_empty() && value.is_some() => {
                    index.insert(identity.to_owned(), items.len());
                    items.extend(value);
                }
                None => {}
            }
        }
        for list in indexes.into_keys() {
            if let Some(items) = document["spec"][list].as_array_mut() {
                items.retain(|item| !item.is_null());
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;
    use crate::fixtures::{SERVICE, path, seeded};

    fn port(number: usize) -> Value {
        json!({"name": format!("p{number}"), "port": number})
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn it_reads_and_writes_as_a_search_would(size in 0..20usize, writes in prop::collection::vec((0..24usize, 0..6u8), 0..30)) {
            let write = |(number, how): &(usize, u8)| match how {
                0 => (path(&format!("spec.ports[p{number}]")), None),
                1 => (path(&format!("spec.ports[p{number}]")), Some(port(*number))),
                2 => (path(&format!("spec.ports[p{number}].targetPort")), Some(json!(number))),
                3 => (path(&format!("spec.ports[p{number}].targetPort")), None),
                4 => (path(&format!("spec.selector.k{number}")), Some(json!("v"))),
                _ => (path("spec.ports"), (*number > 3).then(|| (0..*number).map(port).collect())),
            };
            let writes: Vec<_> = writes.iter().map(write).collect();
            let mut at_once = json!({"spec": {"ports": Vec::from_iter((0..size).map(port))}});
            let mut in_turn = at_once.clone();
            SERVICE.set_all(&mut at_once, writes.iter().map(|(path, value)| (path, value.clone())));
            writes.iter().for_each(|(path, value)| SERVICE.set(&mut in_turn, path, value.clone()));
            prop_assert_eq!(&at_once, &in_turn);
            let indexed = Indexed::new(SERVICE, &at_once);
            for (path, _) in &writes {
                prop_assert_eq!(indexed.at(path), SERVICE.get(&at_once, path));
            }
        }
    }
}
