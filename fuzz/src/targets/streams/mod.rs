//! Reassembly and framing. The input is a byte that picks a layer, a byte of dice, and that layer's bytes.

mod datagrams;
mod filter;
mod services;
mod tcp;
mod topics;

type Layer = fn(u8, &[u8]) -> arbitrary::Result<()>;

pub(crate) const LAYERS: [Layer; 9] = [
    tcp::honest,
    tcp::hostile,
    datagrams::fragments,
    datagrams::udpros,
    topics::header,
    topics::from_the_start,
    topics::with_holes,
    services::frames,
    filter::decisions,
];

pub fn run(input: &[u8]) {
    if let Some((&[layer, dice], bytes)) = input.split_first_chunk() {
        // It fails only where the input runs out.
        let _ = LAYERS[usize::from(layer) % LAYERS.len()](dice, bytes);
    }
}

/// The plainest reading of bodies that each follow their length. Gives the next, if it is whole.
fn next_body<'a>(bytes: &mut &'a [u8]) -> Option<&'a [u8]> {
    let (length, rest) = bytes.split_first_chunk()?;
    let (body, rest) = rest.split_at_checked(u32::from_le_bytes(*length) as usize)?;
    *bytes = rest;
    Some(body)
}
