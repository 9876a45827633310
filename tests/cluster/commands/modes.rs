//! What `mode` says of a mode that cannot take effect, and `mode -A`.

use super::{auditing, grant_everywhere, rule};
use crate::support::*;

#[test]
fn it_warns_until_a_daemon_runs_that_may_revert() {
    let ns = Cluster::shared().namespace("obstacles");
    let set = || ns.driftwarden(&["mode", "revert"]).succeeds();
    let warns = |warning: &str| {
        let output = set();
        output.says(&[warning, "cannot take effect"]);
        assert!(
            !output.stdout.contains("the mode is now") && output.stderr.matches("warning:").count() == 1,
            "{output}"
        );
    };
    warns("no daemon is running");
    assert_eq!(ns.itself().field("/metadata/labels/driftwarden.io~1mode"), "revert");

    let account = ns.account("daemon", json!(auditing()));
    grant_everywhere(&ns, "daemon", json!([rule("driftwarden.io", &["daemons"], &["create", "patch"])]));
    let mut daemon = ns.daemon().kubeconfig(&account).start();
    daemon.wait_until_published(&ns.name, |_| true);
    warns("lacks the right to patch services and horizontalpodautoscalers");

    let writing = rule("*", &["services", "horizontalpodautoscalers"], &["patch"]);
    ns.account("daemon", json!([&[writing][..], &auditing()].concat()));
    let output = set();
    assert!(output.stdout.ends_with("the mode is now revert\n") && !output.stderr.contains("warning"), "{output}");

    daemon.reconfigure("max_mode = 'audit'");
    daemon.wait_until_published(&ns.name, |settings| settings["max_mode"] == "audit");
    warns("max_mode caps it at audit");
    let own = ns.write("own.toml", "");
    ns.driftwarden(&["mode", "revert", "--config"]).arg(own).succeeds().says(&["max_mode caps it at audit"]);
    ns.driftwarden(&["mode"]).succeeds().says(&["audit, from max_mode"]);
}

#[test]
fn every_namespace_is_listed_with_where_its_mode_comes_from() {
    let cluster = Cluster::shared();
    let [labelled, configured, unwatched] = ["labelled", "configured", "unwatched"].map(|name| cluster.namespace(name));
    labelled.set_mode("off");
    let config =
        format!("watch.namespaces = {:?}\nnamespaces.'configured-*' = 'dry-run'", [&labelled.name, &configured.name]);
    let daemon = cluster.daemon().config(&config).start();
    let name = daemon.wait_until_published(&labelled.name, |_| true)["daemons"][0]["name"].as_str().unwrap().to_owned();

    let output = cluster.admin().driftwarden(&["mode", "-A"]).succeeds();
    for (ns, rest) in [
        (labelled, format!("off the label {name}")),
        (configured, format!("dry-run [namespaces] {name}")),
        (unwatched, "audit the default none is running".to_owned()),
    ] {
        let row = format!("{} {rest}", ns.name);
        assert!(output.stdout.lines().any(|line| line.split_whitespace().eq(row.split(' '))), "no {row:?} in {output}");
    }
}

#[test]
fn a_mode_in_the_namespaces_place_is_explained() {
    let ns = Cluster::shared().namespace("misplaced");
    ns.cluster.admin().driftwarden(&["mode", "revert"]).exits(2).says(&["`driftwarden mode NS MODE`"]);
    ns.driftwarden(&["mode", "revret"]).exits(2).says(&["`driftwarden mode NS MODE`"]);
}
