//! An hour of two clusters, played on a real API server. Every alert and every panel is held against it.

use super::recording::{Recording, Target};
use super::replay::{self, Firing};
use crate::faults::proxy::{Fault, Proxy};
use crate::support::{Cluster, Daemon, Namespace, Object, Value, json, of_type, service, with};

const TYPE: &str = "spec.type";
const UNREADY: &str = "spec.publishNotReadyAddresses";
const END: f64 = f64::INFINITY;

/// Each alert that fires, and from and until which minutes. No other may. Prod has no leader from 28 to 40.
const ALERTS: &[Firing] = &[
    Firing::object("PreexistingExposure", "shop/old", TYPE, &[(0.0, 30.0), (40.0, END)]),
    Firing::object("PreexistingExposure", "shop/relic", TYPE, &[(0.0, 30.0), (40.0, END)]),
    Firing::object("ServiceExposed", "shop/redis", TYPE, &[(7.0, END)]),
    Firing::object("ChangeReverted", "pay/web", TYPE, &[(8.0, 26.0), (67.0, END)]),
    Firing::object("ChangeReverted", "pay/web", UNREADY, &[(8.0, 25.0)]),
    Firing::object("ServiceExposed", "shop/side", TYPE, &[(13.0, 48.0)]),
    Firing::object("ObjectMissing", "shop/gone", "missing", &[(13.0, 30.0), (40.0, END)]),
    Firing::object("ReconcileGap", "shop/redis", TYPE, &[(16.0, 30.0), (40.0, END)]),
    Firing::object("ReconcileGap", "pay/held", UNREADY, &[(20.0, 30.0), (40.0, END)]),
    Firing::object("RevertHeld", "pay/held", UNREADY, &[(25.0, 30.0), (40.0, END)]),
    Firing::daemon("NoLeader", "prod", &[(33.0, 40.0)]),
    Firing::daemon("Absent", "stage", &[(55.0, END)]),
    Firing::object("DriftPersists", "shop/old", UNREADY, &[(62.0, END)]),
    Firing::object("DriftPersists", "shop/redis", TYPE, &[(66.0, END)]),
];

fn harmless(value: bool) -> Value {
    json!({"spec": {"publishNotReadyAddresses": value}})
}

/// A Service with a controller, whose part the test plays.
fn child(ns: &Namespace, name: &str) -> Object {
    let owner = ns.apply("tests", &json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}}));
    let uid = owner.field("/metadata/uid");
    let reference = json!({"apiVersion": "v1", "kind": "ConfigMap", "name": name, "uid": uid, "controller": true});
    let metadata = json!({"ownerReferences": [reference], "labels": {"app.kubernetes.io/name": name}});
    ns.create("operator", &with(service(name), json!({"metadata": metadata})))
}

fn expose_and_heal(daemon: &Daemon, child: &Object, times: usize) {
    let earlier = daemon.trail("resolved", child.name()).len();
    for _ in 0..times {
        child.edit(of_type("NodePort"));
        child.merge("operator", of_type("ClusterIP"));
    }
    daemon.wait_for_trail_count("resolved", child.name(), earlier + times);
}

fn wait_for_revert(daemon: &Daemon, count: usize) {
    ["reverted", "resolved"].into_iter().for_each(|event| daemon.wait_for_trail_count(event, "web", count));
}

/// Prod has two replicas, each behind a proxy of its own. Stage has one.
struct Fleet {
    prod: [Daemon; 2],
    proxies: [Proxy; 2],
    stage: Daemon,
}

impl Fleet {
    fn start(shop: &Namespace, pay: &Namespace, lab: &Namespace) -> Self {
        let proxies = [(); 2].map(|()| Proxy::start(&shop.cluster, &shop.name));
        let config = format!(
            "audit.heal_deadline = '2s'\nwatch.namespaces = ['{}', '{}']\nleader = {{enabled = true, lease_duration = '10s'}}",
            shop.name, pay.name
        );
        let builder = shop.daemon().config(&config).manifests(&shop.write_manifests("gone.yaml", &[service("gone")]));
        let replica = |name, proxy: &Proxy| builder.clone().kubeconfig(&proxy.kubeconfig).env("POD_NAME", name).start();
        let first = replica("a", &proxies[0]);
        first.wait_for_trail("undeclared", "relic");
        first.wait_for_trail("detected", "old");
        Self { prod: [first, replica("b", &proxies[1])], stage: lab.daemon().start(), proxies }
    }

    fn targets(&self) -> [Target<'_>; 3] {
        [("prod", "a", &self.prod[0]), ("prod", "b", &self.prod[1]), ("stage", "c", &self.stage)]
    }
}

fn play() -> Recording {
    let [shop, pay, lab] =
        ["shop", "pay", "lab"].map(|name| Cluster::shared().namespace_named(&format!("history-{name}")));
    let [old, brief, gone, spare] = ["old", "brief", "gone", "spare"].map(|name| shop.deploy(&service(name)));
    let [web, _] = ["web", "calm"].map(|name| pay.deploy(&service(name)));
    let (redis, held, mysql) = (child(&shop, "redis"), child(&pay, "held"), child(&lab, "mysql"));
    shop.apply("kustomize-controller", &service("api"));
    old.edit(of_type("NodePort"));
    shop.kubectl(&["expose", "svc", "old", "--name=relic", "--type=NodePort"]).succeeds();

    // Prometheus starts ten hours after the daemons, and must not take what they have counted for news.
    let (mut fleet, mut recording) = (Fleet::start(&shop, &pay, &lab), Recording::default());
    let leader = &fleet.prod[0];
    expose_and_heal(&fleet.stage, &mysql, 1);
    recording.date(-600.0, &fleet.targets());
    recording.scrape(0.0, &fleet.targets());

    // A harmless edit does not make an old exposure new, nor a short exposure old.
    expose_and_heal(&fleet.stage, &mysql, 2);
    [&old, &brief].into_iter().for_each(|object| _ = object.edit(harmless(true)));
    leader.wait_for_metric("drifted", &[], 3.0);
    recording.scrape(2.0, &fleet.targets());
    brief.edit(of_type("LoadBalancer"));
    leader.wait_for_trail("exposed", "brief");
    recording.scrape(4.0, &fleet.targets());
    brief.edit(with(of_type("ClusterIP"), harmless(false)));
    leader.wait_for_metric("drifted", &[], 2.0);
    recording.scrape(4.5, &fleet.targets());

    redis.edit(of_type("LoadBalancer"));
    leader.wait_for_trail("gap", "redis");
    recording.scrape(6.0, &fleet.targets());

    // One revert undoes the changes of two managers, and another follows within a minute.
    web.edit(of_type("NodePort"));
    web.merge("k9s", harmless(true));
    leader.wait_for_trail_count("detected", "web", 2);
    pay.set_mode("revert");
    wait_for_revert(leader, 1);
    recording.scrape(8.0, &fleet.targets());
    web.edit(of_type("NodePort"));
    wait_for_revert(leader, 2);
    recording.scrape(9.0, &fleet.targets());

    held.merge("script", harmless(true));
    pay.driftwarden(&["pause", "svc/calm", "--for", "2h", "--reason", "load test"]).succeeds();
    [("gap", "held"), ("held", "held"), ("paused", "calm")]
        .into_iter()
        .for_each(|(event, name)| _ = leader.wait_for_trail(event, name));
    recording.scrape(10.0, &fleet.targets());

    shop.kubectl(&["expose", "svc", "redis", "--name=side", "--type=LoadBalancer"]).succeeds();
    shop.apply("kustomize-controller", &with(service("api"), of_type("NodePort")));
    [&gone, &spare].into_iter().for_each(Object::delete);
    for (event, name) in [("exposed", "side"), ("exposed", "api"), ("detected", "gone"), ("deleted", "spare")] {
        leader.wait_for_trail(event, name);
    }
    recording.scrape(12.0, &fleet.targets());

    // After a restart at the same address, the counter is where it was before.
    fleet.stage.restart();
    expose_and_heal(&fleet.stage, &mysql, 3);
    recording.scrape(14.0, &fleet.targets());

    fleet.proxies.iter().for_each(|proxy| proxy.inject(|_| Some(Fault::Status(503))));
    for replica in &fleet.prod {
        ["leader", "watch_up"].into_iter().for_each(|metric| replica.wait_for_metric(metric, &[], 0.0));
    }
    recording.scrape(28.0, &fleet.targets());
    for (proxy, replica) in fleet.proxies.iter().zip(&fleet.prod) {
        proxy.heal();
        replica.wait_until_ready();
        fleet.prod[0].wait_for_metric("leader", &[], 1.0);
    }
    fleet.prod[0].wait_for_hold("held", "not-an-editor");
    recording.scrape(40.0, &fleet.targets());

    let [_, successor, stage] = fleet.targets();
    let leader = &fleet.prod[1];
    fleet.prod[0].terminate();
    leader.wait_for_hold("held", "not-an-editor");
    recording.scrape(44.0, &[successor, stage]);
    shop.driftwarden(&["accept", "svc/side"]).succeeds();
    leader.wait_for_trail("accepted", "side");
    recording.scrape(46.0, &[successor, stage]);
    fleet.stage.kill();
    recording.scrape(50.0, &[successor]);

    // This one comes after the last whole step of every graph of bars.
    web.edit(of_type("NodePort"));
    wait_for_revert(leader, 1);
    recording.scrape(67.0, &[successor]);
    recording
}

#[test]
fn every_alert_fires_exactly_when_it_should_and_every_panel_shows_what_happened() {
    let recording = play();
    replay::assert_alerts(&recording, ALERTS);
    replay::assert_panels(&recording, ALERTS, include_str!("panels.yaml"));
}
