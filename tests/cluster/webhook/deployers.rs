//! A deletion or a removal leaves no trace on the object, and is a deploy if a review shows it to be one.

use super::{reviewing, seen_by};
use crate::support::webhook::address_of;
use crate::support::*;

const ARGO: &str = "system:serviceaccount:argocd:argocd-application-controller";
const PIPELINE: &str = "system:serviceaccount:ci:pipeline";

#[test]
fn what_a_deployer_prunes_is_not_recreated_and_what_a_person_deletes_is() {
    let ns = Cluster::shared().namespace("pruned");
    ns.set_mode("revert");
    let manifests = ["listed", "learned", "by-hand"].map(service);
    let listed = ns.apply("argocd-controller", &manifests[0]);
    let file = ns.write_manifests("all.yaml", &manifests);
    let (daemon, webhook) = reviewing(&ns, ns.daemon().manifests(&file));
    let [learned, by_hand] = [(PIPELINE, 1), ("oncall@example.com", 2)].map(|(name, index)| {
        super::user(&ns, name)
            .kubectl(&["apply", "--validate=false", "-f", "-"])
            .stdin(manifests[index].to_string())
            .succeeds();
        ns.service(manifests[index]["metadata"]["name"].as_str().unwrap())
    });
    daemon.wait_for_metric("objects", &[("source", "manifest")], 3.0);

    // A second review, which the server has not sent, does not make a prune a deletion by hand.
    let request =
        json!({"uid": "r", "operation": "DELETE", "userInfo": {"username": "made-up"}, "oldObject": listed.get()});
    super::post(&webhook.certificate, &address_of(&daemon), &json!({"request": request}).to_string()).succeeds();
    seen_by(&ns, ARGO, &listed).delete();
    seen_by(&ns, PIPELINE, &learned).delete();
    seen_by(&ns, "oncall@example.com", &by_hand).delete();
    let message = daemon.wait_for_trail("reverted", "by-hand")["message"].to_string();
    assert!(message.contains("oncall@example.com had deleted it"), "{message}");
    for service in [listed, learned] {
        assert_eq!(service.try_get(), None);
        assert_eq!(daemon.metric("drifted", &[("name", service.name())]), 0.0);
    }
}

#[test]
fn a_deployers_removal_moves_the_baseline_and_a_persons_is_still_not_reverted() {
    let ns = Cluster::shared().namespace("removed");
    ns.set_mode("revert");
    let labelled = |name| with(service(name), json!({"metadata": {"labels": {"tier": "front"}}}));
    let [deployed, edited] = ["deployed", "edited"].map(|name| ns.create("shop-operator", &labelled(name)));
    let (daemon, _webhook) = reviewing(&ns, ns.daemon());
    let removal = json!({"metadata": {"labels": {"tier": null}}});

    seen_by(&ns, PIPELINE, &deployed).merge("shop-operator", removal.clone());
    seen_by(&ns, "oncall@example.com", &edited).edit(removal);
    // Without the review, nothing would say that it was a person. A review never causes a write.
    daemon.wait_for_hold("edited", "not-an-editor");
    assert_eq!(daemon.trail("detected", "deployed"), Vec::<serde_json::Value>::new());
    assert_eq!(daemon.metrics().label_values("drifted", &[], "name"), ["edited"]);
}
