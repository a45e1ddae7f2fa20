//! The messages on /tf in a draft. Each transform that a rule reads is one link.

use rosmon_event::{EventKind, Name};
use rosmon_spec::{Frames, Scalar, TF_TOPIC};

use super::content::{Key, Leaf, Place};
use super::draft::{Draft, element_of};

fn below(place: &[Key], names: &[&str]) -> Place {
    let names = names.iter().map(|it| Key::Name((*it).to_owned()));
    place.iter().cloned().chain(names).collect()
}

impl Draft<'_> {
    /// Where its translation and its rotation are.
    pub fn link(&mut self, frames: &Frames) -> Option<Place> {
        let topic = Key::Channel(EventKind::Send, Name::new(TF_TOPIC));
        let array = below(&[topic], &["transforms"]);
        let ends = [
            (&["header", "frame_id"][..], &frames.target),
            (&["child_frame_id"], &frames.source),
        ];
        let mut elements = (0..=self.length(&array)).map(|index| element_of(&array, index));
        let element = elements.find(|element| {
            self.attempt(|draft| {
                ends.iter().all(|(path, frame)| {
                    let name = Leaf::Value(Scalar::Text(frame.as_str().into()));
                    *draft.fill(below(element, path), name.clone()) == name
                })
            })
        })?;
        Some(below(&element, &["transform"]))
    }

    /// A link needs all seven numbers.
    pub fn complete_link(&mut self, frames: &Frames) {
        let Some(link) = self.link(frames) else {
            return;
        };
        let axes = ["x", "y", "z", "w"];
        for (half, axes) in [("translation", &axes[..3]), ("rotation", &axes)] {
            for &axis in axes {
                let value = Scalar::Int((axis == "w").into());
                self.fill(below(&link, &[half, axis]), Leaf::Value(value));
            }
        }
    }
}
