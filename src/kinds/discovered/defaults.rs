//! The defaults of the built-in types, which are Go code and so are in no schema.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::kinds::Node;
use crate::kinds::rules::default_to;
use crate::model::Image;

type Members = Map<String, Value>;

/// Adds the defaults that depend on other fields to a struct whose members are normalized.
pub(super) type Completion = fn(&mut Members);

#[derive(Deserialize)]
struct Table {
    dropped_zeros: Vec<String>,
    names: Vec<String>,
    defaults: BTreeMap<String, Members>,
}

static TABLE: LazyLock<Table> =
    LazyLock::new(|| toml::from_str(include_str!("defaults.toml")).expect("it is compiled in, and tests read it"));

fn unqualified(type_name: &str) -> &str {
    type_name.rsplit('.').next().unwrap_or_default()
}

pub(super) fn of(type_name: &str, field: &str) -> Option<&'static Value> {
    TABLE.defaults.get(unqualified(type_name))?.get(field)
}

pub(super) fn drops_zero(field: &str, node: &Node) -> bool {
    matches!(node, Node::Text | Node::Choice(_)) || TABLE.dropped_zeros.iter().any(|name| name == field)
}

/// A custom resource may keep anything under any name, so only its images count.
pub(super) fn is_name(is_built_in: bool, field: &str) -> bool {
    if is_built_in { TABLE.names.iter().any(|name| name == field) } else { field == "image" }
}

pub(super) fn completion(type_name: &str) -> Option<Completion> {
    Some(match unqualified(type_name) {
        "Container" => |container| default_pull_policy(container, "image", "imagePullPolicy"),
        "CustomResourceDefinitionNames" => crd_names,
        "CustomResourceValidation" => |validation| validation.values_mut().for_each(drop_zeros),
        "DaemonSetUpdateStrategy" => |strategy| rolling_update(strategy, 1.into(), 0.into()),
        "DeploymentStrategy" => |strategy| rolling_update(strategy, "25%".into(), "25%".into()),
        "ImageVolumeSource" => |volume| default_pull_policy(volume, "reference", "pullPolicy"),
        "Job" => job,
        "LimitRangeItem" => limits,
        "NetworkPolicySpec" => policy_types,
        // A StatefulSet's claim templates are whole objects, with a type and a status.
        "PersistentVolumeClaim" => |claim| claim.retain(|name, _| name == "metadata" || name == "spec"),
        "PodSpec" => service_account,
        "StatefulSetUpdateStrategy" => stateful_update,
        "Subject" if type_name.contains(".rbac.") => subject,
        "Volume" => volume,
        _ => return None,
    })
}

fn text<'a>(members: &'a Members, field: &str) -> &'a str {
    members.get(field).and_then(Value::as_str).unwrap_or_default()
}

fn default_pull_policy(members: &mut Members, image: &str, policy: &str) {
    let Image { repository, tag, digest } = Image::of(text(members, image));
    let is_latest = tag.map_or(digest.is_none_or(str::is_empty) && !repository.is_empty(), |tag| tag == "latest");
    default_to(members, policy, if is_latest { "Always" } else { "IfNotPresent" });
}

fn crd_names(names: &mut Members) {
    let kind = text(names, "kind").to_owned();
    default_to(names, "singular", kind.to_lowercase());
    default_to(names, "listKind", format!("{kind}List"));
}

/// The server drops the zeros of a CRD's schema at any depth, but not those of the values that the schema holds.
fn drop_zeros(schema: &mut Value) {
    const VALUES: [&str; 4] = ["additionalProperties", "default", "enum", "example"];
    match schema {
        Value::Array(schemas) => schemas.iter_mut().for_each(drop_zeros),
        Value::Object(members) => members.retain(|name, value| {
            let is_value = VALUES.contains(&name.as_str()) && value.get("type").is_none();
            if !is_value {
                drop_zeros(value);
            }
            let is_empty = value.as_array().is_some_and(Vec::is_empty) || (name == "properties" && *value == json!({}));
            is_value || !(is_empty || *value == false || *value == "")
        }),
        _ => {}
    }
}

fn rolling_update(strategy: &mut Members, max_unavailable: Value, max_surge: Value) {
    if text(strategy, "type") == "RollingUpdate"
        && let Value::Object(limits) = strategy.entry("rollingUpdate").or_insert_with(|| json!({}))
    {
        default_to(limits, "maxUnavailable", max_unavailable);
        default_to(limits, "maxSurge", max_surge);
    }
}

/// One that names its type gets no partition.
fn stateful_update(strategy: &mut Members) {
    if !strategy.contains_key("type") {
        default_to(strategy, "type", "RollingUpdate");
        default_to(strategy, "rollingUpdate", json!({"partition": 0}));
    }
}

/// The same spec gets none of these in a CronJob.
fn job(job: &mut Members) {
    let Some(Value::Object(spec)) = job.get_mut("spec") else { return };
    if !spec.contains_key("parallelism") {
        default_to(spec, "completions", 1);
    }
    let backoff_limit = if spec.contains_key("backoffLimitPerIndex") { i32::MAX } else { 6 };
    let replacement = if spec.contains_key("podFailurePolicy") { "Failed" } else { "TerminatingOrFailed" };
    default_to(spec, "parallelism", 1);
    default_to(spec, "backoffLimit", backoff_limit);
    default_to(spec, "completionMode", "NonIndexed");
    default_to(spec, "manualSelector", false);
    default_to(spec, "podReplacementPolicy", replacement);
    default_to(spec, "suspend", false);
}

fn limits(item: &mut Members) {
    if text(item, "type") != "Container" {
        return;
    }
    for (from, to) in [("max", "default"), ("default", "defaultRequest"), ("min", "defaultRequest")] {
        if let Some(Value::Object(values)) = item.get(from).cloned()
            && let Value::Object(defaults) = item.entry(to).or_insert_with(|| json!({}))
        {
            values.into_iter().for_each(|(resource, value)| default_to(defaults, &resource, value));
        }
    }
}

fn policy_types(spec: &mut Members) {
    let types = if spec.contains_key("egress") { json!(["Ingress", "Egress"]) } else { json!(["Ingress"]) };
    default_to(spec, "policyTypes", types);
}

/// `serviceAccount` is an older name, which the server keeps equal to the newer one.
fn service_account(spec: &mut Members) {
    if let Some(name) = spec.remove("serviceAccount") {
        default_to(spec, "serviceAccountName", name);
    }
}

fn subject(subject: &mut Members) {
    if matches!(text(subject, "kind"), "User" | "Group") {
        default_to(subject, "apiGroup", "rbac.authorization.k8s.io");
    }
}

fn volume(volume: &mut Members) {
    if volume.keys().all(|name| name == "name") {
        default_to(volume, "emptyDir", json!({}));
    }
}
