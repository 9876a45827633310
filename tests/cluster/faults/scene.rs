//! A namespace in `revert` mode, and the invariants that no fault may break in it.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use super::proxy::Proxy;
use crate::support::{
    Cluster, Daemon, DaemonBuilder, Namespace, Object, Value, eventually_eq, eventually_ok, json, of_type, service,
    with,
};

pub const MANIFESTS: &str = "manifests.yaml";
/// Several times what a debug build needs for the flood, and far less than a queue without a bound would take.
const MAX_RESIDENT_BYTES: f64 = 256e6;

/// What the test has said about a Service.
enum Expectation {
    /// It ends with this spec, addresses included, unless it is reported. `uid` is absent if the test deletes it.
    Restored { spec: Value, uid: Option<Value> },
    /// It was changed on purpose, to this version or to nothing, and nobody writes to it again.
    Untouched { version: Value },
}

pub struct Scene {
    pub ns: Namespace,
    pub proxy: Proxy,
    canary: Object,
    expectations: RefCell<BTreeMap<String, Expectation>>,
}

impl Scene {
    pub fn new(prefix: &str) -> Self {
        Self::on(&Cluster::shared(), prefix)
    }

    pub fn on(cluster: &Cluster, prefix: &str) -> Self {
        let ns = cluster.namespace(prefix);
        ns.set_mode("revert");
        let (proxy, canary) = (Proxy::start(cluster, &ns.name), ns.deploy(&service("canary")));
        Self { ns, proxy, canary, expectations: RefCell::default() }
    }

    /// A daemon for this namespace, behind the proxy.
    pub fn daemon(&self) -> DaemonBuilder {
        self.ns.daemon().kubeconfig(&self.proxy.kubeconfig)
    }

    /// The same with manifests. They are named in its config, so that `explain` reads them too.
    pub fn daemon_with(&self, manifests: &[Value]) -> DaemonBuilder {
        self.daemon().config(&format!("intent.manifests = [{:?}]", self.declare(manifests)))
    }

    /// Replaces the manifests, as git-sync does.
    pub fn declare(&self, manifests: &[Value]) -> PathBuf {
        self.ns.write_manifests(MANIFESTS, manifests)
    }

    /// Deploys a Service with an address and a node port to lose.
    pub fn deploy(&self, name: &str) -> Object {
        self.protect(self.ns.deploy(&node_port(name)))
    }

    /// Takes a Service's present spec as the one that it has to end with.
    pub fn protect(&self, object: Object) -> Object {
        self.expect_restored(object.get());
        object
    }

    /// The same for every Service there is.
    pub fn protect_all(&self) {
        self.services().into_values().for_each(|live| self.expect_restored(live));
    }

    fn expect_restored(&self, mut live: Value) {
        let (spec, uid) = (live["spec"].take(), Some(live["metadata"]["uid"].take()));
        self.expectations.borrow_mut().insert(text(&live["metadata"]["name"]), Expectation::Restored { spec, uid });
    }

    /// Deletes a protected Service, which may then come back as a new object.
    pub fn delete(&self, object: &Object) {
        if let Some(Expectation::Restored { uid, .. }) = self.expectations.borrow_mut().get_mut(object.name()) {
            *uid = None;
        }
        object.delete();
    }

    /// Says that what has just been done to a Service, its deletion too, is legitimate and must stay.
    pub fn approve(&self, name: &str) {
        let version = self.ns.service(name).field("/metadata/resourceVersion");
        self.expectations.borrow_mut().insert(name.to_owned(), Expectation::Untouched { version });
    }

    /// Reverts go in the order they fall due, so after this the daemon has had its chance at all earlier drift.
    #[track_caller]
    pub fn wait_for_canary(&self) {
        tamper(&self.canary);
        wait_until_restored(&self.canary);
    }

    /// The metrics, the Drift object and `explain` all give this reason for not reverting a Service.
    #[track_caller]
    pub fn assert_held(&self, daemon: &Daemon, name: &str, reason: &str) {
        daemon.wait_for_hold(name, reason);
        let drift = self.ns.drift(&format!("svc-{name}"));
        eventually_eq(&format!("the hold in the Drift of {name}"), reason, || drift.field("/spec/hold"));
        let explain = self.ns.driftwarden(&["explain", &format!("svc/{name}"), "--config"]).arg(daemon.config_file());
        explain.succeeds().says(&[&format!("({reason}): ")]);
        assert!(drift.field("/spec/holdMessage").as_str().is_some_and(|advice| !advice.is_empty()));
    }

    /// Once the daemon has caught up: exactly the drift named in `lasting` is left and is reported, no legitimate
    /// change was undone, nothing was deleted, no allocated address changed, and queues and memory are bounded.
    #[track_caller]
    pub fn assert_invariants(&self, daemon: &Daemon, lasting: &[&str]) {
        daemon.wait_until_ready();
        self.wait_for_canary();
        let lasting: BTreeSet<_> = lasting.iter().map(ToString::to_string).collect();
        eventually_ok("only the lasting drift to be left, and to be reported", || {
            let in_metrics = daemon.metrics().label_values("drifted", &[("namespace", &self.ns.name)], "name");
            let drifts = self.ns.cluster.api.list("driftwarden.io/v1alpha1", "Drift", &self.ns.name);
            let in_drifts = drifts.iter().map(|drift| text(&drift["spec"]["target"]["name"])).collect();
            let approved = lasting.iter().filter(|name| self.is_approved(name)).cloned();
            let left = self.unrestored().into_iter().chain(approved).collect();
            let views = [("live", left), ("metrics", BTreeSet::from_iter(in_metrics)), ("Drifts", in_drifts)];
            let wrong = views.into_iter().find(|(_, names)| *names != lasting);
            wrong.map_or(Ok(()), |(view, names)| Err(format!("{view}: {names:?}, not {lasting:?}")))
        });
        for queue in ["reverts_waiting", "records_pending"] {
            daemon.wait_for_metric(queue, &[], 0.0);
        }
        assert_memory_is_bounded(daemon);
        self.assert_no_harm();
    }

    /// The invariants that hold at every moment, also in the middle of a fault.
    #[track_caller]
    pub fn assert_no_harm(&self) {
        let services = self.services();
        for (name, expectation) in self.expectations.borrow().iter() {
            let live = services.get(name).unwrap_or(&Value::Null);
            match expectation {
                Expectation::Untouched { version } => {
                    assert_eq!(&live["metadata"]["resourceVersion"], version, "{name} was written to: {live}");
                }
                Expectation::Restored { spec, uid: Some(uid) } => {
                    assert_eq!(&live["metadata"]["uid"], uid, "{name} was deleted");
                    assert_eq!(addresses(&live["spec"]), addresses(spec), "the addresses of {name}");
                }
                Expectation::Restored { uid: None, .. } => {}
            }
        }
    }

    fn is_approved(&self, name: &str) -> bool {
        matches!(self.expectations.borrow().get(name), Some(Expectation::Untouched { .. }))
    }

    fn unrestored(&self) -> Vec<String> {
        let (services, expectations) = (self.services(), self.expectations.borrow());
        let differs = |(name, expectation): &(&String, &Expectation)| match expectation {
            Expectation::Restored { spec, .. } => services.get(*name).is_none_or(|live| live["spec"] != *spec),
            Expectation::Untouched { .. } => false,
        };
        expectations.iter().filter(differs).map(|(name, _)| name.clone()).collect()
    }

    fn services(&self) -> BTreeMap<String, Value> {
        let services = self.ns.cluster.api.list("v1", "Service", &self.ns.name);
        services.into_iter().map(|live| (text(&live["metadata"]["name"]), live)).collect()
    }
}

/// What any fault is tried against: an edit to revert, a deploy to leave alone, and an edit that has to last.
pub struct Traffic<'a> {
    scene: &'a Scene,
    pub edited: Object,
    paused: Object,
}

impl<'a> Traffic<'a> {
    pub fn prepare(scene: &'a Scene) -> Self {
        let [edited, paused, _] = ["edited", "paused", "shipped"].map(|name| scene.deploy(name));
        let pause = json!({"metadata": {"annotations": {"driftwarden.io/pause-until": "2999-01-01T00:00:00Z"}}});
        paused.merge("kubectl-annotate", pause);
        Self { scene, edited, paused }
    }

    pub fn send(&self) {
        tamper(&self.edited);
        tamper(&self.paused);
        self.scene.ns.kubectl_apply(&with(node_port("shipped"), tampering())).succeeds();
        self.scene.approve("shipped");
    }

    #[track_caller]
    pub fn assert_invariants(&self, daemon: &Daemon) {
        self.scene.assert_invariants(daemon, &["paused"]);
    }
}

pub fn node_port(name: &str) -> Value {
    with(service(name), of_type("NodePort"))
}

/// A change to one field, which allocates and frees nothing.
pub fn tampering() -> Value {
    json!({"spec": {"publishNotReadyAddresses": true}})
}

#[track_caller]
pub fn tamper(service: &Object) {
    service.edit(tampering());
}

#[track_caller]
pub fn is_tampered(service: &Object) -> bool {
    service.get()["spec"]["publishNotReadyAddresses"] == true
}

#[track_caller]
pub fn wait_until_restored(service: &Object) {
    eventually_eq(&format!("the revert of {}", service.name()), false, || is_tampered(service));
}

#[track_caller]
pub fn assert_memory_is_bounded(daemon: &Daemon) {
    // The process collector exists on Linux alone.
    let resident = daemon.metric("process_resident_memory_bytes", &[]);
    assert!(resident < MAX_RESIDENT_BYTES && (resident > 0.0 || !cfg!(target_os = "linux")), "{resident} bytes");
}

fn addresses(spec: &Value) -> (&Value, Vec<&Value>) {
    (&spec["clusterIPs"], spec["ports"].as_array().into_iter().flatten().map(|port| &port["nodePort"]).collect())
}

fn text(value: &Value) -> String {
    value.as_str().expect("a string").to_owned()
}
