//! Recognising a ROS connection by the first bytes that its client sends.

use core::hint::black_box;

use crate::cursor::Payload;

/// roscpp's own limit on a header field, and so more than any real header.
pub const MAX_HEADER: u32 = 1_000_000;
/// `md5sum=*` and `topic=/a`, each with its length.
pub(crate) const MIN_HEADER: u32 = 24;
const MAX_FIELDS: u32 = 12;

/// A topic's name, padded with zeros. The slash alone stands for every other topic.
#[repr(C, align(8))]
#[derive(Clone, Copy)]
pub struct TopicKey(pub [u8; Self::SIZE]);

impl TopicKey {
    pub const SIZE: usize = 128;
    pub const BLANK: Self = Self([0; Self::SIZE]);
    /// In place of a name's leading slash, it makes the key a service's. Alone, it stands for every other service.
    pub const SERVICE: u8 = b'@';

    /// `None` for a name that is too long to be a key.
    pub fn new(topic: &[u8]) -> Option<Self> {
        let mut key = Self::BLANK;
        key.0.get_mut(..topic.len())?.copy_from_slice(topic);
        Some(key)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Opening {
    /// An HTTP POST, as every XML-RPC call is.
    Call,
    /// A subscriber's TCPROS header, and where the topic's name lies in the segment. With a
    /// length of zero, a later segment must tell the rest, and may show it to be a service client's.
    Subscription {
        topic_at: u32,
        topic_length: u32,
    },
    /// A service client's TCPROS header, and where the service's name lies in the segment.
    Service {
        name_at: u32,
        name_length: u32,
    },
    Other,
}

impl Opening {
    pub const UNFINISHED_HEADER: Self = Self::Subscription {
        topic_at: 0,
        topic_length: 0,
    };
}

/// Where a header's fields lie. The filter keeps this in a map, whose contents no verifier
/// follows. In registers, their combinations soon pass its limit. On the stack, Linux 5.10
/// loses track of them, and deletes the code that follows a topic's field as unreachable.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct Fields {
    next: u32,
    md5: u32,
    service: u32,
    service_length: u32,
    topic: u32,
    topic_length: u32,
}

const ABSENT: u32 = 0;

#[inline(always)]
const fn word(text: &[u8; 4]) -> Option<u32> {
    Some(u32::from_le_bytes(*text))
}

/// Whether these four bytes start a key that some client library sends.
#[inline(always)]
pub(crate) fn is_usual_key(start: u32) -> bool {
    matches!(
        &start.to_le_bytes(),
        b"call" | b"md5s" | b"mess" | b"pers" | b"prob" | b"serv" | b"tcp_" | b"topi" | b"type"
    )
}

pub fn recognise(payload: &impl Payload) -> Opening {
    let mut fields = Fields::default();
    recognise_using(payload, || Some(&mut fields))
}

/// `blank` is called only for a payload that starts like a header.
#[inline(always)]
pub fn recognise_using<'a>(
    payload: &impl Payload,
    blank: impl FnOnce() -> Option<&'a mut Fields>,
) -> Opening {
    let Some(total) = payload.u32_at(0) else {
        return Opening::Other;
    };
    if Some(total) == word(b"POST") {
        return Opening::Call;
    }
    if !(MIN_HEADER..=MAX_HEADER).contains(&total) {
        return Opening::Other;
    }
    let (Some(first_length), Some(first_key)) = (payload.u32_at(4), payload.u32_at(8)) else {
        return Opening::Other;
    };
    if !(1..total).contains(&first_length) || !(first_key as u8).is_ascii_graphic() {
        return Opening::Other;
    }
    let Some(found) = blank() else {
        return Opening::Other;
    };
    found.next = 4;
    for _ in 0..MAX_FIELDS {
        let found = black_box(&mut *found);
        let at = found.next;
        if at >= total + 4 {
            break;
        }
        let (Some(length), Some(key)) = (payload.u32_at(at), payload.u32_at(at + 4)) else {
            break;
        };
        if length > total {
            return Opening::Other;
        }
        found.next = at + 4 + length;
        let is_named = |start, end_at, end| {
            Some(key) == word(start) && payload.u32_at(at + end_at) == word(end)
        };
        if is_named(b"md5s", 6, b"5sum") {
            found.md5 = at;
        } else if is_named(b"serv", 8, b"ice=") {
            (found.service, found.service_length) = (at, length);
        } else if is_named(b"topi", 6, b"pic=") {
            (found.topic, found.topic_length) = (at, length);
        }
    }
    let found = black_box(found);
    let (has_md5, has_service) = (found.md5 != ABSENT, found.service != ABSENT);
    let (topic_at, topic_length) = match found.topic {
        ABSENT => (0, 0),
        at if at + 4 + found.topic_length > payload.length() => (0, 0),
        at => (at + 10, found.topic_length.saturating_sub(6)),
    };
    let subscription = Opening::Subscription {
        topic_at,
        topic_length,
    };
    if found.next < total + 4 || total + 4 > payload.length() {
        // Libraries write their fields in any order, so the telling ones may be yet to come.
        let is_header = has_md5 || payload.u32_at(8).is_some_and(is_usual_key);
        return if is_header {
            subscription
        } else {
            Opening::Other
        };
    }
    // A service's client may send its request at once, but a subscriber has nothing more to say.
    let is_followed = total + 4 < payload.length();
    if has_md5 && has_service && topic_length == 0 && found.next == total + 4 {
        Opening::Service {
            name_at: found.service + 12,
            name_length: found.service_length.saturating_sub(8),
        }
    } else if has_md5 && !is_followed && topic_length > 0 {
        subscription
    } else {
        Opening::Other
    }
}

#[cfg(test)]
pub(crate) mod tests {
    use super::*;

    pub fn header(fields: &[&str]) -> Vec<u8> {
        let framed = |bytes: &[u8]| [&(bytes.len() as u32).to_le_bytes(), bytes].concat();
        framed(
            &fields
                .iter()
                .flat_map(|field| framed(field.as_bytes()))
                .collect::<Vec<_>>(),
        )
    }

    #[test]
    fn a_subscribers_header_gives_its_topic_in_any_order() {
        for fields in [
            ["callerid=/car", "md5sum=*", "topic=/cmd_vel"],
            ["topic=/cmd_vel", "callerid=/car", "md5sum=*"],
        ] {
            let bytes = header(&fields);
            let Opening::Subscription {
                topic_at,
                topic_length,
            } = recognise(&&bytes[..])
            else {
                panic!("{fields:?} was not recognised");
            };
            assert_eq!(
                &bytes[topic_at as usize..][..topic_length as usize],
                b"/cmd_vel"
            );
        }
    }

    #[test]
    fn a_header_longer_than_its_segment_is_claimed_without_a_topic() {
        let definition = format!("message_definition={}", "#".repeat(3000));
        for fields in [
            ["callerid=/car", "md5sum=*", &definition, "topic=/scan"],
            [&definition, "callerid=/car", "md5sum=*", "topic=/scan"],
            ["own=1", "md5sum=*", &definition, "service=/reset"],
        ] {
            let bytes = header(&fields);
            assert_eq!(recognise(&&bytes[..1448]), Opening::UNFINISHED_HEADER);
        }
    }

    #[test]
    fn a_service_clients_header_is_claimed_with_or_without_its_request() {
        let call = header(&["callerid=/car", "md5sum=*", "persistent=1", "service=/a"]);
        let probe = header(&["service=/reset", "probe=1", "md5sum=*", "callerid=/car"]);
        let hasty = [call.clone(), header(&["topic=/not_a_field"])].concat();
        for bytes in [call, probe, hasty] {
            let Opening::Service {
                name_at,
                name_length,
            } = recognise(&&bytes[..])
            else {
                panic!("{bytes:?} was not recognised");
            };
            assert!(
                [&b"/a"[..], b"/reset"]
                    .contains(&&bytes[name_at as usize..][..name_length as usize])
            );
        }
    }

    #[test]
    fn nothing_but_posts_and_headers_is_claimed() {
        assert_eq!(recognise(&&b"POST /RPC2 HTTP/1.1\r\n"[..]), Opening::Call);
        for bytes in [
            b"GET / HTTP/1.1\r\n".to_vec(),
            b"\x16\x03\x01".to_vec(),
            vec![0; 4096],
            header(&["a std_msgs/String looks like a header"]),
            header(&["callerid=/car", "md5sum=*", "services=/reset"]),
            header(&["callerid=/car", "service=/reset"]),
        ] {
            assert_eq!(recognise(&&bytes[..]), Opening::Other, "{bytes:?}");
        }
    }
}
