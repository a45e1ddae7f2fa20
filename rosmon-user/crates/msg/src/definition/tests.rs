use super::super::error::{LineFault, MAX_DEPTH, MAX_TYPES};
use super::super::examples::{IMAGE, image_start, nested, parse, words};
use super::*;

#[test]
fn an_image_is_judged_without_its_pixels() {
    let (image, start) = (parse(IMAGE).unwrap(), image_start(2_764_800));
    let len = start.len() as u32 + 2_764_800;
    assert_eq!((image.min_size(), image.fixed_size()), (37, None));
    assert_eq!(image.fit(len, &start), Fit::Exact);
    assert_eq!(image.fit(len + 1, &start), Fit::Wrong);
    assert_eq!(image.fit(len, &[]), Fit::Undecided { needs: 16 });
    assert_eq!(image.fit(len, &start[..16]), Fit::Undecided { needs: 31 });
}

#[test]
fn a_count_that_leaves_no_room_for_the_rest_is_wrong_at_once() {
    let definition = parse("Item[] items\nfloat64 last\n--Item\nstring a\nint32 b").unwrap();
    assert_eq!(definition.fit(11, &[]), Fit::Wrong);
    assert_eq!(definition.fit(28, &words(&[3])), Fit::Wrong);
    assert_eq!(definition.fit(28, &words(&[2, 1])), Fit::Wrong);
    let undecided = Fit::Undecided { needs: 16 };
    assert_eq!(definition.fit(28, &words(&[2, 0])), undecided);
}

#[test]
fn a_fixed_size_type_is_judged_by_its_length_alone() {
    let definition = parse("V[2] v\nstring[0] none\n--V\nfloat64[3] x").unwrap();
    assert_eq!(definition.fixed_size(), Some(48));
    assert_eq!(definition.fit_within(48, &[], &mut 0), Some(Fit::Exact));
    assert_eq!(definition.fit_within(49, &[], &mut 0), Some(Fit::Wrong));
}

#[test]
fn each_count_costs_one_unit_of_the_budget() {
    let (definition, body) = (parse("string[] names").unwrap(), words(&[2, 0, 0]));
    let mut budget = 5;
    let mut fit = || definition.fit_within(12, &body, &mut budget);
    assert_eq!([fit(), fit()], [Some(Fit::Exact), None]);
    assert_eq!(budget, 0);
}

#[test]
fn types_that_expand_to_astronomical_trees_cost_nothing() {
    for fields in ["T a\nT b\nT c", "T[4000000000] a"] {
        let definition = parse(&nested(60, fields, "")).unwrap();
        assert_eq!(definition.fit(0, &[]), Fit::Exact);
    }
    let empties = parse("Empty[] many\n--Empty").unwrap();
    assert_eq!(empties.fit(4, &words(&[u32::MAX])), Fit::Exact);

    let strings = parse(&nested(29, "T a\nT b", "string s")).unwrap();
    assert_eq!(strings.min_size(), 1 << 31);
    assert_eq!(strings.fit(1 << 31, &[0; 64]), Fit::Undecided { needs: 68 });
}

#[test]
fn each_limit_is_enforced() {
    let error = |text: &str| parse(text).unwrap_err();
    assert!(parse(&nested(MAX_DEPTH - 1, "T a", "")).is_ok());
    assert_eq!(
        error(&nested(MAX_DEPTH, "T a", "")),
        DefinitionError::TooDeep
    );
    let deep_end_first = format!("T40 shortcut\n{}", nested(MAX_DEPTH, "T a", ""));
    assert_eq!(error(&deep_end_first), DefinitionError::TooDeep);
    assert_eq!(
        error(&"#".repeat(MAX_TEXT_BYTES + 1)),
        DefinitionError::TooLong
    );
    for text in [
        "float64[536870912] x",
        "A[4294967295] a\nA[4294967295] b\n--A\nbyte[4294967295] x",
    ] {
        assert_eq!(error(text), DefinitionError::TooLarge("p/Root".into()));
    }

    let wide: String = (0..MAX_TYPES).map(|n| format!("T{n} f{n}\n")).collect();
    let assemble = |leaf: &str| {
        let load = |name: &str| Some(if name == "p/Root" { &wide } else { leaf }.to_owned());
        Definition::assemble("p/Root", load).unwrap_err()
    };
    assert_eq!(assemble(""), DefinitionError::TooManyTypes);
    assert_eq!(assemble(&"#".repeat(1000)), DefinitionError::TooLong);
}

#[test]
fn errors_name_their_cause() {
    for (text, message) in [
        ("A a\n--A\nRoot[] again", "p/Root contains itself"),
        ("Header h", "the definition of std_msgs/Header is missing"),
        (
            "===\nint8 a",
            "a line of `=` is followed by \"int8 a\", not by `MSG: package/Type`",
        ),
        (
            "A a\n--A\n\nint8",
            "line 2 of p/A, \"int8\", is neither `type name` nor `type NAME=value`",
        ),
    ] {
        assert_eq!(parse(text).unwrap_err().to_string(), message);
    }
    for (text, expected) in [
        ("int8 a b", LineFault::NotADeclaration),
        ("int8 A=1=2", LineFault::NotADeclaration),
        ("../p/A a", LineFault::TypeName),
        ("int8 a\"", LineFault::FieldName),
        ("int8[2][2] a", LineFault::ArraySuffix),
        ("int8[4294967296] a", LineFault::ArraySuffix),
        ("time T=1", LineFault::ConstantType),
        ("int8 a\nint16 a", LineFault::DuplicateField),
    ] {
        let error = parse(text).unwrap_err();
        assert!(
            matches!(error, DefinitionError::BadLine { fault, .. } if fault == expected),
            "{text}: {error}"
        );
    }
}

#[test]
fn no_name_that_could_leave_a_folder_is_loaded() {
    for name in ["../etc", "p/../A", "/p/A", "p/A\0", "p/", "A", "*", ""] {
        let outcome = Definition::assemble(name, |name| panic!("asked for {name}"));
        assert_eq!(
            outcome.unwrap_err(),
            DefinitionError::BadTypeName(name.into())
        );
    }
}

#[test]
fn a_header_is_one_only_with_the_real_fields() {
    let text = "Header header\n====\nMSG: std_msgs/Header\n";
    assert!(!parse(text).unwrap().has_header());
    let real = format!("{text}uint32 seq\ntime stamp\nstring frame_id");
    assert!(parse(&real).unwrap().has_header());
}

#[test]
fn tabs_separate_like_spaces() {
    let md5 = |text| parse(text).unwrap().md5().to_owned();
    assert_eq!(
        md5("int8\ta\nint8\tA\t=\t1\nstring\tS =a b"),
        md5("int8 a\nint8 A=1\nstring S=a b")
    );
}

#[test]
fn constants_keep_their_values() {
    let text = "int8 A=-3 # c\nfloat32 F=0.5\nbool B=True\nstring S= a # b \nint8 BAD=x";
    let definition = parse(text).unwrap();
    assert_eq!(definition.constant("A"), Some(Value::Int(-3)));
    assert_eq!(definition.constant("F"), Some(Value::Float(0.5)));
    assert_eq!(definition.constant("B"), Some(Value::Bool(true)));
    assert_eq!(definition.constant("S"), Some(Value::Text(b"a # b")));
    assert!(matches!(
        definition.constant("BAD"),
        Some(Value::Unknown(_))
    ));
    assert_eq!(definition.constant("a"), None);
}

#[test]
fn mutated_text_is_refused_or_fits_its_smallest_message() {
    let mut random = fastrand::Rng::with_seed(1);
    let pieces = [
        "", " ", "\n", "\r", "=", "#", "[]", "[3]", "[", "/", "é", "\u{a0}", "===\n",
    ];
    let mut accepted = 0;
    for _ in 0..20_000 {
        let mut text = format!("string S=x\nint8 N=1\n{IMAGE}");
        for _ in 0..random.usize(1..4) {
            let start = text.floor_char_boundary(random.usize(..text.len()));
            let end = text.floor_char_boundary(start + random.usize(..3));
            text.replace_range(start..end, random.choice(pieces).unwrap());
        }
        if let Ok(definition) = parse(&text) {
            let smallest = vec![0; definition.min_size() as usize];
            assert_eq!(definition.fit(smallest.len() as u32, &smallest), Fit::Exact);
            accepted += 1;
        }
    }
    assert!(accepted > 1000, "only {accepted} were accepted");
}
