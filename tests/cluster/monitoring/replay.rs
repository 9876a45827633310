//! Holds a recording against the shipped rules, through promtool, and against the dashboards, through a Prometheus.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use std::process::Command;

use serde::Deserialize;
use tempfile::TempDir;
use wildmatch::WildMatch;

use super::recording::{Recording, SCRAPE_SECONDS, Series, seconds, series_name};
use super::stack::serve;
use crate::deploy::chart::CHART;
use crate::support::namespace::replace_file;
use crate::support::{Run, Value, json, repository, tool};

/// A midnight, so that the steps of a graph fall on the timeline's whole minutes.
const EPOCH: i64 = 1_728_000_000;

const PAGES: [&str; 3] = ["ServiceExposed", "NoLeader", "Absent"];

/// From and until which minutes.
type Spans = &'static [(f64, f64)];

pub struct Firing {
    alert: &'static str,
    cluster: &'static str,
    /// `NAMESPACE/NAME` and the field.
    subject: Option<(&'static str, &'static str)>,
    spans: Spans,
}

impl Firing {
    pub const fn object(alert: &'static str, object: &'static str, field: &'static str, spans: Spans) -> Self {
        Self { alert, cluster: "prod", subject: Some((object, field)), spans }
    }

    pub const fn daemon(alert: &'static str, cluster: &'static str, spans: Spans) -> Self {
        Self { alert, cluster, subject: None, spans }
    }

    fn is_firing(&self, second: i64) -> bool {
        self.spans.iter().any(|(from, until)| (seconds(*from)..seconds(*until)).contains(&second))
    }

    fn labels(&self) -> BTreeMap<String, String> {
        let severity = if PAGES.contains(&self.alert) { "critical" } else { "warning" };
        let mut labels =
            json!({"alertname": format!("Driftwarden{}", self.alert), "severity": severity, "cluster": self.cluster});
        if let Some((object, field)) = self.subject {
            let (namespace, name) = object.split_once('/').unwrap();
            let own =
                json!({"kind": "Service", "namespace": format!("history-{namespace}"), "name": name, "field": field});
            json_patch::merge(&mut labels, &own);
        }
        serde_json::from_value(labels).unwrap()
    }
}

fn scrape_times(series: &Series) -> impl Iterator<Item = i64> + Clone + use<> {
    (0..series.values().next().unwrap().len() as i64).map(|index| index * SCRAPE_SECONDS)
}

/// At each evaluation, exactly the `expected` alerts fire, and each once.
pub fn assert_alerts(recording: &Recording, expected: &[Firing]) {
    let series = recording.series(0);
    let input = |(name, values): (&String, &Vec<Option<f64>>)| {
        let words: Vec<_> = values.iter().map(|value| value.map_or("stale".to_owned(), |it| it.to_string())).collect();
        json!({"series": name, "values": words.join(" ")})
    };
    let firing = r#"ALERTS{alertstate="firing"}"#;
    let expr = format!(
        "count by (alertname, severity, cluster, kind, namespace, name, field) ({firing} and on (alertname) ALERTS{{name!=\"\"}}) \
         or on (alertname) count by (alertname, severity, cluster) ({firing})"
    );
    let check = |second: i64| {
        let samples = expected.iter().filter(|it| it.is_firing(second));
        let samples: Vec<_> = samples.map(|it| json!({"labels": series_name("", &it.labels()), "value": 1})).collect();
        json!({"expr": expr, "eval_time": format!("{second}s"), "exp_samples": samples})
    };
    let interval = format!("{SCRAPE_SECONDS}s");
    let test = json!({
        "interval": interval,
        "input_series": Vec::from_iter(series.iter().map(input)),
        "promql_expr_test": Vec::from_iter(scrape_times(&series).map(check)),
    });
    let rules = repository(&format!("{CHART}/files/alerts.yaml"));
    let folder = TempDir::new().unwrap();
    let file = folder.path().join("history.yaml");
    replace_file(&file, &json!({"rule_files": [rules], "evaluation_interval": interval, "tests": [test]}).to_string());
    Run::new(tool("promtool")).args(&["test", "rules"]).arg(file).succeeds();
}

/// What someone sees who opens the dashboards at one moment.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Visit {
    minute: f64,
    variables: Vec<String>,
    /// Every panel of every dashboard has to be listed.
    #[serde(default)]
    is_complete: bool,
    /// Lines by dashboard and panel. `*` stands for what was measured, and not scripted.
    shows: BTreeMap<String, BTreeMap<String, Vec<String>>>,
    /// The link in the last row of a table of the overview, by its title.
    #[serde(default)]
    links: BTreeMap<String, String>,
}

/// `firing` has been checked by [`assert_alerts`], and stands in for what a running Prometheus would have stored.
pub fn assert_panels(recording: &Recording, firing: &[Firing], visits: &str) {
    let mut series = recording.series(EPOCH);
    let times = scrape_times(&series);
    for alert in firing {
        let mut labels = alert.labels();
        labels.insert("alertstate".to_owned(), "firing".to_owned());
        series.insert(
            series_name("ALERTS", &labels),
            times.clone().map(|at| alert.is_firing(at).then_some(1.0)).collect(),
        );
    }
    let folder = TempDir::new().unwrap();
    store(&series, &folder);
    // Stored blocks have no staleness markers, so a sample counts only until the next scrape is due.
    let lookback = format!("--query.lookback-delta={}s", SCRAPE_SECONDS - 1);
    let flags = ["--config.file=prometheus.yaml", "--storage.tsdb.path=data", &lookback];
    let (_prometheus, address) = serve("prometheus", &flags, folder.path());

    // Not through `Run`: a download may outlast its deadline, and may need the user's proxy.
    let built = Command::new("make").arg("dashboards/dist").current_dir(repository("")).output().expect("run make");
    assert!(built.status.success(), "{built:?}");
    let mut wrong = String::new();
    for visit in serde_saphyr::from_str::<Vec<Visit>>(visits).unwrap() {
        let evaluate = Run::new(tool("node")).arg(repository("dashboards/dist/evaluate/main.js"));
        let evaluate = evaluate.args(&[&format!("http://{address}"), &(EPOCH + seconds(visit.minute)).to_string()]);
        wrong += &differences(&visit, &visit.variables.iter().fold(evaluate, Run::arg).succeeds().json());
    }
    assert!(wrong.is_empty(), "{wrong}");
}

fn store(series: &Series, folder: &TempDir) {
    let mut text = String::new();
    for (name, values) in series {
        for (second, value) in scrape_times(series).zip(values).filter_map(|(second, value)| Some((second, (*value)?)))
        {
            writeln!(text, "{name} {value} {}", EPOCH + second).unwrap();
        }
    }
    let [samples, data, config] = ["samples.txt", "data", "prometheus.yaml"].map(|name| folder.path().join(name));
    replace_file(&samples, &(text + "# EOF\n"));
    replace_file(&config, "{}");
    Run::new(tool("promtool")).args(&["tsdb", "create-blocks-from", "openmetrics"]).arg(samples).arg(data).succeeds();
}

fn differences(visit: &Visit, shown: &Value) -> String {
    let mut wrong = String::new();
    let all = shown.as_object().unwrap().iter();
    let all =
        all.flat_map(|(dashboard, panels)| panels.as_object().unwrap().keys().map(move |title| (dashboard, title)));
    let listed = visit.shows.iter().flat_map(|(dashboard, panels)| panels.keys().map(move |title| (dashboard, title)));
    for (dashboard, title) in listed.chain(all.filter(|_| visit.is_complete)).collect::<BTreeSet<_>>() {
        let lines: Vec<String> = serde_json::from_value(shown[dashboard][title]["lines"].clone()).expect(title);
        let is_met = |patterns: &Vec<String>| {
            patterns.len() == lines.len()
                && patterns.iter().zip(&lines).all(|(it, line)| WildMatch::new(it).matches(line))
        };
        if !visit.shows.get(dashboard).and_then(|panels| panels.get(title)).is_some_and(is_met) {
            writeln!(wrong, "at {}, {dashboard}, {title} shows:\n  - {}", visit.minute, lines.join("\n  - ")).unwrap();
        }
    }
    for (title, expected) in &visit.links {
        let link = &shown["driftwarden-overview"][title]["link"];
        if !link.as_str().is_some_and(|link| WildMatch::new(expected).matches(link)) {
            writeln!(wrong, "{title} links to {link}").unwrap();
        }
    }
    wrong
}
