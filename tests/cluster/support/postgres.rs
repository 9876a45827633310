//! A throwaway PostgreSQL on loopback, which takes only TLS and a password.

use std::fs::{self, File, Permissions};
use std::net::TcpListener;
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use tempfile::TempDir;

use super::command::{Process, Run, isolated, tool};
use super::tls;
use super::wait::{eventually_ok, eventually_some};

pub const PASSWORD: &str = "not-for-any-log";
/// PostgreSQL refuses to run as root.
const NOBODY: u32 = 65534;

pub struct Postgres {
    server: Option<Process>,
    folder: TempDir,
    is_root: bool,
    port: u16,
}

impl Postgres {
    pub fn start() -> Self {
        let folder = TempDir::new().unwrap();
        let (path, is_root) = (folder.path(), folder.path().metadata().unwrap().uid() == 0);
        fs::write(path.join("password"), PASSWORD).unwrap();
        let [_, key] = tls::certificate(path);
        fs::set_permissions(&key, Permissions::from_mode(0o600)).unwrap();
        if is_root {
            [path, &key].into_iter().for_each(|it| chown(it, Some(NOBODY), Some(NOBODY)).unwrap());
        }
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let mut postgres = Self { server: None, folder, is_root, port };
        let mut initdb = postgres.command("initdb");
        let made = initdb
            .args(["-D", "data", "-U", "warden", "--pwfile=password", "-E", "UTF8", "--no-locale", "--no-sync"])
            .output()
            .unwrap();
        assert!(made.status.success(), "{}", String::from_utf8_lossy(&made.stderr));
        fs::write(postgres.folder.path().join("data/pg_hba.conf"), "hostssl all all 127.0.0.1/32 scram-sha-256\n")
            .unwrap();
        fs::write(postgres.url_file(), postgres.url() + "\n").unwrap();
        postgres.resume();
        postgres
    }

    fn command(&self, program: &str) -> Command {
        let mut command = isolated(tool("postgres").with_file_name(program));
        if self.is_root {
            command.uid(NOBODY).gid(NOBODY);
        }
        command.current_dir(self.folder.path()).stdin(Stdio::null());
        command
    }

    pub fn url(&self) -> String {
        let authority = self.folder.path().join("tls.crt");
        format!(
            "postgres://warden:{PASSWORD}@127.0.0.1:{}/postgres?sslmode=verify-full&sslrootcert={}",
            self.port,
            authority.display()
        )
    }

    pub fn url_file(&self) -> PathBuf {
        self.folder.path().join("url")
    }

    /// Starts it on the same port and data, and returns once it answers.
    pub fn resume(&mut self) {
        let log = self.folder.path().join("log");
        let settings =
            ["ssl=on", "ssl_cert_file=../tls.crt", "ssl_key_file=../tls.key", "unix_socket_directories=", "fsync=off"];
        let mut server = self.command("postgres");
        server
            .args(["-D", "data", "-h", "127.0.0.1", "-p", &self.port.to_string()])
            .args(settings.iter().flat_map(|it| ["-c", it]));
        self.server = Some(Process(server.stderr(File::create(&log).unwrap()).spawn().unwrap()));
        eventually_ok("PostgreSQL", || match self.psql("SELECT 1").output() {
            output if output.code == Some(0) => Ok(()),
            output => Err(format!("{output}\n{}", fs::read_to_string(&log).unwrap())),
        });
    }

    /// As in a crash: every connection is cut.
    pub fn stop(&mut self) {
        if let Some(mut server) = self.server.take()
            && server.exited().is_none()
        {
            server.signal("QUIT");
            eventually_some("PostgreSQL's exit", || server.exited());
        }
    }

    /// Prints one line for each row, with `|` between the columns.
    pub fn psql(&self, sql: &str) -> Run {
        Run::new(tool("postgres").with_file_name("psql"))
            .args(&["-XAtq", "-v", "ON_ERROR_STOP=1", &self.url()])
            .stdin(sql)
    }

    #[track_caller]
    pub fn query(&self, sql: &str) -> String {
        self.psql(sql).succeeds().stdout.trim_end().to_owned()
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        self.stop();
    }
}
