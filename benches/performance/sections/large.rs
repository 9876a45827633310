//! Objects with very many fields.

use std::time::Duration;

use crate::fleet::Fleets;
use crate::machine;
use crate::report::{Figure, Table, Target, progress};
use crate::support::{Cluster, Daemon, Namespace, Object, Value, eventually, json, service, with};

const REVERTED: &str = r#""event":"reverted""#;
const SIZES: [usize; 2] = [1000, 4000];
/// A bare removal from a baseline names no editor, and so is held instead of reverted.
const REMOVAL: &str = "all ports but one removed";

/// A merge patch for a Service with so many entries.
type Shape = fn(usize) -> Value;
type Deploy = fn(&Namespace, &Value) -> Object;

fn ports(count: usize, name: &str, offset: usize) -> Value {
    let port = |number| json!({"name": format!("{name}{number}"), "port": number, "targetPort": number + offset});
    json!({"spec": {"ports": Vec::from_iter((1..=count).map(port))}})
}

fn keys(count: usize, value: &str) -> Value {
    Value::Object((0..count).map(|key| (format!("k{key}"), value.into())).collect())
}

/// What is deployed, and the edit.
const EDITS: [(&str, Shape, Shape); 6] = [
    (REMOVAL, |size| ports(size, "p", 0), |_| ports(1, "p", 0)),
    ("ports added", |_| ports(1, "p", 0), |size| ports(size, "p", 0)),
    ("every target port changed", |size| ports(size, "p", 0), |size| ports(size, "p", 1)),
    ("every port renamed", |size| ports(size, "p", 0), |size| ports(size, "q", 0)),
    (
        "every label changed",
        |size| json!({"metadata": {"labels": keys(size, "a")}}),
        |size| json!({"metadata": {"labels": keys(size, "b")}}),
    ),
    (
        "every selector key changed",
        |size| json!({"spec": {"selector": keys(size, "a")}}),
        |size| json!({"spec": {"selector": keys(size, "b")}}),
    ),
];

const DEPLOYS: [Deploy; 3] =
    [|ns, it| ns.create("kapp", it), |ns, it| ns.apply("kustomize-controller", it), |ns, it| ns.deploy(it)];

pub fn run(fleets: &Fleets<'_>) -> Table {
    let (cluster, mut table) = (Cluster::private(&[]), Table::default());
    let start = |ns: &Namespace| ns.daemon().binary(&fleets.settings.binary).config("revert.delay = '0s'").start();
    for (name, deployed, edit) in EDITS {
        let ends: &[&str] = if name == REMOVAL { &[REVERTED, "not-an-editor"] } else { &[REVERTED] };
        let [small, large] = SIZES.map(|size| {
            let times = DEPLOYS.map(|deploy| {
                let ns = cluster.namespace("large");
                ns.set_mode("revert");
                let web = deploy(&ns, &with(service("web"), deployed(size)));
                cost(&start(&ns), &web, edit(size), ends)
            });
            progress(format!("large: {size}, {name}: {times:.0?}"));
            times.into_iter().max().unwrap_or_default()
        });
        table
            .row(format!("Processor time for {} entries, {name}", SIZES[0]), small)
            .target(Target::AtMost(Figure::Seconds(0.5)));
        table.row(format!("The same for {}", SIZES[1]), large).beside(SIZES[0], small).target(Target::Times(6.0));
    }
    table.note("Each time is all that the daemon spends on an edit, its revert and the hand-back, and is the worst of three ways to deploy.");
    table
}

/// The daemon's processor time from an edit until its log has one of `ends` and its records are written.
fn cost(daemon: &Daemon, web: &Object, edit: Value, ends: &[&str]) -> Duration {
    daemon.wait_for_metric("records_pending", &[], 0.0);
    let before = machine::cpu_time(daemon.pid());
    web.edit(edit);
    eventually("the revert", || ends.iter().any(|end| daemon.log_text().contains(end)));
    daemon.wait_for_metric("records_pending", &[], 0.0);
    machine::cpu_time(daemon.pid()) - before
}
