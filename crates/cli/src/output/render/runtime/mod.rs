//! Runtimes and plans as tables, and one runtime in full.

pub mod operations;
pub mod reports;

use ferry_api::runtime::{Plan, Runtime};
use serde_json::Value;

use super::{
    text::{fields, table, words},
    yaml,
};

pub fn list(runtimes: &[Runtime]) -> Vec<String> {
    if runtimes.is_empty() {
        return vec!["There are no runtimes.".to_owned()];
    }
    let rows = runtimes.iter().map(|it| {
        let last = it.last_operation.as_ref().map(operations::brief).unwrap_or_default();
        [&it.instance_id, &it.plan, &it.region, &it.shoot_name, &operations::driver(it.driver()), &state(it), &last]
            .map(String::clone)
    });
    table(["INSTANCE", "PLAN", "REGION", "SHOOT", "DRIVER", "STATE", "LAST OPERATION"], rows)
}

pub fn describe(runtime: &Runtime) -> Vec<String> {
    let last = runtime.last_operation.as_ref().map(|last| format!("{} ({})", operations::brief(last), last.id));
    let view = runtime.provisioner.clone().unwrap_or_default();
    let mut lines = fields([
        ("Instance:", runtime.instance_id.clone()),
        ("Name:", runtime.name.clone()),
        ("Plan:", runtime.plan.clone()),
        ("State:", state(runtime)),
        ("Driver:", operations::driver(runtime.driver())),
        ("Runtime id:", runtime.runtime_id.clone()),
        ("Shoot:", runtime.shoot_name.clone()),
        ("Region:", runtime.region.clone()),
        ("Platform region:", runtime.platform_region.clone()),
        ("Global account:", runtime.global_account_id.clone()),
        ("Subaccount:", runtime.subaccount_id.clone()),
        ("Has a resource:", if runtime.has_resource { "yes" } else { "no" }.to_owned()),
        ("Last operation:", last.unwrap_or_default()),
        ("Provisioner:", view.error),
    ]);
    for (title, json) in [
        ("Spec:", &runtime.spec_json),
        ("Status:", &runtime.status_json),
        ("The Provisioner's view:", &view.cluster_config_json),
        ("The Provisioner's last operation:", &view.last_operation_json),
    ] {
        lines.extend(section(title, json));
    }
    lines
}

pub fn plans(plans: &[Plan]) -> Vec<String> {
    let rows =
        plans.iter().map(|it| [it.name.clone(), it.id.clone(), if it.enabled { "yes" } else { "no" }.to_owned()]);
    table(["NAME", "ID", "ENABLED"], rows)
}

fn state(runtime: &Runtime) -> String {
    if runtime.expired {
        "expired".to_owned()
    } else {
        words(runtime.state().as_str_name().trim_start_matches("RUNTIME_"))
    }
}

/// JSON text as indented YAML under a title, unless there is none.
fn section(title: &str, json: &str) -> Vec<String> {
    let value = serde_json::from_str::<Value>(json).ok().filter(|value| !value.is_null());
    let Some(text) = value.and_then(|value| yaml::document(&value).ok()) else { return Vec::new() };
    std::iter::once(title.to_owned()).chain(text.lines().map(|line| format!("  {line}"))).collect()
}
