//! GraphQL over HTTP, and the faults on the way.

use std::sync::Arc;

use http::{Method, Request, Response, StatusCode, header};
use http_body_util::{BodyExt, Full};
use hyper::body::Incoming;
use serde_json::{Value, json};

use super::ledger::Refusal;
use super::query::Query;
use super::{Call, CallFault, Shared, State};
use crate::kyma::loopback::Answer;

pub(super) async fn answer(shared: Arc<Shared>, request: Request<Incoming>) -> Answer {
    let (head, body) = request.into_parts();
    let body: Value = serde_json::from_slice(&body.collect().await?.to_bytes()).unwrap_or_default();
    let headers =
        head.headers.iter().map(|(name, value)| (name.to_string(), String::from_utf8_lossy(value.as_bytes()).into()));
    let is_json =
        head.headers.get(header::CONTENT_TYPE).is_some_and(|kind| kind.as_bytes().starts_with(b"application/json"));
    let Some(text) = body["query"].as_str().filter(|_| head.method == Method::POST && is_json) else {
        return reply(StatusCode::BAD_REQUEST, &json!({"errors": [{"message": "POST a JSON object with a query"}]}));
    };
    let query = Query::parse(text);
    let call = Call {
        name: query.as_ref().map_or("", Query::name).to_owned(),
        headers: headers.collect(),
        query: text.to_owned(),
        variables: body["variables"].clone(),
    };
    let (fault, answer) = {
        let mut state = shared.lock();
        state.calls.push(call.clone());
        let planned = state.faults.iter().position(|(name, _)| *name == call.name);
        let fault = planned.map(|position| state.faults.remove(position).1);
        let answer = match fault {
            Some(CallFault::BadGateway) => {
                Ok(Response::builder().status(StatusCode::BAD_GATEWAY).body(Full::from("no healthy upstream"))?)
            }
            Some(CallFault::Error(code)) => refuse(&Refusal::new(code, "injected error")),
            Some(CallFault::InvalidShoot) => refuse(&Refusal::invalid_shoot(&call.name)),
            _ => execute(&mut state, query, &call),
        };
        (fault, answer)
    };
    match fault {
        Some(CallFault::LoseReply) => Err("injected loss".into()),
        Some(CallFault::Hang) => std::future::pending().await,
        _ => answer,
    }
}

fn execute(state: &mut State, query: Result<Query<'_>, String>, call: &Call) -> Answer {
    match query.and_then(|query| Ok((query.arguments(&call.variables)?, query))) {
        Ok((arguments, query)) => match state.ledger.call(&call.name, &arguments, &call.headers) {
            Ok(result) => reply(StatusCode::OK, &json!({"data": query.data(&result)})),
            Err(refusal) => refuse(&refusal),
        },
        // Only the HTTP status tells this from a fault of the Provisioner's own.
        Err(message) => error(StatusCode::UNPROCESSABLE_ENTITY, &Refusal::new(500, &message)),
    }
}

fn refuse(refusal: &Refusal) -> Answer {
    error(StatusCode::OK, refusal)
}

fn error(status: StatusCode, Refusal { code, reason, message }: &Refusal) -> Answer {
    let extensions = json!({"error_code": code, "error_reason": reason, "error_component": "provisioner"});
    reply(status, &json!({"data": null, "errors": [{"message": message, "extensions": extensions}]}))
}

fn reply(status: StatusCode, body: &Value) -> Answer {
    let response = Response::builder().status(status).header(header::CONTENT_TYPE, "application/json");
    Ok(response.body(Full::from(body.to_string()))?)
}
