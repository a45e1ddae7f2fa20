//! What the graph asks about services, and the answers that it gets back.

use std::sync::Arc;

use rosmon_event::Pid;
use rosmon_event::{Name, NameSet};
use rosmon_msg::ServiceType;
use rosmon_net::Flow;

use super::surveys::Contact;
use crate::api::Endpoint;

pub enum ServiceRequest {
    /// The only services whose connections the filter need take up. `None` is all.
    WantOnly(Option<Vec<Name>>),
    /// A handshake is over. To be answered before the next packet.
    Start {
        flow: Flow,
        signature: Arc<Signature>,
        search: Option<FileSearch>,
    },
    /// Whether a server's API is on this host. To be answered before the next packet.
    Locate {
        service: Name,
        api: String,
    },
    Survey(ServicePlan),
}

pub enum ServiceAnswer {
    Started {
        flow: Flow,
        signature: Arc<Signature>,
        searched: Option<Searched>,
    },
    /// The end of a search that was `Ongoing`.
    FoundLate(Arc<Signature>, Found),
    Located {
        service: Name,
        is_here: bool,
    },
    /// On an error, why the connections can't be told.
    Surveyed(Result<Vec<Unexplained>, String>),
}

/// What a handshake says of the server.
#[derive(Debug, PartialEq, Eq)]
pub struct Signature {
    pub service: Name,
    pub server: Name,
    pub type_name: String,
    pub md5: String,
}

/// For a .srv file. If it is found before the next packet, the first call is read by it.
pub struct FileSearch {
    pub server: Option<Pid>,
}

/// On an error, why there is no definition.
pub type Found = Result<ServiceType, String>;

pub enum Searched {
    Done(Found),
    Ongoing,
}

/// Which servers to look over for connections whose handshakes were not seen.
pub struct ServicePlan {
    pub master: Endpoint,
    pub services: Vec<(Name, Contact)>,
    /// From the client to the server.
    pub known: NameSet<Flow>,
}

/// Connections to one server's port that are none of its topics' links.
pub struct Unexplained {
    pub server: Name,
    pub services: Vec<Name>,
    /// From the client to the server.
    pub flows: Vec<Flow>,
}
