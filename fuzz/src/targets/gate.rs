//! A client's first bytes, cut anyhow, through the gate's reading of headers.

use rosmon_common::gate::{Action, Field, Half, JUDGES_CLIENT, Sent};
use rosmon_ros1::tcpros::HeaderReader;

pub const PROTECTED: &str = "/chatter";

fn judged(field: &Field) -> u32 {
    JUDGES_CLIENT * u32::from(field.split() == Some((b"topic", PROTECTED.as_bytes())))
}

/// How many of them pass.
fn passed(bytes: &[u8], dice: u8) -> usize {
    let (mut half, mut passed) = (<Half as bytemuck::Zeroable>::zeroed(), 0);
    half.begin(0, false);
    for payload in super::segments(bytes, dice) {
        let sent = Sent {
            sequence: passed as u32,
            acknowledged: 0,
            payload: &payload,
        };
        match half.take(None, &sent, true, judged) {
            Action::Pass => passed += payload.len(),
            Action::Drop | Action::Hold => return passed,
            Action::Forget | Action::ForgetBoth => return bytes.len(),
        }
    }
    passed
}

/// A header in which the decoder finds the protected name never passes whole.
pub fn run(input: &[u8]) {
    let Some((&dice, bytes)) = input.split_first() else {
        return;
    };
    let passed = passed(bytes, dice);
    if let Ok(Some(header)) = HeaderReader::default().push(&mut { bytes })
        && header.get("md5sum").is_some()
        && header.get("topic").is_some_and(|it| it == PROTECTED)
    {
        assert!(passed < header.as_sent().len());
    }
}
