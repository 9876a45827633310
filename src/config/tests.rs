mod defaults;

use super::*;
use crate::drift::Finding;
use crate::fixtures::{HPA, SERVICE, at, finding, version};
use crate::kinds::Key;

const EXAMPLE: &str = include_str!("../../config.example.toml");

#[test]
fn the_example_has_every_key_at_its_default() {
    let defaults = toml::Table::try_from(Config::default()).unwrap();
    let mut written: toml::Table = EXAMPLE.parse().unwrap();
    assert_eq!(Config::parse(EXAMPLE), Ok(Config::default()));
    for (name, value) in defaults {
        let keys = |value: &toml::Value| value.as_table().map(|table| table.keys().cloned().collect::<Vec<_>>());
        assert_eq!(written.remove(&name).map(|value| keys(&value)), Some(keys(&value)), "{name}");
    }
}

#[test]
fn the_example_rule_has_every_key() {
    let commented = &EXAMPLE[EXAMPLE.find("# [[ignore]]").unwrap()..];
    let rule: String = commented.lines().map(|line| format!("{}\n", &line[2..])).collect();
    assert_eq!(Config::parse(&rule).unwrap().ignore.len(), 1);
    let listing = toml::from_str::<Rule>("zzz = 1").unwrap_err();
    let keys = Vec::from_iter(listing.message().split('`').skip(3).step_by(2));
    assert!(keys.contains(&"managers"), "{listing}");
    for key in keys {
        assert!(rule.contains(&format!("\n{key} = ")), "{key}");
    }
}

#[test]
fn mistakes_name_the_line_and_the_nearest_choice() {
    for (text, line, message) in [
        ("\n[revert]\ndelya = '1s'", 3, "unknown key `delya`; did you mean `delay`?"),
        ("mode = 'revret'", 1, "did you mean `revert`?"),
        ("[audit]\nsettle = 'soon'", 2, "is not a length of time"),
        ("[watch]\nstale_after = '1s'", 2, "at least 2s"),
        ("[watch]\nnamespaces = ['team-*']", 2, "exact names"),
        ("[watch]\nkinds = ['@workload']", 2, "did you mean `@workloads`?"),
        ("[revert]\nmax_per_minute = 0", 2, "nonzero"),
        ("[[ignore]]\nfields = ['spec.tpye']", 2, "did you mean `type`?"),
        ("[[exposure]]\nannotation = 'a/b'\neffect = 'publish'", 3, "did you mean `publishes`?"),
        ("[[exposure]]\nannotation = ''\neffect = 'widens'", 2, "exact key"),
        ("[[ignore]]\nuntil = 'friday'", 2, "is not a time"),
        ("[[window]]\nduration = '1h'\nschedule = '0 0 22 * * FRI'", 3, "is not a schedule like"),
        ("[[window]]\nduration = '1h'\nschedule = '0 22 30 2 *'", 3, "names no day that exists"),
        ("[[window]]\nschedule = '0 22 * * *'\nduration = '0s'", 3, "at least 1s"),
        ("[[window]]\nschedule = '0 22 * * *'\nduration = '1h'\ntime_zone = 'Berlin'", 4, "is not a time zone"),
        ("[[window]]\nschedule = '0 22 * * *'", 1, "duration"),
        ("[webhook]\nlisten = '9443'", 2, "is an address like"),
        ("[webhook]\nlisten = '0.0.0.0:9443'", 2, "needs both cert_file and key_file"),
        ("[history]\npostgres_url_file = 'postgres://u:p@db/d'", 2, "is not the URL itself"),
        ("[history]\nmax_entries = 0", 2, "nonzero"),
        ("[revert]\nmax_pause = '0s'", 2, "leave it out for no limit"),
        ("listen = '0.0.0.0:80'\n[webhook]\nlisten = '9443'", 3, "is an address like"),
        ("[namespaces]\n[watch]\nnamespaces = [\n'a',\n'b*',\n]", 5, "exact names"),
        ("leader.lease_duration = '9s'\n[[window]]\nschedule = '0 22 * * *'\nduration = '0s'", 4, "at least 1s"),
        ("[[ignore]]\nname = 'spec.tpye'\n[[ignore]]\nfields = [\n'spec.type',\n'spec.tpye']", 6, "`type`?"),
        ("[[ignore]]\nvariant = 'redis'", 2, "unknown key `variant`"),
    ] {
        let error = Config::parse(text).unwrap_err();
        assert!(error.line == line && error.message.contains(message), "{text:?} gave {error}");
    }
}

#[test]
fn the_label_overrides_the_table_which_overrides_the_default() {
    let config =
        Config::parse("mode = 'revert'\n[namespaces]\n'a*' = 'off'\n'ab*' = 'dry-run'\nabc = 'audit'").unwrap();
    for (namespace, label, mode) in [
        ("x", None, Mode::Revert),
        ("ax", None, Mode::Off),
        ("abx", None, Mode::DryRun),
        ("abc", None, Mode::Audit),
        ("ax", Some("revert"), Mode::Revert),
        ("x", Some("Revert"), Mode::Audit),
        ("kube-system", None, Mode::Audit),
        ("kube-system", Some("revert"), Mode::Revert),
    ] {
        assert_eq!(config.mode_of(namespace, label).0, mode, "{namespace} {label:?}");
    }
    assert_eq!(Config { max_mode: Mode::Audit, ..config }.mode_of("x", Some("revert")), (Mode::Audit, "max_mode"));
}

#[test]
fn a_rule_applies_only_when_all_its_conditions_hold() {
    let live = version(SERVICE, "metadata: {labels: {app: web}}\nspec: {type: b}");
    let applies = |rule: &str| {
        let config = Config::parse(&format!("[[ignore]]\n{rule}")).unwrap();
        let key = Key::new(SERVICE, "shop", "web");
        config.ignore_rules().find(&key, &live, &finding("spec.type"), &config.roles(), at(0)).is_some()
    };
    for (holds, fails) in [
        ("kind = 'svc'", "kind = 'hpa'"),
        ("namespace = 's*'", "namespace = 'sho'"),
        ("name = 'web'", "name = 'web-*'"),
        ("selector = {app = 'web'}", "selector = 'app!=web'"),
        ("fields = ['spec']", "fields = ['spec.ports']"),
        ("value = 'b'", "value = 'c'"),
        ("absent = false", "absent = true"),
        ("managers = ['kubectl-*']", "managers = ['helm']"),
        ("until = 2040-01-01", "until = '2020-01-01T00:00:00Z'"),
    ] {
        assert_eq!((applies(holds), applies(fails)), (true, false), "{holds}");
    }
}

#[test]
fn the_downscalers_annotation_hides_nothing_that_a_person_did() {
    let is_ignored = |manager: &str, saved: u8| {
        let fields = "{'f:metadata': {'f:annotations': {'f:downscaler/original-replicas': {}}}}";
        let annotations = format!("annotations: {{downscaler/original-replicas: '{saved}'}}");
        let live = version(
            HPA,
            &format!("metadata: {{{annotations}, managedFields: [{{manager: {manager}, fieldsV1: {fields}}}]}}"),
        );
        let mut finding = Finding { expected: Some(3.into()).into(), ..finding("spec.minReplicas") };
        finding.write.writer.as_mut().unwrap().manager = manager.to_owned();
        let config = Config::default();
        config.ignore_rules().find(&Key::new(HPA, "a", "b"), &live, &finding, &config.roles(), at(0)).is_some()
    };
    assert_eq!(
        [is_ignored("pykube-ng", 3), is_ignored("pykube-ng", 4), is_ignored("kubectl-edit", 3)],
        [true, false, false]
    );
}
