//! The webhook: whom it names, what it warns of, and that it harms nothing.

mod deployers;
mod harmless;
mod users;
mod warnings;

use crate::support::webhook::{Webhook, address_of};
use crate::support::*;

/// A daemon whose webhook gets the namespace's writes.
fn reviewing<'a>(ns: &'a Namespace, daemon: DaemonBuilder) -> (Daemon, Webhook<'a>) {
    let webhook = Webhook::new(ns);
    let daemon = daemon.config(&webhook.config).start();
    webhook.register(&address_of(&daemon));
    (daemon, webhook)
}

/// The administrator's credentials, acting as this user.
fn user(ns: &Namespace, name: &str) -> Kubeconfig {
    let identity = ns.cluster.kubeconfig_for(&ns.cluster.server(), &ns.cluster.token(), &ns.name);
    let mut file: Value = serde_json::from_slice(&std::fs::read(identity.path()).unwrap()).unwrap();
    file["users"][0]["user"]["as"] = name.into();
    file["users"][0]["user"]["as-groups"] = json!(["system:masters"]);
    std::fs::write(identity.path(), file.to_string()).unwrap();
    identity
}

/// The object, as this user reaches it.
fn seen_by(ns: &Namespace, name: &str, object: &Object) -> Object {
    user(ns, name).api().object_of(&object.get())
}

fn post(certificate: &std::path::Path, address: &str, body: &str) -> Run {
    let curl = Run::new("curl").args(&["-sS", "--fail-with-body", "--data-binary", "@-", "--cacert"]).arg(certificate);
    curl.arg(format!("https://{address}/review")).stdin(body)
}
