//! The history in a real PostgreSQL, over TLS.

use super::{entries, outline, wait_for_history};
use crate::support::postgres::{PASSWORD, Postgres};
use crate::support::*;

fn daemon(ns: &Namespace, database: &Postgres, cluster: &str) -> DaemonBuilder {
    ns.daemon().config(&format!(
        "mode = 'revert'\ncluster = '{cluster}'\nhistory.postgres_url_file = {:?}",
        database.url_file()
    ))
}

/// With no cluster at all.
fn history(database: &Postgres, args: &[&str]) -> Run {
    Run::driftwarden(&["history", "--postgres-url-file"]).arg(database.url_file()).args(args)
}

#[track_caller]
fn wait_for_rows(database: &Postgres, args: &[&str], expected: &[&str]) {
    eventually_eq("the rows", Some(expected.iter().map(ToString::to_string).collect()), || {
        let output = history(database, args).args(&["-o", "json"]).output();
        (output.code == Some(0)).then(|| outline(output.json()["entries"].as_array().unwrap()))
    });
}

#[test]
fn each_entry_arrives_once_through_an_outage_and_a_kill() {
    let (ns, mut database) = (Cluster::shared().namespace("outage"), Postgres::start());
    history(&database, &[]).exits(2).says(&["no daemon has written"]);
    let [web, api] = ["web", "api"].map(|name| ns.deploy(&hpa(name)));
    let mut daemon = daemon(&ns, &database, "prod").env("RUST_LOG", "trace").start();
    web.edit(max_replicas(50));
    wait_for_rows(&database, &[], &["web reverted"]);

    database.stop();
    web.edit(max_replicas(50));
    wait_for_history(&ns, &["web reverted x2"]);
    daemon.wait_for_log("the outage", |line| line["message"].to_string().contains("waits in the cluster"));
    assert!(daemon.metric("errors_total", &[("component", "database")]) > 0.0);
    assert!(!daemon.log_text().contains(PASSWORD));
    let refused = history(&database, &[]).exits(2);
    assert!(refused.stderr.contains("PostgreSQL") && !refused.stderr.contains(PASSWORD), "{refused}");
    daemon.restart();
    api.edit(max_replicas(50));
    wait_for_history(&ns, &["web reverted x2", "api reverted"]);
    database.resume();
    wait_for_rows(&database, &[], &["web reverted x2", "api reverted"]);

    daemon.restart();
    api.edit(max_replicas(60));
    wait_for_rows(&database, &[], &["web reverted x2", "api reverted", "api reverted"]);
    let config = daemon.config_file();
    let in_cluster = entries(ns.driftwarden(&["history", "--from-cluster", "--config"]).arg(&config));
    daemon.kill();
    ns.kubectl(&["delete", "historyentries", "--all"]).succeeds();
    assert_eq!(entries(Run::driftwarden(&["history", "--config"]).arg(config)), in_cluster);
}

#[test]
fn an_entry_that_the_database_would_refuse_stops_no_other() {
    let (ns, database) = (Cluster::shared().namespace("unstorable"), Postgres::start());
    let scalers = ["a", "b", "c", "d"].map(|name| ns.deploy(&hpa(name)));
    let earlier = ns.daemon().config("mode = 'revert'\ncluster = 'prod'").start();
    for scaler in &scalers {
        scaler.edit(max_replicas(50));
    }
    eventually_eq("the entries", 4, || entries(ns.driftwarden(&["history"])).len());
    earlier.terminate();
    for entry in ns.cluster.api.list("driftwarden.io/v1alpha1", "HistoryEntry", &ns.name) {
        let change = match entry["spec"]["name"].as_str() {
            Some("a") => json!({"revision": 3_000_000_000_u32}),
            Some("b") => json!({"since": "0000-01-01T00:00:00Z"}),
            Some("c") => json!({"summary": "\0"}),
            _ => continue,
        };
        let name = entry["metadata"]["name"].as_str().unwrap();
        ns.kubectl(&["patch", "historyentry", name, "--type=merge", "-p", &json!({"spec": change}).to_string()])
            .succeeds();
    }
    let _daemon = daemon(&ns, &database, "prod").start();
    wait_for_rows(&database, &[], &["d reverted"]);
}

#[test]
fn an_exposure_gets_its_end_although_the_cluster_has_not_kept_its_start() {
    let (ns, database) = (Cluster::shared().namespace("forgotten"), Postgres::start());
    let web = ns.deploy(&service("web"));
    let _daemon = daemon(&ns, &database, "prod").config("revert.delay = '1h'").start();
    web.edit(of_type("LoadBalancer"));
    wait_for_rows(&database, &["--exposed"], &["web exposed"]);
    ns.kubectl(&["delete", "historyentries", "--all"]).succeeds();
    web.edit(of_type("ClusterIP"));
    wait_for_rows(&database, &["--exposed"], &["web undone"]);
}

#[test]
fn several_clusters_share_it_and_each_prunes_its_own() {
    let database = Postgres::start();
    let [eu, us] = [Cluster::shared().namespace("eu"), Cluster::without_crds(&[]).namespace("us")];
    let noted = |value: &str| json!({"metadata": {"annotations": {"example.com/note": value}}});
    let (web, scaler) = (eu.deploy(&with(service("web"), noted("a"))), us.deploy(&hpa("api")));
    let mut daemons = [daemon(&eu, &database, "eu").spawn(), daemon(&us, &database, "us").spawn()];
    daemons.iter().for_each(Daemon::wait_until_ready);
    web.edit(with(noted("'); DROP TABLE driftwarden_history; --\0"), of_type("LoadBalancer")));
    wait_for_rows(&database, &[], &["web reverted"]);
    scaler.merge("kubectl-patch", max_replicas(50));
    wait_for_rows(&database, &[], &["web reverted", "api reverted"]);
    for (args, expected) in [
        (&["--cluster", "us"][..], &["api reverted"][..]),
        (&["svc/web", "-n", &eu.name, "--exposed", "--since", "30d"], &["web reverted"]),
        (&["--field", "metadata.annotations"], &["web reverted"]),
        (&["--field", "metadata.annotations", "--exposed"], &[]),
        (&["--actor", "kubectl-patch"], &["api reverted"]),
        (&["--user", "' OR ''='"], &[]),
        (&["--until", "1h"], &[]),
        (&["--limit", "1"], &["api reverted"]),
    ] {
        assert_eq!(outline(&entries(history(&database, args))), expected, "{args:?}");
    }
    history(&database, &[]).succeeds().says(&["CLUSTER", "The history starts at"]);
    the_dashboard_finds_them(&database);

    daemons[0].reconfigure("history.postgres_retention = '2s'");
    eventually_eq("the retention", "us", || {
        daemons[0].restart();
        database.query("SELECT cluster FROM driftwarden_history")
    });
    wait_for_history(&eu, &["web reverted"]);

    database.query("INSERT INTO driftwarden_schema VALUES (2)");
    history(&database, &[]).exits(2).says(&["version 2, which needs a later release"]);
    daemons[1].restart();
    daemons[1].wait_for_log("the refusal", |line| line["message"].to_string().contains("needs a later release"));
}

/// Runs each panel's SQL, with Grafana's macros and variables put in.
fn the_dashboard_finds_them(database: &Postgres) {
    let file = std::fs::read_to_string(repository("dashboards/postgres/driftwarden-history.json")).unwrap();
    let dashboard: Value = serde_json::from_str(&file).unwrap();
    let run = |panel: usize, (variable, value): (&str, &str)| {
        let sql = dashboard["panels"][panel]["targets"][0]["rawSql"].as_str().unwrap();
        let sql = sql.replace("$__timeFilter(time)", "time > now() - interval '30 days'");
        let mut sql =
            sql.replace("$__timeGroupAlias(time, $__interval)", "floor(extract(epoch FROM time) / 1e9) AS time");
        for name in dashboard["templating"]["list"].as_array().unwrap().iter().map(|it| it["name"].as_str().unwrap()) {
            sql = sql.replace(
                &format!("${{{name}:sqlstring}}"),
                &format!("'{}'", if name == variable { value } else { "" }),
            );
        }
        database.query(&sql)
    };
    assert_eq!(run(0, ("", "")), "1|drift|2");
    for (setting, rows, part) in [
        (("show", "exposures"), 1, "|Service web|reverted|spec.type|ClusterIP|LoadBalancer||kubectl-edit|t|1"),
        (("search", "MAXREPLICAS"), 1, "|8|50|"),
        (("in_cluster", "eu"), 2, "DROP TABLE"),
        (("name", "api"), 1, "|us|"),
    ] {
        let table = run(1, setting);
        assert!(table.lines().count() == rows && table.contains(part), "{setting:?}: {table}");
    }
}

#[test]
fn a_server_that_is_not_the_one_named_gets_no_password() {
    let (ns, database) = (Cluster::shared().namespace("untrusted"), Postgres::start());
    let [other, _] = tls::certificate(ns.folder());
    let url = database.url();
    let untrusted = format!("{}sslrootcert={}", url.split("sslrootcert=").next().unwrap(), other.display());
    let as_file = Run::driftwarden(&["history", "--postgres-url-file", &url]).exits(2);
    assert!(as_file.stderr.contains("not the URL itself") && !as_file.stderr.contains(PASSWORD), "{as_file}");
    let required = untrusted.replace("verify-full", "require");
    for (text, said) in
        [(untrusted, "certificate"), (required, "certificate"), (format!("host=x password={PASSWORD}"), "holds no URL")]
    {
        let output = Run::driftwarden(&["history", "--postgres-url-file"]).arg(ns.write("url", &text)).exits(2);
        assert!(output.stderr.contains(said) && !output.stderr.contains(PASSWORD), "{output}");
    }
}
