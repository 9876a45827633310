//! `driftwarden pause` and `driftwarden resume`

use anyhow::{Context, Result};
use jiff::Timestamp;
use serde_json::json;

use super::output::Output;
use super::target::Target;
use super::{Exit, Global};
use crate::cluster::{Api, collection};
use crate::model::duration::Duration;
use crate::model::{COMMAND_MANAGER, Object, PAUSE_REASON, PAUSE_UNTIL};

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  driftwarden pause hpa/web -n shop --for 2h --reason 'scaled up for the sale'
  driftwarden pause ns/shop --for 30m --reason incident")]
pub struct Args {
    /// svc/NAME, hpa/NAME or ns/NAME
    target: Target,
    /// How long, such as 30m, 2h or 3d
    #[arg(long = "for", value_name = "TIME", default_value = "1h")]
    length: Duration,
    /// Why, for the audit trail
    #[arg(long, value_name = "TEXT")]
    reason: Option<String>,
}

#[derive(clap::Args)]
#[command(after_help = "Example:\n  driftwarden resume hpa/web -n shop")]
pub struct ResumeArgs {
    /// svc/NAME, hpa/NAME or ns/NAME
    target: Target,
}

struct Annotated {
    api: Api,
    collection: kube::core::Request,
    name: String,
    /// The kind and the name, for messages.
    title: String,
}

impl Annotated {
    async fn of(global: &Global, target: &Target) -> Result<Self> {
        let api = global.connection.open().await?;
        let (collection, name, title) = match target.locate(global, &api) {
            (_, Some(key)) => {
                (collection::objects(key.kind, Some(&key.namespace)), key.name.to_string(), key.to_string())
            }
            (namespace, None) => (collection::namespaces(), namespace.clone(), format!("Namespace {namespace}")),
        };
        Ok(Self { api, collection, name, title })
    }

    async fn annotate(&self, until: Option<String>, reason: Option<&str>) -> Result<Object> {
        let patch = json!({"metadata": {"annotations": {PAUSE_UNTIL: until, PAUSE_REASON: reason}}});
        let written = self.api.patch(&self.collection, &self.name, COMMAND_MANAGER, &patch).await;
        written.with_context(|| format!("cannot annotate {}", self.title))
    }
}

pub async fn pause(global: &Global, args: Args, out: &mut Output) -> Result<Exit> {
    let subject = Annotated::of(global, &args.target).await?;
    let to_the_second = jiff::TimestampRound::new().smallest(jiff::Unit::Second).mode(jiff::RoundMode::Ceil);
    let until = args.length.after(subject.api.now()).round(to_the_second)?;
    subject.annotate(Some(until.to_string()), args.reason.as_deref()).await?;
    out.line(format!("{}: reverts are paused until {until}; drift is still reported", subject.title));
    Ok(Exit::Clean)
}

pub async fn resume(global: &Global, args: ResumeArgs, out: &mut Output) -> Result<Exit> {
    let subject = Annotated::of(global, &args.target).await?;
    // The daemon remembers a pause whose annotation a rewrite has dropped, and only a past time overrules that.
    // Where no controller can be the one who drops it, the annotation can go altogether.
    let was_annotated = subject
        .api
        .get::<Object>(&subject.collection, &subject.name)
        .await
        .is_ok_and(|o| o.annotation(PAUSE_UNTIL).is_some());
    let object = subject.annotate(Some(Timestamp::UNIX_EPOCH.to_string()), None).await?;
    if matches!(args.target, Target::Namespace(_)) || (was_annotated && object.owners().is_empty()) {
        subject.annotate(None, None).await?;
    }
    out.line(format!("{}: reverts are not paused", subject.title));
    Ok(Exit::Clean)
}
