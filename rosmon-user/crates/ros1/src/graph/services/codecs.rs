//! How each service's requests and responses are read.

use std::sync::Arc;

use rosmon_event::{Demand, EventKind, Name, NameMap, NameSet};
use rosmon_msg::Decoding;
use rosmon_msg::{Reader, ServiceType};

use crate::graph::emitter::Emitter;
use crate::graph::requests::{Found, Request, Searched, Signature};

/// Each table here only saves work, and is emptied when it grows past this.
const MAX_REMEMBERED: usize = 4096;
/// A folder may hang, and the search's thread with it.
const MAX_LATE_SEARCHES: usize = 4;

/// `None` for a kind of event that is not wanted.
pub struct Codec {
    pub request: Option<Decoding>,
    pub response: Option<Decoding>,
    /// `None` where no definition was sought.
    found: Option<Found>,
}

#[derive(Default)]
pub struct Codecs {
    by_service: NameMap<Name, (Arc<Signature>, Arc<Codec>)>,
    /// By name and MD5.
    types: NameMap<(String, String), ServiceType>,
    noticed: NameSet<String>,
    late_searches: usize,
}

impl Codecs {
    /// Its new server may have brought its files along.
    pub fn forget(&mut self, service: &Name) {
        self.by_service.remove(service);
    }

    pub fn forget_all(&mut self) {
        self.by_service.clear();
    }

    /// For an open connection, after a change of demand.
    pub fn recompile(
        &mut self,
        signature: &Arc<Signature>,
        earlier: &Codec,
        demand: &Demand,
        emitter: &mut Emitter<'_>,
    ) -> Arc<Codec> {
        let unsought = || {
            Err(
                "its connection is older than the rule that reads it (restart the client)"
                    .to_owned(),
            )
        };
        let codec = self.compile(
            signature,
            earlier.found.clone().unwrap_or_else(unsought),
            demand,
            emitter,
        );
        // The next connection may have its files searched.
        self.forget(&signature.service);
        codec
    }

    pub fn needs_search(&self, signature: &Signature, demand: &Demand) -> bool {
        self.cached(signature).is_none()
            && needs_definition(demand, &signature.service)
            && !self.types.contains_key(&type_key(signature))
            && self.late_searches < MAX_LATE_SEARCHES
    }

    pub fn take(
        &mut self,
        signature: &Arc<Signature>,
        searched: Option<Searched>,
        demand: &Demand,
        emitter: &mut Emitter<'_>,
    ) -> Arc<Codec> {
        let found = match searched {
            Some(Searched::Done(found)) => found,
            Some(Searched::Ongoing) => {
                self.late_searches += 1;
                Err("its .srv file is still being looked for".to_owned())
            }
            None if let Some(codec) = self.cached(signature) => return codec.clone(),
            None => (self.types.get(&type_key(signature)).cloned())
                .ok_or_else(|| format!("{MAX_LATE_SEARCHES} searches for .srv files hang")),
        };
        self.compile(signature, found, demand, emitter)
    }

    pub fn take_late(
        &mut self,
        signature: &Arc<Signature>,
        found: Found,
        demand: &Demand,
        emitter: &mut Emitter<'_>,
    ) -> Arc<Codec> {
        self.late_searches = self.late_searches.saturating_sub(1);
        self.compile(signature, found, demand, emitter)
    }

    fn cached(&self, signature: &Signature) -> Option<&Arc<Codec>> {
        let (known, codec) = self.by_service.get(&signature.service)?;
        (**known == *signature).then_some(codec)
    }

    fn compile(
        &mut self,
        signature: &Arc<Signature>,
        found: Found,
        demand: &Demand,
        emitter: &mut Emitter<'_>,
    ) -> Arc<Codec> {
        let service = &signature.service;
        let mut decoding = |kind| {
            let demand = demand.of(kind, service)?;
            Some(match &found {
                Ok(found) => {
                    let half = match kind {
                        EventKind::Call => &found.request,
                        _ => &found.response,
                    };
                    let reader = Reader::compile(half.clone(), &demand);
                    for problem in reader.problems() {
                        self.notice_once(format!("{service}: {problem}"), emitter);
                    }
                    Decoding::Reader(reader)
                }
                Err(cause) => {
                    let reason = format!("no definition for {service}: {cause}");
                    if demand.needs_definition() {
                        self.notice_once(reason.clone(), emitter);
                    }
                    Decoding::Undefined(reason)
                }
            })
        };
        let codec = Arc::new(Codec {
            request: decoding(EventKind::Call),
            response: decoding(EventKind::Reply),
            found: Some(found.clone()).filter(|it| it.is_ok() || needs_definition(demand, service)),
        });
        if self.by_service.len().max(self.types.len()) >= MAX_REMEMBERED {
            self.by_service.clear();
            self.types.clear();
        }
        // With no MD5 to check them by, one server's files say nothing of another's.
        if let Some(found) = found.ok().filter(|found| found.md5 == signature.md5) {
            self.types.insert(type_key(signature), found);
        }
        (self.by_service).insert(service.clone(), (signature.clone(), codec.clone()));
        codec
    }

    fn notice_once(&mut self, text: String, emitter: &mut Emitter<'_>) {
        if self.noticed.len() < MAX_REMEMBERED && self.noticed.insert(text.clone()) {
            emitter.request(Request::Notice(text));
        }
    }
}

fn type_key(signature: &Signature) -> (String, String) {
    (signature.type_name.clone(), signature.md5.clone())
}

fn needs_definition(demand: &Demand, service: &Name) -> bool {
    let needs = |kind| {
        demand
            .of(kind, service)
            .is_some_and(|it| it.needs_definition())
    };
    needs(EventKind::Call) || needs(EventKind::Reply)
}
