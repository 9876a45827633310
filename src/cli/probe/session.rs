//! Probes one object: each edit is made, waited for and taken back before the next.

use std::cell::Cell;
use std::time::Duration as StdDuration;

use anyhow::{Context, Result, anyhow, bail};
use serde_json::Value;
use tokio::sync::RwLock;
use tokio::time::{Instant, sleep};

use super::recovery::RENEW_PERIOD;
use super::results::{FieldResult, ObjectResult, Outcome};
use super::targets::Target;
use crate::cli::output;
use crate::cluster::probe::{self as requests, UndoRecord};
use crate::cluster::{self, Api};
use crate::compare::Snapshot;
use crate::model::duration::Duration;
use crate::probe::{Edit, Mark, Standing, Trial, Undo, is_load_balancer};

const FIRST_POLL: StdDuration = StdDuration::from_millis(10);
const SLOWEST_POLL: StdDuration = StdDuration::from_millis(200);
/// An operator often reconciles once more after it has written or the edit is taken back. That must not heal the next one.
const LEAST_REST: StdDuration = StdDuration::from_millis(500);

/// What all objects of one run share.
pub struct Run<'a> {
    api: &'a Api,
    timeout: Duration,
    pub is_interrupted: Cell<bool>,
    /// An edit that frees a node port takes the write lock, so that no other edit is given that port.
    node_ports: RwLock<()>,
    done: Cell<usize>,
    total: usize,
}

struct Session<'a> {
    run: &'a Run<'a>,
    target: &'a Target,
    record: &'a UndoRecord,
    /// The object as the last edit has left it.
    latest: Snapshot,
    /// Its digest at the start.
    owners_spec: Option<u64>,
    has_touched: bool,
    /// While this is set, the record has to stay for the next run.
    may_be_edited: bool,
}

impl<'a> Run<'a> {
    pub fn new(api: &'a Api, timeout: Duration, total: usize) -> Self {
        Self { api, timeout, is_interrupted: Cell::new(false), node_ports: RwLock::new(()), done: Cell::new(0), total }
    }

    pub async fn probe_in_turn(&self, group: &[&Target]) -> Vec<ObjectResult> {
        let (mut results, mut is_reconciling) = (Vec::new(), false);
        for target in group {
            if is_reconciling {
                // Taking the annotation away touches the owner once more.
                _ = self.rest(self.timeout.to_std()).await;
            }
            let mut result = ObjectResult::new(target);
            if let Err(error) = self.probe(target, &mut result.fields).await {
                output::error(&format!("stopped on {}: {error:#}", target.key));
                result.stopped = Some(format!("{error:#}"));
            }
            is_reconciling = result.stopped.is_some() || result.fields.iter().any(|it| it.result.follows_a_touch());
            results.push(result);
        }
        results
    }

    async fn probe(&self, target: &Target, fields: &mut Vec<FieldResult>) -> Result<()> {
        self.go_on()?;
        let record = match UndoRecord::create(self.api, &target.key, &undo(target, None)).await {
            Err(error) if error.is_conflict() => bail!("another probe is at work on it"),
            other => other.context("cannot create the ConfigMap that says how to put it back")?,
        };
        let latest = target.planned.clone();
        let mut session = Session {
            run: self,
            target,
            record: &record,
            latest,
            owners_spec: None,
            has_touched: false,
            may_be_edited: false,
        };
        let work = async {
            let probed = session.probe_all(fields).await;
            let finished = session.finish().await;
            match (probed, finished) {
                (Err(first), Err(second)) => Err(anyhow!("{first:#}; {second:#}")),
                (first, second) => first.and(second),
            }
        };
        let renewals = async {
            loop {
                sleep(RENEW_PERIOD).await;
                // A record that is lost stops the session at its next write.
                _ = record.renew(self.api).await;
            }
        };
        tokio::select! {
            result = work => result,
            never = renewals => never,
        }
    }

    fn go_on(&self) -> Result<()> {
        if self.is_interrupted.get() { Err(anyhow!("interrupted")) } else { Ok(()) }
    }

    async fn rest(&self, length: StdDuration) -> Result<()> {
        let end = Instant::now() + length;
        while Instant::now() < end {
            self.go_on()?;
            sleep(SLOWEST_POLL.min(end - Instant::now())).await;
        }
        Ok(())
    }
}

fn undo(target: &Target, trial: Option<&Trial>) -> Undo {
    Undo::new(&target.key, target.owner.as_ref().map(|owner| owner.name.clone()), trial)
}

/// Whether validation or admission has rejected the edit, as opposed to RBAC rejecting the user.
fn is_refusal(error: &cluster::Error) -> bool {
    matches!(error.code(), Some(400 | 403 | 422)) && error.missing_right().is_none()
}

impl Session<'_> {
    async fn probe_all(&mut self, fields: &mut Vec<FieldResult>) -> Result<()> {
        let Run { done, total, timeout, .. } = self.run;
        self.owners_spec = self.read_owners_spec().await?;
        for edit in &self.target.plan.edits {
            let field = self.probe(edit).await?;
            done.set(done.get() + 1);
            let (name, path) = (self.target.key.short_name(), &edit.path);
            output::progress(&format!("[{}/{total}] {name} {path}: {}", done.get(), field.cell()));
            let reconcile_time = (field.result != Outcome::Refused).then(|| field.seconds.unwrap_or_default());
            fields.push(field);
            if let Some(seconds) = reconcile_time {
                self.run.rest((LEAST_REST + StdDuration::from_secs_f64(2.0 * seconds)).min(timeout.to_std())).await?;
            }
        }
        Ok(())
    }

    async fn finish(&self) -> Result<()> {
        const ADVICE: &str = "the next `driftwarden probe` in this namespace tries again";
        let (api, Target { key, owner, .. }) = (self.run.api, self.target);
        if let Some(owner) = owner.as_ref().filter(|_| self.has_touched) {
            owner.untouch(api, key).await.with_context(|| format!("its owner is still annotated, and {ADVICE}"))?;
        }
        if self.may_be_edited {
            bail!("it may still have the edit, and {ADVICE}");
        }
        self.record
            .delete(api)
            .await
            .with_context(|| format!("cannot delete the ConfigMap {}", self.record.metadata.name))
    }

    /// A write that comes between reading the object and editing it, such as one of its status, costs a further attempt.
    async fn probe(&mut self, edit: &Edit) -> Result<FieldResult> {
        const ATTEMPTS: u32 = 20;
        let mut attempts = 1;
        loop {
            self.run.go_on()?;
            match self.attempt(edit).await {
                Err(error) if attempts < ATTEMPTS && error.downcast_ref().is_some_and(cluster::Error::is_conflict) => {
                    attempts += 1
                }
                other => return other,
            }
        }
    }

    async fn attempt(&mut self, edit: &Edit) -> Result<FieldResult> {
        let (Run { api, timeout, node_ports, .. }, Target { key, writers, .. }) = (self.run, self.target);
        let original = requests::read(api, key).await?.context("it has been deleted")?;
        if let Some(sentence) = Trial::disturbance(&self.latest, &original, writers) {
            bail!(sentence);
        }
        let (document, trial) = match self.rehearse(edit, &original).await? {
            Ok(accepted) => accepted,
            Err(reason) => return Ok(FieldResult::refused(edit, reason)),
        };
        let alone = if trial.frees_node_ports() { Some(node_ports.write().await) } else { None };
        let _shared = if alone.is_none() && trial.takes_node_ports() { Some(node_ports.read().await) } else { None };
        self.run.go_on()?;
        let text = undo(self.target, Some(&trial)).text();
        self.record.store(api, &text).await.map_err(|error| anyhow!("cannot store how to put it back: {error}"))?;
        let mut patch = Trial::patch(&original, &document);
        Mark::new(*timeout, Undo::digest(&text)).add_to(&mut patch, &original, api.now());
        let (watched, may_yet_be_stored) = match requests::edit(api, key, &patch).await {
            Ok(_) => (self.watch(&trial).await, false),
            Err(error) if error.is_inconclusive() => (Err(error.into()), true),
            Err(error) if is_refusal(&error) => return Ok(FieldResult::refused(edit, error.to_string())),
            Err(error) => return Err(error.into()),
        };
        self.may_be_edited = true;
        let restored = requests::put_back(api, key, &trial).await;
        let restored = restored.map_err(|error| anyhow!("cannot put {} back: {error}", edit.path))?;
        self.may_be_edited = may_yet_be_stored;
        let (result, seconds) = watched.map_err(|error| anyhow!("{error:#}"))?;
        self.latest = restored.context("it has been deleted")?;
        Ok(FieldResult::new(self.target, edit, result, seconds, [&original.object.document(), &document]))
    }

    /// The first of the edit's values that a dry run accepts, or why the server refuses them.
    async fn rehearse(&self, edit: &Edit, original: &Snapshot) -> Result<Result<(Value, Trial), String>> {
        let (key, mut refusal) = (&self.target.key, None);
        for value in &edit.values {
            let document = Trial::edited_document(original, &edit.path, value.as_ref());
            let reason = match requests::dry_run(self.run.api, key, &Trial::patch(original, &document)).await {
                Ok(edited)
                    if is_load_balancer(key.kind, &edited.object) != is_load_balancer(key.kind, &original.object) =>
                {
                    "admission would create or delete a load balancer".to_owned()
                }
                Ok(edited) => match Trial::new(original.clone(), edit.path.clone(), &edited) {
                    trial if trial.has_effect() => return Ok(Ok((document, trial))),
                    _ => "the server does not store it".to_owned(),
                },
                Err(error) if is_refusal(&error) => error.to_string(),
                Err(error) => return Err(error.into()),
            };
            refusal.get_or_insert(reason);
        }
        Ok(Err(refusal.unwrap_or_default()))
    }

    async fn watch(&mut self, trial: &Trial) -> Result<(Outcome, Option<f64>)> {
        let (mut outcome, mut seconds) = (Outcome::Healed, self.wait_for_healing(trial).await?);
        if let (None, Some(owner)) = (seconds, &self.target.owner) {
            self.require_same_owner().await?;
            self.has_touched = true;
            owner.touch(self.run.api).await.context("cannot touch its owner")?;
            (outcome, seconds) = (Outcome::OnReconcile, self.wait_for_healing(trial).await?);
        }
        self.require_same_owner().await?;
        // A run that had taken this one for dead would have put the object back, which looks like a healing.
        self.record.renew(self.run.api).await.context("cannot renew the ConfigMap that says how to put it back")?;
        Ok((if seconds.is_some() { outcome } else { Outcome::Never }, seconds))
    }

    /// The seconds that it took; `None` after the timeout.
    async fn wait_for_healing(&self, trial: &Trial) -> Result<Option<f64>> {
        let (start, mut pause) = (Instant::now(), FIRST_POLL);
        loop {
            self.run.go_on()?;
            let is_last = start.elapsed() >= self.run.timeout.to_std();
            match requests::read(self.run.api, &self.target.key).await {
                Ok(Some(live)) => match trial.standing(&live, &self.target.writers) {
                    Standing::Healed => return Ok(Some(start.elapsed().as_millis() as f64 / 1e3)),
                    Standing::Disturbed(sentence) => bail!(sentence),
                    Standing::Edited if is_last => return Ok(None),
                    Standing::Edited => {}
                },
                // Some operators heal an object by deleting it and creating it again.
                Ok(None) if is_last => bail!("it has been deleted"),
                Err(error) if is_last || !error.is_transient() => return Err(error.into()),
                Ok(None) | Err(_) => {}
            }
            sleep(pause).await;
            pause = (pause * 3 / 2).min(SLOWEST_POLL);
        }
    }

    async fn read_owners_spec(&self) -> Result<Option<u64>> {
        let Some(owner) = &self.target.owner else { return Ok(None) };
        owner.spec_digest(self.run.api).await.context("cannot read its owner")
    }

    /// The operator reconciles for such a change too, so a healing would prove nothing.
    async fn require_same_owner(&self) -> Result<()> {
        if self.read_owners_spec().await? != self.owners_spec {
            bail!("someone changed its owner meanwhile");
        }
        Ok(())
    }
}
