//! Cuts IDL into words, quoted texts and single marks.

/// The rest of an IDL text.
#[derive(Clone)]
pub struct Tokens<'a> {
    whole: &'a str,
    rest: &'a str,
}

impl<'a> Tokens<'a> {
    pub fn new(whole: &'a str) -> Self {
        Self { whole, rest: whole }
    }

    /// Where the last token ended, from 1.
    pub fn line(&self) -> usize {
        1 + self.whole[..self.whole.len() - self.rest.len()]
            .matches('\n')
            .count()
    }

    /// Takes the next token if it is this one.
    pub fn accept(&mut self, token: &str) -> bool {
        let mut after = self.clone();
        let is_next = after.next() == Some(token);
        if is_next {
            *self = after;
        }
        is_next
    }

    /// Passes spaces, comments and the preprocessor's lines.
    fn skip_blanks(&mut self) {
        loop {
            self.rest =
                (self.rest).trim_start_matches(|it: char| it.is_whitespace() || it == '\u{feff}');
            let end = match self.rest.as_bytes() {
                [b'#', ..] | [b'/', b'/', ..] => self.rest.split_once(['\n', '\r']),
                [b'/', b'*', ..] => self.rest[2..].split_once("*/"),
                _ => return,
            };
            self.rest = end.map_or("", |(_, rest)| rest);
        }
    }
}

impl<'a> Iterator for Tokens<'a> {
    type Item = &'a str;

    /// A scoped name such as `std_msgs::msg::Header` is one word, and so is a number.
    fn next(&mut self) -> Option<&'a str> {
        self.skip_blanks();
        let is_in_word = |it: char| it.is_ascii_alphanumeric() || matches!(it, '_' | ':' | '.');
        let length = match self.rest.chars().next()? {
            quote @ ('"' | '\'') => {
                let mut is_escaped = true;
                let closes = |it| {
                    let was_escaped = is_escaped;
                    is_escaped = it == '\\' && !was_escaped;
                    it == quote && !was_escaped
                };
                self.rest.find(closes).map(|at| at + 1)
            }
            first if is_in_word(first) => self.rest.find(|it| !is_in_word(it)),
            mark => Some(mark.len_utf8()),
        };
        let (token, rest) = self.rest.split_at(length.unwrap_or(self.rest.len()));
        self.rest = rest;
        Some(token)
    }
}
