//! Which request made a change, as far as that is known.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::text::printable;

#[derive(Clone, Debug, Default, PartialEq, Hash, Serialize, Deserialize)]
pub struct Provenance {
    /// The resource version that the request gave the object, if no other write was missed.
    pub version: Option<u64>,
    /// Whom the API server authenticated. There are several if each has sent the same change at the same moment.
    pub users: BTreeSet<String>,
}

impl Provenance {
    /// The users in one line, safe to print.
    pub fn user(&self) -> Option<String> {
        self.users.iter().map(|user| printable(user).into_owned()).reduce(|all, user| format!("{all}, {user}"))
    }
}
