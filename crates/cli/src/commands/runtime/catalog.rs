//! `ferry runtime render` and `plans`, which need no cluster.

use ferry_api::runtime::{ListPlansRequest, ListPlansResponse, Plan, RenderRequest};

use super::answer::show_document;
use crate::{
    args::{Globals, PlansArgs, RenderArgs, ResourceFormat, SchemaOf, Usage, given},
    commands::{
        documents,
        manager::{Need, Session},
    },
    connection::all_pages,
    outcome::{Error, Exit},
    output::{self, render::runtime, show},
};

pub async fn render(args: &RenderArgs, globals: &Globals) -> Result<Exit, Error> {
    let configuration = args.files.named().map(|(_, path)| given(path));
    documents::check_distinct([Some(args.file.as_str()), given(&args.update)].into_iter().chain(configuration))?;
    let provision = Some(documents::provision(&args.file)?);
    let request = RenderRequest { provision, update: given(&args.update).map(documents::update).transpose()? };
    Session::run(&(&args.files).into(), globals, Need::Catalog, async |session| {
        let response = session.answer(session.client().render(request).await)?;
        response.notes.iter().for_each(|note| output::note(&format!("note: {note}")));
        show_document(args.output, &response.runtime_json).map(|()| Exit::Done)
    })
    .await
}

pub async fn plans(args: &PlansArgs, globals: &Globals) -> Result<Exit, Error> {
    documents::check_distinct(args.files.named().map(|(_, path)| given(path)))?;
    Session::run(&(&args.files).into(), globals, Need::Catalog, async |session| {
        let pages = all_pages(async |page_token| {
            let platform_region = args.platform_region.clone().unwrap_or_default();
            let request = ListPlansRequest { page_token, platform_region, ..Default::default() };
            let page = session.client().list_plans(request).await?.into_inner();
            Ok((page.plans, page.next_page_token))
        });
        let plans = pages.await.map_err(|status| session.explain(status))?;
        match &args.schema {
            Some(wanted) => show_document(ResourceFormat::Json, schema(&plans, wanted, args.schema_of)?),
            None => {
                show(args.output, &ListPlansResponse { plans, ..Default::default() }, |all| runtime::plans(&all.plans))
            }
        }?;
        Ok(Exit::Done)
    })
    .await
}

fn schema<'a>(plans: &'a [Plan], wanted: &str, of: SchemaOf) -> Result<&'a str, Usage> {
    let plan = plans.iter().find(|plan| plan.name == wanted || plan.id == wanted).ok_or_else(|| {
        let known = plans.iter().map(|plan| plan.name.as_str()).collect::<Vec<_>>().join(", ");
        Usage::UnknownPlan { wanted: wanted.to_owned(), known }
    })?;
    Ok(match of {
        SchemaOf::Provision => &plan.provision_schema_json,
        SchemaOf::Update => &plan.update_schema_json,
    })
}
