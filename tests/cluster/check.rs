//! `driftwarden check`: what it reads, its four outputs and its exit codes.

use crate::support::fixtures::to_yaml;
use crate::support::*;

/// `web` is drifted as a Service and as an HPA, `calm` is in sync, and `stray` has no intent.
fn shop() -> Namespace {
    let ns = Cluster::shared().namespace("check");
    ns.deploy(&service("web")).edit(of_type("LoadBalancer"));
    ns.deploy(&hpa("web")).merge("kubectl-patch", max_replicas(30));
    ns.deploy(&service("calm"));
    ns.create("kubectl-create", &service("stray"));
    ns
}

fn judged(verdicts: &Verdicts) -> Vec<&str> {
    verdicts.objects.keys().map(String::as_str).collect()
}

#[test]
fn the_table_has_a_row_for_each_field_and_ends_with_the_coverage() {
    let ns = shop();
    let output = ns.driftwarden(&["check"]).exits(1);
    for cells in
        [["spec.type", "ClusterIP", "LoadBalancer", "kubectl-edit"], ["spec.maxReplicas", "8", "30", "kubectl-patch"]]
    {
        let is_row = |line: &&str| line.contains("web") && cells.iter().all(|cell| line.contains(cell));
        assert_eq!(output.stdout.lines().filter(is_row).count(), 1, "{output}");
    }
    let (_, coverage) = output.stdout.rsplit_once("kubectl-").unwrap();
    assert!(coverage.contains("annotation") && coverage.contains("unmanaged"), "{output}");
    assert!(!output.stdout.contains("unmanaged: ") && !output.stdout.contains('\u{1b}'), "{output}");
    ns.driftwarden(&["check", "--unmanaged"]).exits(1).says(&[&format!("unmanaged: Service {}/stray", ns.name)]);
}

#[test]
fn the_diff_is_unified_leaves_out_side_effects_and_is_coloured_only_on_request() {
    let ns = shop();
    let output = ns.driftwarden(&["check", "-o", "diff"]).exits(1);
    output.says(&["--- ", "+++ ", "@@ "]);
    let changes = output.stdout.lines().filter(|line| line.starts_with("- ") || line.starts_with("+ "));
    let mut changes: Vec<_> = changes.map(|line| line.replace([' ', '"'], "")).collect();
    changes.sort();
    assert_eq!(changes, ["+maxReplicas:30", "+type:LoadBalancer", "-maxReplicas:8", "-type:ClusterIP"], "{output}");
    assert!(!output.stdout.contains('\u{1b}'), "{output}");

    let coloured = ns.driftwarden(&["check", "-o", "diff"]).env("CLICOLOR_FORCE", "1").exits(1);
    coloured.says(&["\u{1b}[31m-", "\u{1b}[32m+"]);
}

#[test]
fn json_gives_each_field_and_the_coverage() {
    let ns = shop();
    let verdicts = Verdicts::of(ns.driftwarden(&["check", "--unmanaged"]));
    assert_eq!(judged(&verdicts), ["hpa/web", "svc/calm", "svc/web"]);
    let web = &verdicts.objects["svc/web"];
    let expected = json!({
        "kind": "Service", "namespace": ns.name, "name": "web", "source": "annotation", "status": "drifted",
        "fields": [{
            "path": "spec.type", "expected": "ClusterIP", "actual": "LoadBalancer", "actor": "kubectl-edit",
            "source": "annotation", "expected_known": true, "immutable": false, "exposes": true, "cause": "edited",
        }],
    });
    assert_eq!(with(web.clone(), expected), *web);
    let bound = &verdicts.fields("hpa/web")[0];
    assert_eq!([&bound["expected"], &bound["actual"]], [8, 30]);
    assert_eq!(verdicts.paths("svc/calm"), [""; 0]);
    let coverage = &verdicts.report["coverage"];
    assert_eq!([&coverage["by_source"]["annotation"], &coverage["unmanaged"]], [3, 1]);
    assert!(verdicts.report["unmanaged"][0].to_string().contains("stray"), "{}", verdicts.report);
}

#[test]
fn paths_name_ports_and_quote_map_keys() {
    let ns = Cluster::shared().namespace("paths");
    let label = |value| json!({"metadata": {"labels": {"app.kubernetes.io/name": value}}});
    let web = ns.deploy(&with(service("web"), label("web")));
    web.merge("kubectl-label", label("shop"));
    web.update("k9s", |live| live["spec"]["ports"][0]["protocol"] = "UDP".into());
    web.edit(json!({"spec": {"selector": {"app": "other"}}}));
    let verdicts = Verdicts::of(ns.driftwarden(&["check"]));
    let mut found: Vec<_> =
        verdicts.fields("svc/web").iter().map(|field| json!([field["path"], field["actor"]])).collect();
    found.sort_by_key(Value::to_string);
    let expected = [
        json!([r#"metadata.labels["app.kubernetes.io/name"]"#, "kubectl-label"]),
        json!(["spec.ports[http].protocol", "k9s"]),
        json!([r#"spec.selector["app"]"#, "kubectl-edit"]),
    ];
    assert_eq!(found, expected);
}

#[test]
fn the_ignore_output_silences_todays_drift_and_no_later_one() {
    let ns = shop();
    // Values and paths that are awkward to spell in a rule: removals, list items, quotes and a missing object.
    let note =
        |value: Value| json!({"metadata": {"annotations": {"example.com/note": value, "example.com/gone": value}}});
    let manifests =
        [service("web"), hpa("web"), service("calm"), with(service("odd"), note("a".into())), service("lost")];
    let odd = ns.deploy(&manifests[3]);
    odd.edit(with(note("say \"*\"\n\\".into()), json!({"spec": {"ports": [{"name": "debug", "port": 6060}]}})));
    odd.edit(json!({"metadata": {"annotations": {"example.com/gone": null}}}));
    ns.hpa("web").edit(json!({"spec": {"behavior": {"scaleDown": {"selectPolicy": "Disabled"}}, "metrics": []}}));
    let file = ns.write_manifests("all.yaml", &manifests);
    let check = || ns.driftwarden(&["check", "-f"]).arg(&file);

    let rules = ns.write("rules.toml", &check().args(&["-o", "ignore"]).exits(1).stdout);
    Run::driftwarden(&["config", "check"]).arg(&rules).succeeds();
    check().arg("--config").arg(&rules).succeeds();

    ns.service("web").edit(of_type("NodePort"));
    ns.service("calm").edit(of_type("LoadBalancer"));
    ns.hpa("web").edit(json!({"spec": {"minReplicas": 5}}));
    odd.edit(json!({"metadata": {"annotations": {"example.com/gone": "back"}}}));
    let later = Verdicts::of(check().arg("--config").arg(&rules));
    assert_eq!(later.paths("svc/web"), ["spec.type"], "another value");
    assert_eq!(later.paths("svc/calm"), ["spec.type"], "another object");
    assert_eq!(later.paths("hpa/web"), ["spec.minReplicas"], "another field");
    assert_eq!(later.paths("svc/odd"), [r#"metadata.annotations["example.com/gone"]"#], "a value where none was");

    let elsewhere = shop();
    let verdicts = Verdicts::of(elsewhere.driftwarden(&["check", "--config"]).arg(&rules));
    assert_eq!(verdicts.paths("svc/web"), ["spec.type"], "another namespace");
}

#[test]
fn with_files_it_judges_only_what_they_declare_in_any_form() {
    let ns = shop();
    let list = json!({"apiVersion": "v1", "kind": "List", "items": [service("stray"), hpa("absent")]});
    let knative = with(service("other-group"), json!({"apiVersion": "serving.knative.dev/v1"}));
    let config_map = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "other-kind"}});
    ns.write("apps/list.json", &list.to_string());
    ns.write("apps/deep/many.yml", &format!("# empty\n---\n{}", to_yaml(&[knative, service("calm"), config_map])));
    ns.write("apps/kustomization.yaml", "resources: [list.json]\n");
    ns.write("apps/README.md", "not: [yaml\n");
    // The manifest outranks the last-applied annotation.
    let piped = with(service("web"), of_type("LoadBalancer")).to_string();
    let verdicts = Verdicts::of(ns.driftwarden(&["check", "-f", "-", "-f"]).arg(ns.folder().join("apps")).stdin(piped));
    assert_eq!(judged(&verdicts), ["hpa/absent", "svc/calm", "svc/stray", "svc/web"]);
    assert_eq!(verdicts.paths("hpa/absent"), ["missing"]);
    for name in ["svc/calm", "svc/stray", "svc/web"] {
        assert_eq!((verdicts.paths(name), &verdicts.objects[name]["source"]), (vec![], &json!("manifest")));
    }
}

#[test]
fn the_namespace_comes_from_the_manifest_the_flag_or_the_context() {
    let cluster = Cluster::without_crds(&[]);
    let [calm, edited] = ["calm", "edited"].map(|name| cluster.namespace_named(name));
    calm.deploy(&service("web"));
    edited.deploy(&service("web")).edit(of_type("NodePort"));
    let in_edited = cluster.kubeconfig_for(&cluster.server(), &cluster.token(), "edited");
    let unplaced = service("web").to_string();

    in_edited.driftwarden(&["check"]).exits(1);
    in_edited.driftwarden(&["check", "-n", "calm"]).succeeds();
    in_edited.driftwarden(&["check", "-f", "-"]).stdin(&unplaced).exits(1);
    in_edited.driftwarden(&["check", "-f", "-", "-n", "calm"]).stdin(&unplaced).succeeds();
    calm.driftwarden(&["check", "-f", "-"]).stdin(edited.place(&service("web")).to_string()).exits(1);
    Run::driftwarden(&["check", "--context", "test", "--kubeconfig"]).arg(in_edited.path()).exits(1);

    let everywhere = cluster.admin().driftwarden(&["check", "-A", "-o", "json"]).exits(1).json();
    let statuses: Vec<_> =
        everywhere["objects"].as_array().unwrap().iter().map(|o| [&o["namespace"], &o["status"]]).collect();
    // The API server is the author of its own Service, default/kubernetes.
    assert_eq!(statuses, [["calm", "in-sync"], ["default", "in-sync"], ["edited", "drifted"]]);
}

#[test]
fn an_unreadable_annotation_is_unknown_and_never_in_sync() {
    let ns = shop();
    let annotations = json!({"kubectl.kubernetes.io/last-applied-configuration": "{\"spec\": "});
    ns.service("calm").edit(json!({"metadata": {"annotations": annotations}}));
    let verdicts = Verdicts::of(ns.driftwarden(&["check"]));
    assert_eq!(verdicts.paths("svc/calm"), ["unknown"]);
    assert!(verdicts.objects["svc/calm"]["problem"].is_string(), "{}", verdicts.report);
    assert_eq!(verdicts.paths("svc/web"), ["spec.type"], "the others are still judged");
}

#[test]
fn without_the_right_to_list_it_could_not_tell() {
    let ns = shop();
    let account = ns.account("blind", json!([{"apiGroups": [""], "resources": ["pods"], "verbs": ["list"]}]));
    account.driftwarden(&["check"]).exits(2).says(&["services"]);
}
