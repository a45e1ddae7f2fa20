//! The ROS 2 values that read as text, though their bytes are not UTF-8.

/// 32 hexadecimal digits, as the `ros2` command prints a goal's id.
pub fn uuid_text(bytes: [u8; 16]) -> String {
    format!("{:032x}", u128::from_be_bytes(bytes))
}

/// ROS puts one UTF-16 unit in each four bytes, and other DDS programs a whole character.
pub fn wide_text(bytes: &[u8], is_big_endian: bool) -> String {
    let mut units = Vec::with_capacity(bytes.len() / 4);
    for word in bytes.as_chunks().0 {
        let word = match is_big_endian {
            true => u32::from_be_bytes(*word),
            false => u32::from_le_bytes(*word),
        };
        match u16::try_from(word) {
            Ok(unit) => units.push(unit),
            Err(_) => {
                let whole = char::from_u32(word).unwrap_or(char::REPLACEMENT_CHARACTER);
                units.extend_from_slice(whole.encode_utf16(&mut [0; 2]));
            }
        }
    }
    String::from_utf16_lossy(&units)
}
