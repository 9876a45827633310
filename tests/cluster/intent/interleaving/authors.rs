//! The authors of the seeded run, each as a source of small steps.

use std::cell::Cell;
use std::rc::Rc;

use fastrand::Rng;

use crate::intent::helm::Release;
use crate::intent::operators::*;
use crate::support::*;

/// The Services with no owner or release to explain a removal. One by update leaves no trace, and nor does one by
/// apply within a second of the apply before it.
pub const UNTRACEABLE: [&str; 2] = ["scripted", "synced"];

pub struct Author<'a> {
    /// A Service of this author's that always exists.
    pub service: Object,
    /// Makes some legitimate changes, and counts them.
    pub step: Box<dyn FnMut(&mut Rng) -> usize + 'a>,
    /// Brings the objects up to date with their owner.
    pub finish: Box<dyn FnMut() + 'a>,
}

/// What somebody wants of a workload.
#[derive(Clone, Copy)]
struct Wish {
    service_type: &'static str,
    port: u16,
    metrics: bool,
    replicas: u32,
}

impl Wish {
    /// Changes one thing, so that pure removals are common.
    fn vary(mut self, rng: &mut Rng) -> Self {
        match rng.u8(..4) {
            0 => self.service_type = rng.choice(["ClusterIP", "NodePort", "LoadBalancer"]).unwrap(),
            1 => self.port = rng.u16(80..90),
            2 => self.metrics = !self.metrics,
            _ => self.replicas = rng.u32(0..4),
        }
        self
    }

    fn ports(self) -> Vec<Value> {
        let metrics = self.metrics.then_some(("metrics", 9090));
        [("http", self.port)]
            .into_iter()
            .chain(metrics)
            .map(|(name, port)| json!({"name": name, "port": port}))
            .collect()
    }

    fn service(self, name: &str) -> Value {
        with(service(name), json!({"spec": {"type": self.service_type, "ports": self.ports()}}))
    }

    fn hpa(self, name: &str) -> Value {
        with(hpa(name), max_replicas(self.replicas + 2))
    }
}

const FIRST: Wish = Wish { service_type: "ClusterIP", port: 80, metrics: true, replicas: 2 };

/// Creates the object, or replaces it with one that is newly built, as many operators do.
fn put(ns: &Namespace, manager: &str, manifest: &Value) {
    let manifest = ns.place(manifest);
    let object = ns.cluster.api.object_of(&manifest);
    match object.try_get() {
        Some(_) => _ = object.update(manager, |live| live["spec"] = manifest["spec"].clone()),
        None => _ = ns.create(manager, &manifest),
    }
}

/// An owner that is edited in some steps, and an operator that catches up with it in others.
fn operator<'a>(
    ns: &'a Namespace,
    (api_version, kind, name): (&'a str, &'a str, &'a str),
    spec: impl Fn(Wish) -> Value + 'a,
    reconcile: impl Fn(&Object, Wish) + 'a,
) -> Author<'a> {
    let declare = move |wish| {
        ns.apply(
            "tests",
            &json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": name}, "spec": spec(wish)}),
        )
    };
    let (owner, wish) = (declare(FIRST), Rc::new(Cell::new(FIRST)));
    let current = Rc::clone(&wish);
    let catch_up = Rc::new(move || reconcile(&owner, current.get()));
    catch_up();
    let finish = Rc::clone(&catch_up);
    let mut is_behind = false;
    let step = move |rng: &mut Rng| {
        is_behind = !is_behind || rng.u8(..4) == 0;
        if is_behind {
            wish.set(wish.get().vary(rng));
            declare(wish.get());
        } else {
            catch_up();
        }
        1
    };
    Author { service: ns.service(name), step: Box::new(step), finish: Box::new(move || finish()) }
}

/// An author with no owner. `write` counts its changes.
fn deployer<'a>(ns: &Namespace, name: &str, mut write: impl FnMut(Wish, &mut Rng) -> usize + 'a) -> Author<'a> {
    let mut wish = FIRST;
    let step = move |rng: &mut Rng| {
        wish = wish.vary(rng);
        write(wish, rng)
    };
    Author { service: ns.service(name), step: Box::new(step), finish: Box::new(|| {}) }
}

fn widgets<'a>(ns: &'a Namespace, name: &'a str, write: fn(&Namespace, &str, &Value)) -> Author<'a> {
    let spec = |wish: Wish| json!({"type": wish.service_type, "ports": wish.ports(), "replicas": wish.replicas});
    operator(ns, ("example.com/v1", "Widget", name), spec, move |owner, wish| {
        write(ns, WIDGETS, &owned_by(owner, wish.service(name)));
        match wish.replicas {
            0 => remove(&ns.hpa(name)),
            _ => write(ns, WIDGETS, &owned_by(owner, wish.hpa(name))),
        }
    })
}

fn remove(object: &Object) {
    if object.try_get().is_some() {
        object.delete();
    }
}

/// A profile's children by PUT, with one Service for each node.
fn nifikop(ns: &Namespace) -> Author<'_> {
    let spec = |wish: Wish| {
        let listener = |port: &Value| json!({"name": port["name"], "containerPort": port["port"]});
        json!({
            "service": {"serviceTemplate": "%s"},
            "listenersConfig": {"internalListeners": wish.ports().iter().map(listener).collect::<Value>()},
            "nodes": (0..wish.replicas).map(|id| json!({"id": id})).collect::<Value>(),
        })
    };
    operator(ns, ("nifi.konpyutaika.com/v1", "NifiCluster", "flow"), spec, move |owner, wish| {
        let write = |name: &str, node: Option<String>| {
            let selector = json!({"app": "nifi", "nifi_cr": "flow", "nodeId": node});
            let child = with(service(name), json!({"spec": {"selector": selector, "ports": wish.ports()}}));
            put(ns, "manager", &owned_by(owner, child));
        };
        for id in 0..4 {
            let name = format!("flow-{id}-node");
            if id < wish.replicas { write(&name, Some(id.to_string())) } else { remove(&ns.service(&name)) }
        }
        write("flow", None);
    })
}

/// A profile's child by apply, which moves between classes.
fn stackable(ns: &Namespace) -> Author<'_> {
    const API: &str = "listeners.stackable.tech/v1alpha1";
    let class = |service_type: &str| format!("plain-{}", service_type.to_lowercase());
    for service_type in ["ClusterIP", "NodePort", "LoadBalancer"] {
        let head = json!({"apiVersion": API, "kind": "ListenerClass", "metadata": {"name": class(service_type)}});
        ns.cluster.api.apply("tests", &with(head, json!({"spec": {"serviceType": service_type}})));
    }
    let spec = move |wish: Wish| json!({"className": class(wish.service_type), "ports": wish.ports()});
    operator(ns, (API, "Listener", "broker"), spec, move |owner, wish| {
        let mount =
            format!("listener.stackable.tech/mnt.{}", owner.field("/metadata/uid").as_str().unwrap().replace('-', ""));
        let spec = json!({"spec": {"publishNotReadyAddresses": true, "selector": {"app": null, mount: "broker"}}});
        ns.apply(STACKABLE, &owned_by(owner, with(wish.service("broker"), spec)));
    })
}

fn helm(release: Release<'_>) -> Author<'_> {
    // Two revisions, so that there is always one to roll back to.
    release.deploy("metrics=false");
    release.deploy("metrics=true");
    deployer(release.ns, release.name, move |wish, rng| {
        let Wish { service_type, port, metrics, replicas } = wish;
        // Helm is slow, so it sits most turns out.
        match rng.u8(..24) {
            0 => release.run("rollback"),
            1 | 2 => release
                .deploy(&format!("type={service_type},port={port},metrics={metrics},maxReplicas={}", replicas * 2)),
            _ => return 0,
        }
        1
    })
}

pub fn all(ns: &Namespace) -> Vec<Author<'_>> {
    let sync = |wish: Wish| {
        ns.apply("argocd-controller", &wish.service("synced"));
        ns.apply("argocd-controller", &wish.hpa("synced"));
        1
    };
    let script = |wish: Wish| {
        let label = json!({"metadata": {"labels": {"app.kubernetes.io/managed-by": "script"}}});
        put(ns, "script", &with(wish.service("scripted"), label));
        1
    };
    sync(FIRST);
    script(FIRST);
    vec![
        widgets(ns, "updated", put),
        widgets(ns, "applied", |ns, manager, manifest| _ = ns.apply(manager, manifest)),
        nifikop(ns),
        stackable(ns),
        deployer(ns, "synced", move |wish, _| sync(wish)),
        deployer(ns, "scripted", move |wish, _| script(wish)),
        helm(Release { ns, major: 3, name: "three" }),
        helm(Release { ns, major: 4, name: "four" }),
    ]
}
