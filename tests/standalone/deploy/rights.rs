//! Least privilege, as far as the rendered roles show it.

use super::chart::{Release, items};

#[test]
fn a_single_namespace_install_makes_nothing_outside_its_namespace() {
    let rendered = Release::new().namespace("shop").example("single-namespace").render();
    assert!(rendered.all("Role").count() > 0);
    for object in &rendered.0 {
        assert_eq!(object["metadata"]["namespace"], "shop", "{object}");
    }
}

#[test]
fn no_role_has_a_wildcard() {
    let rendered = Release::new().example("revert").render();
    let rules: Vec<_> =
        rendered.all("ClusterRole").chain(rendered.all("Role")).flat_map(|role| items(&role["rules"])).collect();
    assert!(!rules.is_empty());
    for rule in rules {
        assert!(!rule.to_string().contains('*'), "{rule}");
    }
}

#[test]
fn a_release_in_a_namespace_that_it_watches_publishes_no_settings_unasked() {
    for (values, may_publish) in [
        ("watch.namespaces={db}", true),
        ("watch.namespaces={shop}", false),
        ("watch.namespaces={shop},config.publish_status=true", true),
        ("config.publish_status=false", false),
    ] {
        let rendered = Release::new().namespace("shop").set(values).render();
        let has_role = rendered.all("ClusterRole").any(|role| role["metadata"]["name"] == "shop:driftwarden:status");
        let is_off = rendered.all("ConfigMap").any(|map| map["data"].to_string().contains("publish_status = false"));
        assert_eq!((has_role, is_off), (may_publish, !may_publish), "{values}");
    }
}
