//! The steps of a change of providers. Check turns each kind of request into the same thing, `Work`, and the other
//! steps carry that out without knowing which kind it was.

pub mod apply;
pub mod capture;
pub mod check;
mod draft;
mod migrate;
mod plan;
pub mod remove;
pub mod render;
pub mod serve;
mod site;
pub mod sources;
mod trial;
pub mod usage;
pub mod work;
