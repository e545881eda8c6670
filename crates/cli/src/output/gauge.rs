//! One piece of work in progress, with lines above its bar.
//!
//! Failed writes are ignored here. The work must not be abandoned because nobody reads its progress.

use indicatif::ProgressBar;

use super::{
    render::text::clean,
    report::{Form, measure, spinner},
    stdio,
};

/// The bar, which only a terminal has, goes when this is dropped.
pub struct Gauge(ProgressBar);

impl Gauge {
    pub fn new(form: Form, title: &str) -> Self {
        Self(if form == Form::Bars { spinner(clean(title)) } else { ProgressBar::hidden() })
    }

    pub fn measure(&self, done: u32, total: u32) {
        measure(&self.0, done, total);
    }

    pub fn describe(&self, text: &str) {
        self.0.set_message(clean(text));
    }

    /// Writes lines to stdout.
    pub fn print(&self, lines: &[String]) {
        self.0.suspend(|| drop(stdio::lines(lines)));
    }

    /// Writes lines to stderr.
    pub fn note(&self, lines: &[String]) {
        self.0.suspend(|| stdio::notes(lines));
    }
}

impl Drop for Gauge {
    fn drop(&mut self) {
        self.0.finish_and_clear();
    }
}
