//! Finds the cluster and the credentials as kubectl does, and checks that they work.

use std::path::{Path, PathBuf};

use futures::FutureExt;
use jiff::Timestamp;
use kube::config::{KubeConfigOptions, Kubeconfig};
use serde_json::Value;
use tokio::time::Instant;

use super::api::Api;
use super::error::{Error, root_cause};
use super::{client, credentials};

/// Where the connection's settings were read.
#[derive(Clone)]
struct Origin {
    kubeconfig: Option<PathBuf>,
    context: Option<String>,
}

/// Connects, and makes sure that the server answers and accepts our credentials.
pub async fn connect(kubeconfig: Option<&Path>, context: Option<&str>) -> Result<Api, Error> {
    let mut origin = Origin { kubeconfig: kubeconfig.map(Path::to_owned), context: context.map(str::to_owned) };
    let config = origin.load().await?;
    let server = config.cluster_url.to_string();
    let unusable = |why: String| Error::Setup(format!("cannot connect to the cluster at {server}: {why}"));
    // A credential plugin blocks, and must not hold up the requests to other clusters.
    let for_client = config.clone();
    let built = tokio::task::spawn_blocking(move || client::build(for_client)).await;
    let client = built.map_err(|error| Error::transport(&error))?.map_err(|error| unusable(root_cause(&error)))?;
    let context = origin.context.clone();
    let mut api = Api::new(credentials::renewing(client, move || renew(origin.clone(), config.clone()).boxed()));
    api.context = context;
    let version = http::Request::get("/version").body(Vec::new()).map_err(|error| Error::transport(&error))?;
    match api.call::<Value>(version).await {
        Err(error) if error.code() == Some(401) => {
            return Err(unusable("it rejects the credentials; log in again".to_owned()));
        }
        Ok(version) => api.server_minor = minor_of(&version),
        Err(Error::Status(_)) => {}
        Err(error) => return Err(unusable(format!("{error}; check --kubeconfig and --context"))),
    }
    api.clock_offset = api.server_time().map(|time| time.offset(Timestamp::now(), Instant::now())).unwrap_or_default();
    Ok(api)
}

/// The name of every context in the kubeconfig.
pub fn contexts(kubeconfig: Option<&Path>) -> Result<Vec<String>, Error> {
    let origin = Origin { kubeconfig: kubeconfig.map(Path::to_owned), context: None };
    let contexts = origin.read()?.map(|(_, file)| file.contexts).unwrap_or_default();
    if contexts.is_empty() {
        return Err(Error::Setup(
            "no kubeconfig with a context was found; pass --kubeconfig or set KUBECONFIG".to_owned(),
        ));
    }
    Ok(contexts.into_iter().map(|context| context.name).collect())
}

/// Reads the kubeconfig and the token file again, and runs the credential plugin again.
async fn renew(mut origin: Origin, at_start: kube::Config) -> Option<kube::Client> {
    // The file may have come to name another cluster, which must never get this one's reverts.
    let reread = origin.load().await.ok().filter(|config| config.cluster_url == at_start.cluster_url);
    let built = tokio::task::spawn_blocking(move || client::build(reread.unwrap_or(at_start))).await.ok()?;
    built.inspect_err(|error| tracing::warn!("the credentials cannot be renewed: {}", root_cause(error))).ok()
}

/// Managed clusters add a suffix, as in `30+`.
fn minor_of(version: &Value) -> Option<u32> {
    version["minor"].as_str()?.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()
}

fn unusable_file(path: &Path, error: &dyn std::error::Error) -> Error {
    Error::Setup(format!("the kubeconfig {} cannot be used: {}", path.display(), root_cause(error)))
}

impl Origin {
    /// `None` if there is no kubeconfig.
    fn read(&self) -> Result<Option<(PathBuf, Kubeconfig)>, Error> {
        let from_environment = std::env::var_os("KUBECONFIG").filter(|value| !value.is_empty()).map(PathBuf::from);
        let in_home = std::env::home_dir().map(|home| home.join(".kube/config")).filter(|path| path.exists());
        let Some(path) = self.kubeconfig.clone().or(from_environment).or(in_home) else { return Ok(None) };
        let file = self.kubeconfig.as_ref().map_or_else(Kubeconfig::read, Kubeconfig::read_from);
        let file = file.map_err(|error| unusable_file(&path, &error))?;
        Ok(Some((path, file)))
    }

    /// Keeps to the context that is current the first time. A broken kubeconfig is an error here, whereas
    /// `Config::infer` would go on to the pod's own credentials.
    async fn load(&mut self) -> Result<kube::Config, Error> {
        let Some((path, file)) = self.read()? else {
            let advice = "no kubeconfig was found and this is not a pod; pass --kubeconfig or set KUBECONFIG";
            return kube::Config::incluster().map_err(|_| Error::Setup(advice.to_owned()));
        };
        self.context = self.context.take().or_else(|| file.current_context.clone());
        let options = KubeConfigOptions { context: self.context.clone(), ..KubeConfigOptions::default() };
        kube::Config::from_custom_kubeconfig(file, &options).await.map_err(|error| unusable_file(&path, &error))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_minor_version_may_have_a_suffix() {
        for (minor, expected) in
            [(json!("34"), Some(34)), (json!("30+"), Some(30)), (json!(""), None), (json!(null), None)]
        {
            assert_eq!(minor_of(&json!({"minor": minor})), expected);
        }
    }
}
