//! Why a request failed, and the questions that callers ask about it.

use std::time::Duration;

use kube::core::Status;
use kube::core::response::StatusCause;

use crate::model::text::{printable, shorten};

/// A proxy that asks for more than this would leave the cluster unaudited for too long.
const LONGEST_RETRY_AFTER: Duration = Duration::from_secs(300);

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The server refused. The message is safe to print; the reason and the details are as they were sent.
    #[error("{}", .0.message)]
    Status(Box<Status>),
    /// There was no answer, or none that could be read.
    #[error("{0}")]
    Transport(String),
    /// There is no usable kubeconfig, server or credential.
    #[error("{0}")]
    Setup(String),
}

impl Error {
    /// The HTTP status code, or `None` if the server did not answer.
    pub fn code(&self) -> Option<u16> {
        self.status().map(|status| status.code)
    }

    /// Whether the same request could succeed in a moment.
    pub fn is_transient(&self) -> bool {
        self.code().is_none_or(|code| matches!(code, 401 | 429 | 500..))
    }

    /// How long the server has asked us to wait before we try again; zero if it has not.
    pub fn retry_after(&self) -> Duration {
        let seconds = self.status().and_then(|status| status.details.as_ref()).map_or(0, |it| it.retry_after_seconds);
        Duration::from_secs(seconds.into()).min(LONGEST_RETRY_AFTER)
    }

    /// Whether the server is up, and only has too much to do.
    pub fn is_throttling(&self) -> bool {
        self.code() == Some(429)
    }

    /// Whether the server may have carried the request out all the same.
    pub fn is_inconclusive(&self) -> bool {
        self.code().is_none_or(|code| code >= 500)
    }

    pub fn is_forbidden(&self) -> bool {
        self.code() == Some(403)
    }

    pub fn is_not_found(&self) -> bool {
        self.code() == Some(404)
    }

    /// Whether another write came first: the resourceVersion is out of date, or the object exists already.
    pub fn is_conflict(&self) -> bool {
        self.code() == Some(409)
    }

    /// Whether the server no longer has the resourceVersion that was asked for.
    pub fn is_expired(&self) -> bool {
        self.code() == Some(410)
    }

    pub fn is_namespace_terminating(&self) -> bool {
        self.causes().any(|cause| cause.reason == "NamespaceTerminating")
    }

    /// The right that we lack to make the request, such as `patch on services`.
    ///
    /// This reads the message, because a refusal by admission has the same code, reason and details.
    pub fn missing_right(&self) -> Option<String> {
        let (_, denial) = self.forbidden_because()?.split_once("\" cannot ")?;
        let (verb, rest) = denial.split_once(" resource \"")?;
        let (resource, rest) = rest.split_once("\" in API group \"")?;
        match rest.split_once('"')? {
            ("", _) => Some(format!("{verb} on {resource}")),
            (group, _) => Some(format!("{verb} on {resource} in the API group {group}")),
        }
    }

    /// Whether the admission plugin OwnerReferencesPermissionEnforcement refused `blockOwnerDeletion`. It lets only
    /// those set it who may update the owner's finalizers.
    pub fn forbids_blocking_owner(&self) -> bool {
        self.forbidden_because().is_some_and(|message| message.contains("cannot set blockOwnerDeletion"))
    }

    fn forbidden_because(&self) -> Option<&str> {
        self.status().filter(|_| self.is_forbidden()).map(|status| status.message.as_str())
    }

    /// Whether a node port or a cluster IP could not be allocated.
    ///
    /// This reads the causes' messages, because a value that is taken has the same reason as one that is malformed.
    pub fn is_allocation_failure(&self) -> bool {
        matches!(self.code(), Some(422 | 500)) && self.causes().any(|cause| cause.message.contains("allocate"))
    }

    /// The first field that the server names as invalid, such as `spec.ports[0].nodePort`.
    pub fn invalid_field(&self) -> Option<&str> {
        self.causes().next().map(|cause| cause.field.as_str())
    }

    /// The same without the server's message, if that may quote the object, as validation and admission do.
    pub(super) fn without_quotations(self) -> Self {
        let field = self.invalid_field().filter(|field| !field.is_empty());
        let field = field.map(|field| format!(" for {}", shorten(&printable(field), 200))).unwrap_or_default();
        let is_of_the_authorizer = self.missing_right().is_some();
        match self {
            Self::Status(mut status) if !is_of_the_authorizer => {
                let code = status.code;
                status.message =
                    format!("the server answered with status {code}{field}; `driftwarden revert` shows why");
                Self::Status(status)
            }
            other => other,
        }
    }

    fn status(&self) -> Option<&Status> {
        if let Self::Status(status) = self { Some(status) } else { None }
    }

    fn causes(&self) -> impl Iterator<Item = &StatusCause> {
        self.status().and_then(|status| status.details.as_ref()).into_iter().flat_map(|details| &details.causes)
    }

    pub(super) fn transport(error: &dyn std::error::Error) -> Self {
        Self::Transport(root_cause(error))
    }

    pub(super) fn silence(limit: Duration) -> Self {
        Self::Transport(format!("the server has been silent for {} s", limit.as_secs()))
    }

    pub(super) fn watches_end_at_once() -> Self {
        Self::Transport("each watch ends as soon as it has opened".to_owned())
    }

    /// The error in a response's body, which is a `Status` unless a proxy answered in the server's place.
    pub(super) fn from_response(code: u16, body: &[u8]) -> Self {
        let mut status: Status = serde_json::from_slice(body).unwrap_or_default();
        if status.code == 0 {
            status.code = code;
        }
        status.into()
    }
}

impl From<Status> for Error {
    fn from(mut status: Status) -> Self {
        status.message = match status.message.as_str() {
            "" => format!("the server answered with status {}", status.code),
            message => shorten(&printable(message), 500).into_owned(),
        };
        Self::Status(status.boxed())
    }
}

impl From<kube::Error> for Error {
    fn from(error: kube::Error) -> Self {
        match error {
            // kube reads any JSON object as a Status, and loses the HTTP code if the object has none.
            kube::Error::Api(status) if status.code == 0 => {
                Self::Transport("the server's answer could not be read".to_owned())
            }
            kube::Error::Api(status) => (*status).into(),
            other => Self::transport(&other),
        }
    }
}

impl From<kube::core::request::Error> for Error {
    fn from(error: kube::core::request::Error) -> Self {
        Self::transport(&error)
    }
}

impl From<serde_json::Error> for Error {
    fn from(error: serde_json::Error) -> Self {
        Self::transport(&error)
    }
}

/// The first line of the last error of a chain. A parser's further lines may quote a file full of credentials.
pub(super) fn root_cause(error: &dyn std::error::Error) -> String {
    let root = std::iter::successors(Some(error), |error| error.source()).last().map(ToString::to_string);
    printable(root.unwrap_or_default().lines().next().unwrap_or_default()).into_owned()
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn refusal(code: u16, message: &str, causes: &Value) -> Error {
        let status = json!({"code": code, "message": message, "details": {"causes": causes}});
        Error::from_response(code, status.to_string().as_bytes())
    }

    #[test]
    fn a_terminating_namespace_is_known_by_its_cause() {
        assert!(refusal(403, "no", &json!([{"reason": "NamespaceTerminating"}])).is_namespace_terminating());
        assert!(!refusal(403, "it is being terminated", &json!([])).is_namespace_terminating());
    }

    #[test]
    fn only_a_cause_tells_of_a_failed_allocation() {
        let taken = json!([{"reason": "FieldValueInvalid", "message": "provided port is already allocated"}]);
        assert!(refusal(422, "invalid", &taken).is_allocation_failure());
        assert!(refusal(500, "failed", &json!([{"message": "failed to allocate a nodePort"}])).is_allocation_failure());
        let unrelated = json!([{"reason": "FieldValueRequired", "message": "Required value"}]);
        assert!(!refusal(422, r#"Service "allocate" is invalid"#, &unrelated).is_allocation_failure());
    }

    #[test]
    fn only_the_authorizer_names_a_missing_right() {
        let denied = |rest| format!(r#"things "a" is forbidden: User "x" cannot {rest} in the namespace "shop""#);
        let blocking =
            "cannot set blockOwnerDeletion if an ownerReference refers to a resource you can't set finalizers on";
        for (message, right) in [
            (denied(r#"patch resource "services" in API group """#), Some("patch on services")),
            (denied(r#"list resource "shops" in API group "a.io""#), Some("list on shops in the API group a.io")),
            (r#"admission webhook "a" denied the request: you cannot do that"#.to_owned(), None),
            (blocking.to_owned(), None),
        ] {
            let error = refusal(403, &message, &json!([]));
            assert_eq!(error.missing_right().as_deref(), right, "{message}");
            assert_eq!(error.forbids_blocking_owner(), message == blocking, "{message}");
        }
    }

    #[test]
    fn an_answer_that_is_no_status_keeps_its_code_and_is_not_quoted() {
        for body in ["<html>Bad Gateway</html>", r#"{"error": "upstream"}"#] {
            let error = Error::from_response(502, body.as_bytes());
            assert_eq!((error.code(), &*error.to_string()), (Some(502), "the server answered with status 502"));
        }
    }

    #[test]
    fn a_message_is_made_safe_to_print() {
        assert_eq!(refusal(400, "a\nb", &json!([])).to_string(), r"a\u000ab");
        assert!(refusal(400, &"x".repeat(9000), &json!([])).to_string().len() <= 500);
    }
}
