//! Reads an AdmissionReview, and writes its answer.

use serde_json::{Value, json};

use crate::engine::Proposal;
use crate::kinds::{Key, Kind};
use crate::model::Object;
use crate::model::text::shorten;
use crate::review::{MAX_NAME_BYTES, Request, Review, content};

/// The `request` of a review.
pub struct Admission(Value);

impl Admission {
    pub fn parse(body: &[u8]) -> Option<Self> {
        let request = serde_json::from_slice::<Value>(body).ok()?.get_mut("request")?.take();
        request["uid"].is_string().then_some(Self(request))
    }

    fn is_deletion(&self) -> bool {
        self.0["operation"] == "DELETE"
    }

    fn subject(&self) -> &Value {
        &self.0[if self.is_deletion() { "oldObject" } else { "object" }]
    }

    /// `None` for a request that changes nothing which is audited. Whoever deletes an object again has not deleted it.
    pub fn review(&self) -> Option<Review> {
        let (request, old) = (&self.0, &self.0["oldObject"]["metadata"]);
        if request["dryRun"] == true
            || request["subResource"].as_str().is_some_and(|it| !it.is_empty())
            || old["deletionTimestamp"].is_string()
        {
            return None;
        }
        let old_version = || old["resourceVersion"].as_str()?.parse().ok();
        let review = Review {
            uid: self.subject()["metadata"]["uid"].as_str().or(old["uid"].as_str())?.to_owned(),
            user: shorten(request["userInfo"]["username"].as_str()?, MAX_NAME_BYTES).into_owned(),
            manager: request["options"]["fieldManager"].as_str().filter(|name| !name.is_empty()).map(str::to_owned),
            request: match request["operation"].as_str()? {
                "CREATE" => Request::Create { content: content(self.subject()) },
                "UPDATE" => Request::Update { old_version: old_version()?, content: content(self.subject()) },
                "DELETE" => Request::Delete { old_version: old_version()? },
                _ => return None,
            },
        };
        review.is_plausible().then_some(review)
    }

    /// `None` unless it changes or deletes an audited object.
    pub fn proposal(&self) -> Option<Proposal> {
        let subject = self.subject();
        let kind = Kind::of(subject["apiVersion"].as_str()?, subject["kind"].as_str()?)?;
        // The entries of managedFields are kept as text, so they have to be read from text.
        let object: Object =
            serde_json::from_str(&subject.to_string()).ok().filter(|_| self.0["operation"] != "CREATE")?;
        Some(Proposal { key: Key::new(kind, object.metadata.namespace.as_str(), &object.metadata.name), object })
    }

    pub fn allow(&self, warning: Option<String>) -> String {
        let response = json!({"uid": self.0["uid"], "allowed": true, "warnings": Vec::from_iter(warning)});
        json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "response": response}).to_string()
    }
}
