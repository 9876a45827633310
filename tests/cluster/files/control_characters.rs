//! Text that a client of the cluster or a file chooses stays text, wherever it is shown.

use crate::support::*;

/// Clears the screen, forges a line, and turns the reading direction round.
const HOSTILE: &str = "x\x1b[2J\r\nforged 1\u{9b}\x07\u{2028}\u{202e}\"\\";
/// The server allows a field manager only printable characters, which still include the syntax of metrics and JSON.
const MANAGER: &str = r#"kubectl"} 1 \n{"a"#;

#[track_caller]
fn assert_inert(text: &str) {
    let is_active = |c: char| (c.is_control() && c != '\n') || matches!(c, '\u{2028}' | '\u{202e}');
    assert!(!text.contains(is_active) && !text.contains("\nforged"), "{text:?}");
}

fn noted(note: &str) -> Value {
    json!({"metadata": {"annotations": {"note": note}}})
}

/// The Service of an owner whose kind and name, which the server does not validate, are hostile too.
fn owned(ns: &Namespace) -> Object {
    let owner = json!({"apiVersion": "v1", "kind": HOSTILE, "name": HOSTILE, "uid": "1", "controller": true});
    let manifest = with(service("web"), noted("plain"));
    let annotations = json!({"banzaicloud.com/last-applied": manifest.to_string()});
    ns.create(
        "operator",
        &with(manifest, json!({"metadata": {"ownerReferences": [owner], "annotations": annotations}})),
    )
}

#[test]
fn the_server_keeps_them_out_of_managers_and_labels() {
    let web = Cluster::shared().namespace("control-refused").deploy(&service("web"));
    let label = json!({"metadata": {"labels": {"a": HOSTILE}}});
    assert_eq!(web.try_patch(Patch::Merge, "tests", &label).unwrap_err().code, 422);
    assert_eq!(web.try_patch(Patch::Merge, "a\x1b[2J", &noted("a")).unwrap_err().code, 422);
}

#[test]
fn commands_spell_them_out() {
    let ns = Cluster::shared().namespace("control-commands");
    owned(&ns).merge(MANAGER, noted(HOSTILE));
    // A file can hold what the server would refuse.
    let labelled = with(with(service("web"), noted("plain")), json!({"metadata": {"labels": {HOSTILE: HOSTILE}}}));
    let file = ns.write_manifests(&format!("{HOSTILE}.yaml"), &[labelled]);
    ns.driftwarden(&["pause", "svc/web", "--for", "1h", "--reason", HOSTILE]).succeeds();
    let commands: [&[&str]; 7] = [
        &["check"],
        &["check", "-o", "diff"],
        &["check", "-o", "json"],
        &["check", "-o", "ignore"],
        &["explain", "svc/web"],
        &["revert", "svc/web", "--dry-run"],
        &["accept", "svc/web"],
    ];
    for command in commands {
        let run = ns.driftwarden(command);
        let output = if command[0] == "accept" { run } else { run.arg("-f").arg(&file) }.output();
        output.says(&[r"\u001b[2J"]);
        assert_inert(&format!("{}\n{}", output.stdout, output.stderr));
    }

    let verdicts = Verdicts::of(ns.driftwarden(&["check"]));
    let field = &verdicts.fields("svc/web")[0];
    assert_eq!((&field["actual"], &field["actor"]), (&json!(HOSTILE), &json!(MANAGER)));
    let rules = ns.driftwarden(&["check", "-o", "ignore"]).exits(1).stdout;
    ns.driftwarden(&["check", "--config"]).arg(ns.write("rules.toml", &rules)).succeeds();
}

#[test]
fn errors_spell_them_out() {
    let ns = Cluster::shared().namespace("control-errors");
    let misspelt = with(service("web"), json!({"spec": {HOSTILE: 1}})).to_string();
    let config = format!("{} = 1", json!(HOSTILE));
    for (option, text) in [("-f", &service(HOSTILE).to_string()), ("-f", &misspelt), ("--config", &config)] {
        let output = ns.driftwarden(&["check", option]).arg(ns.write(HOSTILE, text)).exits(2);
        assert_inert(&output.says(&[r"\u001b[2J"]).stderr);
    }
}

#[test]
fn logs_events_records_and_metrics_stay_whole() {
    let ns = Cluster::shared().namespace("control-daemon");
    let web = owned(&ns);
    let in_json = ns.daemon().start();
    let in_text = ns.daemon().arg("--log-format").arg("text").spawn();
    eventually("the second daemon", || in_text.log_text().contains("ready: everything is listed"));
    web.merge(MANAGER, noted(HOSTILE));

    assert_eq!(in_json.wait_for_trail("detected", "web")["actor"], MANAGER);
    eventually("the drift in the text log", || in_text.log_text().contains(r"\u001b[2J"));
    let note = ns.wait_for_event("DriftDetected", "web")["note"].as_str().unwrap().to_owned();
    assert!(note.contains(r"\u001b[2J") && !note.contains('\n'), "{note:?}");
    eventually("the Drift", || ns.drift("svc-web").try_get().is_some());
    let table = ns.kubectl(&["get", "drifts", "-o", "wide"]).succeeds().stdout;

    let metrics = in_json.metrics();
    assert_eq!(metrics.label_values("drifted", &[("name", "web")], "actor"), [MANAGER]);
    Run::new(tool("promtool")).args(&["check", "metrics"]).stdin(metrics.text.as_str()).succeeds();

    in_json.terminate();
    assert_eq!(in_json.log().len(), in_json.log_text().lines().count());
    let report = ns.driftwarden(&["report"]).succeeds().stdout;
    for text in [in_json.log_text(), in_text.log_text(), note, table, metrics.text, report] {
        assert_inert(&text);
    }
}
