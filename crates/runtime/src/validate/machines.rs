//! Whether this account can have a machine type in this region.

use serde_json::Value;

use super::Relations;
use crate::report::{Path, Report, listing};
use crate::zones;

impl Relations<'_> {
    pub(super) fn check_main_machine(&self, given: &Value, report: &mut Report) {
        let (path, wanted) = (Path::Root.key("machineType"), self.catalog.wanted_zones());
        match given.get("machineType") {
            Some(Value::String(machine)) => {
                self.check_machine(machine, wanted, &path, report);
            }
            // A trial whose cloud is at fault has no known default.
            None if self.stored.is_none() && !given.get("provider").is_some_and(Value::is_null) => {
                if let Some(machine) = self.catalog.default_machine() {
                    self.check_discovered(machine, wanted, &path, report);
                }
            }
            _ => {}
        }
    }

    /// Checks a machine type that the request names.
    pub(super) fn check_machine(&self, machine: &str, wanted_zones: usize, path: &Path<'_>, report: &mut Report) {
        let is_internal = |machine: &str| {
            self.catalog
                .offer()
                .internal_only_machines
                .iter()
                .any(|start| !start.is_empty() && machine.starts_with(start))
        };
        if self.context.is_external() && is_internal(machine) {
            let open = listing(self.catalog.offer().regular_machines.iter().filter(|machine| !is_internal(machine)));
            report.add(
                path,
                format_args!("{machine} is for internal accounts only; the regular types for this account are {open}"),
            );
        }
        match self.catalog.cloud().family(machine).zip(self.region) {
            Some((regions, region)) if !regions.contains_key(region) => {
                report.add(
                    path,
                    format_args!("{machine} is not available in {region}, only in: {}", listing(regions.keys())),
                );
            }
            _ => self.check_discovered(machine, wanted_zones, path, report),
        }
    }

    fn check_discovered(&self, machine: &str, wanted: usize, path: &Path<'_>, report: &mut Report) {
        if let Some(discovered) = self.discovered.filter(|_| self.catalog.cloud().zones_discovery) {
            let found = zones::discovered(discovered, machine).len();
            if found < wanted {
                report.add(
                    path,
                    format_args!("{machine} needs {wanted} or more zones in discoveredZones, which has {found}"),
                );
            }
        }
    }
}
