//! `driftwarden status`

use crate::faults::proxy::Proxy;
use crate::support::*;

const SHORT_LEASE: &str = "leader.lease_duration = '3s'";

#[test]
fn it_shows_the_daemon_with_its_modes_pauses_and_coverage() {
    let ns = Cluster::shared().namespace("status");
    ns.set_mode("dry-run");
    ns.deploy(&service("web")).edit(of_type("NodePort"));
    ns.create("kubectl-create", &service("stray"));
    ns.driftwarden(&["status"]).exits(1).says(&["No daemon is running", "dry-run:"]);
    ns.driftwarden(&["pause", "svc/web", "--reason", "a test"]).succeeds();

    let daemon = ns.daemon().config("cluster = 'prod'").config(SHORT_LEASE).start();
    let report = daemon.wait_until_published(&ns.name, |_| true);
    let expected = json!({
        "version": env!("CARGO_PKG_VERSION"), "namespaces": [ns.name],
        "coverage": {"sources": {"annotation": 1}, "unmanaged": 1, "drifted": 1},
        "settings": {"cluster": "prod", "max_mode": "revert", "revert": {"delay": "100ms"}},
    });
    let published = &report["daemons"][0];
    assert_eq!(with(published.clone(), expected), *published);
    assert_eq!(
        report["modes"],
        json!([{"namespace": ns.name, "mode": "dry-run", "from": "the label", "daemon": published["name"]}])
    );
    assert_eq!([&report["pauses"][0]["name"], &report["pauses"][0]["reason"]], ["web", "a test"]);
    ns.driftwarden(&["status"]).succeeds().says(&[": running", "revert.delay = 100ms", "svc/web", "1 drifted"]);
    assert_eq!(daemon.wait_for_trail("detected", "web")["cluster"], "prod");
    assert_eq!(
        ns.driftwarden(&["check", "-o", "json", "--config"]).arg(daemon.config_file()).output().json()["cluster"],
        "prod"
    );
}

#[test]
fn a_daemon_that_stops_hangs_or_dies_no_longer_counts() {
    let ns = Cluster::shared().namespace("alive");
    let exit = || ns.driftwarden(&["status"]).output().code;
    let mut daemon = ns.daemon().config(SHORT_LEASE).start();
    daemon.wait_until_published(&ns.name, |_| true);
    daemon.signal("STOP");
    eventually_eq("the status of a daemon that hangs", Some(1), exit);
    daemon.signal("CONT");
    eventually_eq("the status once it goes on", Some(0), exit);
    daemon.terminate();
    assert_eq!(exit(), Some(1), "a clean stop shows at once");

    daemon.restart();
    let report = daemon.wait_until_published(&ns.name, |_| true);
    assert_eq!(report["daemons"].as_array().unwrap().len(), 1, "a restart keeps the object: {report}");
    daemon.kill();
    eventually_eq("the status of a daemon that died", Some(1), exit);
    let gone = ns.driftwarden(&["status"]).exits(1);
    let advised = gone.stdout.lines().find_map(|line| line.trim().strip_prefix("kubectl ")).unwrap();
    ns.kubectl(&advised.split(' ').collect::<Vec<_>>()).succeeds();
    assert_eq!(ns.driftwarden(&["status", "-o", "json"]).exits(1).json()["daemons"], json!([]));
}

#[test]
fn only_the_leader_publishes_and_no_more_often_than_it_renews_its_lease() {
    let ns = Cluster::shared().namespace("elected");
    let proxies = [(); 2].map(|()| Proxy::start(&ns.cluster, &ns.name));
    let replica = |index: usize| {
        let daemon = ns.daemon().kubeconfig(&proxies[index].kubeconfig).config("leader.lease_duration = '6s'");
        daemon.arg("--leader-elect").env("POD_NAME", format!("replica-{index}")).start()
    };
    let leader_of =
        |report: Value| report["daemons"][0]["leader"].as_str().unwrap_or_default().starts_with("replica-1");
    let first = replica(0);
    assert!(!leader_of(first.wait_until_published(&ns.name, |_| true)));
    let _second = replica(1);
    let writes =
        |index: usize, plural: &str| proxies[index].calls(|call| call.is_write() && call.path.contains(plural)).len();
    let [leases, statuses] = ["/leases", "/daemons"].map(|plural| writes(0, plural));
    eventually("three more renewals of the status", || writes(0, "/daemons") >= statuses + 3);
    assert!(writes(0, "/leases") + 1 >= leases + 3);
    assert_eq!(writes(1, "/daemons"), 0);

    first.terminate();
    eventually("the second replica to show", || leader_of(ns.driftwarden(&["status", "-o", "json"]).output().json()));
    ns.driftwarden(&["status"]).succeeds();
}

#[test]
fn without_the_crd_the_daemon_works_and_both_sides_say_what_to_apply() {
    let cluster = Cluster::without_crds(&[]);
    let ns = cluster.namespace("no-crd");
    let web = ns.deploy(&service("web"));
    let mut daemon = ns.daemon().config("mode = 'revert'").start();
    let advice = "driftwarden crds | kubectl apply -f -";
    daemon.wait_for_log("the advice", |line| {
        ["Daemon", advice].iter().all(|part| line["message"].to_string().contains(part))
    });
    web.edit(of_type("NodePort"));
    daemon.wait_for_trail("reverted", "web");
    ns.driftwarden(&["status"]).exits(2).says(&[advice]);

    let crds = Run::driftwarden(&["crds"]).succeeds().stdout;
    cluster.admin().kubectl(&["apply", "--validate=false", "-f", "-"]).stdin(crds).succeeds();
    eventually("the CRD", || ns.driftwarden(&["status"]).output().code != Some(2));
    // It would otherwise try again only after 30 seconds.
    daemon.restart();
    daemon.wait_until_published(&ns.name, |_| true);
}
