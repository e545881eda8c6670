//! The inputs of the Provisioner's mutations.

use serde_json::{Value, json};

use super::fields::{ADMINISTRATORS, FILTER_DISABLED, OIDC, Part, ZONES, record_of, text, texts};
use super::subnets;
use crate::catalog::Catalog;
use crate::edit::{put, set};
use crate::{Config, Instance, Rejection, Update, Updated, oidc};

const LONGEST_NAME: usize = 30;

/// What `upgradeShoot` can change, beside what is always sent.
const UPGRADABLE: [&str; 11] = [
    "kubernetesVersion",
    "purpose",
    "machineType",
    "machineImage",
    "machineImageVersion",
    "diskType",
    "volumeSizeGB",
    "autoScalerMin",
    "autoScalerMax",
    "maxSurge",
    "maxUnavailable",
];

/// The `ProvisionRuntimeInput` for a Runtime that was rendered for the Provisioner. `random` ends its name.
pub fn provision_input(
    config: &Config,
    instance: &Instance,
    runtime: &Value,
    random: [u8; 5],
) -> Result<Value, Rejection> {
    let provisioner =
        config.provisioner.as_ref().ok_or_else(|| Rejection::Gap("provisioner.url is not set".to_owned()))?;
    config.check_shoot_domain().map_err(|error| Rejection::Gap(error.to_string()))?;
    let domain = format!("{}.{}", instance.shoot_name, provisioner.shoot_domain);

    let record = record_of(runtime);
    let nodes = text(&record["workerCidr"]).unwrap_or_default();
    let cloud = subnets::provider_config(instance.provider, instance.plan, nodes, &texts(&record[ZONES]))?;
    let mut gardener = record.clone();
    put(&mut gardener, &[ZONES], None::<Value>);
    put(&mut gardener, &[ADMINISTRATORS], None::<Value>);
    put(&mut gardener, &[OIDC], oidc_config(&record));
    set(&mut gardener, &["providerSpecificConfig"], cloud);
    set(&mut gardener, &["euAccess"], instance.has_eu_access());
    set(&mut gardener, &["dnsConfig"], json!({ "domain": domain, "providers": provisioner.dns_providers }));
    put(&mut gardener, &["enableKubernetesVersionAutoUpdate"], provisioner.enable_kubernetes_version_auto_update);
    put(&mut gardener, &["enableMachineImageVersionAutoUpdate"], provisioner.enable_machine_image_version_auto_update);
    put(&mut gardener, &["exposureClassName"], provisioner.exposure_class_name.as_deref());

    let stem: String = instance.name().to_lowercase().chars().take(LONGEST_NAME).collect();
    let suffix: String = random.iter().map(|byte| char::from(b'a' + byte % 26)).collect();
    let labels = json!({
        "broker_instance_id": instance.instance_id,
        "global_subaccount_id": instance.context.subaccount_id,
        "operator_grafanaUrl": format!("https://grafana.{domain}"),
    });
    Ok(json!({
        "runtimeInput": { "name": format!("{stem}-{suffix}"), "labels": labels },
        "clusterConfig": { "gardenerConfig": gardener, ADMINISTRATORS: texts(&record[ADMINISTRATORS]) },
    }))
}

/// The `UpgradeShootInput` for an accepted update. Its values come from the updated Runtime, if there is one.
pub fn upgrade_input(config: &Config, update: &Update, updated: &Updated) -> Result<Value, Rejection> {
    let given = update.carried(config, &updated.instance);
    let mut record = updated.runtime.as_ref().map_or_else(|| stored_record(config, &updated.instance), record_of);
    // With a Runtime, a name that is only repeated keeps the type that it was once resolved to.
    if let (Some(machine), None) = (&given.machine_type, &updated.runtime) {
        set(&mut record, &["machineType"], Catalog::of(config, &updated.instance).resolve(machine));
    }
    let mut input = patch(&record, given.machine_type.is_some().then_some("machineType"));
    for (key, count) in [
        ("autoScalerMin", given.auto_scaler_min),
        ("autoScalerMax", given.auto_scaler_max),
        ("maxSurge", given.max_surge),
        ("maxUnavailable", given.max_unavailable),
    ] {
        put(&mut input, &["gardenerConfig", key], count);
    }
    Ok(input)
}

/// The `UpgradeShootInput` that tells the Provisioner what has become of a runtime under KIM.
pub fn revert_input(runtime: &Value) -> Value {
    patch(&record_of(runtime), UPGRADABLE)
}

/// What every upgrade sends, for an instance without a Runtime.
fn stored_record(config: &Config, instance: &Instance) -> Value {
    let mut record =
        json!({ FILTER_DISABLED: instance.context.is_external(), ADMINISTRATORS: instance.administrators() });
    Part::Oidc.read(&oidc::entries(&config.oidc_defaults, instance.parameters.oidc.as_ref())[0], &mut record);
    record
}

/// The filter flag always goes along, so that no default of the Provisioner's decides. So do the administrators, whom
/// it would otherwise remove.
fn patch<'a>(record: &Value, keys: impl IntoIterator<Item = &'a str>) -> Value {
    let mut gardener = json!({});
    for key in keys.into_iter().chain([FILTER_DISABLED]) {
        put(&mut gardener, &[key], record.get(key).cloned());
    }
    put(&mut gardener, &[OIDC], oidc_config(record));
    json!({ "gardenerConfig": gardener, ADMINISTRATORS: texts(&record[ADMINISTRATORS]) })
}

/// The Provisioner demands every key, even an empty one.
fn oidc_config(record: &Value) -> Option<Value> {
    let mut config = json!({
        "clientID": "", "issuerURL": "", "groupsClaim": "", "signingAlgs": [], "usernameClaim": "", "usernamePrefix": "",
    });
    for (key, value) in record[OIDC].as_object()? {
        config[key] = value.clone();
    }
    Some(config)
}
