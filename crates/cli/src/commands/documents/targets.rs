//! The runtimes that a migration command is about, from its flags or from a list in a file.

use ferry_api::runtime::{LiveValues, ProvisionRequest, Target, Targets};
use ferry_runtime::document_to_json;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use super::{
    file::{check_distinct, load},
    requests::{parse_provision, provision},
};
use crate::{
    args::{TargetsArgs, Usage},
    outcome::Error,
};

const TEXT: &str = "a string; in YAML, put a number in quotes";

/// `order` is the path of a single instance's request.
pub fn targets(args: &TargetsArgs, order: Option<&str>) -> Result<Targets, Error> {
    let (live, shoot) = (args.live.values(), args.live.shoot.as_deref());
    let named = |id: &String| Target { instance_id: id.clone(), ..Target::default() };
    let runtimes = match (&args.instances[..], &args.file) {
        ([id], _) => {
            check_distinct([shoot, order])?;
            let shoot_json = shoot.map(|path| load(path, document_to_json)).transpose()?.unwrap_or_default();
            let order = order.map(provision).transpose()?.map(|order| for_instance(order, id));
            vec![Target { live, shoot_json, order, ..named(id) }]
        }
        _ if live.is_some() || shoot.is_some() || order.is_some() => return Err(Usage::NotOneInstance.into()),
        (_, Some(path)) => load(path, parse_list)?,
        (ids, None) => ids.iter().map(named).collect(),
    };
    Ok(Targets { runtimes, filter: args.all.then(|| (&args.filter).into()) })
}

fn for_instance(mut order: ProvisionRequest, id: &str) -> ProvisionRequest {
    if order.instance_id.is_empty() {
        order.instance_id = id.to_owned();
    }
    order
}

fn parse_list(bytes: &[u8]) -> Result<Vec<Target>, String> {
    let json = document_to_json(bytes).map_err(|error| error.to_string())?;
    let entries: Vec<Value> = serde_json::from_str(&json).unwrap_or_default();
    if entries.is_empty() {
        return Err("it must be a list of runtimes, each with an instanceId".to_owned());
    }
    entries
        .into_iter()
        .enumerate()
        .map(|(index, entry)| parse_target(Fields::new(format!("[{index}]"), entry)?))
        .collect()
}

fn parse_target(mut fields: Fields) -> Result<Target, String> {
    let path = fields.path.clone();
    let instance_id: String = fields.take("instanceId", TEXT)?.ok_or(format!("{path}.instanceId: is required"))?;
    let live = fields.take("live", "an object")?.map(|live| parse_live(Fields::new(format!("{path}.live"), live)?));
    let mut object = |key| fields.take(key, "an object").map(|it| it.map(|it| Value::Object(it).to_string()));
    let shoot_json = object("shoot")?.unwrap_or_default();
    let order = object("order")?.map(|order| parse_provision(order.as_bytes())).transpose();
    let order = order.map_err(|error| format!("{path}.order: {error}"))?.map(|order| for_instance(order, &instance_id));
    fields.finish(Target { instance_id, live: live.transpose()?, shoot_json, order })
}

fn parse_live(mut fields: Fields) -> Result<LiveValues, String> {
    let values = LiveValues {
        pods_cidr: fields.take("podsCidr", TEXT)?,
        services_cidr: fields.take("servicesCidr", TEXT)?,
        egress_filter: fields.take("egressFilter", "true or false")?,
        kubernetes_version: fields.take("kubernetesVersion", TEXT)?,
        machine_image_version: fields.take("machineImageVersion", TEXT)?,
        administrators: fields.take("administrators", "a list of strings")?.unwrap_or_default(),
    };
    fields.finish(values)
}

/// The members of an object. Protobuf's JSON reader would skip a misspelt key, and its errors quote values.
struct Fields {
    path: String,
    members: Map<String, Value>,
    known: Vec<&'static str>,
}

impl Fields {
    fn new(path: String, value: Value) -> Result<Self, String> {
        match value {
            Value::Object(members) => Ok(Self { path, members, known: Vec::new() }),
            _ => Err(format!("{path}: must be an object")),
        }
    }

    fn take<T: DeserializeOwned>(&mut self, key: &'static str, wanted: &str) -> Result<Option<T>, String> {
        self.known.push(key);
        let value = self.members.remove(key).unwrap_or_default();
        serde_json::from_value(value).map_err(|_| format!("{}.{key}: must be {wanted}", self.path))
    }

    fn finish<T>(self, read: T) -> Result<T, String> {
        match self.members.keys().next() {
            Some(key) => Err(format!("{}.{key}: is unknown; the keys are {}", self.path, self.known.join(", "))),
            None => Ok(read),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_list_carries_live_values_a_shoot_and_an_order() {
        let list = b"
- instanceId: old
  live: { kubernetesVersion: '1.30', egressFilter: false }
  shoot: { kind: Shoot }
  order: { plan: aws, context: { user_id: ada } }
- instanceId: plain";
        let [old, plain] = &parse_list(list).unwrap()[..] else { panic!("there are two entries") };
        let (live, order) = (old.live.as_ref().unwrap(), old.order.as_ref().unwrap());
        assert_eq!((live.kubernetes_version(), live.egress_filter), ("1.30", Some(false)));
        assert_eq!(old.shoot_json, r#"{"kind":"Shoot"}"#);
        assert_eq!((&*order.instance_id, &*order.context_json), ("old", r#"{"user_id":"ada"}"#));
        assert_eq!(*plain, Target { instance_id: "plain".into(), ..Target::default() });
    }

    #[test]
    fn a_bad_entry_is_named_by_its_path() {
        for (list, start) in [
            ("[]", "it must be a list"),
            ("instanceId: a", "it must be a list"),
            ("[a]", "[0]: must be an object"),
            ("[{instanceId: a}, {}]", "[1].instanceId: is required"),
            ("[{instanceId: a, live: {podCidr: x}}]", "[0].live.podCidr: is unknown"),
            ("[{instanceId: a, live: {kubernetesVersion: 1.30}}]", "[0].live.kubernetesVersion: must be a string"),
            ("[{instanceId: a, order: {plans: aws}}]", "[0].order: plans"),
        ] {
            let problem = parse_list(list.as_bytes()).unwrap_err();
            assert!(problem.starts_with(start), "{list}: {problem}");
        }
    }
}
