//! The stable names of findings and failures.

#[cfg(test)]
mod page;

use std::fmt;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

macro_rules! codes {
    ($($group:literal { $($(#[doc = $line:literal])+ $variant:ident = $text:literal,)+ })+) => {
        /// The cause of a finding or a failure. In the API and in records it is an `UPPER_SNAKE_CASE` string.
        #[derive(Clone, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum Code {
            $($(#[doc = concat!(" `", $text, "`.")] $(#[doc = $line])+ $variant,)+)+
            /// A code that this release does not know, as a peer of another release may send. Make it with
            /// [`Code::from`], which never puts a known code here.
            Other(String),
        }

        impl Code {
            /// The string that stands for it.
            pub fn as_str(&self) -> &str {
                match self {
                    $($(Self::$variant => $text,)+)+
                    Self::Other(text) => text,
                }
            }
        }

        impl From<&str> for Code {
            fn from(text: &str) -> Self {
                match text {
                    $($($text => Self::$variant,)+)+
                    _ => Self::Other(text.into()),
                }
            }
        }

        #[cfg(test)]
        const GROUPS: &[page::Group] = &[$(page::Group {
            title: $group,
            entries: &[$(page::Entry { code: Code::$variant, comment: &[$($line),+] }),+],
        }),+];
    };
}

// Each comment is the code's entry in docs/codes.md: how it is reported, what it means, and what to do.
codes! {
    "Selecting objects" {
        /// Warning: Ferry could not make one of its checks, for example because you lack a right, you gave no target,
        /// or a conversion webhook fails. Grant or fix what the finding names, or check that point yourself.
        CheckSkipped = "CHECK_SKIPPED",
        /// Blocker: the selection separates objects that must move together, such as two Clusters that share an IP
        /// pool, or a host and its machine. Add the `--cluster` or the `--namespace` that the finding names.
        ClustersParted = "CLUSTERS_PARTED",
        /// Blocker: several namespaces have a Cluster with the name given to `--cluster`. Write
        /// `--cluster NAMESPACE/NAME`.
        ClusterAmbiguous = "CLUSTER_AMBIGUOUS",
        /// Blocker: a `--cluster` or a `--selector` matches no Cluster, so correct that flag or the namespace. It is a
        /// warning if an earlier run may have moved the Cluster, or if a recovery's `--accept` does not name exactly
        /// one Cluster that is waiting.
        ClusterNotFound = "CLUSTER_NOT_FOUND",
        /// Warning: your rights cover only some namespaces, so objects outside them, such as cluster-scoped identities,
        /// are left out. Make sure that the target has those objects, or ask a user with cluster-wide rights.
        Confined = "CONFINED",
        /// Warning: a moving object owns or needs an object that is not selected, such as a ServiceAccount, or a
        /// dependent whose owner has only the move label. That object stays on the source without its moved owners,
        /// unless you pass `--include` for it.
        DependentStays = "DEPENDENT_STAYS",
        /// Blocker: a selected object has an owner that is not selected, so the target would garbage-collect the copy.
        /// Pass `--include` to take the owner along, or `--drop-owner` to remove the reference from the copy.
        ForeignOwner = "FOREIGN_OWNER",
        /// Blocker: Flux or Argo CD manages the object, and would create it again on the source after the move. Stop
        /// that tool from syncing the object, then pass `--accept-gitops`.
        GitopsManaged = "GITOPS_MANAGED",
        /// Blocker: an `--include` or an `--include-kind` matches nothing. Correct it, and write `KIND/NAMESPACE/NAME`
        /// for an object in another namespace.
        IncludeNotFound = "INCLUDE_NOT_FOUND",
        /// Blocker or error: `--leave-kind` names a kind that cannot stay or is also included, or a caller without
        /// cluster-wide rights selects or restores a kind whose CRD lacks clusterctl's label. Correct the flag, or ask
        /// a user with cluster-wide rights.
        KindNotPermitted = "KIND_NOT_PERMITTED",
        /// Warning: an object has clusterctl's move label, but is not selected and stays on the source. Pass
        /// `--include` to take it along.
        LabelledObjectStays = "LABELLED_OBJECT_STAYS",
        /// Blocker: a moving machine's host lies in another namespace, so controllers on both sides would manage the
        /// host; add that namespace with `--namespace`. It is a warning if the host is cluster-scoped, or if Ferry only
        /// guesses the tie from a name; then make sure that only one side manages the host.
        ManagedTwice = "MANAGED_TWICE",
        /// Warning: a selected object's spec names a Secret or an identity that is not selected. Pass `--include` for
        /// it, or create it on the target.
        NamedObjectStays = "NAMED_OBJECT_STAYS",
        /// Blocker: a rule or `--leave-kind` leaves behind an object that Cluster API refers to, for example through
        /// `infrastructureRef`. Do not leave that kind behind.
        NeededKindStays = "NEEDED_KIND_STAYS",
        /// Warning: the copy will lack an owner reference, because you passed `--drop-owner`. There is nothing to do.
        OwnerDropped = "OWNER_DROPPED",
        /// Warning: a pool is copied and also stays on the source, so both sides could hand out the same address. After
        /// the move, pause or delete one of the two pools.
        PoolCopied = "POOL_COPIED",
        /// Blocker: an object in a namespace that stays draws on a pool that is selected. Add that namespace with
        /// `--namespace`, or give each side a range of its own.
        PoolShared = "POOL_SHARED",
        /// Warning: an object seems to belong to a moving Cluster, by a label or because a moving object mentions its
        /// name, but it stays on the source. Pass `--include` if the Cluster needs it.
        RelatedObjectStays = "RELATED_OBJECT_STAYS",
        /// Blocker: `--to-namespace OLD=NEW` names an old namespace in which nothing is selected. Correct the flag.
        RenamedNotFound = "RENAMED_NOT_FOUND",
        /// Warning: a rollout or an upgrade is under way, and the pause will hold it up. Pass `--wait-for-machines` to
        /// let it finish first.
        RollingOut = "ROLLING_OUT",
        /// Warning: the rule for a selected kind says that its provider needs something that Ferry cannot do. Do what
        /// the message says.
        RuleWarning = "RULE_WARNING",
        /// Blocker: the object is being deleted, and a copy would bring it back, so wait until it is gone. A restore
        /// leaves such an object out with a warning, and a recovery holds a Cluster if the Cluster, or a Machine that
        /// still has its Node, is being deleted.
        Terminating = "TERMINATING",
        /// Warning: a spec holds the UID of an object that gets a new UID on the target. Correct the field after the
        /// move; with `-o json`, `summary.uids` maps the old UIDs to the new ones.
        UidInSpec = "UID_IN_SPEC",
        /// Blocker: a moving object owns or needs an object whose CRD lacks clusterctl's label, so that object would be
        /// lost. Pass `--include-kind` to take the kind along, or `--leave-kind` if it is no loss.
        UnlabelledKind = "UNLABELLED_KIND",
    }

    "Reaching a cluster" {
        /// Error: the service knows no cluster by the name in the request. Correct the name, or register the cluster
        /// with `ferry clusters add`.
        ClusterNotRegistered = "CLUSTER_NOT_REGISTERED",
        /// Error: an API server did not answer, or kept failing, for longer than Ferry retries. Check the API server,
        /// its webhooks and the network, then run the same command again.
        ClusterUnreachable = "CLUSTER_UNREACHABLE",
        /// Error: an API server answered 401. Renew the credentials in the kubeconfig.
        CredentialsRejected = "CREDENTIALS_REJECTED",
        /// Error: the work was cancelled, or the mover is shutting down. If an operation is left unfinished, run the
        /// same command again.
        Interrupted = "INTERRUPTED",
        /// Error: Ferry cannot load or use a kubeconfig. Correct what the message names.
        KubeconfigUnusable = "KUBECONFIG_UNUSABLE",
        /// Error: another mover has taken the operation over, or someone has removed its Lease. Watch the operation,
        /// and run the same command again if the other mover has died.
        LockLost = "LOCK_LOST",
        /// Error: the namespace does not exist on that cluster. Check its name, and the kubeconfig's context.
        NamespaceNotFound = "NAMESPACE_NOT_FOUND",
        /// Error: the server's answer is not that of a Kubernetes API server. Check the `server` in the kubeconfig, and
        /// any proxy on the way.
        NotKubernetes = "NOT_KUBERNETES",
        /// Error: the cluster does not have Cluster API's CRDs, so it is no management cluster. Check the kubeconfig's
        /// context, or install the providers there; a move does that with `--with-providers`.
        NoClusterApi = "NO_CLUSTER_API",
        /// Error: an operation's record, or what a change of providers had saved, is missing, damaged, or in a format
        /// that this release cannot read. Use the release that wrote it, or follow the runbook.
        RecordUnreadable = "RECORD_UNREADABLE",
        /// Error: an API server or one of its webhooks refused a request, and the message quotes the refusal. Fix its
        /// cause, then run the same command again.
        RequestRefused = "REQUEST_REFUSED",
        /// Blocker or error: the kubeconfig's user lacks an RBAC right that the operation needs. Grant the right that
        /// the message names.
        RightMissing = "RIGHT_MISSING",
    }

    "Providers" {
        /// Blocker: the target has an earlier Cluster API contract than the source, so upgrade Cluster API on the
        /// target. Going up from v1beta1 to v1beta2 is allowed, and gives only a warning.
        ContractDiffers = "CONTRACT_DIFFERS",
        /// Warning: an upgrade stays at the present contract, because some providers have no release for the next one.
        /// Add such releases to the repository if you want the next contract.
        ContractHeldBack = "CONTRACT_HELD_BACK",
        /// Warning: Ferry does not know which contract a provider's version has. Give it that provider's
        /// `metadata.yaml` with `--repository`.
        ContractUnknown = "CONTRACT_UNKNOWN",
        /// Blocker: the contract is neither v1beta1 nor v1beta2. Use a release of Cluster API that has one of those
        /// two.
        ContractUnsupported = "CONTRACT_UNSUPPORTED",
        /// Blocker: the cluster does not serve a kind at the API version that Ferry would write. Install or upgrade the
        /// provider that defines the kind.
        KindNotServed = "KIND_NOT_SERVED",
        /// Blocker: the cluster records no core provider. Install the provider `cluster-api`.
        NoCoreProvider = "NO_CORE_PROVIDER",
        /// Warning: a cluster records no providers, as when a chart installed them, so check yourself that the target
        /// runs the right ones. It is a blocker if a clone has no providers to copy, or a recovery has none to install;
        /// then use `ferry providers install`.
        NoProviders = "NO_PROVIDERS",
        /// Warning or blocker: Ferry found no release of a provider, so a plan keeps the version that it knows, and an
        /// install or an upgrade has nothing to work with. Check the repository, and add the provider's releases.
        NoReleases = "NO_RELEASES",
        /// Blocker: the repository has no release with the version or the contract that is needed, or none within reach
        /// of one upgrade. Add such a release, or ask for another version.
        NoVersionFits = "NO_VERSION_FITS",
        /// Blocker: a provider has a contract that the core provider does not accept. Use a version of that provider
        /// for the core provider's contract.
        ProviderContractDiffers = "PROVIDER_CONTRACT_DIFFERS",
        /// Blocker or error: a provider has several instances on one cluster, or an install would add a second one.
        /// Keep one instance, and change its version with `ferry providers upgrade`.
        ProviderDuplicated = "PROVIDER_DUPLICATED",
        /// Blocker or error: the target lacks one of the source's providers, or the cluster lacks a provider that you
        /// named. Install it; `ferry providers plan` prints the command.
        ProviderMissing = "PROVIDER_MISSING",
        /// Blocker: a provider's name or type is not one that can be written into a command. Correct the provider's
        /// object.
        ProviderNameInvalid = "PROVIDER_NAME_INVALID",
        /// Warning: a provider is recorded or is being installed, but has no Deployment. Check that its controller runs
        /// in some other way.
        ProviderNotDeployed = "PROVIDER_NOT_DEPLOYED",
        /// Blocker: the target has an older version of a provider than the source. Upgrade it on the target;
        /// `ferry providers plan` prints the command.
        ProviderOlder = "PROVIDER_OLDER",
        /// Warning: cluster-api-operator has an object for a provider, but has not installed the provider yet. Wait, or
        /// read the conditions of that object.
        ProviderPending = "PROVIDER_PENDING",
        /// Blocker: a provider watches only one namespace, and would ignore objects in the others. Make it watch all
        /// namespaces.
        ProviderRestricted = "PROVIDER_RESTRICTED",
        /// Blocker: a provider's Deployment on the target has no available replica, so nothing would manage the copies.
        /// Fix the Deployment, or wait for it.
        ProviderUnavailable = "PROVIDER_UNAVAILABLE",
        /// Blocker or warning: a provider's version is not a semantic version, so Ferry cannot compare it. Correct the
        /// version in the provider's object.
        ProviderVersionInvalid = "PROVIDER_VERSION_INVALID",
        /// Blocker: a provider's `metadata.yaml` lists no release series for a version, so its contract is unknown. Add
        /// the series, or use the file of a later release.
        SeriesMissing = "SERIES_MISSING",
        /// Blocker: a cluster has more than one core provider, or the target's differs from the source's. Keep one, and
        /// use the same one on both sides.
        SeveralCoreProviders = "SEVERAL_CORE_PROVIDERS",
        /// Warning: a plan has no command for a provider's upgrade, because clusterctl installed that provider but not
        /// the core provider. Hand the provider over to cluster-api-operator.
        UpgradeByHand = "UPGRADE_BY_HAND",
        /// Blocker: the version that you named is too far ahead for one upgrade, so upgrade to a version in between
        /// first. In a plan it is a warning: carry the plan out, then plan again.
        UpgradeInSteps = "UPGRADE_IN_STEPS",
        /// Blocker: the target has the next contract, and its Cluster API is more than three minor versions ahead of
        /// the source's. Go through a cluster with a version in between.
        VersionSkew = "VERSION_SKEW",
    }

    "Changing providers" {
        /// Warning: an undo did not remove a CRD that the operation had installed, because the CRD now has objects.
        /// Delete the objects and the CRD yourself if you do not want them.
        CrdKept = "CRD_KEPT",
        /// Blocker: the version that you named is older than the installed one, and no provider supports a downgrade.
        /// Name the installed version or a later one.
        Downgrade = "DOWNGRADE",
        /// Blocker: cluster-api-operator, Helm or another tool manages the provider, and would conflict with Ferry's
        /// writes. Make the change with that tool.
        ManagedElsewhere = "MANAGED_ELSEWHERE",
        /// Blocker: a provider's namespace is to be deleted, but holds objects that are not the provider's. Remove
        /// those objects, or leave out `--include-namespace`.
        NamespaceInUse = "NAMESPACE_IN_USE",
        /// Error: the mover stopped before it had saved its plan for a change of providers, so nothing was changed. Run
        /// the command again, with its variables.
        NothingSaved = "NOTHING_SAVED",
        /// Blocker: deleting a provider's CRD would also delete its objects, so delete those first or leave out
        /// `--include-crd`. If the CRD stays, this is a warning that the objects are left without a controller.
        ObjectsRemain = "OBJECTS_REMAIN",
        /// Blocker: Clusters still use the provider that is to be deleted, or other providers still need the core
        /// provider. Move or delete the Clusters first, and delete the core provider last.
        ProviderInUse = "PROVIDER_IN_USE",
        /// Warning: Ferry left a provider as it is, either because it was already installed, or because its change was
        /// finished before the rest was undone. To change it, run `ferry providers upgrade`.
        ProviderKept = "PROVIDER_KEPT",
        /// Blocker or error: a provider or cert-manager does not run, or did not become ready in time. Read its Pods'
        /// events and logs, or raise `--wait-timeout`.
        ProviderNotServing = "PROVIDER_NOT_SERVING",
        /// Error: someone changed the cluster's providers while Ferry was checking them. Run the same command again.
        ProvidersChanged = "PROVIDERS_CHANGED",
        /// Blocker or error: a release cannot be rendered or installed, or an image override does not fit it. Fix what
        /// the message names, or use another release.
        ReleaseUnusable = "RELEASE_UNUSABLE",
        /// Error: Ferry could not fetch from a provider repository. Check the repository's URL, its token and the
        /// network.
        RepositoryFailed = "REPOSITORY_FAILED",
        /// Warning: a resumed install or upgrade uses the objects that its first run rendered, and ignores the present
        /// variables. To change a variable, run `ferry providers upgrade` afterwards and name the installed version.
        SavedObjectsUsed = "SAVED_OBJECTS_USED",
        /// Warning: the new release lacks a setting of the running provider, or a whole Deployment with its settings.
        /// If you still need the setting, give its variable again or set it by hand afterwards.
        SettingDropped = "SETTING_DROPPED",
        /// Blocker: a CRD's objects are stored at an API version that the new release no longer has. First upgrade to a
        /// release that has both API versions.
        StoredVersionDropped = "STORED_VERSION_DROPPED",
        /// Blocker: a release needs variables that have no value. Set them in the environment or in `clusterctl.yaml`.
        VariablesMissing = "VARIABLES_MISSING",
    }

    "Backups and their stores" {
        /// Error: the archive is cut short, fails the checks of age, zstd or tar, has data after its end, or has no
        /// manifest. Use an older archive, by its URL or with `--before`.
        ArchiveDamaged = "ARCHIVE_DAMAGED",
        /// Error: there is no archive at the URL, or the prefix has no dated archive from the time that you asked for.
        /// `ferry backup list` shows the archives under a prefix.
        ArchiveNotFound = "ARCHIVE_NOT_FOUND",
        /// Error: the archive expands to more than 2 GiB, has a header of more than 1 MiB, or passes another limit for
        /// reading a backup. Back up fewer namespaces in one archive.
        ArchiveTooLarge = "ARCHIVE_TOO_LARGE",
        /// Error: an entry of the archive points outside the directory, is a link or a folder, or appears twice. Ferry
        /// writes no such entries, so do not trust this archive.
        ArchiveUnsafe = "ARCHIVE_UNSAFE",
        /// Warning: the backup is whole, but some of its files are still in the hidden folder `.ferry-committed`.
        /// Include that folder if you copy the directory; the next backup tidies it up.
        BackupInterrupted = "BACKUP_INTERRUPTED",
        /// Error: Ferry cannot read or write the backup at all, for example because its directory is missing, locked or
        /// full. Fix what the message names.
        BackupUnusable = "BACKUP_UNUSABLE",
        /// Warning: a restore leaves something out: content that is no Kubernetes object, an object that every cluster
        /// makes for itself, or a kind that a rule leaves behind. There is nothing to do, unless you need that content.
        ContentSkipped = "CONTENT_SKIPPED",
        /// Blocker: a file that could hold an object is broken, or passes a limit. Repair the file, or move it out of
        /// the directory if it is no part of the backup.
        FileUnreadable = "FILE_UNREADABLE",
        /// Error: the archive is encrypted, and the mover has no private key. Pass `--identity FILE` to the command, or
        /// to a deployed mover when it starts.
        KeyMissing = "KEY_MISSING",
        /// Error: none of the mover's private keys opens the archive. Give it the key of one of the archive's
        /// recipients.
        KeyWrong = "KEY_WRONG",
        /// Blocker: the directory holds the manifests of two different backups. Keep each backup in a directory of its
        /// own.
        ManifestConflict = "MANIFEST_CONFLICT",
        /// Blocker: the manifest is cut short or altered, so put back an intact copy. If only the providers saved in it
        /// are unreadable, this is a warning, and you install them with `ferry providers install`.
        ManifestDamaged = "MANIFEST_DAMAGED",
        /// Warning: the files have Ferry's names but there is no manifest, so a restore checks no checksum and unpauses
        /// every object. Put the manifest back if you have a copy.
        ManifestMissing = "MANIFEST_MISSING",
        /// Blocker: an object differs from its checksum in the manifest. Put the original file back, or pass
        /// `--accept-edits` to restore the object as it is now.
        ObjectChanged = "OBJECT_CHANGED",
        /// Blocker: an object appears twice in the backup, with different content. Remove the one that should not be
        /// restored.
        ObjectConflict = "OBJECT_CONFLICT",
        /// Blocker: the manifest lists an object that no readable file holds. Put its file back, or pass
        /// `--accept-edits` to restore without it.
        ObjectMissing = "OBJECT_MISSING",
        /// Warning in a directory, blocker in an archive: a file holds an object that the manifest does not list. The
        /// object is restored only if you pass `--accept-edits`.
        ObjectUnlisted = "OBJECT_UNLISTED",
        /// Error: the object store refused or did not answer, which says nothing about the archive; check the URL, and
        /// the endpoint and credentials in the mover's environment. It is a warning if `--follow` only failed to remove
        /// old archives.
        StoreFailed = "STORE_FAILED",
    }

    "Snapshots and recoveries" {
        /// Warning: an object still had the `block-move` annotation when a backup stopped waiting, so its provider may
        /// not have saved all of its state. Read that provider's log.
        BlockMoveStuck = "BLOCK_MOVE_STUCK",
        /// Warning in a backup, and holds the Cluster in a recovery if its control plane is kubeadm's: the Cluster has
        /// no Secret `NAME-ca`. Put the Secret back, or the Cluster may get a new CA that locks everyone out.
        CaMissing = "CA_MISSING",
        /// Error, or a warning in a dry run: a recovery leaves some Clusters paused, and lets the others run. Do what
        /// each held Cluster's findings say, then resume the operation.
        ClustersHeld = "CLUSTERS_HELD",
        /// Warning: another operation has paused this Cluster, or a move is deleting this object, so the backup may
        /// show a move halfway. Back up again when that operation has ended.
        InTransit = "IN_TRANSIT",
        /// Holds the Cluster: the backup has a Machine, or an entry of a MachinePool, that has no Node in the workload
        /// cluster. If the machine is gone, delete the Machine and correct the replicas; if it is still joining, wait.
        MachineWithoutNode = "MACHINE_WITHOUT_NODE",
        /// Holds the Cluster: the workload cluster has a Node that has no Machine in the backup. Drain a worker, or
        /// take a control plane Node out of etcd and the load balancer, then delete the Node and its machine.
        NodeWithoutMachine = "NODE_WITHOUT_MACHINE",
        /// Blocker: `ferry fence` could not tell whether a Cluster was recovered elsewhere, or could not pause it. If
        /// it was recovered, pause it by hand or stop the old cluster's controllers.
        NotFenced = "NOT_FENCED",
        /// Warning, or an error in a round of `--follow`: there is nothing to save, so no backup is written. Check the
        /// namespace and the kubeconfig's context; the warning names namespaces that do have Clusters.
        NothingSelected = "NOTHING_SELECTED",
        /// Warning: a held restore has locked a namespace, so a backup of all namespaces saves that one without a
        /// pause. Resume or cancel that restore, or pass `--snapshot`.
        NotPaused = "NOT_PAUSED",
        /// Warning: `--only-missing` did not create a missing object, such as a Machine, because a controller would act
        /// on it. If the object is really lost, pause its Cluster and restore without that flag.
        NotPutBack = "NOT_PUT_BACK",
        /// Error: Ferry cannot read all kinds at one etcd revision, usually because Secrets or ConfigMaps lie in a
        /// separate etcd. Back up without `--snapshot`.
        NoCommonRevision = "NO_COMMON_REVISION",
        /// Holds the Cluster: another recovery has claimed this workload cluster. Leave the Cluster paused, unless you
        /// have fenced that recovery's management cluster too.
        OtherManager = "OTHER_MANAGER",
        /// Warning in a backup, and holds the Cluster in a recovery: a Cluster or a Machine names an object that does
        /// not exist. That is usual for a moment while a Machine is being created; otherwise create the object, or take
        /// it from an older archive.
        PartMissing = "PART_MISSING",
        /// Holds the Cluster: a Node runs another Kubernetes version than its Machine has in the backup. Set the
        /// running version in the Cluster's objects, or the machines may be rolled back.
        VersionDiffers = "VERSION_DIFFERS",
        /// Holds the Cluster: its workload cluster does not answer, or its kubeconfig is unusable. Fix the network or
        /// the Secret `NAME-kubeconfig`; if the workload cluster was deleted, leave the Cluster paused, or it would be
        /// built again.
        WorkloadUnreachable = "WORKLOAD_UNREACHABLE",
    }

    "Calling a service" {
        /// Error: the caller's deadline passed before the call was done. Call again with a longer deadline.
        DeadlineExceeded = "DEADLINE_EXCEEDED",
        /// Error: a field of the request has a bad value. Correct the fields that the error lists.
        InvalidField = "INVALID_FIELD",
        /// Error: no record has this operation id. Check the id, the cluster and the state namespace.
        OperationNotFound = "OPERATION_NOT_FOUND",
        /// Error: you have made more calls in a second than the service allows one caller. Slow down, and call again.
        RateExceeded = "RATE_EXCEEDED",
        /// Error: the client cannot read the file that holds its bearer token. Check the file's path and permissions,
        /// or call again if the file was just being replaced.
        TokenUnreadable = "TOKEN_UNREADABLE",
        /// Error: you have as many calls and streams open as the service allows one caller. Let some of them end, and
        /// call again.
        TooManyCalls = "TOO_MANY_CALLS",
    }

    "Operations" {
        /// Warning: admission on the target changed a field of a copy. Check that the target's mutating webhooks are
        /// meant to do that.
        AlteredOnTarget = "ALTERED_ON_TARGET",
        /// Warning: an API server sent a warning, for example about a deprecated field, and Ferry passes it on.
        /// `--hide-api-warnings` chooses which of these you see.
        ApiWarning = "API_WARNING",
        /// Warning: an archive exists at this URL, and is replaced once the new one is whole. To keep earlier backups,
        /// give the URL of a prefix.
        ArchiveReplaced = "ARCHIVE_REPLACED",
        /// Error: the operation's checks found blockers. Resolve each blocker among its findings, then run the command
        /// again.
        Blocked = "BLOCKED",
        /// Error: the operation is past its commit, so it cannot be cancelled. Let it finish or resume it; afterwards,
        /// `ferry operations revert` takes a move back.
        Committed = "COMMITTED",
        /// Warning: an undo removed nothing from the target, because the copies may be the only ones left or one of the
        /// Clusters runs there. Look at the target, and decide yourself what to remove.
        CopiesKept = "COPIES_KEPT",
        /// Warning: an undo left a copy on the target, because another object there depends on it; a Cluster, a host or
        /// a pool stays paused. Delete the copy yourself once nothing needs it.
        CopyKept = "COPY_KEPT",
        /// Blocker, after the commit: someone has deleted a copy on the target, or is deleting it, and the source may
        /// no longer have the original. Create the object again as the runbook describes, then resume.
        CopyLost = "COPY_LOST",
        /// Warning: someone created an object on the source after the commit, and Ferry could not move it. Read in the
        /// message where the object is now, create it on the target if it is needed, and stop what writes to the
        /// source.
        CreatedOnSource = "CREATED_ON_SOURCE",
        /// Warning: an original kept changing, or kept getting its finalizer back, so Ferry had to delete it before
        /// removing its finalizers. It was terminating for a moment, so check that no controller on the source has
        /// acted on that.
        DeletedBeforeStripping = "DELETED_BEFORE_STRIPPING",
        /// Warning: someone deleted an object on the source after the commit, and Ferry keeps its copy. If the delete
        /// was meant, repeat it on the target.
        DeletedOnSource = "DELETED_ON_SOURCE",
        /// Blocker, or a warning in a dry run: admission on the source denies the delete of an original. Let it delete
        /// objects that have the `delete-for-move` annotation, or pass `--leave-source`.
        DeleteDenied = "DELETE_DENIED",
        /// Blocker: a patch in `--edits` would change an object's API version, kind, name or namespace. Take that out
        /// of the patch, and use `--to-namespace` for a namespace.
        EditChangesIdentity = "EDIT_CHANGES_IDENTITY",
        /// Warning: an entry of `--edits` matches no selected object. Check its kind, name and selector.
        EditUnused = "EDIT_UNUSED",
        /// Blocker: the target already runs a Cluster with the control plane endpoint of a Cluster that is to be
        /// restored, so both would manage the same machines. Stop the running one, or pass `--keep-paused` for a drill.
        EndpointInUse = "ENDPOINT_IN_USE",
        /// Error: the mover cannot use the answer of the discovery service. Run the same release of all services.
        GraphBroken = "GRAPH_BROKEN",
        /// Error: Ferry met a bug of its own. Report it with the mover's log, and resume the operation if it has
        /// stopped.
        Internal = "INTERNAL",
        /// Warning: under `--leave-source`, a cluster refused the removal of the operation's Lease. Delete the Lease
        /// `ferry` by hand.
        LeaseLeft = "LEASE_LEFT",
        /// Error: a deployed mover may not use this directory, URL or provider repository. Name one under its
        /// `--backup-root` or `--provider-repository`, or have its operator add yours.
        LocationNotAllowed = "LOCATION_NOT_ALLOWED",
        /// Warning: a ClusterClass's patches use a value that will change, such as the Cluster's UID or namespace, so
        /// Cluster API may replace the Machines. Write the old value into the patch, or accept the rollout.
        MachinesMayRoll = "MACHINES_MAY_ROLL",
        /// Warning: under `--to-namespace`, a field, a label or an annotation still holds the old namespace, because
        /// Ferry does not know it as a reference. If it should change, change it with `--edits`.
        NamespaceInSpec = "NAMESPACE_IN_SPEC",
        /// Blocker: another operation holds the namespace, or an unfinished one began with other options than yours.
        /// Wait for that operation, or resume or cancel it with `ferry operations`.
        NamespaceLocked = "NAMESPACE_LOCKED",
        /// Blocker: under `--to-namespace`, two objects would get the same kind, namespace and name on the target. Map
        /// their namespaces to different ones.
        NameCollision = "NAME_COLLISION",
        /// Error: under `--source-is-gone`, no interrupted move has copied anything that could be finished. Check the
        /// namespaces and the target, or recover the Clusters from a backup.
        NothingToFinish = "NOTHING_TO_FINISH",
        /// Error: under `--source-is-gone`, the copies on the target were never verified, so they may be incomplete.
        /// Bring the source back and resume, or cancel the operation and restore a backup.
        NotPrepared = "NOT_PREPARED",
        /// Blocker: a Cluster is not initialized yet, or a Machine has no Node yet. Wait for it, or pass
        /// `--wait-for-machines` with a time such as `10m`.
        NotProvisioned = "NOT_PROVISIONED",
        /// Warning: a Cluster is on the target, but was not ready when `--wait` ran out. The message says what the
        /// Cluster and its Machines are waiting for; fix that, or revert the move.
        NotReady = "NOT_READY",
        /// Warning: the operation has ended, but Ferry could not write that to its record. Run the same command again.
        NotRecorded = "NOT_RECORDED",
        /// Error: `ferry operations revert` cannot take this operation back, for example because it is unfinished or
        /// has merged two namespaces. Finish it first, or move the Clusters back with `ferry move`.
        NotRevertible = "NOT_REVERTIBLE",
        /// Error: after the pause, objects kept changing or kept their `block-move` annotation until the timeout. Stop
        /// what writes to them, or raise `--settle-timeout`.
        NotSettled = "NOT_SETTLED",
        /// Blocker: an object in a backup has unusable metadata, or the cluster rejects an object of a provider's
        /// release. Repair the backup's file, or the release and its variables.
        ObjectInvalid = "OBJECT_INVALID",
        /// Error: an operation is already at work on these objects. Watch it, or wait for it to end.
        OperationRunning = "OPERATION_RUNNING",
        /// Error: the clusters or the backup that you gave are not those that the operation began with. Give it the
        /// original ones.
        OtherClusters = "OTHER_CLUSTERS",
        /// Error: the request id already belongs to a different request. Use a new id, or none.
        RequestIdReused = "REQUEST_ID_REUSED",
        /// Blocker, after the commit: someone has unpaused a moved Cluster on the source, or applied it there again, so
        /// its copy stays paused. Stop what applies it, pause it on the source, and resume.
        RunningOnSource = "RUNNING_ON_SOURCE",
        /// Blocker: the target already has this Cluster, unpaused, so decide which side is to manage it. It is a
        /// warning in a drill, and if the target runs an equal Cluster under the old name of a renamed one; never let
        /// both run.
        RunningOnTarget = "RUNNING_ON_TARGET",
        /// Blocker: the source and the target are the same cluster, since their Cluster CRDs have the same UID. Check
        /// both kubeconfigs and their contexts.
        SameCluster = "SAME_CLUSTER",
        /// Warning: the archive holds Secrets, and is not encrypted. Pass `--recipient` with an age public key.
        SecretsUnencrypted = "SECRETS_UNENCRYPTED",
        /// Error: the discovery or the inventory service did not answer the mover. Check that both run, and the mover's
        /// `--discovery` and `--inventory`.
        ServiceUnreachable = "SERVICE_UNREACHABLE",
        /// Error: you said that the source is gone or fenced, but its API server answers, if only with 401 or 403. Go
        /// on without `--source-is-gone`; in a recovery, power the source off or use `ferry move`.
        SourceAnswers = "SOURCE_ANSWERS",
        /// Warning: a cluster refused a write after the commit, and under `--leave-source` the originals concerned stay
        /// on the source, paused. The summary lists them; remove them yourself, and never unpause them.
        SourceLeft = "SOURCE_LEFT",
        /// Warning: a restore cannot know whether the backup's source still manages these Clusters. Make sure that it
        /// does not, or pass `--keep-paused`.
        SourceUnknown = "SOURCE_UNKNOWN",
        /// Blocker: a `--copy-status` matches no kind. Correct it.
        StatusKindNotFound = "STATUS_KIND_NOT_FOUND",
        /// Warning: objects of an included kind have a status that will not be copied, so their controller may take the
        /// copies for new work. Pass `--copy-status` for the kind to keep the status.
        StatusLost = "STATUS_LOST",
        /// Warning: the object was paused by someone else and stays paused, or a drill keeps it paused until you resume
        /// or cancel. Unpause it by hand only if no other cluster manages it.
        StaysPaused = "STAYS_PAUSED",
        /// Blocker: the target has a different object of the same name, so make the two equal or remove the target's.
        /// It is a warning, and the target's object is kept, if that object is cluster-scoped, has a cluster-scoped
        /// owner, or differs only by defaults.
        TargetDiffers = "TARGET_DIFFERS",
        /// Blocker: a dry-run create of a copy or of its namespace fails on the target. Fix the cause on the target, or
        /// change the copies with `--edits`.
        TargetRefuses = "TARGET_REFUSES",
        /// Blocker: the target is deleting the namespace, or an object of the same name. Wait until that is gone.
        TargetTerminating = "TARGET_TERMINATING",
        /// Error: under `--wait`, a Cluster that has just moved was not ready in time, so the next wave has not begun.
        /// Make the Cluster ready and resume, or resume without `--wait`.
        WaveNotReady = "WAVE_NOT_READY",
        /// Warning: Ferry could not watch the source for the whole time that it was deleting, so it may have missed a
        /// dependent that was created just before its owner's delete. If something writes to these Clusters despite the
        /// pause, check that the target has its objects.
        WritesUnseen = "WRITES_UNSEEN",
    }
}

impl Code {
    /// Whether the Clusters that the request chose cannot be had.
    pub fn is_bad_choice(&self) -> bool {
        matches!(self, Self::ClusterNotFound | Self::ClusterAmbiguous | Self::ClustersParted)
    }

    /// Whether the chosen Clusters, or something that the request included, cannot be had.
    pub fn is_bad_selection(&self) -> bool {
        self.is_bad_choice() || matches!(self, Self::IncludeNotFound | Self::KindNotPermitted)
    }

    /// Whether something that the request names is not on the source.
    pub fn is_absence(&self) -> bool {
        matches!(self, Self::ClusterNotFound | Self::IncludeNotFound | Self::RenamedNotFound)
    }
}

impl AsRef<str> for Code {
    fn as_ref(&self) -> &str {
        self.as_str()
    }
}

impl fmt::Display for Code {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

impl Serialize for Code {
    fn serialize<S: Serializer>(&self, output: S) -> Result<S::Ok, S::Error> {
        output.serialize_str(self.as_str())
    }
}

impl<'de> Deserialize<'de> for Code {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        let text = String::deserialize(input)?;
        Ok(Self::from(text.as_str()))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn each_string_spells_its_variant() {
        for page::Entry { code, .. } in GROUPS.iter().flat_map(|group| group.entries) {
            assert_eq!(code.as_str().replace('_', ""), format!("{code:?}").to_uppercase());
            assert_eq!(&Code::from(code.as_str()), code);
        }
    }

    #[test]
    fn known_and_unknown_codes_are_stored_as_plain_strings() {
        let stored = json!(["NOT_SETTLED", "FROM_A_LATER_RELEASE"]);
        let codes = Vec::<Code>::deserialize(&stored).unwrap();
        assert_eq!(codes, [Code::NotSettled, Code::Other("FROM_A_LATER_RELEASE".into())]);
        assert_eq!(json!(codes), stored);
    }
}
