//! The commands that need no cluster.

use crate::support::fixtures::parse_yaml;
use crate::support::*;

#[test]
fn the_example_config_passes_the_config_check() {
    Run::driftwarden(&["config", "check"]).arg(repository("config.example.toml")).succeeds();
}

#[test]
fn completions_name_the_commands_and_flags() {
    for shell in ["bash", "zsh", "fish"] {
        Run::driftwarden(&["completions", shell]).succeeds().says(&["driftwarden", "explain", "kubeconfig"]);
    }
    Run::new("bash").arg("-n").stdin(Run::driftwarden(&["completions", "bash"]).succeeds().stdout).succeeds();
    Run::driftwarden(&["completions", "cmd"]).exits(2).says(&["bash"]);
}

#[test]
fn crds_prints_what_the_chart_installs() {
    let chart = |name| std::fs::read_to_string(repository("deploy/helm/driftwarden/crds").join(name)).unwrap();
    let expected = ["baselines.yaml", "drifts.yaml", "daemons.yaml", "historyentries.yaml"]
        .map(|name| parse_yaml(&chart(name)))
        .concat();
    assert_eq!(parse_yaml(&Run::driftwarden(&["crds"]).succeeds().stdout), expected);
}

#[test]
fn help_and_version_need_nothing() {
    Run::driftwarden(&["--version"]).succeeds().says(&[env!("CARGO_PKG_VERSION")]);
    Run::driftwarden(&["--help"]).succeeds().says(&["run", "check", "mode", "completions"]);
}
