//! Mistakes at start-up. Each ends in exit code 2 and one short message that names what is wrong.

use std::path::PathBuf;

use tokio::net::TcpSocket;

use crate::support::*;

const COMMANDS: [&[&str]; 2] = [&["check"], &["run", "--listen", "127.0.0.1:0"]];

#[track_caller]
fn assert_refused(run: Run, fragments: &[&str]) {
    let output = run.env("RUST_BACKTRACE", "1").exits(2);
    output.says(fragments);
    let text = output.stderr.to_lowercase();
    assert_eq!(text.lines().filter(|line| line.starts_with("error")).count(), 1, "{output}");
    assert!(text.lines().count() <= 12 && !text.contains("panicked") && !text.contains("backtrace"), "{output}");
}

/// Bound and not listening: connections are refused, and nothing else can take the port.
fn dead_end() -> (TcpSocket, String) {
    let socket = TcpSocket::new_v4().unwrap();
    socket.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let address = socket.local_addr().unwrap().to_string();
    (socket, address)
}

#[test]
fn an_unreachable_cluster() {
    let (_socket, address) = dead_end();
    let nowhere = Cluster::shared().kubeconfig_for(&format!("https://{address}"), "unused", "default");
    for command in COMMANDS {
        assert_refused(nowhere.driftwarden(command), &[&address, "refused"]);
    }
}

/// A kubeconfig of the administrator, with one more setting in its `cluster` or `user`.
fn admin_with(ns: &Namespace, part: &str, setting: Value) -> PathBuf {
    let admin = ns.cluster.admin().kubectl(&["config", "view", "--raw", "-o", "json"]);
    let mut config = admin.succeeds().json();
    let entry = &mut config[format!("{part}s")][0][part];
    *entry = with(entry.take(), setting);
    ns.write("kubeconfig", &config.to_string())
}

#[test]
fn a_proxy_that_is_down_is_not_bypassed() {
    let ns = Cluster::shared().namespace("proxied");
    let (_socket, address) = dead_end();
    let kubeconfig = admin_with(&ns, "cluster", json!({"proxy-url": format!("http://{address}")}));
    for command in COMMANDS {
        assert_refused(Run::driftwarden(command).env("KUBECONFIG", &kubeconfig), &["refused"]);
    }
}

#[test]
fn an_impersonated_user_has_only_its_own_rights() {
    let ns = Cluster::shared().namespace("impersonated");
    let kubeconfig = admin_with(&ns, "user", json!({"as": "nobody"}));
    let explain = Run::driftwarden(&["explain", "svc/web", "-n", &ns.name]);
    assert_refused(explain.env("KUBECONFIG", kubeconfig), &["forbidden"]);
}

#[test]
fn a_token_that_the_cluster_does_not_know() {
    let cluster = Cluster::shared();
    let stranger = cluster.kubeconfig_for(&cluster.server(), "expired", "default");
    for command in COMMANDS {
        assert_refused(stranger.driftwarden(command), &["credentials"]);
    }
}

#[test]
fn a_bad_kubeconfig() {
    let ns = Cluster::shared().namespace("kubeconfig");
    let (garbled, absent) =
        (ns.write("garbled-kubeconfig", "clusters: [unclosed"), ns.folder().join("absent-kubeconfig"));
    let admin = ns.cluster.admin();
    for command in COMMANDS {
        // KUBECONFIG is good here, so falling back on it would be a silent switch of cluster.
        assert_refused(admin.driftwarden(command).arg("--kubeconfig").arg(&garbled), &["garbled-kubeconfig"]);
        assert_refused(admin.driftwarden(command).arg("--kubeconfig").arg(&absent), &["absent-kubeconfig"]);
        assert_refused(admin.driftwarden(command).args(&["--context", "no-such-context"]), &["no-such-context"]);
        assert_refused(Run::driftwarden(command).env("KUBECONFIG", &garbled), &["garbled-kubeconfig"]);
        assert_refused(Run::driftwarden(command), &["kubeconfig"]);
    }
}

#[test]
fn a_taken_port() {
    let taken = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let address = taken.local_addr().unwrap().to_string();
    assert_refused(Cluster::shared().admin().driftwarden(&["run", "--listen", &address]), &[&address, "in use"]);
}

#[test]
fn a_bad_config() {
    let ns = Cluster::shared().namespace("bad-config");
    let mistakes: [(&str, &[&str]); 9] = [
        ("mode = 'audit'\n[revert\n", &["bad.toml:2"]),
        ("max_mod = 'audit'", &["max_mod", "max_mode"]),
        ("[revert]\ndleay = '1s'", &["dleay", "delay"]),
        ("mode = 'reverrt'", &["reverrt", "revert"]),
        ("[audit]\nsettle = 'soon'", &["soon"]),
        ("[watch]\nkinds = ['@netwrok']", &["@netwrok", "@network"]),
        ("[[ignore]]\nfeilds = ['spec.type']", &["feilds", "fields"]),
        ("[[ignore]]\nfields = ['spec.ports[http']", &["spec.ports[http"]),
        ("[[ignore]]\nname = 'web'\nuntil = 'tomorrow'", &["tomorrow"]),
    ];
    for (text, fragments) in mistakes {
        let (file, fragments) = (ns.write("bad.toml", text), [fragments, &["bad.toml"]].concat());
        assert_refused(Run::driftwarden(&["config", "check"]).arg(&file), &fragments);
        for command in COMMANDS {
            assert_refused(ns.driftwarden(command).arg("--config").arg(&file), &fragments);
        }
    }
    let absent = ns.folder().join("absent.toml");
    assert_refused(ns.driftwarden(COMMANDS[1]).env("DRIFTWARDEN_CONFIG", absent), &["absent.toml"]);
}

#[test]
fn a_bad_manifest() {
    let ns = Cluster::shared().namespace("bad-manifest");
    let two_ways = fixtures::to_yaml(&[service("twice"), with(service("twice"), of_type("NodePort"))]);
    let mistakes: [(&str, &[&str]); 6] = [
        ("apiVersion: v1\nkind: Service\nmetadata: {name: web\n", &["bad.yaml:3"]),
        ("apiVersion: v1\nkind: Service\nmetadata: {}\nspec: {}\n", &["name"]),
        ("apiVersion: v1\nkind: Service\nmetadata: {name: web}\nspec: {ports: eighty}\n", &["ports"]),
        ("apiVersion: v1\nkind: Service\nmetadata: {name: web}\nspec: {tpye: NodePort}\n", &["tpye", "type"]),
        ("apiVersion: autoscaling/v9\nkind: HorizontalPodAutoscaler\nmetadata: {name: web}\n", &["autoscaling/v9"]),
        (&two_ways, &["twice"]),
    ];
    for command in COMMANDS {
        for (text, fragments) in mistakes {
            let run = ns.driftwarden(command).arg("-f").arg(ns.write("bad.yaml", text));
            assert_refused(run, &[fragments, &["bad.yaml"]].concat());
        }
        assert_refused(ns.driftwarden(command).arg("-f").arg(ns.folder().join("absent.yaml")), &["absent.yaml"]);
    }
}
