//! The stored form of how one field's drifts ended.

use super::v1;
use crate::drift::Tally;
use crate::model::Healing;

fn healed_slowly(tally: &Tally) -> u64 {
    tally.count(Healing::Late).saturating_add(tally.count(Healing::OnReconcile))
}

pub(super) fn to_v1(tally: Tally) -> v1::Tally {
    let healed = tally.count(Healing::InTime).saturating_add(healed_slowly(&tally));
    let others = tally.results.into_iter().filter(|(healing, _)| *healing != Healing::InTime);
    let results = others.map(|(healing, count)| (healing.to_string(), count)).collect();
    v1::Tally { seen: tally.seen, healed, heal_micros: tally.heal_micros, results }
}

pub(super) fn from_v1(v1::Tally { seen, healed, heal_micros, results }: v1::Tally) -> Tally {
    let results = results.into_iter().filter_map(|(word, count)| Some((Healing::named(&word)?, count))).collect();
    let mut tally = Tally { seen, results, heal_micros };
    let in_time = healed.saturating_sub(healed_slowly(&tally));
    tally.results.extend((in_time > 0).then_some((Healing::InTime, in_time)));
    tally
}
