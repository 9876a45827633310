//! The first ten minutes: few rights, the kubectl plugin, colour and pipes.

use std::process::Stdio;

use crate::support::command::isolated;
use crate::support::*;

const BINARY: &str = env!("CARGO_BIN_EXE_driftwarden");

fn with_drift(prefix: &str) -> Namespace {
    let ns = Cluster::shared().namespace(prefix);
    ns.deploy(&service("web")).edit(of_type("NodePort"));
    ns
}

#[test]
fn a_read_only_kubeconfig_checks_and_is_told_what_it_cannot_do() {
    let ns = with_drift("read-only");
    let resources = ["services", "horizontalpodautoscalers"];
    let rules = json!([{"apiGroups": ["", "autoscaling"], "resources": resources, "verbs": ["get", "list"]}]);
    let reader = ns.account("reader", rules);
    reader.driftwarden(&["check"]).exits(1).says(&["spec.type", "Could not see", "Helm"]);
    reader.driftwarden(&["explain", "svc/web"]).succeeds().says(&["spec.type", "kubectl-edit"]);
    reader.driftwarden(&["revert", "svc/web"]).exits(2).says(&["patch", "services"]);
    assert_eq!(ns.service("web").field("/spec/type"), "NodePort");
}

#[test]
fn a_kubeconfig_for_one_namespace_never_passes_what_it_cannot_see() {
    let (ns, other) = (with_drift("tenant"), with_drift("neighbour"));
    let tenant = ns.account("tenant", json!([{"apiGroups": [""], "resources": ["services"], "verbs": ["list"]}]));
    tenant.driftwarden(&["check"]).exits(1).says(&["spec.type", "horizontalpodautoscalers", "not checked"]);
    tenant.driftwarden(&["check", "-A"]).exits(2).says(&["name a namespace with -n"]);
    tenant.driftwarden(&["check", "-n", &other.name]).exits(2).says(&[&other.name, "not checked"]);
    let both = fixtures::to_yaml(&[service("web"), other.place(&service("web"))]);
    tenant.driftwarden(&["check", "-f", "-"]).stdin(both).exits(2).says(&["1 drifted", "1 unknown", &other.name]);
}

#[test]
fn linked_as_kubectl_drift_it_is_a_plugin() {
    let ns = with_drift("plugin");
    std::os::unix::fs::symlink(BINARY, ns.folder().join("kubectl-drift")).unwrap();
    let plugin = |args: &[&str]| ns.cluster.admin().kubectl(&["drift"]).args(args).env("PATH", ns.folder());
    let direct = ns.driftwarden(&["check"]).exits(1);
    assert_eq!(plugin(&["check", "-n", &ns.name]).exits(1).stdout, direct.stdout);
    plugin(&["check", "--help"]).succeeds().says(&["Usage: kubectl drift check"]);
}

#[test]
fn colour_is_for_terminals_and_follows_no_color() {
    let ns = with_drift("colour");
    for (args, code) in [(&["check", "-o", "diff"][..], 1), (&["explain", "svc/absent"], 2), (&["check", "--help"], 0)]
    {
        let is_coloured = |run: Run| run.exits(code).to_string().contains('\x1b');
        // This stands in for a terminal.
        let forced = || ns.driftwarden(args).env("CLICOLOR_FORCE", "1");
        let seen = [ns.driftwarden(args), forced(), forced().env("NO_COLOR", "1")].map(is_coloured);
        assert_eq!(seen, [false, true, false], "{args:?}");
    }
}

#[test]
fn a_closed_pipe_changes_neither_the_exit_code_nor_stderr() {
    let ns = with_drift("pipe");
    let closed = || std::io::pipe().unwrap().1;
    let command = |args: &[&str]| {
        let mut command = isolated(BINARY);
        command.args(args).args(["-n", &ns.name]).env("KUBECONFIG", ns.cluster.kubeconfig()).stdin(Stdio::null());
        command
    };
    for (args, code) in [(&["check"][..], 1), (&["crds"], 0), (&["completions", "bash"], 0), (&["--help"], 0)] {
        let output = command(args).stdout(closed()).output().unwrap();
        assert_eq!((output.status.code(), &*String::from_utf8_lossy(&output.stderr)), (Some(code), ""), "{args:?}");
    }
    assert_eq!(command(&["explain", "svc/absent"]).stderr(closed()).status().unwrap().code(), Some(2));
}
