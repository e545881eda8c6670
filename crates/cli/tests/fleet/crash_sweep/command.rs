//! The commands that are swept, as requests to a mover and as arguments of the CLI.

use std::path::Path;

use ferry_api::mover::backup_location::Place;
use ferry_api::mover::{BackupLocation, BackupRequest, Handover, RestoreRequest};

use crate::rig::menagerie::Menagerie;
use crate::rig::{Setup, TestMover};

/// The Cluster that a move of one Cluster takes.
const CHOSEN: &str = "running";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Command {
    Move,
    /// A move that is cancelled at the last moment, so that the cuts fall into its undo.
    CancelledMove,
    /// A move of one Cluster of two.
    ChosenMove,
    RenamingMove,
    /// The cuts fall into the undo of a move to another namespace.
    CancelledRenamingMove,
    TwoWaves,
    Backup,
    Restore,
    /// A restore that keeps the target paused.
    Drill,
}

impl Command {
    pub fn is_cancelled(self) -> bool {
        matches!(self, Self::CancelledMove | Self::CancelledRenamingMove)
    }

    pub fn renames(self) -> bool {
        matches!(self, Self::RenamingMove | Self::CancelledRenamingMove)
    }

    pub fn restores(self) -> bool {
        matches!(self, Self::Restore | Self::Drill)
    }

    /// Returns the operation's id, which is an earlier one's if the command repeats that.
    pub async fn start(self, mover: &TestMover, fleet: &Menagerie, directory: &Path, request_id: &str) -> String {
        let mut request = fleet.move_request();
        request.request_id = request_id.into();
        if self == Self::TwoWaves {
            request.wave_size = 1;
        }
        if self == Self::ChosenMove {
            request.selection.as_mut().unwrap().clusters.push(CHOSEN.into());
        }
        let location = Some(BackupLocation { place: Some(Place::Directory(text(directory))) });
        let operation = match self {
            Self::Backup => {
                let backup = BackupRequest {
                    source: request.source,
                    location,
                    selection: request.selection,
                    settling: request.settling,
                    request_id: request.request_id,
                    ..Default::default()
                };
                mover.client().backup(backup).await.unwrap().into_inner().operation
            }
            Self::Restore | Self::Drill => {
                let restore = RestoreRequest {
                    location,
                    target: request.target,
                    handover: (self == Self::Drill).then(|| Handover { keep_paused: true, ..Default::default() }),
                    request_id: request.request_id,
                    ..Default::default()
                };
                mover.client().restore(restore).await.unwrap().into_inner().operation
            }
            _ => mover.client().r#move(request).await.unwrap().into_inner().operation,
        };
        operation.unwrap().id
    }

    /// The same request for the CLI, with the kubeconfigs of `setup`.
    pub fn arguments(self, setup: &Setup, fleet: &Menagerie, directory: &Path) -> Vec<String> {
        let namespace = &fleet.case.namespace;
        let source = vec![
            format!("--kubeconfig={}", text(&setup.source)),
            format!("--namespace={namespace}"),
            format!("--include=Credential/{namespace}"),
            "--settle=100ms".into(),
        ];
        let target = vec![format!("--to-kubeconfig={}", text(&setup.target))];
        let location = vec![format!("--directory={}", text(directory))];
        let mut arguments = match self {
            Self::Move => [vec!["move".into()], source, target].concat(),
            Self::TwoWaves => [vec!["move".into(), "--wave-size=1".into()], source, target].concat(),
            Self::Backup => [vec!["backup".into()], source, location].concat(),
            Self::Restore => [vec!["restore".into()], location, target].concat(),
            other => panic!("no sweep runs {other:?} through the CLI"),
        };
        arguments.push(format!("--state-namespace={}", setup.state_namespace));
        arguments
    }
}

fn text(path: &Path) -> String {
    path.to_str().unwrap().into()
}
