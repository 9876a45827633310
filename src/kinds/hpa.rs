//! HorizontalPodAutoscalers: defaults, the identity of metrics, and the older API versions.

use serde_json::{Map, Value, json};

use super::Node::{self, Integer, Keyed, Quantity, Set, Struct, Text};
use super::rules::{default_to, plain_route};
use super::{GatedField, Identity, KindRules, Names, Violation};
use crate::model::{ManagedFieldsEntry, Object, Path};

pub struct Hpa;

/// `autoscaling/v1` stores the fields of later versions in annotations with this prefix.
const V1_PREFIX: &str = "autoscaling.alpha.kubernetes.io/";
const V1_CPU: &str = "targetCPUUtilizationPercentage";

const REFERENCE: Node = Struct(&[("apiVersion", Text), ("kind", Text), ("name", Text)]);
const REQUIREMENT: Node = Struct(&[("key", Text), ("operator", Text), ("values", Set(&Text))]);
const SELECTOR: Node = Struct(&[("matchExpressions", Set(&REQUIREMENT)), ("matchLabels", Node::STRINGS)]);
const SERIES: Node = Struct(&[("name", Text), ("selector", SELECTOR)]);
const TARGET: Node =
    Struct(&[("averageUtilization", Integer), ("averageValue", Quantity), ("type", Text), ("value", Quantity)]);
const METRIC: Node = Struct(&[
    ("containerResource", Struct(&[("container", Text), ("name", Text), ("target", TARGET)])),
    ("external", Struct(&[("metric", SERIES), ("target", TARGET)])),
    ("object", Struct(&[("describedObject", REFERENCE), ("metric", SERIES), ("target", TARGET)])),
    ("pods", Struct(&[("metric", SERIES), ("target", TARGET)])),
    ("resource", Struct(&[("name", Text), ("target", TARGET)])),
    ("type", Text),
]);
const POLICY: Node = Struct(&[("periodSeconds", Integer), ("type", Text), ("value", Integer)]);
const DIRECTION: Node = Struct(&[
    ("policies", Set(&POLICY)),
    ("selectPolicy", Text),
    ("stabilizationWindowSeconds", Integer),
    ("tolerance", Quantity),
]);
const SPEC: Node = Struct(&[
    ("behavior", Struct(&[("scaleDown", DIRECTION), ("scaleUp", DIRECTION)])),
    ("maxReplicas", Integer),
    ("metrics", Keyed(&METRIC, Identity::By(identify))),
    ("minReplicas", Integer),
    ("scaleTargetRef", REFERENCE),
]);

/// Names a metric by what it measures: `cpu`, `container/app/memory`, `external/queue_length`.
fn identify(metric: &Value) -> String {
    let text = |pointer| metric.pointer(pointer).and_then(Value::as_str).unwrap_or_default();
    match text("/type") {
        "Resource" => text("/resource/name").to_owned(),
        "ContainerResource" => {
            format!("container/{}/{}", text("/containerResource/container"), text("/containerResource/name"))
        }
        "Pods" => format!("pods/{}", text("/pods/metric/name")),
        "Object" => format!("object/{}/{}", text("/object/describedObject/name"), text("/object/metric/name")),
        "External" => format!("external/{}", text("/external/metric/name")),
        other => other.to_owned(),
    }
}

fn cpu_metric(percent: Value) -> Value {
    let target = json!({"type": "Utilization", "averageUtilization": percent});
    json!({"type": "Resource", "resource": {"name": "cpu", "target": target}})
}

impl KindRules for Hpa {
    fn names(&self) -> &Names {
        &Names {
            kind: "HorizontalPodAutoscaler",
            title: "HorizontalPodAutoscaler",
            short: "hpa",
            plural: "horizontalpodautoscalers",
            api_version: "autoscaling/v2",
            other_versions: &["autoscaling/v1", "autoscaling/v2beta1", "autoscaling/v2beta2"],
        }
    }

    fn schema(&self) -> &Node {
        &Struct(&[("metadata", Node::METADATA), ("spec", SPEC)])
    }

    fn upgrade(&self, api_version: &str, document: &mut Value) -> Result<(), Violation> {
        let mut annotated = Map::new();
        if let Some(Value::Object(annotations)) = document.pointer_mut("/metadata/annotations") {
            annotations.retain(|key, value| {
                let Some(name) = key.strip_prefix(V1_PREFIX) else { return true };
                annotated.insert(name.to_owned(), value.take());
                false
            });
        }
        let Some(Value::Object(spec)) = document.get_mut("spec") else { return Ok(()) };
        let parse_annotation = |name: &str| {
            let parsed = annotated.get(name).and_then(Value::as_str).map(serde_json::from_str::<Value>).transpose();
            parsed.map_err(|error| Violation {
                near: format!("{V1_PREFIX}{name}"),
                message: format!("the annotation {V1_PREFIX}{name} is not JSON: {error}"),
            })
        };
        let (flat, cpu) = match api_version {
            "autoscaling/v1" if spec.contains_key("metrics") || spec.contains_key("behavior") => {
                let message = "autoscaling/v1 has no spec.metrics or spec.behavior; use autoscaling/v2".to_owned();
                return Err(Violation { near: api_version.to_owned(), message });
            }
            "autoscaling/v1" => {
                (parse_annotation("metrics")?, spec.remove(V1_CPU).filter(|percent| !percent.is_null()))
            }
            "autoscaling/v2beta1" => (spec.remove("metrics"), None),
            _ => return Ok(()),
        };
        let flat = flat.as_ref().and_then(Value::as_array).into_iter().flatten();
        spec.insert("metrics".to_owned(), flat.map(nest_metric).chain(cpu.map(cpu_metric)).collect());
        if let Some(behavior) = parse_annotation("behavior")? {
            spec.insert("behavior".to_owned(), lower_keys(behavior));
        }
        Ok(())
    }

    fn missing_required_field(&self, document: &Value) -> Option<String> {
        let spec = &document["spec"];
        let required = [("/scaleTargetRef/kind", "spec.scaleTargetRef"), ("/maxReplicas", "spec.maxReplicas")];
        required
            .into_iter()
            .find(|(at, _)| spec.pointer(at).is_none_or(Value::is_null))
            .map(|(_, name)| name.to_owned())
    }

    fn fill_defaults(&self, spec: &mut Map<String, Value>) {
        default_to(spec, "minReplicas", 1);
        spec.entry("metrics").or_insert_with(|| json!([cpu_metric(80.into())]));
        let Some(Value::Object(behavior)) = spec.get_mut("behavior") else { return };
        let policy = |kind, value| json!({"type": kind, "value": value, "periodSeconds": 15});
        let directions = [
            ("scaleUp", vec![policy("Pods", 4), policy("Percent", 100)], Some(0)),
            // The controller, not the API server, supplies the scale-down window.
            ("scaleDown", vec![policy("Percent", 100)], None),
        ];
        for (name, policies, window) in directions {
            if let Value::Object(direction) = behavior.entry(name).or_insert_with(|| json!({})) {
                default_to(direction, "policies", policies);
                default_to(direction, "selectPolicy", "Max");
                if let Some(window) = window {
                    default_to(direction, "stabilizationWindowSeconds", window);
                }
            }
        }
    }

    fn gated_fields(&self) -> &'static [GatedField] {
        &[
            GatedField { fields: &["spec", "behavior", "scaleDown", "tolerance"], since_minor: 33 },
            GatedField { fields: &["spec", "behavior", "scaleUp", "tolerance"], since_minor: 33 },
        ]
    }

    /// The server compares an atomic list by its Go values, and a stored quantity such as `200Mi` has a cached text
    /// that a freshly parsed one lacks. So the metrics look changed to every update, though not to an apply.
    fn taken_by_any_update(&self, spec: &Value) -> Option<Path> {
        let mut sources = spec["metrics"].as_array()?.iter().filter_map(Value::as_object).flat_map(Map::values);
        let has_quantity =
            |source: &Value| ["averageValue", "value"].iter().any(|key| source["target"][key].is_string());
        sources.any(has_quantity).then(|| Path::of(&["spec", "metrics"]))
    }

    fn respell_taken(&self, spec: &mut Value) {
        // A metric has one source, so at least one of these is new.
        if let Some(Value::Object(metric)) = spec.pointer_mut("/metrics/0") {
            default_to(metric, "pods", Value::Null);
            default_to(metric, "resource", Value::Null);
        }
    }

    fn managed_field_routes(&self, path: &Path, _along: &[&Value], api_version: &str) -> Vec<Vec<String>> {
        let field = path.text(1);
        match (api_version == "autoscaling/v1", field) {
            (true, "metrics") => vec![v1_cpu_route(), v1_annotation_route(field)],
            (true, "behavior") => vec![v1_annotation_route(field)],
            // These are atomic: whoever changes a part owns the whole.
            (true, _) | (false, "metrics") => vec![plain_route(path, 2)],
            (false, _) => vec![plain_route(path, usize::MAX)],
        }
    }

    fn split_route(&self, path: &Path, api_version: &str) -> Option<Vec<String>> {
        match (api_version, path.spec_field()?, path.text(2)) {
            ("autoscaling/v1", "metrics", "cpu") => Some(v1_cpu_route()),
            ("autoscaling/v1", "metrics", _) => Some(v1_annotation_route("metrics")),
            _ => None,
        }
    }

    fn is_creator(&self, entry: &ManagedFieldsEntry, _object: &Object) -> bool {
        // The older versions own the target as a whole.
        let target = &entry.fields()["f:spec"]["f:scaleTargetRef"];
        target
            .as_object()
            .is_some_and(|parts| parts.is_empty() || ["f:kind", "f:name"].iter().all(|part| parts.contains_key(*part)))
    }

    fn declares_whole_object(&self, entry: &ManagedFieldsEntry) -> bool {
        entry.owns(&["f:spec", "f:scaleTargetRef"])
    }
}

fn v1_cpu_route() -> Vec<String> {
    vec!["f:spec".to_owned(), format!("f:{V1_CPU}")]
}

fn v1_annotation_route(field: &str) -> Vec<String> {
    vec!["f:metadata".to_owned(), "f:annotations".to_owned(), format!("f:{V1_PREFIX}{field}")]
}

/// Converts a metric from the flat form of `v1` and `v2beta1`.
fn nest_metric(flat: &Value) -> Value {
    let kind = flat["type"].as_str().unwrap_or_default();
    let member = lower_first(kind);
    let old = &flat[&member];
    let average = if kind == "Object" { &old["averageValue"] } else { &old["targetAverageValue"] };
    let (utilization, value) = (&old["targetAverageUtilization"], &old["targetValue"]);
    let measure = match kind {
        _ if !utilization.is_null() => "Utilization",
        "Object" if average.is_null() => "Value",
        "External" if !value.is_null() => "Value",
        _ => "AverageValue",
    };
    // An Object metric's `targetValue` is not optional, so leaving it out stores zero.
    let value = if kind == "Object" && value.is_null() { &json!("0") } else { value };
    let target = json!({"type": measure, "averageUtilization": utilization, "averageValue": average, "value": value});
    let series = json!({"name": old["metricName"], "selector": old.get("metricSelector").or(old.get("selector"))});
    let body = match kind {
        "Resource" => json!({"name": old["name"], "target": target}),
        "ContainerResource" => json!({"name": old["name"], "container": old["container"], "target": target}),
        "Object" => json!({"describedObject": old["target"], "metric": series, "target": target}),
        _ => json!({"metric": series, "target": target}),
    };
    json!({"type": kind, member: body})
}

fn lower_first(word: &str) -> String {
    let mut letters = word.chars();
    letters.next().map(|first| first.to_ascii_lowercase()).into_iter().chain(letters).collect()
}

/// The behavior annotation uses Go's field names, `ScaleUp` for `scaleUp`.
fn lower_keys(value: Value) -> Value {
    match value {
        Value::Object(members) => members.into_iter().map(|(k, v)| (lower_first(&k), lower_keys(v))).collect(),
        Value::Array(items) => items.into_iter().map(lower_keys).collect(),
        other => other,
    }
}
