//! What the master, the nodes and the kernel of the model tell rosmon when it asks.

use std::sync::Arc;

use rosmon_event::{Actor, Name, Process};
use rosmon_event::{Caller, Pid};
use rosmon_ros1::api::{Endpoint, Role};
use rosmon_ros1::graph::{
    Answer, Assurance, Life, ListedNode, MasterIdentity, MasterReport, MasterState, Owner, Request,
    Snapshot, Survey, SurveyPlan, SurveyedLink, SurveyedPublication, SurveyedTopic,
};

use crate::case::{Case, MS, Micros, TOPICS};
use crate::run::{Delivery, time};
use crate::wire;
use crate::world::{Link, MASTER_PORT, Node, World, topic_name};

/// The live source takes snapshots, and surveys, no more often than this.
const PACE: Micros = 500 * MS;
/// A survey counts a link with a longer pause as idle.
const LONGEST_PAUSE: Micros = 500 * MS;
const FIRST_MASTER_PID: u32 = 100;

pub struct Answers<'a> {
    case: &'a Case,
    world: &'a World,
    next_snapshot: Micros,
    next_survey: Micros,
}

pub fn actor(node: &Node) -> Arc<Actor> {
    Arc::new(Actor {
        peer: Some("127.0.0.1".to_owned()),
        process: Some(Process {
            pid: Some(node.pid),
            ..Process::default()
        }),
    })
}

pub fn topic_index(name: &Name) -> Option<usize> {
    TOPICS.iter().position(|it| *it == &name.as_str()[1..])
}

fn take_turn(next: &mut Micros, now: Micros) -> Micros {
    let turn = now.max(*next);
    *next = turn + PACE;
    turn
}

impl<'a> Answers<'a> {
    pub fn new(case: &'a Case, world: &'a World) -> Self {
        Self {
            case,
            world,
            next_snapshot: 0,
            next_survey: 0,
        }
    }

    pub fn answer(&mut self, request: Request, now: Micros) -> Option<Delivery<Answer>> {
        let (world, latency) = (self.world, self.case.latency);
        Some(match request {
            Request::Identify { flow, .. } => {
                let caller = Caller {
                    actor: actor(world.client_at(flow.source.port())?),
                    ..Caller::default()
                };
                Delivery::Now(Answer::Caller { flow, caller })
            }
            Request::Ownership { flow, api, .. } => {
                let caller = world.client_at(flow.source.port())?;
                let owner = match caller.api == api {
                    true => Owner::Genuine(Some(Pid(caller.pid))),
                    false => Owner::Forged,
                };
                Delivery::Now(Answer::Ownership { flow, api, owner })
            }
            Request::Liveness(api) => {
                let mut nodes = world.nodes.iter();
                let is_alive = nodes.any(|node| node.api == api && node.life.contains(&now));
                Delivery::At(now + latency, Answer::Liveness { api, is_alive })
            }
            Request::WatchProcess(pid) => {
                let end = match world.nodes.iter().find(|node| node.pid == pid.0) {
                    Some(node) => node.life.end,
                    None => *world.master_ends.get((pid.0 - FIRST_MASTER_PID) as usize)?,
                };
                Delivery::At(end.max(now), Answer::Exited(pid))
            }
            Request::Now => Delivery::Now(Answer::Now(time(now))),
            Request::Snapshot(_) => {
                let turn = take_turn(&mut self.next_snapshot, now);
                Delivery::At(turn + latency, self.snapshot(turn + latency / 2))
            }
            Request::Survey(plan) => {
                let asked = take_turn(&mut self.next_survey, now) + latency / 2;
                let (done, survey) = self.survey(&plan, asked);
                Delivery::At(done, Answer::Survey(survey))
            }
            _ => return None,
        })
    }

    pub fn snapshot(&self, time: Micros) -> Answer {
        let world = self.world;
        let listed = (world.registrations.iter()).filter(|it| it.listed.contains(&time));
        let list_node = |(index, node): (usize, &Node)| {
            let own = listed.clone().filter(|it| it.node == index);
            let own = own.map(|it| (it.role, Name::new(&topic_name(it.topic))));
            let is_dead = !node.life.contains(&time);
            Some(ListedNode {
                name: Name::new(&node.name),
                api: node.api.clone(),
                pid: (!is_dead).then_some(Pid(node.pid)),
                actor: actor(node),
                life: if is_dead { Life::Dead } else { Life::Alive },
                registrations: own.collect(),
            })
            .filter(|it| !it.registrations.is_empty())
        };
        let type_of = |topic: usize| {
            let type_name = wire::definition(&self.case.topics[topic]).type_name();
            (Name::new(&topic_name(topic)), type_name.to_owned())
        };
        let running = |master: usize| {
            let pid = FIRST_MASTER_PID + master as u32;
            let published = listed.clone().filter(|it| it.role == Role::Publisher);
            MasterState::Running(Snapshot {
                nodes: (world.nodes.iter().enumerate().filter_map(list_node)).collect(),
                topic_types: published.map(|it| type_of(it.topic)).collect(),
                identity: MasterIdentity {
                    pid: Some(pid.into()),
                    ..MasterIdentity::default()
                },
                pid: Some(Pid(pid)),
                simulates_time: self.case.simulates_time,
                ..Snapshot::default()
            })
        };
        Answer::Master(MasterReport {
            endpoint: Endpoint {
                host: "127.0.0.1".to_owned(),
                port: MASTER_PORT,
            },
            remote_addresses: Vec::new(),
            was_named: false,
            state: (world.master_at(time)).map_or(MasterState::Absent, running),
        })
    }

    /// The nodes list their links when `asked`. The rest is read when it is done, and it says when.
    fn survey(&self, plan: &SurveyPlan, asked: Micros) -> (Micros, Survey) {
        let world = self.world;
        let others: Vec<_> = (0..TOPICS.len())
            .map(|topic| Name::new(&topic_name(topic)))
            .filter(|name| plan.is_full && plan.wants(name))
            .filter(|name| plan.topics.iter().all(|it| it.topic != *name))
            .map(|name| SurveyedTopic::new(&name, &plan.demand))
            .collect();
        let mut inquiries = Vec::new();
        for surveyed in plan.topics.iter().chain(&others) {
            let topic = topic_index(&surveyed.topic).expect("one of the model's topics");
            for (index, node) in world.nodes.iter().enumerate() {
                let is_its = |link: &&Link| {
                    (link.publisher, link.subscription.topic) == (index, topic)
                        && link.open.contains(&asked)
                };
                let links: Vec<_> = world.links.iter().filter(is_its).collect();
                let is_listed = surveyed.publishers.iter().any(|it| it.api == node.api);
                if is_listed || (plan.is_full && !links.is_empty()) {
                    let unknown = links.iter().find(|it| !plan.known.contains(&it.flow));
                    let is_watched = |_: &&&Link| surveyed.needs_fields && !surveyed.has_gone_quiet;
                    let activity = unknown.filter(is_watched).map(|it| activity(it, asked));
                    inquiries.push(Inquiry {
                        surveyed,
                        topic,
                        publisher: index,
                        is_listed,
                        has_unknown_link: unknown.is_some(),
                        activity: activity.unwrap_or((asked, false)),
                        links,
                    });
                }
            }
        }
        let waits = inquiries.iter().map(|it| it.activity.0);
        let done = waits.fold(asked, Micros::max) + self.case.latency / 2;
        let publications = inquiries.iter().map(|it| self.publication(it, asked, done));
        let open = (world.links.iter()).filter(|link| link.open.contains(&done));
        let sockets = open.flat_map(|link| [link.flow, link.flow.reversed()]);
        let survey = Survey {
            publications: publications.collect(),
            unplaced: Vec::new(),
            sockets: Some(sockets.collect()),
        };
        (done, survey)
    }

    fn publication(
        &self,
        inquiry: &Inquiry<'_>,
        asked: Micros,
        done: Micros,
    ) -> SurveyedPublication {
        let (world, surveyed) = (self.world, inquiry.surveyed);
        let (topic, node) = (
            &self.case.topics[inquiry.topic],
            &world.nodes[inquiry.publisher],
        );
        let is_gone = !node.life.contains(&asked);
        let is_looked_for = surveyed.definition.is_some() && inquiry.has_unknown_link;
        let wants_value = is_looked_for && surveyed.needs_latched_value;
        let (_, is_busy) = inquiry.activity;
        let (is_awaited, is_probed) = (wants_value && is_busy, wants_value && !is_busy);
        let mut published = world.messages[inquiry.topic].iter();
        let latest =
            published.rfind(|it| it.publisher == inquiry.publisher && it.published <= done);
        let open = inquiry.links.iter().filter(|it| it.open.contains(&done));
        let links = open.map(|link| SurveyedLink {
            subscriber: Name::new(&world.nodes[link.subscription.node].name),
            flow: Ok(link.flow),
            holder: None,
            is_half_closed: false,
            is_unaccepted: false,
        });
        SurveyedPublication {
            node: Name::new(&node.name),
            topic: surveyed.topic.clone(),
            links: links.collect(),
            failure: is_gone.then(|| "connection refused".to_owned()),
            is_gone,
            definition: (is_looked_for.then(|| wire::definition(topic).clone()))
                .ok_or_else(|| "it was not looked for".to_owned()),
            latched: (latest.filter(|_| is_probed && topic.is_latched))
                .map(|it| wire::message(topic, 9999, it.n, it.x)),
            assurance: Assurance {
                is_md5_confirmed: is_looked_for,
                is_unlatched: is_probed && !topic.is_latched && !topic.omits_latching,
                is_value_awaited: is_awaited,
                ..Assurance::default()
            },
            is_unlisted: !inquiry.is_listed,
        }
    }
}

/// Of one publisher, about one topic.
struct Inquiry<'a> {
    surveyed: &'a SurveyedTopic,
    topic: usize,
    publisher: usize,
    is_listed: bool,
    links: Vec<&'a Link>,
    has_unknown_link: bool,
    activity: (Micros, bool),
}

/// When it is known whether the link is busy, and whether it is.
fn activity(link: &Link, asked: Micros) -> (Micros, bool) {
    let (earlier, later) = link
        .busy
        .split_at(link.busy.partition_point(|it| *it <= asked));
    let idle = earlier.last().unwrap_or(&link.open.start) + LONGEST_PAUSE;
    match later.first() {
        Some(&next) if next < idle => (next, true),
        _ => (idle.max(asked), false),
    }
}
