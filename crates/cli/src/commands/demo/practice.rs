//! `ferry demo --practice`: two clusters for the guides, on which the demo itself moves nothing.

use std::{fs, io, path::Path};

use ferry_sandbox::{Fleet, StandInControllers};
use serde_json::Value;

use super::{
    life::{self, Life},
    stage::Stage,
    steps::{CONTRACT, DemoError, NAMESPACE, heading},
};
use crate::{
    outcome::{Error, Exit},
    output::{
        self,
        render::text::{count, shell_word},
    },
};

/// The stand-ins come first, so that they stop before their clusters.
pub(super) type Practice = ([StandInControllers; 2], Stage);

pub(super) async fn perform(clusters: u16) -> Result<(Practice, Exit), Error> {
    heading("Starting two management clusters, old and new (etcd and kube-apiserver)")?;
    let mut stage = Stage::start().await?;

    heading(&format!("Creating {} on old, in the namespace {NAMESPACE}", count(clusters, "workload cluster")))?;
    let fleet = Fleet::new(NAMESPACE, CONTRACT).clusters(clusters.into()).control_plane_machines(1).workers(1);
    fleet.seed(stage.source.client()).await.map_err(DemoError::Seed)?;

    heading("Starting stand-ins for Cluster API's controllers, and on new for Kyma Infrastructure Manager (KIM)")?;
    let planes = [&stage.source, &stage.target];
    let controllers = planes.map(|plane| StandInControllers::start(plane.client(), fleet.objects()));
    stage.life = Some(Life::prepare(&stage.target).await?);

    let path = stage.source.directory().join("practice");
    write_files(&stage, &path).map_err(|source| DemoError::Create { path: path.clone(), source })?;
    heading("The clusters stay up until Ctrl-C, which also removes this directory. In another terminal, run:")?;
    output::line(&format!("  cd {}", shell_word(&path.to_string_lossy())))?;
    Ok(((controllers, stage), Exit::Done))
}

/// The directory is a new one, so that no kubeconfig of the user's can be overwritten or taken for a practice one.
fn write_files(stage: &Stage, directory: &Path) -> io::Result<()> {
    fs::create_dir(directory)?;
    for (name, plane) in [("old", &stage.source), ("new", &stage.target)] {
        let mut kubeconfig: Value = serde_json::from_slice(&fs::read(plane.kubeconfig())?)?;
        // Ferry's output names a cluster by its context, which is `admin` in every sandbox.
        kubeconfig["contexts"][0]["name"] = name.into();
        kubeconfig["current-context"] = name.into();
        fs::write(directory.join(format!("{name}.kubeconfig")), format!("{kubeconfig:#}\n"))?;
    }
    for (name, text) in life::FILES {
        fs::write(directory.join(name), text)?;
    }
    Ok(())
}
