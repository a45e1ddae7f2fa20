//! What an interpreter runs, by its command line.

use std::path::Path;

use crate::processes::DELETED;

/// An interpreter's one-letter options, by what follows them.
struct Interpreter {
    /// Without a version.
    names: &'static [&'static str],
    /// Code, which is never shown.
    inline: &'static str,
    module: &'static str,
    valued: &'static str,
}

const INTERPRETERS: [Interpreter; 6] = [
    Interpreter {
        names: &["python", "pypy"],
        inline: "c",
        module: "m",
        valued: "WXQ",
    },
    Interpreter {
        names: &["sh", "ash", "bash", "dash", "zsh"],
        inline: "cs",
        module: "",
        valued: "oO",
    },
    Interpreter {
        names: &["perl"],
        inline: "eE",
        module: "",
        valued: "IMm",
    },
    Interpreter {
        names: &["ruby"],
        inline: "e",
        module: "",
        valued: "CEIr",
    },
    Interpreter {
        names: &["node", "nodejs"],
        inline: "ep",
        module: "",
        valued: "rC",
    },
    Interpreter {
        names: &["lua", "luajit"],
        inline: "e",
        module: "",
        valued: "l",
    },
];

/// `arguments` is the start of the command line, each word ending in a NUL.
pub fn script_of(exe: &Path, arguments: &[u8]) -> Option<String> {
    let name = exe.file_name()?.to_str()?.trim_end_matches(DELETED);
    let name = name.trim_end_matches(|it: char| it.is_ascii_digit() || it == '.');
    let interpreter = INTERPRETERS.iter().find(|it| it.names.contains(&name))?;
    let whole_words = &arguments[..memchr::memrchr(0, arguments)?];
    let words = whole_words
        .split(|&byte| byte == 0)
        .map(String::from_utf8_lossy);
    interpreter.script(words.skip(1).map(String::from))
}

impl Interpreter {
    fn script(&self, mut words: impl Iterator<Item = String>) -> Option<String> {
        loop {
            let word = words.next()?;
            let letters = match word.strip_prefix('-') {
                None | Some("") => return Some(word).filter(|it| !it.is_empty()),
                Some("-") => return words.next(),
                Some(long) if long.starts_with('-') && long.contains('=') => continue,
                // The next word may be its value, or the script.
                Some(long) if long.starts_with('-') => return None,
                Some(letters) => letters,
            };
            let takes_value = |it| {
                [self.inline, self.module, self.valued]
                    .iter()
                    .any(|set| set.contains(it))
            };
            let Some((at, letter)) = letters.char_indices().find(|&(_, it)| takes_value(it)) else {
                continue;
            };
            if self.inline.contains(letter) {
                return Some(format!("-{letter}"));
            }
            let value = match &letters[at + 1..] {
                "" => words.next()?,
                attached => attached.to_owned(),
            };
            if self.module.contains(letter) {
                return Some(format!("-{letter} {value}"));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_script_is_found_among_options_and_code_is_never_shown() {
        for (exe, line, script) in [
            (
                "/usr/bin/python3.11",
                "python3 talker.py __name:=a ",
                Some("talker.py"),
            ),
            (
                "/usr/bin/python2.7 (deleted)",
                "python -u -W ignore -Xdev /a.py ",
                Some("/a.py"),
            ),
            (
                "/usr/bin/python3",
                "python3 -Bm rostopic echo ",
                Some("-m rostopic"),
            ),
            ("/usr/bin/python3", "python3 -uc secret ", Some("-c")),
            ("/usr/bin/python3", "python3 -- -odd.py ", Some("-odd.py")),
            ("/usr/bin/python3", "python3 - ", Some("-")),
            ("/usr/bin/python3", "python3 ", None),
            ("/usr/bin/python3", "python3 /a/path/that/was/cu", None),
            ("/usr/bin/bash", "bash -eo pipefail run.sh ", Some("run.sh")),
            ("/usr/bin/node", "node --stack-size=9 a.js ", Some("a.js")),
            ("/usr/bin/node", "node --eval secret ", None),
            ("/usr/bin/curl", "python3 talker.py ", None),
        ] {
            let arguments = line.replace(' ', "\0");
            let found = script_of(Path::new(exe), arguments.as_bytes());
            assert_eq!(found.as_deref(), script, "{line}");
        }
    }
}
