//! What the kernel filter reads of a payload. The same functions are compiled to eBPF.

use arbitrary::Result;
use rosmon_common::cursor::Cursor;
use rosmon_common::datagram::offered_port;
use rosmon_common::first_bytes::FirstBytes;
use rosmon_common::flow::Mode;
use rosmon_common::opening::{Opening, recognise};

use crate::targets::segments;

/// No name and no cut lies outside its segment.
pub fn decisions(dice: u8, stream: &[u8]) -> Result<()> {
    offered_port(&stream);
    if let Opening::Subscription {
        topic_at: at,
        topic_length: length @ 1..,
    }
    | Opening::Service {
        name_at: at,
        name_length: length @ 1..,
    } = recognise(&stream)
    {
        assert!(at as usize + length as usize <= stream.len());
    }
    let mut held = FirstBytes::of_payload(u32::MAX, &[]);
    for piece in stream.chunks(usize::from(dice % 13) + 1) {
        held = held.followed_by(&FirstBytes::of_payload(0, piece));
        assert!(stream.starts_with(&held.bytes().collect::<Vec<_>>()));
        if held.opening().is_some() {
            break;
        }
    }
    let mode = Mode::prefix(dice.into(), u32::from(dice % 2) * 20_000);
    let mut sequence = u32::MAX - u32::from(dice);
    let [mut of_handshake, mut of_prefixes] = [Cursor::at_handshake(sequence); 2];
    for segment in segments(stream, dice) {
        let mut kept = [0; 2];
        (kept[0], of_handshake) = of_handshake.keep_handshake(sequence, &segment);
        (kept[1], of_prefixes) = of_prefixes.keep_prefixes(&mode, sequence, &segment);
        assert!(kept.iter().all(|&it| it as usize <= segment.len()));
        sequence = sequence.wrapping_add(segment.len() as u32);
    }
    Ok(())
}
