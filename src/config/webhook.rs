//! The settings under `[webhook]`.

use std::net::SocketAddr;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use wildmatch::WildMatch;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Webhook {
    listen: String,
    pub cert_file: PathBuf,
    pub key_file: PathBuf,
    deployer_users: Vec<String>,
}

impl Default for Webhook {
    fn default() -> Self {
        // Each names its namespace, because a tenant can give a ServiceAccount any name in their own.
        let accounts = [
            "argocd:*argocd-application-controller",
            "openshift-gitops:*argocd-application-controller",
            "flux-system:kustomize-controller",
            "flux-system:helm-controller",
        ];
        let deployer_users = accounts.map(|name| format!("system:serviceaccount:{name}")).into();
        Self { listen: String::new(), cert_file: PathBuf::new(), key_file: PathBuf::new(), deployer_users }
    }
}

impl Webhook {
    /// `None` while it is off.
    pub fn address(&self) -> Option<SocketAddr> {
        self.listen.parse().ok()
    }

    pub fn is_deployer(&self, user: &str) -> bool {
        self.deployer_users.iter().any(|glob| WildMatch::new(glob).matches(user))
    }

    /// The key of a setting that cannot work, and why.
    pub(super) fn fault(&self) -> Option<(&'static str, String)> {
        if self.listen.is_empty() {
            None
        } else if self.address().is_none() {
            Some((
                "webhook.listen",
                "webhook.listen is an address like \"0.0.0.0:9443\", or empty for no webhook".to_owned(),
            ))
        } else {
            let lacks_a_file = self.cert_file.as_os_str().is_empty() || self.key_file.as_os_str().is_empty();
            lacks_a_file.then(|| ("webhook.listen", "the webhook needs both cert_file and key_file".to_owned()))
        }
    }
}
