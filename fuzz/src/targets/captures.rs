//! A pcap or pcapng file, through reassembly and every protocol to the graph's events.

use rosmon_files::pcap::Capture;
use rosmon_monitor::Consumer;
use rosmon_protocol::Both;

use crate::probe::Probe;

pub fn run(input: &[u8]) {
    play(input, &mut Probe::new(input.len().is_multiple_of(2)));
}

pub(crate) fn play(input: &[u8], probe: &mut Probe) {
    let (msg_paths, notify): (_, fn(&str)) = (&[], |_| {});
    let responder = Both {
        first: rosmon_ros1_source::Captured { msg_paths, notify },
        second: rosmon_ros2_source::Captured {
            msg_paths,
            domain: None,
            notify,
        },
        notify,
    };
    let mut capture = Capture::new(responder, probe.demand().clone(), |_| {}, probe);
    let damage = capture.read(input, || true).err();
    capture.finish(damage.map(|it| it.to_string()));
}
