//! The layout of a profile file, and the checks made when one is loaded.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::expression::Expression;
use crate::decode::{self, Document, SyntaxError};
use crate::kinds::{KindName, Node};
use crate::model::{GroupKind, Path};

const FORMAT: u32 = 1;

pub(super) const BUILT_IN: [&str; 5] = [
    include_str!("../../../profiles/kubeblocks.yaml"),
    include_str!("../../../profiles/mattermost.yaml"),
    include_str!("../../../profiles/nginx-gateway-fabric.yaml"),
    include_str!("../../../profiles/nifikop.yaml"),
    include_str!("../../../profiles/stackable-listener.yaml"),
];

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Profile {
    format: u32,
    pub name: String,
    pub owner: VersionedKind,
    /// Names the owner on children that have no controller reference.
    pub owner_label: Option<String>,
    /// Patterns for the operator's field manager, over all of its versions.
    #[serde(default)]
    pub managers: Vec<String>,
    #[serde(default, rename = "let")]
    pub(super) bindings: Vec<Binding>,
    /// True while the operator refuses to act on the owner, so that a missing child is not surely wanted.
    pub(super) rejected: Option<Expression>,
    /// What tells this owner's children apart from those of others of its kind, in the report.
    pub(super) variant: Option<Expression>,
    pub(super) children: Vec<Child>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct VersionedKind {
    group: String,
    /// The first of these that the API server serves is used.
    pub versions: Vec<String>,
    kind: String,
}

impl VersionedKind {
    pub fn is(&self, kind: &GroupKind) -> bool {
        self.kind == kind.kind && self.group == kind.group
    }

    pub fn kind(&self) -> GroupKind {
        GroupKind { group: self.group.clone(), kind: self.kind.clone() }
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "BindingFields")]
pub enum Binding {
    Value(String, Expression),
    Get(String, Box<Get>),
    Require(Expression),
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct BindingFields {
    name: Option<String>,
    value: Option<Expression>,
    get: Option<Box<Get>>,
    require: Option<Expression>,
}

impl TryFrom<BindingFields> for Binding {
    type Error = &'static str;

    fn try_from(fields: BindingFields) -> Result<Self, &'static str> {
        match (fields.name, fields.value, fields.get, fields.require) {
            (Some(name), Some(value), None, None) => Ok(Self::Value(name, value)),
            (Some(name), None, Some(get), None) => Ok(Self::Get(name, get)),
            (None, None, None, Some(condition)) => Ok(Self::Require(condition)),
            _ => Err("each item of `let` has `name` and `value`, `name` and `get`, or only `require`"),
        }
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Get {
    pub from: VersionedKind,
    pub name: Expression,
    pub namespace: Option<Expression>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Child {
    pub kind: KindName,
    pub each: Option<Expression>,
    #[serde(default, rename = "let")]
    pub bindings: Vec<Binding>,
    pub name: Option<Expression>,
    pub matches: Option<Expression>,
    pub fields: BTreeMap<Path, Expression>,
    pub patches: Option<Expression>,
    pub unknown: Option<Expression>,
    pub prefer_observed: Option<Expression>,
}

/// The profiles that ship in the binary. A test checks them, which saves doing so at every start.
pub fn built_in() -> Result<Vec<Profile>, SyntaxError> {
    let files = BUILT_IN.into_iter().map(|text| read(text, |_, _| Ok(())));
    Ok(files.collect::<Result<Vec<_>, _>>()?.into_iter().flatten().collect())
}

/// Reads and checks a file of profiles, one to a YAML document.
pub fn parse(text: &str) -> Result<Vec<Profile>, SyntaxError> {
    read(text, Profile::check)
}

fn read(text: &str, check: fn(&Profile, &str) -> Result<(), SyntaxError>) -> Result<Vec<Profile>, SyntaxError> {
    let read_one = |text| {
        let profile = decode::yaml::<Option<Profile>>(text)?;
        if let Some(profile) = &profile {
            check(profile, text)?;
        }
        Ok(profile)
    };
    let in_file =
        |document: Document<'_>, error: SyntaxError| SyntaxError { line: document.line + error.line - 1, ..error };
    let documents = decode::split(text).into_iter();
    documents
        .filter_map(|document| read_one(document.text).map_err(|error| in_file(document, error)).transpose())
        .collect()
}

impl Profile {
    /// Every kind that the profile reads.
    pub fn resources(&self) -> impl Iterator<Item = &VersionedKind> {
        let bindings = self.bindings.iter().chain(self.children.iter().flat_map(|child| &child.bindings));
        let gets =
            bindings.filter_map(|binding| if let Binding::Get(_, get) = binding { Some(&get.from) } else { None });
        std::iter::once(&self.owner).chain(gets)
    }

    fn check(&self, text: &str) -> Result<(), SyntaxError> {
        let refuse = |near: &str, message| Err(SyntaxError { line: Document { text, line: 1 }.line_of(near), message });
        if self.format != FORMAT {
            return refuse("format", format!("format {} is not known; this release reads {FORMAT}", self.format));
        }
        let mut outer = vec!["owner"];
        check_bindings(&self.bindings, &mut outer)?;
        check_names(self.rejected.iter().chain(&self.variant), &outer)?;
        for child in &self.children {
            let mut names = outer.clone();
            check_names(&child.each, &names)?;
            names.push("item");
            check_bindings(&child.bindings, &mut names)?;
            if child.name.is_some() == child.matches.is_some() {
                return refuse("children", "each child has either `name` or `matches`".to_owned());
            }
            check_names(&child.name, &names)?;
            names.push("name");
            let rest = [&child.matches, &child.patches, &child.unknown, &child.prefer_observed];
            check_names(rest.into_iter().flatten().chain(child.fields.values()), &names)?;
            // Only a cluster has the schemas of other kinds.
            let kind = match child.kind {
                KindName::Known(kind) => Some(kind),
                KindName::Other(_) => None,
                KindName::Preset(_) => {
                    return refuse("kind", format!("a child has one kind, and {} is a preset", child.kind));
                }
            };
            let is_unknown = |path: &&Path| {
                kind.is_some_and(|kind| matches!(kind.node(path), Node::Opaque)) || path.to_string() == "metadata"
            };
            if let Some(path) = child.fields.keys().find(is_unknown) {
                return refuse(&path.to_string(), format!("a {} has no field {path}", child.kind));
            }
        }
        Ok(())
    }
}

fn check_bindings<'a>(bindings: &'a [Binding], names: &mut Vec<&'a str>) -> Result<(), SyntaxError> {
    for binding in bindings {
        match binding {
            Binding::Require(condition) => check_names([condition], names)?,
            Binding::Value(name, value) => {
                check_names([value], names)?;
                names.push(name);
            }
            Binding::Get(name, get) => {
                check_names(get.namespace.iter().chain([&get.name]), names)?;
                names.push(name);
            }
        }
    }
    Ok(())
}

fn check_names<'a>(expressions: impl IntoIterator<Item = &'a Expression>, names: &[&str]) -> Result<(), SyntaxError> {
    expressions.into_iter().try_for_each(|expression| expression.check(names))
}
