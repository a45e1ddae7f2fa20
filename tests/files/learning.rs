//! `learn` on short bags: a file that can be used, or none.

use crate::rig::{Bag, Folder};

#[test]
fn a_bag_too_short_for_any_rule_gives_an_error_that_says_why_and_no_file() {
    let folder = Folder::of([Bag::named("r.bag").steady("/a", 0..300)]);

    let run = folder.shell("rosmon learn --input r.bag --topic a --output l.rosmon");

    assert_eq!(run.status, 2);
    run.assert_says("no rule can be learned");
    run.assert_says("the rate of /a: too few messages were seen");
    assert!(!folder.path("l.rosmon").exists());
}

#[test]
fn whatever_its_length_what_a_bag_teaches_passes_check_and_holds_of_that_bag() {
    let lengths = [100, 900, 1100, 2500, 9000];
    let bag = |millis| Bag::named(&format!("{millis}.bag")).steady("/a", 0..millis);
    let folder = Folder::of(lengths.map(bag));
    let mut taught = 0;
    for millis in lengths {
        let learn = format!("rosmon learn --input {millis}.bag --topic a --output l.rosmon");
        if folder.shell(&learn).status == 0 {
            taught += 1;
            let replay = format!("rosmon replay {millis}.bag l.rosmon");
            let run = folder.shell(&format!("rosmon check l.rosmon && {replay}"));
            assert_eq!(run.status, 0, "{run:?}");
        }
    }
    assert_eq!(taught, 3);
}
