//! Seeded manifests that leave out, empty or spell out what the server has a default for.

use super::{object, widgets};
use crate::property::dice::{Dice, without_nulls};
use crate::support::*;

pub const KINDS: [&str; 8] =
    ["Deployment", "StatefulSet", "CronJob", "Ingress", "NetworkPolicy", "Role", "ConfigMap", "Widget"];

pub fn widget_crd() -> Value {
    let pool = json!({"type": "object", "required": ["name"], "properties": {"name": {"type": "string"}, "size": {"type": "integer", "default": 1}}});
    widgets(json!({
        "public": {"type": "boolean"},
        "tier": {"type": "string", "default": "low"},
        "pools": {"type": "array", "x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["name"], "items": pool},
        "stages": {"type": "array", "items": pool},
        "extra": {"type": "object", "x-kubernetes-preserve-unknown-fields": true},
    }))
}

fn container(dice: &mut Dice, name: &str) -> Value {
    let from_pod = json!({"name": "POD", "valueFrom": {"fieldRef": {"fieldPath": "metadata.name"}}});
    let env =
        json!([{"name": "A", "value": "1"}, {"name": "B", "value": ""}, {"name": "C", "value": "$(A)"}, from_pod]);
    json!({
        "name": name,
        "image": dice.pick(json!(["web", "web:latest", "web:1", "localhost:5000/web"])),
        "imagePullPolicy": dice.pick(json!([null, null, "", "Always", "Never"])),
        "args": dice.pick(json!([null, [], ["a", "b"], ["b", "a"]])),
        "env": dice.several(env, 0..=3),
        "ports": dice.several(json!([{"containerPort": 80}, {"containerPort": 53, "protocol": "UDP", "hostPort": 0}]), 0..=2),
        "resources": dice.pick(json!([null, {}, {"limits": {"cpu": "0.5", "memory": "1024Mi"}}, {"requests": {"cpu": 1}}])),
        "readinessProbe": dice.pick(json!([null, {"httpGet": {"port": 80}}, {"tcpSocket": {"port": "http"}, "initialDelaySeconds": 0}, {"grpc": {"port": 9}}])),
        "securityContext": dice.pick(json!([null, {}, {"privileged": false}, {"runAsUser": 0, "capabilities": {"drop": ["ALL"]}}])),
        "stdin": dice.pick(json!([null, false, true])),
    })
}

fn template(dice: &mut Dice, app: &str) -> Value {
    let volumes = json!([
        {"name": "a", "emptyDir": {}}, {"name": "b"}, {"name": "c", "configMap": {"name": "c"}},
        {"name": "d", "secret": {"secretName": "d", "optional": false}}, {"name": "e", "hostPath": {"path": "/e"}},
        {"name": "f", "projected": {"sources": [{"serviceAccountToken": {"path": "t"}}]}},
    ]);
    let mut containers = |names, count| {
        Vec::from_iter(dice.several(names, count).iter().map(|name| container(dice, name.as_str().unwrap())))
    };
    let (main, first) = (containers(json!(["web", "proxy"]), 1..=2), containers(json!(["one", "two"]), 0..=2));
    let first = Vec::from_iter(first.into_iter().map(|it| with(it, json!({"readinessProbe": null}))));
    json!({"metadata": {"labels": {"app": app}}, "spec": {
        "containers": main,
        "initContainers": first,
        "volumes": dice.several(volumes, 0..=3),
        "serviceAccountName": dice.pick(json!([null, "", "web"])),
        "automountServiceAccountToken": dice.pick(json!([null, false, true])),
        "hostPID": dice.pick(json!([null, false, true])),
        "nodeSelector": dice.pick(json!([null, {}, {"disk": "ssd"}])),
        "tolerations": dice.pick(json!([null, [], [{"operator": "Exists"}]])),
        "terminationGracePeriodSeconds": dice.pick(json!([null, 0, 30])),
    }})
}

fn workload(dice: &mut Dice, name: &str, more: Value) -> Value {
    let spec = json!({
        "selector": {"matchLabels": {"app": name}},
        "template": template(dice, name),
        "replicas": dice.pick(json!([null, 0, 2])),
        "minReadySeconds": dice.pick(json!([null, 0, 5])),
    });
    json!({"spec": with(spec, more)})
}

/// Two manifests of one name differ only in what the server lets an update change.
pub fn manifest(dice: &mut Dice, kind: &str, name: &str) -> Value {
    let (api_version, body) = match kind {
        "Deployment" => {
            let strategy = dice.pick(json!([null, {}, {"type": "Recreate"}, {"rollingUpdate": {"maxUnavailable": 0}}]));
            ("apps/v1", workload(dice, name, json!({"strategy": strategy})))
        }
        "StatefulSet" => {
            let strategy = dice.pick(
                json!([null, {"type": "OnDelete"}, {"type": "RollingUpdate"}, {"rollingUpdate": {"partition": 1}}]),
            );
            let claim = json!({"metadata": {"name": "data"}, "spec": {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}});
            ("apps/v1", workload(dice, name, json!({"updateStrategy": strategy, "volumeClaimTemplates": [claim]})))
        }
        "CronJob" => {
            let template = with(template(dice, name), json!({"spec": {"restartPolicy": "Never"}}));
            let job = json!({"spec": {"template": template, "backoffLimit": dice.pick(json!([null, 0, 6]))}});
            let schedule = dice.pick(json!(["0 0 30 2 *", "0 1 30 2 *"]));
            (
                "batch/v1",
                json!({"spec": {"schedule": schedule, "suspend": dice.pick(json!([null, false, true])), "jobTemplate": job}}),
            )
        }
        "Ingress" => {
            let backend = json!({"service": {"name": dice.pick(json!(["a", "b"])), "port": dice.pick(json!([{"number": 80}, {"name": "http"}]))}});
            let paths = json!([{"path": "/", "pathType": "Prefix", "backend": backend}]);
            let rules = json!([{"host": dice.pick(json!([null, "", "a.example"])), "http": {"paths": paths}}]);
            (
                "networking.k8s.io/v1",
                json!({"spec": {"rules": rules, "tls": dice.pick(json!([null, [], [{"secretName": "a"}]]))}}),
            )
        }
        "NetworkPolicy" => {
            let rules = json!([null, [], [{}], [{"ports": [{"port": 80}]}]]);
            let selector = dice.pick(json!([{}, {"matchLabels": {}}, {"matchLabels": {"a": "b"}}]));
            let types = dice.pick(json!([null, ["Ingress"], ["Egress", "Ingress"]]));
            let spec = json!({"podSelector": selector, "ingress": dice.pick(rules.clone()), "egress": dice.pick(rules), "policyTypes": types});
            ("networking.k8s.io/v1", json!({"spec": spec}))
        }
        "Role" => {
            let rule =
                |verb: &str| json!({"apiGroups": [""], "resources": ["pods"], "verbs": [verb], "resourceNames": []});
            (
                "rbac.authorization.k8s.io/v1",
                json!({"rules": dice.several(json!(["get", "list", "*"].map(rule)), 1..=2)}),
            )
        }
        "ConfigMap" => {
            let data = dice.pick(json!([{"a": ""}, {"a": "1", "b.yaml": "x: 1\n"}, {"c": "$HOME"}]));
            ("v1", json!({"data": data, "binaryData": dice.pick(json!([null, {}, {"z": "AAE="}]))}))
        }
        _ => {
            let pools = json!([{"name": "a"}, {"name": "b", "size": 0}, {"name": "c", "size": 3}]);
            (
                "example.com/v1",
                json!({"spec": {
                    "public": dice.pick(json!([null, false, true])),
                    "tier": dice.pick(json!([null, "", "high"])),
                    "pools": dice.several(pools.clone(), 1..=2),
                    "stages": dice.several(pools, 1..=2),
                    "extra": dice.pick(json!([null, {"a": {"b": 0}}, {"a": [1]}])),
                }}),
            )
        }
    };
    without_nulls(object(api_version, kind, name, body))
}
