//! Recognising a ROS connection by the first bytes that its client sends.

use crate::cursor::Payload;

/// roscpp's own limit on a header field, and so more than any real header.
pub const MAX_HEADER: u32 = 1_000_000;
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
    /// A subscriber's TCPROS header, and where the topic's name lies in the
    /// segment. Its length is zero when a later segment must hold the name.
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

#[inline(always)]
const fn word(text: &[u8; 4]) -> Option<u32> {
    Some(u32::from_le_bytes(*text))
}

#[inline(always)]
pub fn recognise(payload: &impl Payload) -> Opening {
    let Some(total) = payload.u32_at(0) else {
        return Opening::Other;
    };
    if Some(total) == word(b"POST") {
        return Opening::Call;
    }
    if total > MAX_HEADER {
        return Opening::Other;
    }
    let (mut at, mut topic_at, mut topic_length) = (4, 0, 0);
    let (mut has_md5, mut name_at, mut name_length) = (false, 0, 0);
    for _ in 0..MAX_FIELDS {
        if at >= total + 4 {
            break;
        }
        let (Some(length), Some(key)) = (payload.u32_at(at), payload.u32_at(at + 4)) else {
            break;
        };
        if length > total {
            return Opening::Other;
        }
        let key_end = payload.u32_at(at + 6);
        has_md5 |= Some(key) == word(b"md5s") && key_end == word(b"5sum");
        if Some(key) == word(b"serv") && payload.u32_at(at + 8) == word(b"ice=") {
            (name_at, name_length) = (at + 12, length.saturating_sub(8));
        }
        if Some(key) == word(b"topi") && key_end == word(b"pic=") {
            (topic_at, topic_length) = (at + 10, length.saturating_sub(6));
        }
        at += 4 + length;
    }
    let continues = total + 4 > payload.length();
    // A service's client may send its request at once, but a subscriber has nothing more to say.
    let is_followed = total + 4 < payload.length();
    if has_md5 && name_at > 0 && topic_length == 0 {
        Opening::Service {
            name_at,
            name_length,
        }
    } else if has_md5 && !is_followed && (topic_length > 0 || continues) {
        Opening::Subscription {
            topic_at,
            topic_length,
        }
    } else {
        Opening::Other
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn header(fields: &[&str]) -> Vec<u8> {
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
        let bytes = header(&["callerid=/car", "md5sum=*", &definition, "topic=/scan"]);
        let expected = Opening::Subscription {
            topic_at: 0,
            topic_length: 0,
        };
        assert_eq!(recognise(&&bytes[..1448]), expected);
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
