//! The questions that these tests ask again and again.

use crate::support::*;

/// Short enough to wait for. Only tests that wait for it set it.
pub const SHORT_HEAL_DEADLINE: &str = "audit.heal_deadline = '500ms'";

pub fn check(ns: &Namespace) -> Verdicts {
    Verdicts::of(ns.driftwarden(&["check"]))
}

/// `check`'s entry for one drifted field.
#[track_caller]
pub fn finding<'a>(verdicts: &'a Verdicts, object: &str, path: &str) -> &'a Value {
    let found = verdicts.fields(object).iter().find(|field| field["path"] == path);
    found.unwrap_or_else(|| panic!("{object} has no drift in {path}: {}", verdicts.objects[object]))
}

/// Fails unless `actual` has each member of `expected`.
#[track_caller]
pub fn assert_has(actual: &Value, expected: Value) {
    for (key, value) in expected.as_object().unwrap() {
        assert_eq!(&actual[key], value, "{key} of {actual}");
    }
}

/// One key of the trail's lines about an object, in order.
pub fn trail_of(daemon: &Daemon, event: &str, name: &str, key: &str) -> Vec<String> {
    daemon.trail(event, name).iter().map(|line| line[key].as_str().unwrap_or_default().to_owned()).collect()
}

/// Makes an edit and waits for its report, which shows that the daemon has judged every earlier version. Fails if
/// any of those was reported, or is waiting to be.
#[track_caller]
pub fn assert_nothing_was_drift(ns: &Namespace, daemon: &Daemon, service: &Object) {
    let name = service.name();
    let earlier = service.field("/spec/internalTrafficPolicy");
    service.edit(json!({"spec": {"internalTrafficPolicy": "Local"}}));
    daemon
        .wait_for_log("the later edit", |line| line["name"] == name && line["fields"] == "spec.internalTrafficPolicy");
    assert_eq!(trail_of(daemon, "detected", name, "fields"), ["spec.internalTrafficPolicy"]);
    service.edit(json!({"spec": {"internalTrafficPolicy": earlier}}));
    daemon.wait_for_trail("resolved", name);
    wait_until_in_sync(ns, &format!("svc/{name}"));
}

/// The Service's new deployer has made it a NodePort one. That is no drift, and is what an edit is reverted to.
#[track_caller]
pub fn assert_node_port_is_the_intent(ns: &Namespace, daemon: &Daemon, service: &Object) {
    assert_nothing_was_drift(ns, daemon, service);
    service.edit(of_type("LoadBalancer"));
    wait_for_field(service, "/spec/type", "NodePort");
}

/// `check` reads the daemon's records, which may be a moment behind.
#[track_caller]
pub fn wait_until_in_sync(ns: &Namespace, object: &str) {
    eventually_eq(&format!("{object} to be in sync"), "", || check(ns).paths(object).join(","));
}

#[track_caller]
pub fn wait_for_field(object: &Object, pointer: &str, expected: impl Into<Value>) {
    eventually_eq(&format!("{pointer} of {}", object.path()), expected.into(), || object.field(pointer));
}

/// Waits until the Baseline object of this name exists, and nothing is left to store.
#[track_caller]
pub fn wait_for_baseline(ns: &Namespace, daemon: &Daemon, name: &str) {
    eventually(&format!("the Baseline {name}"), || ns.baseline(name).try_get().is_some());
    daemon.wait_for_metric("records_pending", &[], 0.0);
}

/// Waits until the clock has left the second of the object's latest write, since `managedFields` have whole seconds.
pub fn wait_for_the_next_second(object: &Object) {
    let entries = object.field("/metadata/managedFields");
    let times =
        entries.as_array().unwrap().iter().map(|entry| entry["time"].as_str().unwrap().parse::<jiff::Timestamp>());
    let latest = times.map(Result::unwrap).max().unwrap();
    eventually("the next second", || jiff::Timestamp::now().as_second() > latest.as_second());
}

/// A person's change to one member of a Service's port.
pub fn edit_port(service: &Object, index: usize, member: &str, value: impl Into<Value>) {
    let operation = json!({"op": "add", "path": format!("/spec/ports/{index}/{member}"), "value": value.into()});
    service.patch(Patch::Json, "kubectl-edit", &json!([operation]));
}

/// The merge patch that gives a Service these ports, by name and number.
pub fn ports(ports: &[(&str, u16)]) -> Value {
    let ports: Vec<_> =
        ports.iter().map(|(name, port)| json!({"name": name, "port": port, "targetPort": 8080})).collect();
    json!({"spec": {"ports": ports}})
}
