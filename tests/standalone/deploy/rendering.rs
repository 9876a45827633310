//! What the chart renders, and what it refuses to.

use super::chart::{CHART, Release, Rendered, every_value, items, read, text, variants};
use crate::support::fixtures::parse_yaml;
use crate::support::{Run, Value, json, with};

#[test]
fn helm_3_and_4_render_the_same() {
    for release in variants() {
        assert_eq!(Rendered::parse(&release.template(3).succeeds().stdout), release.render());
    }
}

#[test]
fn the_config_value_reaches_the_daemon_unchanged() {
    let rendered = every_value().render();
    let config: Value = toml::from_str(rendered.config()).unwrap();
    let given = parse_yaml(&read("tests/cluster/deploy/every-value.yaml")).remove(0)["config"].take();
    assert_eq!(with(config.clone(), given), config);

    // The mounted folders exist only in a pod.
    let local = with(config, json!({"intent": {"manifests": null, "profiles": null}}));
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, toml::to_string(&local).unwrap()).unwrap();
    Run::driftwarden(&["config", "check"]).arg(file.path()).succeeds();

    // What Helm's own toToml would have written.
    std::fs::write(&file, "[revert]\nmax_per_minute = 60.0").unwrap();
    Run::driftwarden(&["config", "check"]).arg(file.path()).exits(2).says(&["60.0"]);
}

#[test]
fn every_documented_key_can_be_set_or_is_the_charts_own() {
    let example = read("config.example.toml");
    let (_, commented_rule) = example.split_once("# [[ignore]]").unwrap();
    let documented: Value =
        toml::from_str(&format!("{example}[[ignore]]{}", commented_rule.replace("\n# ", "\n"))).unwrap();
    let schema: Value = serde_json::from_str(&read(&format!("{CHART}/values.schema.json"))).unwrap();
    let settable = &schema["properties"]["config"]["properties"];
    let derived: Value = toml::from_str(Release::new().render().config()).unwrap();

    let mut neither = Vec::new();
    for (section, content) in documented.as_object().unwrap() {
        let table = content.get(0).unwrap_or(content).as_object();
        let known = &settable[section].get("items").unwrap_or(&settable[section])["properties"];
        let keys = table.into_iter().flatten().map(|(key, _)| key);
        let unknown = keys.filter(|key| known[key].is_null() && derived[section][key].is_null());
        neither.extend(unknown.map(|key| format!("{section}.{key}")));
        assert!(!settable[section].is_null() || !derived[section].is_null(), "{section}");
    }
    // The Lease stays in the pod's namespace, where its Role is. The chart sets the others once their feature is on.
    assert_eq!(
        neither,
        [
            "history.postgres_url_file",
            "leader.namespace",
            "revert.kinds",
            "webhook.cert_file",
            "webhook.key_file",
            "webhook.listen"
        ]
    );
}

#[test]
fn a_change_of_mode_restarts_no_pod_but_a_change_of_scope_does() {
    let pod = |release: Release| release.render().one("Deployment")["spec"]["template"].clone();
    let before = pod(Release::new());
    assert_eq!(pod(Release::new().set("config.max_mode=audit,config.namespaces.shop=revert")), before);
    assert_ne!(pod(Release::new().set("watch.hpas=true")), before);
}

#[test]
fn mistaken_values_are_refused_by_name() {
    for (assignment, complaint) in [
        ("revert.enable=true", "enable"),
        ("config.mode=enforce", "mode"),
        ("config.mode=false", "mode"),
        ("config.revert.delay=10", "delay"),
        ("config.watch.namespaces={shop}", "namespaces"),
        ("watch.namespaces={team-*}", "namespaces"),
        ("revert.namespaces={shop}", "without revert.enabled"),
        ("revert.enabled=true,revert.namespaces={shop},watch.namespaces={db}", "not in watch.namespaces"),
        ("rbac.clusterRoles=false", "needs watch.namespaces"),
        ("serviceAccount.create=false", "serviceAccount.name is required"),
        ("manifests.gitSync.enabled=true", "needs both image and repo"),
        ("manifests.gitSync.sshSecret=a,manifests.gitSync.httpsSecret=b", "not both"),
        ("monitoring.alerts.enabled=true,monitoring.alerts.disabled={Reverted}", "DriftwardenChangeReverted"),
        ("monitoring.alerts.grafanaUrl=grafana.example.com", "grafanaUrl"),
    ] {
        Release::new().set(assignment).template(4).exits(1).says(&[complaint]);
    }
}

#[test]
fn git_sync_never_holds_the_token() {
    let rendered = Release::new().example("manifests-git").render();
    let pod = &rendered.one("Deployment")["spec"]["template"]["spec"];
    assert_eq!(pod["automountServiceAccountToken"], false);
    let containers = items(&pod["initContainers"]).iter().chain(items(&pod["containers"]));
    let holds = |container: &Value| items(&container["volumeMounts"]).iter().any(|mount| mount["name"] == "token");
    let holders: Vec<_> = containers.map(|container| (text(&container["name"]), holds(container))).collect();
    assert_eq!(holders, [("git-clone", false), ("driftwarden", true), ("git-sync", false)]);
}

#[test]
fn alerts_take_the_releases_links_labels_and_overrides() {
    let rendered = every_value().render();
    let groups = items(&rendered.one("PrometheusRule")["spec"]["groups"]);
    let rule = |name: &str| groups.iter().flat_map(|group| items(&group["rules"])).find(|rule| rule["alert"] == name);
    assert_eq!(rule("DriftwardenLongPause"), None);
    let reverted = rule("DriftwardenChangeReverted").unwrap();
    assert_eq!(reverted["labels"], json!({"severity": "critical", "team": "platform"}));
    assert_eq!(reverted["annotations"]["runbook_url"], "https://wiki.example.com/runbook#driftwardenchangereverted");
    assert!(text(&reverted["annotations"]["dashboard_url"]).starts_with("https://grafana.example.com/d/driftwarden-"));
    let absent = text(&rule("DriftwardenAbsent").unwrap()["expr"]);
    assert_eq!(absent.matches(r#"driftwarden_build_info{job="driftwarden/warden", cluster="prod"}"#).count(), 3);
    assert_eq!(rule("DriftwardenDriftPersists").unwrap()["labels"]["severity"], "warning");
}

#[test]
fn the_chart_deploys_this_version() {
    assert_eq!(parse_yaml(&read(&format!("{CHART}/Chart.yaml")))[0]["appVersion"], env!("CARGO_PKG_VERSION"));
}
