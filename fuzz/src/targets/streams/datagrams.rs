//! IP fragments, and the blocks of UDPROS.

use arbitrary::{Result, Unstructured};
use etherparse::{IpFragOffset, IpNumber, Ipv4Header, UdpHeader};
use rosmon_event::Time;
use rosmon_net::{Arrival, UdpReader};
use rosmon_ros1::udpros::{Piece, Reassembler};

/// Each of a few datagrams is its own number, then bytes that show their place.
fn payload_of(id: u8) -> Vec<u8> {
    (0..=id * 20).map(|at| id.wrapping_add(at)).collect()
}

/// However their fragments are cut, lost, doubled and mixed, only whole datagrams come out.
pub fn fragments(_: u8, input: &[u8]) -> Result<()> {
    let input = &mut Unstructured::new(input);
    let (mut reader, mut nanos) = (UdpReader::default(), 0);
    while !input.is_empty() {
        let id = input.int_in_range(0..=7)?;
        let payload = payload_of(id);
        let udp = UdpHeader::without_ipv4_checksum(5, 6, payload.len()).expect("it is small");
        let whole = [&udp.to_bytes(), &payload[..]].concat();
        let start = input.int_in_range(0..=whole.len() / 8)?;
        let end = whole.len().min(8 * (start + input.int_in_range(1..=20)?));
        let piece = &whole[8 * start..end];
        let mut ip = Ipv4Header::new(piece.len() as u16, 64, IpNumber::UDP, [1; 4], [2; 4])
            .expect("it is small");
        (ip.identification, ip.more_fragments) = (id.into(), end < whole.len());
        ip.fragment_offset = IpFragOffset::try_new(start as u16).expect("it is small");
        nanos += input.int_in_range(0..=255)? * 2_000_000;
        let packet = [&ip.to_bytes()[..], piece].concat();
        if let Some(Arrival::Datagram(_, read)) = reader.push(Time::from_nanos(nanos), &packet) {
            assert_eq!(read, payload);
        }
    }
    Ok(())
}

/// Whatever the datagrams, each message is given whole or its rest is declared lost.
pub fn udpros(dice: u8, input: &[u8]) -> Result<()> {
    let input = &mut Unstructured::new(input);
    let mut reassembler = match dice % 2 {
        0 => Reassembler::at_start(),
        _ => Reassembler::joining(),
    };
    let mut owed = 0;
    while !input.is_empty() {
        let length = input.int_in_range(0..=255)?;
        reassembler.push(input.bytes(length)?, &mut |piece| match piece {
            Piece::Data(bytes) => {
                if owed == 0 {
                    let length = bytes.first_chunk().expect("it starts with its length");
                    owed = 4 + u64::from(u32::from_le_bytes(*length));
                }
                owed = (owed.checked_sub(bytes.len() as u64)).expect("it ends with its message");
            }
            Piece::Loss { rest, .. } => assert_eq!(rest, std::mem::take(&mut owed)),
        });
        assert_eq!(reassembler.is_inside_message(), owed > 0);
    }
    Ok(())
}
