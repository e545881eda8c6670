//! `ferry rules`.

use ferry_api::discovery::ListRulesRequest;

use super::documents;
use crate::{
    args::{
        Format, Globals, RulesArgs, Service, StateFlags,
        placement::{Placement, Side},
    },
    connection::Connection,
    outcome::{Error, Exit},
    output::{
        self,
        render::{json, text::clean, yaml},
    },
};

pub async fn run(args: &RulesArgs, globals: &Globals) -> Result<Exit, Error> {
    let placement =
        Placement::new(Service::Discovery, &globals.servers, Side::default(), Side::default(), &StateFlags::default())?;
    let connection = Connection::open(Service::Discovery, &placement)?;
    let request = ListRulesRequest { rules: documents::rules(&args.rules)? };
    let answer = ferry_api::discovery_client(connection.channel()).list_rules(request).await;
    let in_force = answer.map_err(|status| connection.explain(status))?.into_inner();
    if args.output == Format::Json {
        return output::line(&json::document(&in_force)).map(|()| Exit::Done);
    }
    for file in in_force.rules {
        let rules = serde_json::from_str(&file.text).map_err(|_| Error::Incomplete(Service::Discovery))?;
        output::write(format!("---\n# {}\n{}", clean(&file.name), yaml::document(&rules)?).as_bytes())?;
    }
    Ok(Exit::Done)
}
