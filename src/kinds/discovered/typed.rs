//! What a schema says of a value beyond its structure: defaults, ownership, immutability, and whether it is free text.

use serde_json::{Map, Value};

use super::defaults::Completion;
use crate::kinds::{Identity, Node, Violation};
use crate::model::text::unquoted;
use crate::model::{Path, Step, quantity};

/// What the log, Events and the database have in place of free text.
pub const HIDDEN: &str = "(hidden)";

#[derive(Clone, Copy)]
pub(super) struct Type {
    pub node: Node,
    pub shape: Shape,
    /// Whoever changes a part of it owns all of it.
    pub is_atomic: bool,
    pub is_immutable: bool,
    /// A rule of its CRD compares it with its earlier value, so a change may be impossible to take back.
    pub has_transition_rule: bool,
}

#[derive(Clone, Copy)]
pub(super) enum Shape {
    /// The fields are sorted by name. The function adds the defaults that depend on other fields.
    Struct(&'static [Field], Option<Completion>),
    /// A map or a list of these.
    Of(&'static Type),
    FreeText,
    /// A number, a flag, one of a few words, or the name of something.
    Plain,
    Any,
}

pub(super) struct Field {
    pub name: &'static str,
    pub of: Type,
    /// It is normalized.
    pub default: Option<Value>,
    pub is_required: bool,
    /// Go's `omitempty` makes the server drop `""`, `0` or `false` here.
    pub drops_zero: bool,
}

/// What a declared document has that its schema does not allow.
#[derive(Default)]
pub(super) struct Misfits {
    pub unknown: Vec<Path>,
    /// The first value of the wrong type. The message does not quote it, since it may be a password.
    pub mistyped: Option<Violation>,
}

impl Type {
    pub const ANY: Self = Self::new(Node::ANY, Shape::Any);

    pub const fn new(node: Node, shape: Shape) -> Self {
        Self { node, shape, is_atomic: false, is_immutable: false, has_transition_rule: false }
    }

    fn field(&self, name: &str) -> Option<&'static Field> {
        let Shape::Struct(fields, _) = self.shape else { return None };
        fields.binary_search_by_key(&name, |field| field.name).ok().map(|index| &fields[index])
    }

    fn member(&self, name: &str) -> &'static Self {
        match self.shape {
            Shape::Of(item) => item,
            _ => self.field(name).map_or(&Self::ANY, |field| &field.of),
        }
    }

    pub fn at(&self, path: &Path) -> &Self {
        path.steps().iter().fold(self, |own, step| own.member(step.text()))
    }

    pub fn is_immutable(&self, path: &Path) -> bool {
        (1..=path.steps().len()).any(|depth| self.at(&path.prefix(depth)).is_immutable)
    }

    pub fn has_transition_rule(&self, path: &Path) -> bool {
        (1..=path.steps().len()).any(|depth| self.at(&path.prefix(depth)).has_transition_rule)
    }

    pub fn missing_field(&self, value: &Value) -> Option<&'static str> {
        let Shape::Struct(fields, _) = self.shape else { return None };
        fields.iter().find(|field| field.is_required && value[field.name].is_null()).map(|field| field.name)
    }

    /// The value as the server stores it; `None` if it stores nothing. An empty struct stays, since it can mean
    /// something, as `emptyDir: {}` does.
    pub fn normalize(&self, value: Value) -> Option<Value> {
        Some(match (self.shape, value) {
            (_, Value::Null) => return None,
            (Shape::Struct(fields, complete), Value::Object(mut members)) => {
                members.retain(|name, value| {
                    *value = self.normalize_member(name, value.take()).unwrap_or_default();
                    !value.is_null()
                });
                for (field, default) in fields.iter().filter_map(|field| Some((field, field.default.as_ref()?))) {
                    if !members.contains_key(field.name) {
                        members.insert(field.name.to_owned(), default.clone());
                    }
                }
                if let Some(complete) = complete {
                    complete(&mut members);
                }
                members.into()
            }
            (Shape::Of(_) | Shape::Any, Value::Object(members)) => {
                // The server reads `key:` with no value as an empty string.
                let blank = || matches!(self.node, Node::Map(Node::Text)).then(|| "".into());
                let entry = |(key, value)| Some((key, self.member("").normalize(value).or_else(blank)?));
                members.into_iter().filter_map(entry).collect::<Map<_, _>>().into()
            }
            (Shape::Of(_) | Shape::Any, Value::Array(items)) => {
                items.into_iter().filter_map(|item| self.member("").normalize(item)).collect()
            }
            (_, value) if matches!(self.node, Node::Quantity) => in_thousandths(value),
            // kubectl sends `1.0` as `1`.
            (_, Value::Number(number)) if number.is_f64() => {
                number.to_string().strip_suffix(".0").and_then(|whole| whole.parse().ok()).unwrap_or(number).into()
            }
            (_, other) => other,
        })
    }

    fn normalize_member(&self, name: &str, value: Value) -> Option<Value> {
        let Some(field) = self.field(name) else {
            return if matches!(self.node, Node::Open(_)) { Self::ANY.normalize(value) } else { None };
        };
        let value = field.of.normalize(value)?;
        // An empty list keeps a custom resource from getting the default.
        let is_void = field.default.is_none() && matches!(field.of.shape, Shape::Of(_));
        let is_dropped = match &value {
            Value::Array(items) => is_void && items.is_empty(),
            Value::Object(entries) => is_void && entries.is_empty(),
            scalar => field.drops_zero && (*scalar == "" || *scalar == 0 || *scalar == false),
        };
        (!is_dropped).then_some(value)
    }

    /// Drops from a declared value what the server would, and gives each item of a list its whole key.
    pub fn fit(&self, value: &mut Value, at: &mut Path, misfits: &mut Misfits) {
        match (self.node, value) {
            (_, Value::Null) | (Node::Open([]), _) => {}
            (Node::Struct(_) | Node::Open(_) | Node::Map(_), Value::Object(members)) => {
                members.retain(|name, value| {
                    let is_known = !matches!(self.node, Node::Struct(_)) || self.field(name).is_some();
                    at.push(if matches!(self.node, Node::Map(_)) {
                        Step::Key(name.clone())
                    } else {
                        Step::Field(name.clone())
                    });
                    if is_known {
                        self.member(name).fit(value, at, misfits);
                    } else if !value.is_null() {
                        misfits.unknown.push(at.clone());
                    }
                    at.pop();
                    is_known
                })
            }
            (Node::Keyed(..) | Node::Set(_) | Node::Sequence(_), Value::Array(items)) => {
                for (index, item) in items.iter_mut().enumerate() {
                    at.push(Step::Item(index.to_string()));
                    self.member("").fit(item, at, misfits);
                    self.default_keys(item);
                    at.pop();
                }
            }
            (Node::Text | Node::Choice(_) | Node::Port | Node::Quantity, Value::String(_))
            | (Node::Integer | Node::Port | Node::Quantity, Value::Number(_))
            | (Node::Flag, Value::Bool(_)) => {}
            (node, value) => {
                let is_placeholder = value.as_str().is_some_and(crate::kinds::has_placeholder);
                let advice = if is_placeholder { ", and holds a template placeholder; render it first" } else { "" };
                let message = format!("{at} must be {}{advice}", node.description());
                misfits.mistyped.get_or_insert(Violation { near: at.leaf().to_owned(), message });
            }
        }
    }

    fn default_keys(&self, item: &mut Value) {
        let (Node::Keyed(_, Identity::Keys { names, .. }), Value::Object(members)) = (self.node, item) else { return };
        for field in names.iter().filter_map(|name| self.member("").field(name)) {
            if let Some(default) = field.default.as_ref().filter(|_| members.get(field.name).is_none_or(Value::is_null))
            {
                members.insert(field.name.to_owned(), default.clone());
            }
        }
    }

    /// The keys of `path` in `fieldsV1`; `None` if a list item on the way is absent.
    pub fn route(&self, path: &Path, along: &[&Value]) -> Option<Vec<String>> {
        let (mut own, mut route) = (self, Vec::new());
        for (depth, step) in path.steps().iter().enumerate() {
            route.push(match own.node {
                _ if own.is_atomic => break,
                Node::Keyed(_, Identity::Keys { names, .. }) => {
                    let item = along.get(depth)?;
                    let key = Value::from_iter(names.iter().filter_map(|name| Some((*name, item.get(name)?.clone()))));
                    // Go's JSON escapes these three.
                    format!("k:{key}").replace('<', r"\u003c").replace('>', r"\u003e").replace('&', r"\u0026")
                }
                _ => format!("f:{}", step.text()),
            });
            own = own.member(step.text());
        }
        Some(route)
    }

    pub fn without_free_text(&self, value: &Value) -> Value {
        match value {
            Value::Object(members) => {
                members.iter().map(|(name, value)| (name, self.member(name).without_free_text(value))).collect()
            }
            Value::Array(items) => items.iter().map(|item| self.member("").without_free_text(item)).collect(),
            Value::String(_) if !matches!(self.shape, Shape::Plain) => HIDDEN.into(),
            other => other.clone(),
        }
    }
}

/// The server rounds a resource's quantity up to thousandths.
fn in_thousandths(value: Value) -> Value {
    const THOUSANDTH: i128 = 1_000_000;
    let text = unquoted(&value);
    match quantity::nanos(&text) {
        Some(nanos) if nanos % THOUSANDTH > 0 => format!("{}m", nanos / THOUSANDTH + 1).into(),
        Some(_) => text.into(),
        None => value,
    }
}
