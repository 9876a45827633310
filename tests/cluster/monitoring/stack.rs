//! A Prometheus and an Alertmanager on loopback, set up from the chart's objects and the example route.

use std::fs::File;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::sync::{Arc, Mutex};

use tempfile::TempDir;

use crate::deploy::chart::{Rendered, items, read, text};
use crate::support::command::{Process, isolated};
use crate::support::fixtures::parse_yaml;
use crate::support::metrics::http_get;
use crate::support::namespace::replace_file;
use crate::support::{Value, eventually_ok, json, tool, with};

/// The receiver's path, and the alert.
type Deliveries = Arc<Mutex<Vec<(String, Value)>>>;

pub struct Stack {
    deliveries: Deliveries,
    _servers: [Process; 2],
    folder: TempDir,
}

impl Stack {
    pub fn start(rendered: &Rendered) -> Self {
        let folder = TempDir::new().unwrap();
        let at = folder.path();
        let (receiver, deliveries) = start_receiver();
        replace_file(&at.join("alertmanager.yaml"), &route_to(&receiver).to_string());
        let flags = ["--config.file=alertmanager.yaml", "--storage.path=silences", "--cluster.listen-address="];
        let (alertmanager, address) = serve("alertmanager", &flags, at);

        replace_file(&at.join("rules.yaml"), &rendered.one("PrometheusRule")["spec"].to_string());
        replace_file(&at.join("targets.json"), "[]");
        let config = json!({
            "global": {"scrape_interval": "1s", "evaluation_interval": "1s"},
            "rule_files": ["rules.yaml"],
            "alerting": {"alertmanagers": [{"static_configs": [{"targets": [address]}]}]},
            "scrape_configs": [scrape_config(rendered.one("ServiceMonitor"))],
        });
        replace_file(&at.join("prometheus.yaml"), &config.to_string());
        let (server, _) = serve("prometheus", &["--config.file=prometheus.yaml", "--storage.tsdb.path=data"], at);
        Self { deliveries, _servers: [server, alertmanager], folder }
    }

    /// Scrapes this address alone, with the target labels that the operator adds.
    pub fn scrape(&self, address: &str, pod: &str) {
        let labels = json!({"namespace": "driftwarden", "service": "driftwarden", "pod": pod});
        replace_file(
            &self.folder.path().join("targets.json"),
            &json!([{"targets": [address], "labels": labels}]).to_string(),
        );
    }

    /// Waits for the alert about the object of this name, and returns the receiver's path with it.
    #[track_caller]
    pub fn wait_for_delivery(&self, alert: &str, object: &str) -> (String, Value) {
        eventually_ok(&format!("{alert} for {object}"), || {
            let all = self.deliveries.lock().unwrap();
            let wanted =
                |(_, sent): &&(String, Value)| sent["labels"]["alertname"] == alert && sent["labels"]["name"] == object;
            all.iter().find(wanted).cloned().ok_or_else(|| format!("delivered: {all:?}"))
        })
    }
}

/// What the Prometheus operator makes of the ServiceMonitor's endpoint.
fn scrape_config(monitor: &Value) -> Value {
    let endpoint = &monitor["spec"]["endpoints"][0];
    let relabel = |rule: &Value| json!({"target_label": rule["targetLabel"], "replacement": rule["replacement"]});
    json!({
        "job_name": "service-monitor",
        "honor_labels": endpoint["honorLabels"] == true,
        "file_sd_configs": [{"files": ["targets.json"]}],
        "relabel_configs": items(&endpoint["relabelings"]).iter().map(relabel).collect::<Vec<_>>(),
    })
}

/// The example configuration, with its waits cut short and every webhook pointed at `receiver`.
fn route_to(receiver: &str) -> Value {
    let mut config = parse_yaml(&read("deploy/monitoring/alertmanager.yaml")).remove(0);
    let route = &mut config["route"]["routes"][0];
    *route = with(route.take(), json!({"group_wait": "0s", "group_interval": "1s"}));
    for each in config["receivers"].as_array_mut().unwrap() {
        let url = format!("http://{receiver}/{}", text(&each["name"]));
        if let Some(Value::Array(hooks)) = each.get_mut("webhook_configs") {
            hooks.iter_mut().for_each(|hook| hook["url"] = json!(url));
        }
    }
    config
}

/// Starts the server on a port of its own choice, and returns its address once it is ready.
pub fn serve(name: &str, flags: &[&str], folder: &Path) -> (Process, String) {
    let log = folder.join(format!("{name}.log"));
    let mut command = isolated(tool(name));
    command.current_dir(folder).args(flags).arg("--web.listen-address=127.0.0.1:0");
    let mut process = Process(command.stderr(File::create(&log).unwrap()).spawn().expect(name));
    let address = eventually_ok(&format!("{name} to be ready"), || {
        let written = std::fs::read_to_string(&log).unwrap();
        assert_eq!(process.exited(), None, "{written}");
        let mut addresses = written.split_whitespace().filter_map(|word| word.strip_prefix("address="));
        let bound = addresses.find(|address| address.starts_with("127.0.0.1:") && !address.ends_with(":0"));
        let ready = bound.filter(|address| matches!(http_get(address, "/-/ready"), Ok((200, _))));
        ready.map(str::to_owned).ok_or_else(|| written.clone())
    });
    (process, address)
}

fn start_receiver() -> (String, Deliveries) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap().to_string();
    let deliveries = Deliveries::default();
    let kept = Arc::clone(&deliveries);
    std::thread::spawn(move || {
        for (path, body) in listener.incoming().flatten().filter_map(receive) {
            kept.lock().unwrap().extend(items(&body["alerts"]).iter().map(|alert| (path.clone(), alert.clone())));
        }
    });
    (address, deliveries)
}

/// Answers one POST, and returns its path and body.
fn receive(mut stream: TcpStream) -> Option<(String, Value)> {
    let mut reader = BufReader::new(&stream);
    let head: Vec<_> = reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let mut body = vec![0; head.iter().find_map(|line| line.strip_prefix("Content-Length: "))?.parse().ok()?];
    reader.read_exact(&mut body).ok()?;
    stream.write_all(b"HTTP/1.1 200 OK\r\nContent-Length: 0\r\nConnection: close\r\n\r\n").ok()?;
    Some((head[0].split(' ').nth(1)?.to_owned(), serde_json::from_slice(&body).ok()?))
}
