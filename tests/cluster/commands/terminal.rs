//! Tables on terminals of different widths.

use std::fs::File;
use std::io::Read;
use std::os::unix::ffi::OsStrExt;

use rustix::pty::{OpenptFlags, grantpt, openpt, ptsname, unlockpt};
use rustix::termios::{Winsize, tcsetwinsize};

use crate::support::command::{Process, isolated};
use crate::support::*;

fn on_terminal(ns: &Namespace, columns: u16, args: &[&str]) -> String {
    let master = openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY).unwrap();
    grantpt(&master).and_then(|()| unlockpt(&master)).unwrap();
    let name = ptsname(&master, Vec::new()).unwrap();
    let terminal = File::options().write(true).open(std::ffi::OsStr::from_bytes(name.as_bytes())).unwrap();
    tcsetwinsize(&terminal, Winsize { ws_row: 24, ws_col: columns, ws_xpixel: 0, ws_ypixel: 0 }).unwrap();
    let mut command = isolated(env!("CARGO_BIN_EXE_driftwarden"));
    command.args(args).args(["-n", &ns.name]).env("KUBECONFIG", ns.cluster.kubeconfig()).env("NO_COLOR", "1");
    let _process = Process(command.stdout(terminal).spawn().unwrap());
    drop(command);
    let mut bytes = Vec::new();
    // Linux reports the other side's end as an error.
    _ = File::from(master).read_to_end(&mut bytes);
    String::from_utf8(bytes).unwrap()
}

#[test]
fn no_line_is_wider_than_the_terminal() {
    let ns = Cluster::shared().namespace("a-namespace-with-a-long-name");
    let key = "service.beta.kubernetes.io/aws-load-balancer-additional-resource-tags";
    let annotated = |value: &str| json!({"metadata": {"annotations": {key: value.repeat(20)}}});
    ns.deploy(&with(service("web"), annotated("team=a,"))).edit(annotated("team=b,"));
    ns.driftwarden(&["pause", "svc/web", "--reason", &"a long reason ".repeat(12)]).succeeds();

    for columns in [60, 80, 120] {
        for (args, part) in
            [(&["check"][..], "kubectl-edit"), (&["explain", "svc/web"], "drifted"), (&["status"], "a long reason")]
        {
            let text = on_terminal(&ns, columns, args);
            // A command to be copied stays on one line.
            let is_too_wide = |line: &&str| line.chars().count() > columns.into() && !line.contains("`driftwarden ");
            assert!(text.contains(part) && !text.lines().any(|line| is_too_wide(&line)), "{columns} columns:\n{text}");
        }
    }
    assert!(on_terminal(&ns, 400, &["check"]).starts_with("NAMESPACE"));
    let piped = ns.driftwarden(&["check"]).exits(1);
    assert!(
        piped.stdout.lines().nth(1).is_some_and(|row| row.contains(key) && row.contains("kubectl-edit")),
        "{piped}"
    );
    let limited = ns.driftwarden(&["check"]).env("COLUMNS", "70").exits(1);
    assert!(limited.stdout.lines().all(|line| line.len() <= 70), "{limited}");
}
