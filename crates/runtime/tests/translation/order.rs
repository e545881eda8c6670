//! A configuration and a request that each test bends to its purpose.

use ferry_runtime::*;
use serde_json::{Value, json};

pub const MAIN: &str = "/spec/shoot/provider/workers/0";
pub const POOLS: &str = "/spec/shoot/provider/additionalWorkers";
pub const API_SERVER: &str = "/spec/shoot/kubernetes/kubeAPIServer";

/// An RFC 7386 merge patch.
pub fn patch(target: &mut Value, changes: Value) {
    let Value::Object(changes) = changes else { return *target = changes };
    if !target.is_object() {
        *target = json!({});
    }
    for (key, change) in changes {
        match target.as_object_mut() {
            Some(target) if change.is_null() => drop(target.remove(&key)),
            _ => patch(&mut target[&key], change),
        }
    }
}

/// The example configuration, patched.
pub fn load(changes: Value) -> Result<Config, ConfigError> {
    let example = document_to_json(EXAMPLE_CONFIG.as_bytes()).expect("the example is YAML");
    let mut config = serde_json::from_str(&example).expect("it became JSON");
    patch(&mut config, changes);
    Config::load(config.to_string().as_bytes(), None, None)
}

pub fn pool(name: &str, changes: Value) -> Value {
    let mut pool =
        json!({ "name": name, "machineType": "mi.large", "haZones": false, "autoScalerMin": 1, "autoScalerMax": 5 });
    patch(&mut pool, changes);
    pool
}

pub fn pools<const N: usize>(pools: [Value; N]) -> Value {
    json!({ "additionalWorkerNodePools": pools.to_vec() })
}

pub fn oidc_entry(changes: Value) -> Value {
    let mut entry = json!({
        "clientID": "portal", "issuerURL": "https://id.example.org/portal", "groupsClaim": "roles", "groupsPrefix": "id:",
        "usernameClaim": "mail", "usernamePrefix": "-", "signingAlgs": ["ES384"],
    });
    patch(&mut entry, changes);
    entry
}

/// The fields that are blamed, sorted. Empty if the request was accepted.
pub fn blamed<T>(result: Result<T, Rejection>) -> Vec<String> {
    let mut fields: Vec<String> = match result {
        Ok(_) => Vec::new(),
        Err(Rejection::Invalid(violations)) => violations.into_iter().map(|violation| violation.field).collect(),
        Err(Rejection::Gap(gap)) => panic!("{gap}"),
    };
    fields.sort();
    fields
}

/// The value at two joined JSON pointers. Null means that the key is omitted.
pub fn at(runtime: &Value, parent: &str, child: &str) -> Value {
    let value = runtime.pointer(&format!("{parent}{child}"));
    assert_ne!(value, Some(&Value::Null), "{parent}{child} is written as null");
    value.cloned().unwrap_or_default()
}

#[derive(Clone)]
pub struct Order {
    pub config: Config,
    pub request: ProvisionRequest,
}

pub fn order(plan: &str) -> Order {
    let region = match Plan::find(plan).and_then(Plan::provider) {
        Some(Provider::Azure) => "westeurope",
        Some(Provider::Gcp) => "europe-west3",
        Some(Provider::OpenStack) => "eu-de-1",
        Some(Provider::Gdch) => "us-west16",
        None if plan == "trial" => "",
        _ => "eu-central-1",
    };
    let request = ProvisionRequest {
        instance_id: "shop".into(),
        service_id: SERVICE_ID.into(),
        plan: plan.into(),
        context: json!({ "globalaccount_id": "acme", "subaccount_id": "retail", "user_id": "Ada@Example.com" })
            .to_string(),
        parameters: if region.is_empty() {
            json!({ "name": "shop" })
        } else {
            json!({ "name": "shop", "region": region })
        }
        .to_string(),
        secret_binding_name: "pool-1".into(),
        ..ProvisionRequest::default()
    };
    Order { config: load(json!({})).expect("the example loads"), request }
}

fn extended(raw: &str, more: Value) -> String {
    let mut members: serde_json::Map<_, _> = serde_json::from_str(raw).expect("an object");
    members.extend(more.as_object().expect("an object").clone());
    Value::from(members).to_string()
}

impl Order {
    pub fn config(self, changes: Value) -> Self {
        Self { config: load(changes).expect("the test's configuration loads"), ..self }
    }

    pub fn with(mut self, parameters: Value) -> Self {
        self.request.parameters = extended(&self.request.parameters, parameters);
        self
    }

    pub fn context(mut self, context: Value) -> Self {
        self.request.context = extended(&self.request.context, context);
        self
    }

    pub fn edit(mut self, edit: impl FnOnce(&mut ProvisionRequest)) -> Self {
        edit(&mut self.request);
        self
    }

    pub fn via(self, platform_region: &str) -> Self {
        self.edit(|request| request.platform_region = platform_region.into())
    }

    pub fn discovered(self, zones: Value) -> Self {
        self.edit(|request| request.discovered_zones = serde_json::from_value(zones).expect("zones by machine type"))
    }

    pub fn admit(&self) -> Result<Instance, Rejection> {
        admit(&self.config, &self.request, &Generated::from_random([0xab; 20]))
    }

    pub fn blamed(&self) -> Vec<String> {
        blamed(self.admit())
    }

    pub fn live(self) -> Live {
        let instance = self.admit().expect("the order is valid");
        let driver = self.config.mode(instance.plan).driver();
        let runtime = render(&self.config, &instance, driver).expect("what is admitted renders");
        Live { config: self.config, instance, runtime }
    }

    pub fn runtime(self) -> Value {
        self.live().runtime
    }
}

/// A provisioned instance.
#[derive(Clone, Debug)]
pub struct Live {
    pub config: Config,
    pub instance: Instance,
    pub runtime: Value,
}

pub fn queued(request: &Value) -> Result<Update, Rejection> {
    Update::parse(&UpdateRequest::from_document(request.to_string().as_bytes()).expect("an update request"))
}

impl Live {
    pub fn send(&self, request: Value) -> Result<Self, Rejection> {
        let driver = self.config.driver(Some(&self.runtime));
        let updated = update(&self.config, &self.instance, Some(&self.runtime), &queued(&request)?, driver)?;
        let runtime = updated.runtime.expect("a Runtime was given");
        Ok(Self { config: self.config.clone(), instance: updated.instance, runtime })
    }

    pub fn update(&self, parameters: Value) -> Self {
        self.send(json!({ "parameters": parameters })).expect("the update is valid")
    }

    pub fn blamed(&self, parameters: Value) -> Vec<String> {
        blamed(self.send(json!({ "parameters": parameters })))
    }

    pub fn config(self, changes: Value) -> Self {
        Self { config: load(changes).expect("the test's configuration loads"), ..self }
    }

    /// As an operator would, by hand.
    pub fn edit(mut self, pointer: &str, changes: Value) -> Self {
        patch(self.runtime.pointer_mut(pointer).expect("the path exists"), changes);
        self
    }

    pub fn at(&self, parent: &str, child: &str) -> Value {
        at(&self.runtime, parent, child)
    }

    pub fn state(&self) -> (&Instance, &Value) {
        (&self.instance, &self.runtime)
    }
}
