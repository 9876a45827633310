//! Says for how long a version is left to `driftwarden probe`.
//!
//! Anyone who may write an object can forge the probe's mark. So it counts only in a namespace that allows the probe,
//! only for minutes, and never for a new object or load balancer.

use jiff::Timestamp;

use super::objects::ObjectState;
use super::versions::Presence;
use super::view::{Arrival, ClusterView};
use crate::kinds::Key;
use crate::model::{Mode, Object};
use crate::probe::{Mark, is_load_balancer};
use crate::watch::Topic;

/// Until the namespaces are listed, any of them may.
pub fn may_be_allowed(view: &ClusterView, key: &Key) -> bool {
    let allows = view.namespaces().get(&key.namespace).is_some_and(|namespace| namespace.allows_probe);
    allows || !view.watches().is_settled(&view.watches().id(Topic::Namespaces, &key.namespace))
}

/// `None` if `object`, the next version after those in `state`, is to be judged now.
pub fn set_aside_until(
    view: &ClusterView,
    key: &Key,
    state: &ObjectState,
    object: &Object,
    arrival: Arrival,
    now: Timestamp,
) -> Option<Timestamp> {
    let (mark, end) = Mark::read(object).filter(|_| may_be_allowed(view, key))?;
    let (versions, has_drift) = (&state.versions, state.details().is_some_and(|it| !it.drift.fields.is_empty()));
    // One mark after another would put its revert off without end.
    if has_drift && view.judging_mode(&key.namespace) == Mode::Revert {
        return None;
    }
    if versions.presence() == Presence::NeverSeen {
        if arrival != Arrival::Listed && versions.probed_until().is_none() {
            return None;
        }
    } else {
        let judged = versions.object(key);
        let has_run_out = Mark::read(&judged).is_some_and(|(earlier, _)| earlier == mark || arrival != Arrival::Listed);
        let is_new_load_balancer = is_load_balancer(key.kind, object) && !is_load_balancer(key.kind, &judged);
        if has_run_out || is_new_load_balancer || judged.metadata.uid != object.metadata.uid {
            return None;
        }
    }
    // The probe takes its mark away after each edit, so a further write prolongs nothing. A list may have missed that.
    let running = versions.probed_until().filter(|_| arrival != Arrival::Listed);
    [end, mark.ends_after(now)].into_iter().chain(running).min().filter(|until| now < *until)
}
