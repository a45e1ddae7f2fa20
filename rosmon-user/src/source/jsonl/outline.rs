//! One pass over a line that checks its JSON, and notes where the members of its objects lie.
//! Nothing is decoded or copied, and what is inside an array is only checked.

use std::borrow::Cow;

/// A parameter's value may nest 128 deep, inside the line's own objects.
pub const MAX_DEPTH: usize = 256;

#[derive(Clone, Copy)]
pub struct Member {
    /// Without its quotes.
    key: [u32; 2],
    value: [u32; 2],
    /// How many of the following members lie inside its value.
    inner: u32,
    has_escaped_key: bool,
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
    pub fn outline(line: &'a str, members: &'a mut Vec<Member>) -> Option<Self> {
        members.clear();
        let mut scanner = Scanner {
            bytes: line.as_bytes(),
            members,
        };
        let (start, b'{') = scanner.token(0)? else {
            return None;
        };
        let end = scanner.object::<true>(start + 1, MAX_DEPTH)?;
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
    #[inline]
    pub fn get(self, name: &str) -> Option<Self> {
        let named = self.members().filter(|(key, _)| key.is(name));
        named.last().map(|(_, value)| value)
    }
}

#[derive(Clone, Copy)]
pub struct Key<'a> {
    line: &'a str,
    member: &'a Member,
}

impl<'a> Key<'a> {
    #[inline]
    pub fn is(self, name: &str) -> bool {
        if self.member.has_escaped_key {
            return self.unescaped() == name;
        }
        let [start, end] = self.member.key.map(|at| at as usize);
        // Keys are too short to be worth a call of memcmp.
        end - start == name.len()
            && std::iter::zip(&self.line.as_bytes()[start..], name.as_bytes()).all(|(a, b)| a == b)
    }

    pub fn text(self) -> Cow<'a, str> {
        let [start, end] = self.member.key.map(|at| at as usize);
        if self.member.has_escaped_key {
            Cow::Owned(self.unescaped())
        } else {
            Cow::Borrowed(&self.line[start..end])
        }
    }

    /// One that is not Unicode stays as it is written.
    #[cold]
    fn unescaped(self) -> String {
        let [start, end] = self.member.key.map(|at| at as usize);
        serde_json::from_str(&self.line[start - 1..=end])
            .unwrap_or_else(|_| self.line[start..end].to_owned())
    }
}

/// Each method takes the offset at which to go on, and gives the one after what it has read.
struct Scanner<'a> {
    bytes: &'a [u8],
    members: &'a mut Vec<Member>,
}

impl Scanner<'_> {
    /// The next byte that is no white space, with its offset.
    #[inline(always)]
    fn token(&self, mut at: usize) -> Option<(usize, u8)> {
        loop {
            let byte = *self.bytes.get(at)?;
            if byte > b' ' || !matches!(byte, b' ' | b'\t' | b'\r' | b'\n') {
                return Some((at, byte));
            }
            at += 1;
        }
    }

    #[inline(always)]
    fn expect(&self, at: usize, wanted: u8) -> Option<usize> {
        let (at, byte) = self.token(at)?;
        (byte == wanted).then_some(at + 1)
    }

    fn object<const NOTES: bool>(&mut self, mut at: usize, depth: usize) -> Option<usize> {
        let depth = depth.checked_sub(1)?;
        if let Some(end) = self.expect(at, b'}') {
            return Some(end);
        }
        loop {
            let key_start = self.expect(at, b'"')?;
            let (key_end, has_escaped_key) = self.string(key_start)?;
            let (start, first) = self.token(self.expect(key_end, b':')?)?;
            let mut member = Member {
                key: [key_start as u32, key_end as u32 - 1],
                value: [start as u32, 0],
                inner: 0,
                has_escaped_key,
            };
            let end;
            if NOTES && first == b'{' {
                let index = self.members.len();
                self.members.push(member);
                end = self.object::<true>(start + 1, depth)?;
                (member.value[1], member.inner) =
                    (end as u32, (self.members.len() - index - 1) as u32);
                self.members[index] = member;
            } else {
                end = self.value(start, first, depth)?;
                member.value[1] = end as u32;
                if NOTES {
                    self.members.push(member);
                }
            }
            match self.token(end)? {
                (comma, b',') => at = comma + 1,
                (brace, b'}') => return Some(brace + 1),
                _ => return None,
            }
        }
    }

    fn array(&mut self, mut at: usize, depth: usize) -> Option<usize> {
        let depth = depth.checked_sub(1)?;
        if let Some(end) = self.expect(at, b']') {
            return Some(end);
        }
        loop {
            let (start, first) = self.token(at)?;
            let end = self.value(start, first, depth)?;
            match self.token(end)? {
                (comma, b',') => at = comma + 1,
                (bracket, b']') => return Some(bracket + 1),
                _ => return None,
            }
        }
    }

    #[inline(always)]
    fn value(&mut self, start: usize, first: u8, depth: usize) -> Option<usize> {
        let word = |word: &[u8]| {
            self.bytes[start..]
                .starts_with(word)
                .then_some(start + word.len())
        };
        match first {
            b'f' => word(b"false"),
            b't' => word(b"true"),
            b'n' => word(b"null"),
            b'"' => self.string(start + 1).map(|(end, _)| end),
            b'{' => self.object::<false>(start + 1, depth),
            b'[' => self.array(start + 1, depth),
            _ => self.number(start + usize::from(first == b'-')),
        }
    }

    /// Also says whether it has escapes.
    #[inline(always)]
    fn string(&self, mut at: usize) -> Option<(usize, bool)> {
        let mut has_escapes = false;
        loop {
            match *self.bytes.get(at)? {
                b'"' => return Some((at + 1, has_escapes)),
                b'\\' => (at, has_escapes) = (self.escape(at + 1)?, true),
                ..b' ' => return None,
                _ => at += 1,
            }
        }
    }

    #[cold]
    fn escape(&self, at: usize) -> Option<usize> {
        match self.bytes.get(at..)? {
            [b'"' | b'\\' | b'/' | b'b' | b'f' | b'n' | b'r' | b't', ..] => Some(at + 1),
            [b'u', rest @ ..] if rest.get(..4)?.iter().all(u8::is_ascii_hexdigit) => Some(at + 5),
            _ => None,
        }
    }

    #[inline(always)]
    fn number(&self, start: usize) -> Option<usize> {
        let mut at = match self.bytes.get(start)? {
            b'0' => start + 1,
            _ => self.digits(start)?,
        };
        if self.bytes.get(at) == Some(&b'.') {
            at = self.digits(at + 1)?;
        }
        if let Some(b'e' | b'E') = self.bytes.get(at) {
            let is_signed = matches!(self.bytes.get(at + 1), Some(b'+' | b'-'));
            at = self.digits(at + 1 + usize::from(is_signed))?;
        }
        Some(at)
    }

    #[inline(always)]
    fn digits(&self, start: usize) -> Option<usize> {
        let mut at = start;
        while self.bytes.get(at).is_some_and(u8::is_ascii_digit) {
            at += 1;
        }
        (at > start).then_some(at)
    }
}

#[cfg(test)]
mod tests {
    use super::super::line::Members;
    use super::*;

    const SAMPLE: &str = r#" {"time": -1.50e+3,"a\u0062\/":{"é":[1,{"x":null},[],"\"\n"],"o":{}, "t":true},"z":0,"z":false} "#;

    fn assert_agrees(ours: Json<'_>) {
        let Members(theirs) = serde_json::from_str(ours.text()).unwrap();
        let members: Vec<_> = ours
            .members()
            .map(|(key, it)| (key.text(), it.text()))
            .collect();
        assert_eq!(members, theirs);
        for (key, value) in ours.members() {
            let last = theirs.iter().rfind(|(name, _)| *name == key.text());
            assert_eq!(ours.get(&key.text()).map(Json::text), last.map(|it| it.1));
            if value.is_object() {
                assert_agrees(value);
            }
        }
    }

    #[test]
    fn it_accepts_and_finds_just_what_serde_json_does() {
        let (mut random, mut accepted) = (fastrand::Rng::with_seed(1), 0);
        let alphabet: Vec<_> = "{}[]\",:\\ \t\u{1}01-+.eEutfn".chars().collect();
        for _ in 0..30_000 {
            let mut text: Vec<_> = SAMPLE.chars().collect();
            for _ in 0..random.usize(..3) {
                let at = random.usize(..text.len());
                text.splice(
                    at..at + random.usize(..2),
                    random
                        .bool()
                        .then(|| alphabet[random.usize(..alphabet.len())]),
                );
            }
            let (text, mut members) = (String::from_iter(text), Vec::new());
            let ours = Json::outline(&text, &mut members);
            assert_eq!(
                ours.is_some(),
                serde_json::from_str::<Members<'_>>(&text).is_ok(),
                "{text}"
            );
            accepted += ours.map(assert_agrees).iter().count();
        }
        assert!((10_000..25_000).contains(&accepted), "{accepted}");
    }

    #[test]
    fn nesting_has_a_limit() {
        let nested = |depth| {
            format!(
                "{{\"a\":{}{}}}",
                "[".repeat(depth - 1),
                "]".repeat(depth - 1)
            )
        };
        assert!(Json::outline(&nested(MAX_DEPTH), &mut Vec::new()).is_some());
        assert!(Json::outline(&nested(MAX_DEPTH + 1), &mut Vec::new()).is_none());
    }
}
