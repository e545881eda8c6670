//! The translation, through its public API.

mod configuration;
mod departures;
mod documents;
mod imports;
mod migration;
mod order;
mod parameters;
mod plans;
mod pools;
mod properties;
mod schemas;
mod spellings;
mod stored;
mod updates;
