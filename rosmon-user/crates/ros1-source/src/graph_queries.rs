//! Starts snapshots of the master and surveys of the nodes, at a pace that spares the robot.

use std::sync::Arc;
use std::time::Duration;

use rosmon_capture::BackgroundTasks;
use rosmon_capture::processes::{ListenerHolders, Sockets};
use rosmon_event::{Name, NameSet};
use rosmon_ros1::api::Endpoint;
use rosmon_ros1::graph::{Answer, MasterReport, SnapshotPlan, SurveyPlan};
use tokio::time::{Instant, sleep_until};

use crate::options::Settings;
use crate::{snapshot, survey};

/// Between two queries of a kind, however much goes wrong.
const MIN_INTERVAL: Duration = Duration::from_millis(500);

pub struct GraphQueries {
    settings: Arc<Settings>,
    named_master: Option<Endpoint>,
    /// The parameters that each snapshot reads.
    params: Arc<[Name]>,
    next_snapshot: Instant,
    next_survey: Instant,
}

/// Returns when this query may start, and moves `next` past that.
fn schedule(next: &mut Instant) -> Instant {
    let start = Instant::now().max(*next);
    *next = start + MIN_INTERVAL;
    start
}

impl GraphQueries {
    pub fn new(named_master: Option<Endpoint>, settings: Arc<Settings>) -> Self {
        Self {
            settings,
            named_master,
            params: Arc::default(),
            next_snapshot: Instant::now(),
            next_survey: Instant::now(),
        }
    }

    pub fn read_params(&mut self, names: Vec<Name>) {
        self.params = names.into();
    }

    /// Waits for the master's answers, since no packet can be read without them.
    pub fn first_snapshot(
        &self,
        sockets: &Sockets,
        holders: &ListenerHolders,
        tasks: &BackgroundTasks<Answer>,
    ) -> MasterReport {
        let (named, own_name) = (self.named_master.clone(), &self.settings.own_name);
        let was_named = named.is_some();
        let plan = SnapshotPlan {
            endpoint: named.unwrap_or_else(|| snapshot::locate_master(sockets, holders)),
            known_apis: NameSet::default(),
            was_forwarded: false,
        };
        let report = snapshot::take(plan, &self.params, was_named, own_name);
        tasks.runtime().block_on(report)
    }

    pub fn snapshot(&mut self, plan: SnapshotPlan, tasks: &BackgroundTasks<Answer>) {
        let (start, params) = (schedule(&mut self.next_snapshot), self.params.clone());
        let (was_named, own_name) = (self.named_master.is_some(), self.settings.own_name.clone());
        tasks.spawn(async move {
            sleep_until(start).await;
            let report = snapshot::take(plan, &params, was_named, &own_name).await;
            Some(Answer::Master(report))
        });
    }

    pub fn survey(&mut self, plan: SurveyPlan, tasks: &BackgroundTasks<Answer>) {
        let (start, settings) = (schedule(&mut self.next_survey), self.settings.clone());
        tasks.spawn(async move {
            sleep_until(start).await;
            Some(Answer::Survey(survey::run(plan, settings).await))
        });
    }
}
