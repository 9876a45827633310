//! An operator with one child, which restores each field at once, only when the owner changes, or never.

use std::sync::mpsc;
use std::thread::JoinHandle;
use std::time::Duration;

use futures::StreamExt;
use kube::core::{ApiResource, DynamicObject, GroupVersion};
use kube::runtime::watcher;

use crate::intent::operators::WIDGETS;
use crate::support::api::runtime;
use crate::support::*;

#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub enum Heals {
    AtOnce,
    OnReconcile,
    Never,
}

impl Heals {
    pub const ALL: [Self; 3] = [Self::AtOnce, Self::OnReconcile, Self::Never];

    pub fn result(self) -> &'static str {
        ["healed", "on-reconcile", "never"][self as usize]
    }
}

/// It stops when it is dropped.
pub struct StandIn {
    watches: [tokio::task::JoinHandle<()>; 2],
    reconciler: Option<JoinHandle<()>>,
}

impl StandIn {
    /// `fields` are JSON pointers. The child is wanted as it is now, but for its node ports.
    pub fn start(ns: &Namespace, owner: &Object, child: &Object, fields: Vec<(String, Heals)>) -> Self {
        let mut wanted = child.get();
        let ports = wanted.pointer_mut("/spec/ports").and_then(Value::as_array_mut).into_iter().flatten();
        ports.for_each(|port| _ = port.as_object_mut().unwrap().remove("nodePort"));
        let (sender, events) = mpsc::channel();
        let watches = [watch(ns, child, Heals::AtOnce, sender.clone()), watch(ns, owner, Heals::OnReconcile, sender)];
        let child = child.clone();
        let reconciler = std::thread::spawn(move || {
            for occasion in events {
                let due = fields.iter().filter(|(_, heals)| *heals <= occasion);
                due.for_each(|(pointer, _)| restore(&child, pointer, wanted.pointer(pointer)));
            }
        });
        Self { watches, reconciler: Some(reconciler) }
    }
}

impl Drop for StandIn {
    fn drop(&mut self) {
        self.watches.iter().for_each(tokio::task::JoinHandle::abort);
        _ = self.reconciler.take().map(JoinHandle::join);
    }
}

/// Sends `occasion` for each later version of the object. It returns once it has listed the present one.
fn watch(ns: &Namespace, object: &Object, occasion: Heals, sender: mpsc::Sender<Heals>) -> tokio::task::JoinHandle<()> {
    let found = object.get();
    let version: GroupVersion = found["apiVersion"].as_str().unwrap().parse().unwrap();
    let resource = ApiResource::from_gvk(&version.with_kind(found["kind"].as_str().unwrap()));
    let objects = kube::Api::<DynamicObject>::namespaced_with(ns.cluster.api.client(), &ns.name, &resource);
    let config = watcher::Config::default().fields(&format!("metadata.name={}", object.name()));
    let (listed, is_listed) = mpsc::channel();
    let task = runtime().spawn(watcher(objects, config).for_each(move |event| {
        match event {
            Ok(watcher::Event::InitDone) => _ = listed.send(()),
            Ok(watcher::Event::Apply(_)) => _ = sender.send(occasion),
            _ => {}
        }
        std::future::ready(())
    }));
    is_listed.recv_timeout(Duration::from_secs(90)).expect("the first list");
    task
}

/// The server refuses some values while another field is edited, and a real operator would carry on too.
fn restore(child: &Object, pointer: &str, wanted: Option<&Value>) {
    let (parent, name) = pointer.rsplit_once('/').unwrap();
    while let Some(mut live) = child.try_get().filter(|live| live.pointer(pointer) != wanted) {
        let members = live.pointer_mut(parent).and_then(Value::as_object_mut).unwrap();
        match wanted {
            Some(value) => members.insert(name.to_owned(), value.clone()),
            None => members.remove(name),
        };
        if !matches!(child.try_put(WIDGETS, &live), Err(Refusal { code: 409, .. })) {
            return;
        }
    }
}
