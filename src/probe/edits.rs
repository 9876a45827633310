//! Derives an object's edits from its schema: for each field a change, and for each map or list an addition and a removal.

use serde::Serialize;
use serde_json::{Value, json};

use super::restraint::{self, is_built_in};
use super::values::{absent_image, other_texts, other_values, with_another_number};
use super::{KEY, service};
use crate::compare::{Snapshot, Watched};
use crate::kinds::{Identity, Kind, Node};
use crate::model::{Path, Step};

const NO_HARMLESS_VALUE: &str = "no other value is known to be harmless";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Operation {
    Change,
    Add,
    Remove,
}

impl Operation {
    pub fn word(self) -> &'static str {
        match self {
            Self::Change => "change",
            Self::Add => "add",
            Self::Remove => "remove",
        }
    }
}

#[derive(Debug)]
pub struct Edit {
    pub path: Path,
    pub operation: Operation,
    /// The first that the server accepts is made. `None` removes the field.
    pub values: Vec<Option<Value>>,
}

impl Edit {
    /// The path with `*` for each list item, so that the same edit of two objects can be compared.
    pub fn pattern(&self) -> Path {
        let mut pattern = Path::default();
        for step in self.path.steps() {
            pattern.push(if let Step::Item(_) = step { Step::Item("*".to_owned()) } else { step.clone() });
        }
        pattern
    }
}

/// An object, and what is known around it.
pub struct Subject<'a> {
    pub live: &'a Snapshot,
    pub watched: &'a Watched,
    /// Whether the object's author wrote this label or annotation. Nobody expects it to restore another's.
    pub is_authors: &'a dyn Fn(&Path) -> bool,
    /// The `spec.selector` of its owner, or null.
    pub owners_selector: &'a Value,
    pub is_autoscaled: bool,
}

#[derive(Debug, Default)]
pub struct Plan {
    pub edits: Vec<Edit>,
    /// What is left alone, and why.
    pub skipped: Vec<(Path, &'static str)>,
}

impl Plan {
    pub fn of(subject: &Subject<'_>) -> Self {
        let (live, mut plan) = (subject.live, Self::default());
        if live.kind == Kind::Service {
            service::plan(live, &mut plan);
        } else {
            let body = crate::compare::members(&[&live.normalized]).into_iter().filter(Path::is_in_body);
            body.for_each(|path| plan.field(subject, path));
        }
        if live.kind == Kind::Hpa && live.object.spec["behavior"].is_null() {
            plan.add(Path::of(&["spec", "behavior"]), json!({"scaleDown": {"stabilizationWindowSeconds": 301}}));
        }
        // An added label or annotation is no drift, so no operator is expected to remove one.
        for section in ["labels", "annotations"] {
            let mut keys = parts(live, &Path::of(&["metadata", section]));
            keys.retain(|path| restraint::is_plain_metadata(subject, path));
            plan.entries(live, &keys);
        }
        plan
    }

    pub(super) fn push(&mut self, path: Path, operation: Operation, values: impl IntoIterator<Item = Option<Value>>) {
        let values = Vec::from_iter(values);
        if values.is_empty() {
            self.skip(path, NO_HARMLESS_VALUE);
        } else {
            self.edits.push(Edit { path, operation, values });
        }
    }

    pub(super) fn change(&mut self, path: Path, values: impl IntoIterator<Item = Value>) {
        self.push(path, Operation::Change, values.into_iter().map(Some));
    }

    pub(super) fn add(&mut self, path: Path, value: Value) {
        self.push(path, Operation::Add, [Some(value)]);
    }

    pub(super) fn remove(&mut self, path: Path) {
        self.push(path, Operation::Remove, [None]);
    }

    pub(super) fn skip(&mut self, path: Path, why: &'static str) {
        self.skipped.push((path, why));
    }

    fn field(&mut self, subject: &Subject<'_>, path: Path) {
        let (live, kind) = (subject.live, subject.live.kind);
        let (Some(value), node) = (live.get(&path), kind.node(&path)) else { return };
        if let Some(why) = restraint::of_field(subject, &path) {
            return self.skip(path, why);
        }
        match (node, value) {
            _ if is_built_in(kind) && value["spec"]["containers"].is_array() => self.pod_template(subject, &path),
            (Node::Map(Node::Text), _) => {
                let mut keys = parts(live, &path);
                keys.retain(|key| restraint::by_name(key.leaf()).is_none());
                self.entries(live, &keys);
                self.add(path.child(Step::Key(KEY.replace('/', "-"))), json!("1"));
            }
            (Node::Keyed(_, identity), _) => self.keyed_list(subject, &path, *identity),
            (_, Value::Array(items)) => self.list(live, path, items),
            (_, Value::Object(_)) => {
                parts(live, &path).into_iter().for_each(|part| self.field(subject, part));
                self.absent_flags(subject, &path);
            }
            _ => self.change(path.clone(), other_values(kind, node, path.leaf(), value)),
        }
    }

    /// Changes the first entry of a map of strings, and removes the last.
    fn entries(&mut self, live: &Snapshot, keys: &[Path]) {
        if let Some((first, text)) = keys.first().and_then(|first| Some((first, live.get(first)?.as_str()?))) {
            // A label's value may be as long as it can be already.
            self.change(first.clone(), other_texts(text).into_iter().chain([json!("driftwarden-probe")]));
        }
        if let [_, .., last] = keys {
            self.remove(last.clone());
        }
    }

    /// One item stands for all. In a custom resource, an item that goes may take a database with it.
    fn keyed_list(&mut self, subject: &Subject<'_>, path: &Path, identity: Identity) {
        let items = parts(subject.live, path);
        let is_key = |field: &Path| matches!(identity, Identity::Keys { names, .. } if names.contains(&field.leaf()));
        let fields = items.iter().take(1).flat_map(|item| parts(subject.live, item));
        fields.filter(|field| !is_key(field)).for_each(|field| self.field(subject, field));
        if let (Kind::Hpa, [_, .., last]) = (subject.live.kind, &items[..]) {
            self.remove(last.clone());
        }
    }

    /// A list that is compared as a whole.
    fn list(&mut self, live: &Snapshot, path: Path, items: &[Value]) {
        let (kind, node) = (live.kind, live.kind.node(&path));
        let item = if let Node::Sequence(item) | Node::Set(item) = node { item } else { &Node::ANY };
        let with = |item: Value| Some(Value::from([items, &[item]].concat()));
        match items.first() {
            None => {}
            // A second copy of a rule allows nothing more.
            Some(rule @ Value::Object(_)) if is_built_in(kind) && matches!(node, Node::Sequence(_)) => {
                self.push(path, Operation::Add, [with(rule.clone())]);
            }
            Some(_) if is_built_in(kind) => self.skip(path, NO_HARMLESS_VALUE),
            Some(Value::Object(_)) => self.change(path, with_another_number(kind, item, items)),
            Some(first) => {
                let others = other_values(kind, item, path.leaf(), first).into_iter().filter(|it| !items.contains(it));
                self.push(path, Operation::Add, others.map(with));
            }
        }
    }

    /// In a custom resource, `false` is a value that asks for nothing.
    fn absent_flags(&mut self, subject: &Subject<'_>, path: &Path) {
        let live = subject.live;
        let (Node::Struct(fields) | Node::Open(fields), false) = (live.kind.node(path), is_built_in(live.kind)) else {
            return;
        };
        for (name, _) in fields.iter().filter(|(_, node)| matches!(node, Node::Flag)) {
            let flag = path.child(Step::Field((*name).to_owned()));
            if live.get(&flag).is_none() && restraint::of_field(subject, &flag).is_none() {
                self.add(flag, json!(false));
            }
        }
    }

    /// Most of a pod's fields decide what it may do or where it runs, so only these few are edited.
    fn pod_template(&mut self, subject: &Subject<'_>, template: &Path) {
        let live = subject.live;
        let at = |base: &Path, names: &[&str]| {
            names.iter().fold(base.clone(), |path, name| path.child(Step::Field((*name).to_owned())))
        };
        self.add(at(template, &["metadata", "annotations"]).child(Step::Key(KEY.replace('/', "-"))), json!("1"));
        self.field(subject, at(template, &["spec", "terminationGracePeriodSeconds"]));
        if let Some(container) = parts(live, &at(template, &["spec", "containers"])).first() {
            let name = "DRIFTWARDEN_PROBE";
            self.add(at(container, &["env"]).child(Step::Item(name.to_owned())), json!({"name": name, "value": "1"}));
            self.field(subject, at(container, &["resources"]));
            let image = at(container, &["image"]);
            let is_rolling = live.kind.is("apps", "Deployment") && live.object.spec["strategy"]["type"] != "Recreate";
            match live.get(&image).and_then(Value::as_str) {
                Some(name) if is_rolling => self.change(image, [json!(absent_image(name))]),
                _ => self.skip(image, "only a Deployment's rolling update keeps the old pods while the new ones fail"),
            }
        }
        self.skip(at(template, &["spec"]), "its other fields decide what a pod may do, or where");
    }
}

fn parts(live: &Snapshot, path: &Path) -> Vec<Path> {
    let parts = live.get(path).map(|value| live.kind.node(path).parts(value)).unwrap_or_default();
    parts.into_iter().map(|(step, _)| path.child(step)).collect()
}
