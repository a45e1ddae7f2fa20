//! Calls to the master.

use rosmon_event::Name;

use super::{Role, bounded, resolve, wire_name};
use crate::xmlrpc::{Call, Reply, Value};

#[derive(Clone, Debug, PartialEq)]
pub struct MasterCall {
    pub node: Name,
    pub method: String,
    /// The topic, service, parameter or node that it names.
    pub target: Option<Name>,
    /// The node API that it names.
    pub uri: Option<String>,
    pub change: Change,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Change {
    Register {
        role: Role,
        key: Name,
        api: String,
        type_name: Option<String>,
    },
    Unregister {
        role: Role,
        key: Name,
    },
    /// `subscribeParam` registers no topic or service, but does take the name.
    TakeName {
        api: String,
    },
    UnsubscribeParam,
    /// The value of the target or, to delete it, `None`.
    Param(Option<Value>),
    Nothing,
}

impl MasterCall {
    /// `None` if it lacks what the master needs of it.
    pub fn parse(mut call: Call) -> Option<Self> {
        let value = call
            .params
            .drain(call.params.len().min(2)..)
            .collect::<Vec<_>>();
        let argument = |position: usize| call.params.iter().chain(&value).nth(position);
        let text = |position: usize| argument(position)?.as_str().map(bounded);
        let node = wire_name(text(0)?);
        let (target_at, uri_at) = match call.method.as_str() {
            "registerPublisher" | "registerSubscriber" | "registerService" => (Some(1), Some(3)),
            "unregisterPublisher" | "unregisterSubscriber" => (Some(1), Some(2)),
            "subscribeParam" | "unsubscribeParam" => (Some(2), Some(1)),
            "unregisterService" | "lookupService" | "lookupNode" | "getParam" | "setParam"
            | "deleteParam" | "hasParam" | "searchParam" => (Some(1), None),
            _ => (None, None),
        };
        let target = target_at.and_then(text).map(|name| resolve(name, &node));
        let uri = uri_at.and_then(text).map(str::to_owned);
        let register = |role| {
            Some(Change::Register {
                role,
                key: target.clone()?,
                api: uri.clone()?,
                type_name: text(2)
                    .filter(|_| role == Role::Publisher)
                    .map(str::to_owned),
            })
        };
        let unregister = |role| {
            Some(Change::Unregister {
                role,
                key: target.clone()?,
            })
        };
        let change = match call.method.as_str() {
            "registerPublisher" => register(Role::Publisher)?,
            "registerSubscriber" => register(Role::Subscriber)?,
            "registerService" => register(Role::Service)?,
            "unregisterPublisher" => unregister(Role::Publisher)?,
            "unregisterSubscriber" => unregister(Role::Subscriber)?,
            "unregisterService" => unregister(Role::Service)?,
            "subscribeParam" => Change::TakeName { api: uri.clone()? },
            "unsubscribeParam" => Change::UnsubscribeParam,
            "setParam" => Change::Param(Some(value.into_iter().next().unwrap_or(Value::Other))),
            "deleteParam" => Change::Param(None),
            _ => Change::Nothing,
        };
        let method = bounded(&call.method).to_owned();
        Some(Self {
            node,
            method,
            target,
            uri,
            change,
        })
    }

    /// An unregistration that removed nothing still succeeds, with a count of 0.
    pub fn took_effect(&self, reply: &Reply) -> bool {
        let is_void =
            matches!(self.change, Change::Unregister { .. }) && reply.value == Value::Int(0);
        reply.code == 1 && !is_void
    }

    /// The URI under which it takes its node's name.
    pub fn registered_api(&self) -> Option<&str> {
        match &self.change {
            Change::Register { api, .. } | Change::TakeName { api } => Some(api),
            _ => None,
        }
    }

    pub fn is_unregistration(&self) -> bool {
        matches!(
            self.change,
            Change::Unregister { .. } | Change::UnsubscribeParam
        )
    }

    /// Whether no node's API has such a method.
    pub fn is_only_for_masters(&self) -> bool {
        self.target.is_some()
            || matches!(
                self.method.as_str(),
                "getSystemState" | "getTopicTypes" | "getPublishedTopics" | "getParamNames"
            )
    }

    pub fn only_reads(&self) -> bool {
        self.change == Change::Nothing && self.method != "shutdown"
    }

    pub fn reads_param(&self) -> bool {
        self.method == "getParam"
    }
}
