//! The tree of tf frames, with the latest transform from each to its parent.

use foldhash::HashMap;
use rosmon_event::{Column, FieldId, FieldPath, Message, PathStep, Time, Value};
use rosmon_spec::{Frames, frame_name};
use serde::{Deserialize, Serialize};

use super::arithmetic::number;
use super::pose::Pose;
use crate::index_limits::IndexLimits;
use crate::truth::Cause;

/// Further ones are passed over, and so are those with longer names.
const MAX_FRAMES: usize = 10_000;
const MAX_NAME_BYTES: usize = 1024;
/// As in tf2. Only a loop gets there.
const MAX_DEPTH: usize = 1000;

/// Of each of a message's `transforms`.
const FIELDS: [&str; 9] = [
    "header.frame_id",
    "child_frame_id",
    "transform.translation.x",
    "transform.translation.y",
    "transform.translation.z",
    "transform.rotation.x",
    "transform.rotation.y",
    "transform.rotation.z",
    "transform.rotation.w",
];

pub type TreeFields = [FieldId; FIELDS.len()];

pub fn tree_paths() -> [FieldPath; FIELDS.len()] {
    let name = |name: &str| PathStep::Field(name.to_owned());
    FIELDS.map(|field| {
        let start = [name("transforms"), PathStep::Each].into_iter();
        FieldPath(start.chain(field.split('.').map(name)).collect())
    })
}

#[derive(Clone, Serialize, Deserialize)]
struct Link {
    parent: usize,
    pose: Pose,
    /// `Time::MAX` for a static one, which never ages.
    time: Time,
    /// Why a later one may have come unseen.
    doubt: Option<Cause>,
    /// The serial number of the event that brought it.
    #[serde(skip)]
    updated: u64,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct FrameTree {
    frames: Vec<(Vec<u8>, Option<Link>)>,
    #[serde(skip)]
    by_name: HashMap<Vec<u8>, usize>,
    /// Buffers, kept so that a message allocates nothing.
    #[serde(skip)]
    columns: Box<[Column; FIELDS.len()]>,
}

/// The links between two frames.
pub struct Chain {
    pub pose: Pose,
    /// Of the link that has waited longest for its next message.
    pub time: Time,
    pub doubt: Option<Cause>,
    /// The serial number of the latest event that brought one of them.
    pub updated: u64,
}

impl FrameTree {
    pub fn fit(&mut self, index_limits: IndexLimits) -> bool {
        let names = self.frames.iter().map(|(name, _)| name.clone());
        self.by_name = names.zip(0..).collect();
        let is_sound =
            |link: &Link| link.parent < self.frames.len() && index_limits.has(link.doubt);
        self.frames.iter().flat_map(|(_, link)| link).all(is_sound)
    }

    pub fn names(&self) -> impl Iterator<Item = &[u8]> {
        self.frames.iter().map(|(name, _)| name.as_slice())
    }

    fn intern(&mut self, name: &[u8]) -> Option<usize> {
        self.by_name.get(name).copied().or_else(|| {
            let has_room = self.frames.len() < MAX_FRAMES && name.len() <= MAX_NAME_BYTES;
            has_room.then(|| {
                self.by_name.insert(name.to_vec(), self.frames.len());
                self.frames.push((name.to_vec(), None));
                self.frames.len() - 1
            })
        })
    }

    /// The error says why the message can't be read.
    pub fn take(
        &mut self,
        (message, fields): (&dyn Message, &TreeFields),
        time: Time,
        serial: u64,
    ) -> Result<(), String> {
        let mut columns = std::mem::take(&mut *self.columns);
        for (column, field) in columns.iter_mut().zip(fields) {
            column.clear();
            message.read_column(*field, column);
        }
        let failure = columns
            .iter()
            .map(Column::failure)
            .find(|it| !it.is_empty());
        let result = match (failure, columns[0].length()) {
            (Some(why), _) => Err(why.to_owned()),
            (None, length) => length
                .and_then(|it| {
                    (0..it).try_for_each(|index| self.set_link(&columns, index, time, serial))
                })
                .ok_or_else(|| "it holds no transforms".to_owned()),
        };
        *self.columns = columns;
        result
    }

    fn set_link(
        &mut self,
        columns: &[Column; FIELDS.len()],
        index: u32,
        time: Time,
        updated: u64,
    ) -> Option<()> {
        let cell = |column: usize| columns[column].get([index].into_iter()).ok();
        let (Value::Text(parent), Value::Text(child)) = (cell(0)?, cell(1)?) else {
            return None;
        };
        let mut numbers = [0.0; 7];
        for (place, value) in numbers.iter_mut().enumerate() {
            *value = number(cell(2 + place)?)?;
        }
        let (parent, child) = (frame_name(parent), frame_name(child));
        // tf2 passes over these too.
        let is_link = parent != child && !parent.is_empty() && !child.is_empty();
        if let Some(child) = is_link.then(|| self.intern(child)).flatten() {
            self.frames[child].1 = self.intern(parent).map(|parent| Link {
                parent,
                pose: Pose::new(numbers),
                time,
                doubt: None,
                updated,
            });
        }
        Some(())
    }

    fn moving_links(&mut self) -> impl Iterator<Item = &mut Link> {
        let links = self.frames.iter_mut().flat_map(|(_, link)| link);
        links.filter(|it| it.time != Time::MAX)
    }

    /// A static link is not sent again, so it is taken to stand.
    pub fn doubt(&mut self, cause: Cause) {
        self.moving_links().for_each(|it| it.doubt = Some(cause));
    }

    pub fn rewind(&mut self, now: Time) {
        self.moving_links().for_each(|it| it.time = now);
    }

    /// From the frame up to its root.
    fn links_above(&self, frame: usize) -> impl Iterator<Item = &Link> {
        let link_of = |frame: usize| self.frames[frame].1.as_ref();
        std::iter::successors(link_of(frame), move |it| link_of(it.parent)).take(MAX_DEPTH)
    }

    pub fn chain(&self, Frames { target, source }: &Frames) -> Option<Chain> {
        let mut ends = [target, source].map(|name| {
            let frame = *self.by_name.get(name.as_bytes())?;
            Some((frame, self.links_above(frame).count(), Pose::IDENTITY))
        });
        let [Some(target), Some(source)] = &mut ends else {
            return None;
        };
        if target.1.max(source.1) == MAX_DEPTH {
            return None;
        }
        let (mut time, mut doubt, mut updated) = (Time::MAX, None, 0);
        while target.0 != source.0 {
            let (frame, depth, pose) = if target.1 > source.1 {
                &mut *target
            } else {
                &mut *source
            };
            let link = self.frames[*frame].1.as_ref()?;
            (*frame, *depth, *pose) = (link.parent, *depth - 1, link.pose.of(*pose));
            (time, doubt) = (time.min(link.time), doubt.max(link.doubt));
            updated = updated.max(link.updated);
        }
        Some(Chain {
            pose: target.2.inverse().of(source.2),
            time,
            doubt,
            updated,
        })
    }
}
