//! Running programs to their end, apart from the user's own settings.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fmt;
use std::fs::File;
use std::io::{Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus};
use std::sync::Mutex;

use serde_json::Value;

use super::wait::eventually_some;

/// A path inside the repository.
pub fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// The path of a tool that `scripts/tools.sh` knows, provisioned if need be.
pub fn tool(name: &str) -> PathBuf {
    static FOUND: Mutex<BTreeMap<String, PathBuf>> = Mutex::new(BTreeMap::new());
    if let Some(path) = FOUND.lock().unwrap().get(name) {
        return path.clone();
    }
    // Not through `Run`: a download may outlast its deadline, and may need the user's proxy.
    let output = Command::new(repository("scripts/tools.sh")).arg(name).output().expect("run scripts/tools.sh");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let path = PathBuf::from(String::from_utf8_lossy(&output.stdout).trim_end());
    FOUND.lock().unwrap().insert(name.to_owned(), path.clone());
    path
}

/// A command that can reach no cluster until it is given a kubeconfig, and that uses no proxy.
pub fn isolated(program: impl AsRef<OsStr>) -> Command {
    const PREFIXES: [&str; 4] = ["DRIFTWARDEN_", "KUBERNETES_", "HELM_", "CLICOLOR"];
    const NAMES: [&str; 7] = ["COLUMNS", "HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_COLOR", "RUST_LOG", "POD_NAME"];
    let mut command = Command::new(program);
    for (name, _) in std::env::vars_os() {
        let upper = name.to_string_lossy().to_uppercase();
        let inherited = NAMES.contains(&upper.as_str()) || PREFIXES.iter().any(|prefix| upper.starts_with(prefix));
        if inherited && upper != "DRIFTWARDEN_TOOLS" {
            command.env_remove(name);
        }
    }
    command.env("KUBECONFIG", "/dev/null");
    command
}

/// A child process that does not outlive this value.
pub struct Process(pub Child);

impl Process {
    /// `signal` is a name such as `TERM`.
    pub fn signal(&mut self, signal: &str) {
        // Until it is waited for, the id cannot belong to another process.
        assert_eq!(self.exited(), None, "the process has already exited");
        let kill = format!("kill -{signal} {}", self.0.id());
        assert!(Command::new("sh").args(["-c", &kill]).status().expect("run sh").success(), "{kill}");
    }

    pub fn exited(&mut self) -> Option<ExitStatus> {
        self.0.try_wait().expect("poll the process")
    }

    pub fn kill(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.kill();
    }
}

/// One run of a program. Nothing happens before [`Run::output`] or [`Run::succeeds`].
#[must_use]
pub struct Run {
    command: Command,
    stdin: String,
}

impl Run {
    pub fn new(program: impl AsRef<OsStr>) -> Self {
        Self { command: isolated(program), stdin: String::new() }
    }

    /// The built binary, with no cluster.
    pub fn driftwarden(args: &[&str]) -> Self {
        Self::new(env!("CARGO_BIN_EXE_driftwarden")).args(args)
    }

    pub fn arg(mut self, arg: impl AsRef<OsStr>) -> Self {
        self.command.arg(arg);
        self
    }

    pub fn args(mut self, args: &[&str]) -> Self {
        self.command.args(args);
        self
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    pub fn stdin(mut self, text: impl Into<String>) -> Self {
        self.stdin = text.into();
        self
    }

    /// Starts it without waiting.
    pub fn spawn(mut self) -> Running {
        // Files rather than pipes, so that nothing has to drain them while the deadline is watched.
        let mut files = [(); 3].map(|()| tempfile::tempfile().expect("a temporary file"));
        files[0].write_all(self.stdin.as_bytes()).and_then(|()| files[0].rewind()).expect("write the input");
        let [stdin, stdout, stderr] = files.each_ref().map(|file| file.try_clone().expect("share the file"));
        let words = std::iter::once(self.command.get_program()).chain(self.command.get_args());
        let command = words.map(OsStr::to_string_lossy).collect::<Vec<_>>().join(" ");
        let process = Process(self.command.stdin(stdin).stdout(stdout).stderr(stderr).spawn().expect(&command));
        Running { process, command, files }
    }

    #[track_caller]
    pub fn output(self) -> Output {
        self.spawn().finish()
    }

    /// Runs it, and fails unless it exits with `code`.
    #[track_caller]
    pub fn exits(self, code: i32) -> Output {
        let output = self.output();
        assert_eq!(output.code, Some(code), "{output}");
        output
    }

    #[track_caller]
    pub fn succeeds(self) -> Output {
        self.exits(0)
    }
}

pub struct Running {
    pub process: Process,
    command: String,
    files: [File; 3],
}

impl Running {
    #[track_caller]
    pub fn finish(self) -> Output {
        let Self { mut process, command, files } = self;
        let status = eventually_some(&format!("the end of `{command}`"), || process.exited());
        let [_, stdout, stderr] = files.map(|mut file| {
            let mut text = String::new();
            file.rewind().and_then(|()| file.read_to_string(&mut text)).expect("read the output as UTF-8");
            text
        });
        Output { command, code: status.code(), stdout, stderr }
    }
}

/// Displays as the command with all that it printed, for assertion messages.
pub struct Output {
    command: String,
    /// `None` when a signal ended it.
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Output {
    #[track_caller]
    pub fn json(&self) -> Value {
        match serde_json::from_str(&self.stdout) {
            Ok(value) => value,
            Err(error) => panic!("stdout is not JSON ({error}): {self}"),
        }
    }

    /// Fails unless each fragment is on stdout or stderr.
    #[track_caller]
    pub fn says(&self, fragments: &[&str]) -> &Self {
        for fragment in fragments {
            assert!(self.stdout.contains(fragment) || self.stderr.contains(fragment), "no {fragment:?} from {self}");
        }
        self
    }
}

impl fmt::Display for Output {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { command, code, stdout, stderr } = self;
        write!(f, "`{command}`, exit code {code:?}\n--- stdout\n{stdout}--- stderr\n{stderr}")
    }
}
