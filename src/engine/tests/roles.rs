//! What is expected of a field, and on what evidence, when writes come close together or a source lags.

mod missed_writes;

use serde_json::json;

use super::clients::{self, EDITOR};
use super::rollout::Tool;
use super::server::{Resource, Server};
use super::simulation::Simulation;
use super::spec::{Field, Setting, Spec};
use super::{REVERTING, entries};
use crate::model::{Hold, LAST_APPLIED};

const FLUX: Tool = Tool::Applier("kustomize-controller");
const ADDRESS: Setting = Some("192.0.2.1");

fn deployed(tool: Tool, spec: Spec, config: &str) -> Simulation {
    let mut server = Server::new();
    if tool == Tool::Operator {
        clients::change_owner(&mut server, "web");
    }
    tool.write(&mut server, "web", spec);
    Simulation::new(config, server)
}

fn set(simulation: &mut Simulation, manager: &str, field: Field, value: &'static str) {
    clients::set(&mut simulation.server, "web", manager, field, Some(value));
}

fn live(simulation: &Simulation, field: Field) -> Setting {
    clients::live(&simulation.server, "web").unwrap().get(field)
}

fn holds(simulation: &Simulation) -> Vec<Hold> {
    simulation.journal.iter().filter_map(|entry| entry.hold).collect()
}

#[test]
fn a_removal_within_the_second_of_an_apply_is_that_appliers() {
    for has_manifest in [false, true] {
        let (first, mut simulation) =
            (Spec::initial().with(Field::ExternalIp, ADDRESS), deployed(FLUX, Spec::initial(), REVERTING));
        simulation.set_manifest("web", has_manifest.then_some(first));
        for spec in [first, Spec::initial()] {
            FLUX.write(&mut simulation.server, "web", spec);
            simulation.deliver_all();
        }
        simulation.run_for(120);
        assert_eq!((live(&simulation, Field::ExternalIp), simulation.reverts), (None, 0));
        assert_eq!(holds(&simulation), Vec::from_iter(has_manifest.then_some(Hold::Deploy)));
        assert_eq!(simulation.drifted().len(), usize::from(has_manifest));
    }
}

#[test]
fn a_quick_second_apply_by_an_operator_is_no_drift_when_its_owner_has_changed_back() {
    for (has_owner_changed, reports) in [(true, 0), (false, 1)] {
        let mut server = Server::new();
        let apply = |server: &mut Server, app, address| {
            let spec = Spec::initial().with(Field::App, Some(app)).with(Field::ExternalIp, address);
            clients::apply_server_side(server, "web", clients::OPERATOR, spec, clients::child_metadata(server, "web"));
        };
        clients::change_owner(&mut server, "web");
        apply(&mut server, "blue", ADDRESS);
        let mut simulation = Simulation::new("", server);
        simulation.profiles = Some(
            "{format: 1, name: demo, owner: {group: example.com, versions: [v1], kind: Demo}, children: \
             [{kind: Service, name: owner.metadata.name, fields: {spec.externalIPs: \"['192.0.2.1']\"}}]}",
        );
        simulation.restart();
        simulation.run_for(3600);
        apply(&mut simulation.server, "green", ADDRESS);
        simulation.run_for(0);
        if has_owner_changed {
            // The owner drops the address and asks for it again before its child's event comes.
            (0..2).for_each(|_| clients::change_owner(&mut simulation.server, "web"));
            simulation.run_for(0);
        }
        apply(&mut simulation.server, "green", None);
        simulation.run_for(2);
        apply(&mut simulation.server, "green", ADDRESS);
        simulation.run_for(60);
        assert_eq!(entries(&simulation, "detected").len(), reports);
    }
}

#[test]
fn the_next_apply_shows_that_a_removal_which_named_nobody_was_a_deploy() {
    let mut simulation = deployed(FLUX, Spec::initial().with(Field::ExternalIp, ADDRESS), REVERTING);
    clients::set(&mut simulation.server, "web", EDITOR, Field::ExternalIp, None);
    simulation.run_for(60);
    assert_eq!(simulation.drifted(), ["web"]);
    FLUX.write(&mut simulation.server, "web", Spec::initial().with(Field::App, Some("green")));
    simulation.run_for(60);
    assert_eq!(simulation.drifted(), [""; 0]);
}

#[test]
fn an_edit_is_not_reverted_to_a_value_that_the_applier_has_since_dropped() {
    let mut simulation = deployed(FLUX, Spec::initial().with(Field::ExternalIp, ADDRESS), REVERTING);
    set(&mut simulation, EDITOR, Field::ExternalIp, "192.0.2.2");
    simulation.run_for(1);
    FLUX.write(&mut simulation.server, "web", Spec::initial().with(Field::App, Some("green")));
    simulation.run_for(60);
    assert_eq!((live(&simulation, Field::ExternalIp), simulation.reverts), (None, 1));
}

#[test]
fn a_delegates_value_is_expected_until_it_or_a_deploy_changes_the_field() {
    type Step = fn(&mut Simulation);
    let cases: [(Step, &str); 5] = [
        (|_| {}, "green"),
        (|it| it.restart(), "green"),
        (|it| set(it, "flagger", Field::App, "blue"), "blue"),
        (|it| FLUX.write(&mut it.server, "web", Spec::initial()), "blue"),
        (|it| FLUX.write(&mut it.server, "web", Spec::initial().with(Field::App, Some("red"))), "red"),
    ];
    for (row, (step, expected)) in cases.into_iter().enumerate() {
        let mut simulation = deployed(FLUX, Spec::initial(), REVERTING);
        set(&mut simulation, "flagger", Field::App, "green");
        simulation.run_for(60);
        step(&mut simulation);
        simulation.run_for(60);
        assert!(simulation.journal.is_empty(), "row {row}: {:?}", simulation.journal);
        set(&mut simulation, EDITOR, Field::App, if expected == "red" { "green" } else { "red" });
        simulation.run_for(60);
        assert_eq!((live(&simulation, Field::App), simulation.drifted().len()), (Some(expected), 0), "row {row}");
    }
}

#[test]
fn evidence_outlasts_a_source_that_says_something_else_for_a_while() {
    let mut simulation = deployed(FLUX, Spec::initial(), "");
    set(&mut simulation, EDITOR, Field::Type, "LoadBalancer");
    for manifest in [None, Some(Spec::initial().with(Field::Type, Some("NodePort"))), Some(Spec::initial())] {
        simulation.set_manifest("web", manifest);
        simulation.run_for(5);
    }
    simulation.restart();
    clients::set_mode(&mut simulation.server, Some("revert"));
    simulation.run_for(60);
    assert_eq!(live(&simulation, Field::Type), Some("ClusterIP"));
}

#[test]
fn evidence_outlasts_a_deletion_and_a_restore_of_the_edited_object() {
    let mut simulation = deployed(Tool::Kubectl, Spec::initial(), "");
    simulation.set_manifest("web", Some(Spec::initial()));
    set(&mut simulation, EDITOR, Field::Type, "LoadBalancer");
    simulation.run_for(60);
    let backup = simulation.server.service("web").unwrap().clone();
    simulation.server.delete(Resource::Services, "web");
    simulation.run_for(60);
    simulation.server.put(Resource::Services, "web", backup);
    simulation.run_for(60);
    clients::set_mode(&mut simulation.server, Some("revert"));
    simulation.run_for(60);
    assert_eq!(live(&simulation, Field::Type), Some("ClusterIP"), "{:?}", simulation.journal);
}

#[test]
fn a_hotfix_that_a_later_deploy_by_update_leaves_is_reported_and_not_reverted() {
    let mut simulation = deployed(Tool::Terraform, Spec::initial(), REVERTING);
    set(&mut simulation, EDITOR, Field::TargetPort, "admin");
    simulation.run_for(1);
    set(&mut simulation, "HashiCorp", Field::App, "green");
    simulation.run_for(60);
    assert_eq!((live(&simulation, Field::TargetPort), holds(&simulation)), (Some("admin"), vec![Hold::NeverMatched]));
}

#[test]
fn a_quick_second_apply_that_leaves_a_field_to_its_default_is_a_deploy() {
    for has_manifest in [false, true] {
        let first = Spec::initial().with(Field::Type, Some("NodePort"));
        let mut simulation = deployed(FLUX, first, REVERTING);
        simulation.set_manifest("web", has_manifest.then_some(first));
        simulation.deliver_all();
        let without_type = json!({"spec": {"type": null}});
        clients::apply_server_side(&mut simulation.server, "web", "kustomize-controller", first, without_type);
        simulation.run_for(120);
        assert_eq!((live(&simulation, Field::Type), simulation.reverts), (Some("ClusterIP"), 0));
        assert_eq!(holds(&simulation), Vec::from_iter(has_manifest.then_some(Hold::Deploy)));
    }
}

#[test]
fn a_removed_field_that_a_later_apply_omits_is_not_brought_back() {
    for (has_manifest, is_seen) in [(true, true), (true, false), (false, true), (false, false)] {
        let first = Spec::initial().with(Field::ExternalIp, ADDRESS);
        let mut simulation = deployed(FLUX, first, REVERTING);
        simulation.set_manifest("web", has_manifest.then_some(first));
        simulation.run_for(60);
        clients::set(&mut simulation.server, "web", EDITOR, Field::ExternalIp, None);
        simulation.run_for(1);
        FLUX.write(&mut simulation.server, "web", Spec::initial().with(Field::App, Some("green")));
        if !is_seen {
            simulation.restart();
        }
        simulation.run_for(60);
        assert_eq!(live(&simulation, Field::ExternalIp), None, "{has_manifest} {is_seen}");

        for address in ["192.0.2.2", "192.0.2.1", "192.0.2.2"].into_iter().filter(|_| has_manifest) {
            set(&mut simulation, EDITOR, Field::ExternalIp, address);
            simulation.run_for(60);
            assert_eq!(live(&simulation, Field::ExternalIp), Some(address), "{is_seen}");
        }
    }
}

#[test]
fn an_edit_of_a_field_that_no_apply_names_is_reverted_after_a_later_apply() {
    for has_manifest in [false, true] {
        let second = Spec::initial().with(Field::App, Some("green"));
        let mut simulation = deployed(FLUX, Spec::initial(), REVERTING);
        simulation.set_manifest("web", has_manifest.then_some(Spec::initial()));
        simulation.run_for(60);
        set(&mut simulation, EDITOR, Field::ExternalIp, "192.0.2.1");
        simulation.run_for(1);
        FLUX.write(&mut simulation.server, "web", second);
        simulation.run_for(60);
        assert_eq!(clients::live(&simulation.server, "web"), Some(second));
    }
}

#[test]
fn an_owners_heartbeat_stops_rewriting_its_childs_record() {
    let mut simulation = deployed(Tool::Operator, Spec::initial(), "");
    for beat in 0..50 {
        simulation.server.merge(
            Resource::Owners,
            "web",
            &json!({"metadata": {"annotations": {"beat": beat.to_string()}}}),
        );
        simulation.run_for(5);
    }
    assert_eq!(simulation.server.events(Resource::Baselines).len(), 4);
}

#[test]
fn an_edit_that_passes_through_a_lagging_manifests_value_is_no_evidence_for_it() {
    for (is_rolled_back, expected) in [(false, "debug"), (true, "web")] {
        let mut simulation = deployed(FLUX, Spec::initial(), REVERTING);
        simulation.set_manifest("web", Some(Spec::initial()));
        FLUX.write(&mut simulation.server, "web", Spec::initial().with(Field::TargetPort, Some("admin")));
        simulation.run_for(60);
        set(&mut simulation, EDITOR, Field::TargetPort, "web");
        simulation.run_for(60);
        simulation.restart();
        if is_rolled_back {
            FLUX.write(&mut simulation.server, "web", Spec::initial());
        }
        set(&mut simulation, EDITOR, Field::TargetPort, "debug");
        simulation.run_for(60);
        assert_eq!(live(&simulation, Field::TargetPort), Some(expected));
    }
}

#[test]
fn an_edit_that_an_apply_has_shared_and_then_given_up_is_drift_again() {
    let mut simulation = deployed(FLUX, Spec::initial(), "");
    set(&mut simulation, EDITOR, Field::ExternalIp, "192.0.2.1");
    for (address, drifted) in [(ADDRESS, 0), (None, 1)] {
        simulation.run_for(60);
        FLUX.write(&mut simulation.server, "web", Spec::initial().with(Field::ExternalIp, address));
        simulation.run_for(60);
        assert_eq!(simulation.drifted().len(), drifted);
    }
}

#[test]
fn an_edit_that_passes_through_a_manifests_new_value_is_no_evidence_until_that_is_deployed() {
    for (is_deployed, expected) in [(false, "blue"), (true, "green")] {
        let (mut simulation, next) =
            (deployed(FLUX, Spec::initial(), REVERTING), Spec::initial().with(Field::App, Some("green")));
        simulation.set_manifest("web", Some(next));
        simulation.run_for(60);
        set(&mut simulation, EDITOR, Field::App, "green");
        simulation.run_for(60);
        if is_deployed {
            FLUX.write(&mut simulation.server, "web", next);
        }
        set(&mut simulation, EDITOR, Field::App, "blue");
        simulation.run_for(60);
        assert_eq!(live(&simulation, Field::App), Some(expected));
    }
}

#[test]
fn a_removal_that_passed_for_a_deploy_is_not_made_again_until_the_next_deploy() {
    for (is_deployed_again, expected) in [(false, ADDRESS), (true, None)] {
        let first = Spec::initial().with(Field::ExternalIp, ADDRESS);
        let mut simulation = deployed(FLUX, first, REVERTING);
        FLUX.write(&mut simulation.server, "web", first.with(Field::App, Some("green")));
        clients::set(&mut simulation.server, "web", EDITOR, Field::ExternalIp, None);
        simulation.restart();
        simulation.run_for(60);
        if is_deployed_again {
            FLUX.write(&mut simulation.server, "web", Spec::initial());
        }
        set(&mut simulation, EDITOR, Field::ExternalIp, "192.0.2.1");
        simulation.run_for(60);
        assert_eq!(live(&simulation, Field::ExternalIp), expected);
    }
}

#[test]
fn an_apply_that_only_comes_to_share_a_value_still_drops_what_it_leaves_out() {
    let mut simulation = deployed(FLUX, Spec::initial().with(Field::ExternalIp, ADDRESS), "");
    set(&mut simulation, EDITOR, Field::App, "green");
    clients::set(&mut simulation.server, "web", EDITOR, Field::ExternalIp, None);
    simulation.run_for(60);
    FLUX.write(&mut simulation.server, "web", Spec::initial().with(Field::App, Some("green")));
    simulation.run_for(60);
    assert_eq!(simulation.drifted(), [""; 0]);
}

#[test]
fn a_hand_back_after_a_revert_that_only_removed_something_is_no_deploy() {
    let mut simulation = deployed(FLUX, Spec::initial(), REVERTING);
    set(&mut simulation, "script", Field::TargetPort, "admin");
    simulation.run_for(60);
    set(&mut simulation, EDITOR, Field::App, "green");
    set(&mut simulation, EDITOR, Field::App, "blue");
    set(&mut simulation, EDITOR, Field::ExternalIp, "192.0.2.1");
    simulation.run_for(60);
    assert_eq!((live(&simulation, Field::ExternalIp), simulation.reverts), (None, 1));
    set(&mut simulation, "script", Field::TargetPort, "web");
    simulation.run_for(60);
    assert_eq!(simulation.drifted(), [""; 0]);
}

#[test]
fn a_manifests_value_that_only_an_editor_has_kept_alive_is_not_brought_back() {
    let first = Spec::initial().with(Field::ExternalIp, ADDRESS);
    for (is_still_declared, expected) in [(true, ADDRESS), (false, Some("192.0.2.2"))] {
        let mut simulation = deployed(FLUX, first, REVERTING);
        simulation.set_manifest("web", Some(first));
        clients::set(&mut simulation.server, "web", EDITOR, Field::ExternalIp, None);
        set(&mut simulation, EDITOR, Field::ExternalIp, "192.0.2.1");
        simulation.run_for(60);
        let next = if is_still_declared { first } else { Spec::initial() };
        FLUX.write(&mut simulation.server, "web", next.with(Field::App, Some("green")));
        simulation.run_for(60);
        set(&mut simulation, EDITOR, Field::ExternalIp, "192.0.2.2");
        simulation.run_for(60);
        assert_eq!(live(&simulation, Field::ExternalIp), expected);
    }
}

#[test]
fn a_removal_that_was_committed_afterwards_is_protected_like_any_value() {
    let mut simulation = deployed(FLUX, Spec::initial().with(Field::ExternalIp, ADDRESS), REVERTING);
    simulation.run_for(60);
    clients::set(&mut simulation.server, "web", EDITOR, Field::ExternalIp, None);
    simulation.run_for(60);
    simulation.set_manifest("web", Some(Spec::initial()));
    simulation.run_for(60);
    set(&mut simulation, EDITOR, Field::ExternalIp, "192.0.2.2");
    simulation.run_for(60);
    assert_eq!(live(&simulation, Field::ExternalIp), None);
}
