//! The dashboards, the rules, their tests and the docs agree with each other.

use std::collections::BTreeSet;

use super::sources::{alerts, dashboards, metrics_in, queries, rules_of};
use crate::deploy::chart::{Release, items, read, stems, text};
use crate::support::fixtures::parse_yaml;
use crate::support::{Value, json, with};

fn alert_names() -> BTreeSet<String> {
    alerts().iter().map(|rule| text(&rule["alert"]).to_owned()).collect()
}

#[test]
fn every_metric_in_use_is_documented() {
    let page = read("docs/metrics.md");
    let documented: BTreeSet<_> = page.split('`').skip(1).step_by(2).collect();
    let mut exprs = queries();
    exprs.extend(alerts().iter().map(|rule| text(&rule["expr"]).to_owned()));
    let used: BTreeSet<_> = exprs.iter().flat_map(|expr| metrics_in(expr)).collect();
    assert!(used.contains("driftwarden_drifted"));
    // process_* are the client library's, and `tests/cluster/monitoring/timeline.rs` shows that they are exported.
    let ours = used.iter().filter_map(|metric| Some((*metric, metric.strip_prefix("driftwarden_")?)));
    let missing: Vec<_> =
        ours.filter(|(full, short)| !documented.contains(full) && !documented.contains(short)).collect();
    assert_eq!(missing, []);
}

#[test]
fn every_alert_has_a_runbook_entry_and_links_to_it_and_to_a_dashboard() {
    let runbook = read("docs/runbook.md");
    let entries = runbook.lines().filter_map(|line| line.strip_prefix("## ")).filter(|h| h.starts_with("Driftwarden"));
    assert_eq!(entries.map(str::to_owned).collect::<BTreeSet<_>>(), alert_names());

    let (dashboards, overview) = (dashboards(), read("docs/monitoring.md"));
    for rule in alerts() {
        let (name, links) = (text(&rule["alert"]), &rule["annotations"]);
        assert!(overview.contains(name), "docs/monitoring.md lists {name}");
        assert_eq!(links["runbook_url"], format!("docs/runbook.md#{}", name.to_lowercase()));
        let leads_to =
            |dashboard: &Value| text(&links["dashboard_url"]).starts_with(&format!("/d/{}?", text(&dashboard["uid"])));
        assert!(dashboards.iter().any(leads_to), "{name}");
    }
}

#[test]
fn every_hold_is_in_the_runbook_or_left_out_of_the_alert_on_purpose() {
    let page = read("docs/reverting.md");
    let section = page.split("\n## ").find(|section| section.starts_with("Holds")).unwrap();
    let holds = section.lines().filter_map(|line| Some(line.strip_prefix("| `")?.split_once('`')?.0));
    let rule = alerts().into_iter().find(|rule| rule["alert"] == "DriftwardenRevertHeld").unwrap();
    let left_out = text(&rule["expr"]).split("reason!~\"").nth(1).unwrap().split('"').next().unwrap();

    let runbook = read("docs/runbook.md");
    let unexplained = holds.filter(|hold| !runbook.contains(&format!("`{hold}`")));
    assert_eq!(unexplained.collect::<BTreeSet<_>>(), left_out.split('|').collect());
}

#[test]
fn promtool_sees_every_alert_both_firing_and_quiet() {
    let (mut firing, mut quiet) = (BTreeSet::new(), BTreeSet::new());
    for stem in stems("tests/alerts", "") {
        let file = parse_yaml(&read(&format!("tests/alerts/{stem}.yaml"))).remove(0);
        for case in items(&file["tests"]).iter().flat_map(|test| items(&test["alert_rule_test"])) {
            let seen = if items(&case["exp_alerts"]).is_empty() { &mut quiet } else { &mut firing };
            seen.insert(text(&case["alertname"]).to_owned());
        }
    }
    assert_eq!(firing, alert_names());
    assert_eq!(quiet, alert_names());
}

#[test]
fn the_chart_ships_the_rule_file_narrowed_to_its_own_job() {
    let rendered = Release::new().example("kube-prometheus-stack").render();
    let job = &rendered.one("ServiceMonitor")["spec"]["endpoints"][0]["relabelings"][0]["replacement"];
    let selector = format!("job={job}");
    let narrowed = alerts().into_iter().map(|rule| {
        let expr = text(&rule["expr"]).replace(r#"job="driftwarden""#, &selector);
        assert_eq!(expr.matches(&selector).count(), metrics_in(&expr).count(), "a selector lacks the job: {expr}");
        with(rule, json!({"expr": expr}))
    });
    assert_eq!(rules_of(&rendered.one("PrometheusRule")["spec"]), narrowed.collect::<Vec<_>>());
}

#[test]
fn the_chart_ships_the_dashboards() {
    let rendered = Release::new().example("kube-prometheus-stack").render();
    let shipped = rendered.all("ConfigMap").find(|map| map["metadata"]["labels"]["grafana_dashboard"] == "1").unwrap();
    let parsed = shipped["data"].as_object().unwrap().values().map(|file| serde_json::from_str(text(file)).unwrap());
    assert_eq!(parsed.collect::<Vec<Value>>(), dashboards());
    assert!(
        shipped.to_string().len() < 256 << 10,
        "`kubectl apply` keeps a copy in an annotation, which has this limit"
    );
}

#[test]
fn with_a_database_the_chart_ships_its_dashboard_and_alerts_link_to_it() {
    let rendered = Release::new().example("kube-prometheus-stack").set("postgres.urlSecret=db").render();
    let shipped = rendered.all("ConfigMap").find(|map| map["metadata"]["labels"]["grafana_dashboard"] == "1").unwrap();
    let dashboard: Value = serde_json::from_str(text(&shipped["data"]["driftwarden-history.json"])).unwrap();
    let rules = rules_of(&rendered.one("PrometheusRule")["spec"]);
    let page = rules.iter().find(|rule| rule["alert"] == "DriftwardenServiceExposed").unwrap();
    let (path, query) = text(&page["annotations"]["history_url"]).split_once('?').unwrap();
    assert!(path.ends_with(&format!("/d/{}", text(&dashboard["uid"]))), "{path}");
    for variable in query.split('&').map(|pair| &pair.split('=').next().unwrap()["var-".len()..]) {
        assert!(items(&dashboard["templating"]["list"]).iter().any(|known| known["name"] == variable), "{variable}");
    }
}

#[test]
fn panels_stay_on_the_grid_and_do_not_overlap() {
    for dashboard in dashboards() {
        let mut taken = BTreeSet::new();
        for panel in items(&dashboard["panels"]) {
            let [x, y, w, h] = ["x", "y", "w", "h"].map(|key| panel["gridPos"][key].as_u64().unwrap());
            assert!(w > 0 && h > 0 && x + w <= 24, "{} is off the grid", panel["title"]);
            for cell in (x..x + w).flat_map(|x| (y..y + h).map(move |y| (x, y))) {
                assert!(taken.insert(cell), "{} overlaps another panel at {cell:?}", panel["title"]);
            }
        }
        assert!(!taken.is_empty());
    }
}

#[test]
fn every_column_has_a_width_and_all_fit_a_screen_of_1440_pixels() {
    // The page's margins with the menu closed, and a panel's own padding and scroll bar.
    let pixels = |panel: &Value| (1440 - 32) * panel["gridPos"]["w"].as_u64().unwrap() / 24 - 24;
    let panels: Vec<_> = dashboards().iter().flat_map(|dashboard| items(&dashboard["panels"]).to_vec()).collect();
    for table in panels.iter().filter(|panel| panel["type"] == "table") {
        let properties = items(&table["fieldConfig"]["overrides"]).iter().flat_map(|it| items(&it["properties"]));
        let widths: Vec<_> =
            properties.filter(|it| it["id"] == "custom.width").filter_map(|it| it["value"].as_u64()).collect();
        let columns = items(&table["transformations"][1]["options"]["include"]["names"]);
        assert!(!columns.is_empty() && widths.len() == columns.len(), "{}", table["title"]);
        assert!(widths.iter().sum::<u64>() <= pixels(table), "{} needs {widths:?}", table["title"]);
    }
}

#[test]
fn panels_explain_themselves_and_follow_the_variables() {
    for dashboard in dashboards() {
        let variables: Vec<_> =
            items(&dashboard["templating"]["list"]).iter().map(|each| text(&each["name"])).collect();
        assert_eq!(variables[..3], ["datasource", "cluster", "namespace"]);
        for panel in items(&dashboard["panels"]) {
            let title = &panel["title"];
            assert_eq!(panel["datasource"]["uid"], "${datasource}", "{title}");
            assert!(!text(&panel["description"]).is_empty(), "{title}");
            assert!(!text(&panel["fieldConfig"]["defaults"]["noValue"]).is_empty(), "{title}");
            assert!(text(&panel["targets"][0]["expr"]).contains("$cluster"), "{title}");
        }
    }
}
