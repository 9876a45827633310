//! The structure of a kind as data, so that the code that walks documents has no branch for any kind.

use std::collections::{BTreeSet, HashMap};

use serde_json::{Map, Value};

use crate::model::text::unquoted;
use crate::model::{Path, Step, quantity};

#[derive(Clone, Copy)]
pub enum Node {
    Struct(&'static [(&'static str, Node)]),
    /// A struct that keeps further members, of any type. With no fields, it stands for any value.
    Open(&'static [(&'static str, Node)]),
    /// Values under keys that users choose. An empty string is a value.
    Map(&'static Node),
    /// A list whose items are compared one by one.
    Keyed(&'static Node, Identity),
    /// An unordered list that is compared as a whole.
    Set(&'static Node),
    Sequence(&'static Node),
    Text,
    /// One of these words.
    Choice(&'static [&'static str]),
    Integer,
    Flag,
    /// A port number or name, where zero means unset.
    Port,
    /// A port number, where zero means unset.
    PortNumber,
    Quantity,
    /// A field that this release does not know.
    Opaque,
}

/// What tells the items of a keyed list apart.
#[derive(Clone, Copy)]
pub enum Identity {
    By(fn(&Value) -> String),
    /// The values of these fields.
    Keys {
        names: &'static [&'static str],
        is_ordered: bool,
    },
}

impl Identity {
    fn of(self, item: &Value) -> String {
        match self {
            Self::By(identify) => identify(item),
            Self::Keys { names, .. } => {
                Vec::from_iter(names.iter().filter_map(|name| item.get(name)).map(unquoted)).join("/")
            }
        }
    }
}

impl Node {
    pub const STRINGS: Self = Self::Map(&Self::Text);
    pub const ANY: Self = Self::Open(&[]);
    pub const METADATA: Self = Self::Struct(&[("labels", Self::STRINGS), ("annotations", Self::STRINGS)]);

    /// The field of a struct, if the schema names it.
    pub fn field(&self, name: &str) -> Option<&'static Self> {
        let (Self::Struct(fields) | Self::Open(fields)) = self else { return None };
        fields.iter().find(|field| field.0 == name).map(|field| &field.1)
    }

    pub fn member(&self, name: &str) -> &'static Self {
        match self {
            Self::Struct(_) => self.field(name).unwrap_or(&Self::Opaque),
            Self::Open(_) => self.field(name).unwrap_or(&Self::ANY),
            Self::Keyed(item, _) | Self::Map(item) => item,
            _ => &Self::Opaque,
        }
    }

    pub fn at(&self, path: &Path) -> &Self {
        path.steps().iter().fold(self, |node, step| node.member(step.text()))
    }

    /// Whether it is a keyed list whose order means something. No field manager owns that order.
    pub fn is_ordered(&self) -> bool {
        matches!(self, Self::Keyed(_, Identity::Keys { is_ordered: true, .. }))
    }

    /// Whether the order matters, and the items that both lists have stand in another.
    pub fn is_reordered(&self, a: &Value, b: &Value) -> bool {
        let (true, Value::Array(a), Value::Array(b)) = (self.is_ordered(), a, b) else { return false };
        let positions = self.positions(b);
        !self.identities(a).filter_map(|identity| positions.get(&identity)).is_sorted()
    }

    /// Gives a keyed list the order of `model`. An item that `model` lacks stays behind the one before it.
    pub fn order_like(&self, list: &mut Value, model: &Value) {
        let (Self::Keyed(..), Value::Array(items), Value::Array(model)) = (self, list, model) else { return };
        let (positions, mut last) = (self.positions(model), None);
        let rank = |identity| {
            last = positions.get(&identity).or(last);
            last
        };
        let ranks: Vec<_> = self.identities(items).map(rank).collect();
        let mut ranked: Vec<_> = ranks.into_iter().zip(std::mem::take(items)).collect();
        ranked.sort_by_key(|(rank, _)| *rank);
        items.extend(ranked.into_iter().map(|(_, item)| item));
    }

    /// The position of each item of a keyed list, by its identity. Of two with one identity, the first counts.
    pub(super) fn positions(&self, items: &[Value]) -> HashMap<String, usize> {
        let identities: Vec<_> = self.identities(items).zip(0..).collect();
        identities.into_iter().rev().collect()
    }

    /// The parts of `value` that are compared one by one. Empty if it is compared as a whole.
    pub fn parts<'a>(&self, value: &'a Value) -> Vec<(Step, &'a Value)> {
        match (self, value) {
            (Self::Struct(_) | Self::Open(_), Value::Object(map)) => {
                map.iter().map(|(k, v)| (Step::Field(k.clone()), v)).collect()
            }
            (Self::Map(_), Value::Object(map)) => map.iter().map(|(k, v)| (Step::Key(k.clone()), v)).collect(),
            (Self::Keyed(..), Value::Array(items)) if !self.has_duplicate_keys(value) => {
                self.identities(items).map(Step::Item).zip(items).collect()
            }
            _ => Vec::new(),
        }
    }

    /// Whether two items of a keyed list share an identity. They cannot be paired, so the list is compared as a whole.
    pub fn has_duplicate_keys(&self, value: &Value) -> bool {
        let (items, mut seen) = (value.as_array().map_or(&[][..], Vec::as_slice), BTreeSet::new());
        items.len() > 1 && !self.identities(items).all(|identity| seen.insert(identity))
    }

    pub(super) fn identities<'a>(&self, items: &'a [Value]) -> impl Iterator<Item = String> + use<'a> {
        let identify = if let Self::Keyed(_, identify) = self { Some(*identify) } else { None };
        let is_syntax = |c: char| matches!(c, '[' | ']' | '"') || !c.is_ascii_graphic();
        items.iter().filter_map(move |item| Some(identify?.of(item).replace(is_syntax, "_")))
    }

    pub(super) fn position(&self, items: &[Value], step: &Step) -> Option<usize> {
        self.identities(items).position(|identity| identity == step.text())
    }

    pub fn get<'a>(&self, value: &'a Value, steps: &[Step]) -> Option<&'a Value> {
        let Some((step, rest)) = steps.split_first() else { return Some(value).filter(|value| !value.is_null()) };
        let part = match value {
            Value::Array(items) => &items[self.position(items, step)?],
            other => other.get(step.text())?,
        };
        self.member(step.text()).get(part, rest)
    }

    pub fn set(&self, value: &mut Value, steps: &[Step], new: Option<Value>) {
        let Some((step, rest)) = steps.split_first() else { return *value = new.unwrap_or_default() };
        if value.is_null() && new.is_some() {
            *value = if matches!(self, Self::Keyed(..)) { Value::Array(Vec::new()) } else { Map::new().into() };
        }
        let member = self.member(step.text());
        match value {
            Value::Array(items) => {
                match self.position(items, step) {
                    Some(index) => member.set(&mut items[index], rest, new),
                    None if rest.is_empty() => items.extend(new),
                    None => {}
                }
                items.retain(|item| !item.is_null());
            }
            Value::Object(members) => {
                let entry = members.entry(step.text()).or_insert(Value::Null);
                member.set(entry, rest, new);
                if entry.is_null() {
                    members.remove(step.text());
                }
            }
            _ => {}
        }
    }

    pub fn same(&self, a: &Value, b: &Value) -> bool {
        a == b || self.canonical(a) == self.canonical(b)
    }

    /// One spelling for all the values that mean the same.
    fn canonical(&self, value: &Value) -> Value {
        match (self, value) {
            (Self::Struct(_) | Self::Open(_) | Self::Map(_), Value::Object(members)) => {
                members.iter().map(|(name, value)| (name, self.member(name).canonical(value))).collect()
            }
            (Self::Sequence(item), Value::Array(items)) => items.iter().map(|value| item.canonical(value)).collect(),
            (Self::Keyed(item, _) | Self::Set(item), Value::Array(items)) => {
                let mut items: Vec<_> = items.iter().map(|value| item.canonical(value)).collect();
                if !self.is_ordered() {
                    items.sort_by_cached_key(Value::to_string);
                }
                items.into()
            }
            (Self::Quantity, Value::String(text)) => {
                quantity::nanos(text).map_or_else(|| value.clone(), |nanos| format!("{nanos}n").into())
            }
            _ => value.clone(),
        }
    }

    /// `value` without the empty parts that the server does not store; `None` if all of it is empty.
    pub fn pruned(&self, value: Value) -> Option<Value> {
        let kept = match (self, value) {
            (_, Value::Null) => return None,
            (Self::Port | Self::PortNumber, value) if value == 0 => return None,
            (Self::Quantity, Value::Number(number)) => number.to_string().into(),
            (Self::Map(_), Value::Object(mut members)) => {
                // The server reads `key:` with no value as an empty string.
                members.values_mut().filter(|value| value.is_null()).for_each(|value| *value = "".into());
                members.into()
            }
            (Self::Struct(_) | Self::Opaque, Value::Object(mut members)) => {
                members.retain(|name, value| {
                    *value = self.member(name).pruned(value.take()).unwrap_or_default();
                    !value.is_null()
                });
                members.into()
            }
            (Self::Keyed(item, _) | Self::Set(item) | Self::Sequence(item), Value::Array(items)) => {
                items.into_iter().filter_map(|value| item.pruned(value)).collect()
            }
            (_, other) => other,
        };
        let is_empty = match &kept {
            Value::String(text) => text.is_empty(),
            Value::Array(items) => items.is_empty(),
            Value::Object(members) => members.is_empty(),
            _ => false,
        };
        (!is_empty).then_some(kept)
    }

    /// Like [`pruned`](Self::pruned), but an empty struct at the top stays, since the server may default its fields.
    pub fn pruned_members(&self, value: Value) -> Map<String, Value> {
        let Value::Object(mut members) = value else { return Map::new() };
        members.retain(|name, value| {
            let node = self.member(name);
            let placeholder = (matches!(node, Self::Struct(_)) && value.is_object()).then(|| Map::new().into());
            *value = node.pruned(value.take()).or(placeholder).unwrap_or_default();
            !value.is_null()
        });
        members
    }
}
