//! The commands beside an installed chart, as users who have only a built-in role.

use super::chart::Release;
use super::installation::{Installation, allowed};
use crate::faults::release;
use crate::support::*;

/// A user with the built-in `role` in the namespace `shop`.
fn user(site: &Installation, role: &str) -> Kubeconfig {
    site.shop.apply("tests", &json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": role}}));
    let binding = json!({
        "apiVersion": "rbac.authorization.k8s.io/v1", "kind": "RoleBinding", "metadata": {"name": role},
        "subjects": [{"kind": "ServiceAccount", "name": role, "namespace": "shop"}],
        "roleRef": {"kind": "ClusterRole", "name": role},
    });
    site.shop.apply("tests", &binding);
    let name = format!("system:serviceaccount:shop:{role}");
    eventually("the role to be filled", || allowed(&site.cluster, &name, "list", "drifts.driftwarden.io", "shop"));
    site.cluster.service_account("shop", role)
}

#[test]
fn a_viewer_sees_what_the_daemon_does_and_an_admin_can_pause_it() {
    let site = Installation::new();
    let (shop, canary) = (&site.shop, Canary::beside(&site.shop));
    let window = "config.window[0].schedule=0 22 * * FRI,config.window[0].duration=4h,config.window[0].namespaces={db}";
    let rule = "config.ignore[0].name=kept,config.ignore[0].reason=agreed";
    let settings = format!("config.revert.delay=100ms,config.revert.max_pause=2h,{window},{rule}");
    site.helm(4, &Release::new().example("revert").set(&settings));
    let _manager = site.fill_built_in_roles();
    let [viewer, admin] = ["view", "admin"].map(|role| user(&site, role));
    viewer.driftwarden(&["status"]).exits(1);

    shop.set_mode("revert");
    let [web, kept] = ["web", "kept"].map(|name| shop.deploy(&service(name)));
    kept.edit(of_type("NodePort"));
    release::upgrade(shop, &[service("charted")]).succeeds();
    let daemon = site.start_replica("driftwarden", "replica");
    daemon.wait_until_published("shop", |_| true);
    for user in [&viewer, &admin] {
        user.driftwarden(&["status"]).succeeds().says(&[
            "driftwarden.driftwarden: running",
            "revert:  shop",
            "0 22 * * FRI",
        ]);
        user.driftwarden(&["explain", "svc/kept"])
            .succeeds()
            .says(&["the daemon driftwarden.driftwarden", "ignored: agreed"]);
        user.driftwarden(&["mode"]).succeeds().says(&["shop: revert, from the label"]);
        user.driftwarden(&["mode", "-A"]).exits(2).says(&["name one with -n"]);
        user.driftwarden(&["mode", "shop", "audit"]).exits(2).says(&["`driftwarden pause ns/shop`"]);
        user.driftwarden(&["check", "-n", "shopp"]).exits(2);
        user.driftwarden(&["check", "svc/kept"]).exits(1).says(&["differ in"]);
        let proposal = with(service("web"), json!({"metadata": {"labels": {"team": "a"}}})).to_string();
        user.driftwarden(&["check", "-f", "-", "--fail-on", "edited", "-o", "markdown"]).stdin(proposal).succeeds();
        user.driftwarden(&["check", "-f", "-", "--fail-on", "edited"]).stdin(service("kept").to_string()).exits(1);
    }
    viewer.driftwarden(&["check", "svc/charted"]).exits(2).says(&["the Helm release shop/shop cannot be read"]);
    admin.driftwarden(&["check", "svc/charted"]).succeeds();
    viewer.driftwarden(&["mode"]).succeeds().says(&["could not tell whether the daemon"]);
    assert!(!admin.driftwarden(&["mode"]).succeeds().stderr.contains("warning"));
    for verb in ["create", "patch", "update", "delete"] {
        assert!(!allowed(&site.cluster, "system:serviceaccount:shop:admin", verb, "daemons.driftwarden.io", "shop"));
    }

    viewer.driftwarden(&["pause", "ns/shop"]).exits(2);
    admin.driftwarden(&["pause", "ns/shop", "--for", "3d", "--reason", "an incident"]).succeeds().says(&["to 2h"]);
    daemon.wait_for_trail("paused", "shop");
    web.edit(of_type("NodePort"));
    shop.service("charted").delete();
    for name in ["web", "charted"] {
        daemon.wait_for_hold(name, "paused");
    }
    viewer.driftwarden(&["status"]).succeeds().says(&["ns/shop", "an incident"]);
    viewer.driftwarden(&["explain", "svc/web"]).succeeds().says(&["held spec.type (paused)"]);
    viewer.driftwarden(&["resume", "ns/shop"]).exits(2);

    admin.driftwarden(&["pause", "svc/charted"]).succeeds();
    admin.driftwarden(&["resume", "ns/shop"]).succeeds();
    eventually_eq("the revert", "ClusterIP", || web.field("/spec/type"));
    canary.wait_for_a_revert();
    assert_eq!(shop.service("charted").try_get(), None);
    admin.driftwarden(&["resume", "svc/charted"]).succeeds();
    eventually("the Service to be recreated", || shop.service("charted").try_get().is_some());

    shop.driftwarden(&["pause", "ns/shop"]).succeeds();
    admin.driftwarden(&["resume", "ns/shop"]).exits(2).says(&["the annotation on Namespace shop"]);
}
