//! How long `driftwarden history` takes for one object among many entries.

use std::ffi::OsStr;
use std::time::Duration;

use sha2::{Digest, Sha256};

use super::check;
use crate::fleet::{Fleets, concurrently};
use crate::report::{Figure, Table, Target, median};
use crate::support::command::isolated;
use crate::support::postgres::Postgres;
use crate::support::{Cluster, Value, eventually_some, json, of_type, service, with};

const RUNS: usize = 5;
const PER_NAMESPACE: usize = 500;
const PER_OBJECT: usize = 10;

pub fn run(fleets: &Fleets<'_>) -> Table {
    let (in_cluster, in_database) = (fleets.settings.scaled(20_000), fleets.settings.scaled(1_000_000));
    let (cluster, database) = (Cluster::private(&[]), Postgres::start());
    let sample = real_entry(&cluster, &database);
    let namespaces = Vec::from_iter(
        (0..in_cluster.div_ceil(PER_NAMESPACE)).map(|number| cluster.namespace_named(&format!("ns-{number}"))),
    );
    concurrently(in_cluster, |number| {
        let name = format!("web-{}", number / PER_OBJECT);
        let label = &format!("{:x}", Sha256::digest(format!("Service/{name}")))[..16];
        let metadata = json!({"name": format!("{name}-{number}"), "labels": {"driftwarden.io/subject": label}});
        let spec = with(sample["spec"].clone(), json!({"id": number.to_string(), "name": name}));
        let entry =
            json!({"apiVersion": sample["apiVersion"], "kind": "HistoryEntry", "metadata": metadata, "spec": spec});
        namespaces[number / PER_NAMESPACE].create("driftwarden", &entry);
    });
    database.query(&format!(
        "INSERT INTO driftwarden_history
         SELECT cluster, n::text, revision, time - n * interval '1s', since, kind, 'ns-' || n / {PER_NAMESPACE}, 'web-' || n / {PER_OBJECT}, exposed, entry
         FROM driftwarden_history, generate_series(0, {in_database} - 1) AS n;
         ANALYZE"
    ));

    let time = |scope: &str, store: &[&OsStr]| {
        let once = |_| {
            let mut command = isolated(&fleets.settings.binary);
            command.env("KUBECONFIG", cluster.kubeconfig()).args(["history", "svc/web-0", scope, "-o", "json"]);
            let (elapsed, output) = check::timed(command.args(store));
            let report: Value = serde_json::from_slice(&output).expect("a report in JSON");
            assert_eq!(report["entries"].as_array().map(Vec::len), Some(PER_OBJECT));
            elapsed
        };
        median(&Vec::from_iter((0..RUNS).map(once)))
    };
    let mut table = Table::default();
    let second = || Target::AtMost(Figure::from(Duration::from_secs(1)));
    for scope in ["--namespace=ns-0", "-A"] {
        let elapsed = time(scope, &[]);
        table.row(format!("Among {in_cluster} entries in the cluster, with `{scope}`"), elapsed).target(second());
        let elapsed = time(scope, &["--postgres-url-file".as_ref(), database.url_file().as_ref()]);
        table.row(format!("Among {in_database} rows in PostgreSQL, with `{scope}`"), elapsed).target(second());
    }
    table.note(format!("Each is the median of {RUNS} runs of the command."));
    table
}

/// The others are copies of one that a daemon has written, to both stores.
fn real_entry(cluster: &Cluster, database: &Postgres) -> Value {
    let ns = cluster.namespace_named("sample");
    let web = ns.deploy(&service("web"));
    let daemon =
        ns.daemon().config(&format!("mode = 'revert'\nhistory.postgres_url_file = {:?}", database.url_file())).start();
    web.edit(of_type("LoadBalancer"));
    daemon.wait_for_trail("resolved", "web");
    eventually_some("the entry", || {
        let is_copied = database.psql("SELECT resolution FROM driftwarden_changes").output().stdout == "reverted\n";
        cluster.api.list("driftwarden.io/v1alpha1", "HistoryEntry", "sample").pop().filter(|_| is_copied)
    })
}
