//! The commands that only read runtimes and their operations.

use ferry_api::runtime::{
    GetKubeconfigRequest, GetOperationRequest, GetRuntimeRequest, ListOperationsRequest, ListOperationsResponse,
    ListRuntimesRequest, ListRuntimesResponse, Operation, Runtime,
};

use super::answer::INCOMPLETE;
use crate::{
    args::{FilterFlags, Globals, ManagerFlags, ReadFlags},
    commands::{
        ids::{self, TypedId},
        manager::{Need, Session},
    },
    connection::all_pages,
    outcome::{Error, Exit},
    output::{
        self,
        render::{
            elsewhere,
            runtime::{self, operations},
        },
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
        if runtimes.is_empty() {
            output::note(&elsewhere::runtimes(&flags.manager, globals));
        }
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
        let operations = all_operations(session, instance.as_deref().unwrap_or_default()).await?;
        if operations.is_empty() && instance.is_none() {
            output::note(&elsewhere::runtimes(&flags.manager, globals));
        }
        let all = ListOperationsResponse { operations, ..Default::default() };
        show(flags.output, &all, |all| operations::list(&all.operations))
    })
    .await
}

pub async fn fetch(session: &Session, instance: &str) -> Result<Runtime, Error> {
    let request = GetRuntimeRequest { instance_id: instance.to_owned() };
    session.answer(session.client().get_runtime(request).await)?.runtime.ok_or(INCOMPLETE)
}

/// The operation with this id, or the only one whose id begins so.
pub async fn fetch_operation(session: &Session, typed: &str) -> Result<Operation, Error> {
    let id = match TypedId::parse(typed).map_err(|status| session.explain(status))? {
        TypedId::Whole(id) => id,
        TypedId::Prefix(prefix) => {
            let operations = all_operations(session, "").await?;
            ids::only_match(&prefix, operations.iter().map(|operation| &operation.id))?
        }
    };
    let request = GetOperationRequest { id };
    session.answer(session.client().get_operation(request).await)?.operation.ok_or(INCOMPLETE)
}

/// An empty `instance` stands for all.
async fn all_operations(session: &Session, instance: &str) -> Result<Vec<Operation>, Error> {
    let pages = all_pages(async |page_token| {
        let request = ListOperationsRequest { page_token, instance_id: instance.to_owned(), page_size: i32::MAX };
        let page = session.client().list_operations(request).await?.into_inner();
        Ok((page.operations, page.next_page_token))
    });
    pages.await.map_err(|status| session.explain(status))
}

async fn read(
    flags: &ManagerFlags,
    globals: &Globals,
    work: impl AsyncFnOnce(&Session) -> Result<(), Error>,
) -> Result<Exit, Error> {
    Session::run(flags, globals, Need::Reads, async |session| work(session).await.map(|()| Exit::Done)).await
}
