//! Links that are older than rosmon, and of which the master or their nodes say too little.

mod portless;
mod unlisted;
mod values;
