//! Upgrade, rollback and uninstall with the real Helm.

use super::chart::{CHART, Release};
use super::installation::Installation;
use crate::support::{eventually, eventually_eq, eventually_some, json, repository, service};

fn baselines_outlive_the_release(major: u8) {
    let site = Installation::new();
    let admin = site.cluster.admin();
    let release = Release::new().set("revert.enabled=true,config.revert.delay=100ms,config.leader.lease_duration=2s");
    site.helm(major, &release);
    // Were a Baseline owned by anything of the release's, the garbage collector would take it.
    site.cluster.start_controllers();
    let web = site.shop.apply("argocd-controller", &service("web"));
    let baseline = site.shop.baseline("svc-web");
    let daemon = site.start_replica("driftwarden", "installed");
    let stored = eventually_some("a Baseline", || baseline.try_get());
    daemon.terminate();

    let hpa_role =
        site.cluster.api.object("rbac.authorization.k8s.io/v1", "ClusterRole", "", "driftwarden:driftwarden:hpas");
    admin
        .kubectl(&["apply", "--server-side", "--force-conflicts", "-f"])
        .arg(repository(CHART).join("crds"))
        .succeeds();
    site.helm(major, &release.clone().set("watch.hpas=true,image.tag=next"));
    assert!(hpa_role.try_get().is_some());
    assert_eq!(baseline.get(), stored, "after the upgrade");

    admin.helm(major, &["rollback", "driftwarden", "1", "-n", "driftwarden"]).succeeds();
    eventually("the rollback to take the right away", || hpa_role.try_get().is_none());
    assert_eq!(baseline.get(), stored, "after the rollback");

    admin.helm(major, &["uninstall", "driftwarden", "-n", "driftwarden"]).succeeds();
    let left = ["get", "all,sa,cm,pdb,roles,rolebindings,clusterroles,clusterrolebindings", "-A", "-o", "name"];
    eventually_eq("nothing of the release", "", || {
        admin.kubectl(&left).arg("--selector=app.kubernetes.io/name=driftwarden").succeeds().stdout
    });
    assert_eq!(baseline.get(), stored, "after the uninstall");

    // Only the stored baseline knows what the selector was.
    web.edit(json!({"spec": {"selector": {"app": "other"}}}));
    site.shop.set_mode("revert");
    site.helm(major, &release);
    let daemon = site.start_replica("driftwarden", "reinstalled");
    eventually_eq("the selector", "web", || web.field("/spec/selector/app"));
    daemon.terminate();

    admin.kubectl(&["delete", "-f"]).arg(repository(CHART).join("crds")).succeeds();
    assert_eq!(baseline.try_get(), None);
    assert_eq!(web.field("/spec/selector/app"), "web");
}

#[test]
fn baselines_survive_upgrade_rollback_and_uninstall_with_helm_3() {
    baselines_outlive_the_release(3);
}

#[test]
fn baselines_survive_upgrade_rollback_and_uninstall_with_helm_4() {
    baselines_outlive_the_release(4);
}
