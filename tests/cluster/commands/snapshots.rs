//! The main messages, word for word. `UPDATE_SNAPSHOTS=1` rewrites the file.

use crate::faults::release;
use crate::support::fixtures::to_yaml;
use crate::support::*;

/// Without what differs from run to run: times, durations, resource versions, and this process's name.
fn steady(text: &str) -> String {
    let steady_word = |word: &str| {
        let core = word.trim_end_matches([' ', '\n', ',', ';', ':', '.']);
        if core.contains('T') && core.parse::<jiff::Timestamp>().is_ok() {
            word.replace(core, "2027-01-31T18:00:00Z")
        } else if let Some((before, rest)) = word.split_once("resourceVersion\":\"") {
            format!("{before}resourceVersion\":\"1{}", rest.trim_start_matches(|c: char| c.is_ascii_digit()))
        } else if core.starts_with("replica") {
            word.replace(core, "replica")
        } else {
            word.to_owned()
        }
    };
    text.split_inclusive([' ', '\n']).map(steady_word).collect()
}

#[test]
fn the_main_messages_read_as_recorded() {
    let ns = Cluster::private(&[]).namespace_named("shop");
    release::upgrade(&ns, &[hpa("web"), service("cache")]).succeeds();
    let web = ns.deploy(&service("web"));
    let mut transcript = String::new();
    let mut run = |line: &str, columns: &str, input: &[Value]| {
        let args: Vec<_> = line.split(' ').collect();
        let output = ns.driftwarden(&args).env("COLUMNS", columns).stdin(to_yaml(input)).output();
        transcript +=
            &format!("$ driftwarden {line}\n{}{}[exit {}]\n\n", output.stderr, output.stdout, output.code.unwrap());
    };
    run("status", "", &[]);
    run("mode revert --dry-run", "", &[]);

    let window = "[[window]]\nnamespaces = ['db']\nschedule = '0 22 * * FRI'\nduration = '4h'";
    let daemon = ns.daemon().config("leader.enabled = true").config(window).env("POD_NAME", "replica").start();
    let changes: [(&str, &dyn Fn()); 3] = [
        ("hpa-web", &|| _ = ns.hpa("web").edit(max_replicas(50))),
        ("svc-web", &|| _ = web.edit(json!({"spec": {"externalIPs": ["192.0.2.1"]}}))),
        ("svc-cache", &|| ns.service("cache").delete()),
    ];
    for (record, change) in changes {
        change();
        eventually(record, || ns.drift(record).try_get().is_some());
    }
    ns.create("kubectl-expose", &with(service("debug"), of_type("NodePort")));
    eventually("the coverage", || {
        let coverage = daemon.wait_until_published("shop", |_| true)["daemons"][0]["coverage"].take();
        coverage["drifted"] == 3 && coverage["unmanaged"] == 1
    });

    let config_map = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "web"}});
    let proposal =
        [with(service("web"), json!({"spec": {"selector": {"app": "@team|`x`"}}})), service("new"), config_map];
    run("check", "", &[]);
    run("check", "60", &[]);
    run("check hpa/web -o diff", "", &[]);
    run("check hpa/web -o ignore-yaml", "", &[]);
    run("check -f - --fail-on edited -o markdown", "", &proposal);
    for line in [
        "explain hpa/web",
        "explain svc/cache",
        "accept hpa/web",
        "revert hpa/web --dry-run",
        "pause svc/cache --reason moving",
        "explain svc/cache",
        "status",
        "resume svc/cache",
        "mode revert",
    ] {
        if line.starts_with("explain") {
            daemon.wait_for_metric("records_pending", &[], 0.0);
        }
        run(line, "", &[]);
        if line.starts_with("pause") {
            daemon.wait_for_trail("paused", "cache");
        }
    }

    eventually_eq("the reverts", 3, || daemon.log().iter().filter(|line| line["event"] == "reverted").count());
    let mut messages = Vec::new();
    for line in
        daemon.log().iter().filter(|line| ["detected", "reverted", "exposed"].iter().any(|it| line["event"] == *it))
    {
        let [kind, name, message] = ["kind", "name", "message"].map(|key| line[key].as_str().unwrap());
        messages.push(format!("{kind} {name}: {message}\n"));
    }
    messages.sort();
    let transcript = steady(&format!("{transcript}# The log and Events\n{}", messages.concat()));
    let file = repository("tests/cluster/commands/snapshots.txt");
    if std::env::var_os("UPDATE_SNAPSHOTS").is_some() {
        std::fs::write(&file, &transcript).unwrap();
    }
    let recorded = std::fs::read_to_string(file).unwrap();
    assert!(recorded == transcript, "{}", similar::TextDiff::from_lines(&recorded, &transcript).unified_diff());
}
