//! An installation of the release's chart, with what the release stored, is upgraded to today's and rolled back.

use super::capture::{Capture, FOLDER};
use super::restore::restore;
use crate::deploy::chart::{CHART, Release, items};
use crate::deploy::installation::{Installation, allowed};
use crate::support::*;

const ACCOUNT: &str = "system:serviceaccount:driftwarden:driftwarden";

#[derive(Clone, Copy, PartialEq)]
enum Crds {
    Released,
    Current,
}

/// The drifted HPA, whose earlier bounds only its records know.
fn drifted_hpa() -> Capture {
    let mut capture = Capture::released();
    let is_wanted = |object: &Value| matches!(object["metadata"]["name"].as_str(), Some("audited" | "api"));
    capture.objects.retain(is_wanted);
    capture.records.retain(|file, _| file.ends_with(".hpa-api"));
    capture
}

fn upgrade(major: u8, values_flag: &str, crds: Crds) {
    let site = Installation::new();
    let admin = site.cluster.admin();
    admin.kubectl(&["apply", "-f"]).arg(format!("{FOLDER}/crds.yaml")).succeeds();
    admin.kubectl(&["wait", "--for=condition=Established", "crd", "--all"]).succeeds();
    admin
        .helm(major, &["install", "driftwarden", "-n", "driftwarden", "--create-namespace"])
        .arg(format!("{FOLDER}/chart"))
        .arg("--set=watch.hpas=true,revert.enabled=true,config.revert.delay=100ms,config.leader.lease_duration=2s")
        .succeeds();
    let stored = restore(&site.cluster, &drifted_hpa());
    let audited = site.cluster.namespace_named("audited");
    let may_keep_history = || allowed(&site.cluster, ACCOUNT, "list", "historyentries.driftwarden.io", "audited");
    assert!(!may_keep_history());

    if crds == Crds::Current {
        let apply = admin.kubectl(&["apply", "--server-side", "--force-conflicts", "-f"]);
        apply.arg(repository(CHART).join("crds")).succeeds();
        admin.kubectl(&["wait", "--for=condition=Established", "crd", "--all"]).succeeds();
    }
    site.helm(major, &Release::new().flag(values_flag));
    eventually("the new roles to take effect", may_keep_history);
    let daemon = site.start_replica("driftwarden", "upgraded");
    daemon.wait_for_metric("leader", &[], 1.0);
    daemon.wait_for_state("api", "open");

    audited.set_mode("revert");
    eventually_eq("the HPA's revert", 8, || audited.hpa("api").field("/spec/maxReplicas"));
    let drift_id = &stored["audited.drift.hpa-api"]["spec"]["id"];
    assert_eq!(&daemon.wait_for_trail("reverted", "api")["drift_id"], drift_id);
    assert_eq!(daemon.trail("detected", "api"), [Value::Null; 0]);
    match crds {
        Crds::Current => {
            eventually("the drift's entry in the history", || {
                let history = audited.driftwarden(&["history", "hpa/api", "-o", "json"]).succeeds().json();
                items(&history["entries"]).iter().any(|entry| entry["drift_id"] == *drift_id)
            });
            daemon.wait_until_published("audited", |_| true);
        }
        Crds::Released => {
            for start in ["no history is kept", "cannot publish the Daemon"] {
                daemon.wait_for_log(start, |line| line["message"].as_str().is_some_and(|it| it.starts_with(start)));
            }
        }
    }
    assert!(daemon.terminate().success());
    assert_eq!(site.forbidden(), [""; 0]);

    admin.helm(major, &["rollback", "driftwarden", "1", "-n", "driftwarden"]).succeeds();
    eventually("the rollback to take the new roles away", || !may_keep_history());
}

#[test]
fn with_the_new_crds_a_stored_drift_is_reverted_and_enters_the_history() {
    upgrade(4, "--reset-then-reuse-values", Crds::Current);
}

#[test]
fn without_the_new_crds_or_defaults_a_stored_drift_is_reverted_all_the_same() {
    upgrade(3, "--reuse-values", Crds::Released);
}
