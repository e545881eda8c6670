//! The steps that every demo takes, and how they can fail.

use std::{fmt::Debug, io, path::PathBuf};

use console::style;
use ferry_sandbox::{ApiError, Contract, ControlPlane, InstallError, PlaneError, Programs, Snapshot};

use crate::{
    outcome::{Error, Exit, causes},
    output::{
        self,
        render::text::{clean, count},
    },
};

pub const CONTRACT: Contract = Contract::V1Beta2;
pub const NAMESPACE: &str = "fleet";

#[derive(Debug, thiserror::Error)]
pub enum DemoError {
    #[error(transparent)]
    Install(#[from] InstallError),
    #[error(transparent)]
    Plane(#[from] PlaneError),
    #[error("cannot create the fleet")]
    Seed(#[source] ApiError),
    #[error("cannot read the fleet")]
    Read(#[source] ApiError),
    #[error("cannot create {}", path.display())]
    Create { path: PathBuf, source: io::Error },
    #[error("cannot read {}", path.display())]
    Open { path: PathBuf, source: io::Error },
    #[error("the move was not exact: {}", count(*.0, "difference"))]
    Inexact(usize),
    #[error("cannot start the stand-in for KIM")]
    StandIn(#[source] ApiError),
    #[error("cannot read the Runtimes")]
    Runtimes(#[source] ApiError),
    #[error("the result is not as expected: {0}")]
    Unexpected(String),
}

impl From<DemoError> for Error {
    fn from(error: DemoError) -> Self {
        Self::Command { message: Vec::from_iter(causes(&error)).join(": "), exit: Exit::Failed }
    }
}

pub async fn programs() -> Result<Programs, DemoError> {
    Ok(Programs::locate_with(|install| output::note(&install.to_string())).await?)
}

pub fn check<T: PartialEq + Debug>(what: &str, found: T, expected: T) -> Result<(), DemoError> {
    if found == expected {
        Ok(())
    } else {
        Err(DemoError::Unexpected(format!("{what} is {found:?}, not {expected:?}")))
    }
}

pub async fn snapshot(plane: &ControlPlane) -> Result<Snapshot, DemoError> {
    Snapshot::take(plane.client(), NAMESPACE).await.map_err(DemoError::Read)
}

pub fn kubeconfig(plane: &ControlPlane) -> String {
    plane.kubeconfig().to_string_lossy().into_owned()
}

pub fn heading(text: &str) -> Result<(), Error> {
    output::line(&format!("\n{}", style(clean(text)).bold()))
}
