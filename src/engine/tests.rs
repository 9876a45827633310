//! The engine against a simulated server and clock, for what takes hours or needs every interleaving.

mod clients;
mod exposure;
mod faults;
mod managed_fields;
mod model;
mod oracle;
mod roles;
mod rollout;
mod server;
mod simulation;
mod spec;
mod trail;

use self::clients::{EDITOR, OPERATOR};
use self::rollout::{CONFIGURED_DEPLOYER, Tool};
use self::server::{Resource, Server, name_of};
use self::simulation::{Entry, Simulation};
use self::spec::{Field, Spec};
use crate::model::{Hold, Resolution};

const REVERTING: &str = "mode = 'revert'";

/// An engine that follows `size` children of an operator, named by their number.
fn children(config: &str, size: usize) -> Simulation {
    let mut server = Server::new();
    for name in (0..size).map(|index| index.to_string()) {
        clients::change_owner(&mut server, &name);
        Tool::Operator.write(&mut server, &name, Spec::initial());
    }
    Simulation::new(config, server)
}

fn write(simulation: &mut Simulation, index: usize, manager: &str, field: Field, value: &'static str) {
    clients::set(&mut simulation.server, &index.to_string(), manager, field, Some(value));
}

fn type_of(simulation: &Simulation, index: usize) -> &'static str {
    clients::live(&simulation.server, &index.to_string()).unwrap().get(Field::Type).unwrap()
}

fn events(simulation: &Simulation) -> Vec<&'static str> {
    simulation.journal.iter().map(|entry| entry.event).collect()
}

fn entries<'a>(simulation: &'a Simulation, event: &str) -> Vec<&'a Entry> {
    simulation.journal.iter().filter(|entry| entry.event == event).collect()
}

#[test]
fn a_fight_as_slow_as_every_ten_minutes_is_suspended_for_longer_each_time() {
    let mut simulation = children(REVERTING, 1);
    let mut reverted_at = Vec::new();
    for round in 0..40 {
        let earlier = simulation.reverts;
        write(&mut simulation, 0, EDITOR, Field::Type, "NodePort");
        simulation.run_for(600);
        reverted_at.extend((simulation.reverts > earlier).then_some(round));
        simulation.restart();
    }
    assert_eq!(reverted_at, [0, 1, 2, 3, 4, 5, 6, 7, 10, 16, 28]);
    let suspension = simulation.journal.iter().find(|entry| entry.hold == Some(Hold::Suspended)).unwrap();
    assert!(suspension.message.contains("against kubectl-edit"), "{}", suspension.message);
}

#[test]
fn edits_an_hour_apart_are_no_fight() {
    let mut simulation = children(REVERTING, 1);
    for _ in 0..12 {
        write(&mut simulation, 0, EDITOR, Field::Type, "NodePort");
        simulation.run_for(3600);
    }
    assert_eq!(simulation.reverts, 12);
}

#[test]
fn the_rate_limit_delays_reverts_and_loses_none() {
    let mut simulation = children("mode = 'revert'\n[revert]\nmax_per_minute = 4", 10);
    for index in 0..10 {
        write(&mut simulation, index, EDITOR, Field::Type, "NodePort");
    }
    let progress = [30, 60, 60].map(|seconds| {
        simulation.run_for(seconds);
        (simulation.reverts, simulation.waiting_reverts())
    });
    assert_eq!(progress, [(4, 6), (8, 2), (10, 0)]);
}

#[test]
fn manifests_are_urgent_only_while_one_may_be_restored() {
    for (mode, edited, expected) in
        [("audit", 0, false), ("dry-run", 0, true), ("revert", 0, true), ("revert", 1, false)]
    {
        let mut simulation = children(&format!("mode = '{mode}'"), 2);
        simulation.set_manifest("0", Some(Spec::initial()));
        write(&mut simulation, edited, EDITOR, Field::Type, "NodePort");
        simulation.run_for(1);
        assert_eq!((simulation.drifted().len(), simulation.may_revert_to_a_manifest()), (1, expected), "{mode}");
    }
}

#[test]
fn switching_to_revert_leaves_a_month_old_hotfix() {
    let mut simulation = children("", 2);
    write(&mut simulation, 0, EDITOR, Field::Type, "NodePort");
    simulation.run_for(30 * 86_400);
    write(&mut simulation, 1, EDITOR, Field::Type, "NodePort");
    clients::set_mode(&mut simulation.server, Some("revert"));
    simulation.run_for(60);
    assert_eq!([0, 1].map(|index| type_of(&simulation, index)), ["NodePort", "ClusterIP"]);
    assert_eq!(simulation.journal.iter().filter(|entry| entry.hold == Some(Hold::TooOld)).count(), 1);
}

#[test]
fn an_owners_change_holds_later_edits_of_the_drifted_field_until_the_operator_has_written() {
    for detour in ["LoadBalancer", "ClusterIP"] {
        let mut simulation = children(REVERTING, 1);
        simulation.run_for(600);
        write(&mut simulation, 0, EDITOR, Field::Type, "NodePort");
        clients::change_owner(&mut simulation.server, "0");
        simulation.run_for(600);
        for value in [detour, "NodePort"] {
            write(&mut simulation, 0, EDITOR, Field::Type, value);
            simulation.run_for(600);
            simulation.restart();
        }
        assert_eq!(simulation.reverts, 0, "by way of {detour}");
        let holds = Vec::from_iter(simulation.journal.iter().filter_map(|entry| entry.hold));
        assert!(!holds.is_empty() && holds.iter().all(|hold| *hold == Hold::OwnerChanged), "{holds:?}");

        write(&mut simulation, 0, OPERATOR, Field::Type, "ClusterIP");
        simulation.run_for(600);
        write(&mut simulation, 0, EDITOR, Field::Type, "NodePort");
        simulation.run_for(600);
        assert_eq!(type_of(&simulation, 0), "ClusterIP");
    }
}

#[test]
fn at_first_sight_a_managers_fresh_edit_does_not_make_its_old_hotfix_look_fresh() {
    let mut simulation = children("", 2);
    write(&mut simulation, 0, EDITOR, Field::Type, "NodePort");
    simulation.run_for(30 * 86_400);
    write(&mut simulation, 0, EDITOR, Field::Policy, "Local");
    write(&mut simulation, 1, EDITOR, Field::Policy, "Local");
    for resource in [Resource::Baselines, Resource::Drifts] {
        let names: Vec<_> = simulation.server.list(resource).map(|record| name_of(record).to_owned()).collect();
        names.iter().for_each(|name| simulation.server.delete(resource, name));
    }
    simulation.restart();
    let ages = |name| simulation.report(name).fields.iter().map(|(_, changed_at)| *changed_at).collect::<Vec<_>>();
    assert_eq!([ages("0"), ages("1")], [vec![None, None], vec![Some(simulation.server.now())]]);
}

#[test]
fn a_restart_announces_nothing_again_and_writes_no_record() {
    let mut simulation = children("", 2);
    write(&mut simulation, 0, EDITOR, Field::Type, "NodePort");
    write(&mut simulation, 1, OPERATOR, Field::Type, "NodePort");
    simulation.run_for(120);
    let (announced, version) = (simulation.journal.len(), simulation.server.version);
    assert_eq!(["detected", "gap"].map(|event| entries(&simulation, event).len()), [1, 1]);
    simulation.restart();
    simulation.run_for(120);
    assert_eq!((simulation.journal.len(), simulation.server.version), (announced, version));
}

#[test]
fn drift_that_ends_between_two_leaders_is_announced_by_the_second() {
    let mut simulation = children("", 1);
    write(&mut simulation, 0, EDITOR, Field::Type, "NodePort");
    simulation.run_for(5);
    simulation.set_leading(false);
    write(&mut simulation, 0, OPERATOR, Field::Type, "ClusterIP");
    simulation.run_for(5);
    assert_eq!(events(&simulation), ["detected", "exposed"]);
    simulation.set_leading(true);
    let [detected, _, resolved] = &simulation.journal[..] else { panic!("{:?}", simulation.journal) };
    assert_eq!(resolved.resolution, Some(Resolution::Healed));
    assert_eq!(resolved.drift_id, detected.drift_id);
}

#[test]
fn a_baseline_that_moves_while_the_watch_of_records_is_stale_is_still_stored() {
    let mut simulation = children("", 1);
    simulation.break_watch(Resource::Baselines);
    write(&mut simulation, 0, OPERATOR, Field::Type, "NodePort");
    simulation.deliver(Resource::Services);
    simulation.save_records();
    let record = simulation.server.list(Resource::Baselines).next().unwrap();
    assert_eq!(record["spec"]["baseline"]["document"]["spec"]["type"], "NodePort");
}

#[test]
fn an_edit_on_top_of_an_apply_to_a_controllers_child_is_reverted() {
    let mut simulation = children(REVERTING, 1);
    clients::apply_client_side(&mut simulation.server, "0", Spec::initial().with(Field::Type, Some("NodePort")));
    simulation.run_for(1);
    write(&mut simulation, 0, EDITOR, Field::Type, "LoadBalancer");
    simulation.run_for(60);
    assert_eq!((type_of(&simulation, 0), simulation.reverts), ("ClusterIP", 1), "{:?}", simulation.journal);
}

#[test]
fn a_release_no_longer_speaks_for_a_service_that_another_deployer_has_written() {
    let configured = format!("{REVERTING}\n[revert]\ndeployers = ['helm', '{CONFIGURED_DEPLOYER}']");
    for (config, successor) in [(REVERTING, Tool::Terraform), (&configured, Tool::Applier(CONFIGURED_DEPLOYER))] {
        let mut server = Server::new();
        clients::store_revision(&mut server, "web", 1, "deployed", Some(Spec::initial()));
        Tool::Helm3.write(&mut server, "web", Spec::initial());
        let mut simulation = Simulation::new(config, server);
        successor.write(&mut simulation.server, "web", Spec::initial().with(Field::Type, Some("NodePort")));
        simulation.run_for(120);
        simulation.server.delete(Resource::Services, "web");
        simulation.run_for(120);
        assert_eq!(events(&simulation), ["exposed", "deleted"], "after {successor:?}");
        assert_eq!(simulation.server.service("web"), None, "after {successor:?}");
    }
}

#[test]
fn two_drifts_of_one_version_of_an_object_have_different_ids() {
    let mut server = Server::new();
    Tool::Kubectl.write(&mut server, "web", Spec::initial());
    let mut simulation = Simulation::new("", server);
    for value in ["ClusterIP", "NodePort", "ClusterIP", "NodePort"] {
        simulation.set_manifest("web", Some(Spec::initial().with(Field::Type, Some(value))));
        simulation.run_for(120);
    }
    let [first, second] = entries(&simulation, "detected")[..] else { panic!("{:?}", simulation.journal) };
    assert!(first.drift_id.is_some() && second.drift_id.is_some());
    assert_ne!(first.drift_id, second.drift_id);
}

#[test]
fn a_revert_that_is_answered_after_the_lease_was_lost_is_still_in_the_trail() {
    let mut simulation = children(REVERTING, 1);
    write(&mut simulation, 0, EDITOR, Field::Type, "NodePort");
    simulation.deliver_all();
    simulation.skip(10);
    let request = simulation.next_request().unwrap();
    let response = simulation.send(request, true);
    simulation.set_leading(false);
    simulation.answer(response);
    let [reverted] = entries(&simulation, "reverted")[..] else { panic!("{:?}", simulation.journal) };
    assert_eq!(reverted.drift_id, entries(&simulation, "detected")[0].drift_id);
}
