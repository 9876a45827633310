//! Whether the daemon may carry a revert out, since no warning is to promise one that would be refused.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use tokio::time::Instant;

use crate::cluster::{Api, status};
use crate::kinds::{Key, Kind};

const KEPT_FOR: Duration = Duration::from_secs(60);

type Question = (&'static str, Kind, Arc<str>);

pub struct Rights {
    api: Api,
    answers: Mutex<HashMap<Question, (bool, Instant)>>,
}

impl Rights {
    pub fn new(api: &Api) -> Self {
        Self { api: api.clone(), answers: Mutex::default() }
    }

    pub async fn allow(&self, verb: &'static str, key: &Key) -> bool {
        let question = (verb, key.kind, Arc::clone(&key.namespace));
        let answers = || self.answers.lock().unwrap_or_else(PoisonError::into_inner);
        let known =
            answers().get(&question).filter(|(_, at)| at.elapsed() < KEPT_FOR).map(|(is_allowed, _)| *is_allowed);
        if let Some(is_allowed) = known {
            return is_allowed;
        }
        let Ok(is_allowed) = status::may(&self.api, verb, key.kind, &key.namespace).await else { return false };
        answers().retain(|_, (_, at)| at.elapsed() < KEPT_FOR);
        answers().insert(question, (is_allowed, Instant::now()));
        is_allowed
    }
}
