//! Reading `driftwarden check -o json`.

use std::collections::BTreeMap;

use serde_json::Value;

use super::command::Run;

/// The judged objects of one `check`, by `svc/NAME` or `hpa/NAME`.
pub struct Verdicts {
    pub objects: BTreeMap<String, Value>,
    pub report: Value,
}

impl Verdicts {
    /// Adds `-o json`, and holds the exit code to what the objects say.
    #[track_caller]
    pub fn of(check: Run) -> Self {
        let output = check.args(&["-o", "json"]).output();
        let report = output.json();
        let listed = report["objects"].as_array().expect("a list of objects");
        let code = listed.iter().map(|object| match object["status"].as_str() {
            Some("in-sync") => 0,
            Some("drifted" | "missing") => 1,
            _ => 2,
        });
        assert_eq!(output.code, Some(code.max().unwrap_or(0)), "{output}");
        Self {
            objects: listed.iter().map(|object| (reference(object, &object["name"]), object.clone())).collect(),
            report,
        }
    }

    #[track_caller]
    pub fn fields(&self, object: &str) -> &[Value] {
        let Some(judged) = self.objects.get(object) else { panic!("{object} was not judged: {}", self.report) };
        judged["fields"].as_array().map_or(&[], Vec::as_slice)
    }

    /// The drifted paths, sorted; `missing` or `unknown` for an object with that status.
    #[track_caller]
    pub fn paths(&self, object: &str) -> Vec<&str> {
        let mut paths: Vec<_> =
            self.fields(object).iter().map(|field| field["path"].as_str().expect("a path")).collect();
        paths.sort_unstable();
        match self.objects[object]["status"].as_str().expect("a status") {
            status @ ("missing" | "unknown") => vec![status],
            status => {
                assert_eq!(status, if paths.is_empty() { "in-sync" } else { "drifted" }, "{object} has {paths:?}");
                paths
            }
        }
    }
}

/// `svc/NAME`, `hpa/NAME` or `Deployment/NAME`, for anything with a `kind`.
pub fn reference(object: &Value, name: &Value) -> String {
    let kind = match object["kind"].as_str().expect("a kind") {
        "Service" => "svc",
        "HorizontalPodAutoscaler" => "hpa",
        other => other,
    };
    format!("{kind}/{}", name.as_str().expect("a name"))
}
