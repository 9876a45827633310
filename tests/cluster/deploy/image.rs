//! The image's root, entered with chroot. It holds the tests' own build of the binary, not a release build.

use std::process::Command;

use super::chart::{Release, items, read, text};
use super::installation::Installation;
use crate::support::command::{Process, isolated};
use crate::support::metrics::http_get;
use crate::support::namespace::replace_file;
use crate::support::{Run, Value, eventually_eq, eventually_ok, json, repository, service};

const ENTRYPOINT: &str = "/usr/local/bin/driftwarden";

/// Root drops to the image's user; anybody else becomes it in a user namespace.
fn enter(root: &str) -> Command {
    let is_root = Run::new("id").arg("-u").succeeds().stdout.trim() == "0";
    let mut command = isolated(if is_root { "chroot" } else { "unshare" });
    if is_root {
        command.args(["--userspec=65532:65532", root]);
    } else {
        command.args(["--map-user=65532", "--map-group=65532", "--root", root]);
    }
    command
}

#[test]
fn the_charts_command_reverts_from_inside_the_images_root() {
    let dockerfile = read("Dockerfile");
    for line in ["scripts/image-root.sh", "FROM scratch", "USER 65532:65532", &format!("ENTRYPOINT [\"{ENTRYPOINT}\"]")]
    {
        assert!(dockerfile.contains(line), "this test mirrors a Dockerfile with {line}");
    }
    let site = Installation::new();
    let root = site.root();
    Run::new(repository("scripts/image-root.sh")).arg(env!("CARGO_BIN_EXE_driftwarden")).arg(&root).succeeds();
    site.helm(4, &Release::new().set("revert.enabled=true,config.mode=revert,config.revert.delay=100ms"));
    let container = site.mount("driftwarden")["containers"][0].take();
    let mount = items(&container["volumeMounts"]).iter().find(|mount| mount["name"] == "token").unwrap();
    let secrets = root.join(&text(&mount["mountPath"])[1..]);
    replace_file(&secrets.join("token"), &site.cluster.token_of("driftwarden", "driftwarden"));
    replace_file(&secrets.join("namespace"), "driftwarden");
    std::fs::copy(site.cluster.certificate_authority(), secrets.join("ca.crt")).unwrap();
    Run::new("chmod").args(&["-R", "a+rX"]).arg(&root).succeeds();

    let log = site.shop.folder().join("log");
    let server = site.cluster.server();
    let mut command = enter(root.to_str().unwrap());
    command.arg(ENTRYPOINT).args(items(&container["args"]).iter().map(text)).arg("--listen=127.0.0.1:0");
    command.env_remove("KUBECONFIG").env("HOME", "/nonexistent").env("POD_NAME", "only");
    command
        .env("KUBERNETES_SERVICE_HOST", "127.0.0.1")
        .env("KUBERNETES_SERVICE_PORT", server.rsplit(':').next().unwrap());
    let mut daemon = Process(command.stderr(std::fs::File::create(&log).unwrap()).spawn().unwrap());

    let address = eventually_ok("the listening address", || {
        let written = std::fs::read_to_string(&log).unwrap();
        assert_eq!(daemon.exited(), None, "{written}");
        let mut lines = written.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
        lines.find_map(|line| line["address"].as_str().map(str::to_owned)).ok_or(written.clone())
    });
    for probe in ["livenessProbe", "readinessProbe"] {
        eventually_eq(probe, 200, || http_get(&address, text(&container[probe]["httpGet"]["path"])).unwrap().0);
    }
    let web = site.shop.deploy(&service("web"));
    web.edit(json!({"spec": {"type": "NodePort"}}));
    eventually_eq("the type", "ClusterIP", || web.field("/spec/type"));
    let lease = site.cluster.api.object("coordination.k8s.io/v1", "Lease", "driftwarden", "driftwarden");
    assert!(text(&lease.field("/spec/holderIdentity")).contains("only"));

    daemon.signal("TERM");
    eventually_eq("a clean exit", Some(true), || daemon.exited().map(|status| status.success()));
}
