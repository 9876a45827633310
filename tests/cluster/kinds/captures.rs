//! What two real operators have made, with their `managedFields`.

use crate::support::fixtures::parse_yaml;
use crate::support::*;

#[test]
fn the_children_of_real_operators_are_in_sync() {
    let ns = Cluster::shared().namespace("captures");
    let files = repository("tests/captures").read_dir().unwrap().map(|entry| entry.unwrap().path());
    let lists = files.flat_map(|file| parse_yaml(&std::fs::read_to_string(file).unwrap()));
    let mut count = 0;
    for captured in lists.flat_map(|list| list["items"].as_array().unwrap().clone()) {
        let fresh = json!({"metadata": {"uid": null, "resourceVersion": null}});
        let created = ns.create("tests", &with(captured.clone(), fresh));
        created.merge("tests", json!({"metadata": {"managedFields": captured["metadata"]["managedFields"]}}));
        count += 1;
    }
    let judged = Verdicts::of(ns.driftwarden(&["check", "--kinds", "svc,hpa,deploy,ing,pvc,@access"]));
    assert_eq!(judged.objects.len(), count, "{}", judged.report);
    assert!(judged.objects.keys().all(|object| judged.paths(object).is_empty()), "{}", judged.report);
}
