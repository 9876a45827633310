mod rejection;

use proptest::prelude::*;

use super::expression::Expression;
use super::*;
use crate::fixtures::{SERVICE, path, seeded, version, yaml};
use crate::intent::Intent;

const HEAD: &str =
    "format: 1\nname: demo\nowner: {group: example.com, versions: [v1], kind: Demo}\nchildren:\n- kind: Service\n";

/// Answers every lookup with one object.
struct SingleOwner(Value);

impl Catalog for SingleOwner {
    fn lookup(&self, _: &Reference) -> Lookup {
        Lookup::Found(self.0.clone())
    }
}

/// The intent of a NodePort Service `web`, under a profile with this child and an owner with this spec.
fn intent(child: &str, spec: &str) -> Result<Intent, Vec<Problem>> {
    let profiles = parse(&format!("{HEAD}  name: owner.metadata.name\n{child}")).unwrap();
    let owner = SingleOwner(json!({"metadata": {"name": "web", "uid": "u"}, "spec": yaml(spec)}));
    let reference = "{apiVersion: example.com/v1, kind: Demo, name: web, uid: u, controller: true}";
    let live = version(SERVICE, &format!("metadata: {{ownerReferences: [{reference}]}}\nspec: {{type: NodePort}}"));
    let answer = render(&profiles, &Key::new(SERVICE, "shop", "web"), &live, &owner);
    answer.found.map(|rendered| rendered.over(None, &live)).ok_or(answer.problems)
}

#[test]
fn the_built_in_profiles_pass_the_checks_that_a_users_must() {
    for text in format::BUILT_IN {
        assert_eq!(parse(text).err(), None);
    }
    let names: std::collections::BTreeSet<_> = built_in().unwrap().into_iter().map(|profile| profile.name).collect();
    assert_eq!(names.len(), 5);
}

#[test]
fn the_documented_example_loads() {
    let page = include_str!("../../../docs/profiles.md");
    let example = page.split("```yaml\n").nth(1).and_then(|rest| rest.split("```").next()).unwrap();
    assert_eq!(parse(example).unwrap().len(), 1);
}

#[test]
fn faults_are_refused_at_load_with_their_line() {
    let nested = "[1].map(a, [1].map(b, [1].map(c, c)))";
    for (expression, message) in [
        ("ownr.spec", "did you mean `owner`?"),
        ("1 +", "not CEL"),
        ("'Demo{a: 1}'", "struct literals"),
        ("lists.range(1000000000)", "`lists` is not defined"),
        (&format!("'{nested}'"), "nested 2 deep"),
        (&format!("1{}", " + 1".repeat(600)), "2048 bytes"),
        (&format!("1{}", "+1".repeat(1000)), "nests"),
        (&format!("{}1{}", "(".repeat(900), ")".repeat(900)), "nests"),
    ] {
        let error = parse(&format!("{HEAD}  name: \"'a'\"\n  fields:\n    spec.type: {expression}\n")).unwrap_err();
        assert!(error.line == 8 && error.message.contains(message), "{expression:.40} gave {error}");
    }
    assert!(
        parse(&format!("{HEAD}  name: \"'a'\"\n  fields: {{spec.tpye: '1'}}"))
            .unwrap_err()
            .message
            .contains("no field")
    );
}

#[test]
fn an_expression_that_fails_is_a_named_problem() {
    for (spec, message) in [
        ("{}", "owner.spec.type"),
        ("{type: 5}", "must be a string"),
        ("{type: nodeport}", "must be one of ClusterIP"),
        (&format!("{{a: {:?}}}", [0; 501]), "500 items"),
    ] {
        let problems = intent("  fields: {spec.type: owner.spec.type}", spec).unwrap_err();
        assert!(problems[0].message.contains("Demo") && problems[0].message.contains(message), "{problems:?}");
    }
}

#[test]
fn a_patch_is_applied_or_what_it_touches_is_left_to_the_next_source() {
    let child = "  fields: {spec.type: \"'ClusterIP'\", spec.ports: '[]'}\n  patches: '[owner.spec]'";
    for (patch, expected, type_source, ports_source) in [
        ("{type: Merge, value: {spec: {type: LoadBalancer}}}", "LoadBalancer", Source::Profile, Source::Profile),
        (
            "{type: JSONPatch, value: [{op: add, path: /spec/type, value: ExternalName}]}",
            "ExternalName",
            Source::Profile,
            Source::Profile,
        ),
        (
            "{type: JSONPatch, value: [{op: test, path: /spec/type, value: X}]}",
            "NodePort",
            Source::Baseline,
            Source::Profile,
        ),
        ("{type: StrategicMerge, value: {spec: {ports: [{port: 1}]}}}", "ClusterIP", Source::Profile, Source::Baseline),
        ("{type: JSONPatch, value: 'not JSON'}", "NodePort", Source::Baseline, Source::Baseline),
    ] {
        let intent = intent(child, patch).unwrap();
        let sources = [intent.source_of(&path("spec.type")), intent.source_of(&path("spec.ports"))];
        assert_eq!(
            (&intent.document["spec"]["type"], sources),
            (&json!(expected), [type_source, ports_source]),
            "{patch}"
        );
    }
}

/// A CEL expression over `owner = {n: 7, list: [3, 4]}` and its value as Rust computes it, `None` if it must fail.
fn arithmetic() -> impl Strategy<Value = (String, Option<i64>)> {
    let reads = [
        ("owner.n", Some(7)),
        ("owner.list[1]", Some(4)),
        ("owner.absent", None),
        ("owner.?n.orValue(2)", Some(7)),
        ("owner.?absent.orValue(2)", Some(2)),
    ];
    let leaf = prop_oneof![
        (0..9_i64).prop_map(|number| (number.to_string(), Some(number))),
        prop::sample::select(reads.to_vec()).prop_map(|(source, value)| (source.to_owned(), value)),
    ];
    leaf.prop_recursive(3, 16, 2, |inner| {
        (0..7, inner.clone(), inner).prop_map(|(form, (a, left), (b, right))| {
            let both = left.zip(right);
            match form {
                0 => (format!("({a} + {b})"), both.map(|(a, b)| a + b)),
                1 => (format!("({a} - {b})"), both.map(|(a, b)| a - b)),
                2 => (format!("({a} * {b})"), both.map(|(a, b)| a * b)),
                3 => (format!("({a} / {b})"), both.and_then(|(a, b)| a.checked_div(b))),
                4 => (format!("({a} < 5 ? {b} : 1)"), left.and_then(|a| if a < 5 { right } else { Some(1) })),
                5 => (format!("[{a}, {b}].map(x, x + owner.n)[1]"), both.map(|(_, b)| b + 7)),
                _ => (format!("merge({{'k': {a}}}, {{'k': {b}}}, {{'k': null}}).k"), both.map(|(_, b)| b)),
            }
        })
    })
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn an_expression_loads_and_has_the_value_that_rust_computes((source, expected) in arithmetic()) {
        let expression: Expression = crate::decode::yaml(&json!(source).to_string()).unwrap();
        prop_assert_eq!(expression.check(&["owner"]), Ok(()));
        prop_assert_eq!(expression.check(&[]).is_err(), source.contains("owner"));
        let mut scope = Scope::new();
        scope.bind("owner", &json!({"n": 7, "list": [3, 4]})).unwrap();
        prop_assert_eq!(scope.value(&expression).ok(), expected.map(Value::from));
    }
}

#[test]
fn a_variable_called_name_does_not_make_a_child_of_every_object() {
    let child =
        "  let: [{name: name, value: owner.metadata.name}]\n  name: name\n  fields: {spec.type: \"'NodePort'\"}";
    let profiles = parse(&format!("{HEAD}{child}")).unwrap();
    let owner = SingleOwner(json!({"metadata": {"name": "web", "uid": "u"}}));
    let reference = "{apiVersion: example.com/v1, kind: Demo, name: web, uid: u, controller: true}";
    let live = version(SERVICE, &format!("metadata: {{ownerReferences: [{reference}]}}"));
    let is_child = |name| render(&profiles, &Key::new(SERVICE, "shop", name), &live, &owner).found.is_some();
    assert_eq!(["web", "other"].map(is_child), [true, false]);
}
