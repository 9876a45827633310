//! `check` over several contexts.

use std::net::TcpListener;
use std::path::PathBuf;

use crate::faults::proxy::{Fault, Proxy};
use crate::support::fixtures::parse_yaml;
use crate::support::*;

/// One kubeconfig with a context for each identity.
fn merged(ns: &Namespace, members: &[(&str, &Kubeconfig)]) -> PathBuf {
    let mut all = json!({"apiVersion": "v1", "kind": "Config", "clusters": [], "users": [], "contexts": []});
    for (name, identity) in members {
        let own = parse_yaml(&std::fs::read_to_string(identity.path()).unwrap()).remove(0);
        let renamed = json!({"context": {"cluster": name, "user": name}});
        for (list, change) in [("clusters", json!({})), ("users", json!({})), ("contexts", renamed)] {
            let entry = with(with(own[list][0].clone(), change), json!({"name": name}));
            all[list].as_array_mut().unwrap().push(entry);
        }
    }
    ns.write("fleet", &all.to_string())
}

fn admin_in(ns: &Namespace) -> Kubeconfig {
    ns.cluster.kubeconfig_for(&ns.cluster.server(), &ns.cluster.token(), &ns.name)
}

#[test]
fn an_unreachable_cluster_is_named_and_hides_no_result() {
    let (eu, us) = (Cluster::shared().namespace("fleet"), Cluster::without_crds(&[]).namespace("fleet"));
    eu.deploy(&service("web")).edit(of_type("NodePort"));
    us.deploy(&service("web"));
    // It takes each connection and closes it.
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let down = eu.cluster.kubeconfig_for(&format!("https://{}", listener.local_addr().unwrap()), "none", "default");
    std::thread::spawn(move || listener.incoming().for_each(drop));
    let file = merged(&eu, &[("down", &down), ("eu", &admin_in(&eu)), ("us", &admin_in(&us))]);
    let check = |args: &[&str]| Run::driftwarden(&["check"]).args(args).env("KUBECONFIG", &file);

    let text = check(&["--all-contexts"]).exits(2);
    text.says(&[
        "down: Could not be checked",
        "Checked 2 objects in 2 of 3 clusters: 1 in sync, 1 drifted",
        "(3 of 3)",
    ]);
    let starts: Vec<_> = text.stdout.lines().take(2).map(|line| line.split(' ').next().unwrap()).collect();
    assert_eq!(starts, ["CLUSTER", "eu"], "{text}");

    let report = check(&["--all-contexts", "-o", "json"]).exits(2).json();
    let column =
        |list: &str, key: &str| report[list].as_array().unwrap().iter().map(|it| it[key].clone()).collect::<Value>();
    assert_eq!(
        [column("objects", "cluster"), column("objects", "status")],
        [json!(["eu", "us"]), json!(["drifted", "in-sync"])]
    );
    assert_eq!(column("clusters", "cluster"), json!(["down", "eu", "us"]));
    assert!(column("clusters", "error")[0].is_string() && column("clusters", "error")[1].is_null(), "{report}");
    assert_eq!(report["coverage"]["by_source"]["annotation"], 2);

    check(&["--context", "us", "--context", "eu"]).exits(1);
    check(&["--context", "us", "--context", "eu", "-o", "diff"]).exits(1).says(&["--- eu: Service"]);
    check(&["--context", "us", "--context", "eu", "--fail-on", "missing"]).succeeds();
    check(&["--context", "us", "--context", "typo"]).exits(2).says(&["typo", "us: Checked 1 object"]);
    check(&["--context", "us", "--context", "eu", "-n", &eu.name]).exits(2).says(&["was not found", "1 drifted"]);
    let alone = check(&["--context", "us", "-o", "json"]).succeeds().json();
    assert!(alone["cluster"] == "us" && alone["time"].as_str().unwrap().parse::<jiff::Timestamp>().is_ok(), "{alone}");

    let unplaced = eu.write("web.yaml", &service("web").to_string());
    check(&["--context", "us", "--context", "eu", "-f"]).arg(unplaced).exits(1).says(&["1 in sync, 1 drifted"]);
    let piped = |manifest: Value| check(&["--context", "us", "--context", "eu", "-f", "-"]).stdin(manifest.to_string());
    piped(service("web")).exits(2).says(&["pass -n"]);
    piped(service("web")).args(&["-n", "default"]).exits(1).says(&["2 missing"]);
    let several =
        Run::driftwarden(&["revert", "svc/web", "--context", "eu", "--context", "us"]).env("KUBECONFIG", &file);
    several.exits(2).says(&["only check"]);
}

#[test]
fn clusters_are_listed_side_by_side() {
    let ns = Cluster::shared().namespace("side-by-side");
    ns.deploy(&service("web"));
    let proxies = [(); 2].map(|()| Proxy::start(&ns.cluster, &ns.name));
    proxies.iter().for_each(|proxy| proxy.inject(|call| call.lists("services").then_some(Fault::Delay)));
    let file = merged(&ns, &[("a", &proxies[0].kubeconfig), ("b", &proxies[1].kubeconfig)]);
    let check =
        std::thread::spawn(|| Run::driftwarden(&["check", "--all-contexts"]).env("KUBECONFIG", file).succeeds());
    proxies.iter().for_each(|proxy| proxy.wait_for("its list", |call| call.lists("services")));
    proxies.iter().for_each(Proxy::heal);
    check.join().unwrap().says(&["in 2 of 2 clusters"]);
}
