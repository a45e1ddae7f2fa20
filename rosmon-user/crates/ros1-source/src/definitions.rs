//! Searches for .msg and .srv files, for connections that open while rosmon runs.

use std::sync::Arc;
use std::time::Duration;

use rosmon_capture::worker::{Outcome, Worker};
use rosmon_capture::{BackgroundTasks, TimeBudget, blocking};
use rosmon_event::{Name, Pid};
use rosmon_files::msg_files;
use rosmon_msg::{Definition, PartialDefinition};
use rosmon_ros1::graph::{Answer, FileSearch, Searched, ServiceAnswer, Signature};
use tokio::sync::Semaphore;

use crate::options::Settings;

const MAX_PREFETCHES: usize = 256;
/// The longest that later packets stay in the ring for a search that is still computing.
const MAX_DELAY: Duration = Duration::from_secs(1);

pub struct DefinitionSearches {
    settings: Arc<Settings>,
    prefetches: Arc<Semaphore>,
    for_topics: Worker,
    for_services: Worker,
}

impl DefinitionSearches {
    pub fn new(settings: Arc<Settings>) -> Self {
        Self {
            settings,
            prefetches: Arc::new(Semaphore::new(MAX_PREFETCHES)),
            for_topics: Worker::new(TimeBudget::new(MAX_DELAY, 20)),
            for_services: Worker::new(TimeBudget::new(MAX_DELAY, 10)),
        }
    }

    /// The handshake brings the definition anyway, so this is dropped when too many wait.
    pub fn prefetch(
        &self,
        topic: Name,
        type_name: String,
        publisher: Option<Pid>,
        tasks: &BackgroundTasks<Answer>,
    ) {
        let permit = self.prefetches.clone().try_acquire_owned();
        let settings = self.settings.clone();
        tasks.spawn(async move {
            let _permit = permit.ok()?;
            let find = move || msg_files::find(&type_name, &settings.msg_paths, publisher);
            let definition = Arc::new(blocking::search(find).await.ok()?);
            Some(Answer::Definition { topic, definition })
        });
    }

    /// Finds what a handshake's definition lacks.
    pub fn complete(
        &mut self,
        sketch: PartialDefinition,
        publisher: Option<Pid>,
    ) -> Option<Arc<Definition>> {
        let settings = self.settings.clone();
        let fill_in = move || msg_files::fill_in(&sketch, &settings.msg_paths, publisher);
        self.for_topics.run_now(fill_in)?.map(Arc::new)
    }

    pub fn find_service(
        &mut self,
        signature: &Arc<Signature>,
        search: FileSearch,
        tasks: &BackgroundTasks<Answer>,
    ) -> Searched {
        let (settings, wanted) = (self.settings.clone(), signature.clone());
        let find = move || {
            let Signature { type_name, md5, .. } = &*wanted;
            msg_files::find_service(type_name, md5, &settings.msg_paths, search.server)
        };
        match self.for_services.run(find) {
            Outcome::Done(found) => Searched::Done(found),
            Outcome::NotStarted => {
                Searched::Done(Err("earlier searches for .srv files hang".into()))
            }
            Outcome::Later(result) => {
                let signature = signature.clone();
                tasks.spawn(async move {
                    let found = blocking::finish_search(async { result.await.ok() }).await;
                    Some(Answer::Service(ServiceAnswer::FoundLate(signature, found)))
                });
                Searched::Ongoing
            }
        }
    }
}
