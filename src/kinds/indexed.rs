//! Reads and writes many paths of one document without searching its lists for each.

use std::borrow::Borrow;
use std::collections::HashMap;
use std::sync::OnceLock;

use serde_json::Value;

use super::{Kind, Node};
use crate::model::{Path, Step};

/// A list no longer than this is searched, which is faster than building its index.
const SHORT: usize = 8;

/// For each long keyed list, the position of each item by its identity.
type Positions = HashMap<Vec<String>, HashMap<String, usize>>;

/// A document, with an index of its keyed lists that is built when it is first needed.
#[derive(Clone, Debug)]
pub struct Indexed<D = Value> {
    kind: Kind,
    document: D,
    positions: OnceLock<Positions>,
    /// The items of each list in the spec, by the route that `managedFields` has for them.
    by_route: OnceLock<HashMap<Vec<String>, Vec<Step>>>,
}

impl<D: Borrow<Value>> std::ops::Deref for Indexed<D> {
    type Target = Value;

    fn deref(&self) -> &Value {
        self.document.borrow()
    }
}

/// A list is known by the text of its steps, since a path that a user wrote may take a key for a field.
fn texts(steps: &[Step]) -> Vec<String> {
    steps.iter().map(|step| step.text().to_owned()).collect()
}

fn index_lists(node: &Node, value: &Value, at: &mut Vec<String>, found: &mut Positions) {
    if let Some(items) = value.as_array().filter(|items| items.len() > SHORT) {
        found.insert(at.clone(), node.positions(items));
    }
    for (step, part) in node.parts(value).into_iter().filter(|(_, part)| part.is_array() || part.is_object()) {
        at.push(step.text().to_owned());
        index_lists(node.member(step.text()), part, at, found);
        at.pop();
    }
}

impl<D: Borrow<Value>> Indexed<D> {
    pub fn new(kind: Kind, document: D) -> Self {
        Self { kind, document, positions: OnceLock::new(), by_route: OnceLock::new() }
    }

    pub fn value(&self) -> &Value {
        self
    }

    /// The value after each step of `path`, as far as there is one.
    fn along<'a, 'p>(&'a self, path: &'p Path) -> impl Iterator<Item = &'a Value> + use<'a, 'p, D> {
        path.steps().iter().enumerate().scan((self.kind.schema(), self.value()), |(node, value), (depth, step)| {
            *value = match *value {
                Value::Array(items) => items.get(self.position(node, items, &path.steps()[..depth], step)?)?,
                other => other.get(step.text())?,
            };
            *node = node.member(step.text());
            Some(*value)
        })
    }

    fn position(&self, node: &Node, items: &[Value], list: &[Step], item: &Step) -> Option<usize> {
        let index = || {
            let mut found = Positions::new();
            index_lists(self.kind.schema(), self, &mut Vec::new(), &mut found);
            found
        };
        match (items.len() > SHORT).then(|| self.positions.get_or_init(index).get(&texts(list))).flatten() {
            Some(positions) => positions.get(item.text()).copied(),
            None => node.position(items, item),
        }
    }

    pub fn at(&self, path: &Path) -> Option<&Value> {
        self.along(path).nth(path.steps().len().checked_sub(1)?).filter(|value| !value.is_null())
    }

    /// Whether it has a value at `path` that means the same as `value`.
    pub fn has(&self, path: &Path, value: Option<&Value>) -> bool {
        self.kind.same(path, self.at(path), value)
    }

    /// The keys in `fieldsV1` under which a write through `api_version` may record `path`, one list for each place.
    pub fn routes(&self, path: &Path, api_version: &str) -> Vec<Vec<String>> {
        self.kind.managed_field_routes(path, &Vec::from_iter(self.along(path)), api_version)
    }

    /// The `fieldsV1` keys of `path` in the current API version. Empty if a list item around `path` is absent.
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
            for (name, list) in self["spec"].as_object().into_iter().flatten().filter(|(_, value)| value.is_array()) {
                let path = Path::of(&["spec", name]);
                for (item, _) in self.kind.node(&path).parts(list) {
                    by_route.entry(self.route(&path.child(item.clone()))).or_default().push(item);
                }
            }
            by_route
        })
    }

    /// A small document that has the same defaults at `path`: of each long list or map, it keeps one entry.
    pub fn excerpt(&self, path: &Path) -> Value {
        let along: Vec<_> = path.steps().iter().zip(self.along(path)).collect();
        excerpt(self.kind.schema(), self, &along)
    }
}

/// `along` is the rest of the path, each step with the value after it.
fn excerpt(node: &Node, value: &Value, along: &[(&Step, &Value)]) -> Value {
    let own = along.split_first();
    let part = |name: &str, part: &Value| {
        let rest = own.filter(|((_, own), _)| std::ptr::eq(*own, part)).map_or(&[][..], |(_, rest)| rest);
        excerpt(node.member(name), part, rest)
    };
    match value {
        Value::Array(items) if items.len() > SHORT => [part("", own.map_or(&items[0], |(own, _)| own.1))].into(),
        Value::Array(items) => items.iter().map(|item| part("", item)).collect(),
        Value::Object(members) if members.len() > SHORT && !matches!(node, Node::Struct(_)) => {
            let fields = if let Node::Open(fields) = node { *fields } else { &[] };
            let first = members.keys().take(1).map(String::as_str);
            let names = fields.iter().map(|field| field.0).chain(first).chain(own.map(|(own, _)| own.0.text()));
            names.filter_map(|name| Some((name, part(name, members.get(name)?)))).collect()
        }
        Value::Object(members) => members.iter().map(|(name, value)| (name, part(name, value))).collect(),
        scalar => scalar.clone(),
    }
}

impl Kind {
    /// Does what [`set`](Self::set) would for each path in turn.
    pub fn set_all<'a>(self, document: &mut Value, values: impl IntoIterator<Item = (&'a Path, Option<Value>)>) {
        let mut writer = Writer::default();
        for (path, value) in values {
            writer.set(self.schema(), document, path.steps(), 0, value);
        }
        if writer.has_left_gaps {
            close_gaps(self.schema(), document);
        }
    }
}

#[derive(Default)]
struct Writer {
    positions: Positions,
    /// An item that is removed from a long list stays as a null until the end, so that the positions stay right.
    has_left_gaps: bool,
}

impl Writer {
    /// `value` is what the first `depth` of the steps lead to.
    fn set(&mut self, node: &Node, value: &mut Value, steps: &[Step], depth: usize, new: Option<Value>) {
        let (step, is_last) = (&steps[depth], depth + 1 == steps.len());
        if is_last && !self.positions.is_empty() {
            let replaced = texts(steps);
            self.positions.retain(|list, _| !list.starts_with(&replaced));
        }
        let inner = match &mut *value {
            Value::Array(items) if items.len() > SHORT && matches!(node, Node::Keyed(..)) => {
                let positions = self.positions.entry(texts(&steps[..depth])).or_insert_with(|| node.positions(items));
                match positions.get(step.text()).filter(|position| !items[**position].is_null()) {
                    Some(position) if is_last => {
                        self.has_left_gaps |= new.is_none();
                        return items[*position] = new.unwrap_or_default();
                    }
                    Some(position) => Some(&mut items[*position]),
                    None if is_last && new.is_some() => {
                        positions.insert(step.text().to_owned(), items.len());
                        return items.extend(new);
                    }
                    None => return,
                }
            }
            _ if is_last => None,
            Value::Array(items) => node.position(items, step).map(|position| &mut items[position]),
            other => other.get_mut(step.text()).filter(|inner| !inner.is_null()),
        };
        match inner {
            Some(inner) => self.set(node.member(step.text()), inner, steps, depth + 1, new),
            None => node.set(value, &steps[depth..], new),
        }
    }
}

fn close_gaps(node: &Node, value: &mut Value) {
    match (node, value) {
        (Node::Keyed(item, _), Value::Array(items)) => {
            items.retain(|item| !item.is_null());
            items.iter_mut().for_each(|value| close_gaps(item, value));
        }
        (_, Value::Object(members)) => {
            members.iter_mut().for_each(|(name, value)| close_gaps(node.member(name), value))
        }
        _ => {}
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
