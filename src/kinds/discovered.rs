//! A kind that follows the schema which its cluster publishes, and a few quirks that no schema tells.

mod defaults;
mod openapi;
mod quirks;
pub mod secrets;
mod typed;

use serde_json::Value;

pub use openapi::OpenApi;
pub use typed::HIDDEN;

use self::typed::{Misfits, Type};
use super::rules::strings;
use super::{Incidental, KindRules, Names, Node, Resource, Strictness, Violation};
use crate::model::{Difference, ManagedFieldsEntry, Object, Parts, Path};

/// The depth of a CronJob's containers.
const MAX_FIELD_DEPTH: usize = 6;

/// It is never freed, so that a [`Kind`](super::Kind) can be copied like a number. Only a change of a CRD makes another.
pub struct Discovered {
    pub resource: Resource,
    names: Names,
    root: Type,
}

fn leak(text: String) -> &'static str {
    text.leak()
}

impl Discovered {
    fn new(resource: Resource, root: Type) -> &'static Self {
        let short = resource.short_names.iter().find(|name| resource.aliases.contains(name));
        let short = match short {
            // To the commands, `ns/shop` is all that lies in that namespace.
            _ if resource.group.is_empty() && resource.kind == "Namespace" => resource.kind.clone(),
            Some(short) => short.clone(),
            None => resource.qualified(&resource.kind.to_lowercase()),
        };
        let others = resource.versions.iter().skip(1).map(|version| leak(resource.api_version(version)));
        let names = Names {
            kind: leak(resource.kind.clone()),
            title: leak(resource.qualified(&resource.kind)),
            short: leak(short),
            plural: leak(resource.plural.clone()),
            api_version: leak(resource.preferred_version()),
            other_versions: Vec::from_iter(others).leak(),
        };
        Box::leak(Box::new(Self { resource, names, root }))
    }

    /// The plural, with the group if another kind has it too.
    pub fn resource_name(&self) -> String {
        self.resource.qualified(&self.resource.plural)
    }

    /// Whether its CRD may allow a change of `path` and refuse the way back.
    pub fn has_transition_rule(&self, path: &Path) -> bool {
        self.root.has_transition_rule(path)
    }

    /// The value at `path` with [`HIDDEN`] in place of whatever may be a password.
    pub fn without_free_text(&self, path: &Path, value: &Value) -> Value {
        self.root.at(path).without_free_text(value)
    }
}

impl KindRules for Discovered {
    fn names(&self) -> &Names {
        &self.names
    }

    fn schema(&self) -> &Node {
        &self.root.node
    }

    fn read(&self, api_version: &str, document: &mut Value, strictness: Strictness) -> Result<Vec<Path>, Violation> {
        let mut misfits = Misfits::default();
        self.root.fit(document, &mut Path::default(), &mut misfits);
        // Only the server can convert, so another version is taken only as long as it looks like the current one.
        let own = self.names.api_version;
        if api_version != own && !api_version.is_empty() && (misfits.mistyped.is_some() || !misfits.unknown.is_empty())
        {
            let message = format!("this {} has fields that {own} lacks; write it in that version", self.names.kind);
            return Err(Violation { near: "apiVersion".to_owned(), message });
        }
        if strictness == Strictness::Checked {
            if let Some(violation) = misfits.mistyped {
                return Err(violation);
            }
            Node::METADATA.validate(&document["metadata"], &mut Path::of(&["metadata"]))?;
        }
        Ok(misfits.unknown)
    }

    fn validate(&self, path: &Path, value: &Value) -> Result<(), Violation> {
        let mut misfits = Misfits::default();
        self.root.at(path).fit(&mut value.clone(), &mut path.clone(), &mut misfits);
        misfits.mistyped.map_or(Ok(()), Err)
    }

    fn normalize(&self, document: Value) -> Value {
        let Parts { labels, annotations, spec, mut rest } = Parts::of(document);
        rest.insert("spec".to_owned(), spec);
        let body = Parts::of(self.root.normalize(rest.into()).unwrap_or_default());
        Parts { labels: strings(labels), annotations: strings(annotations), ..body }.into_document()
    }

    /// The fields that the schema names, down to the first list or map.
    fn field(&self, path: &Path) -> Path {
        let known = path.steps().iter().scan(self.schema(), |node, step| {
            *node = node.field(step.text())?;
            Some(())
        });
        path.prefix(known.count().clamp(1, MAX_FIELD_DEPTH))
    }

    fn missing_required_field(&self, document: &Value) -> Option<String> {
        let in_spec = || self.root.at(&Path::of(&["spec"])).missing_field(document.get("spec")?);
        self.root.missing_field(document).map(str::to_owned).or_else(|| Some(format!("spec.{}", in_spec()?)))
    }

    fn is_side_effect(&self, Difference { path, expected, .. }: &Difference, intent: &Value, _live: &Value) -> bool {
        self.is_left_to_controller(path, expected.as_ref(), intent)
    }

    fn incidental(&self, path: &Path, document: &Value) -> Option<Incidental> {
        self.is_left_to_controller(path, None, document).then_some(Incidental::Allocated)
    }

    fn immutable(&self, path: &Path, _intent: &Value, live: &Value) -> Option<&'static str> {
        let by_schema = || self.root.is_immutable(path).then_some("its CRD does not let that field change");
        self.why_unchangeable(path, live).or_else(by_schema)
    }

    fn managed_field_routes(&self, path: &Path, along: &[&Value], _api_version: &str) -> Vec<Vec<String>> {
        self.root.route(path, along).into_iter().collect()
    }

    /// No one field marks the creator of every kind. It keeps its claim on the members that it has brought into being,
    /// and otherwise has the most fields.
    fn is_creator(&self, entry: &ManagedFieldsEntry, object: &Object) -> bool {
        let weight = |entry: &&ManagedFieldsEntry| {
            let has_made_a_member = entry.body().any(|fields| fields.get(".").is_some());
            let has_substance = entry.owns_body() || entry.owns(&["f:metadata", "f:ownerReferences"]);
            (has_made_a_member, has_substance, entry.size())
        };
        !entry.is_apply() && object.writers().max_by_key(weight).is_some_and(|heaviest| heaviest.is(entry))
    }

    fn declares_whole_object(&self, entry: &ManagedFieldsEntry) -> bool {
        entry.owns_body()
    }
}
