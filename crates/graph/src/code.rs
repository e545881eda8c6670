//! The stable names of findings and failures.

use std::fmt;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

macro_rules! codes {
    ($($variant:ident = $text:literal,)*) => {
        /// The cause of a finding or a failure. In the API and in records it is an `UPPER_SNAKE_CASE` string.
        #[derive(Clone, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum Code {
            $(#[doc = concat!("`", $text, "`")] $variant,)*
            /// A code that this release does not know, as a peer of another release may send. Make it with
            /// [`Code::from`], which never puts a known code here.
            Other(String),
        }

        impl Code {
            /// The string that stands for it.
            pub fn as_str(&self) -> &str {
                match self {
                    $(Self::$variant => $text,)*
                    Self::Other(text) => text,
                }
            }
        }

        impl From<&str> for Code {
            fn from(text: &str) -> Self {
                match text {
                    $($text => Self::$variant,)*
                    _ => Self::Other(text.into()),
                }
            }
        }

        #[cfg(test)]
        const KNOWN: &[Code] = &[$(Code::$variant,)*];
    };
}

codes! {
    // Selecting objects
    CheckSkipped = "CHECK_SKIPPED",
    ClustersParted = "CLUSTERS_PARTED",
    ClusterAmbiguous = "CLUSTER_AMBIGUOUS",
    ClusterNotFound = "CLUSTER_NOT_FOUND",
    Confined = "CONFINED",
    DependentStays = "DEPENDENT_STAYS",
    ForeignOwner = "FOREIGN_OWNER",
    GitopsManaged = "GITOPS_MANAGED",
    IncludeNotFound = "INCLUDE_NOT_FOUND",
    KindNotPermitted = "KIND_NOT_PERMITTED",
    LabelledObjectStays = "LABELLED_OBJECT_STAYS",
    ManagedTwice = "MANAGED_TWICE",
    NamedObjectStays = "NAMED_OBJECT_STAYS",
    NeededKindStays = "NEEDED_KIND_STAYS",
    OwnerDropped = "OWNER_DROPPED",
    PoolCopied = "POOL_COPIED",
    PoolShared = "POOL_SHARED",
    RelatedObjectStays = "RELATED_OBJECT_STAYS",
    RenamedNotFound = "RENAMED_NOT_FOUND",
    RollingOut = "ROLLING_OUT",
    RuleWarning = "RULE_WARNING",
    Terminating = "TERMINATING",
    UidInSpec = "UID_IN_SPEC",
    UnlabelledKind = "UNLABELLED_KIND",

    // Reaching a cluster
    ClusterNotRegistered = "CLUSTER_NOT_REGISTERED",
    ClusterUnreachable = "CLUSTER_UNREACHABLE",
    CredentialsRejected = "CREDENTIALS_REJECTED",
    Interrupted = "INTERRUPTED",
    KubeconfigUnusable = "KUBECONFIG_UNUSABLE",
    LockLost = "LOCK_LOST",
    NamespaceNotFound = "NAMESPACE_NOT_FOUND",
    NotKubernetes = "NOT_KUBERNETES",
    NoClusterApi = "NO_CLUSTER_API",
    RecordUnreadable = "RECORD_UNREADABLE",
    RequestRefused = "REQUEST_REFUSED",
    RightMissing = "RIGHT_MISSING",

    // Providers
    ContractDiffers = "CONTRACT_DIFFERS",
    ContractHeldBack = "CONTRACT_HELD_BACK",
    ContractUnknown = "CONTRACT_UNKNOWN",
    ContractUnsupported = "CONTRACT_UNSUPPORTED",
    KindNotServed = "KIND_NOT_SERVED",
    NoCoreProvider = "NO_CORE_PROVIDER",
    NoProviders = "NO_PROVIDERS",
    NoReleases = "NO_RELEASES",
    NoVersionFits = "NO_VERSION_FITS",
    ProviderContractDiffers = "PROVIDER_CONTRACT_DIFFERS",
    ProviderDuplicated = "PROVIDER_DUPLICATED",
    ProviderMissing = "PROVIDER_MISSING",
    ProviderNameInvalid = "PROVIDER_NAME_INVALID",
    ProviderNotDeployed = "PROVIDER_NOT_DEPLOYED",
    ProviderOlder = "PROVIDER_OLDER",
    ProviderPending = "PROVIDER_PENDING",
    ProviderRestricted = "PROVIDER_RESTRICTED",
    ProviderUnavailable = "PROVIDER_UNAVAILABLE",
    ProviderVersionInvalid = "PROVIDER_VERSION_INVALID",
    SeriesMissing = "SERIES_MISSING",
    SeveralCoreProviders = "SEVERAL_CORE_PROVIDERS",
    UpgradeByHand = "UPGRADE_BY_HAND",
    UpgradeInSteps = "UPGRADE_IN_STEPS",
    VersionSkew = "VERSION_SKEW",

    // Changing providers
    CrdKept = "CRD_KEPT",
    Downgrade = "DOWNGRADE",
    ManagedElsewhere = "MANAGED_ELSEWHERE",
    NamespaceInUse = "NAMESPACE_IN_USE",
    NothingSaved = "NOTHING_SAVED",
    ObjectsRemain = "OBJECTS_REMAIN",
    ProviderInUse = "PROVIDER_IN_USE",
    ProviderKept = "PROVIDER_KEPT",
    ProviderNotServing = "PROVIDER_NOT_SERVING",
    ProvidersChanged = "PROVIDERS_CHANGED",
    ReleaseUnusable = "RELEASE_UNUSABLE",
    RepositoryFailed = "REPOSITORY_FAILED",
    SavedObjectsUsed = "SAVED_OBJECTS_USED",
    SettingDropped = "SETTING_DROPPED",
    StoredVersionDropped = "STORED_VERSION_DROPPED",
    VariablesMissing = "VARIABLES_MISSING",

    // Backups and their stores
    ArchiveDamaged = "ARCHIVE_DAMAGED",
    ArchiveNotFound = "ARCHIVE_NOT_FOUND",
    ArchiveTooLarge = "ARCHIVE_TOO_LARGE",
    ArchiveUnsafe = "ARCHIVE_UNSAFE",
    BackupInterrupted = "BACKUP_INTERRUPTED",
    BackupUnusable = "BACKUP_UNUSABLE",
    ContentSkipped = "CONTENT_SKIPPED",
    FileUnreadable = "FILE_UNREADABLE",
    KeyMissing = "KEY_MISSING",
    KeyWrong = "KEY_WRONG",
    ManifestConflict = "MANIFEST_CONFLICT",
    ManifestDamaged = "MANIFEST_DAMAGED",
    ManifestMissing = "MANIFEST_MISSING",
    ObjectChanged = "OBJECT_CHANGED",
    ObjectConflict = "OBJECT_CONFLICT",
    ObjectMissing = "OBJECT_MISSING",
    ObjectUnlisted = "OBJECT_UNLISTED",
    StoreFailed = "STORE_FAILED",

    // Snapshots and recoveries
    BlockMoveStuck = "BLOCK_MOVE_STUCK",
    CaMissing = "CA_MISSING",
    ClustersHeld = "CLUSTERS_HELD",
    InTransit = "IN_TRANSIT",
    MachineWithoutNode = "MACHINE_WITHOUT_NODE",
    NodeWithoutMachine = "NODE_WITHOUT_MACHINE",
    NotFenced = "NOT_FENCED",
    NothingSelected = "NOTHING_SELECTED",
    NotPaused = "NOT_PAUSED",
    NotPutBack = "NOT_PUT_BACK",
    NoCommonRevision = "NO_COMMON_REVISION",
    OtherManager = "OTHER_MANAGER",
    PartMissing = "PART_MISSING",
    VersionDiffers = "VERSION_DIFFERS",
    WorkloadUnreachable = "WORKLOAD_UNREACHABLE",

    // Calling a service
    DeadlineExceeded = "DEADLINE_EXCEEDED",
    InvalidField = "INVALID_FIELD",
    OperationNotFound = "OPERATION_NOT_FOUND",
    RateExceeded = "RATE_EXCEEDED",
    TokenUnreadable = "TOKEN_UNREADABLE",
    TooManyCalls = "TOO_MANY_CALLS",

    // Operations
    AlteredOnTarget = "ALTERED_ON_TARGET",
    ApiWarning = "API_WARNING",
    ArchiveReplaced = "ARCHIVE_REPLACED",
    Blocked = "BLOCKED",
    Committed = "COMMITTED",
    CopiesKept = "COPIES_KEPT",
    CopyKept = "COPY_KEPT",
    CopyLost = "COPY_LOST",
    CreatedOnSource = "CREATED_ON_SOURCE",
    DeletedBeforeStripping = "DELETED_BEFORE_STRIPPING",
    DeletedOnSource = "DELETED_ON_SOURCE",
    DeleteDenied = "DELETE_DENIED",
    EditChangesIdentity = "EDIT_CHANGES_IDENTITY",
    EditUnused = "EDIT_UNUSED",
    EndpointInUse = "ENDPOINT_IN_USE",
    GraphBroken = "GRAPH_BROKEN",
    Internal = "INTERNAL",
    LeaseLeft = "LEASE_LEFT",
    LocationNotAllowed = "LOCATION_NOT_ALLOWED",
    MachinesMayRoll = "MACHINES_MAY_ROLL",
    NamespaceInSpec = "NAMESPACE_IN_SPEC",
    NamespaceLocked = "NAMESPACE_LOCKED",
    NameCollision = "NAME_COLLISION",
    NothingToFinish = "NOTHING_TO_FINISH",
    NotPrepared = "NOT_PREPARED",
    NotProvisioned = "NOT_PROVISIONED",
    NotReady = "NOT_READY",
    NotRecorded = "NOT_RECORDED",
    NotRevertible = "NOT_REVERTIBLE",
    NotSettled = "NOT_SETTLED",
    ObjectInvalid = "OBJECT_INVALID",
    OperationRunning = "OPERATION_RUNNING",
    OtherClusters = "OTHER_CLUSTERS",
    RequestIdReused = "REQUEST_ID_REUSED",
    RunningOnSource = "RUNNING_ON_SOURCE",
    RunningOnTarget = "RUNNING_ON_TARGET",
    SameCluster = "SAME_CLUSTER",
    SecretsUnencrypted = "SECRETS_UNENCRYPTED",
    ServiceUnreachable = "SERVICE_UNREACHABLE",
    SourceAnswers = "SOURCE_ANSWERS",
    SourceLeft = "SOURCE_LEFT",
    SourceUnknown = "SOURCE_UNKNOWN",
    StatusKindNotFound = "STATUS_KIND_NOT_FOUND",
    StatusLost = "STATUS_LOST",
    StaysPaused = "STAYS_PAUSED",
    TargetDiffers = "TARGET_DIFFERS",
    TargetRefuses = "TARGET_REFUSES",
    TargetTerminating = "TARGET_TERMINATING",
    WaveNotReady = "WAVE_NOT_READY",
    WritesUnseen = "WRITES_UNSEEN",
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
        for code in KNOWN {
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
