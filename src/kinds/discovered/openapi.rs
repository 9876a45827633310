//! Reads a kind's type out of the OpenAPI v3 document of its API group and version.

use std::collections::{BTreeMap, HashMap};

use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use super::typed::{Field, Shape, Type};
use super::{Discovered, defaults, leak};
use crate::kinds::{Identity, Kind, Node, Resource};
use crate::model::is_body_member;

/// The packages of the types that kube-apiserver itself serves.
const BUILT_IN: [&str; 4] =
    ["io.k8s.api.", "io.k8s.apimachinery.", "io.k8s.apiextensions-apiserver.", "io.k8s.kube-aggregator."];

#[derive(Deserialize)]
struct Document<'a> {
    #[serde(borrow)]
    components: Components<'a>,
}

#[derive(Deserialize)]
struct Components<'a> {
    #[serde(borrow)]
    schemas: BTreeMap<String, &'a RawValue>,
}

#[derive(Deserialize)]
struct Served {
    #[serde(default, rename = "x-kubernetes-group-version-kind")]
    kinds: Vec<ServedKind>,
}

#[derive(Deserialize)]
struct ServedKind {
    group: String,
    kind: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Schema {
    #[serde(rename = "$ref")]
    reference: Option<String>,
    /// The server wraps a reference in it to give that a default.
    all_of: Vec<Schema>,
    r#type: String,
    format: String,
    pattern: String,
    r#enum: Vec<Value>,
    default: Option<Value>,
    required: Vec<String>,
    properties: BTreeMap<String, Schema>,
    /// A schema or a flag.
    additional_properties: Option<Value>,
    items: Option<Box<Schema>>,
    #[serde(rename = "x-kubernetes-list-type")]
    list_type: String,
    #[serde(rename = "x-kubernetes-list-map-keys")]
    list_keys: Vec<String>,
    #[serde(rename = "x-kubernetes-map-type")]
    map_type: Option<String>,
    #[serde(rename = "x-kubernetes-int-or-string")]
    is_int_or_string: bool,
    #[serde(rename = "x-kubernetes-preserve-unknown-fields")]
    preserves_unknown_fields: bool,
    #[serde(rename = "x-kubernetes-validations")]
    validations: Vec<Validation>,
}

impl Schema {
    fn transition_rules(&self) -> impl Iterator<Item = &str> {
        self.validations.iter().map(|it| it.rule.as_str()).filter(|rule| rule.contains("oldSelf"))
    }
}

#[derive(Deserialize)]
struct Validation {
    rule: String,
}

pub struct OpenApi<'a> {
    schemas: BTreeMap<String, &'a RawValue>,
    /// The name of each kind's schema, by group and kind.
    roots: BTreeMap<(String, String), String>,
    built: HashMap<String, Type>,
}

/// Where a schema stands.
#[derive(Clone, Copy)]
struct Place<'a> {
    /// The name of the built-in type that it is or lies in.
    built_in: Option<&'a str>,
    field: &'a str,
}

impl<'a> OpenApi<'a> {
    pub fn parse(json: &'a [u8]) -> serde_json::Result<Self> {
        let schemas = serde_json::from_slice::<Document<'_>>(json)?.components.schemas;
        let mut roots = BTreeMap::new();
        for (name, schema) in &schemas {
            let kinds = serde_json::from_str::<Served>(schema.get())?.kinds;
            roots.extend(kinds.into_iter().map(|it| ((it.group, it.kind), name.clone())));
        }
        Ok(Self { schemas, roots, built: HashMap::new() })
    }

    /// `None` if the document does not have the kind, or not yet.
    pub fn kind(&mut self, resource: &Resource) -> serde_json::Result<Option<Kind>> {
        let Some(name) = self.roots.get(&(resource.group.clone(), resource.kind.clone())).cloned() else {
            return Ok(None);
        };
        let mut schema: Schema = serde_json::from_str(self.schemas[&name].get())?;
        schema.properties.retain(|name, _| is_body_member(name));
        let root = self.structure(&schema, built_in(&name), Some(metadata()))?;
        Ok(Some(Kind::Discovered(Discovered::new(resource.clone(), root))))
    }

    fn named(&mut self, name: &str) -> serde_json::Result<Type> {
        if let Some(built) = self.built.get(name) {
            return Ok(*built);
        }
        let built = match self.schemas.get(name) {
            _ if name.ends_with(".api.resource.Quantity") => Type::new(Node::Quantity, Shape::Plain),
            Some(schema) => {
                let schema = serde_json::from_str(schema.get())?;
                // A type that contains itself takes any value there.
                self.built.insert(name.to_owned(), Type::ANY);
                self.build(&schema, Place { built_in: built_in(name), field: "" })?
            }
            None => Type::ANY,
        };
        self.built.insert(name.to_owned(), built);
        Ok(built)
    }

    fn build(&mut self, schema: &Schema, place: Place<'_>) -> serde_json::Result<Type> {
        let plain = |node| Type::new(node, Shape::Plain);
        let reference = schema.all_of.iter().chain([schema]).find_map(|it| it.reference.as_ref()?.rsplit('/').next());
        let mut built = match (reference, schema.r#type.as_str()) {
            (Some(name), _) => self.named(name)?,
            // controller-gen gives every quantity the same pattern.
            _ if schema.is_int_or_string && schema.pattern.contains("[KMGTPE]i") => plain(Node::Quantity),
            _ if schema.is_int_or_string => Type::new(Node::Port, Shape::FreeText),
            _ if schema.format == "int-or-string" => plain(Node::Port),
            (_, "string") if !schema.r#enum.is_empty() => {
                let words = schema.r#enum.iter().filter_map(Value::as_str).map(|word| leak(word.to_owned()));
                plain(Node::Choice(Vec::from_iter(words).leak()))
            }
            (_, "string") if defaults::is_name(place.built_in.is_some(), place.field) => plain(Node::Text),
            (_, "string") => Type::new(Node::Text, Shape::FreeText),
            (_, "integer" | "number") => plain(Node::Integer),
            (_, "boolean") => plain(Node::Flag),
            (_, "array") => self.list(schema, place)?,
            _ => match &schema.additional_properties {
                Some(values @ Value::Object(_)) => {
                    let of = &*Box::leak(Box::new(self.build(&Schema::deserialize(values)?, place)?));
                    Type::new(Node::Map(&of.node), Shape::Of(of))
                }
                _ if schema.properties.is_empty() => Type::ANY,
                _ => self.structure(schema, place.built_in, None)?,
            },
        };
        built.is_atomic = schema.map_type.as_ref().map_or(built.is_atomic, |map_type| map_type == "atomic");
        let forbids_change = |it: &Validation| ["self==oldSelf", "oldSelf==self"].contains(&&*it.rule.replace(' ', ""));
        built.is_immutable = schema.validations.iter().any(forbids_change);
        built.has_transition_rule = schema.properties.is_empty() && schema.transition_rules().next().is_some();
        Ok(built)
    }

    fn list(&mut self, schema: &Schema, place: Place<'_>) -> serde_json::Result<Type> {
        let item = schema.items.as_ref().map(|items| self.build(items, place)).transpose()?;
        let of = &*Box::leak(Box::new(item.unwrap_or(Type::ANY)));
        let node = match schema.list_type.as_str() {
            "map" => {
                let names = Vec::from_iter(schema.list_keys.iter().cloned().map(leak)).leak();
                Node::Keyed(&of.node, Identity::Keys { names, is_ordered: place.field == "initContainers" })
            }
            "set" => Node::Set(&of.node),
            _ => Node::Sequence(&of.node),
        };
        Ok(Type { is_atomic: matches!(node, Node::Sequence(_)), ..Type::new(node, Shape::Of(of)) })
    }

    fn structure(&mut self, schema: &Schema, built_in: Option<&str>, more: Option<Field>) -> serde_json::Result<Type> {
        let mut fields = Vec::from_iter(more);
        for (name, property) in &schema.properties {
            let mut of = self.build(property, Place { built_in, field: name })?;
            let names_no_field = |rule: &str| !schema.properties.keys().any(|name| rule.contains(name));
            of.has_transition_rule |= schema.transition_rules().any(|rule| rule.contains(name) || names_no_field(rule));
            let drops_zero = built_in.is_some() && defaults::drops_zero(name, &of.node);
            let default = built_in.and_then(|it| defaults::of(it, name)).or(property.default.as_ref());
            fields.push(Field {
                is_required: schema.required.contains(name) && default.is_none(),
                default: default.filter(|it| !(drops_zero && **it == "")).and_then(|it| of.normalize(it.clone())),
                name: leak(name.clone()),
                drops_zero,
                of,
            });
        }
        fields.sort_by_key(|field| field.name);
        let nodes = Vec::from_iter(fields.iter().map(|field| (field.name, field.of.node))).leak();
        let is_open = schema.preserves_unknown_fields || schema.additional_properties == Some(true.into());
        let node = if is_open { Node::Open(nodes) } else { Node::Struct(nodes) };
        Ok(Type::new(node, Shape::Struct(fields.leak(), built_in.and_then(defaults::completion))))
    }
}

fn built_in(name: &str) -> Option<&str> {
    BUILT_IN.iter().any(|package| name.starts_with(package)).then_some(name)
}

/// Of an object's own metadata, only the labels and the annotations are audited.
fn metadata() -> Field {
    const fn field(name: &'static str, of: Type) -> Field {
        Field { name, of, default: None, is_required: false, drops_zero: false }
    }
    static SECTIONS: [Field; 2] = [
        field("annotations", Type::new(Node::STRINGS, Shape::Of(&Type::new(Node::Text, Shape::FreeText)))),
        field("labels", Type::new(Node::STRINGS, Shape::Of(&Type::new(Node::Text, Shape::Plain)))),
    ];
    field("metadata", Type::new(Node::METADATA, Shape::Struct(&SECTIONS, None)))
}
