//! The user behind each write.

use std::collections::BTreeMap;

use super::{reviewing, seen_by, user};
use crate::faults::release;
use crate::history::entries;
use crate::support::webhook::{Webhook, address_of};
use crate::support::*;

const ONCALL: &str = "oncall@example.com";

#[test]
fn the_user_is_named_everywhere_also_once_the_object_and_the_daemon_are_gone() {
    let ns = Cluster::shared().namespace("named");
    let web = ns.deploy(&service("web"));
    let (mut daemon, _webhook) = reviewing(&ns, ns.daemon());
    seen_by(&ns, ONCALL, &web).edit(of_type("LoadBalancer"));

    assert_eq!(daemon.wait_for_trail("detected", "web")["user"], ONCALL);
    assert!(
        ns.wait_for_event("DriftDetected", "web")["note"]
            .to_string()
            .contains("(by oncall@example.com with kubectl-edit)")
    );
    eventually_eq("the Drift", ONCALL, || ns.drift("svc-web").field("/spec/user"));
    daemon.restart();
    assert_eq!(daemon.metrics().label_values("exposure_start_timestamp_seconds", &[], "user"), [ONCALL]);
    ns.set_mode("revert");
    assert_eq!(daemon.wait_for_trail("reverted", "web")["changes"][0]["user"], ONCALL);
    assert_eq!(daemon.metrics().label_values("revert_timestamp_seconds", &[], "user"), [ONCALL]);
    daemon.wait_for_trail("resolved", "web");
    daemon.terminate();
    web.delete();

    let [entry]: [Value; 1] =
        entries(ns.driftwarden(&["history", "--exposed", "--since", "30d", "--user", ONCALL])).try_into().unwrap();
    let field = &entry["fields"][0];
    let shown = [&entry["resolution"], &field["user"], &field["path"], &field["expected"], &field["actual"]];
    assert_eq!(shown, ["reverted", ONCALL, "spec.type", "ClusterIP", "LoadBalancer"]);
}

#[test]
fn removals_deletions_pauses_accepts_and_modes_have_their_users() {
    let ns = Cluster::shared().namespace("named-all");
    let labelled = ns.deploy(&with(service("labelled"), json!({"metadata": {"labels": {"tier": "front"}}})));
    let guarded = ns.deploy(&with(service("guarded"), json!({"metadata": {"finalizers": ["example.com/wait"]}})));
    let scaler = ns.deploy(&hpa("old-api"));
    release::upgrade(&ns, &[service("charted")]).succeeds();
    let (daemon, _webhook) = reviewing(&ns, ns.daemon());
    let named = |event: &str, name: &str| daemon.wait_for_trail(event, name)["user"].clone();

    seen_by(&ns, "remover", &labelled).edit(json!({"metadata": {"labels": {"tier": null}}}));
    assert_eq!(named("detected", "labelled"), "remover");
    seen_by(&ns, "deleter", &guarded).delete();
    seen_by(&ns, "finalizer", &guarded).edit(json!({"metadata": {"finalizers": null}}));
    user(&ns, "deleter").kubectl(&["delete", "svc", "charted", "--wait=false"]).succeeds();
    user(&ns, "v1-client")
        .api()
        .object("autoscaling/v1", "HorizontalPodAutoscaler", &ns.name, scaler.name())
        .edit(max_replicas(50));
    user(&ns, "maker")
        .kubectl(&["create", "service", "nodeport", "by-hand", "--tcp=80", "--validate=false"])
        .succeeds();
    assert_eq!([named("undeclared", "by-hand"), named("exposed", "by-hand")], ["maker"; 2]);
    assert_eq!([named("detected", "charted"), named("detected", "old-api")], ["deleter", "v1-client"]);

    eventually("the record", || ns.baseline("svc-by-hand").try_get().is_some());
    for (name, args, event, subject) in [
        ("acceptor", &["accept", "svc/by-hand"][..], "accepted", "by-hand"),
        ("pauser", &["pause", "svc/labelled"], "paused", "labelled"),
        ("resumer", &["resume", "svc/labelled"], "resumed", "labelled"),
        ("lister", &["pause", "svc/charted"], "paused", "charted"),
        ("switcher", &["mode", &ns.name, "dry-run"], "mode-changed", &ns.name),
    ] {
        user(&ns, name).driftwarden(args).succeeds();
        assert_eq!(named(event, subject), name);
        eventually_eq(event, 1, || entries(ns.driftwarden(&["history", "--user", name])).len());
    }

    // A person's deletion is drift, although nothing says that the object must exist.
    assert_eq!([named("deleted", "guarded"), named("detected", "guarded")], ["deleter"; 2]);
    eventually_eq("the deletion", [json!(["deleted", "deleter"])], || {
        Vec::from_iter(
            entries(ns.driftwarden(&["history", "svc/guarded"])).iter().map(|it| json!([it["event"], it["user"]])),
        )
    });
}

#[test]
fn amid_conflicts_denials_and_dry_runs_no_write_goes_to_the_wrong_user() {
    const ROUNDS: u32 = 25;
    let ns = Cluster::shared().namespace("racing");
    let scaler = ns.create("kubectl-autoscale", &hpa("web"));
    let policy = json!({
        "matchConstraints": {
            "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": ns.name}},
            "resourceRules": [{"apiGroups": ["autoscaling"], "apiVersions": ["v2"], "resources": ["*"], "operations": ["UPDATE"]}],
        },
        "validations": [{"expression": "object.spec.maxReplicas < 9000"}],
    });
    for (kind, spec) in [
        ("ValidatingAdmissionPolicy", policy),
        ("ValidatingAdmissionPolicyBinding", json!({"policyName": ns.name, "validationActions": ["Deny"]})),
    ] {
        ns.cluster.api.apply("tests", &json!({"apiVersion": "admissionregistration.k8s.io/v1", "kind": kind, "metadata": {"name": ns.name}, "spec": spec}));
    }
    let dry_run = |user: &Api, bound| {
        user.request(
            "PATCH",
            &format!("{}?dryRun=All", scaler.path()),
            Some(("application/merge-patch+json", &max_replicas(bound))),
        )
    };
    eventually("the policy", || dry_run(&ns.cluster.api, 9000).is_err());
    let (daemon, _webhook) = reviewing(&ns, ns.daemon());

    // The last digit of each value says whose it is, and everyone tries the neighbour's as a dry run.
    let users = [0, 1, 2, 3].map(|number: u32| (number, user(&ns, &format!("user-{number}")).api()));
    let mut stored = BTreeMap::new();
    for round in 1..=ROUNDS {
        let writes = users.each_ref().map(|(number, api)| {
            let own = api.object_of(&scaler.get());
            let copy = with(own.get(), max_replicas(round * 10 + number));
            dry_run(api, round * 10 + (number + 1) % 4).unwrap();
            move || {
                own.try_patch(Patch::Merge, "kubectl-edit", &max_replicas(9000 + number)).unwrap_err();
                // A PUT fails on a conflict. A PATCH is tried, and reviewed, again.
                let answer = if round % 2 == 0 {
                    own.try_put("kubectl-edit", &copy)
                } else {
                    own.try_patch(Patch::Merge, "kubectl-edit", &json!({"spec": copy["spec"]}))
                };
                answer.ok().map(|_| (u64::from(round * 10 + number), json!(format!("user-{number}"))))
            }
        });
        std::thread::scope(|scope| {
            let threads = writes.map(|write| scope.spawn(write));
            stored.extend(threads.into_iter().filter_map(|thread| thread.join().unwrap()));
        });
    }
    assert!(stored.len() < 4 * ROUNDS as usize, "some writes have met a conflict");
    eventually_eq("the users", stored, || {
        let named = |line: &Value| (line["changes"][0]["actual"].as_u64().unwrap(), line["user"].clone());
        daemon.trail("changed", "web").iter().map(named).collect::<BTreeMap<_, _>>()
    });
}

#[test]
fn either_replica_names_the_user_and_warns_also_after_a_failover() {
    let ns = Cluster::shared().namespace("two-replicas");
    ns.set_mode("revert");
    let [first, second, third] = ["first", "second", "third"].map(|name| ns.deploy(&hpa(name)));
    let webhook = Webhook::new(&ns);
    let replica = |name: &str| {
        let leader = format!("leader = {{enabled = true, namespace = '{}'}}", ns.name);
        ns.daemon().config(&leader).config(&webhook.config).env("POD_NAME", name).start()
    };
    let leader = replica("leader");
    leader.wait_for_metric("leader", &[], 1.0);
    let standby = replica("standby");
    standby.wait_for_log("the standby", |line| line["message"] == "standing by");
    let edit = |scaler: &Object| {
        user(&ns, scaler.name())
            .kubectl(&["patch", "hpa", scaler.name(), "-p", &max_replicas(50).to_string()])
            .succeeds()
    };

    for (receiver, scaler) in [(&leader, &first), (&standby, &second)] {
        webhook.register(&address_of(receiver));
        edit(scaler).says(&["Warning: driftwarden will revert"]);
        assert_eq!(leader.wait_for_trail("reverted", scaler.name())["user"], scaler.name());
    }
    leader.terminate();
    standby.wait_for_metric("leader", &[], 1.0);
    edit(&third);
    assert_eq!(standby.wait_for_trail("reverted", "third")["user"], "third");
}
