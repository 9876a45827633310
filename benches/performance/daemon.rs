//! `driftwarden run` under measurement. Unlike the tests' daemon, it logs to a pipe, so each line has its instant.

use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::{Duration, Instant};

use crate::fleet::Fleet;
use crate::machine;
use crate::probe::Lines;
use crate::report::{Figure, progress};
use crate::source::Source;
use crate::support::command::{Process, isolated};
use crate::support::metrics::http_get;
use crate::support::{Metrics, eventually};

/// Reverts at once and without end, which the defaults are there to prevent.
pub const EAGER_REVERTS: &str =
    "mode = 'revert'\n[revert]\ndelay = '0s'\nmax_per_minute = 100000\nfight_limit = 100000";

/// The Service `default/kubernetes`, which has a baseline in every cluster.
pub const SERVERS_OWN: usize = 1;

#[must_use]
pub struct Launch<'a> {
    fleet: &'a Fleet<'a>,
    source: Source,
    kubeconfig: PathBuf,
    manifests: Vec<PathBuf>,
    config: Option<PathBuf>,
    objects: usize,
}

impl<'a> Launch<'a> {
    /// As the administrator, with no configuration.
    pub fn on(fleet: &'a Fleet<'a>, source: Source) -> Self {
        let (kubeconfig, objects) = (fleet.cluster.kubeconfig(), fleet.shape.objects());
        let manifests = if source == Source::Manifest { fleet.manifests(1) } else { Vec::new() };
        Self { fleet, source, kubeconfig, manifests, config: None, objects }
    }

    pub fn kubeconfig(self, kubeconfig: &Path) -> Self {
        Self { kubeconfig: kubeconfig.to_owned(), ..self }
    }

    /// For a server that holds several copies of the fleet.
    pub fn copies(self, copies: usize) -> Self {
        let manifests = if self.manifests.is_empty() { Vec::new() } else { self.fleet.manifests(copies) };
        Self { manifests, objects: self.objects * copies, ..self }
    }

    pub fn config(self, name: &str, text: &str) -> Self {
        let file = self.fleet.cluster.folder().join(name).with_extension("toml");
        std::fs::write(&file, text).expect("write the configuration");
        Self { config: Some(file), ..self }
    }

    fn command(&self) -> Command {
        let mut command = isolated(&self.fleet.settings.binary);
        command.args(["run", "--listen", "127.0.0.1:0", "--log-format", "json", "--kubeconfig"]).arg(&self.kubeconfig);
        let files = self.manifests.iter().map(|folder| ("-f", folder));
        for (flag, path) in files.chain(self.config.iter().map(|file| ("--config", file))) {
            command.arg(flag).arg(path);
        }
        command
    }

    pub fn command_line(&self) -> String {
        let command = self.command();
        let words = std::iter::once(command.get_program()).chain(command.get_args());
        words.map(|word| word.to_string_lossy()).collect::<Vec<_>>().join(" ")
    }

    /// Returns once `/readyz` answers 200, and fails unless every object is in sync under the expected source.
    pub fn start(&self) -> Daemon {
        let mut daemon = self.spawn();
        // Polling from the start would take processor time from what is being measured.
        daemon.wait_for_message("ready");
        eventually("/readyz", || http_get(&daemon.address, "/readyz").is_ok_and(|(status, _)| status == 200));
        daemon.ready_after = daemon.started.elapsed();

        let (metrics, source) = (daemon.metrics(), self.source.to_string());
        let expected = self.objects + if self.source == Source::Baseline { SERVERS_OWN } else { 0 };
        assert_eq!(metrics.sum("objects", &[("source", &source)]), expected as f64, "objects under {source}");
        assert_eq!(metrics.sum("objects_unknown", &[]), 0.0, "objects that could not be judged");
        assert_eq!(metrics.label_values("drifted", &[], "field"), [""; 0], "drift at the start");
        daemon
    }

    /// Returns once it listens.
    pub fn spawn(&self) -> Daemon {
        if self.fleet.settings.keep {
            progress(self.command_line());
        }
        let mut command = self.command();
        let started = Instant::now();
        let mut child = command.stdin(Stdio::null()).stderr(Stdio::piped()).spawn().expect("start driftwarden");
        let (pipe, (sender, receiver)) = (child.stderr.take().expect("stderr is piped"), mpsc::channel());
        std::thread::spawn(move || {
            BufReader::new(pipe).lines().map_while(Result::ok).try_for_each(|line| sender.send((Instant::now(), line)))
        });
        let (process, log) = (Process(child), Lines::new(receiver));
        let (_, line) = log.wait("the daemon's address", |line| line["message"] == "listening");
        let address = line["address"].as_str().expect("an address").to_owned();
        Daemon { started, ready_after: Duration::MAX, process, log, address }
    }
}

/// Killed when dropped.
pub struct Daemon {
    pub process: Process,
    pub log: Lines,
    pub ready_after: Duration,
    pub address: String,
    started: Instant,
}

impl Daemon {
    pub fn wait_for_message(&self, start: &str) {
        self.log.wait(start, |line| line["message"].as_str().is_some_and(|message| message.starts_with(start)));
    }

    pub fn scrape(&self) -> String {
        let (status, text) = http_get(&self.address, "/metrics").expect("the daemon answers");
        assert_eq!(status, 200, "{text}");
        text
    }

    pub fn metrics(&self) -> Metrics {
        Metrics::parse(self.scrape())
    }

    /// The sum of all the series of one metric.
    pub fn metric(&self, name: &str) -> usize {
        self.metrics().sum(name, &[]) as usize
    }

    /// Waits for as long as the queue of records keeps shrinking.
    pub fn wait_until_stored(&self) {
        let mut pending = self.metric("records_pending");
        while pending > 0 {
            let goal = pending.saturating_sub(2000);
            eventually("records to be stored", || {
                pending = self.metric("records_pending");
                pending <= goal
            });
            if pending > 0 {
                progress(format!("{pending} records left to store"));
            }
        }
    }

    /// A daemon that has used next to no processor time for a while has judged everything.
    pub fn wait_until_quiet(&self) {
        const QUIET: Duration = Duration::from_millis(300);
        eventually("the daemon to be idle", || {
            let before = self.cpu_time();
            std::thread::sleep(QUIET);
            self.cpu_time() - before <= QUIET / 10
        });
    }

    pub fn peak_memory(&self) -> Figure {
        machine::memory(self.process.0.id(), "VmHWM")
    }

    pub fn memory(&self) -> Figure {
        machine::memory(self.process.0.id(), "VmRSS")
    }

    pub fn cpu_time(&self) -> Duration {
        machine::cpu_time(self.process.0.id())
    }
}
