//! `driftwarden run` as a child process, seen through its log and its HTTP routes.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::{ExitStatus, Stdio};
use std::sync::{Mutex, MutexGuard, PoisonError};

use serde_json::Value;
use tempfile::TempDir;

use super::cluster::{Cluster, Kubeconfig};
use super::command::{Process, isolated};
use super::metrics::{Metrics, http_get};
use super::namespace::replace_file;
use super::wait::{eventually_eq, eventually_ok, eventually_some};

/// The one departure from the product's defaults: ten seconds before each revert would add up.
const TEST_CONFIG: &str = "revert.delay = '100ms'";

#[derive(Clone)]
#[must_use]
pub struct DaemonBuilder {
    /// Keeps a private control plane alive for as long as its daemons.
    cluster: Cluster,
    binary: PathBuf,
    kubeconfig: Kubeconfig,
    config: Option<Value>,
    args: Vec<OsString>,
    env: Vec<(String, OsString)>,
}

impl DaemonBuilder {
    pub(super) fn new(cluster: Cluster) -> Self {
        Self {
            binary: env!("CARGO_BIN_EXE_driftwarden").into(),
            kubeconfig: cluster.admin(),
            cluster,
            config: None,
            args: Vec::new(),
            env: Vec::new(),
        }
        .config(TEST_CONFIG)
    }

    /// Merges TOML, key by key, over the config so far.
    pub fn config(mut self, text: &str) -> Self {
        let more: Value = toml::from_str(text).expect("the test's config is TOML");
        json_patch::merge(self.config.get_or_insert_default(), &more);
        self
    }

    /// Runs with no config file at all, and so watches the whole cluster.
    pub fn without_config(mut self) -> Self {
        self.config = None;
        self
    }

    #[allow(dead_code, reason = "the benchmark measures other builds")]
    pub fn binary(self, binary: &Path) -> Self {
        Self { binary: binary.to_owned(), ..self }
    }

    /// Adds `-f PATH`.
    pub fn manifests(self, path: &Path) -> Self {
        self.arg("-f").arg(path)
    }

    pub fn kubeconfig(mut self, kubeconfig: &Kubeconfig) -> Self {
        self.kubeconfig = kubeconfig.clone();
        self
    }

    pub fn arg(mut self, arg: impl AsRef<OsStr>) -> Self {
        self.args.push(arg.as_ref().to_owned());
        self
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.env.push((name.to_owned(), value.as_ref().to_owned()));
        self
    }

    /// Starts it and waits until it is ready.
    #[track_caller]
    pub fn start(self) -> Daemon {
        let daemon = self.spawn();
        daemon.wait_until_ready();
        daemon
    }

    /// Starts it without waiting.
    pub fn spawn(self) -> Daemon {
        let folder = TempDir::new().expect("a folder for the daemon");
        self.write_config(folder.path());
        Daemon { process: Mutex::new(self.launch(folder.path())), setup: self, folder, earlier_log: String::new() }
    }

    fn write_config(&self, folder: &Path) {
        if let Some(config) = &self.config {
            replace_file(&folder.join("config.toml"), &toml::to_string(config).expect("the config is a table"));
        }
    }

    /// Starts it with its log going to `stderr`, where none of [`Daemon`]'s methods can read it.
    pub fn spawn_logging_to(self, stderr: impl Into<Stdio>, folder: &Path) -> Process {
        self.write_config(folder);
        self.launch_logging_to(stderr.into(), folder)
    }

    fn launch(&self, folder: &Path) -> Process {
        self.launch_logging_to(File::create(folder.join("log")).expect("create the log").into(), folder)
    }

    fn launch_logging_to(&self, log: Stdio, folder: &Path) -> Process {
        let mut command = isolated(&self.binary);
        command.args(["run", "--listen", "127.0.0.1:0"]).args(&self.args);
        if !self.args.iter().any(|arg| arg == "--log-format") {
            command.args(["--log-format", "json"]);
        }
        if self.config.is_some() {
            command.arg("--config").arg(folder.join("config.toml"));
        }
        command.env("KUBECONFIG", self.kubeconfig.path()).envs(self.env.iter().cloned());
        Process(command.stdin(Stdio::null()).stderr(log).spawn().expect("start driftwarden"))
    }
}

/// Killed when dropped; prints its log if the test is failing by then.
pub struct Daemon {
    process: Mutex<Process>,
    setup: DaemonBuilder,
    folder: TempDir,
    earlier_log: String,
}

impl Daemon {
    pub fn pid(&self) -> u32 {
        self.process().0.id()
    }

    pub fn config_file(&self) -> PathBuf {
        self.folder.path().join("config.toml")
    }

    /// Merges TOML over the config file. The daemon notices in its own time.
    pub fn reconfigure(&mut self, text: &str) {
        self.setup = self.setup.clone().config(text);
        self.setup.write_config(self.folder.path());
    }

    /// `127.0.0.1:PORT`
    #[track_caller]
    pub fn address(&self) -> String {
        let line = self.wait_for_log("the listening address", |line| line["message"] == "listening");
        line["address"].as_str().expect("an address").to_owned()
    }

    /// The status and body of a route.
    #[track_caller]
    pub fn get(&self, path: &str) -> (u16, String) {
        self.assert_running();
        http_get(&self.address(), path).expect("the daemon answers")
    }

    #[track_caller]
    pub fn wait_until_ready(&self) {
        eventually_ok("/readyz", || match self.get("/readyz") {
            (200, _) => Ok(()),
            (status, reason) => Err(format!("{status} {reason}")),
        });
    }

    /// Waits until the commands see this daemon lead in the namespace, ready and with settings that satisfy `holds`.
    #[track_caller]
    pub fn wait_until_published(&self, namespace: &str, holds: impl Fn(&Value) -> bool) -> Value {
        eventually_ok("the daemon's status", || {
            let status = self.setup.cluster.admin().driftwarden(&["status", "-n", namespace, "-o", "json"]).output();
            let report = status.json();
            let is_it =
                |daemon: &Value| daemon["leading"] == true && daemon["unready"].is_null() && holds(&daemon["settings"]);
            if report["daemons"].as_array().is_some_and(|all| all.iter().any(is_it)) {
                Ok(report)
            } else {
                Err(status.to_string())
            }
        })
    }

    #[track_caller]
    pub fn metrics(&self) -> Metrics {
        let (status, text) = self.get("/metrics");
        assert_eq!(status, 200, "{text}");
        Metrics::parse(text)
    }

    /// The sum of the matching series now.
    #[track_caller]
    pub fn metric(&self, name: &str, labels: &[(&str, &str)]) -> f64 {
        self.metrics().sum(name, labels)
    }

    /// Waits until the matching series sum to `value`.
    #[track_caller]
    pub fn wait_for_metric(&self, name: &str, labels: &[(&str, &str)], value: f64) {
        eventually_eq(&format!("{name}{labels:?}"), value, || self.metric(name, labels));
    }

    /// Waits until the object of this name has a drift in this state.
    #[track_caller]
    pub fn wait_for_state(&self, name: &str, state: &str) {
        let states = || self.metrics().label_values("drifted", &[("name", name)], "state");
        eventually_eq(&format!("the state of {name}"), [state], states);
    }

    /// Waits until the revert of the object of this name is held for this reason.
    #[track_caller]
    pub fn wait_for_hold(&self, name: &str, reason: &str) {
        let reasons = || self.metrics().label_values("revert_held", &[("name", name)], "reason");
        eventually_eq(&format!("the hold on {name}"), [reason], reasons);
    }

    /// What it has written to stderr since its last start.
    pub fn log_text(&self) -> String {
        String::from_utf8_lossy(&std::fs::read(self.folder.path().join("log")).expect("read the log")).into_owned()
    }

    /// The JSON lines since its last start.
    pub fn log(&self) -> Vec<Value> {
        json_lines(&self.log_text()).collect()
    }

    #[track_caller]
    pub fn wait_for_log(&self, what: &str, matches: impl Fn(&Value) -> bool) -> Value {
        eventually_some(&format!("{what} in the log"), || {
            let found = json_lines(&self.log_text()).find(&matches);
            if found.is_none() {
                self.assert_running();
            }
            found
        })
    }

    /// The audit trail's lines with this `event` about objects of this name.
    pub fn trail(&self, event: &str, name: &str) -> Vec<Value> {
        self.log().into_iter().filter(|line| line["event"] == event && line["name"] == name).collect()
    }

    /// The first such line.
    #[track_caller]
    pub fn wait_for_trail(&self, event: &str, name: &str) -> Value {
        self.wait_for_log(&format!("`{event}` for {name}"), |line| line["event"] == event && line["name"] == name)
    }

    #[track_caller]
    pub fn wait_for_trail_count(&self, event: &str, name: &str, count: usize) {
        eventually_eq(&format!("the count of `{event}` for {name}"), count, || self.trail(event, name).len());
    }

    /// `signal` is a name such as `INT` or `STOP`.
    pub fn signal(&self, signal: &str) {
        self.process().signal(signal);
    }

    #[track_caller]
    pub fn wait_for_exit(&self) -> ExitStatus {
        eventually_some("the daemon's exit", || self.process().exited())
    }

    /// SIGTERM, and waits for the exit.
    #[track_caller]
    pub fn terminate(&self) -> ExitStatus {
        self.signal("TERM");
        self.wait_for_exit()
    }

    /// SIGKILL.
    pub fn kill(&self) {
        self.process().kill();
    }

    /// Kills it if it still runs, starts it again with a new log, and waits until it is ready.
    #[track_caller]
    pub fn restart(&mut self) {
        self.kill();
        self.earlier_log = format!("{}{}--- restart\n", self.earlier_log, self.log_text());
        *self.process() = self.setup.launch(self.folder.path());
        self.wait_until_ready();
    }

    #[track_caller]
    pub fn assert_running(&self) {
        let status = self.process().exited();
        assert_eq!(status, None, "the daemon has exited");
    }

    fn process(&self) -> MutexGuard<'_, Process> {
        self.process.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        if std::thread::panicking() {
            const MOST: usize = 200;
            let log = format!("{}{}", self.earlier_log, self.log_text());
            let lines: Vec<_> = log.lines().collect();
            let skipped = lines.len().saturating_sub(MOST);
            eprintln!("--- log of daemon {}, less {skipped} early lines\n{}", self.pid(), lines[skipped..].join("\n"));
        }
    }
}

/// Skips what does not parse, since the last line may be half written.
fn json_lines(text: &str) -> impl Iterator<Item = Value> {
    text.lines().filter_map(|line| serde_json::from_str(line).ok())
}
