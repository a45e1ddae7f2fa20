//! `/api/events` and `/api/verdicts`.

use std::convert::Infallible;
use std::io::Write;
use std::sync::Arc;
use std::time::Duration;

use axum::body::Body;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use rosmon_event::{Glob, Name};
use serde::Deserialize;
use tokio::sync::OwnedSemaphorePermit;
use wildmatch::WildMatch;

use super::api_error::ApiError;
use super::hub::{Hub, Labels};

/// Readers poll, so that the monitor loop never has to wake them.
const POLL_PERIOD: Duration = Duration::from_millis(20);

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct StreamQuery {
    cursor: Option<String>,
    follow: Option<bool>,
    #[serde(rename = "type")]
    kinds: Option<String>,
    node: Option<String>,
    topic: Option<String>,
    property: Option<String>,
}

struct Filter {
    kinds: Option<Vec<String>>,
    node: Option<Glob>,
    subject: Option<Glob>,
    property: Option<WildMatch>,
}

impl Filter {
    fn passes(&self, labels: &Labels) -> bool {
        let names = |glob: &Option<Glob>, name: &Option<Name>| {
            let matches = |glob: &Glob| name.as_ref().is_some_and(|name| glob.matches(name));
            glob.as_ref().is_none_or(matches)
        };
        let is_of = |glob: &WildMatch| labels.properties.iter().any(|it| glob.matches(it));
        let is_among = |kinds: &Vec<String>| kinds.iter().any(|it| it == labels.kind);
        self.kinds.as_ref().is_none_or(is_among)
            && names(&self.node, &labels.node)
            && names(&self.subject, &labels.subject)
            && self.property.as_ref().is_none_or(is_of)
    }
}

struct Reader {
    hub: Arc<Hub>,
    filter: Filter,
    /// Of the last line that it has passed.
    cursor: u64,
    /// Of the last that it wants.
    end: u64,
    _permit: OwnedSemaphorePermit,
}

impl Reader {
    /// Runs only when the connection has taken the last chunk, so a stalled reader costs nothing.
    async fn next_chunk(&mut self) -> Option<Vec<u8>> {
        let mut chunk = Vec::new();
        while chunk.is_empty() && self.cursor < self.end {
            let batch = self.hub.after(self.cursor);
            if batch.missed > 0 {
                self.cursor += batch.missed;
                let (cursor, count) = (self.cursor, batch.missed);
                writeln!(
                    chunk,
                    r#"{{"cursor":{cursor},"type":"missed","count":{count}}}"#
                )
                .ok()?;
            }
            for line in batch.lines.iter().take_while(|it| it.cursor <= self.end) {
                self.cursor = line.cursor;
                if self.filter.passes(&line.labels) {
                    write!(chunk, r#"{{"cursor":{},"#, line.cursor).ok()?;
                    chunk.extend_from_slice(&line.json[1..]);
                }
            }
            match (batch.lines.is_empty(), batch.is_closed) {
                (false, _) => tokio::task::yield_now().await,
                (true, false) => tokio::time::sleep(POLL_PERIOD).await,
                (true, true) => break,
            }
        }
        Some(chunk).filter(|it| !it.is_empty())
    }
}

/// `known` are the types that the hub's lines can have.
pub fn stream(
    hub: Arc<Hub>,
    known: &[&str],
    query: StreamQuery,
    permit: OwnedSemaphorePermit,
) -> Result<Response, ApiError> {
    let bad = |why: String| ApiError::new(StatusCode::BAD_REQUEST, why);
    let (dropped, latest) = hub.extent();
    let cursor = match query.cursor.as_deref() {
        None => dropped,
        Some("now") => latest,
        Some(text) => text.parse().ok().filter(|it| *it <= latest).ok_or_else(|| {
            bad(format!("a cursor is `now`, or a number up to {latest}; they start over when rosmon does"))
        })?,
    };
    let kinds = query
        .kinds
        .map(|it| Vec::from_iter(it.split(',').map(str::to_owned)));
    if let Some(kind) = kinds
        .iter()
        .flatten()
        .find(|it| !known.contains(&it.as_str()))
    {
        return Err(bad(format!(
            "there is no type `{kind}`; there are {}",
            known.join(", ")
        )));
    }
    let reader = Reader {
        hub,
        filter: Filter {
            kinds,
            node: query.node.as_deref().map(Glob::new),
            subject: query.topic.as_deref().map(Glob::new),
            property: query.property.as_deref().map(WildMatch::new),
        },
        cursor,
        end: if query.follow == Some(false) {
            latest
        } else {
            u64::MAX
        },
        _permit: permit,
    };
    let chunks = futures_util::stream::unfold(reader, |mut reader| async {
        Some((Ok::<_, Infallible>(reader.next_chunk().await?), reader))
    });
    let kind = [(header::CONTENT_TYPE, "application/x-ndjson")];
    Ok((kind, Body::from_stream(chunks)).into_response())
}
