//! Asking a publisher whether it still has a UDPROS link, and how much it has sent there.

use std::time::Duration;

use rosmon_capture::BackgroundTasks;
use rosmon_ros1::api::{BusRow, Endpoint, Role, messages_sent};
use rosmon_ros1::graph::{Answer, LinkPoll, LinkStatus};
use rosmon_ros1::udpros::PROTOCOL;

use crate::rpc::{self, Budget};

/// A message is counted when it is queued, a moment before it is on the wire.
const IN_FLIGHT: Duration = Duration::from_millis(20);

pub fn start(poll: LinkPoll, tasks: &BackgroundTasks<Answer>) {
    tasks.spawn(async move {
        let status = ask(&poll).await.unwrap_or(LinkStatus::Unknown);
        Some(Answer::LinkStatus(poll.link, status))
    });
}

async fn ask(poll: &LinkPoll) -> Option<LinkStatus> {
    let (api, budget) = (Endpoint::parse(&poll.api)?, Budget::default());
    let rows = match rpc::bus_info(&api, &budget).await {
        Err(error) => return rpc::was_refused(&error).then_some(LinkStatus::PublisherGone),
        Ok(rows) => rows,
    };
    let rows = rows.as_array()?.iter().filter_map(BusRow::parse);
    let mut candidates = rows.filter(|row| {
        (row.role, &row.topic, &*row.transport) == (Role::Publisher, &poll.topic, PROTOCOL)
            && row.inbox.as_ref().is_none_or(|it| it.port == poll.port)
    });
    let Some(row) = candidates.next() else {
        return Some(LinkStatus::Dropped);
    };
    let mut sent = None;
    if let Some(id) = row.inbox.and(row.id).filter(|_| poll.wants_count) {
        let stats = rpc::bus_stats(&api, &budget).await.ok();
        sent = stats.and_then(|stats| messages_sent(&stats, id));
        tokio::time::sleep(IN_FLIGHT).await;
    }
    Some(LinkStatus::Open { sent })
}
