//! Whether memory stays flat while objects drift, are reverted, come and go.

use std::time::{Duration, Instant};

use crate::daemon::{EAGER_REVERTS, Launch, SERVERS_OWN};
use crate::fleet::{Fleet, Fleets, Kind, objects};
use crate::report::{Figure, Table, Target, progress};
use crate::source::Source;
use crate::support::{Value, eventually_eq, json, with};

const ROUND: Duration = Duration::from_millis(200);
const READINGS: u32 = 10;
/// By this reading the allocator, the counters and the pool of reverted objects have reached their size.
const WARM: usize = 2;
/// The daemon remembers a revert for an hour by design, so reverts go round a fixed pool.
const REVERTED_POOL: usize = 200;
/// Long enough for a passing Service's baseline to be stored.
const LIFETIME_ROUNDS: usize = 10;

pub fn run(fleets: &Fleets<'_>) -> Table {
    let settings = fleets.settings;
    let fleet = Fleet::load(settings, Source::Manifest);
    let daemon = Launch::on(&fleet, Source::Manifest).config("churn", EAGER_REVERTS).start();

    let (started, mut rounds, mut readings) = (Instant::now(), 0, Vec::new());
    for reading in 1..=READINGS {
        while started.elapsed() < settings.churn * reading / READINGS {
            play(&fleet, rounds);
            rounds += 1;
            std::thread::sleep((ROUND * rounds as u32).saturating_sub(started.elapsed()));
        }
        readings.push(daemon.memory());
        progress(format!("churn: {reading} of {READINGS}, {rounds} rounds, {} resident", daemon.memory()));
    }
    let alive = SERVERS_OWN + settings.objects() + rounds.min(LIFETIME_ROUNDS);
    let managed = || daemon.metric("objects") - daemon.metrics().sum("objects", &[("source", "none")]) as usize;
    eventually_eq("the deleted Services to be forgotten", alive, managed);

    let mut table = Table::default();
    let seconds = settings.churn.as_secs();
    table
        .row(format!("Resident memory after {seconds} s"), readings[readings.len() - 1])
        .beside(format!("after {} s", seconds * WARM as u64 / u64::from(READINGS)), readings[WARM - 1])
        .target(Target::Times(1.05));
    table.row("Peak memory", daemon.peak_memory());
    table.row("Services created", Figure::Count(rounds));
    table.row("Drifted fields detected", Figure::Count(daemon.metric("drift_detected_total")));
    let reverts = daemon.metrics().sum("reverts_total", &[("result", "reverted")]) as usize;
    assert!(reverts > 0, "nothing was reverted");
    table.row("Reverts", Figure::Count(reverts));
    let series: Vec<_> = readings.iter().map(Figure::to_string).collect();
    table.note(format!("Resident memory at each tenth of the run: {}.", series.join(", ")));
    table
}

/// A Service with a name that is never used again, and a baseline for its intent.
fn passing(fleet: &Fleet<'_>, round: usize) -> Value {
    with(objects::service(round % fleet.settings.services), json!({"metadata": {"name": format!("passing-{round}")}}))
}

fn play(fleet: &Fleet<'_>, round: usize) {
    let api = &fleet.cluster.api;
    let kind = if round.is_multiple_of(2) { Kind::Service } else { Kind::Hpa };
    fleet.subject(kind, round % REVERTED_POOL).edit();
    for update in round * 4..(round + 1) * 4 {
        objects::report_load(&fleet.subject(Kind::Hpa, update).object, update);
    }
    api.apply(objects::FLUX, &passing(fleet, round));
    if let Some(earlier) = round.checked_sub(LIFETIME_ROUNDS / 2) {
        api.object_of(&passing(fleet, earlier)).edit(json!({"spec": {"publishNotReadyAddresses": true}}));
    }
    if let Some(earlier) = round.checked_sub(LIFETIME_ROUNDS) {
        api.object_of(&passing(fleet, earlier)).delete();
    }
}
