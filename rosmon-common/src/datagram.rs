//! Recognising a UDPROS link's offer and its datagrams.

use crate::cursor::Payload;

/// A connection id, an opcode, a message id and a block number.
pub const HEADER: u32 = 8;

/// Where a link's datagrams go. UDPROS runs over IPv4 only.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Inbox {
    /// In network order. Zero until a first datagram shows it: a subscriber gives only a host name.
    pub address: u32,
    pub port: u32,
}

/// Whether a UDP payload of `length` bytes is the first block of a message. `counts` is its second
/// word and `message_length` its third, and the three must agree on the number of blocks.
#[inline(always)]
pub fn starts_message(length: u32, counts: u32, message_length: u32) -> bool {
    let (opcode, blocks) = (counts & 0xff, u64::from(counts >> 16));
    let room = u64::from(length.saturating_sub(HEADER));
    let total = u64::from(message_length) + 4;
    let fits = match blocks {
        0 => false,
        1 => total == room,
        _ => total > room * (blocks - 1) && total <= room * blocks,
    };
    opcode == 0 && room >= 4 && fits
}

/// The port in a segment that ends roscpp's `requestTopic` with an offer of UDPROS.
///
/// A latched message follows the call within microseconds, which is far too soon for
/// userspace to name the port. The call ends in fixed text, so it is read backwards.
#[inline(always)]
pub fn offered_port(payload: &impl Payload) -> Option<u16> {
    const END: &str = "</i4></value></data></array></value>\
                       </data></array></value></param></params></methodCall>\r\n";
    const FALLBACK: &str = "<value><array><data><value>TCPROS</value></data></array></value>";
    const BETWEEN_NUMBERS: &str = "</i4></value><value><i4>";
    const AFTER_HOST: &str = "</value><value><i4>";
    let is_at = |at: u32, text: &[u8; 4]| payload.u32_at(at) == Some(u32::from_le_bytes(*text));
    let before = |at: u32, text: &str| at.checked_sub(text.len() as u32);

    let mut size_end = before(payload.length(), END)?;
    if !is_at(size_end, b"</i4") {
        size_end = before(size_end, FALLBACK).filter(|&at| is_at(at, b"</i4"))?;
    }
    let (size_start, _) = number_before(payload, size_end)?;
    let port_end = before(size_start, BETWEEN_NUMBERS).filter(|&at| is_at(at, b"</i4"))?;
    let (port_start, port) = number_before(payload, port_end)?;
    // A host name is bare text, where a list of numbers would have another tag.
    let host_end = before(port_start, AFTER_HOST).filter(|&at| is_at(at, b"</va"))?;
    let follows_text = payload.u32_at(host_end.checked_sub(1)?)? as u8 != b'>';
    u16::try_from(port).ok().filter(|_| follows_text)
}

/// Where a number of up to five digits starts, and its value.
#[inline(always)]
fn number_before(payload: &impl Payload, end: u32) -> Option<(u32, u32)> {
    let (mut start, mut value) = (end, 0);
    for weight in [1, 10, 100, 1_000, 10_000] {
        let digit = (payload.u32_at(start.checked_sub(1)?)? as u8).wrapping_sub(b'0');
        if digit > 9 {
            break;
        }
        (start, value) = (start - 1, value + weight * u32::from(digit));
    }
    Some((start, value))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn call(lists: &[&str]) -> String {
        let list = |items: &str| format!("<value><array><data>{items}</data></array></value>");
        let lists: String = lists.iter().map(|items| list(items)).collect();
        format!(
            "<params><param>{}</param></params></methodCall>\r\n",
            list(&lists)
        )
    }

    fn numbers(port: u32, size: u32) -> String {
        format!("<value><i4>{port}</i4></value><value><i4>{size}</i4></value>")
    }

    #[test]
    fn an_offers_port_is_found_with_or_without_a_fallback_to_tcp() {
        const TCP: &str = "<value>TCPROS</value>";
        for (port, size) in [(7, 9), (1024, 1500), (65_535, 65_000)] {
            let udp = format!("<value>robot</value>{}", numbers(port, size));
            for lists in [&[&*udp][..], &[&udp, TCP], &[TCP, &udp]] {
                assert_eq!(offered_port(&call(lists).as_bytes()), Some(port as u16));
            }
        }
        let no_port = format!("<value>robot</value>{}", numbers(65_536, 1500));
        for lists in [&[TCP][..], &[&no_port], &[&numbers(1, 2).repeat(2)], &[]] {
            assert_eq!(offered_port(&call(lists).as_bytes()), None, "{lists:?}");
        }
    }

    #[test]
    fn a_first_block_is_known_by_the_agreement_of_its_lengths() {
        let first_of = |blocks: u32| blocks << 16 | 1 << 8;
        assert!(starts_message(12, first_of(1), 0));
        assert!(starts_message(1500, first_of(2), 2980));
        assert!(starts_message(1500, first_of(3), 2981));
        assert!(!starts_message(1500, first_of(2), 2981));
        assert!(!starts_message(1500, first_of(2) | 1, 2980));
        assert!(!starts_message(13, first_of(1), 0));
        assert!(!starts_message(12, 0, 0));
    }
}
