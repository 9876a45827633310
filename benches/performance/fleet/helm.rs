//! Writes what `helm install` leaves, since running Helm for each of thousands of releases would take too long.

use std::io::Write;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use flate2::Compression;
use flate2::write::GzEncoder;

use super::objects;
use crate::support::{Api, Value, json, with};

/// Stands for the chart's templates and values, which a release carries and the daemon must read past.
const CHART_BYTES: usize = 8 << 10;

/// One release of one app.
pub fn install(api: &Api, app: usize, audited: Vec<Value>) {
    let (name, namespace) = (objects::app_name(app), objects::namespace(app));
    let has_workloads = audited.iter().any(|object| object["kind"] == "Deployment");
    let workloads = audited.iter().filter(|object| object["kind"] == "Service" && !has_workloads).map(deployment);
    let document = |object: Value| format!("---\n# Source: app/templates/all.yaml\n{}", objects::yaml(&object));
    let mut random = fastrand::Rng::with_seed(app as u64);
    let chart: String = std::iter::repeat_with(|| random.alphanumeric()).take(CHART_BYTES).collect();
    let release = json!({
        "name": name,
        "namespace": namespace,
        "version": 1,
        "info": {"status": "deployed"},
        "chart": {"metadata": {"name": "app"}, "templates": [{"name": "templates/all.yaml", "data": chart}]},
        "manifest": audited.iter().cloned().chain(workloads).map(document).collect::<String>(),
    });
    let mut gzip = GzEncoder::new(Vec::new(), Compression::fast());
    gzip.write_all(release.to_string().as_bytes()).expect("compress in memory");
    let secret = json!({
        "apiVersion": "v1",
        "kind": "Secret",
        "type": "helm.sh/release.v1",
        "metadata": {
            "name": format!("sh.helm.release.v1.{name}.v1"),
            "namespace": namespace,
            "labels": {"owner": "helm", "name": name, "status": "deployed", "version": "1"},
        },
        "stringData": {"release": STANDARD.encode(gzip.finish().expect("compress in memory"))},
    });
    api.create(objects::HELM, &secret);

    let marks = json!({"metadata": {
        "labels": {"app.kubernetes.io/managed-by": "Helm"},
        "annotations": {"meta.helm.sh/release-name": name, "meta.helm.sh/release-namespace": namespace},
    }});
    for object in audited {
        api.create(objects::HELM, &with(object, marks.clone()));
    }
}

/// Only ever part of a release's manifest.
fn deployment(service: &Value) -> Value {
    let (metadata, selector) = (&service["metadata"], &service["spec"]["selector"]);
    let container = json!({
        "name": "app",
        "image": "example.com/app:1",
        "ports": [{"name": "metrics", "containerPort": 9090}],
        "resources": {"requests": {"cpu": "100m", "memory": "128Mi"}},
    });
    let template = json!({"metadata": {"labels": metadata["labels"]}, "spec": {"containers": [container]}});
    let spec = json!({"selector": {"matchLabels": selector}, "template": template});
    json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": metadata, "spec": spec})
}
