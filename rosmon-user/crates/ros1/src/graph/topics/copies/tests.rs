use super::*;

const PLAIN: Start = Start::Handshake {
    is_latching: Some(false),
};

fn id(slot: usize) -> LinkId {
    LinkId { slot, serial: 0 }
}

/// A feed whose messages are single bytes.
#[derive(Default)]
struct Feed {
    copies: Copies<u8>,
    now: Time,
    backlogged: Option<LinkId>,
    sent: Vec<(u8, Placement)>,
}

impl Feed {
    fn of(starts: &[Start]) -> Self {
        let mut feed = Self::default();
        starts.iter().for_each(|start| feed.add(*start));
        feed
    }

    fn add(&mut self, start: Start) {
        let link = id(self.copies.links().count());
        self.copies.add_link(link, start, self.now);
    }

    fn show(&mut self, link: usize, values: &[u8]) {
        self.show_as(link, values, true);
    }

    fn show_as(&mut self, link: usize, values: &[u8], is_prompt: bool) {
        if !is_prompt {
            self.backlogged = Some(id(link));
        }
        for &value in values {
            let seen = SeenMessage {
                fingerprint: Fingerprint::of(1, &[value]),
                time: self.now,
                is_prompt,
                bytes: 1,
            };
            let placement = self.copies.take(id(link), seen, || value);
            self.collect(placement.map(|placement| (placement, value)));
        }
    }

    fn wait(&mut self, span: Duration) {
        self.now = self.now + span;
        for link in self.copies.links().collect::<Vec<_>>() {
            let idle_since = (self.backlogged != Some(link)).then(Time::default);
            self.copies.note_activity(link, idle_since, self.now);
        }
        self.copies.end_holds(self.now, self.now);
        self.collect(None);
    }

    fn collect(&mut self, last: Option<(Placement, u8)>) {
        let all = std::iter::from_fn(|| self.copies.next_released()).chain(last);
        let new = all.filter(|(placement, _)| placement.is_new());
        self.sent
            .extend(new.map(|(placement, value)| (value, placement)));
    }

    fn values(&self) -> Vec<u8> {
        self.sent.iter().map(|(value, _)| *value).collect()
    }
}

fn interleave(feed: &mut Feed, mut queues: [&[u8]; 3], random: &mut fastrand::Rng) {
    while queues.iter().any(|queue| !queue.is_empty()) {
        let link = random.usize(..3);
        let shown = queues[link].split_off_first();
        feed.show(link, shown.copied().as_slice());
    }
}

#[test]
fn repeated_messages_count_once_and_in_order_however_links_interleave() {
    for seed in 0..300 {
        let mut random = fastrand::Rng::with_seed(seed);
        let published: Vec<u8> = (0..60).map(|_| random.u8(..3)).collect();
        let mut feed = Feed::of(&[PLAIN; 3]);
        interleave(&mut feed, [&published; 3], &mut random);
        assert_eq!(feed.values(), published, "seed {seed}");
    }
}

#[test]
fn links_that_are_joined_at_different_messages_give_one_unbroken_run() {
    let published: Vec<u8> = (0..60).collect();
    for seed in 0..300 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut feed = Feed::of(&[Start::MidStream; 3]);
        let queues = [(); 3].map(|()| &published[random.usize(..20)..]);
        interleave(&mut feed, queues, &mut random);
        assert!(feed.sent.len() > 40, "seed {seed}");
        assert!(published.ends_with(&feed.values()), "seed {seed}");
        assert!(feed.sent.iter().all(|(_, it)| *it == Placement::Next));
    }
}

#[test]
fn a_latched_replay_is_not_new_but_the_same_value_published_again_is() {
    for is_latching in [Some(true), None] {
        let mut feed = Feed::of(&[Start::Handshake { is_latching }]);
        feed.show(0, &[1]);
        feed.add(Start::Handshake { is_latching });
        feed.show(1, &[1, 1]);
        feed.show(0, &[1]);
        assert_eq!(feed.values(), [1, 1]);
    }
}

#[test]
fn a_payload_for_one_subscriber_alone_is_new() {
    let mut feed = Feed::of(&[PLAIN; 2]);
    feed.show(0, &[1]);
    feed.show(1, &[2]);
    feed.wait(LONGEST_HOLD);
    assert_eq!(
        feed.sent,
        [(1, Placement::Next), (2, Placement::OutOfOrder)]
    );
}

#[test]
fn a_message_that_the_leading_link_dropped_is_new_but_out_of_order() {
    let mut feed = Feed::of(&[PLAIN; 3]);
    feed.show(0, &[1, 3]);
    feed.show(1, &[1, 2, 3]);
    feed.show(2, &[1, 2, 3]);
    assert_eq!(feed.values(), [1, 3, 2]);
    assert_eq!(feed.sent[2].1, Placement::OutOfOrder);
}

#[test]
fn a_backlog_from_before_the_attach_is_passed_over_however_long_it_is() {
    let mut feed = Feed::of(&[Start::MidStream; 2]);
    for second in 0..10 {
        feed.show(0, &[100 + second]);
        feed.show_as(1, &[second], false);
        feed.wait(Duration::from_secs(1));
        assert!(!feed.copies.is_stuck(feed.now));
    }
    assert_eq!(feed.values(), (100..110).collect::<Vec<_>>());
}

#[test]
fn a_prompt_link_takes_the_lead_from_one_with_a_long_backlog() {
    let mut feed = Feed::of(&[Start::MidStream; 2]);
    for second in 0..4 {
        feed.show_as(1, &[second], false);
        feed.show(0, &[100 + second]);
        feed.wait(Duration::from_secs(1));
    }
    assert_eq!(feed.values(), [0, 100, 101, 102, 103]);
    let placements = [1, 2, 3].map(|it| feed.sent[it].1);
    assert_eq!(
        placements,
        [
            Placement::OutOfOrder,
            Placement::AfterBreak,
            Placement::Next
        ]
    );
}
