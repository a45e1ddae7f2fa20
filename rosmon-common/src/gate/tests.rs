use super::*;
use crate::opening::tests::header;

/// Close to where sequence numbers wrap.
const FIRST: u32 = u32::MAX - 20;
const ANSWER: [&str; 3] = [
    "callerid=/stranger",
    "md5sum=abc",
    "type=geometry_msgs/Twist",
];

struct Connection([Option<Half>; 2]);

fn judged(field: &Field) -> u32 {
    match field.split() {
        Some((b"topic", b"/cmd_vel")) => JUDGES_SERVER,
        Some((b"topic", b"/camera") | (b"service", b"/arm")) => JUDGES_CLIENT,
        _ => 0,
    }
}

impl Connection {
    fn open() -> Self {
        Self([false, true].map(|is_server| {
            // SAFETY: it holds integers only.
            let mut half: Half = unsafe { core::mem::zeroed() };
            half.begin(FIRST, is_server);
            Some(half)
        }))
    }

    /// Says whether it passes.
    fn send(&mut self, is_server: bool, offset: usize, payload: &[u8]) -> bool {
        let (own, other) = (usize::from(is_server), self.0[usize::from(!is_server)]);
        let Some(half) = &mut self.0[own] else {
            return true;
        };
        let sent = Sent {
            sequence: FIRST.wrapping_add(offset as u32),
            acknowledged: other.map_or(0, |it| it.next),
            payload: &payload,
        };
        match half.take(other.as_ref(), &sent, true, judged) {
            Action::Drop | Action::Hold => return false,
            Action::Pass => {}
            Action::Forget => self.0[own] = None,
            Action::ForgetBoth => self.0 = [None, None],
        }
        true
    }

    /// How many bytes reach the other end.
    fn send_in_pieces(&mut self, is_server: bool, bytes: &[u8], size: usize) -> usize {
        let pieces = bytes.chunks(size).enumerate();
        pieces
            .filter(|(at, it)| self.send(is_server, at * size, it))
            .map(|(_, it)| it.len())
            .sum()
    }

    fn held(&self, is_server: bool) -> Option<&Half> {
        self.0[usize::from(is_server)]
            .as_ref()
            .filter(|it| it.stage == HELD)
    }
}

fn question(name: &str) -> Vec<u8> {
    let definition = format!("message_definition={}", "#".repeat(700));
    header(&["callerid=/base", &definition, "md5sum=*", name, "type=*"])
}

#[test]
fn a_publishers_header_never_passes_whole_however_it_is_cut() {
    let (asked, answer) = (question("topic=/cmd_vel"), header(&ANSWER));
    let stream = [&answer[..], &[48, 0, 0, 0], &[1; 48]].concat();
    for size in 1..=asked.len() {
        let mut link = Connection::open();
        assert_eq!(link.send_in_pieces(false, &asked, size), asked.len());
        assert!(link.send_in_pieces(true, &stream, size) < answer.len());
        assert_eq!(
            link.held(true).unwrap().node.split().unwrap().1,
            b"/stranger"
        );
    }
}

#[test]
fn nor_does_a_clients() {
    for name in ["topic=/camera", "service=/arm"] {
        let asked = question(name);
        for size in 1..=asked.len() {
            let mut link = Connection::open();
            assert!(link.send_in_pieces(false, &asked, size) < asked.len());
            let held = link.held(false).unwrap();
            assert_eq!(
                (held.is_odd, held.node.split().unwrap().1),
                (0, &b"/base"[..])
            );
        }
    }
}

#[test]
fn a_link_to_any_other_name_passes_and_is_forgotten() {
    for name in [
        "topic=/cmd_vel2",
        "topic=/cmd_ve",
        "service=/cmd_vel",
        "topic=/arm",
    ] {
        for size in [1, 7, 1448] {
            let (mut link, asked) = (Connection::open(), question(name));
            assert_eq!(link.send_in_pieces(false, &asked, size), asked.len());
            assert!(link.0.iter().all(Option::is_none));
        }
    }
}

#[test]
fn other_protocols_pass_whoever_speaks_first_and_in_any_order() {
    let framed = [&[200, 0, 0, 0, 196, 0, 0, 0][..], &[10; 196]].concat();
    for bytes in [
        &b"SSH-2.0-OpenSSH_9.2\r\n"[..],
        b"GET / HTTP/1.1\r\n\r\n",
        &[0; 99],
        &framed,
    ] {
        for is_server in [false, true] {
            for offsets in [[0, 1], [1, 0]] {
                let mut link = Connection::open();
                assert!(
                    offsets
                        .iter()
                        .all(|it| link.send(is_server, it * bytes.len(), bytes))
                );
                assert!(link.send(!is_server, 0, bytes));
            }
        }
    }
}

#[test]
fn a_publisher_gains_nothing_by_speaking_first_or_out_of_order() {
    let (mut link, answer) = (Connection::open(), header(&ANSWER));
    assert!(!link.send(true, 0, &answer));
    assert!(link.send(false, 0, &question("topic=/cmd_vel")));
    assert!(!link.send(true, 0, &answer) && link.held(true).is_some());

    let mut link = Connection::open();
    assert!(link.send(false, 0, &question("topic=/cmd_vel")));
    assert!(!link.send(true, 30, &answer[30..]));
    assert!(link.send(true, 0, &answer[..30]));
    assert!(!link.send(true, 30, &answer[30..]) && link.held(true).is_some());
}

#[test]
fn a_client_gains_nothing_by_a_header_that_only_a_library_would_read() {
    let padding = ["a=1"; 40];
    let mut overrun = header(&["callerid=/x", "md5sum=*", "service=/arm", "z=12345"]);
    let at = overrun.len() - 11;
    overrun[at] = 200;
    for asked in [
        question(" service=/arm"),
        question("service\u{a0}=/arm"),
        header(&[&padding[..], &["callerid=/x", "md5sum=*", "service=/arm"]].concat()),
        header(&["callerid=/x", "md5sum=*", "service=/arm", "service=/other"]),
        overrun,
    ] {
        let mut link = Connection::open();
        assert!(!link.send(false, 0, &asked), "{asked:?}");
    }
}
