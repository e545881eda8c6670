//! The Runtime of an instance.

use serde_json::{Value, json};

use crate::catalog::Catalog;
use crate::cidr::{Cidr, DEFAULT_NODES, DEFAULT_PODS, DEFAULT_SERVICES};
use crate::edit::{object, put, set};
use crate::plan::Tier;
use crate::rules::POOLS;
use crate::{Config, DRIVER_LABEL, Driver, Instance, Networking, Rejection, expressible, oidc, worker};

/// The API version of Runtimes and GardenerClusters.
pub const API_VERSION: &str = "infrastructuremanager.kyma-project.io/v1";
/// The label that names a Runtime's instance.
pub const INSTANCE_LABEL: &str = "kyma-project.io/instance-id";
pub(crate) const PLAN_ID_LABEL: &str = "kyma-project.io/broker-plan-id";
pub(crate) const RUNTIME_ID_LABEL: &str = "kyma-project.io/runtime-id";
/// The label that names a Runtime's plan.
pub const PLAN_NAME_LABEL: &str = "kyma-project.io/broker-plan-name";
/// The label that names a Runtime's global account.
pub const GLOBAL_ACCOUNT_LABEL: &str = "kyma-project.io/global-account-id";
/// The label that names a Runtime's subaccount.
pub const SUBACCOUNT_LABEL: &str = "kyma-project.io/subaccount-id";

/// The Runtime, from stored state alone. An instance without a runtime id gets an empty name.
pub fn render(config: &Config, instance: &Instance, driver: Driver) -> Result<Value, Rejection> {
    let catalog = Catalog::of(config, instance);
    let mut spec = object([("shoot", shoot(&catalog, instance, driver)?), ("security", security(instance))]);
    put(&mut spec, &["auditLogAccessEnabled"], instance.parameters.audit_log_access.filter(|is_on| *is_on));
    Ok(object([
        ("apiVersion", API_VERSION.into()),
        ("kind", "Runtime".into()),
        ("metadata", metadata(config, instance, driver)),
        ("spec", spec),
    ]))
}

/// Fails where [`render`] would, at a fraction of its cost.
pub(crate) fn check_volumes(config: &Config, instance: &Instance, driver: Driver) -> Result<(), Rejection> {
    let catalog = Catalog::of(config, instance);
    let main = catalog.main_machine(instance.parameters.machine_type.as_deref())?;
    if config.volume_sizes.is_none() || !has_volume(instance, driver) {
        return Ok(());
    }
    let pools = instance.parameters.pools().iter().map(|pool| (pool.machine_type.as_str(), POOLS));
    let mut machines = [(main, "machineType")].into_iter().chain(pools);
    machines.try_for_each(|(machine, field)| catalog.base_volume_size(&catalog.resolve(machine), field).map(drop))
}

fn has_volume(instance: &Instance, driver: Driver) -> bool {
    driver == Driver::Kim || expressible::has_volume(instance.provider)
}

pub(crate) fn metadata(config: &Config, instance: &Instance, driver: Driver) -> Value {
    let name = instance.runtime_name().unwrap_or_default();
    let always = [
        (INSTANCE_LABEL, instance.instance_id.as_str()),
        (RUNTIME_ID_LABEL, &name),
        (PLAN_ID_LABEL, instance.plan.id()),
        (PLAN_NAME_LABEL, instance.plan.name()),
        (GLOBAL_ACCOUNT_LABEL, &instance.context.globalaccount_id),
        (SUBACCOUNT_LABEL, &instance.context.subaccount_id),
        ("kyma-project.io/region", &instance.region),
        ("operator.kyma-project.io/kyma-name", &name),
        ("kyma-project.io/shoot-name", &instance.shoot_name),
        ("kyma-project.io/provider", instance.provider.label()),
    ];
    let platform_region = instance.platform_region.as_str();
    let labels = always
        .into_iter()
        .chain((!platform_region.is_empty()).then_some(("kyma-project.io/platform-region", platform_region)))
        .chain(config.provisioner.is_some().then_some((DRIVER_LABEL, driver.label_value())))
        .collect();
    object([("name", name.into()), ("namespace", config.namespace.as_str().into()), ("labels", labels)])
}

fn shoot(catalog: &Catalog<'_>, instance: &Instance, driver: Driver) -> Result<Value, Rejection> {
    let (config, parameters) = (catalog.config, &instance.parameters);
    let pools = parameters.pools().iter().map(|pool| worker::additional(catalog, instance, pool));
    let provider = object([
        ("type", instance.provider.type_name().into()),
        ("workers", vec![worker::main(catalog, instance, has_volume(instance, driver))?].into()),
        ("additionalWorkers", pools.collect::<Result<_, _>>()?),
    ]);
    let mut shoot = object([
        ("name", instance.shoot_name.as_str().into()),
        ("purpose", catalog.purpose().into()),
        ("region", instance.region.as_str().into()),
        ("platformRegion", instance.platform_region.as_str().into()),
        ("secretBindingName", instance.secret_binding_name.as_str().into()),
        ("kubernetes", kubernetes(config, instance, driver)),
        ("provider", provider),
        ("networking", networking(parameters.networking.as_ref())),
    ]);
    // An older KIM's CRD refuses a field that it lacks, even one that is off.
    let has_open_shell = config.open_shell_accounts.contains(&instance.context.globalaccount_id);
    put(&mut shoot, &["enableNvidiaOpenshell"], has_open_shell.then_some(true));
    put(&mut shoot, &["enforceSeedLocation"], parameters.colocate_control_plane);
    put(&mut shoot, &["controlPlane", "highAvailability", "failureTolerance", "type"], catalog.failure_tolerance());
    if driver == Driver::Provisioner && matches!(instance.plan.tier(), Tier::Trial | Tier::Lite) {
        set(&mut shoot, &["licenceType"], "TestDevelopmentAndDemo");
    }
    Ok(shoot)
}

fn kubernetes(config: &Config, instance: &Instance, driver: Driver) -> Value {
    let parameters = &instance.parameters;
    let mut api_server =
        object([("additionalOidcConfig", oidc::entries(&config.oidc_defaults, parameters.oidc.as_ref()))]);
    if driver == Driver::Provisioner {
        oidc::mirror(&mut api_server);
    }
    if !parameters.allowed_cidrs().is_empty() {
        set(&mut api_server, &["acl", "allowedCIDRs"], parameters.allowed_cidrs());
    }
    object([("version", config.kubernetes_version.as_str().into()), ("kubeAPIServer", api_server)])
}

fn networking(given: Option<&Networking>) -> Value {
    let range = |given: Option<&String>, default: Cidr| given.cloned().unwrap_or_else(|| default.to_string()).into();
    let mut networking = object([
        ("type", "calico".into()),
        ("nodes", range(given.map(|given| &given.nodes), DEFAULT_NODES)),
        ("pods", range(given.and_then(|given| given.pods.as_ref()), DEFAULT_PODS)),
        ("services", range(given.and_then(|given| given.services.as_ref()), DEFAULT_SERVICES)),
    ]);
    put(&mut networking, &["dualStack"], given.and_then(|given| given.dual_stack).filter(|is_on| *is_on));
    networking
}

fn security(instance: &Instance) -> Value {
    json!({
        "administrators": instance.administrators(),
        "networking": { "filter": {
            "egress": { "enabled": !instance.context.is_external() },
            "ingress": { "enabled": instance.parameters.ingress_filtering == Some(true) },
        } },
    })
}
