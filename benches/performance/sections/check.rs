//! `check -f` beside `kubectl diff --server-side`.

use std::process::Command;
use std::time::{Duration, Instant};

use crate::fleet::{Fleets, objects};
use crate::report::{Table, Target, median, progress};
use crate::source::Source;
use crate::support::command::isolated;
use crate::support::{Value, tool};

pub fn run(fleets: &Fleets<'_>) -> Table {
    let (fleet, count) = (fleets.of(Source::Manifest), fleets.settings.objects());
    let (folder, kubeconfig) = (&fleet.manifests(1)[0], fleet.cluster.kubeconfig());
    let check = || {
        let mut command = isolated(&fleets.settings.binary);
        command.env("KUBECONFIG", &kubeconfig).args(["check", "-f"]).arg(folder);
        command
    };
    let report: Value = serde_json::from_slice(&timed(check().args(["-o", "json"])).1).expect("a report in JSON");
    assert_eq!(report["coverage"]["by_source"]["manifest"], count, "objects that `check` judged");
    let ours: Vec<_> = (0..fleets.settings.runs(5)).map(|_| timed(&mut check()).0).collect();

    progress("check: running kubectl diff");
    let mut diff = isolated(tool("kubectl"));
    diff.env("KUBECONFIG", &kubeconfig).env("HOME", fleet.cluster.folder()).env_remove("KUBECTL_EXTERNAL_DIFF");
    diff.args(["diff", "--server-side", "--field-manager", objects::KUBECTL, "--recursive", "-f"]).arg(folder);

    let mut table = Table::default();
    table
        .row(format!("`check -f` over {count} files, median of {}", ours.len()), median(&ours))
        .beside("`kubectl diff --server-side`", timed(&mut diff).0)
        .target(Target::TimesFaster(50.0));
    table
}

/// The time and output of a command that must find no drift.
fn timed(command: &mut Command) -> (Duration, Vec<u8>) {
    let started = Instant::now();
    let output = command.output().expect("run the command");
    let elapsed = started.elapsed();
    let said = || String::from_utf8_lossy(&[&output.stderr[..], &output.stdout].concat()).into_owned();
    assert!(output.status.success(), "{command:?}: {}: {:.2000}", output.status, said());
    (elapsed, output.stdout)
}
