//! Clocks that are set, answers that are lost, and writes that never succeed.

use serde_json::json;

use super::simulation::Response;
use super::*;
use crate::fixtures::at;
use crate::model::PAUSE_UNTIL;

const TWO_HOURS: i64 = 2 * 3600;

#[test]
fn setting_the_clock_changes_neither_the_delay_nor_the_rate_limit() {
    for step in [TWO_HOURS, -TWO_HOURS] {
        let mut simulation = children("mode = 'revert'\n[revert]\nmax_per_minute = 1", 2);
        (0..2).for_each(|index| write(&mut simulation, index, EDITOR, Field::Type, "NodePort"));
        let progress = [5, 4, 2, 55, 6].map(|seconds| {
            simulation.run_for(seconds);
            simulation.step_clock(step);
            simulation.reverts
        });
        assert_eq!(progress, [0, 0, 1, 1, 2], "steps of {step} s");
    }
}

#[test]
fn a_pause_that_a_wrong_clock_has_ended_counts_again() {
    let pause = |until: Option<_>| json!({"metadata": {"annotations": {PAUSE_UNTIL: until}}});
    for is_on_namespace in [true, false] {
        let mut simulation = children(REVERTING, 1);
        if is_on_namespace {
            simulation.server.merge(Resource::Namespaces, "shop", &pause(Some(at(3600))));
        } else {
            // The operator drops the annotation, so only the record has the pause.
            simulation.server.patch("0", "kubectl-annotate", &pause(Some(at(3600)))).unwrap();
            simulation.server.patch("0", OPERATOR, &pause(None)).unwrap();
        }
        simulation.run_for(1);
        simulation.step_clock(TWO_HOURS);
        simulation.run_for(1);
        simulation.restart();
        simulation.step_clock(-TWO_HOURS);
        write(&mut simulation, 0, EDITOR, Field::Type, "NodePort");
        let progress = [3000, 700].map(|seconds| {
            simulation.run_for(seconds);
            simulation.reverts
        });
        assert_eq!(progress, [0, 1], "on the namespace: {is_on_namespace}");
    }
}

#[test]
fn a_revert_whose_answer_is_lost_is_in_the_trail_once_the_watch_shows_it() {
    for is_watch_first in [true, false] {
        for (field, value) in [(Field::Type, "NodePort"), (Field::ExternalIp, "192.0.2.1")] {
            let mut simulation = children(REVERTING, 1);
            write(&mut simulation, 0, EDITOR, field, value);
            simulation.deliver_all();
            simulation.skip(10);
            let request = simulation.next_request().unwrap();
            let response = simulation.send(request, false).lost();
            if is_watch_first {
                simulation.deliver_all();
            }
            simulation.answer(response);
            simulation.run_for(60);
            let counts = ["reverted", "revert-failed"].map(|event| entries(&simulation, event).len());
            assert_eq!(counts, [1, usize::from(!is_watch_first)], "{:?}", simulation.journal);
            assert_eq!(entries(&simulation, "resolved")[0].resolution, Some(Resolution::Reverted));
        }
    }
}

#[test]
fn a_revert_that_was_never_stored_gets_no_credit_for_the_operators_healing() {
    let mut simulation = children(REVERTING, 1);
    write(&mut simulation, 0, EDITOR, Field::Type, "NodePort");
    simulation.deliver_all();
    simulation.skip(10);
    let response = Response::unreachable(simulation.next_request().unwrap()).lost();
    simulation.answer(response);
    write(&mut simulation, 0, OPERATOR, Field::Type, "ClusterIP");
    simulation.run_for(60);
    assert_eq!(entries(&simulation, "reverted").len(), 0);
}

#[test]
fn a_revert_that_is_superseded_again_and_again_says_so_and_backs_off() {
    let mut simulation = children(REVERTING, 1);
    write(&mut simulation, 0, EDITOR, Field::Type, "NodePort");
    simulation.deliver_all();
    let mut attempts = Vec::new();
    for second in 1..100 {
        simulation.skip(1);
        if let Some(request) = simulation.next_request() {
            attempts.push(second);
            simulation.answer(Response::superseded(request));
        }
    }
    assert_eq!(attempts, [10, 11, 12, 13, 14, 15, 16, 18, 22, 30, 46, 76]);
    assert!(entries(&simulation, "revert-failed")[0].message.contains("its owner is no longer as the watch shows it"));
}

#[test]
fn a_record_that_may_have_been_restored_is_not_written_before_the_objects_are_listed() {
    let mut simulation = children("", 1);
    let restored = simulation.server.get(Resource::Baselines, "svc-0").unwrap().clone();
    write(&mut simulation, 0, OPERATOR, Field::Type, "NodePort");
    simulation.run_for(1);
    [Resource::Services, Resource::Baselines].into_iter().for_each(|resource| simulation.break_watch(resource));
    simulation.server.put(Resource::Baselines, "svc-0", restored);
    let types = [Resource::Baselines, Resource::Services].map(|resource| {
        simulation.relist(resource);
        simulation.save_records();
        simulation.server.get(Resource::Baselines, "svc-0").unwrap()["spec"]["seen"]["spec"]["type"].clone()
    });
    assert_eq!(types, ["ClusterIP", "NodePort"]);
}

#[test]
fn an_object_that_is_too_large_is_announced_once_by_a_leader_that_audits_it() {
    let mut simulation = children("mode = 'off'", 1);
    let labels: serde_json::Map<_, _> = (0..20_000).map(|key| (key.to_string(), json!(""))).collect();
    simulation.server.merge(Resource::Services, "0", &json!({"metadata": {"labels": labels}}));
    let counts = [(true, "off"), (false, "audit"), (true, "audit"), (true, "revert")].map(|(is_leading, mode)| {
        simulation.set_leading(is_leading);
        clients::set_mode(&mut simulation.server, Some(mode));
        simulation.run_for(1);
        entries(&simulation, "too-large").len()
    });
    assert_eq!(counts, [0, 0, 1, 1]);
}
