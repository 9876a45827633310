//! What shows that an object once had the expected value. Without that, a revert would roll out new intent.

use serde::{Deserialize, Serialize};

use crate::managers::WriteKind;
use crate::model::Source;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Evidence {
    /// The version just before the write had the value.
    PreviousVersion,
    /// The last version that was in sync had it.
    LastGoodVersion,
    /// The last-applied annotation has it.
    LastApplied,
    /// The intent was learned from the object itself.
    Baseline,
    /// The author's last write had it.
    AuthorsLastWrite,
    /// The live value belongs to a manager that does not deploy the object.
    ForeignManager,
    /// The missing object was seen before its deletion.
    SeenBeforeDeletion,
    /// A record says that there was evidence, and not which.
    Recorded,
    None(Doubt),
}

/// Why there is no evidence.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Doubt {
    IntentChanged,
    /// The write replaced a deployed value, and going back past that would undo the deploy as well.
    ReplacedDeploy,
    /// The same for a value that an ignore rule covered.
    ReplacedIgnored,
    /// An author or a delegate wrote the object unseen, and the edit may have replaced what it wrote.
    UnseenWrite,
    /// A later deploy left the value, and may no longer declare the expected one.
    LeftByDeploy,
    /// An earlier version, or the last-applied annotation, has another value.
    OtherValueSeen,
    /// The live value may have been there since the object was deployed.
    NoEarlierVersion,
    /// The missing object's deletion was not seen as drift.
    DeletionNotSeen,
    NamespaceDeleted,
    /// A record says that there was none, and not why.
    Recorded,
}

impl Evidence {
    pub fn exists(self) -> bool {
        !matches!(self, Self::None(_))
    }

    /// Whether a daemon has itself seen the value on the object, and does not only conclude that it was there.
    pub fn was_seen(self) -> bool {
        !matches!(self, Self::LastApplied | Self::ForeignManager | Self::Recorded | Self::None(_))
    }

    /// For a finding that lasts. The evidence was for the value that was expected then, but the value that the author
    /// last wrote has evidence of its own, whichever source expects it.
    pub(super) fn lasting(self, is_same_intent: bool, is_authors_value: bool) -> Self {
        match self {
            Self::None(Doubt::IntentChanged) if is_authors_value => Self::AuthorsLastWrite,
            _ if is_same_intent => self,
            Self::None(
                Doubt::ReplacedDeploy
                | Doubt::ReplacedIgnored
                | Doubt::UnseenWrite
                | Doubt::LeftByDeploy
                | Doubt::Recorded,
            ) => self,
            _ if is_authors_value => Self::AuthorsLastWrite,
            _ => Self::None(Doubt::IntentChanged),
        }
    }

    /// For a second write to a drifted field, given the kind of the first.
    pub(super) fn overwritten(self, first: Option<WriteKind>) -> Self {
        if self.exists() && first == Some(WriteKind::Deploy) { Self::None(Doubt::ReplacedDeploy) } else { self }
    }

    /// For the first write that is seen to make a field drift. Each argument says whether that version had the
    /// expected value. `overlapping` is what the open findings inside or around the field leave for a further write.
    pub(super) fn of_write(
        previous: bool,
        last_good: Option<bool>,
        overlapping: impl IntoIterator<Item = Self>,
    ) -> Self {
        if previous {
            Self::PreviousVersion
        } else if last_good == Some(true) {
            overlapping.into_iter().find(|evidence| !evidence.exists()).unwrap_or(Self::LastGoodVersion)
        } else {
            Self::None(Doubt::OtherValueSeen)
        }
    }

    /// For a difference that was there already. `last_good` and `last_applied` are `None` if there is no such record.
    pub(super) fn at_first_sight(
        source: Source,
        last_good: Option<bool>,
        last_applied: Option<bool>,
        is_later_change: bool,
    ) -> Self {
        match (last_good, last_applied) {
            _ if source == Source::Baseline => Self::Baseline,
            (Some(true), _) => Self::LastGoodVersion,
            (None, Some(true)) => Self::LastApplied,
            // A record of another value outweighs a foreign manager, because the intent may be new.
            (Some(false), _) | (None, Some(false)) => Self::None(Doubt::OtherValueSeen),
            (None, None) if is_later_change => Self::ForeignManager,
            (None, None) => Self::None(Doubt::NoEarlierVersion),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Evidence::{Baseline, ForeignManager, LastApplied, LastGoodVersion, PreviousVersion};
    use super::*;

    const OTHER_VALUE: Evidence = Evidence::None(Doubt::OtherValueSeen);
    const REPLACED_DEPLOY: Evidence = Evidence::None(Doubt::ReplacedDeploy);

    #[test]
    fn at_first_sight_a_record_outweighs_the_manager_and_the_last_good_version_outweighs_the_annotation() {
        for (source, last_good, last_applied, is_later_change, expected) in [
            (Source::Baseline, Some(false), Some(false), false, Baseline),
            (Source::Helm, Some(true), Some(false), false, LastGoodVersion),
            (Source::Helm, Some(false), Some(true), true, OTHER_VALUE),
            (Source::Manifest, None, Some(true), false, LastApplied),
            (Source::Manifest, None, Some(false), true, OTHER_VALUE),
            (Source::Manifest, None, None, true, ForeignManager),
            (Source::Manifest, None, None, false, Evidence::None(Doubt::NoEarlierVersion)),
        ] {
            let evidence = Evidence::at_first_sight(source, last_good, last_applied, is_later_change);
            assert_eq!(evidence, expected, "{source} {last_good:?} {last_applied:?} {is_later_change}");
        }
    }

    #[test]
    fn the_last_good_version_counts_only_if_no_deploy_lies_between() {
        for (previous, last_good, overlapping, expected) in [
            (true, None, vec![REPLACED_DEPLOY], PreviousVersion),
            (false, Some(true), vec![PreviousVersion], LastGoodVersion),
            (false, Some(true), vec![PreviousVersion, REPLACED_DEPLOY], REPLACED_DEPLOY),
            (false, Some(false), vec![], OTHER_VALUE),
            (false, None, vec![], OTHER_VALUE),
        ] {
            assert_eq!(Evidence::of_write(previous, last_good, overlapping), expected, "{previous} {last_good:?}");
        }
    }

    #[test]
    fn evidence_survives_a_second_edit_but_not_a_deploy_or_new_intent() {
        for first in [None, Some(WriteKind::HandEdit), Some(WriteKind::Other), Some(WriteKind::Ours)] {
            assert_eq!(LastApplied.lasting(true, false).overwritten(first), LastApplied);
        }
        assert_eq!(LastApplied.overwritten(Some(WriteKind::Deploy)), REPLACED_DEPLOY);
        assert_eq!(OTHER_VALUE.overwritten(Some(WriteKind::Deploy)), OTHER_VALUE);
        assert_eq!(LastApplied.lasting(false, false), Evidence::None(Doubt::IntentChanged));
    }

    #[test]
    fn intent_that_returns_to_the_authors_value_has_evidence_again_unless_a_deploy_came_between() {
        assert_eq!(LastApplied.lasting(false, false).lasting(false, true), Evidence::AuthorsLastWrite);
        assert_eq!(REPLACED_DEPLOY.lasting(false, false).lasting(false, true), REPLACED_DEPLOY);
    }
}
