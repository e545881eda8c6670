//! Reaches a service, embedded or deployed, and keeps a watch going when the link breaks. It prints nothing.

mod channel;
pub mod outage;
mod paging;
pub mod watch;

pub use self::{
    channel::{Connection, cluster, has_default_kubeconfig},
    paging::all_pages,
};
