//! When an exposure begins, whether it pages, and what is said of undeclared and deleted objects.

use serde_json::json;

use super::*;

fn edit(simulation: &mut Simulation, manager: &str, field: Field, value: &'static str) {
    write(simulation, 0, manager, field, value);
    simulation.run_for(100);
}

/// An engine that is installed after `prepare` has had the cluster.
fn installed_after(prepare: impl FnOnce(&mut Server)) -> Simulation {
    let mut server = Server::new();
    prepare(&mut server);
    server.second += 1000;
    Simulation::new("", server)
}

fn expose(server: &mut Server, kind: &'static str) {
    let labels = json!({"metadata": {"labels": {"app.kubernetes.io/managed-by": "operator"}}});
    clients::write(server, "0", "kubectl-expose", Spec::initial().with(Field::Type, Some(kind)), labels);
}

#[test]
fn an_exposure_has_its_own_start_which_a_further_edit_and_a_restart_keep() {
    let mut simulation = children("", 1);
    edit(&mut simulation, EDITOR, Field::Policy, "Local");
    assert_eq!(simulation.exposures(), [""; 0]);
    edit(&mut simulation, EDITOR, Field::Type, "NodePort");
    edit(&mut simulation, EDITOR, Field::Type, "LoadBalancer");
    simulation.restart();
    simulation.run_for(100);
    assert_eq!(simulation.exposures(), ["type drift 300s"]);
    assert_eq!(entries(&simulation, "exposed").len(), 2);
}

#[test]
fn an_exposure_from_before_the_install_stays_so_until_it_is_widened() {
    let mut simulation = installed_after(|server| {
        Tool::Kubectl.write(server, "0", Spec::initial());
        clients::set(server, "0", EDITOR, Field::Type, Some("NodePort"));
    });
    edit(&mut simulation, EDITOR, Field::Policy, "Local");
    simulation.restart();
    assert_eq!(simulation.exposures(), ["type drift old"]);
    edit(&mut simulation, EDITOR, Field::Type, "LoadBalancer");
    simulation.restart();
    assert_eq!(simulation.exposures(), ["type drift 100s"]);
}

#[test]
fn a_deploy_that_exposes_is_recorded_once_and_is_never_a_page() {
    let opened = Spec::initial().with(Field::Type, Some("NodePort"));
    for (tool, has_manifest) in [(Tool::Kubectl, false), (Tool::Terraform, false), (Tool::Terraform, true)] {
        let mut simulation = installed_after(|server| tool.write(server, "0", Spec::initial()));
        simulation.set_manifest("0", has_manifest.then(Spec::initial));
        tool.write(&mut simulation.server, "0", opened);
        simulation.run_for(100);
        simulation.restart();
        let [exposed] = entries(&simulation, "exposed")[..] else { panic!("{tool:?}: {:?}", simulation.journal) };
        assert!(exposed.message.starts_with("a deploy"), "{}", exposed.message);
        assert_eq!(simulation.exposures(), Vec::from_iter(has_manifest.then_some("type deploy 100s")), "{tool:?}");
    }
}

#[test]
fn a_service_that_is_deployed_open_is_recorded_only_if_that_is_seen() {
    let opened = Spec::initial().with(Field::Type, Some("LoadBalancer"));
    let mut simulation = installed_after(|server| Tool::Terraform.write(server, "old", opened));
    Tool::Terraform.write(&mut simulation.server, "new", opened);
    simulation.run_for(100);
    simulation.restart();
    assert_eq!(Vec::from_iter(simulation.journal.iter().map(|it| (it.event, &*it.name))), [("exposed", "new")]);
}

#[test]
fn restoring_a_declared_load_balancer_is_no_exposure() {
    let mut server = Server::new();
    Tool::Kubectl.write(&mut server, "0", Spec::initial().with(Field::Type, Some("LoadBalancer")));
    let mut simulation = Simulation::new(REVERTING, server);
    edit(&mut simulation, EDITOR, Field::Type, "ClusterIP");
    assert_eq!(events(&simulation), ["detected", "reverted", "resolved"]);
}

#[test]
fn an_exposure_that_a_rule_ignores_is_only_recorded() {
    let mut simulation = children("[[ignore]]\nfields = ['spec.type']", 1);
    edit(&mut simulation, EDITOR, Field::Type, "NodePort");
    assert_eq!((events(&simulation), simulation.exposures().len()), (vec!["exposed"], 0));
    assert!(simulation.journal[0].message.starts_with("a change that is not audited"));
}

#[test]
fn an_undeclared_service_is_announced_once_followed_and_never_written_to() {
    let mut simulation = Simulation::new(REVERTING, Server::new());
    // It is made between two leaders.
    simulation.set_leading(false);
    expose(&mut simulation.server, "NodePort");
    simulation.run_for(100);
    simulation.set_leading(true);
    simulation.run_for(1);
    simulation.restart();
    assert_eq!(simulation.exposures(), ["type undeclared 101s"]);
    edit(&mut simulation, EDITOR, Field::Type, "ClusterIP");
    assert_eq!(simulation.exposures(), [""; 0]);
    simulation.server.delete(Resource::Services, "0");
    simulation.run_for(100);
    assert_eq!(events(&simulation), ["undeclared", "exposed", "changed", "deleted"]);
    assert!(simulation.reverts == 0 && simulation.server.list(Resource::Baselines).next().is_none());
}

#[test]
fn an_undeclared_service_from_before_the_install_pages_only_for_what_is_opened_since() {
    let mut simulation = installed_after(|server| expose(server, "NodePort"));
    let seen =
        [(Field::Policy, "Local"), (Field::Type, "LoadBalancer"), (Field::Type, "NodePort")].map(|(field, value)| {
            edit(&mut simulation, EDITOR, field, value);
            simulation.restart();
            simulation.exposures().join(", ")
        });
    assert_eq!(seen, ["type undeclared old", "type undeclared old, type undeclared 100s", "type undeclared old"]);
}

#[test]
fn an_object_is_not_undeclared_once_a_manifest_has_it_or_where_nothing_is_audited() {
    let mut simulation = Simulation::new("mode = 'off'", Server::new());
    expose(&mut simulation.server, "NodePort");
    simulation.run_for(100);
    assert_eq!((events(&simulation).len(), simulation.exposures().len()), (0, 0));
    clients::set_mode(&mut simulation.server, Some("audit"));
    simulation.run_for(100);
    assert_eq!(simulation.exposures(), ["type undeclared 200s"]);
    simulation.set_manifest("0", Some(Spec::initial().with(Field::Type, Some("NodePort"))));
    assert_eq!(simulation.exposures(), [""; 0]);
}

#[test]
fn a_deletion_is_recorded_once_unless_the_object_comes_back_or_has_to_exist() {
    let mut simulation = children("", 4);
    simulation.set_manifest("2", Some(Spec::initial()));
    ["0", "1", "2"].iter().for_each(|name| simulation.server.delete(Resource::Services, name));
    simulation.run_for(1);
    Tool::Operator.write(&mut simulation.server, "1", Spec::initial());
    simulation.run_for(100);
    // This one goes while no daemon runs.
    simulation.server.delete(Resource::Services, "3");
    simulation.restart();
    simulation.run_for(100);
    assert_eq!(Vec::from_iter(entries(&simulation, "deleted").iter().map(|entry| &*entry.name)), ["0", "3"]);
}

#[test]
fn an_undeclared_service_that_is_first_found_days_later_pages_nobody() {
    let mut simulation = Simulation::new("mode = 'off'", Server::new());
    expose(&mut simulation.server, "NodePort");
    simulation.run_for(2 * 86_400);
    clients::set_mode(&mut simulation.server, Some("audit"));
    simulation.run_for(1);
    assert_eq!(simulation.exposures(), ["type undeclared old"]);
}
