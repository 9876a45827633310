//! `check -f` beside `kubectl diff --server-side`.

use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use crate::fleet::{Fleet, Fleets, objects};
use crate::report::{Row, Table, Target, median, progress};
use crate::source::Source;
use crate::support::command::isolated;
use crate::support::{Value, tool};

pub fn run(fleets: &Fleets<'_>) -> Table {
    let (fleet, mut table) = (fleets.of(Source::Manifest), Table::default());
    let files = Files { folder: &fleet.manifests(1)[0], objects: fleet.shape.objects(), manager: objects::KUBECTL };
    measure(&mut table, fleet, &files, &[]).target(Target::TimesFaster(100.0));
    table
}

pub struct Files<'a> {
    pub folder: &'a Path,
    pub objects: usize,
    /// The field manager that has deployed them.
    pub manager: &'a str,
}

pub fn measure<'t>(table: &'t mut Table, fleet: &Fleet<'_>, files: &Files<'_>, flags: &[&str]) -> &'t mut Row {
    let (&Files { folder, objects, manager }, kubeconfig) = (files, fleet.cluster.kubeconfig());
    let check = || {
        let mut command = isolated(&fleet.settings.binary);
        command.env("KUBECONFIG", &kubeconfig).args(["check", "-f"]).arg(folder).args(flags);
        command
    };
    let report: Value = serde_json::from_slice(&timed(check().args(["-o", "json"])).1).expect("a report in JSON");
    assert_eq!(report["coverage"]["by_source"]["manifest"], objects, "objects that `check` judged");
    let ours: Vec<_> = (0..fleet.settings.runs(5)).map(|_| timed(&mut check()).0).collect();

    progress(format!("`check -f` takes {:.2?}; running kubectl diff", median(&ours)));
    let mut diff = isolated(tool("kubectl"));
    diff.env("KUBECONFIG", &kubeconfig).env("HOME", fleet.cluster.folder()).env_remove("KUBECTL_EXTERNAL_DIFF");
    diff.args(["diff", "--server-side", "--field-manager", manager, "--recursive", "-f"]).arg(folder);
    // It cannot tell that an applied list with defaults in it is the same as one that Helm has created.
    diff.args((manager == objects::HELM).then_some("--force-conflicts"));
    table
        .row(format!("`check -f` over {objects} objects, median of {}", ours.len()), median(&ours))
        .beside("`kubectl diff --server-side`", timed(&mut diff).0)
}

/// The time and output of a command that must exit with 0.
pub fn timed(command: &mut Command) -> (Duration, Vec<u8>) {
    let started = Instant::now();
    let output = command.output().expect("run the command");
    let elapsed = started.elapsed();
    let said = || String::from_utf8_lossy(&[&output.stderr[..], &output.stdout].concat()).into_owned();
    assert!(output.status.success(), "{command:?}: {}: {:.2000}", output.status, said());
    (elapsed, output.stdout)
}
