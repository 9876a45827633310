//! Peak memory with many drifted objects that have very large annotations.

use crate::fleet::{Fleets, concurrently};
use crate::machine;
use crate::report::{Figure, Table, Target};
use crate::support::fixtures::headless;
use crate::support::{Cluster, json};

const SERVICES: usize = 400;

pub fn run(fleets: &Fleets<'_>) -> Table {
    let (cluster, mut table) = (Cluster::private(&[]), Table::default());
    for (name, writer, is_edited) in [
        ("the author's", "kapp", false),
        ("the author's and edited", "kapp", true),
        ("not audited", "inventory", false),
    ] {
        let ns = cluster.namespace("heavy");
        let web = |index| ns.service(&format!("web-{index}"));
        let notes = || json!({"metadata": {"annotations": {"notes": String::from_iter((0..200_000).map(|_| fastrand::alphanumeric()))}}});
        concurrently(SERVICES, |index| {
            ns.create("kapp", &headless(web(index).name())).merge(writer, notes());
        });
        let daemon = ns.daemon().binary(&fleets.settings.binary).config("revert.delay = '0s'").start();
        concurrently(SERVICES, |index| {
            web(index).edit(if is_edited { notes() } else { json!({"spec": {"publishNotReadyAddresses": true}}) });
        });
        daemon.wait_for_metric("drifted", &[], SERVICES as f64);
        daemon.wait_for_metric("records_pending", &[], 0.0);
        let measure =
            format!("Peak memory with {SERVICES} drifted Services, each with 200 KB of annotation that is {name}");
        table.row(measure, machine::memory(daemon.pid(), "VmHWM")).target(Target::AtMost(Figure::Mebibytes(200.0)));
        table.row(
            "One of their Baselines",
            Figure::Megabytes(ns.baseline("svc-web-0").get().to_string().len() as f64 / 1e6),
        );
    }
    table
}
