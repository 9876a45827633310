//! Reads an AdmissionReview, and writes its answer.

use serde_json::{Value, json};

use crate::engine::Proposal;
use crate::model::text::shorten;
use crate::review::{MAX_NAME_BYTES, Request, Review, content};

/// Enough for both versions of a Service with some thousand ports.
const MAX_PARSED_BYTES: usize = 48 << 20;
/// Past this a write still names its user, but is not judged beforehand.
const MAX_PROPOSAL_BYTES: usize = 1 << 20;

/// About how much memory JSON takes once it is parsed, which can be a hundred times its length.
fn parsed_size(json: &[u8]) -> usize {
    let (mut size, mut is_in_string, mut is_escaped) = (json.len(), false, false);
    for byte in json {
        match byte {
            _ if is_escaped => is_escaped = false,
            b'\\' => is_escaped = true,
            b'"' => is_in_string = !is_in_string,
            b'{' if !is_in_string => size += 640,
            b'[' | b',' if !is_in_string => size += 128,
            _ => {}
        }
    }
    size
}

/// The `request` of a review.
pub struct Admission(Value);

impl Admission {
    pub fn parse(body: &[u8]) -> Option<Self> {
        if parsed_size(body) > MAX_PARSED_BYTES {
            return None;
        }
        let request = serde_json::from_slice::<Value>(body).ok()?.get_mut("request")?.take();
        request["uid"].is_string().then_some(Self(request))
    }

    fn is_deletion(&self) -> bool {
        self.0["operation"] == "DELETE"
    }

    /// The replicas that a write to the scale subresource asks for. A `Scale` leaves a zero out.
    fn scale(&self) -> Option<u64> {
        (self.0["subResource"] == "scale").then(|| self.subject()["spec"]["replicas"].as_u64().unwrap_or(0))
    }

    fn subject(&self) -> &Value {
        &self.0[if self.is_deletion() { "oldObject" } else { "object" }]
    }

    /// `None` for a request that changes nothing which is audited. Whoever deletes an object again has not deleted it.
    pub fn review(&self) -> Option<Review> {
        let (request, old) = (&self.0, &self.0["oldObject"]["metadata"]);
        if request["dryRun"] == true
            || request["subResource"].as_str().is_some_and(|it| !it.is_empty() && it != "scale")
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
                "UPDATE" => match self.scale() {
                    Some(replicas) => Request::Scale { old_version: old_version()?, replicas },
                    None => Request::Update { old_version: old_version()?, content: content(self.subject()) },
                },
                "DELETE" => Request::Delete { old_version: old_version()? },
                _ => return None,
            },
        };
        review.is_plausible().then_some(review)
    }

    /// `None` unless it changes or deletes an object.
    pub fn proposal(&self) -> Option<Proposal> {
        if self.0["operation"] == "CREATE" {
            return None;
        }
        let (subject, text) = (self.subject(), |value: &Value| value.as_str().unwrap_or_default().to_owned());
        if let Some(replicas) = self.scale() {
            let (group, plural) = (text(&self.0["resource"]["group"]), text(&self.0["resource"]["resource"]));
            let (namespace, name) = (text(&self.0["namespace"]), text(&self.0["name"]));
            return Some(Proposal::Scale { group, plural, namespace, name, replicas });
        }
        // The entries of managedFields are kept as text, so they have to be read from text.
        let json = Some(subject.to_string()).filter(|json| parsed_size(json.as_bytes()) <= MAX_PROPOSAL_BYTES)?;
        let (api_version, kind) = (text(&subject["apiVersion"]), text(&subject["kind"]));
        Some(Proposal::Object { api_version, kind, object: serde_json::from_str(&json).ok()? })
    }

    /// What the answer has to repeat.
    pub fn into_uid(mut self) -> Value {
        self.0["uid"].take()
    }
}

pub fn allow(uid: &Value, warning: Option<String>) -> String {
    let response = json!({"uid": uid, "allowed": true, "warnings": Vec::from_iter(warning)});
    json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "response": response}).to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_would_swell_in_memory_is_refused_and_the_same_in_an_annotation_is_not() {
        let swelling = Value::from(vec![json!({"": 0}); 100_000]);
        let parse =
            |object| Admission::parse(json!({"request": {"uid": "r", "object": object}}).to_string().as_bytes());
        assert!(parse(swelling.to_string().into()).is_some());
        assert!(parse(swelling).is_none());
    }
}
