//! The wire, the filter and the answers around the ROS 1 graph.

use std::iter::Peekable;
use std::slice;

use rosmon_event::{Demand, Name, Observer, Time};
use rosmon_net::Segment;
use rosmon_protocol::Decoder;
use rosmon_ros1::graph::{Answer, Graph, Request};

use crate::answers::Answers;
use crate::case::{Case, Micros};
use crate::filter::Filter;
use crate::run::{Delivery, Host};
use crate::wire::Packet;
use crate::world::{NEVER, World};

pub struct Ros1Host<'a> {
    case: &'a Case,
    filter: Filter,
    answers: Answers<'a>,
    wire: Peekable<slice::Iter<'a, Packet>>,
}

impl<'a> Host<'a> for Ros1Host<'a> {
    type Graph = Graph<'a>;
    type Request = Request;
    type Answer = Answer;
    type Packet = Segment<'a>;

    fn new(case: &'a Case, world: &'a World) -> Self {
        let unseen = (world.packets).partition_point(|packet| packet.time < case.attach);
        Self {
            case,
            filter: Filter::default(),
            answers: Answers::new(case, world),
            wire: world.packets[unseen..].iter().peekable(),
        }
    }

    fn graph(&self, demand: Demand, start: Time, observer: &'a mut dyn Observer) -> Graph<'a> {
        Graph::new(demand, Name::new("rosmon"), start, observer)
    }

    fn first_answer(&mut self) -> (Micros, Answer) {
        let Case {
            attach, latency, ..
        } = self.case;
        (
            attach + latency,
            self.answers.snapshot(attach + latency / 2),
        )
    }

    fn next_packet_at(&mut self) -> Micros {
        self.wire.peek().map_or(NEVER, |it| it.time)
    }

    fn capture(&mut self) -> Option<Segment<'a>> {
        self.filter.pass(self.wire.next()?.segment())
    }

    fn give(&mut self, graph: &mut Graph<'a>, time: Time, segment: Segment<'a>) {
        graph.segment(time, &segment, || self.filter.withheld(&segment));
    }

    fn answer(&mut self, request: Request, now: Micros) -> Option<Delivery<Answer>> {
        self.filter.obey(&request);
        self.answers.answer(request, now)
    }
}
