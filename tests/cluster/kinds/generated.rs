//! Seeded objects beside the real controllers, with the API server as the oracle for defaults and for what an edit is.

use super::generators::{KINDS, manifest, widget_crd};
use super::{ALL, body, is_handed_back};
use crate::property::dice::Dice;
use crate::support::fixtures::to_yaml;
use crate::support::seed::seed;
use crate::support::verdict::reference;
use crate::support::*;

/// The body with each list whose order means nothing sorted, since a mere reordering is no drift.
fn comparable(object: &Value) -> Value {
    fn sort(value: &mut Value) {
        for (name, member) in value.as_object_mut().into_iter().flatten() {
            member.as_array_mut().into_iter().flatten().for_each(sort);
            sort(member);
            if ["containers", "env", "ports", "volumes", "pools"].contains(&name.as_str()) {
                member.as_array_mut().into_iter().for_each(|items| items.sort_by_key(Value::to_string));
            }
        }
    }
    let mut body = body(object);
    sort(&mut body);
    body
}

#[test]
fn none_drifts_as_created_each_edit_shows_and_each_revert_restores() {
    let seed = seed();
    let (mut dice, ns) = (Dice::new(seed), Cluster::private(&[]).namespace("generated"));
    ns.cluster.install_crd(&widget_crd());
    ns.cluster.start_workload_controllers();
    let mut manifests = Vec::new();
    for (mode, command) in
        [("client", &["apply"][..]), ("server", &["apply", "--server-side"]), ("create", &["create"])]
    {
        let names = KINDS.iter().flat_map(|kind| (0..4).map(move |number| (kind, format!("{mode}-{number}"))));
        let made = Vec::from_iter(names.map(|(kind, name)| ns.place(&manifest(&mut dice, kind, &name))));
        ns.kubectl(command).args(&["--validate=false", "-f", "-"]).stdin(to_yaml(&made)).succeeds();
        manifests.extend(made);
    }
    let file = ns.write_manifests("all.yaml", &manifests);
    let objects = Vec::from_iter(manifests.iter().map(|manifest| ns.cluster.api.object_of(manifest)));
    let created = Vec::from_iter(objects.iter().map(Object::get));
    let daemon = ns.daemon().config(ALL).manifests(&file).start();
    let check = || Verdicts::of(ns.driftwarden(&["check", "--kinds", "@all", "-f"]).arg(&file));
    let name_of = |object: &Value| reference(object, &object["metadata"]["name"]);
    let judged = check();
    let alarms = Vec::from_iter(judged.objects.values().filter(|it| it["status"] != "in-sync"));
    assert!(alarms.is_empty() && judged.objects.len() == manifests.len(), "{}", json!(alarms));
    assert_eq!(daemon.metric("drifted", &[]), 0.0, "{}", daemon.log_text());

    // With the defaults of a dry run spelt out, the same manifests must still match objects that never named them.
    let defaulted = Vec::from_iter(manifests.iter().map(|manifest| {
        let trial = with(manifest.clone(), json!({"metadata": {"name": "trial"}}));
        let path = ns.cluster.api.object_of(&trial).path().replace("/trial", "?dryRun=All");
        let stored = ns.cluster.api.request("POST", &path, Some(("application/json", &trial))).unwrap();
        with(body(&stored), json!({"metadata": manifest["metadata"]}))
    }));
    ns.driftwarden(&["check", "--kinds", "@all", "-f", "-"]).stdin(to_yaml(&defaulted)).succeeds();

    for (object, before) in objects.iter().zip(&created) {
        let mut attempts = 0..20;
        while comparable(&object.get()) == comparable(before) {
            attempts.next().expect("some edit is a change");
            let other = manifest(&mut dice, before["kind"].as_str().unwrap(), object.name());
            object.update("kubectl-edit", |live| *live = with(other.clone(), json!({"metadata": live["metadata"]})));
        }
    }
    let judged = check();
    let missed = created.iter().zip(&objects).filter(|(it, _)| judged.paths(&name_of(it)).is_empty());
    assert_eq!(
        Vec::from_iter(missed.map(|(before, object)| [body(before), body(&object.get())])),
        Vec::<[Value; 2]>::new()
    );

    ns.set_mode("revert");
    eventually_ok("every revert", || {
        let left = objects
            .iter()
            .map(Object::get)
            .zip(&created)
            .filter(|(now, before)| comparable(now) != comparable(before) || !is_handed_back(now));
        let describe = |(now, before): (Value, &Value)| {
            let is_its = |line: &Value| line["kind"] == now["kind"] && line["name"] == now["metadata"]["name"];
            let said = Vec::from_iter(daemon.log().into_iter().filter(is_its).map(|line| line["message"].clone()));
            format!(
                "\n{}: {}\n  {}",
                name_of(before),
                json_patch::diff(&comparable(before), &comparable(&now)),
                json!(said)
            )
        };
        let left: String = left.take(8).map(describe).collect();
        if left.is_empty() { Ok(()) } else { Err(left) }
    });
    daemon.wait_for_metric("drifted", &[], 0.0);
}
