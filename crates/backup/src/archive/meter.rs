//! Bounds how much a parser may read, as those of tar and age keep a header of any length in memory.

use std::{
    cell::Cell,
    io::{self, Read},
};

pub(super) struct Meter {
    /// The bytes left of the whole stream's limit.
    total: Cell<u64>,
    /// The bytes left for the step in hand.
    step: Cell<u64>,
    exceeded: Cell<bool>,
}

impl Meter {
    pub fn new(total: u64) -> Self {
        Self { total: total.into(), step: u64::MAX.into(), exceeded: false.into() }
    }

    pub fn allow(&self, step: u64) {
        self.step.set(step);
    }

    pub fn is_exceeded(&self) -> bool {
        self.exceeded.get()
    }

    pub fn reading<R>(&self, source: R) -> Metered<'_, R> {
        Metered { meter: self, source }
    }
}

pub(super) struct Metered<'a, R> {
    meter: &'a Meter,
    source: R,
}

impl<R: Read> Read for Metered<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.source.read(buffer)?;
        for budget in [&self.meter.total, &self.meter.step] {
            let Some(left) = budget.get().checked_sub(length as u64) else {
                self.meter.exceeded.set(true);
                return Err(io::ErrorKind::FileTooLarge.into());
            };
            budget.set(left);
        }
        Ok(length)
    }
}
