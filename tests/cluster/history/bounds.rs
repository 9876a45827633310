//! What is evicted from the cluster, and that this is said.

use super::{entries, wait_for_history};
use crate::support::*;

fn count(ns: &Namespace) -> usize {
    entries(ns.driftwarden(&["history"])).len()
}

/// Each makes one entry.
fn edit_and_undo(scaler: &Object, bounds: std::ops::Range<u32>) {
    for bound in bounds {
        scaler.edit(max_replicas(bound));
        scaler.edit(max_replicas(8));
    }
}

#[test]
fn a_flood_evicts_its_own_oldest_entries_and_no_other_namespaces() {
    let cluster = Cluster::shared();
    let [quiet, flooded, busy] = ["quiet", "flooded", "busy"].map(|name| cluster.namespace(name));
    let scalers = [&quiet, &flooded, &busy].map(|ns| ns.deploy(&hpa("web")));
    let config = format!(
        "watch.namespaces = {:?}\nhistory = {{max_per_namespace = 20, max_entries = 33}}",
        [&quiet.name, &flooded.name, &busy.name]
    );
    let mut daemon = cluster.daemon().config(&config).start();
    edit_and_undo(&scalers[0], 10..13);
    edit_and_undo(&scalers[1], 10..70);
    let evicted =
        |ns: &Namespace| ns.driftwarden(&["history", "-o", "json"]).succeeds().json()["evicted"][0]["count"].clone();
    eventually_eq("the flood's eviction", (20, json!(40)), || (count(&flooded), evicted(&flooded)));
    assert_eq!(entries(flooded.driftwarden(&["history"]))[0]["fields"][0]["actual"], 50);
    flooded
        .driftwarden(&["history", "hpa/web"])
        .succeeds()
        .says(&[&format!("Evicted from {}: 40 entries, up to", flooded.name)]);
    flooded.driftwarden(&["history", "-o", "csv"]).succeeds().says(&["Evicted from"]);

    daemon.restart();
    edit_and_undo(&scalers[2], 10..30);
    eventually_eq("the limit on all", [3, 15, 15], || [&quiet, &flooded, &busy].map(count));
    assert_eq!([&quiet, &flooded, &busy].map(evicted), [Value::Null, json!(45), json!(5)]);
}

#[test]
fn an_entry_goes_when_its_time_is_up() {
    let ns = Cluster::shared().namespace("retention");
    let scaler = ns.deploy(&hpa("web"));
    let mut daemon = ns.daemon().start();
    edit_and_undo(&scaler, 10..11);
    wait_for_history(&ns, &["web undone"]);
    daemon.reconfigure("history.retention = '2s'");
    daemon.restart();
    wait_for_history(&ns, &[]);
    ns.driftwarden(&["history"]).succeeds().says(&["1 entry, up to"]);
}

#[test]
fn an_entry_of_a_cluster_scoped_object_goes_although_the_daemons_namespace_is_not_watched() {
    let cluster = Cluster::private(&[]);
    let [_, own] = ["shop", "ops"].map(|name| cluster.namespace_named(name));
    let metadata = json!({"name": "low"});
    let class =
        json!({"apiVersion": "scheduling.k8s.io/v1", "kind": "PriorityClass", "metadata": metadata, "value": 1});
    cluster.admin().kubectl(&["apply", "-f", "-"]).stdin(class.to_string()).succeeds();
    let config = "leader.namespace = 'ops'\nwatch = {namespaces = ['shop'], kinds = ['svc', 'priorityclasses']}";
    let mut daemon = cluster.daemon().config(config).start();
    for description in [json!("edited"), Value::Null] {
        let patch = json!({"description": description}).to_string();
        cluster.admin().kubectl(&["patch", "priorityclass/low", "-p", &patch]).succeeds();
    }
    let is_kept = || own.kubectl(&["get", "historyentries", "-o", "yaml"]).succeeds().stdout.contains("PriorityClass");
    eventually("the entry", is_kept);
    daemon.reconfigure("history.retention = '2s'");
    daemon.restart();
    eventually("its eviction", || !is_kept());
}
