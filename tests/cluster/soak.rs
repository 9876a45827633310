//! A seeded run of deploys, a delegate's writes and edits, against two replicas that are killed at random.
//!
//! The verdict comes from the API server's audit log, and uses none of driftwarden's code. The seed fixes what each
//! writer does and how long it pauses; how that interleaves with the replicas differs a little from run to run.
//! `PROPERTY_SEED` picks another seed.

mod audit_log;
mod cast;
mod field;
mod oracle;
mod replicas;
mod workload;

use std::collections::BTreeMap;
use std::path::Path;

use fastrand::Rng;

use self::audit_log::{AuditLog, Mark};
use self::cast::Cast;
use self::oracle::{Fault, Oracle};
use self::replicas::Replicas;
use self::workload::Workload;
use crate::support::seed::seed;
use crate::support::*;

/// Edits last in mode `audit`, and the round after it finds them waiting.
const MODE_OF_EACH_ROUND: [&str; 5] = ["revert", "revert", "audit", "revert", "revert"];

struct Soak<'a> {
    cast: &'a Cast,
    log: AuditLog,
    canary: Canary,
    /// The first of each object, since later ones may only follow from it.
    faults: BTreeMap<String, Fault>,
    lasting_edits: usize,
}

impl Soak<'_> {
    /// Lets the replicas catch up, and judges all that has happened. An edit that is still there has lasted.
    fn rest(&mut self) {
        self.canary.wait_for_a_revert();
        let settled = wait::poll(|| {
            let oracle = Oracle::replay(self.log.events());
            for fault in oracle.wrong_reverts() {
                self.faults.entry(fault.object.clone()).or_insert(fault);
            }
            let is_settled = oracle.unreported_edits().iter().all(|fault| self.faults.contains_key(&fault.object));
            if is_settled { Ok(oracle) } else { Err(oracle) }
        });
        let (Ok(oracle) | Err(oracle)) = settled;
        for fault in oracle.unreported_edits() {
            self.faults.entry(fault.object.clone()).or_insert(fault);
        }
        self.lasting_edits += oracle.lasting_edits();
        self.cast.mark(Mark::Rest);
    }
}

#[test]
fn no_deploy_is_undone_no_lasting_edit_is_missed_and_no_address_changes() {
    let seed = seed();
    let mut rng = Rng::with_seed(seed);
    let (cluster, log) = AuditLog::start_cluster();
    let cast = &Cast::new(&cluster);
    let mut workloads = Workload::install_all(cast, &mut rng);
    let mut soak = Soak { cast, log, canary: Canary::beside(&cast.ns), faults: BTreeMap::new(), lasting_edits: 0 };
    cast.set_mode("revert");
    let mut replicas = Replicas::start(cast, &soak.canary, rng.fork());

    // Doing nothing breaks no rule, so each object starts with a plain edit that has to be reverted.
    workloads.iter_mut().for_each(Workload::edit_each_object);
    let unreverted = wait::poll(|| {
        let oracle = Oracle::replay(soak.log.events());
        let names = oracle.reverts().into_iter().filter(|(_, count)| *count == 0).map(|(name, _)| name.to_owned());
        let names: Vec<_> = names.collect();
        if names.is_empty() { Ok(()) } else { Err(names) }
    });
    soak.rest();
    for mode in MODE_OF_EACH_ROUND {
        cast.set_mode(mode);
        std::thread::scope(|scope| {
            scope.spawn(|| replicas.kill_and_restart());
            for workload in &mut workloads {
                scope.spawn(|| workload.play_a_round());
            }
        });
        soak.rest();
    }

    let replica_logs = replicas.stop();
    let Soak { mut log, mut faults, lasting_edits, .. } = soak;
    let oracle = Oracle::replay(log.events());
    for fault in oracle.wrong_reverts() {
        faults.entry(fault.object.clone()).or_insert(fault);
    }
    let reverts = oracle.reverts();
    println!("{} reverts, and {lasting_edits} edits that lasted", reverts.values().sum::<usize>());
    if !faults.is_empty() {
        let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("soak-{seed}"));
        namespace::replace_file(&folder.join("replicas.log"), &replica_logs);
        std::fs::copy(log.path(), folder.join("audit.log")).expect("keep the audit log");
        let stories: String = faults.values().map(|fault| format!("\n{fault}")).collect();
        panic!("PROPERTY_SEED={seed} fails; the logs are in {}\n{stories}", folder.display());
    }
    assert_eq!(reverts.len(), 2 * workloads.len(), "PROPERTY_SEED={seed}: the audit log lacks objects");
    assert_eq!(unreverted, Ok(()), "PROPERTY_SEED={seed}: the first edit of these objects was not reverted");
    assert!(lasting_edits > 0, "PROPERTY_SEED={seed}: no edit lasted");
}
