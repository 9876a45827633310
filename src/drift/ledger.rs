//! The life of a drift, as a state machine: an observation and the time go in, transitions come out.

use std::collections::{BTreeMap, HashMap};

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::exposure::Exposure;
use super::finding::{Cause, Finding};
use crate::model::duration::{Duration, shift};
use crate::model::{Hold, Path, Resolution, State};

/// How long a deleted object is remembered, since deleting and creating is one way to edit it and one way to heal it.
const RECREATE_GRACE: Duration = Duration::seconds(5);

/// One drifted field of an open drift.
#[derive(Clone, Debug, PartialEq)]
pub struct Field {
    pub finding: Finding,
    pub seen_at: Timestamp,
    /// Set until the field has been announced.
    pub silent_until: Option<Timestamp>,
    /// Its controller has missed the deadline.
    pub gap: bool,
    pub predates_install: bool,
    pub exposure: Option<Exposure>,
}

impl Field {
    /// A field that has been announced, and of which nothing more is known.
    pub fn new(finding: Finding, seen_at: Timestamp) -> Self {
        Self { finding, seen_at, silent_until: None, gap: false, predates_install: false, exposure: None }
    }

    /// When the field drifted, as well as that is known.
    pub fn since(&self) -> Timestamp {
        self.finding.write.at.map_or(self.seen_at, |changed| changed.min(self.seen_at))
    }

    fn awaits_healing(&self) -> bool {
        !self.gap && self.silent_until.is_none() && self.finding.cause == Cause::Edited
    }
}

/// Names one drift on every line of the log and in its `Drift` object.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct DriftId(pub String);

/// Everything that has drifted on one object. It is open while it has a field.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Drift {
    /// Set while the drift is open.
    pub id: Option<DriftId>,
    /// Set when the object has a controller that could heal it.
    pub owner_kind: Option<String>,
    /// What tells the object apart from that controller's other children.
    pub variant: Option<String>,
    pub fields: Vec<Field>,
    /// The guard that last stopped its revert.
    pub hold: Option<Hold>,
    pub hint: Option<String>,
    /// It began before driftwarden was installed.
    pub preexisting: bool,
    /// The hash of the last decision that was announced, so that none is announced twice.
    pub last_decision_hash: Option<String>,
    /// When the object was deleted, if no source says that it must exist.
    pub absent_since: Option<Timestamp>,
}

/// A finding, and how long to keep silent about it if it is new.
#[derive(Clone)]
pub struct Sighting {
    pub finding: Finding,
    pub wait: Duration,
}

pub enum Observation<'a> {
    /// All that is drifted now, and how to tell why a field no longer is.
    Judged(Vec<Sighting>, &'a dyn Fn(&Finding) -> Resolution),
    /// The object is deleted or being deleted, and nothing says that it should exist.
    Absent,
}

/// Whether this process announces and writes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Replica {
    Leader,
    /// It judges all along and announces nothing, so that it can announce what is left when it takes over.
    Standby,
}

pub struct Clock {
    pub now: Timestamp,
    pub heal_deadline: Duration,
    pub replica: Replica,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Transition {
    Detected(Vec<Field>),
    Gap(Vec<Field>),
    Resolved(Resolution, Vec<Field>),
}

impl Transition {
    pub fn fields(&self) -> &[Field] {
        let (Self::Detected(fields) | Self::Gap(fields) | Self::Resolved(_, fields)) = self;
        fields
    }
}

impl Drift {
    pub fn observe(&mut self, observation: Observation<'_>, clock: &Clock) -> Vec<Transition> {
        let mut transitions = match observation {
            Observation::Judged(sightings, resolution_of) => {
                self.absent_since = None;
                self.replace_fields(sightings, resolution_of, clock.now)
            }
            Observation::Absent => {
                self.absent_since.get_or_insert(clock.now);
                let may_return = self.owner_kind.is_some() && self.may_return(clock.now);
                self.fields.retain(|field| field.silent_until.is_none());
                if may_return { Vec::new() } else { self.replace_fields(Vec::new(), &|_| Resolution::Gone, clock.now) }
            }
        };
        if clock.replica == Replica::Standby {
            // What was announced still needs its end announced, by the leader of now or by the next.
            transitions.retain_mut(|transition| {
                let Transition::Resolved(_, fields) = transition else { return false };
                fields.retain(|field| field.silent_until.is_none());
                !fields.is_empty()
            });
        } else if self.absent_since.is_none() {
            transitions.extend(self.pass_time(clock));
        }
        transitions
    }

    fn replace_fields(
        &mut self,
        sightings: Vec<Sighting>,
        resolution_of: &dyn Fn(&Finding) -> Resolution,
        now: Timestamp,
    ) -> Vec<Transition> {
        let positions: HashMap<_, _> = self.findings().map(|finding| finding.path.clone()).zip(0..).collect();
        let mut earlier: Vec<_> = std::mem::take(&mut self.fields).into_iter().map(Some).collect();
        for Sighting { finding, wait } in sightings {
            self.fields.push(match positions.get(&finding.path).and_then(|index: &usize| earlier[*index].take()) {
                Some(field) => {
                    let sooner =
                        |until: Timestamp| if finding == field.finding { until } else { until.min(wait.after(now)) };
                    Field { silent_until: field.silent_until.map(sooner), finding, ..field }
                }
                None => Field { silent_until: Some(wait.after(now)), ..Field::new(finding, now) },
            });
        }

        let ended: Vec<_> = earlier.into_iter().flatten().collect();
        // A deletion beside other drift is the controller's way of healing that, or of applying new intent.
        let stands_alone = ended.len() == 1 && self.fields.is_empty();
        let mut unannounced = Vec::new();
        let mut resolved = BTreeMap::<Resolution, Vec<Field>>::new();
        for field in ended {
            let resolution = resolution_of(&field.finding);
            if field.silent_until.is_some() {
                // The silence was only to let the intent catch up. If the object moved back, it was drift after all.
                let was_drift = field.finding.cause == Cause::Edited
                    && !matches!(resolution, Resolution::Adopted | Resolution::Gone)
                    && (stands_alone || !field.finding.is_missing_object());
                if !was_drift {
                    continue;
                }
                unannounced.push(field.clone());
            }
            resolved.entry(resolution).or_default().push(field);
        }
        let mut transitions = Vec::new();
        if !unannounced.is_empty() {
            transitions.push(Transition::Detected(unannounced));
        }
        transitions.extend(resolved.into_iter().map(|(resolution, fields)| Transition::Resolved(resolution, fields)));
        transitions
    }

    fn pass_time(&mut self, clock: &Clock) -> Vec<Transition> {
        let (mut detected, mut gaps) = (Vec::new(), Vec::new());
        for field in &mut self.fields {
            if field.silent_until.take_if(|until| *until <= clock.now).is_some() {
                detected.push(field.clone());
            }
            if self.owner_kind.is_some()
                && field.awaits_healing()
                && clock.heal_deadline.after(field.since()) <= clock.now
            {
                field.gap = true;
                gaps.push(field.clone());
            }
        }
        let mut transitions = vec![Transition::Detected(detected), Transition::Gap(gaps)];
        transitions.retain(|transition| !transition.fields().is_empty());
        transitions
    }

    /// The moments at which the passing of time alone changes something.
    pub fn deadlines(&self, heal_deadline: Duration) -> impl Iterator<Item = Timestamp> {
        let gap = move |field: &Field| {
            (self.owner_kind.is_some() && field.awaits_healing()).then(|| heal_deadline.after(field.since()))
        };
        let fields = self.fields.iter().filter_map(move |field| field.silent_until.or_else(|| gap(field)));
        fields.chain(self.absent_since.map(|since| RECREATE_GRACE.after(since)))
    }

    /// Keeps every age and wait as long as it was. A change never becomes younger, since time may really have passed.
    pub fn on_clock_step(&mut self, step: SignedDuration) {
        for Field { finding, seen_at, silent_until, exposure, .. } in &mut self.fields {
            silent_until.iter_mut().chain([seen_at]).for_each(|at| shift(at, step));
            let starts = finding.write.at.iter_mut().chain(exposure.as_mut().map(|exposure| &mut exposure.since));
            starts.for_each(|at| shift(at, step.min(SignedDuration::ZERO)));
        }
        self.absent_since.iter_mut().for_each(|at| shift(at, step));
    }

    /// Whether the object was deleted only just now.
    pub fn may_return(&self, now: Timestamp) -> bool {
        self.absent_since.is_some_and(|since| now < RECREATE_GRACE.after(since))
    }

    /// Forgets a drift that has no field left.
    pub fn close(&mut self) {
        *self = Self { absent_since: self.absent_since, ..Self::default() };
    }

    /// The fields that have been announced.
    pub fn announced(&self) -> impl Iterator<Item = &Field> + Clone {
        self.fields.iter().filter(|field| field.silent_until.is_none())
    }

    pub fn findings(&self) -> impl Iterator<Item = &Finding> {
        self.fields.iter().map(|field| &field.finding)
    }

    pub fn field(&self, path: &Path) -> Option<&Field> {
        self.fields.iter().find(|field| field.finding.path == *path)
    }

    /// When the oldest announced field drifted.
    pub fn since(&self) -> Option<Timestamp> {
        self.announced().map(Field::since).min()
    }

    pub fn state(&self) -> State {
        let edited = self.announced().filter(|field| field.finding.cause == Cause::Edited);
        if edited.clone().next().is_none() {
            State::Unapplied
        } else if edited.clone().all(|field| field.finding.immutable.is_some()) {
            State::Blocked
        } else if self.hold.is_some() {
            State::Held
        } else if edited.clone().any(|field| field.gap) {
            State::Gap
        } else {
            State::Open
        }
    }
}

#[cfg(test)]
mod tests;
