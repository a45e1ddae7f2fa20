//! A table of stories and cases, of which CI runs a sample.

/// Makes each story a test in each case's module. A cell marked `full` is left to the full run.
/// The calling module has a `Case` of a publisher, a subscriber and an attach, and their `Library`.
macro_rules! matrix {
    ($stories:tt for $($module:ident: $publisher:ident $subscriber:ident $attach:ident $runs:tt,)*) => {$(
        mod $module {
            use super::{Attach, Case, Library};

            const CASE: Case = Case {
                publisher: Library::$publisher,
                subscriber: Library::$subscriber,
                attach: Attach::$attach,
            };
            $crate::rig::matrix!($stories $runs);
        }
    )*};
    ([$($story:ident,)*] [$($run:ident)*]) => {$(
        $crate::rig::matrix!($run $story);
    )*};
    (always $story:ident $(#[$attribute:meta])?) => {
        #[test]
        $(#[$attribute])?
        fn $story() {
            super::$story(CASE);
        }
    };
    (full $story:ident) => {
        $crate::rig::matrix!(always $story #[ignore = "`cargo xtask test --full` runs it"]);
    };
}

pub(crate) use matrix;
