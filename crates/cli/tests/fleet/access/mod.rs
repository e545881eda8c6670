//! Who may call the services, how much, and what they give away.

mod handover;
mod identities;
mod limits;
mod pki;
mod secrets;
pub mod site;
mod tenants;
mod walk;
mod web;
