//! Who wrote a value, and what that write means. No I/O.
//!
//! Every rule about field managers lives here, and `names.toml` has every name. The rest of the code asks this module
//! and never looks at a manager's name itself.

mod authors;
mod change;
mod classify;
mod names;
mod roles;
mod takeover;

pub use authors::{Authors, Claim, creating_editor};
pub use change::{Change, has_written};
pub use classify::{Classifier, Operation, WriteKind, Writer, owns_live_value};
pub use names::{DATA_FILE, default_deployers, default_editors};
pub use roles::{Roles, is_apply, is_controllers_note};
pub use takeover::{Successor, Superseded, is_gitops_tracked};

#[cfg(test)]
mod tests;
