//! Drives `scripts/control-plane.sh`.

use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::sync::Mutex;

/// A running etcd and kube-apiserver. They end with this value, or with the process.
pub struct ControlPlane {
    launcher: Mutex<Launcher>,
    folder: PathBuf,
}

struct Launcher {
    child: Child,
    answers: BufReader<ChildStdout>,
}

impl Launcher {
    fn answer(&mut self) -> String {
        let mut line = String::new();
        self.answers.read_line(&mut line).expect("read from the launcher");
        assert!(!line.is_empty(), "scripts/control-plane.sh exited; its reason is on stderr");
        line.trim_end().to_owned()
    }
}

impl Drop for Launcher {
    fn drop(&mut self) {
        // `wait` closes stdin first, which is what ends the launcher.
        let _ = self.child.wait();
    }
}

impl ControlPlane {
    /// Returns once the API server is ready. `flags` go to kube-apiserver, and override the launcher's.
    pub fn start(flags: &[&str]) -> Self {
        let mut child = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/scripts/control-plane.sh"))
            .args(flags)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .expect("run scripts/control-plane.sh");
        let answers = BufReader::new(child.stdout.take().expect("stdout is piped"));
        let mut launcher = Launcher { child, answers };
        let folder = launcher.answer().strip_prefix("ready ").expect("the launcher says `ready FOLDER`").into();
        Self { launcher: Mutex::new(launcher), folder }
    }

    /// Holds the credentials and the logs, and is removed at the end.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// The administrator's kubeconfig.
    pub fn kubeconfig(&self) -> PathBuf {
        self.folder.join("kubeconfig")
    }

    /// The PEM file that the server's certificate chains to.
    pub fn certificate_authority(&self) -> PathBuf {
        self.folder.join("certs/apiserver.crt")
    }

    /// `https://127.0.0.1:PORT`
    pub fn server(&self) -> String {
        self.read("server")
    }

    /// The administrator's bearer token.
    pub fn token(&self) -> String {
        self.read("token")
    }

    pub fn kill_api_server(&self) {
        self.order("kill-apiserver");
    }

    /// Returns once it is ready again, on the same port and with the same data.
    pub fn start_api_server(&self) {
        self.order("start-apiserver");
    }

    pub fn snapshot_etcd(&self) {
        self.order("snapshot-etcd");
    }

    /// Returns once the API server is ready on the snapshot, which is then used up.
    pub fn restore_etcd(&self) {
        self.order("restore-etcd");
    }

    /// Starts the garbage collector and the namespace controller. The collector notices a later CRD only after
    /// up to 30 seconds, so install CRDs first.
    pub fn start_controllers(&self) {
        self.order("start-controllers");
    }

    pub fn start_workload_controllers(&self) {
        self.order("start-workloads");
    }

    pub fn stop_controllers(&self) {
        self.order("stop-controllers");
    }

    fn read(&self, file: &str) -> String {
        std::fs::read_to_string(self.folder.join(file)).expect("read the launcher's file").trim_end().to_owned()
    }

    fn order(&self, command: &str) {
        let mut launcher = self.launcher.lock().expect("no earlier command failed");
        writeln!(launcher.child.stdin.as_mut().expect("stdin is piped"), "{command}").expect("write to the launcher");
        assert_eq!(launcher.answer(), "ok", "{command}");
    }
}
