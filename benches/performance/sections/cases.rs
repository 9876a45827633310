//! What driftwarden and both forms of `kubectl diff` make of the drift cases.

use std::path::Path;

use serde::Deserialize;

use crate::fleet::{Fleets, objects};
use crate::report::{Table, progress};
use crate::support::{Cluster, Namespace, Patch, Run, Value, repository};

const TOOLS: [&str; 3] = ["`driftwarden check -f`", "`kubectl diff`", "`kubectl diff --server-side`"];

#[derive(Deserialize)]
struct Case {
    declared: String,
    created: Option<String>,
    apply: String,
    steps: Vec<Value>,
    drift: Vec<String>,
}

pub fn run(fleets: &Fleets<'_>) -> Table {
    let cluster = Cluster::private(&[]);
    let files =
        repository("tests/cases").read_dir().expect("list the cases").map(|entry| entry.expect("a file").path());
    let cases = files.filter(|file| file.extension().is_some_and(|extension| extension == "yaml"));
    let outcomes: Vec<_> = cases.map(|file| judge(&cluster, &fleets.settings.binary, &file)).collect();

    let mut lines = vec![
        "| Tool | Drift found | Drift missed | Falsely reported | Rightly silent | Error |".to_owned(),
        "|---|---|---|---|---|---|".to_owned(),
    ];
    for (index, tool) in TOOLS.iter().enumerate() {
        let count = |pair| outcomes.iter().filter(|(drifted, codes)| (*drifted, codes[index]) == pair).count();
        let [found, missed, false_reports, silent] = [(true, 1), (true, 0), (false, 1), (false, 0)].map(count);
        let errors = outcomes.len() - found - missed - false_reports - silent;
        lines.push(format!("| {tool} | {found} | {missed} | {false_reports} | {silent} | {errors} |"));
    }
    let mut table = Table::default();
    table.note(lines.join("\n"));
    table.note(format!(
        "Of the {} cases, {} have drift. They were chosen to be hard and their answers are model-labelled, so these \
         counts are not error rates on an ordinary cluster.",
        outcomes.len(),
        outcomes.iter().filter(|(drifted, _)| *drifted).count(),
    ));
    table
}

/// Whether the case has drift, and each tool's exit code.
fn judge(cluster: &Cluster, binary: &Path, file: &Path) -> (bool, [i32; 3]) {
    let case: Case = serde_saphyr::from_str(&std::fs::read_to_string(file).expect("read a case")).expect("a case");
    let ns = cluster.namespace_named(&file.file_stem().expect("a file name").to_string_lossy());
    stage(&ns, &case);
    // Without its own manager and `--force-conflicts`, the server-side form would fail on most edits.
    let manager = if case.apply == "server" { "kubectl" } else { objects::KUBECTL };
    let runs = [
        Run::new(binary).env("KUBECONFIG", cluster.kubeconfig()).args(&["check", "-n", &ns.name]),
        ns.kubectl(&["diff"]),
        ns.kubectl(&["diff", "--server-side", "--force-conflicts", "--field-manager", manager]),
    ];
    let declared = ns.write("declared.yaml", &case.declared);
    let exit_code = |run: Run| {
        let output = run.arg("-f").arg(&declared).output();
        // kubectl also exits with 1 on some errors, and then prints no difference.
        output.code.filter(|code| *code == 0 || (*code == 1 && !output.stdout.is_empty())).unwrap_or_else(|| {
            progress(format!("cases: {}: {:.200}", ns.name, output.stderr.replace('\n', " ")));
            2
        })
    };
    (!case.drift.is_empty(), runs.map(exit_code))
}

fn stage(ns: &Namespace, case: &Case) {
    let manifest = case.created.as_ref().unwrap_or(&case.declared);
    let side = format!("--server-side={}", case.apply == "server");
    ns.kubectl(&["apply", "--validate=false", &side, "-f", "-"]).stdin(manifest).succeeds();
    let object = if manifest.contains("kind: HorizontalPodAutoscaler") { ns.hpa("app") } else { ns.service("app") };
    for step in &case.steps {
        let target = step["subresource"].as_str().map_or_else(|| object.clone(), |name| object.subresource(name));
        let patch = if step["patch"] == "json" { Patch::Json } else { Patch::Merge };
        match step["manager"].as_str() {
            Some(manager) => _ = target.patch(patch, manager, &step["body"]),
            None => target.delete(),
        }
    }
}
