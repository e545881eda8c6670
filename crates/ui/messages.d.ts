// The fields of proto/ that the page reads, as protobuf JSON has them: a field at its default value is absent.

declare namespace Api {
  interface Calls {
    session: [{}, Session];
    "discovery/StreamGraph": [{ cluster: string; selection: Selection; allowCached?: boolean }, GraphChunk];
    "inventory/ListProviders": [{ cluster: string } & Paging, { providers?: Provider[]; contract?: string } & Page];
    "inventory/CompareClusters": [{ source: string; target: string }, Comparison];
    "mover/ListOperations": [Paging, { operations?: Operation[]; warnings: string[] } & Page];
    "mover/ListBackups": [{ url: string } & Paging, { archives?: Archive[] } & Page];
    "mover/StreamOperationObjects": [{ id: string }, { objects?: OperationObject[]; notRecorded?: boolean }];
    "mover/GetOperation": [{ id: string }, { operation: Operation }];
    "mover/WatchOperation": [{ id: string; afterSequence: number }, Event];
    "runtime/ListRuntimes": [Paging, { runtimes?: Runtime[] } & Page];
  }

  type Paging = { pageSize?: number; pageToken?: string };
  type Page = { nextPageToken?: string };
  type Session = { embedded: boolean; source: string | null; target: string | null; command: CommandLine };
  type CommandLine = { program: string; flags: [string, string][]; variables: [string, string][] };
  type Ref = { group?: string; kind: string; namespace?: string; name: string };
  type Failure = { reason?: string; message?: string; remedy?: string };
  type Finding = Failure & { severity: string; object?: Ref };

  interface Selection {
    namespaces?: string[];
    allNamespaces?: boolean;
    includeKinds?: string[];
    clusters?: string[];
    selector?: string;
  }

  type GraphChunk = { nodes?: Node[]; findings?: Finding[] };

  interface Node {
    object: Ref;
    uid: string;
    edges?: { kind: string; uid: string }[];
    tenants?: string[];
    fate: string;
    reason?: string;
    rule?: string;
  }

  interface OperationObject {
    object: Ref;
    targetNamespace?: string;
    fate: string;
    copied?: boolean;
    deleted?: boolean;
    owners?: number[];
    namedBy?: number[];
    verdict?: string;
  }

  type Archive = { url: string; time: string; sizeBytes?: string; encrypted?: boolean; dated?: boolean };

  interface Request {
    source?: string;
    target?: string;
    location?: { directory?: string; url?: string };
    selection?: Selection;
    handover?: { leaveSource?: boolean; sourceIsGone?: boolean; readyTimeout?: string };
    requestId?: string;
    validateOnly?: boolean;
    snapshot?: boolean;
    compare?: boolean;
    onlyMissing?: boolean;
    recovery?: {};
  }

  interface Operation {
    id: string;
    move?: Request;
    backup?: Request;
    restore?: Request;
    providers?: { action: string; cluster: string; source?: string; run?: { validateOnly?: boolean } };
    providerSteps?: ProviderStep[];
    state: string;
    progress?: Progress;
    committed?: boolean;
    sequence?: string;
    createTime: string;
    updateTime: string;
    startedBy?: string;
    findings?: Finding[];
    failure?: Failure;
    summary?: Summary;
    timeline?: PhaseStart[];
    waves?: Wave[];
    moverIsDead?: boolean;
    pausedClusters?: number;
    labels?: Record<string, string>;
    source?: Endpoint;
    target?: Endpoint;
  }

  type Endpoint = { server?: string; context?: string };
  type ProviderStep = { label: string; namespace?: string; fromVersion?: string; toVersion?: string };
  type Progress = { phase?: string; done?: number; total?: number; wave?: number; waves?: number };
  type PhaseStart = { phase?: string; wave?: number; time: string };
  type Wave = { number: number; count: number; clusters?: Ref[] };
  type ClusterPause = { cluster: Ref; duration: string };

  interface Summary {
    objects?: number;
    clusters?: number;
    created?: number;
    adopted?: number;
    deleted?: number;
    leftovers?: Ref[];
    notReady?: Ref[];
    held?: Ref[];
    pauses?: ClusterPause[];
    archive?: string;
  }

  interface Event {
    sequence?: string;
    time: string;
    progress?: Progress;
    snapshot?: Operation;
    phase?: string;
    object?: { object: Ref; outcome: string; changes?: string[] };
    finding?: Finding;
    waiting?: string;
    ended?: Operation;
    wave?: Wave;
    pause?: ClusterPause;
  }

  type Provider = { name: string; type: string; version?: string; namespace?: string; origin?: string };

  interface Comparison {
    compatible?: boolean;
    providers?: { source: Provider; target?: Provider; fit: string }[];
    kinds?: { served?: boolean }[];
    findings?: Finding[];
  }

  interface Runtime {
    instanceId: string;
    name?: string;
    plan?: string;
    region?: string;
    globalAccountId?: string;
    subaccountId?: string;
    shootName?: string;
    driver?: string;
    state?: string;
    expired?: boolean;
    provisioner?: { error?: string };
    lastOperation?: {
      kind: string;
      state: string;
      description?: string;
      updateTime: string;
      failure?: Failure;
      conditions?: { type: string; status: string; message?: string }[];
    };
  }
}
