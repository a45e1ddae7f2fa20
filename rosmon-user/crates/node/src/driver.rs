//! The node's thread: it joins each graph, sends what it is given, and says who would hear.

use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::{Arc, mpsc as std_mpsc};
use std::time::Duration;

use rosmon_event::{Content, Name, Usage};
use rosmon_spec::{Scalar, Target};
use tokio::sync::{mpsc, watch};
use tokio::time::{Instant, sleep_until, timeout};

use crate::outlet::Outlet;
use crate::voice::{Line, MAX_WAITING, Standing, Voice};
use crate::{Order, Report, Setting, ros1, ros2};

/// The longest that a new outlet waits for links, as to a subscriber that is listed but dead.
const LINKING_TIME: Duration = Duration::from_secs(2);
/// For the last messages and calls, and then for the goodbyes.
const ENDING_TIME: Duration = Duration::from_secs(1);

struct Open {
    outlet: Arc<Outlet>,
    /// Until then it holds what it is given, while links are still coming.
    linking_until: Option<Instant>,
    held: Vec<Content<Scalar>>,
    /// For a graph that is found later.
    latched: Option<Content<Scalar>>,
    is_reported: bool,
}

struct Driver {
    line: Line,
    ros1: Option<ros1::Node>,
    /// An error says why it could not join.
    ros2: Option<Result<ros2::Node, String>>,
    outlets: BTreeMap<Arc<Target>, Open>,
    has_settled: bool,
}

pub async fn run(
    node: Name,
    mut setting: watch::Receiver<Setting>,
    mut orders: mpsc::Receiver<Order>,
    reports: std_mpsc::Sender<Report>,
) {
    let changed = Rc::default();
    let mut driver = Driver {
        line: Line {
            node,
            reports,
            changed: Rc::clone(&changed),
        },
        ros1: None,
        ros2: None,
        outlets: BTreeMap::new(),
        has_settled: false,
    };
    setting.mark_changed();
    loop {
        let next = driver
            .outlets
            .values()
            .filter_map(|it| it.linking_until)
            .min();
        tokio::select! {
            // An outlet is named before anything is sent to it.
            biased;
            Ok(()) = setting.changed() => driver.follow(&setting.borrow_and_update().clone()),
            order = orders.recv() => match order {
                Some((target, content)) => driver.send(&target, content),
                None => break,
            },
            () = changed.notified() => {}
            () = sleep_until(next.unwrap_or_else(Instant::now)), if next.is_some() => {}
        }
        driver.review();
    }
    let drained = async {
        while driver.outlets.values().any(|it| !it.held.is_empty())
            || !driver.voices().all(|it| it.is_idle())
        {
            changed.notified().await;
            driver.review();
        }
    };
    let _ = timeout(ENDING_TIME, drained).await;
    for (target, open) in &driver.outlets {
        open.held.iter().for_each(|_| {
            driver
                .line
                .fail(target, "rosmon ended before its links stood")
        });
    }
    if let Some(node) = driver.ros1 {
        let _ = timeout(ENDING_TIME, node.leave()).await;
    }
}

fn open(voice: &mut dyn Voice, outlet: &Outlet) {
    if let Ok(its_type) = voice.type_of(outlet) {
        voice.open(&outlet.target, its_type);
    }
}

fn send(voice: &mut dyn Voice, outlet: &Outlet, content: &Content<Scalar>) -> Result<(), String> {
    if let Ok(its_type) = voice.type_of(outlet) {
        let message = its_type.message.write(&content.map(Scalar::as_value))?;
        voice.send(&outlet.target, message);
    }
    Ok(())
}

fn standing(voice: &dyn Voice, outlet: &Outlet) -> Standing {
    match voice.type_of(outlet) {
        Ok(_) => voice.standing(&outlet.target),
        Err(why) => Standing::failed(why.clone()),
    }
}

fn introduce(voice: &mut dyn Voice, outlets: &BTreeMap<Arc<Target>, Open>) {
    for Open {
        outlet, latched, ..
    } in outlets.values()
    {
        open(voice, outlet);
        latched.iter().for_each(|it| _ = send(voice, outlet, it));
    }
}

impl Driver {
    fn voices(&mut self) -> impl Iterator<Item = &mut dyn Voice> {
        let ros1 = self.ros1.iter_mut().map(|it| it as &mut dyn Voice);
        ros1.chain(
            self.ros2
                .iter_mut()
                .flatten()
                .map(|it| it as &mut dyn Voice),
        )
    }

    fn follow(&mut self, setting: &Setting) {
        if let Some(master) = &setting.master {
            let node = self.ros1.get_or_insert_with(|| {
                let mut node =
                    ros1::Node::start(self.line.clone(), master.clone(), setting.host.clone());
                introduce(&mut node, &self.outlets);
                node
            });
            node.set_master(master);
        }
        if let Some((domain, peers)) = &setting.domain {
            let node = self.ros2.get_or_insert_with(|| {
                let mut node = ros2::Node::start(self.line.clone(), *domain, peers.is_none())
                    .map_err(|error| format!("rosmon can't join ROS 2: {error:#}"))?;
                introduce(&mut node, &self.outlets);
                Ok(node)
            });
            node.iter()
                .zip(peers)
                .for_each(|(node, peers)| node.set_peers(peers));
        }
        let is_named = |target: &Arc<Target>| setting.outlets.iter().any(|it| it.target == *target);
        for (target, _) in
            Vec::from_iter(self.outlets.extract_if(.., |target, _| !is_named(target)))
        {
            self.voices().for_each(|it| it.close(&target));
        }
        for outlet in &setting.outlets {
            if !self.outlets.contains_key(&outlet.target) {
                self.voices().for_each(|it| open(it, outlet));
                let open = Open {
                    outlet: Arc::clone(outlet),
                    linking_until: Some(Instant::now() + LINKING_TIME),
                    held: Vec::new(),
                    latched: None,
                    is_reported: false,
                };
                self.outlets.insert(Arc::clone(&outlet.target), open);
            }
        }
    }

    /// In all graphs together.
    fn standing(&mut self, outlet: &Outlet) -> Standing {
        let each = Vec::from_iter(self.voices().map(|it| standing(it, outlet)));
        let unjoined = self.ros2.as_ref().and_then(|it| it.as_ref().err().cloned());
        let absent = each
            .is_empty()
            .then(|| "no ROS graph has been found".to_owned());
        Standing {
            is_linked: each.iter().any(|it| it.is_linked),
            is_linking: each.iter().any(|it| it.is_linking),
            cause: each
                .into_iter()
                .find_map(|it| it.cause)
                .or(unjoined)
                .or(absent),
        }
    }

    fn send(&mut self, target: &Arc<Target>, content: Content<Scalar>) {
        let Some(open) = self.outlets.get_mut(target) else {
            return self
                .line
                .fail(target, "a reload has given its name another type");
        };
        if open.linking_until.is_some() && !open.outlet.is_optional && open.held.len() < MAX_WAITING
        {
            return open.held.push(content);
        }
        let outlet = Arc::clone(&open.outlet);
        open.latched = target.is_latched.then(|| content.clone());
        let all = self.standing(&outlet);
        // In ROS 1 a call looks for its server once more.
        let may_find = target.usage == Usage::Call && self.ros1.is_some() && outlet.ros1.is_ok();
        let is_wanted = |voice: &&mut dyn Voice| {
            target.usage == Usage::Publish || standing(*voice, &outlet).is_linked
        };
        let sent = match self.ros1.as_mut().filter(|_| may_find && !all.is_linked) {
            Some(node) => send(node, &outlet, &content),
            None => {
                (self.voices().filter(is_wanted)).try_for_each(|it| send(it, &outlet, &content))
            }
        };
        match sent {
            Err(why) => self.line.fail(target, why),
            Ok(()) if all.is_linked || may_find || target.is_latched || outlet.is_optional => {}
            Ok(()) => self.line.fail(target, describe(target, all)),
        }
    }

    fn review(&mut self) {
        for outlet in Vec::from_iter(self.outlets.values().map(|it| Arc::clone(&it.outlet))) {
            let (standing, target) = (self.standing(&outlet), &outlet.target);
            let Some(open) = self.outlets.get_mut(target) else {
                continue;
            };
            open.linking_until
                .take_if(|until| !standing.is_linking || *until <= Instant::now());
            if open.linking_until.is_some() {
                continue;
            }
            let is_unheard = !standing.is_linked && !outlet.is_optional;
            if std::mem::replace(&mut open.is_reported, is_unheard) != is_unheard {
                let fault = is_unheard.then(|| describe(target, standing));
                self.line
                    .report(Report::Standing(Arc::clone(target), fault));
            }
            std::mem::take(&mut open.held)
                .into_iter()
                .for_each(|it| self.send(target, it));
        }
        if !self.has_settled && self.outlets.values().all(|it| it.linking_until.is_none()) {
            self.has_settled = true;
            self.line.report(Report::Settled);
        }
    }
}

fn describe(target: &Target, standing: Standing) -> String {
    let nobody = match target.usage {
        Usage::Call => "it has no server",
        _ => "it has no subscriber",
    };
    standing.cause.unwrap_or_else(|| nobody.to_owned())
}
