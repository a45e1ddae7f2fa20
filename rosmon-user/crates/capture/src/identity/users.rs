//! Users' names, which may come from a directory server.

use std::time::Duration;

use foldhash::HashMap;

use crate::TimeBudget;
use crate::worker::{Outcome, Worker};

const MAX_USERS: usize = 1024;

pub struct UserNames {
    lookups: HashMap<u32, Outcome<String>>,
    worker: Worker,
}

impl Default for UserNames {
    fn default() -> Self {
        Self {
            lookups: HashMap::default(),
            worker: Worker::new(TimeBudget::new(Duration::from_secs(1), 10)),
        }
    }
}

impl UserNames {
    /// `None` while the look-up is blocked. A user with no name is known by its number.
    pub fn name(&mut self, uid: u32) -> Option<String> {
        let look_up = move || match uzers::get_user_by_uid(uid) {
            Some(user) => user.name().to_string_lossy().into_owned(),
            None => uid.to_string(),
        };
        if self.lookups.len() == MAX_USERS {
            self.lookups.clear();
        }
        let lookup = self.lookups.entry(uid).or_insert(Outcome::NotStarted);
        match lookup {
            Outcome::NotStarted => *lookup = self.worker.run(look_up),
            Outcome::Later(result) => *lookup = Outcome::Done(result.try_recv().ok()?),
            Outcome::Done(_) => {}
        }
        match lookup {
            Outcome::Done(name) => Some(name.clone()),
            _ => None,
        }
    }
}
