//! `scripts/control-plane.sh`: its commands, and that nothing of it stays behind.

use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use crate::support::command::Process;
use crate::support::*;

/// The programs whose command line names the folder, which each of the launcher's children does.
fn programs_using(folder: &Path) -> Vec<String> {
    let listing = Run::new("ps").args(&["-A", "-ww", "-o", "args="]).succeeds().stdout;
    let lines = listing.lines().filter(|line| line.contains(folder.to_str().unwrap()));
    let mut programs: Vec<_> =
        lines.filter_map(|line| Some(line.split(" --").next()?.rsplit('/').next()?.into())).collect();
    programs.sort();
    programs
}

/// Runs a shell script that starts the launcher as `$0`, and returns once the control plane is ready.
fn launch(script: &str) -> (Process, PathBuf) {
    let mut shell = Command::new("bash");
    shell.args(["-c", script]).arg(repository("scripts/control-plane.sh"));
    let mut process = Process(shell.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap());
    let mut line = String::new();
    BufReader::new(process.0.stdout.as_mut().unwrap()).read_line(&mut line).unwrap();
    let folder = PathBuf::from(line.trim_end().strip_prefix("ready ").expect("the launcher gets ready"));
    assert_eq!(programs_using(&folder), ["etcd", "kube-apiserver"]);
    (process, folder)
}

#[track_caller]
fn wait_until_gone(folder: &Path) {
    eventually("the removal of the folder", || !folder.exists());
    assert_eq!(programs_using(folder), [""; 0]);
}

#[test]
fn it_restarts_the_server_runs_controllers_and_ends_with_its_input() {
    let ns = Cluster::without_crds(&[]).namespace("launcher");
    let folder = ns.cluster.folder().to_owned();
    let web = ns.deploy(&service("web"));
    let stored = web.get();

    ns.cluster.kill_api_server();
    assert_eq!(programs_using(&folder), ["etcd"]);
    ns.cluster.start_api_server();
    assert_eq!(web.get(), stored);

    ns.cluster.start_controllers();
    let owner = json!({"apiVersion": "v1", "kind": "Service", "name": "web", "uid": stored["metadata"]["uid"]});
    let child = ns.deploy(&with(hpa("web"), json!({"metadata": {"ownerReferences": [owner]}})));
    web.delete();
    eventually("garbage collection", || child.try_get().is_none());
    assert_eq!(programs_using(&folder), ["etcd", "kube-apiserver", "kube-controller-manager"]);

    drop(ns);
    wait_until_gone(&folder);
}

#[test]
fn a_signal_leaves_nothing_behind() {
    let (mut launcher, folder) = launch(r#"exec "$0""#);
    launcher.signal("TERM");
    wait_until_gone(&folder);
}

#[test]
fn killing_its_parent_leaves_nothing_behind() {
    // The parent alone holds the launcher's input open, and waits on its own.
    let (mut parent, folder) = launch(r#"exec 3> >(exec "$0"); read -r"#);
    parent.signal("KILL");
    wait_until_gone(&folder);
}

#[test]
fn a_reader_that_went_away_leaves_nothing_behind() {
    let (mut launcher, folder) = launch(r#"exec "$0" 2>/dev/null"#);
    drop(launcher.0.stdout.take());
    writeln!(launcher.0.stdin.as_mut().unwrap(), "start-apiserver").unwrap();
    wait_until_gone(&folder);
}

#[test]
fn a_server_that_cannot_start_is_reported_with_its_log() {
    let temporary = tempfile::tempdir().unwrap();
    let run = Run::new(repository("scripts/control-plane.sh")).arg("--no-such-flag").env("TMPDIR", temporary.path());
    run.exits(1).says(&["kube-apiserver exited", "unknown flag: --no-such-flag"]);
    assert_eq!(temporary.path().read_dir().unwrap().count(), 0);
    assert_eq!(programs_using(temporary.path()), [""; 0]);
}
