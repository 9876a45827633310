//! Everything that the core knows about each audited kind. Services and HPAs have rules of their own, one file each.
//! Every other kind is [`Discovered`] at run time, and follows its schema.
//!
//! The core works on *documents*, the audited part of an object: `{metadata: {labels, annotations}, spec}`, and
//! whatever else the kind has beside its status. [`KindRules::normalize`] drops a document's empty values and fills in
//! its defaults, as the API server does when it stores an object. Only *normalized* documents can be compared.

mod discovered;
mod hpa;
mod indexed;
mod key;
mod name;
mod resource;
mod rules;
mod schema;
mod served;
mod service;
mod set;
mod validation;

use std::cmp::Ordering;
use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use discovered::{Discovered, HIDDEN, OpenApi, secrets};
pub use indexed::Indexed;
pub use key::Key;
pub use name::KindName;
pub use resource::Resource;
pub use rules::{GatedField, Incidental, KindRules, Names, Restoration, Strictness};
pub use schema::{Identity, Node};
pub use served::Served;
pub use set::Kinds;
pub use validation::{Violation, has_placeholder};

use crate::model::text::string_conversions;
use crate::model::{Path, with_group};

/// An audited kind. Two are equal if they have the same group and name, whichever cluster or schema they come from.
#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub enum Kind {
    Service,
    Hpa,
    Discovered(&'static Discovered),
}

#[derive(Debug, thiserror::Error)]
#[error("{0:?} is neither a Service nor a HorizontalPodAutoscaler")]
pub struct UnknownKind(String);

impl Kind {
    /// Those that are audited unless the configuration names others, and that need no discovery.
    pub const DEFAULT: [Self; 2] = [Self::Service, Self::Hpa];

    fn rules(self) -> &'static dyn KindRules {
        match self {
            Self::Service => &service::Service,
            Self::Hpa => &hpa::Hpa,
            Self::Discovered(kind) => kind,
        }
    }

    pub fn discovered(self) -> Option<&'static Discovered> {
        if let Self::Discovered(kind) = self { Some(kind) } else { None }
    }

    pub fn is_discovered(self) -> bool {
        self.discovered().is_some()
    }

    pub fn names(self) -> &'static Names {
        self.rules().names()
    }

    pub fn title(self) -> &'static str {
        self.names().title
    }

    pub fn group(self) -> &'static str {
        group_of(self.names().api_version)
    }

    /// `services`, `deployments.apps`
    pub fn resource_name(self) -> String {
        with_group(self.names().plural, self.group())
    }

    pub fn is_namespaced(self) -> bool {
        self.discovered().is_none_or(|kind| kind.resource.is_namespaced)
    }

    pub fn is_secret(self) -> bool {
        self.is("", "Secret")
    }

    pub fn is(self, group: &str, kind: &str) -> bool {
        self.names().kind == kind && self.group() == group
    }

    /// Whether both also have the same schema and names.
    pub fn has_definition_of(self, other: Self) -> bool {
        std::ptr::eq(self.names(), other.names()) || (self == other && !self.is_discovered())
    }

    /// The structure of a document.
    pub fn schema(self) -> &'static Node {
        self.rules().schema()
    }

    /// The normalized document, for looking up many paths.
    pub fn normalized(self, document: Value) -> Indexed {
        Indexed::new(self, self.normalize(document))
    }

    /// The structure at `path`, which is opaque for a field that the schema lacks.
    pub fn node(self, path: &Path) -> &'static Node {
        self.schema().at(path)
    }

    pub fn get<'a>(self, document: &'a Value, path: &Path) -> Option<&'a Value> {
        self.schema().get(document, path.steps())
    }

    /// Sets the value at `path`, or removes it if `value` is `None`.
    pub fn set(self, document: &mut Value, path: &Path, value: Option<Value>) {
        self.schema().set(document, path.steps(), value);
    }

    /// Gives each list in which one of `paths` is an item the order that it has in `model`.
    pub fn order_like<'a>(self, document: &mut Value, model: &Indexed, paths: impl IntoIterator<Item = &'a Path>) {
        let lists = paths.into_iter().map(|path| path.prefix(path.steps().len().saturating_sub(1)));
        for list in std::collections::BTreeSet::from_iter(lists.filter(|it| matches!(self.node(it), Node::Keyed(..)))) {
            if let Some((mut items, model)) = self.get(document, &list).cloned().zip(model.at(&list)) {
                self.node(&list).order_like(&mut items, model);
                self.set(document, &list, Some(items));
            }
        }
    }

    /// Whether two values at `path` mean the same.
    pub fn same(self, path: &Path, a: Option<&Value>, b: Option<&Value>) -> bool {
        match (a, b) {
            (Some(a), Some(b)) => self.node(path).same(a, b),
            _ => a.is_none() && b.is_none(),
        }
    }

    /// Services come first, and then HPAs. An absent name is `None`, because `memcmp` takes hundreds of cycles for an
    /// empty string on processors with AVX-512, and every lookup of a [`Key`] compares kinds.
    fn identity(self) -> (u8, Option<&'static str>, Option<&'static str>) {
        match self {
            Self::Service => (0, None, None),
            Self::Hpa => (1, None, None),
            Self::Discovered(Discovered { resource, .. }) => {
                (2, (!resource.group.is_empty()).then_some(&resource.group), Some(&resource.kind))
            }
        }
    }
}

/// Empty for the core group.
pub fn group_of(api_version: &str) -> &str {
    api_version.split_once('/').map_or("", |(group, _)| group)
}

impl PartialEq for Kind {
    fn eq(&self, other: &Self) -> bool {
        self.identity() == other.identity()
    }
}

impl Eq for Kind {}

impl PartialOrd for Kind {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for Kind {
    fn cmp(&self, other: &Self) -> Ordering {
        self.identity().cmp(&other.identity())
    }
}

impl std::hash::Hash for Kind {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        self.identity().hash(state);
    }
}

impl std::ops::Deref for Kind {
    type Target = dyn KindRules;

    fn deref(&self) -> &Self::Target {
        self.rules()
    }
}

impl std::str::FromStr for Kind {
    type Err = UnknownKind;

    /// One of the default kinds, in the spellings that kubectl accepts: `svc`, `Service`, `services`, `hpa.autoscaling`.
    fn from_str(text: &str) -> Result<Self, UnknownKind> {
        let (word, rest) = text.split_once('.').unwrap_or((text, ""));
        let is_named = |kind: &Self| {
            let names = kind.names();
            let (group, version) = names.api_version.split_once('/').unwrap_or(("", names.api_version));
            [names.kind, names.short, names.plural].iter().any(|name| name.eq_ignore_ascii_case(word))
                && (names.api_version.starts_with(rest) || rest == format!("{version}.{group}"))
        };
        Self::DEFAULT.into_iter().find(is_named).ok_or_else(|| UnknownKind(text.to_owned()))
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.title())
    }
}

impl fmt::Debug for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

string_conversions!(Kind);
