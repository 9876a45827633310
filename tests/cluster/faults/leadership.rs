//! Replicas on one Lease, and instances that share out the namespaces.

use super::proxy::{Call, Fault, Proxy};
use super::scene::{Scene, Traffic, is_tampered, tamper};
use crate::support::{Daemon, DaemonBuilder, Object, Value, eventually, eventually_eq};

/// Long enough that a busy machine does not cost a healthy leader its Lease.
const ELECTION: &str = "[leader]\nenabled = true\nlease_duration = '5s'";

fn replica(scene: &Scene, proxy: &Proxy, name: &str) -> DaemonBuilder {
    scene.ns.daemon().kubeconfig(&proxy.kubeconfig).config(ELECTION).env("POD_NAME", name)
}

fn lease(scene: &Scene, name: &str) -> Object {
    scene.ns.object("coordination.k8s.io/v1", "Lease", name)
}

fn is_for_the_lease(call: &Call) -> bool {
    call.path.contains("/leases")
}

/// The leader is behind the scene's proxy, and the standby behind its own.
struct Pair {
    leader: Daemon,
    standby: Daemon,
    standby_proxy: Proxy,
}

impl Pair {
    fn start(scene: &Scene) -> Self {
        let leader = replica(scene, &scene.proxy, "first").start();
        leader.wait_for_metric("leader", &[], 1.0);
        let standby_proxy = Proxy::start(&scene.ns.cluster, &scene.ns.name);
        Self { leader, standby: replica(scene, &standby_proxy, "second").start(), standby_proxy }
    }

    fn sum(&self, name: &str, labels: &[(&str, &str)]) -> f64 {
        self.leader.metric(name, labels) + self.standby.metric(name, labels)
    }
}

#[test]
fn only_the_leader_writes_and_sums_count_nothing_twice() {
    let scene = Scene::new("replicas");
    let traffic = Traffic::prepare(&scene);
    let pair = Pair::start(&scene);
    traffic.send();
    traffic.assert_invariants(&pair.leader);

    // The canary is the fourth Service, the third drift and the second revert.
    let sums = [("leader", 1), ("objects", 4), ("drifted", 1), ("revert_held", 1), ("namespace_mode", 1)];
    let counts = [("drift_detected_total", 3), ("drift_resolved_total", 2), ("reverts_total", 2), ("ready", 2)];
    for (name, sum) in sums.into_iter().chain(counts) {
        eventually_eq(name, f64::from(sum), || pair.sum(name, &[]));
    }
    assert_eq!(pair.standby_proxy.calls(Call::is_write).len(), 0);
    assert_eq!(pair.standby.log().iter().filter(|line| line["event"].is_string()).count(), 0);
}

#[test]
fn a_warm_standby_takes_over_from_a_killed_leader() {
    let scene = Scene::new("failover");
    let traffic = Traffic::prepare(&scene);
    let pair = Pair::start(&scene);
    let paused = scene.ns.service("paused");
    tamper(&paused);
    scene.assert_held(&pair.leader, "paused", "paused");
    let drift = scene.ns.drift("svc-paused");
    let identity = || ["/spec/id", "/spec/since"].map(|pointer| drift.field(pointer));
    let before = identity();

    // Warm means that it needs no list to take over.
    pair.standby_proxy.inject(|call| call.lists("services").then_some(Fault::Status(500)));
    pair.leader.kill();
    traffic.send();
    traffic.assert_invariants(&pair.standby);
    assert_eq!(lease(&scene, "driftwarden").field("/spec/holderIdentity"), "second");
    assert_eq!(identity(), before);
    let detections = ["paused", "edited"].map(|name| pair.standby.trail("detected", name).len());
    assert_eq!(detections, [0, 1], "only what the first leader had not announced is news");
}

#[test]
fn a_leader_that_is_cut_off_steps_down_and_comes_back_as_a_standby() {
    let scene = Scene::new("partition");
    let traffic = Traffic::prepare(&scene);
    let pair = Pair::start(&scene);
    scene.proxy.inject(|_| Some(Fault::Delay));
    pair.standby.wait_for_metric("leader", &[], 1.0);
    assert_eq!(pair.leader.metric("leader", &[]), 0.0, "two leaders at once");
    traffic.send();
    traffic.assert_invariants(&pair.standby);

    scene.proxy.inject(|_| None);
    scene.proxy.wait_for("a look at the Lease", is_for_the_lease);
    traffic.assert_invariants(&pair.standby);
    assert_eq!(scene.proxy.calls(Call::is_write).len(), 0);
    assert_eq!([pair.sum("leader", &[]), pair.sum("drifted", &[])], [1.0, 1.0]);
}

#[test]
fn a_leader_that_cannot_renew_writes_nothing_although_it_still_sees() {
    let scene = Scene::new("no-renewal");
    let traffic = Traffic::prepare(&scene);
    let daemon = replica(&scene, &scene.proxy, "only").start();
    daemon.wait_for_metric("leader", &[], 1.0);
    scene.proxy.inject(|call| is_for_the_lease(call).then_some(Fault::Status(500)));
    daemon.wait_for_metric("leader", &[], 0.0);
    // Until it stepped down, it was free to store its baselines.
    let writes = || scene.proxy.calls(|call| call.is_write() && !is_for_the_lease(call)).len();
    let as_leader = writes();

    traffic.send();
    // Two more attempts at the Lease are many times the delay of a revert.
    let attempts = || scene.proxy.calls(is_for_the_lease).len();
    let so_far = attempts();
    eventually("two more attempts", || attempts() >= so_far + 2);
    assert!(is_tampered(&traffic.edited));
    assert_eq!(writes(), as_leader);
    assert!(daemon.metric("errors_total", &[("component", "lease")]) >= 2.0);

    scene.proxy.heal();
    traffic.assert_invariants(&daemon);
}

#[test]
fn a_leader_that_is_stopped_gives_up_the_lease() {
    let scene = Scene::new("resignation");
    let daemon = replica(&scene, &scene.proxy, "only").start();
    daemon.wait_for_metric("leader", &[], 1.0);
    assert!(daemon.terminate().success());
    assert_eq!(lease(&scene, "driftwarden").get()["spec"]["holderIdentity"], Value::Null);
}

#[test]
fn instances_with_disjoint_namespaces_each_lead_their_own() {
    let scenes = [Scene::new("shard"), Scene::new("shard")];
    let shards = scenes.each_ref().map(|scene| {
        let name = &scene.ns.name;
        let own_lease = format!("[leader]\nname = '{name}'\nnamespace = '{}'", scenes[0].ns.name);
        (Traffic::prepare(scene), replica(scene, &scene.proxy, name).config(&own_lease).start())
    });
    shards.iter().for_each(|(traffic, _)| traffic.send());
    for (scene, (traffic, daemon)) in scenes.iter().zip(&shards) {
        let name = scene.ns.name.as_str();
        traffic.assert_invariants(daemon);
        assert_eq!(lease(&scenes[0], name).field("/spec/holderIdentity"), name);
        assert_eq!(daemon.metrics().label_values("objects", &[], "namespace"), [name]);
        let is_for_the_status =
            |call: &Call| call.path.contains(&format!(".{name}")) || call.path.contains("/selfsubjectreviews");
        let is_abroad = |call: &Call| {
            !is_for_the_lease(call) && !is_for_the_status(call) && !call.path.contains(&format!("/namespaces/{name}/"))
        };
        assert_eq!(scene.proxy.calls(|call| call.is_write() && is_abroad(call)).len(), 0);
    }
}
