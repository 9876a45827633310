//! The chart's webhook and database. The webhook is registered by a loopback URL, since no Service leads anywhere here.

use super::chart::{Release, items, text};
use super::installation::Installation;
use crate::support::fixtures::is_handed_back;
use crate::support::postgres::Postgres;
use crate::support::webhook::wait_until_called;
use crate::support::*;

#[test]
fn it_names_users_through_an_upgrade_and_goes_with_the_release() {
    let (site, database) = (Installation::new(), Postgres::start());
    let (shop, own) = (&site.shop, site.cluster.namespace_named("driftwarden"));
    own.apply("tests", &json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "db"}, "stringData": {"url": database.url()}}));
    let values = format!(
        "webhook.enabled=true,webhook.url=https://{}/review,postgres.urlSecret=db,config.cluster=prod",
        site.webhook_address
    );
    let release = Release::new().example("revert").set(&values).set("config.revert.delay=100ms");
    site.helm(4, &release);
    shop.set_mode("revert");
    shop.deploy(&hpa("web"));
    let mut daemon = site.start_replica("driftwarden", "replica");
    let mut probes = 0..;
    wait_until_called(shop, "review.driftwarden.io", || {
        _ = shop.deploy(&service(&format!("probe-{}", probes.next().unwrap())))
    });

    let edit_is_named = |daemon: &Daemon, bound: u32| {
        daemon.wait_for_metric("leader", &[], 1.0);
        let mut kubectl =
            ["--as", "oncall", "--as-group", "system:masters", "patch", "hpa", "web", "-p"].map(String::from).to_vec();
        kubectl.push(max_replicas(bound).to_string());
        kubectl.iter().fold(shop.kubectl(&[]), Run::arg).succeeds().says(&["Warning: driftwarden will revert"]);
        let row = format!("SELECT username FROM driftwarden_changes WHERE cluster = 'prod' AND new_value = '{bound}'");
        eventually_eq("the row", "oncall\n", || database.psql(&row).output().stdout);
        eventually_eq("the revert", 8, || shop.hpa("web").field("/spec/maxReplicas"));
        eventually("the hand-back", || is_handed_back(&shop.hpa("web").get()));
    };
    edit_is_named(&daemon, 50);
    shop.driftwarden(&["pause", "ns/shop"]).succeeds();
    assert_eq!(daemon.wait_for_trail("paused", "shop")["user"], "admin");
    shop.driftwarden(&["resume", "ns/shop"]).succeeds();
    daemon.wait_for_trail("resumed", "shop");

    // The pod has the last certificate for a while, and then the new one.
    let certificate = || own.object("v1", "Secret", "driftwarden-webhook").field("/data/tls.crt");
    let first = certificate();
    site.helm(4, &release);
    assert_ne!(certificate(), first);
    edit_is_named(&daemon, 51);
    site.mount("driftwarden");
    daemon.terminate();
    daemon.restart();
    edit_is_named(&daemon, 52);
    assert_eq!(site.forbidden(), [""; 0]);

    own.helm(4, &["uninstall", "driftwarden"]).succeeds();
    assert_eq!(
        site.cluster.api.list("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", ""),
        Vec::<serde_json::Value>::new()
    );
}

#[test]
fn the_server_takes_it_with_a_service_and_with_cert_manager() {
    let site = Installation::new();
    site.cluster.namespace_named("driftwarden");
    for issuer in ["replicas=2", "webhook.certManagerIssuer.name=internal"] {
        let rendered = Release::new()
            .set("webhook.enabled=true,networkPolicy.enabled=true,postgres.urlSecret=db")
            .set(issuer)
            .render();
        // As a dry run, so that the server never calls the Service.
        let objects: Vec<_> = rendered.0.iter().filter(|object| object["kind"] != "Certificate").cloned().collect();
        let create = site.cluster.admin().kubectl(&["create", "--dry-run=server", "--validate=false", "-f", "-"]);
        create.stdin(fixtures::to_yaml(&objects)).succeeds();

        let volumes = &rendered.one("Deployment")["spec"]["template"]["spec"]["volumes"];
        let mounted =
            &items(volumes).iter().find(|volume| volume["name"] == "webhook").unwrap()["secret"]["secretName"];
        let configuration = rendered.one("ValidatingWebhookConfiguration");
        assert_eq!(configuration["webhooks"][0]["failurePolicy"], "Ignore");
        assert_eq!(rendered.all("Certificate").count(), usize::from(issuer.contains("certManager")));
        match rendered.all("Certificate").next() {
            Some(certificate) => {
                let source = &configuration["metadata"]["annotations"]["cert-manager.io/inject-ca-from"];
                assert_eq!(*source, format!("driftwarden/{}", text(&certificate["metadata"]["name"])));
                assert_eq!(certificate["spec"]["secretName"], *mounted);
            }
            None => assert_eq!(rendered.one("Secret")["metadata"]["name"], *mounted),
        }
    }
}
