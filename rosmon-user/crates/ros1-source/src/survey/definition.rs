//! What an older link's handshake would have told, learned in the least intrusive way that works.

use std::hash::Hash;
use std::sync::Arc;

use foldhash::HashMap;
use parking_lot::Mutex;
use rosmon_capture::blocking;
use rosmon_capture::processes::Sockets;
use rosmon_event::Name;
use rosmon_event::Pid;
use rosmon_files::msg_files;
use rosmon_msg::Definition;
use rosmon_net::Flow;
use rosmon_ros1::api::wire_name;
use rosmon_ros1::graph::{Assurance, Contact, DefinitionNeed, SurveyedTopic};
use rosmon_ros1::tcpros::Header;
use tokio::sync::OnceCell;
use tokio::task::spawn_blocking;

use super::probe::{Answer, Probe};
use super::{activity, program};
use crate::options::Settings;
use crate::rpc::Budget;

const PASSIVE: &str = "--passive forbids asking the publisher";

type Found = Result<Arc<Definition>, String>;

/// The searches of one survey, each of which serves all the topics that need it.
#[derive(Default)]
pub struct Searches {
    /// By type and publisher.
    msg_files: Once<(String, Option<Pid>), Found>,
    /// By process, type and MD5.
    programs: Once<(Pid, String, String), bool>,
}

type Once<K, V> = Mutex<HashMap<K, Arc<OnceCell<V>>>>;

async fn once<K: Eq + Hash, V: Clone>(
    table: &Once<K, V>,
    key: K,
    search: impl Future<Output = V>,
) -> V {
    let cell = table.lock().entry(key).or_default().clone();
    cell.get_or_init(|| search).await.clone()
}

pub struct DefinitionQuery {
    pub topic: Arc<SurveyedTopic>,
    pub publisher: Contact,
    /// No master knows the publisher, so only its header tells its name.
    pub needs_name: bool,
    pub link: Flow,
    /// A subscriber's process, on this host.
    pub subscriber: Option<Pid>,
    pub searches: Arc<Searches>,
    pub sockets: Option<Arc<Sockets>>,
    pub settings: Arc<Settings>,
    pub budget: Budget,
}

pub struct Learned {
    pub name: Option<Name>,
    pub definition: Found,
    pub latched: Option<Vec<u8>>,
    pub assurance: Assurance,
}

impl Learned {
    pub fn only(definition: Found) -> Self {
        Self {
            name: None,
            definition,
            latched: None,
            assurance: Assurance::default(),
        }
    }
}

impl DefinitionQuery {
    pub async fn run(&self, need: &DefinitionNeed) -> Learned {
        let topic = &self.topic;
        let confirmed = (topic.confirmed.get(&self.publisher.node))
            .filter(|_| !matches!(need, DefinitionNeed::Refuted));
        let mut learned = Learned::only(match confirmed {
            Some(confirmed) => Ok(confirmed.definition.clone()),
            None => self.known_or_found(need).await,
        });
        let wants_value = topic.needs_latched_value && confirmed.is_none_or(|it| it.may_latch);
        let wanted = match &learned.definition {
            _ if self.needs_name => "publisher's name",
            _ if !topic.needs_fields => return learned,
            Err(_) => "definition",
            Ok(definition) => {
                let is_busy = !topic.has_gone_quiet && activity::is_busy(self.link).await;
                learned.assurance.is_md5_confirmed =
                    confirmed.is_some() || self.confirm(definition, is_busy).await;
                learned.assurance.is_value_awaited = wants_value && is_busy;
                match (learned.assurance.is_md5_confirmed, wants_value && !is_busy) {
                    (_, true) => "latched value",
                    (false, _) => "MD5",
                    (true, false) => return learned,
                }
            }
        };
        let cause = match self.ask(wanted, wants_value).await {
            Ok(answer) => return self.take(answer, learned).await,
            Err(cause) => cause,
        };
        let (name, node) = (&topic.topic, &self.publisher.node);
        match (&mut learned.definition, learned.assurance.is_md5_confirmed) {
            (Err(why), _) => *why = format!("{why}, and {cause}"),
            (Ok(_), true) => {
                let doubt = format!("{name} from {node} may have a latched value, and {cause}");
                learned.assurance.doubt = Some(doubt);
            }
            (Ok(definition), false) => {
                let type_name = definition.type_name();
                let or_latched = match wanted {
                    "MD5" => "",
                    _ => ", or have a latched value",
                };
                learned.assurance.doubt = Some(format!(
                    "{name} from {node} may have another MD5 than the {type_name} \
                     by which it is read{or_latched}, and {cause}"
                ));
            }
        }
        learned
    }

    async fn known_or_found(&self, need: &DefinitionNeed) -> Found {
        match (need, self.topic.type_name.clone()) {
            (DefinitionNeed::Known(known), _) => Ok(known.clone()),
            (DefinitionNeed::Refuted, _) => {
                Err("the one at hand does not fit the messages".to_owned())
            }
            (DefinitionNeed::Unknown, None) => Err("the master does not know its type".to_owned()),
            (DefinitionNeed::Unknown, Some(type_name)) => {
                let (settings, pid) = (self.settings.clone(), self.publisher.pid);
                let key = (type_name.clone(), pid);
                let find =
                    move || msg_files::find(&type_name, &settings.msg_paths, pid).map(Arc::new);
                once(&self.searches.msg_files, key, blocking::search(find)).await
            }
        }
    }

    /// Whether the link has this definition's MD5, as far as that can be told without subscribing.
    async fn confirm(&self, definition: &Arc<Definition>, is_busy: bool) -> bool {
        for pid in [self.publisher.pid, self.subscriber].into_iter().flatten() {
            let key = (
                pid,
                definition.type_name().to_owned(),
                definition.md5().to_owned(),
            );
            let definition = definition.clone();
            let search = blocking::search(move || Ok(program::was_built_with(pid, &definition)));
            if once(&self.searches.programs, key, async {
                search.await == Ok(true)
            })
            .await
            {
                return true;
            }
        }
        let pid = self.publisher.pid;
        // roscpp would log an error, which a rule on /rosout could take for the robot's own.
        let is_python = spawn_blocking(move || pid.is_some_and(program::is_python));
        if self.settings.passive || !is_busy || !is_python.await.unwrap_or(false) {
            return false;
        }
        let (node, name) = (&self.publisher.node, &self.topic.topic);
        (self.settings.notify)(&format!(
            "asking {node} for the MD5 of {name} in a handshake that it will refuse, \
             and log as a warning (--passive forbids it)"
        ));
        self.probe().is_refused_with(definition.md5()).await
    }

    async fn ask(&self, wanted: &str, wants_value: bool) -> Result<Answer, String> {
        if self.settings.passive {
            return Err(PASSIVE.to_owned());
        }
        let (node, name) = (&self.publisher.node, &self.topic.topic);
        (self.settings.notify)(&format!(
            "asking {node} for the {wanted} of {name} in one brief handshake, \
             which counts as a subscriber for an instant (--passive forbids it)"
        ));
        let answer = self.probe().subscribe(wants_value).await;
        answer.map_err(|error| format!("asking {node} failed: {error:#}"))
    }

    async fn take(&self, Answer { header, latched }: Answer, earlier: Learned) -> Learned {
        let md5 = header.get("md5sum").unwrap_or_default();
        let same = earlier
            .definition
            .ok()
            .filter(|it| it.md5() == md5 || md5 == "*");
        let definition = self
            .definition_in(&header)
            .await
            .map(Arc::new)
            .or_else(|e| same.ok_or(e));
        let (name, node) = (&self.topic.topic, &self.publisher.node);
        let doubt =
            |error| format!("the latched value of {name} from {node} is unknown: {error:#}");
        Learned {
            name: header.get("callerid").as_deref().map(wire_name),
            assurance: Assurance {
                is_md5_confirmed: definition.is_ok(),
                is_unlatched: !header.may_latch(),
                is_value_awaited: false,
                doubt: latched.as_ref().err().map(doubt),
            },
            definition,
            latched: latched.ok().flatten(),
        }
    }

    /// The definition in the publisher's header, completed from the files if it must be.
    async fn definition_in(&self, header: &Header) -> Result<Definition, String> {
        let fault = match header.definition() {
            Ok(whole) => return Ok(whole),
            Err(fault) => fault,
        };
        let (sketch, settings, pid) = (header.sketch(), self.settings.clone(), self.publisher.pid);
        let fill_in = move || msg_files::fill_in(&sketch?, &settings.msg_paths, pid);
        blocking::search(|| fill_in().ok_or(fault)).await
    }

    fn probe(&self) -> Probe<'_> {
        Probe {
            link: self.link,
            publisher: &self.publisher,
            topic: &self.topic.topic,
            own_name: &self.settings.own_name,
            budget: &self.budget,
            sockets: self.sockets.as_ref(),
        }
    }
}
