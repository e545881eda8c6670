//! Finds the mover's operations.

use std::collections::BTreeSet;

use ferry_api::{
    MoverClient,
    mover::{GetOperationRequest, ListOperationsRequest, Operation},
};
use ferry_mover::WARNING_METADATA;
use tonic::Status;

use super::ids::{self, TypedId};
use crate::{
    connection::{Connection, all_pages},
    outcome::Error,
    output,
};

/// Every page of a list, as one.
pub struct Listed {
    pub operations: Vec<Operation>,
    /// Why some operations are missing, such as a cluster that does not answer.
    gaps: BTreeSet<String>,
}

impl Listed {
    pub fn is_complete(&self) -> bool {
        self.gaps.is_empty()
    }

    pub fn warn_of_gaps(&self) {
        self.gaps.iter().for_each(|gap| output::note(&format!("warning: {gap}")));
    }
}

/// What a command is about to do with an operation.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Access {
    Read,
    Change,
}

pub async fn get(mut client: MoverClient, id: String) -> Result<Option<Operation>, Status> {
    Ok(client.get_operation(GetOperationRequest { id }).await?.into_inner().operation)
}

pub async fn list(connection: &Connection, filters: ListOperationsRequest) -> Result<Listed, Error> {
    let mut client = ferry_api::mover_client(connection.channel());
    let mut gaps = BTreeSet::new();
    let pages = all_pages(async |page_token| {
        let request = ListOperationsRequest { page_token, page_size: i32::MAX, ..filters.clone() };
        let reply = client.list_operations(request).await?;
        for warning in reply.metadata().get_all_bin(WARNING_METADATA) {
            gaps.insert(String::from_utf8_lossy(&warning.to_bytes().unwrap_or_default()).into_owned());
        }
        let page = reply.into_inner();
        Ok((page.operations, page.next_page_token))
    });
    let operations = pages.await.map_err(|status| connection.explain(status))?;
    Ok(Listed { operations, gaps })
}

/// The id that the user means.
pub async fn whole_id(connection: &Connection, typed: &str, access: Access) -> Result<String, Error> {
    let prefix = match TypedId::parse(typed)? {
        TypedId::Whole(id) => return Ok(id),
        TypedId::Prefix(prefix) => prefix,
    };
    let listed = list(connection, ListOperationsRequest::default()).await?;
    // The operation that is meant may be among the missing ones, and the one that matches another.
    if let Some(gap) = listed.gaps.first().filter(|_| access == Access::Change) {
        return Err(Error::UncertainId { prefix, gap: gap.clone() });
    }
    listed.warn_of_gaps();
    Ok(ids::only_match(&prefix, listed.operations.iter().map(|operation| &operation.id))?)
}
