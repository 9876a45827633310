//! Finds an object's authors: the field managers whose writes move its baseline.

use super::names::NAMES;
use super::roles::{Roles, is_apply, is_export_applied, is_kubectl_declaring, is_kubectl_scale};
use crate::compare::Snapshot;
use crate::model::{LAST_APPLIED, MANAGER, ManagedFieldsEntry, Object};

/// What makes a manager the author, from the strongest claim to the weakest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Claim {
    /// It owns the controller reference, or it is a program that created the object with a plain owner reference.
    Controller,
    Deployer,
    /// It owns the managed-by label or kubectl's last-applied annotation, or it has no more than made the object.
    Mark,
}

#[derive(Clone, Debug, PartialEq, Hash)]
pub struct Authors {
    pub managers: Vec<String>,
    pub claim: Claim,
    /// Those of `managers` that a person named with `accept --author`. A stronger claim does not replace them.
    pub accepted: Vec<String>,
}

impl Authors {
    /// The managers with the strongest claim on `live`, and the programs that created it or marked it as theirs. It is
    /// `None` if there are none.
    pub fn of(live: &Snapshot, roles: &Roles) -> Option<Self> {
        let mut authors = Self::by_claim(live, roles).unwrap_or(Self {
            managers: Vec::new(),
            claim: Claim::Mark,
            accepted: Vec::new(),
        });
        let creator = creator(live, roles).filter(|entry| roles.is_program(entry));
        for entry in creator.into_iter().chain(marking_programs(&live.object, roles)) {
            authors.add(&entry.manager);
        }
        if authors.managers.is_empty() {
            // An applied export counts here too, since nothing else says what the object should be.
            let appliers = live.object.writers().filter(|entry| is_apply(entry) && !roles.is_imperative(entry));
            authors.add(&appliers.filter(|entry| entry.owns_body()).max_by_key(|entry| entry.size())?.manager);
        }
        Some(authors)
    }

    fn by_claim(live: &Snapshot, roles: &Roles) -> Option<Self> {
        [Claim::Controller, Claim::Deployer, Claim::Mark].into_iter().find_map(|claim| {
            let claims = |entry: &&ManagedFieldsEntry| {
                has_claim(entry, claim, live, roles) && !roles.is_edit(entry, &live.object)
            };
            let mut entries: Vec<_> = live.object.writers().filter(claims).collect();
            // A person who applies an exported copy comes to share the reference, but not the authorship.
            if claim == Claim::Controller && !entries.iter().all(|entry| is_kubectl_declaring(entry)) {
                entries.retain(|entry| !is_kubectl_declaring(entry));
            }
            let mut authors = Self { managers: Vec::new(), claim, accepted: Vec::new() };
            entries.iter().for_each(|entry| authors.add(&entry.manager));
            (!entries.is_empty()).then_some(authors)
        })
    }

    /// Whether the entry is an author's. `kubectl apply` has one name for deploys and for applied exports.
    pub fn is_authors_entry(&self, entry: &ManagedFieldsEntry, object: &Object) -> bool {
        self.contains(&entry.manager) && !is_export_applied(entry, object) && !is_kubectl_scale(entry)
    }

    /// The entry of the one author, if that created the object by server-side apply and so declares all of it.
    pub fn sole_applier<'a>(&self, live: &'a Snapshot, roles: &Roles) -> Option<&'a ManagedFieldsEntry> {
        let mut own = live.object.writers().filter(|entry| self.contains(&entry.manager));
        let only = own.next().filter(|entry| entry.is_apply() && own.next().is_none())?;
        creator(live, roles).filter(|creator| creator.is(only))
    }

    fn add(&mut self, manager: &str) {
        if !self.contains(manager) {
            self.managers.push(manager.to_owned());
        }
    }

    pub fn contains(&self, manager: &str) -> bool {
        self.managers.iter().any(|author| author == manager)
    }

    /// Whether nothing on the object has ever named an author.
    pub fn are_only_accepted(&self) -> bool {
        self.managers.iter().all(|manager| self.accepted.contains(manager))
    }

    pub fn accept(&mut self, manager: &str) {
        if !self.contains(manager) {
            self.accepted.push(manager.to_owned());
            self.managers.push(manager.to_owned());
        }
    }

    /// A stronger claim replaces the authors, and an equal one joins them. Removing a label replaces nobody, and the
    /// program that created the object stays.
    pub fn update(&mut self, live: &Snapshot, roles: &Roles) {
        if let Some(current) = Self::by_claim(live, roles).filter(|current| current.claim <= self.claim) {
            if current.claim < self.claim {
                let creator = creator(live, roles).filter(|entry| roles.is_program(entry)).map(|entry| &entry.manager);
                self.claim = current.claim;
                self.managers.retain(|author| self.accepted.contains(author) || Some(author) == creator);
            }
            for manager in &current.managers {
                // An editor does not join a controller by copying its owner reference.
                let is_copy = self.claim == Claim::Controller && !self.managers.is_empty() && roles.is_editor(manager);
                if !is_copy {
                    self.add(manager);
                }
            }
        }
        marking_programs(&live.object, roles).for_each(|entry| self.add(&entry.manager));
    }

    /// Whether an object that replaces theirs was deployed. One that a person put there is an edit of the old one.
    pub fn is_redeployed(&self, replacement: &Object, roles: &Roles) -> bool {
        let is_kubectls = self.claim == Claim::Mark && self.managers.iter().any(|author| roles.is_editor(author));
        let may_declare = |manager: &str| is_kubectls || self.contains(manager) || !roles.is_editor(manager);
        replacement.writers().any(|entry| !roles.is_imperative(entry) && may_declare(&entry.manager))
    }

    /// Whether `entry` changed the object behind its authors' back, as far as the one version `live` shows.
    pub fn is_foreign(&self, entry: &ManagedFieldsEntry, live: &Snapshot, roles: &Roles) -> bool {
        let is_own = self.contains(&entry.manager) && !is_kubectl_scale(entry);
        if is_own || entry.manager == MANAGER || NAMES.synthetic.matches(&entry.manager) {
            return false;
        }
        if roles.is_edit(entry, &live.object) {
            return true;
        }
        // Whoever made the object before the author took it over left values that nobody has edited.
        let own = live.object.writers().filter(|own| self.contains(&own.manager));
        let latest = own.filter_map(|own| own.time).max();
        let applied_earlier = self.claim != Claim::Controller && entry.time < latest && is_kubectl_declaring(entry);
        let created = entry.time <= latest && live.is_creator(entry);
        !applied_earlier && !created
    }
}

/// The entry of whoever created the object. An apply owns no defaults, so it shows by being the only one, and by
/// declaring what every such object needs.
pub(super) fn creator<'a>(live: &'a Snapshot, roles: &Roles) -> Option<&'a ManagedFieldsEntry> {
    let posted = live.object.writers().find(|entry| !entry.is_apply() && live.is_creator(entry));
    let mut appliers = live.object.writers().filter(|entry| entry.is_apply());
    let only_applier =
        appliers.next().filter(|entry| appliers.next().is_none() && live.kind.declares_whole_object(entry));
    let likely = posted.or(only_applier)?;
    // After another author, a large edit is the likelier way to have come by those fields.
    let is_author = |entry: &ManagedFieldsEntry| {
        roles.is_deployer(&entry.manager) || (roles.is_program(entry) && has_marked(entry, &live.object))
    };
    let is_earlier_author =
        |entry: &ManagedFieldsEntry| entry.time < likely.time && is_author(entry) && entry.owns_body();
    (is_author(likely) || !live.object.writers().any(is_earlier_author)).then_some(likely)
}

/// The entry of the editor that made the object. Where an edit has hidden the creator, the oldest writer of its spec is.
pub fn creating_editor<'a>(live: &'a Snapshot, roles: &Roles) -> Option<&'a ManagedFieldsEntry> {
    let oldest = || live.object.writers().filter(|entry| entry.owns_body()).min_by_key(|entry| entry.time);
    let is_editors =
        |entry: &&ManagedFieldsEntry| roles.is_editor(&entry.manager) || NAMES.kubectl.commands.matches(&entry.manager);
    creator(live, roles).or_else(oldest).filter(is_editors)
}

/// The programs that have marked an object with no controller as theirs.
fn marking_programs<'a>(object: &'a Object, roles: &Roles) -> impl Iterator<Item = &'a ManagedFieldsEntry> {
    object
        .writers()
        .filter(move |entry| object.controller().is_none() && has_marked(entry, object) && roles.is_program(entry))
}

/// Whether the entry owns an owner reference that counts, or the managed-by label.
pub(super) fn has_marked(entry: &ManagedFieldsEntry, object: &Object) -> bool {
    owns_a_reference(entry, object) || owns_managed_by(entry)
}

fn owns_a_reference(entry: &ManagedFieldsEntry, object: &Object) -> bool {
    object.owners().iter().any(|owner| entry.owns_reference_to(owner))
}

fn owns_managed_by(entry: &ManagedFieldsEntry) -> bool {
    entry.owns(&["f:metadata", "f:labels", "f:app.kubernetes.io/managed-by"])
        && !NAMES.kubectl.deriving.matches(&entry.manager)
}

fn has_claim(entry: &ManagedFieldsEntry, claim: Claim, live: &Snapshot, roles: &Roles) -> bool {
    let object = &live.object;
    match claim {
        Claim::Controller => {
            // A plain reference that is added later, or that a deployer writes, may be for garbage collection alone.
            let is_operator = || {
                roles.is_program(entry)
                    && !roles.is_deployer(&entry.manager)
                    && creator(live, roles).is_some_and(|creator| creator.is(entry))
            };
            owns_a_reference(entry, object) && (object.controller().is_some() || is_operator())
        }
        Claim::Deployer => roles.is_deployer(&entry.manager),
        Claim::Mark => {
            NAMES.kubectl.client_side_apply.matches(&entry.manager)
                || owns_managed_by(entry)
                || entry.owns(&["f:metadata", "f:annotations", &format!("f:{LAST_APPLIED}")])
                || (is_kubectl_declaring(entry) && entry.is_apply() && object.annotation(LAST_APPLIED).is_some())
        }
    }
}
