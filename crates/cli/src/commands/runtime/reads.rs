//! The commands that only read runtimes and their operations.

use ferry_api::runtime::{
    GetKubeconfigRequest, GetOperationRequest, GetRuntimeRequest, ListOperationsRequest, ListOperationsResponse,
    ListRuntimesRequest, ListRuntimesResponse, Operation, Runtime,
};

use super::answer::INCOMPLETE;
use crate::{
    args::{FilterFlags, Globals, ManagerFlags, ReadFlags},
    commands::manager::{Need, Session},
    connection::all_pages,
    outcome::{Error, Exit},
    output::{
        self,
        render::runtime::{self, operations},
        show,
    },
};

pub async fn get(instance: &str, flags: &ReadFlags, globals: &Globals) -> Result<Exit, Error> {
    read(&flags.manager, globals, async |session| {
        show(flags.output, &fetch(session, instance).await?, runtime::describe)
    })
    .await
}

pub async fn list(filter: &FilterFlags, flags: &ReadFlags, globals: &Globals) -> Result<Exit, Error> {
    read(&flags.manager, globals, async |session| {
        let pages = all_pages(async |page_token| {
            let request = ListRuntimesRequest { page_token, filter: Some(filter.into()), page_size: i32::MAX };
            let page = session.client().list_runtimes(request).await?.into_inner();
            Ok((page.runtimes, page.next_page_token))
        });
        let runtimes = pages.await.map_err(|status| session.explain(status))?;
        show(flags.output, &ListRuntimesResponse { runtimes, ..Default::default() }, |all| runtime::list(&all.runtimes))
    })
    .await
}

pub async fn kubeconfig(instance: &str, flags: &ManagerFlags, globals: &Globals) -> Result<Exit, Error> {
    read(flags, globals, async |session| {
        let request = GetKubeconfigRequest { instance_id: instance.to_owned() };
        output::write(session.answer(session.client().get_kubeconfig(request).await)?.kubeconfig.as_bytes())
    })
    .await
}

pub async fn get_operation(id: &str, flags: &ReadFlags, globals: &Globals) -> Result<Exit, Error> {
    read(&flags.manager, globals, async |session| {
        show(flags.output, &fetch_operation(session, id).await?, operations::describe)
    })
    .await
}

pub async fn list_operations(instance: &Option<String>, flags: &ReadFlags, globals: &Globals) -> Result<Exit, Error> {
    read(&flags.manager, globals, async |session| {
        let pages = all_pages(async |page_token| {
            let instance_id = instance.clone().unwrap_or_default();
            let request = ListOperationsRequest { page_token, instance_id, page_size: i32::MAX };
            let page = session.client().list_operations(request).await?.into_inner();
            Ok((page.operations, page.next_page_token))
        });
        let operations = pages.await.map_err(|status| session.explain(status))?;
        let all = ListOperationsResponse { operations, ..Default::default() };
        show(flags.output, &all, |all| operations::list(&all.operations))
    })
    .await
}

pub async fn fetch(session: &Session, instance: &str) -> Result<Runtime, Error> {
    let request = GetRuntimeRequest { instance_id: instance.to_owned() };
    session.answer(session.client().get_runtime(request).await)?.runtime.ok_or(INCOMPLETE)
}

pub async fn fetch_operation(session: &Session, id: &str) -> Result<Operation, Error> {
    let request = GetOperationRequest { id: id.to_owned() };
    session.answer(session.client().get_operation(request).await)?.operation.ok_or(INCOMPLETE)
}

async fn read(
    flags: &ManagerFlags,
    globals: &Globals,
    work: impl AsyncFnOnce(&Session) -> Result<(), Error>,
) -> Result<Exit, Error> {
    Session::run(flags, globals, Need::Reads, async |session| work(session).await.map(|()| Exit::Done)).await
}
