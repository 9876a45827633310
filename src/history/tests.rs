use std::collections::BTreeMap;

use proptest::prelude::*;
use serde_json::json;

use super::*;
use crate::config;
use crate::drift::{DriftId, FieldChange, Finding};
use crate::fixtures::{SERVICE, at, finding, seeded};
use crate::journal::{Entry, Fact, Subject};
use crate::kinds::Key;
use crate::model::{ExposureCause, Mode, Provenance, Resolution};
use crate::revert::Pause;

fn line(fact: Fact, second: i64) -> Entry {
    Entry::new(Subject::object(&Key::new(SERVICE, "db", "redis")).with_uid("u1"), fact, at(second))
}

fn edit(version: u64, user: &str) -> Finding {
    let mut edit = Finding { exposes: true, ..finding("spec.type") };
    edit.write.provenance = Provenance { version: Some(version), users: [user.to_owned()].into() };
    edit
}

fn exposed(edit: &Finding, second: i64) -> Entry {
    line(Fact::Exposed { cause: ExposureCause::Drift, changes: vec![FieldChange::of(edit)] }, second)
}

fn ended(edit: &Finding, resolution: Resolution, second: i64) -> Entry {
    let fact = Fact::Resolved { resolution, seconds: 1.0, endings: Vec::new() };
    Entry { findings: vec![edit.clone()], drift_id: Some(DriftId(format!("{second}"))), ..line(fact, second) }
}

fn history(lines: impl IntoIterator<Item = Entry>) -> Vec<HistoryEntry> {
    let mut stored: Vec<Stored> = Vec::new();
    for new in lines.into_iter().filter_map(|line| of_journal(&line, &line, "prod")) {
        match place(&Vec::from_iter(&stored), new) {
            Placement::Known(_) => {}
            Placement::New(new) => stored.push(new),
            Placement::Replaces(index, new) => {
                assert_eq!((new.revision, &new.entry.id), (stored[index].revision + 1, &stored[index].entry.id));
                stored[index] = new;
            }
        }
    }
    stored.into_iter().map(|stored| stored.entry).collect()
}

#[test]
fn an_exposure_and_its_end_are_one_entry_in_the_first_format() {
    let edit = edit(7, "oncall@example.com");
    assert_eq!(history([exposed(&edit, 0)])[0].resolution, None);
    let [entry] = &history([exposed(&edit, 0), ended(&edit, Resolution::Reverted, 1)])[..] else { panic!() };
    let stored = Stored::read(serde_json::from_str(include_str!("format-1.json")).unwrap()).unwrap();
    assert_eq!(json!(entry), json!(stored.entry));
    assert!(Stored::read(json!({"format": 2})).unwrap_err().contains("later release"));
}

#[test]
fn a_change_that_a_restart_finds_again_keeps_its_entry_and_its_user() {
    let (seen, mut found) = (edit(7, "oncall"), edit(7, ""));
    found.write.provenance = Provenance::default();
    let entries = history([exposed(&seen, 0), exposed(&found, 5000), ended(&found, Resolution::Reverted, 5001)]);
    let outline = Vec::from_iter(entries.iter().map(|it| (it.user.as_deref(), it.resolution.as_deref(), it.count)));
    assert_eq!(outline, [(Some("oncall"), Some("reverted"), 1)]);

    let changed = |edit, second| line(Fact::Changed { changes: vec![FieldChange::of(edit)] }, second);
    let (seen_again, other) = (edit(9, "oncall"), Finding { actual: Some("other".into()), ..edit(8, "oncall") });
    for (later, count) in [
        (vec![changed(&found, 60)], 1),
        (vec![changed(&found, 5000)], 2),
        (vec![changed(&seen_again, 60)], 2),
        (vec![changed(&other, 30), changed(&found, 60)], 3),
    ] {
        assert_eq!(history([changed(&seen, 0)].into_iter().chain(later)).len(), count);
    }
}

#[test]
fn two_exposures_in_one_drift_are_one_entry() {
    let edits = [edit(1, "a"), Finding { path: crate::fixtures::path("spec.externalIPs"), ..edit(2, "b") }];
    let end = Entry { findings: edits.to_vec(), ..ended(&edits[0], Resolution::Undone, 9) };
    let [first, second] = edits.each_ref().map(|edit| Entry { drift_id: end.drift_id.clone(), ..exposed(edit, 0) });
    let [entry] = &history([first, second, end])[..] else { panic!() };
    assert_eq!((entry.fields.len(), entry.resolution.as_deref()), (2, Some("undone")));
}

#[test]
fn only_the_same_change_by_the_same_user_soon_after_continues_a_fight() {
    let round = |version, user, second| {
        let edit = edit(version, user);
        [exposed(&edit, second), ended(&edit, Resolution::Reverted, second + 1)]
    };
    let rounds = [round(1, "a", 0), round(2, "a", 60), round(3, "b", 120), round(4, "a", 180), round(5, "a", 2000)];
    let counts: Vec<_> =
        history(rounds.concat()).into_iter().map(|it| (it.user.unwrap(), it.count, it.since, it.time)).collect();
    let expected = [("a", 3, 0, 181), ("b", 1, 120, 121), ("a", 1, 2000, 2001)];
    assert_eq!(counts, expected.map(|(user, count, since, time)| (user.to_owned(), count, at(since), at(time))));
}

#[test]
fn what_a_new_leader_restates_is_kept_once_and_every_change_is_kept() {
    let mode = |previous, mode, second| line(Fact::ModeChanged { previous, mode, decided_by: String::new() }, second);
    let pause = |end, second| line(Fact::Paused(Pause::new(&at(end).to_string(), "")), second);
    let lines = [
        mode(None, Mode::Off, 0),
        mode(None, Mode::Revert, 1),
        mode(None, Mode::Revert, 2),
        mode(Some(Mode::Audit), Mode::Revert, 3),
        pause(100, 4),
        pause(100, 5),
        line(Fact::Resumed, 6),
        line(Fact::Resumed, 7),
        // A former leader stores this one late.
        pause(100, 3),
        pause(200, 8),
        line(Fact::Resumed, 9),
        pause(200, 10),
        line(Fact::Deleted { source: None }, 11),
        line(Fact::Deleted { source: None }, 12),
        line(Fact::DryRun, 13),
    ];
    assert_eq!(Vec::from_iter(history(lines).iter().map(|entry| entry.time)), [1, 3, 4, 6, 8, 9, 10, 11].map(at));
}

#[test]
fn an_entry_stays_small_and_holds_no_nul() {
    let huge = |number| Finding {
        actual: Some(format!("\0{}", "é".repeat(9000)).into()),
        ..finding(&format!("metadata.annotations[\"a{number}\"]"))
    };
    let line = Entry { findings: (0..150).map(huge).collect(), ..ended(&edit(1, "a"), Resolution::Undone, 0) };
    let stored = of_journal(&line, &line, "").unwrap();
    assert_eq!((stored.entry.fields.len(), stored.entry.omitted_fields), (100, 50));
    assert!(stored.encode(None).to_string().len() < 256 << 10);
    assert!(stored.entry.fields[0].actual.as_str().unwrap().starts_with("\\u0000é"));
}

#[test]
fn a_filter_asks_its_questions_of_one_field() {
    let ports = Finding { exposes: false, path: crate::fixtures::path("spec.ports[http].port"), ..edit(2, "b") };
    let line = Entry { findings: vec![edit(1, "a"), ports], ..ended(&edit(1, "a"), Resolution::Undone, 10) };
    let entry = &history([line])[0];
    let text = |text: &str| Some(text.to_owned());
    for (filter, matches) in [
        (Filter { user: text("a"), exposed: true, ..Filter::default() }, true),
        (Filter { user: text("b"), exposed: true, ..Filter::default() }, false),
        (Filter { field: text("spec.ports"), actor: text("kubectl-edit"), ..Filter::default() }, true),
        (Filter { field: text("spec.port"), ..Filter::default() }, false),
        (Filter { actor: text("kubectl"), ..Filter::default() }, false),
        (Filter { since: Some(at(10)), until: Some(at(9)), ..Filter::default() }, true),
        (Filter { since: Some(at(11)), ..Filter::default() }, false),
        (Filter { until: Some(at(8)), ..Filter::default() }, false),
        (Filter { cluster: text("test"), ..Filter::default() }, false),
    ] {
        assert_eq!(filter.matches(entry), matches, "{:?} {:?} {:?}", filter.user, filter.field, filter.since);
    }
}

proptest! {
    #![proptest_config(seeded())]

    /// A daemon that dies before it has updated its records says its last lines once more.
    #[test]
    fn repeating_the_last_lines_changes_nothing(rounds in prop::collection::vec(("a|b", any::<bool>(), 0..3_usize), 1..12)) {
        let (mut once, mut repeated) = (Vec::new(), Vec::new());
        for (number, (user, is_healed, again)) in (0..).zip(rounds) {
            let (edit, second) = (edit(number, &user), number as i64 * 400);
            let resolution = if is_healed { Resolution::Healed } else { Resolution::Adopted };
            let lines = [exposed(&edit, second), ended(&edit, resolution, second + 1)];
            let later = lines[2 - again..].iter().map(|line| Entry { time: at(second + 30), ..line.clone() });
            repeated.extend(lines.iter().cloned().chain(later));
            once.extend(lines);
        }
        let count = once.len() as u32 / 2;
        let once = history(once);
        prop_assert_eq!(once.iter().map(|entry| entry.count).sum::<u32>(), count);
        prop_assert_eq!(once, history(repeated));
    }

    #[test]
    fn eviction_meets_the_limits_and_spares_the_smaller_namespaces(
        ages in prop::collection::vec(prop::collection::vec(0..120_i64, 0..30), 1..6),
        (each, all) in (1..25_usize, 1..80_usize),
    ) {
        let limits: config::History = toml::from_str(&format!("retention = '100s'\nmax_per_namespace = {each}\nmax_entries = {all}")).unwrap();
        let entries = |ages: &Vec<i64>| ages.iter().map(|age| (at(-age), Box::from("a"))).collect();
        let mut kept: BTreeMap<_, Vec<Kept>> = (0..).map(|number: u8| number.to_string()).zip(ages.iter().map(entries)).collect();
        let evicted = evictions(&mut kept, &limits, at(0));
        let (total, most) = (kept.values().map(Vec::len).sum::<usize>(), kept.values().map(Vec::len).max().unwrap());
        prop_assert!(total <= all && most <= each && kept.values().flatten().all(|(time, _)| *time >= at(-100)));
        prop_assert_eq!(total + evicted.values().map(Vec::len).sum::<usize>(), ages.iter().map(Vec::len).sum::<usize>());
        for (namespace, gone) in &evicted {
            let (latest, stays) = (gone.last().unwrap().0, &kept[namespace]);
            prop_assert!(stays.iter().all(|(time, _)| *time >= latest));
            let is_crowded_out = stays.len() == each || (total + 1 >= all && stays.len() + 1 >= most);
            prop_assert!(latest < at(-100) || is_crowded_out);
        }
    }
}

#[test]
fn a_late_pause_is_compared_with_the_entries_around_its_own_time() {
    let pause = |end, second| line(Fact::Paused(Pause::new(&at(end).to_string(), "")), second);
    assert_eq!(history([pause(100, 1), line(Fact::Resumed, 6), pause(100, 3)]).len(), 2);
    assert_eq!(history([line(Fact::Resumed, 2), pause(200, 5), pause(100, 9), pause(100, 3)]).len(), 4);
}

#[test]
fn an_id_confirms_no_guess_at_free_text() {
    let id = |secret: &str| {
        let key = crate::kinds::Key::new(crate::fixtures::discovered("example.com", "Widget"), "shop", "web");
        let mut finding = crate::fixtures::finding("spec.password");
        (finding.actual, finding.write.provenance.version) = (Some(secret.into()), Some(7));
        let fact = Fact::Resolved { resolution: Resolution::Undone, seconds: 1.0, endings: Vec::new() };
        let line = Entry { findings: vec![finding], ..Entry::new(Subject::object(&key), fact, at(0)) };
        of_journal(&line, &line.without_free_text(), "").unwrap().entry.id
    };
    assert_eq!(id("hunter2"), id("swordfish"));
}

#[test]
fn a_user_of_several_fields_is_named_once() {
    let mut shared = Finding { path: crate::fixtures::path("spec.ports"), ..edit(2, "a") };
    shared.write.provenance.users.insert("b".to_owned());
    let line = Entry { findings: vec![edit(1, "a"), shared], ..ended(&edit(1, "a"), Resolution::Healed, 5) };
    assert_eq!(history([line])[0].user.as_deref(), Some("a, b"));
}
