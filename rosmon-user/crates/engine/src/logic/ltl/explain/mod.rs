//! Why a formula came out as it did: follows, from the top down, the parts that decided it.

mod future;
mod past;

pub use self::future::Explainer;
pub use self::past::PastExplainer;
