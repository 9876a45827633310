//! `scripts/demo.sh`, which checks each of its own claims.

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::Stdio;

use crate::support::command::{Process, isolated};
use crate::support::*;

#[test]
fn the_demo_tells_its_story_stays_up_on_request_and_leaves_nothing_behind() {
    let mut command = isolated(repository("scripts/demo.sh"));
    command.arg(env!("CARGO_BIN_EXE_driftwarden")).env("KEEP", "1");
    let mut demo = Process(command.stdin(Stdio::null()).stdout(Stdio::piped()).spawn().unwrap());
    let lines = BufReader::new(demo.0.stdout.take().unwrap()).lines().map(Result::unwrap);
    let story = lines.take_while(|line| !line.starts_with("tail -f")).collect::<Vec<_>>().join("\n");
    let (_, exports) = story.split_once("export KUBECONFIG=").unwrap_or_else(|| panic!("it ended early:\n{story}"));
    let kubeconfig = Path::new(exports.split_once(" PATH=").unwrap().0);
    let served_type = Api::connect(kubeconfig).object("v1", "Service", "db", "redis").field("/spec/type");

    demo.signal("TERM");
    assert!(eventually_some("the demo's end", || demo.exited()).success());
    assert!(story.contains("stand-in"), "{story}");
    assert_eq!(served_type, "ClusterIP");
    assert!(!kubeconfig.exists());
}
