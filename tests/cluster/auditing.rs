//! What the daemon records of a drift, what it asks of the cluster to do so, and how it starts and stops.

use std::collections::BTreeSet;

use crate::support::*;

#[track_caller]
fn assert_note_has(event: &Value, fragments: &[&str]) {
    let note = event["note"].as_str().unwrap();
    assert!(fragments.iter().all(|fragment| note.contains(fragment)), "{note:?} lacks one of {fragments:?}");
}

#[test]
fn a_drift_shows_in_metrics_events_and_trail_until_it_is_undone() {
    let ns = Cluster::shared().namespace("audit");
    let web = ns.deploy(&service("web"));
    ns.create("kubectl-create", &service("unmanaged")).edit(of_type("NodePort"));
    let daemon = ns.daemon().start();
    let here = [("kind", "Service"), ("namespace", ns.name.as_str())];
    assert_eq!(daemon.metrics().label_values("objects", &here, "source"), ["annotation", "none"]);
    assert_eq!(daemon.metric("objects", &here), 2.0);

    let edited = web.edit(of_type("LoadBalancer"));
    let detected = daemon.wait_for_trail("detected", "web");
    let expected = json!({
        "kind": "Service", "namespace": ns.name, "fields": "spec.type", "actor": "kubectl-edit", "source": "annotation",
    });
    assert_eq!(with(detected.clone(), expected), detected);
    let labels = [("name", "web"), ("field", "spec.type"), ("actor", "kubectl-edit"), ("owner_kind", "none")];
    daemon.wait_for_metric("drifted", &[&here[..], &labels, &[("state", "open")]].concat(), 1.0);
    assert_eq!(daemon.metrics().series("drifted", &[]).len(), 1);
    assert_eq!(daemon.metric("exposed", &[("name", "web")]), 1.0);
    let event = ns.wait_for_event("DriftDetected", "web");
    assert_note_has(&event, &["spec.type", "ClusterIP", "LoadBalancer", "kubectl-edit"]);
    assert_eq!((&event["type"], &event["regarding"]["uid"]), (&json!("Warning"), &edited["metadata"]["uid"]));

    web.merge("kubectl-patch", of_type("ClusterIP"));
    let resolved = daemon.wait_for_trail("resolved", "web");
    assert_eq!(resolved["resolution"], "undone");
    assert!(resolved["drift_id"].is_string() && resolved["drift_id"] == detected["drift_id"], "{resolved}");
    ns.wait_for_event("DriftResolved", "web");
    eventually("the series to go", || daemon.metrics().series("drifted", &[]).is_empty());
    let metrics = daemon.metrics();
    assert_eq!(metrics.sum("drift_detected_total", &[here[0], here[1], ("field", "spec.type")]), 1.0);
    assert_eq!(metrics.sum("drift_resolved_total", &[here[0], here[1], ("resolution", "undone")]), 1.0);
    assert_eq!(metrics.sum("drift_duration_seconds_count", &[("resolution", "undone")]), 1.0);
    assert_eq!(Vec::from_iter(ns.events("unmanaged").iter().map(|event| &event["reason"])), ["Undeclared"]);
    Run::new(tool("promtool")).args(&["check", "metrics"]).stdin(metrics.text).succeeds();
}

#[test]
fn every_event_is_judged_however_short_the_drift() {
    let ns = Cluster::shared().namespace("brief");
    let scaler = ns.deploy(&hpa("web"));
    let daemon = ns.daemon().start();
    // Stopped, it receives the ten events at once, with the object already back as declared.
    daemon.signal("STOP");
    for count in 20..25 {
        scaler.edit(max_replicas(count));
        scaler.edit(max_replicas(8));
    }
    daemon.signal("CONT");
    daemon.wait_for_metric("drift_resolved_total", &[("kind", "HorizontalPodAutoscaler")], 5.0);
    assert_eq!(daemon.metric("drift_detected_total", &[("field", "spec.maxReplicas")]), 5.0);
    let ids: BTreeSet<_> = daemon.trail("detected", "web").iter().map(|line| line["drift_id"].to_string()).collect();
    assert_eq!(ids.len(), 5);
}

#[test]
fn a_deleted_object_is_missing_only_when_a_manifest_declares_it() {
    let ns = Cluster::shared().namespace("deleted");
    let (declared, applied) = (ns.deploy(&service("declared")), ns.deploy(&service("applied")));
    let daemon = ns.daemon().manifests(&ns.write_manifests("web.yaml", &[service("declared")])).start();
    applied.edit(of_type("NodePort"));
    applied.delete();
    declared.delete();
    assert_eq!(daemon.wait_for_trail("resolved", "applied")["resolution"], "gone");
    daemon.wait_for_metric("drifted", &[("name", "declared"), ("field", "missing")], 1.0);
    assert_eq!(daemon.metrics().label_values("drifted", &[], "name"), ["declared"]);
}

#[test]
fn with_no_config_it_audits_the_whole_cluster_and_writes_only_its_own_records() {
    let folder = tempfile::tempdir().unwrap();
    let (policy, log) = (folder.path().join("policy.json"), folder.path().join("requests.log"));
    let rules = json!([{"level": "Metadata", "userGroups": ["system:serviceaccounts"]}]);
    std::fs::write(&policy, json!({"apiVersion": "audit.k8s.io/v1", "kind": "Policy", "rules": rules}).to_string())
        .unwrap();
    let flags = [format!("--audit-policy-file={}", policy.display()), format!("--audit-log-path={}", log.display())];
    let ns = Cluster::private(&[&flags[0], &flags[1]]).namespace("writes");
    let writes = || -> BTreeSet<String> {
        let text = std::fs::read_to_string(&log).unwrap();
        let requests: Vec<Value> = text.lines().filter_map(|line| serde_json::from_str(line).ok()).collect();
        assert!(requests.iter().any(|request| request["objectRef"]["resource"] == "services"), "nothing was logged");
        let writes =
            requests.iter().filter(|request| !["get", "list", "watch"].contains(&request["verb"].as_str().unwrap()));
        writes.map(|request| request["objectRef"]["resource"].as_str().unwrap().to_owned()).collect()
    };
    // It is allowed everything, so only its own restraint keeps it from writing.
    ns.kubectl(&["create", "serviceaccount", "warden"]).succeeds();
    let subject = format!("--serviceaccount={}:warden", ns.name);
    ns.kubectl(&["create", "clusterrolebinding", "warden", "--clusterrole=cluster-admin", &subject]).succeeds();
    let warden = ns.cluster.service_account(&ns.name, "warden");
    eventually("the binding", || warden.api().request("GET", "/api/v1/services", None).is_ok());

    let manifests = [service("web"), hpa("web"), service("deleted")];
    let [web, scaler, deleted] = manifests.each_ref().map(|manifest| ns.deploy(manifest));
    let file = ns.write_manifests("all.yaml", &manifests);
    let edited = web.edit(of_type("LoadBalancer"));
    warden.driftwarden(&["check", "-A"]).exits(1);
    assert_eq!(writes(), BTreeSet::new(), "check is read-only");

    let daemon = ns.cluster.daemon().without_config().kubeconfig(&warden).manifests(&file).start();
    let raised = scaler.edit(max_replicas(30));
    deleted.delete();
    daemon.wait_for_metric("drifted", &[("namespace", &ns.name)], 3.0);
    // A dry run falls due after the default delay, as a revert would, and also shows a write that it must not make.
    let rehearsal = ns.cluster.namespace("rehearsal");
    rehearsal.set_mode("dry-run");
    rehearsal.deploy(&hpa("later")).edit(max_replicas(30));
    rehearsal.wait_for_event("RevertDryRun", "later");
    assert!(daemon.terminate().success());

    assert_eq!((web.get(), scaler.get(), deleted.try_get()), (edited, raised, None));
    let own = ["events", "drifts", "baselines", "historyentries", "daemons", "selfsubjectreviews"];
    let others: Vec<_> = writes().into_iter().filter(|kind| !own.contains(&&**kind)).collect();
    assert_eq!(others, [""; 0]);
}

#[track_caller]
fn assert_audits_services_alone(ns: &Namespace, identity: &Kubeconfig) -> Daemon {
    let web = ns.deploy(&service("web"));
    let daemon = ns.daemon().kubeconfig(identity).start();
    web.edit(of_type("NodePort"));
    daemon.wait_for_state("web", "open");
    ns.wait_for_event("DriftDetected", "web");
    let mentions = |line: &Value| line.to_string().to_lowercase().contains("horizontalpodautoscaler");
    let warnings: Vec<_> = daemon.log().into_iter().filter(|line| line["level"] == "WARN" && mentions(line)).collect();
    assert_eq!(warnings.len(), 1, "it says so once: {warnings:?}");
    assert_eq!(daemon.get("/readyz").0, 200);

    let output = identity.driftwarden(&["check", "-n", &ns.name, "-o", "json"]).output();
    assert_eq!(output.json()["objects"][0]["status"], "drifted", "{output}");
    assert!(mentions(&output.json()["coverage"]["unseen"]), "{output}");
    // An HPA that it cannot read is neither in sync nor missing.
    let file = ns.write_manifests("hpa.yaml", &[hpa("web")]);
    assert_eq!(Verdicts::of(identity.driftwarden(&["check", "-f"]).arg(file)).paths("hpa/web"), ["unknown"]);
    daemon
}

#[test]
fn without_the_right_to_hpas_it_says_so_and_audits_services() {
    let ns = Cluster::shared().namespace("no-hpa-right");
    let account = ns.account(
        "warden",
        json!([
            {"apiGroups": [""], "resources": ["services", "namespaces"], "verbs": ["get", "list", "watch"]},
            {"apiGroups": ["events.k8s.io"], "resources": ["events"], "verbs": ["create"]},
        ]),
    );
    let daemon = assert_audits_services_alone(&ns, &account);
    assert!(daemon.metric("errors_total", &[("component", "forbidden")]) >= 1.0);
}

#[test]
fn without_the_hpa_api_it_says_so_and_audits_services() {
    let cluster = Cluster::without_crds(&["--runtime-config=autoscaling/v1=false,autoscaling/v2=false"]);
    assert_audits_services_alone(&cluster.namespace("no-hpa-api"), &cluster.admin());
}

#[test]
fn it_watches_only_the_configured_kinds_and_labels() {
    let ns = Cluster::shared().namespace("narrow");
    let labelled = |manifest| with(manifest, json!({"metadata": {"labels": {"team": "shop"}}}));
    ns.deploy(&labelled(service("chosen"))).edit(of_type("NodePort"));
    ns.deploy(&service("unlabelled")).edit(of_type("NodePort"));
    ns.deploy(&labelled(hpa("other-kind"))).edit(max_replicas(30));
    // What the selector hides must not count as deleted.
    let file = ns.write_manifests("hidden.yaml", &[service("unlabelled"), labelled(hpa("other-kind"))]);
    let daemon = ns.daemon().config("[watch]\nkinds = ['Service']\nselector = 'team=shop'").manifests(&file).start();
    assert_eq!(daemon.metrics().label_values("drifted", &[], "name"), ["chosen"]);
}

#[test]
fn it_serves_its_probes_and_stops_cleanly_on_a_signal() {
    let ns = Cluster::shared().namespace("signals");
    for signal in ["TERM", "INT"] {
        let daemon = ns.daemon().start();
        assert_eq!([daemon.get("/healthz").0, daemon.get("/readyz").0, daemon.get("/other").0], [200, 200, 404]);
        assert_eq!(daemon.metric("build_info", &[("version", env!("CARGO_PKG_VERSION"))]), 1.0);
        // A scraper's idle connection must not hold the exit up.
        let _idle = std::net::TcpStream::connect(daemon.address()).unwrap();
        daemon.signal(signal);
        assert_eq!(daemon.wait_for_exit().code(), Some(0), "after SIG{signal}");
        assert_eq!(daemon.log().len(), daemon.log_text().lines().count(), "every line is JSON");
        assert!(daemon.log().iter().all(|line| line["level"] != "ERROR"));
    }
}

#[test]
fn the_text_log_has_the_trail_without_colour_codes() {
    let ns = Cluster::shared().namespace("text-log");
    ns.deploy(&service("web")).edit(of_type("NodePort"));
    let daemon = ns.daemon().arg("--log-format").arg("text").spawn();
    let line =
        eventually_some("the trail", || daemon.log_text().lines().find(|l| l.contains("spec.type")).map(String::from));
    assert!(["web", &ns.name, "kubectl-edit"].iter().all(|word| line.contains(word)), "{line}");
    assert!(!line.starts_with('{') && !line.contains('\u{1b}'), "{line:?}");
}
