//! One pass over a line that checks its JSON, and notes where the members of its objects lie.
//! Nothing is decoded or copied, and what is inside an array is only checked.
//!
//! `cargo xtask bench json` measures it beside serde_json.

use std::borrow::Cow;
use std::ops::Range;

/// A parameter's value may nest 128 deep, inside the line's own objects.
pub const MAX_DEPTH: usize = 256;

#[derive(Clone, Copy)]
pub struct Member {
    /// Of its key.
    tag: u64,
    /// Without its quotes.
    key: [u32; 2],
    value: [u32; 2],
    /// How many of the following members lie inside its value.
    inner: u32,
    /// How much deeper the line may nest. It is the same for all members of one object.
    depth_left: u8,
    has_escaped_key: bool,
}

/// A key's last eight bytes, which tell most keys apart in one comparison.
#[inline]
fn tag_of(key: &str) -> u64 {
    key.bytes().fold(0, |tag, byte| tag << 8 | u64::from(byte))
}

/// A value, and its members at every depth if it is an outlined object.
#[derive(Clone, Copy)]
pub struct Json<'a> {
    line: &'a str,
    span: [u32; 2],
    members: &'a [Member],
}

impl<'a> Json<'a> {
    /// `None` unless `line`, which is under 4 GiB, is one JSON object within `MAX_DEPTH`.
    #[inline]
    pub fn outline(line: &'a str, members: &'a mut Vec<Member>) -> Option<Self> {
        members.clear();
        let scanner = Scanner(line);
        let (start, b'{') = scanner.token(0)? else {
            return None;
        };
        let end = scanner.object(start + 1, MAX_DEPTH, members)?;
        let span = [start as u32, end as u32];
        scanner.token(end).is_none().then_some(Self {
            line,
            span,
            members,
        })
    }

    /// Valid JSON, in which `get` finds nothing.
    pub fn opaque(text: &'a str) -> Self {
        Self {
            line: text,
            span: [0, text.len() as u32],
            members: &[],
        }
    }

    #[inline]
    pub fn text(self) -> &'a str {
        &self.line[self.span[0] as usize..self.span[1] as usize]
    }

    #[inline]
    pub fn bytes(self) -> &'a [u8] {
        &self.line.as_bytes()[self.span[0] as usize..self.span[1] as usize]
    }

    /// Where it lies in its line.
    pub fn span(self) -> Range<usize> {
        self.span[0] as usize..self.span[1] as usize
    }

    pub fn is_object(self) -> bool {
        self.bytes().starts_with(b"{")
    }

    /// A string's contents, if it has no escapes.
    pub fn plain_string(self) -> Option<&'a str> {
        let contents = self.text().strip_prefix('"')?.strip_suffix('"')?;
        (!contents.contains('\\')).then_some(contents)
    }

    #[inline]
    pub fn members(self) -> impl Iterator<Item = (Key<'a>, Self)> + Clone {
        let (line, mut rest) = (self.line, self.members);
        std::iter::from_fn(move || {
            let (member, after) = rest.split_first()?;
            let members;
            (members, rest) = after.split_at_checked(member.inner as usize)?;
            Some((
                Key { line, member },
                Self {
                    line,
                    span: member.value,
                    members,
                },
            ))
        })
    }

    /// Of a repeated key, the last counts.
    #[inline(always)]
    pub fn get(self, name: &str) -> Option<Self> {
        let (tag, line, depth_left) = (tag_of(name), self.line, self.members.first()?.depth_left);
        let found = self.members.iter().rposition(|member| {
            member.tag == tag
                && member.depth_left == depth_left
                && (Key { line, member }).has_same_text(name)
        })?;
        let (member, after) = self.members[found..].split_first()?;
        Some(Self {
            line: self.line,
            span: member.value,
            members: &after[..member.inner as usize],
        })
    }
}

#[derive(Clone, Copy)]
pub struct Key<'a> {
    line: &'a str,
    member: &'a Member,
}

impl<'a> Key<'a> {
    #[inline(always)]
    pub fn is(self, name: &str) -> bool {
        self.member.tag == tag_of(name) && self.has_same_text(name)
    }

    /// The tags are equal.
    #[inline(always)]
    fn has_same_text(self, name: &str) -> bool {
        let [start, end] = self.member.key;
        let is_all_in_tag = name.len() <= 8 && (end - start) as usize == name.len();
        is_all_in_tag && !self.member.has_escaped_key || self.decodes_to(name)
    }

    #[inline(never)]
    fn decodes_to(self, name: &str) -> bool {
        self.text() == name
    }

    pub fn text(self) -> Cow<'a, str> {
        let [start, end] = self.member.key.map(|at| at as usize);
        if self.member.has_escaped_key {
            Cow::Owned(unescaped(self.line, start, end))
        } else {
            Cow::Borrowed(&self.line[start..end])
        }
    }
}

/// A key that is not Unicode stays as it is written.
#[cold]
fn unescaped(line: &str, start: usize, end: usize) -> String {
    serde_json::from_str(&line[start - 1..=end]).unwrap_or_else(|_| line[start..end].to_owned())
}

/// `None` unless a JSON number starts there.
#[inline]
pub fn end_of_number(text: &str, start: usize) -> Option<usize> {
    Scanner(text).number(start + usize::from(*text.as_bytes().get(start)? == b'-'))
}

/// Each method takes the offset at which to go on, and gives the one after what it has read.
#[derive(Clone, Copy)]
struct Scanner<'a>(&'a str);

impl Scanner<'_> {
    /// The next byte that is no white space, with its offset.
    #[inline(always)]
    fn token(self, mut at: usize) -> Option<(usize, u8)> {
        loop {
            match *self.0.as_bytes().get(at)? {
                byte @ b'!'.. => return Some((at, byte)),
                b' ' | b'\t' | b'\r' | b'\n' => at += 1,
                byte => return Some((at, byte)),
            }
        }
    }

    #[inline(always)]
    fn expect(self, at: usize, wanted: u8) -> Option<usize> {
        let (at, byte) = self.token(at)?;
        (byte == wanted).then_some(at + 1)
    }

    fn object(self, mut at: usize, depth: usize, members: &mut Vec<Member>) -> Option<usize> {
        let depth = depth.checked_sub(1)?;
        if let Some(end) = self.expect(at, b'}') {
            return Some(end);
        }
        loop {
            let key_start = self.expect(at, b'"')?;
            let (key_end, mut tag, has_escaped_key) = self.string(key_start)?;
            if has_escaped_key {
                tag = tag_of(&unescaped(self.0, key_start, key_end - 1));
            }
            let (start, first) = self.token(self.expect(key_end, b':')?)?;
            let member = |end: usize| Member {
                tag,
                key: [key_start as u32, key_end as u32 - 1],
                value: [start as u32, end as u32],
                inner: 0,
                depth_left: depth as u8,
                has_escaped_key,
            };
            let end;
            if first == b'{' {
                members.push(member(start));
                end = self.inner_object(start, depth, members)?;
            } else {
                end = self.value(start, first, depth, members)?;
                members.push(member(end));
            }
            match self.token(end)? {
                (comma, b',') => at = comma + 1,
                (brace, b'}') => return Some(brace + 1),
                _ => return None,
            }
        }
    }

    /// The value of the last member.
    #[inline(never)]
    fn inner_object(self, start: usize, depth: usize, members: &mut Vec<Member>) -> Option<usize> {
        let first = members.len();
        let end = self.object(start + 1, depth, members)?;
        let inner = (members.len() - first) as u32;
        (members[first - 1].value[1], members[first - 1].inner) = (end as u32, inner);
        Some(end)
    }

    #[inline(never)]
    fn array(self, mut at: usize, depth: usize, members: &mut Vec<Member>) -> Option<usize> {
        let (depth, kept) = (depth.checked_sub(1)?, members.len());
        if let Some(end) = self.expect(at, b']') {
            return Some(end);
        }
        loop {
            let end = match self.token(at)? {
                (start, b'{') => self.object(start + 1, depth, members)?,
                (start, first) => self.value(start, first, depth, members)?,
            };
            members.truncate(kept);
            match self.token(end)? {
                (comma, b',') => at = comma + 1,
                (bracket, b']') => return Some(bracket + 1),
                _ => return None,
            }
        }
    }

    /// Any but an object.
    #[inline(always)]
    fn value(
        self,
        start: usize,
        first: u8,
        depth: usize,
        members: &mut Vec<Member>,
    ) -> Option<usize> {
        let word = |word: &[u8]| {
            let end = start + word.len();
            (self.0.as_bytes().get(start..end)? == word).then_some(end)
        };
        match first {
            b'f' => word(b"false"),
            b't' => word(b"true"),
            b'n' => word(b"null"),
            b'"' => self.string(start + 1).map(|(end, ..)| end),
            b'[' => self.array(start + 1, depth, members),
            _ => self.number(start + usize::from(first == b'-')),
        }
    }

    /// Also gives its tag, and says whether escapes have spoiled that.
    #[inline(always)]
    fn string(self, mut at: usize) -> Option<(usize, u64, bool)> {
        let (mut tag, mut has_escapes) = (0, false);
        loop {
            let byte = *self.0.as_bytes().get(at)?;
            if byte == b'"' {
                return Some((at + 1, tag, has_escapes));
            } else if byte == b'\\' {
                (at, has_escapes) = (self.escape(at + 1)?, true);
            } else if byte < b' ' {
                return None;
            } else {
                (at, tag) = (at + 1, tag << 8 | u64::from(byte));
            }
        }
    }

    #[cold]
    fn escape(self, at: usize) -> Option<usize> {
        match self.0.as_bytes().get(at..)? {
            [b'"' | b'\\' | b'/' | b'b' | b'f' | b'n' | b'r' | b't', ..] => Some(at + 1),
            [b'u', rest @ ..] if rest.get(..4)?.iter().all(u8::is_ascii_hexdigit) => Some(at + 5),
            _ => None,
        }
    }

    #[inline(always)]
    fn number(self, start: usize) -> Option<usize> {
        let mut at = match self.0.as_bytes().get(start)? {
            b'0' => start + 1,
            _ => self.digits(start)?,
        };
        if self.0.as_bytes().get(at) == Some(&b'.') {
            at = self.digits(at + 1)?;
        }
        if let Some(b'e' | b'E') = self.0.as_bytes().get(at) {
            let is_signed = matches!(self.0.as_bytes().get(at + 1), Some(b'+' | b'-'));
            at = self.digits(at + 1 + usize::from(is_signed))?;
        }
        Some(at)
    }

    #[inline(always)]
    fn digits(self, start: usize) -> Option<usize> {
        let mut at = start;
        while self.0.as_bytes().get(at).is_some_and(u8::is_ascii_digit) {
            at += 1;
        }
        (at > start).then_some(at)
    }
}
