//! The `Gate:` section: who may publish, subscribe to or call a protected name.

use std::collections::BTreeSet;
use std::net::IpAddr;

use rosmon_event::{Glob, Name, NameKind, Subject, Usage};

use super::cursor::{Cursor, Parsed};
use super::lexer::{Kind, Token, join};
use super::outgoing::plain_name;
use super::outline::Entry;
use super::parser::Names;
use super::resolve::Resolver;
use super::{Need, Scalar, Scenario, SpecError};

/// The property that reports refusals.
pub const GATE_GUARD: &str = "gate";
/// With its key, it must fit the kernel's table.
pub const MAX_PROTECTED_BYTES: usize = 119;
const MAX_PERMITS: usize = 1000;
const FORM: &str = "list who may, as in `publish: node \"/planner\" program \"/opt/robot/planner\", address \"10.0.0.7\"`, or write `none`";
const CRITERIA: [&str; 4] = ["node", "program", "user", "address"];

/// Nobody else may use the name so.
#[derive(Clone, Debug, PartialEq)]
pub struct Protection {
    pub usage: Usage,
    pub name: Name,
    pub permits: Vec<Permit>,
}

/// Whoever meets all that it has.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Permit {
    pub node: Option<Glob>,
    /// For the whole path of an executable or a script.
    pub program: Option<Glob>,
    pub user: Option<String>,
    /// With the length of its prefix, in bits.
    pub network: Option<(IpAddr, u32)>,
}

fn subject_of(entry: &Entry<'_>) -> Option<Subject> {
    let is_it =
        |it: &Subject| entry.label.to_ascii_lowercase().trim_end_matches('s') == it.as_str();
    [Subject::Topic, Subject::Service].into_iter().find(is_it)
}

pub fn read(entries: &[Entry<'_>], resolver: &mut Resolver<'_>) -> Vec<Protection> {
    let mut protections = Vec::new();
    for group in entries.chunk_by(|_, next| subject_of(next).is_none()) {
        match read_group(group, resolver) {
            Ok(read) => protections.extend(read),
            Err(error) => resolver.errors.push(error),
        }
    }
    protections
}

/// `topic:` or `service:`, and the lists that follow it.
fn read_group(group: &[Entry<'_>], resolver: &mut Resolver<'_>) -> Parsed<Vec<Protection>> {
    let (head, lists) = (&group[0], &group[1..]);
    let subject = subject_of(head).ok_or_else(|| {
        SpecError::new(head.span, format!("`{}` follows no name", head.label))
            .help("begin with `topic: /cmd_vel` or `service: /base/stop`")
    })?;
    let usages = Vec::from_iter(Usage::ALL.into_iter().filter(|it| it.subject() == subject));
    let labels = Vec::from_iter(usages.iter().map(|it| it.as_str()));
    let choice = format!("a {} takes `{}:`", subject.as_str(), labels.join(":` or `"));
    if lists.is_empty() || head.body.is_empty() {
        let error = SpecError::new(head.span, "this needs a name, and then who may use it");
        return Err(error.help(choice));
    }
    let lines = head.body.chunk_by(|_, next| !next.starts_line);
    let items = lines.flat_map(|line| line.split(|it| it.is(",")));
    let names = (items.filter(|it| !it.is_empty())).map(|it| name(it, subject, resolver));
    let (names, mut protections) = (names.collect::<Parsed<Vec<_>>>()?, Vec::new());
    for list in lists {
        let usage = *(usages.iter().find(|it| list.is_labelled(it.as_str()))).ok_or_else(|| {
            SpecError::new(list.span, format!("`{}:` has no place here", list.label)).suggest(
                &list.label,
                labels.iter().copied(),
                &choice,
            )
        })?;
        let permits = permits(list, resolver)?;
        if (resolver.spend_on_file(names.len() * (1 + permits.len()), list.span)).is_some() {
            protections.extend(names.iter().map(|name| Protection {
                usage,
                name: name.clone(),
                permits: permits.clone(),
            }));
        }
    }
    Ok(protections)
}

/// As `Source:` calls it, or written out.
fn name(tokens: &[Token], subject: Subject, resolver: &Resolver<'_>) -> Parsed<Name> {
    if let Some(pair) = tokens.windows(2).find(|it| !it[0].touches(&it[1])) {
        return Err(pair[1].unexpected("`,`"));
    }
    let (text, span) = join(tokens);
    let declared = resolver.sources().of(subject).get(&text);
    let name = plain_name(&declared.map_or(text, Glob::pattern), span)?;
    if name.as_str().len() > MAX_PROTECTED_BYTES {
        let message = format!("a protected name has at most {MAX_PROTECTED_BYTES} bytes");
        return Err(SpecError::new(span, message).help("remap it to a shorter one"));
    }
    Ok(name)
}

fn permits(list: &Entry<'_>, resolver: &Resolver<'_>) -> Parsed<Vec<Permit>> {
    let (mut cursor, mut permits) = (Cursor::new(list.body, list.span, FORM), Vec::new());
    if list.is_empty() && !list.body.is_empty() {
        return Ok(permits);
    }
    while permits.is_empty() || cursor.eat(&[","]) {
        if permits.len() == MAX_PERMITS {
            let message = format!("a list has at most {MAX_PERMITS} entries");
            return Err(SpecError::new(list.span, message).help("use a glob"));
        }
        permits.push(permit(&mut cursor, resolver)?);
    }
    cursor.end("`,`").map(|()| permits)
}

fn permit(cursor: &mut Cursor<'_>, resolver: &Resolver<'_>) -> Parsed<Permit> {
    let mut permit = Permit::default();
    loop {
        let criterion = cursor.take_if(|it| it.is_any_keyword(&CRITERIA));
        let criterion =
            criterion.ok_or_else(|| cursor.expected("`node`, `program`, `user` or `address`"))?;
        let text = string(cursor, resolver)?;
        let is_repeated = match criterion.text.to_ascii_lowercase().as_str() {
            "node" => permit.node.replace(Glob::new(&text)).is_some(),
            "user" => permit.user.replace(text).is_some(),
            "program" if text.starts_with(['/', '*']) => {
                permit.program.replace(Glob::new(&text)).is_some()
            }
            "program" => permit
                .program
                .replace(Glob::new(&format!("*/{text}")))
                .is_some(),
            _ => {
                let error = SpecError::new(cursor.last, "this is not an IP address");
                let help = "write one as in \"10.0.0.7\", or a network as in \"10.0.0.0/24\"";
                permit
                    .network
                    .replace(network(&text).ok_or(error.help(help))?)
                    .is_some()
            }
        };
        if is_repeated {
            let message = format!("this entry has a `{}` already", criterion.text);
            return Err(SpecError::new(criterion.span, message).help("put `,` before the next one"));
        }
        let goes_on = cursor.take_if(|it| it.is_keyword("and")).is_some();
        if !goes_on && cursor.rest.first().is_none_or(|it| it.is(",")) {
            return Ok(permit);
        }
    }
}

/// In quotes, or a constant's.
fn string(cursor: &mut Cursor<'_>, resolver: &Resolver<'_>) -> Parsed<String> {
    let text = |token: &Token| match (token.kind, resolver.constant(&token.text)) {
        (Kind::Text, _) => Some(token.text.clone()).filter(|it| !it.is_empty()),
        (Kind::Word, Some(text @ Scalar::Text(_))) => Some(text.to_string()),
        _ => None,
    };
    let found = cursor.take_if(|it| text(it).is_some()).and_then(text);
    found.ok_or_else(|| cursor.expected("a string"))
}

fn network(text: &str) -> Option<(IpAddr, u32)> {
    let (address, bits) = text
        .split_once('/')
        .map_or((text, None), |(it, bits)| (it, Some(bits)));
    let address: IpAddr = address.trim().parse().ok()?;
    let most = if address.is_ipv4() { 32 } else { 128 };
    let bits = bits.map_or(Some(most), |it| it.trim().parse().ok())?;
    (bits <= most).then_some((address, bits))
}

/// The scenario of `GATE_GUARD`, if these have a `Gate:` or a `cut`. It mentions the links that
/// the gate must know, so that they are followed, and so that it is blind where they can't be.
pub fn gate_guard(scenarios: &[Scenario]) -> Option<Scenario> {
    let protected = || scenarios.iter().flat_map(|it| &it.gate);
    let mut handlers = (scenarios.iter().flat_map(|it| &it.properties)).flat_map(|it| &it.handlers);
    let cuts = handlers.any(|it| it.cuts);
    if !cuts && protected().next().is_none() {
        return None;
    }
    let names = BTreeSet::from_iter(protected().map(|it| (it.usage.subject().into(), &it.name)));
    let required = Vec::from_iter(names.into_iter().map(|(kind, name)| Need {
        kind,
        name: Glob::new(name.as_str()),
    }));
    let services = (required.iter().filter(|it| it.kind == NameKind::Service)).zip(0..);
    let services = Vec::from_iter(services.map(|(it, number)| format!("{} as s{number}", it.name)));
    // That is more than a scenario can list.
    let services = match services.len() {
        ..=MAX_PERMITS => services.join(", "),
        _ => "* as any_service".to_owned(),
    };
    let calls = if services.is_empty() {
        ""
    } else {
        " or $n.call"
    };
    let text = format!(
        "Source: topic: * as anything  service: {services}
         Property: ltl {GATE_GUARD}: [] ($n.connect(anything){calls} or $n.refuse) => !$n.refuse
         @violation: print \"{{$n}} {{event.error}}\""
    );
    let mut guard = super::parse(&text).expect("its names are plain");
    let property = &mut guard.properties[0];
    (property.text, property.needs.required) = ("[] !$n.refuse".to_owned(), required);
    Some(guard)
}
