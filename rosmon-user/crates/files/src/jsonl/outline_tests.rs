//! They are apart from the outline because a benchmark compiles that file alone.

use super::line::Members;
use super::outline::{Json, MAX_DEPTH};

const SAMPLE: &str = r#" {"time": -1.50e+3,"a\u0062\/":{"é":[1,{"x":null},[],"\"\n"],"o":{}, "t":true},"z":0,"z":false,"\u0000z":1,"a_long_key":2,"b_long_key":3} "#;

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
