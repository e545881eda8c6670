use ferry_api::runtime::OperationState;
use ferry_api::status::reason;
use ferry_api::types::Failure;
use ferry_runtime::{Driver, EXAMPLE_CONFIG, Generated, ProvisionRequest, SERVICE_ID, UpdateRequest, admit, render};
use serde_json::json;

use super::*;

/// A provisioned instance, whose operations end only when a test says so.
struct Bench {
    config: Config,
    ledger: Ledger,
    runtime: Value,
    calls: i64,
}

impl Bench {
    fn new(plan: &str) -> Self {
        let config = Config::load(EXAMPLE_CONFIG.as_bytes(), None, None).unwrap();
        let parameters = if plan == "aws" { json!({"name": "a", "region": "eu-west-1"}) } else { json!({"name": "a"}) };
        let order = ProvisionRequest {
            instance_id: "a".into(),
            service_id: SERVICE_ID.into(),
            plan: plan.into(),
            context: json!({"globalaccount_id": "g", "subaccount_id": "s", "user_id": "u"}).to_string(),
            parameters: parameters.to_string(),
            secret_binding_name: "binding".into(),
            ..Default::default()
        };
        let instance = admit(&config, &order, &Generated::from_random([1; 20])).unwrap();
        let runtime = render(&config, &instance, Driver::Kim).unwrap();
        let mut bench =
            Self { config, ledger: Ledger { instance_id: "a".into(), ..Default::default() }, runtime, calls: 0 };
        bench.call(|ticket, ledger| ticket.provision(ledger, "first", || Ok(instance))).unwrap();
        bench.end(true, Stage::Active);
        bench
    }

    /// Operations are named 1, 2 and so on, after the call that starts them. A refusal gives its reason.
    fn call(&mut self, rule: impl FnOnce(&Ticket<'_>, &mut Ledger) -> Answer) -> Result<Option<String>, String> {
        self.calls += 1;
        let now = Timestamp { seconds: self.calls, nanos: 0 };
        let (ticket, mut ledger) =
            (Ticket { config: &self.config, id: self.calls.to_string(), now }, self.ledger.clone());
        let answer = rule(&ticket, &mut ledger).map_err(|status| reason(&status).unwrap())?;
        self.ledger = ledger;
        Ok(answer)
    }

    fn update(&mut self, context: Value, parameters: Value) -> Result<Option<String>, String> {
        let (context, parameters) = (context.to_string(), parameters.to_string());
        let request = UpdateRequest { instance_id: "a".into(), context, parameters, ..Default::default() };
        let (update, mut runtime) = (Update::parse(&request).unwrap(), Some(self.runtime.clone()));
        self.call(|ticket, ledger| ticket.update(ledger, &update, &mut runtime))
    }

    fn resize(&mut self, maximum: u32) -> Result<Option<String>, String> {
        self.update(json!({}), json!({"autoScalerMax": maximum}))
    }

    fn activate(&mut self, active: bool) -> Result<Option<String>, String> {
        self.update(json!({"active": active}), json!({}))
    }

    fn end(&mut self, succeeds: bool, stage: Stage) {
        let entry = self.ledger.entries.iter_mut().find(|entry| entry.is_pending()).unwrap();
        entry.operation.failure = (!succeeds).then(Failure::default);
        entry.end("");
        self.ledger.state.as_mut().unwrap().stage = stage;
    }
}

fn operation(number: i64) -> Result<Option<String>, String> {
    Ok(Some(number.to_string()))
}

fn refused(reason: &str) -> Result<Option<String>, String> {
    Err(reason.into())
}

#[test]
fn an_update_that_changes_nothing_starts_an_operation_only_after_a_failure() {
    let mut bench = Bench::new("aws");
    assert_eq!([bench.resize(20), bench.resize(30)], [Ok(None), operation(3)]);
    bench.end(false, Stage::Active);
    assert_eq!(bench.resize(20), operation(4));
}

#[test]
fn a_return_to_the_present_value_is_queued_behind_a_change_that_is_not_merged_yet() {
    let mut bench = Bench::new("aws");
    assert_eq!([30, 30, 20].map(|maximum| bench.resize(maximum)), [operation(2), operation(2), operation(4)]);
}

#[test]
fn a_full_queue_takes_no_update_but_still_a_deprovisioning() {
    let mut bench = Bench::new("aws");
    assert!((21..29).all(|maximum| bench.resize(maximum).is_ok()));
    assert_eq!(bench.resize(40), refused("QUEUE_FULL"));
    assert_eq!(bench.call(|ticket, ledger| ticket.deprovision(ledger)), operation(11));
    assert_eq!(bench.resize(40), refused("DEPROVISIONING"));
}

#[test]
fn a_failed_suspension_can_be_repeated_and_bars_an_unsuspension() {
    let mut bench = Bench::new("trial");
    assert_eq!([bench.activate(false), bench.activate(false)], [operation(2), operation(2)]);
    bench.end(false, Stage::SuspensionFailed);
    assert_eq!([bench.activate(true), bench.activate(false)], [refused("SUSPENSION_FAILED"), operation(5)]);
    assert_eq!([bench.activate(true), bench.activate(true)], [operation(6), operation(6)]);
}

#[test]
fn parameters_that_arrive_during_an_unsuspension_are_queued_although_they_come_with_active() {
    let mut bench = Bench::new("trial");
    bench.ledger.state.as_mut().unwrap().stage = Stage::Suspended;
    assert_eq!(bench.activate(true), operation(2));
    assert_eq!(bench.update(json!({"active": true}), json!({"administrators": ["b"]})), operation(3));
    assert_eq!(bench.ledger.entry("3").unwrap().kind(), OperationKind::Update);
}

#[test]
fn a_failed_unsuspension_is_cleared_by_a_suspension() {
    let mut bench = Bench::new("trial");
    bench.ledger.state.as_mut().unwrap().stage = Stage::UnsuspensionFailed;
    assert_eq!([bench.activate(true), bench.activate(false)], [refused("UNSUSPENSION_FAILED"), operation(3)]);
}

#[test]
fn an_update_of_a_suspended_instance_is_stored_and_succeeds_at_once() {
    let mut bench = Bench::new("trial");
    bench.activate(false).unwrap();
    bench.end(true, Stage::Suspended);
    assert_eq!([bench.activate(false), bench.update(json!({}), json!({"name": "b"}))], [Ok(None), operation(4)]);
    assert_eq!(bench.ledger.entry("4").unwrap().operation.state(), OperationState::Succeeded);
    assert_eq!(bench.ledger.state.unwrap().instance.name(), "b");
}

#[test]
fn a_paid_plan_neither_suspends_nor_expires() {
    let mut bench = Bench::new("aws");
    assert_eq!(bench.activate(false), Ok(None));
    assert_eq!(bench.call(|ticket, ledger| ticket.expire(ledger)), refused("INVALID_FIELD"));
}

#[test]
fn an_expired_instance_takes_only_the_platforms_sync_and_never_comes_back() {
    let mut bench = Bench::new("trial");
    assert_eq!(bench.call(|ticket, ledger| ticket.expire(ledger)), operation(2));
    bench.end(true, Stage::Suspended);
    assert_eq!(bench.call(|ticket, ledger| ticket.expire(ledger)), Ok(None));
    assert_eq!(bench.activate(true), refused("EXPIRED"));
    assert_eq!(bench.update(json!({"active": true, "globalaccount_id": "g"}), json!({})), Ok(None));
}

#[test]
fn old_operations_go_but_an_instance_keeps_its_first_and_its_last() {
    let mut bench = Bench::new("aws");
    for maximum in 21..100 {
        bench.resize(maximum).unwrap();
        bench.end(true, Stage::Active);
    }
    let mut kept_after = |days: i64, is_deprovisioned: bool| {
        bench.ledger.state.take_if(|_| is_deprovisioned);
        bench.ledger.prune(Timestamp { seconds: days * 24 * 3600, nanos: 0 });
        Vec::from_iter(bench.ledger.entries.iter().map(|entry| entry.operation.id.clone()))
    };
    assert_eq!(kept_after(29, false).len(), 51);
    assert_eq!(kept_after(31, false), ["1", "80"]);
    assert_eq!(kept_after(31, true), [""; 0]);
}
