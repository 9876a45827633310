//! The edits of a Service. Its fields depend on each other, so each is chosen by hand.

use serde_json::{Value, json};

use super::KEY;
use super::edits::{Operation, Plan};
use crate::compare::Snapshot;
use crate::model::{Path, Step};

/// It is reserved for documentation, so no traffic is meant for it.
const UNROUTED_ADDRESS: &str = "192.0.2.1";
const SPARE_PORT: u16 = 65432;

fn spec(field: &str) -> Path {
    Path::of(&["spec", field])
}

pub fn plan(live: &Snapshot, plan: &mut Plan) {
    let values = &live.normalized["spec"];
    match values["type"].as_str() {
        Some("ExternalName") => return plan.skip(Path::of(&["spec"]), "it names another object or a place"),
        Some("LoadBalancer") => plan.skip(spec("type"), "changing it back would create a load balancer"),
        Some("NodePort") => plan.change(spec("type"), [json!("ClusterIP")]),
        _ if values["clusterIP"] == "None" => plan.skip(spec("type"), "a headless Service cannot get node ports"),
        _ => plan.change(spec("type"), [json!("NodePort")]),
    }
    let mut addresses = values["externalIPs"].as_array().cloned().unwrap_or_default();
    addresses.push(UNROUTED_ADDRESS.into());
    plan.push(spec("externalIPs"), Operation::Add, [Some(addresses.into())]);
    // A further key selects fewer pods. Taking one away could send traffic to another application.
    if values["selector"].is_object() {
        plan.add(spec("selector").child(Step::Key(KEY.to_owned())), json!("1"));
    }
    for (field, choices) in [
        ("sessionAffinity", [json!("None"), json!("ClientIP")]),
        ("internalTrafficPolicy", [json!("Cluster"), json!("Local")]),
        ("externalTrafficPolicy", [json!("Cluster"), json!("Local")]),
        ("publishNotReadyAddresses", [json!(false), json!(true)]),
    ] {
        if let Some(value) = values.get(field) {
            plan.change(spec(field), choices.into_iter().filter(|choice| choice != value));
        }
    }
    ports(live, plan);
}

fn ports(live: &Snapshot, plan: &mut Plan) {
    let list = spec("ports");
    let ports = live.get(&list).map(|ports| live.kind.node(&list).parts(ports)).unwrap_or_default();
    let Some((step, first)) = ports.first() else { return };
    let field = |name: &str| list.child(step.clone()).child(Step::Field(name.to_owned()));
    let beside =
        |number: &Value| number.as_u64().map_or([SPARE_PORT.into(); 2], |it| [it + 1, it - 1]).map(Value::from);
    plan.change(field("targetPort"), beside(&first["targetPort"]));
    if live.normalized["spec"]["type"] == "LoadBalancer" {
        return plan.skip(list, "another port would be opened on the load balancer");
    }
    plan.change(field("protocol"), [json!(if first["protocol"] == "TCP" { "UDP" } else { "TCP" })]);
    if first["name"].is_null() {
        return plan.skip(list, "a port with no name is known by its number, and can have no other beside it");
    }
    plan.change(field("port"), beside(&first["port"]));
    let name = "driftwarden-probe";
    plan.add(list.child(Step::Item(name.to_owned())), json!({"name": name, "port": SPARE_PORT}));
    if let [_, .., (last, _)] = &ports[..] {
        plan.remove(list.child(last.clone()));
    }
}
