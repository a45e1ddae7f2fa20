//! A pcap or pcapng file, through reassembly and every protocol to the graph's events.

use rosmon_monitor::Consumer;
use rosmon_ros1_source::captured::{Capture, Options};

use crate::probe::Probe;

pub fn run(input: &[u8]) {
    play(input, &mut Probe::new(input.len().is_multiple_of(2)));
}

pub(crate) fn play(input: &[u8], probe: &mut Probe) {
    let options = Options {
        msg_paths: &[],
        notify: |_| {},
    };
    let mut capture = Capture::new(probe.demand().clone(), options, probe);
    let damage = capture.read(input, || true).err();
    capture.finish(damage.map(|it| it.to_string()));
}
