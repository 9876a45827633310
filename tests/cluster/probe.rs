//! `driftwarden probe`

mod beside_a_daemon;
mod putting_back;
mod refusing;
mod results;
mod stand_in;

use crate::intent::operators;
use crate::support::*;

/// For an edit that nothing will heal.
const BRIEF: &str = "200ms";
/// For an edit that a test interrupts.
const ENDLESS: &str = "5m";

fn allow(ns: &Namespace) {
    ns.itself().merge("kubectl-label", json!({"metadata": {"labels": {"driftwarden.io/probe": "allowed"}}}));
}

/// It allows the probe, and the kind Widget is installed.
fn lab(prefix: &str) -> Namespace {
    let ns = operators::namespace(prefix);
    allow(&ns);
    ns
}

fn probe(ns: &Namespace, target: &str, timeout: &str) -> Run {
    ns.driftwarden(&["probe", target, "--yes", "--timeout", timeout])
}

fn owner_of(ns: &Namespace, child: &Object) -> Object {
    ns.object("example.com/v1", "Widget", child.name())
}

/// All of an object, with its `managedFields`, but for what counts its writes and for its status.
fn content(object: &Object) -> Value {
    let mut content =
        with(object.get(), json!({"metadata": {"resourceVersion": null, "generation": null}, "status": null}));
    if let Some(Value::Array(entries)) = content.pointer_mut("/metadata/managedFields") {
        entries.retain(|entry| entry["subresource"] != "status");
    }
    content
}

/// Each path of the first object, with its result.
fn results(output: &Output) -> Vec<[String; 2]> {
    let pair = |field: &Value| ["path", "result"].map(|key| field[key].as_str().unwrap().to_owned());
    output.json()["objects"][0]["fields"].as_array().unwrap().iter().map(pair).collect()
}

fn undo_records(ns: &Namespace) -> Vec<Value> {
    let mut all = ns.cluster.api.list("v1", "ConfigMap", &ns.name);
    all.retain(|it| it["metadata"]["labels"]["driftwarden.io/probe"] == "undo");
    all
}
