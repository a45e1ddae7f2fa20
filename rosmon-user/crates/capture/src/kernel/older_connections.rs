//! Who held each connection when the tracer started.

use foldhash::HashMap;
use rosmon_event::Pid;
use rosmon_net::Flow;

use crate::process_info::ProcessInfo;
use crate::processes::Sockets;

/// Each holder is described at the start, since it may have exited by the time its call is read.
#[derive(Default)]
pub struct OlderConnections(HashMap<Flow, (Vec<Pid>, ProcessInfo)>);

impl OlderConnections {
    pub fn read() -> Self {
        let held = Sockets::read().map(|sockets| sockets.all_connection_holders());
        let mut described = HashMap::<Vec<Pid>, ProcessInfo>::default();
        let entries = held.into_iter().flatten().map(|(flow, holders)| {
            let info = (described.entry(holders.clone()))
                .or_insert_with(|| ProcessInfo::of_holders(holders.iter().copied()));
            (flow, (holders, info.clone()))
        });
        Self(entries.collect())
    }

    pub fn holders(&self, flow: Flow) -> &[Pid] {
        self.0.get(&flow).map_or(&[], |(holders, _)| holders)
    }

    pub(crate) fn process(&self, flow: Flow) -> Option<&ProcessInfo> {
        self.0.get(&flow).map(|(_, info)| info)
    }
}
