//! The flags that choose a cluster.

use std::path::PathBuf;

use anyhow::{Result, bail};

use crate::cluster::{self, Api};

/// Which cluster to talk to, as kubectl's flags say it.
#[derive(Clone, Debug, clap::Args)]
#[command(next_help_heading = "Global options")]
pub struct Connection {
    /// The kubeconfig file [default: $KUBECONFIG, ~/.kube/config, then the pod's service account]
    #[arg(long, global = true, value_name = "FILE")]
    kubeconfig: Option<PathBuf>,
    /// The kubeconfig context; check takes several
    #[arg(long = "context", global = true, value_name = "NAME")]
    pub contexts: Vec<String>,
}

impl Connection {
    pub async fn open(&self) -> Result<Api> {
        if self.contexts.len() > 1 {
            bail!("only check takes --context more than once");
        }
        Ok(self.open_context(self.contexts.first().map(String::as_str)).await?)
    }

    pub async fn open_context(&self, context: Option<&str>) -> Result<Api, cluster::Error> {
        cluster::connect(self.kubeconfig.as_deref(), context).await
    }

    pub fn all_contexts(&self) -> Result<Vec<String>, cluster::Error> {
        cluster::contexts(self.kubeconfig.as_deref())
    }
}
