//! Searches for the definitions of the types that writers announce.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use rosmon_capture::worker::{Outcome, Worker};
use rosmon_capture::{BackgroundTasks, TimeBudget, blocking};
use rosmon_event::Pid;
use rosmon_files::msg_files;
use rosmon_ros2::graph::{Answer, TypeId};

/// The longest that later packets stay in the ring for a search that is still computing.
const MAX_DELAY: Duration = Duration::from_secs(1);

pub struct DefinitionSearches {
    msg_paths: Arc<[PathBuf]>,
    worker: Worker,
}

impl DefinitionSearches {
    pub fn new(msg_paths: Vec<PathBuf>) -> Self {
        Self {
            msg_paths: msg_paths.into(),
            worker: Worker::new(TimeBudget::new(MAX_DELAY, 10)),
        }
    }

    /// `None` if the answer comes later.
    pub fn find(
        &mut self,
        type_id: TypeId,
        process: Option<Pid>,
        tasks: &BackgroundTasks<Answer>,
    ) -> Option<Answer> {
        let (msg_paths, TypeId { name, hash }) = (self.msg_paths.clone(), type_id.clone());
        let find =
            move || msg_files::find_ros2(&name, hash.as_deref(), &msg_paths, process).map(Arc::new);
        match self.worker.run(find.clone()) {
            Outcome::Done(found) => return Some(Answer::Definition { type_id, found }),
            Outcome::Later(result) => tasks.spawn(async move {
                let found = blocking::finish_search(async { result.await.ok() }).await;
                Some(Answer::Definition { type_id, found })
            }),
            Outcome::NotStarted => tasks.spawn(async move {
                let found = blocking::search(find).await;
                Some(Answer::Definition { type_id, found })
            }),
        }
        None
    }
}
