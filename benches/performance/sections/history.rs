//! How long `driftwarden history` takes for one object among many entries.

use std::time::{Duration, Instant};

use sha2::{Digest, Sha256};

use crate::fleet::{Fleets, concurrently};
use crate::report::{Figure, Table, Target, median};
use crate::support::postgres::Postgres;
use crate::support::{Cluster, Run, Value, eventually_some, json, of_type, service, with};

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

    let time = |command: &dyn Fn() -> Run| {
        let once = |_| {
            let started = Instant::now();
            let output = command().args(&["svc/web-0", "-o", "json"]).succeeds();
            let elapsed = started.elapsed();
            assert_eq!(output.json()["entries"].as_array().map(Vec::len), Some(PER_OBJECT));
            elapsed
        };
        median(&Vec::from_iter((0..RUNS).map(once)))
    };
    let mut table = Table::default();
    let second = || Target::AtMost(Figure::from(Duration::from_secs(1)));
    for scope in ["--namespace=ns-0", "-A"] {
        let history = || Run::new(&fleets.settings.binary).args(&["history", scope]);
        let elapsed = time(&|| history().env("KUBECONFIG", cluster.kubeconfig()));
        table.row(format!("Among {in_cluster} entries in the cluster, with `{scope}`"), elapsed).target(second());
        let elapsed = time(&|| history().arg("--postgres-url-file").arg(database.url_file()));
        table.row(format!("Among {in_database} rows in PostgreSQL, with `{scope}`"), elapsed).target(second());
    }
    table.note(format!("Each is the median of {RUNS} runs of the command, whose end is noticed up to 200 ms late."));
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
