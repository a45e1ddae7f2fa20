//! Text to tokens. Full-width forms read as their ASCII twins, outside strings.

use super::{Span, SpecError};

/// Longer symbols come before their prefixes. Blanks may stand inside any.
const SYMBOLS: [&str; 41] = [
    "<=>", "<->", "(*)", "<*>", "[*]", "[]", "<>", "=>", "->", "<=", ">=", "==", "!=", "&&", "||",
    "(", ")", "[", "]", "<", ">", "=", "!", "+", "-", "*", "/", "%", ".", ",", ":", ";", "@", "$",
    "?", "|", "&", "~", "^", "{", "}",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Word,
    /// Begins with a digit, and includes any unit.
    Number,
    Text,
    UnclosedText,
    Symbol,
    /// A character that means nothing in the language.
    Stray,
}

#[derive(Clone, Debug)]
pub struct Token {
    pub kind: Kind,
    /// In its plain spelling; for a string, the content.
    pub text: String,
    pub span: Span,
    pub starts_line: bool,
}

impl Token {
    pub fn is(&self, symbol: &str) -> bool {
        self.kind == Kind::Symbol && self.text == symbol
    }

    pub fn is_keyword(&self, keyword: &str) -> bool {
        self.kind == Kind::Word && self.text.eq_ignore_ascii_case(keyword)
    }

    pub fn is_any_keyword(&self, keywords: &[&str]) -> bool {
        keywords.iter().any(|keyword| self.is_keyword(keyword))
    }

    pub fn touches(&self, next: &Self) -> bool {
        self.span.end == next.span.start
    }

    /// The error for finding this token in place of `expected`.
    pub fn unexpected(&self, expected: &str) -> SpecError {
        let found = match self.kind {
            Kind::UnclosedText => {
                return SpecError::new(self.span, "this string has no closing quote")
                    .help("end it with `\"` on the same line");
            }
            Kind::Text => "a string".to_owned(),
            _ => format!("`{}`", self.text),
        };
        SpecError::new(self.span, format!("expected {expected}, found {found}"))
    }
}

/// The text and span of tokens that together spell one name.
pub fn join(tokens: &[Token]) -> (String, Span) {
    let text = tokens.iter().map(|token| token.text.as_str()).collect();
    (text, span_of(tokens))
}

pub fn span_of(tokens: &[Token]) -> Span {
    match (tokens.first(), tokens.last()) {
        (Some(first), Some(last)) => first.span.to(last.span),
        _ => Span::default(),
    }
}

pub fn tokenize(text: &str) -> Vec<Token> {
    let mut tokens = Vec::new();
    let (mut start, mut starts_line) = (0, true);
    while let Some(first) = text[start..].chars().next() {
        let rest = &text[start..];
        if is_line_end(first) || is_blank(first) {
            starts_line |= is_line_end(first);
            start += first.len_utf8();
        } else if plain(first) == '#' {
            start += rest.find(is_line_end).unwrap_or(rest.len());
        } else {
            let (kind, text, length) = scan(first, rest);
            let end = start + length;
            tokens.push(Token {
                kind,
                text,
                span: Span { start, end },
                starts_line,
            });
            (start, starts_line) = (end, false);
        }
    }
    tokens
}

fn plain(character: char) -> char {
    const FULL_WIDTH_OFFSET: u32 = 0xFEE0;
    match character {
        '！'..='～' => char::from_u32(character as u32 - FULL_WIDTH_OFFSET).unwrap_or(character),
        '、' => ',',
        '。' => '.',
        '【' => '[',
        '】' => ']',
        '《' | '〈' => '<',
        '》' | '〉' => '>',
        '−' | '–' => '-',
        _ => character,
    }
}

fn is_line_end(character: char) -> bool {
    matches!(character, '\n' | '\r')
}

fn is_blank(character: char) -> bool {
    let invisible = matches!(character, '\u{feff}' | '\u{200b}');
    invisible || character.is_whitespace() && !is_line_end(character)
}

fn is_word_part(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

/// The kind, the text and the length in bytes of the token that starts `rest`.
fn scan(first: char, rest: &str) -> (Kind, String, usize) {
    let spelled = |kind, length: usize| (kind, rest[..length].chars().map(plain).collect(), length);
    match plain(first) {
        '"' | '“' | '”' => scan_string(first, rest, ['"', '＂', '“', '”']),
        '\'' | '‘' | '’' => scan_string(first, rest, ['\'', '＇', '‘', '’']),
        '0'..='9' => spelled(Kind::Number, number_length(rest)),
        letter if is_word_part(letter) => {
            let end = rest.find(|next| !is_word_part(plain(next)));
            spelled(Kind::Word, end.unwrap_or(rest.len()))
        }
        _ => SYMBOLS
            .iter()
            .find_map(|&symbol| Some((Kind::Symbol, symbol.into(), symbol_length(rest, symbol)?)))
            .unwrap_or_else(|| spelled(Kind::Stray, first.len_utf8())),
    }
}

fn symbol_length(rest: &str, symbol: &str) -> Option<usize> {
    let mut remaining = rest;
    for wanted in symbol.chars() {
        remaining = remaining
            .trim_start_matches(is_blank)
            .strip_prefix(|found| plain(found) == wanted)?;
    }
    Some(rest.len() - remaining.len())
}

fn number_length(rest: &str) -> usize {
    let mut characters = rest.char_indices().map(|(at, c)| (at, plain(c))).peekable();
    let mut previous = '0';
    while let Some((at, character)) = characters.next() {
        let next = characters.peek().map_or(' ', |(_, next)| *next);
        let continues = match character {
            '.' => !is_word_part(next) || next.is_ascii_digit(),
            '+' | '-' => matches!(previous, 'e' | 'E') && next.is_ascii_digit(),
            _ => is_word_part(character),
        };
        if !continues {
            return at;
        }
        previous = character;
    }
    rest.len()
}

/// A string ends at its opening quote's partner, so other quotes may stand in
/// it. Editors mix the styles, so failing that it ends at its last `quotes`.
fn scan_string(opening: char, rest: &str, quotes: [char; 4]) -> (Kind, String, usize) {
    let partner = match opening {
        '“' => '”',
        '‘' => '’',
        same => same,
    };
    let mut content = String::new();
    let (mut nested, mut fallback, mut line_end) = (0_usize, None, rest.len());
    let mut characters = rest.char_indices().skip(1).peekable();
    while let Some((at, character)) = characters.next() {
        let end = at + character.len_utf8();
        if is_line_end(character) {
            line_end = at;
            break;
        } else if character == '\\'
            && let Some((_, escaped)) = characters.next_if(|(_, next)| "\\\"'nt".contains(*next))
        {
            content.push(match escaped {
                'n' => '\n',
                't' => '\t',
                itself => itself,
            });
            continue;
        } else if character == partner {
            match nested.checked_sub(1) {
                Some(outer) => nested = outer,
                None => return (Kind::Text, content, end),
            }
        } else if character == opening {
            nested += 1;
        }
        if quotes.contains(&character) {
            fallback = Some((content.len(), end));
        }
        content.push(character);
    }
    match fallback {
        Some((content_length, end)) => {
            content.truncate(content_length);
            (Kind::Text, content, end)
        }
        None => (Kind::UnclosedText, content, line_end),
    }
}

/// The text that `span` covers, on one line and without comments between lines.
pub fn excerpt(span: Span, text: &str) -> String {
    let covered = text.get(span.start..span.end).unwrap_or_default();
    let (mut excerpt, mut previous_end) = (String::new(), 0);
    for token in tokenize(covered) {
        if token.span.start > previous_end {
            excerpt.push(' ');
        }
        excerpt.push_str(&covered[token.span.start..token.span.end]);
        previous_end = token.span.end;
    }
    excerpt
}
