// The page's rules, without a browser.

import assert from "node:assert/strict";
import { test } from "node:test";

import { age } from "../assets/format.js";
import { commandFor, lackingFlags } from "../assets/model/commands.js";
import { groupsOf } from "../assets/model/groups.js";
import { History } from "../assets/model/history.js";
import { layoutOf } from "../assets/model/layout.js";
import { Objects, namespacesUnderWay } from "../assets/model/objects.js";
import { findingsOf, heldOf, nounOf, wavesMovedOf } from "../assets/model/operation.js";
import { pausesOf, phasesOf, spansOf } from "../assets/model/times.js";

/** @param {number} seconds */
const at = (seconds) => new Date(1000 * seconds).toISOString();

/**
 * Names with one letter are Clusters.
 * @param {string} name
 */
const ref = (name) => ({
  group: "cluster.x-k8s.io",
  kind: name.length === 1 ? "Cluster" : "Machine",
  namespace: "n",
  name,
});

/** @type {(fields?: Partial<Api.Operation>) => Api.Operation} */
const move = (fields) => ({
  id: "id",
  move: { source: "s", target: "t", selection: { namespaces: ["n"] } },
  state: "STATE_RUNNING",
  createTime: at(0),
  updateTime: at(10),
  waves: [{ number: 1, count: 1, clusters: [ref("a")] }],
  ...fields,
});

/**
 * A graph in which the Cluster "a" owns "a1" and so on. A UID is the side and the name.
 * @type {(side: string, names: string) => Api.Node[]}
 */
const graph = (side, names) =>
  names.split(" ").map((name) => ({
    object: ref(name),
    uid: side + name,
    fate: "FATE_MOVED",
    tenants: [side + name[0]],
    edges: name.length > 1 ? [{ kind: "EDGE_KIND_OWNER", uid: side + name[0] }] : [],
  }));

/** @type {(objects: Objects, operation: Api.Operation, history?: History) => string} */
const marks = (objects, operation, history) =>
  [...objects.marks(operation, history?.whereabouts)]
    .map(([key, mark]) => `${key.split("/")[3]}:${mark}`)
    .sort()
    .join(" ");

test("an event that comes twice counts once, and a jump is a gap", () => {
  const history = new History(move());
  for (const sequence of ["1", "2", "2", "1", "3"]) history.add({ sequence, time: at(1), phase: "PHASE_CHECK" });
  assert.deepEqual([history.received, history.gaps, history.operation.timeline?.length], [3, 0, 3]);
  history.add({ sequence: "9", time: at(2), ended: move({ state: "STATE_SUCCEEDED", sequence: "9" }) });
  assert.deepEqual([history.sequence, history.gaps, history.operation.state], [9, 1, "STATE_SUCCEEDED"]);
});

test("old events do not take back an operation that is ahead of them", () => {
  const history = new History(move({ sequence: "5", progress: { phase: "PHASE_COPY" } }));
  history.add({ sequence: "1", time: at(1), phase: "PHASE_CHECK", progress: { phase: "PHASE_CHECK" } });
  assert.deepEqual([history.operation.progress?.phase, history.operation.timeline], ["PHASE_COPY", undefined]);
});

test("events win over a read until there is a gap", () => {
  const [objects, history] = [new Objects(), new History(move())];
  objects.readOperation(move(), [], graph("s", "a a1"));
  history.add({ sequence: "1", time: at(1), object: { object: ref("a"), outcome: "OUTCOME_CREATED" } });
  assert.equal(marks(objects, move(), history), "a1:toMove a:onBoth");
  history.add({ sequence: "7", time: at(1), snapshot: move({ sequence: "7" }) });
  assert.equal(marks(objects, move(), history), "a1:toMove a:toMove");
});

/** @type {(name: string, fields?: Partial<Api.OperationObject>) => Api.OperationObject} */
const handled = (name, fields) => ({ object: ref(name), targetNamespace: "n", fate: "FATE_MOVED", ...fields });

test("the clusters tell how far the recorded objects are, and add none after the last commit", () => {
  const objects = new Objects();
  const planned = [handled("a"), handled("a1", { owners: [0] })];
  objects.readOperation(move(), planned, graph("s", "a a1 a2"), graph("t", "a z"));
  assert.equal(marks(objects, move()), "a1:toMove a2:toMove a:onBoth");
  assert.deepEqual(namespacesUnderWay(planned), ["n"]);

  const copied = planned.map((object) => ({ ...object, copied: true }));
  objects.readOperation(move({ committed: true }), copied, graph("s", "a a2"));
  assert.equal(marks(objects, move()), "a1:moved a:onBoth");
  assert.deepEqual(namespacesUnderWay(copied), []);
});

test("a finished operation shows its record, whatever its events said", () => {
  const failed = move({ state: "STATE_FAILED", sequence: "2" });
  const history = new History(failed);
  history.add({ sequence: "1", time: at(1), object: { object: ref("b"), outcome: "OUTCOME_CREATED" } });
  const objects = new Objects();
  objects.readOperation(failed, [
    handled("a", { copied: true, deleted: true }),
    handled("a1", { copied: true, owners: [0] }),
    handled("a2", { copied: true, deleted: true, namedBy: [1] }),
    handled("b"),
    handled("both", { fate: "FATE_COPIED", copied: true, owners: [0, 3] }),
  ]);
  assert.equal(marks(objects, failed, history), "a1:onBoth a2:moved a:moved b:toMove both:copied");
  const groups = groupsOf(objects.items).map(({ rows }) => rows.map(({ item, depth }) => `${item.ref.name}@${depth}`));
  assert.deepEqual(groups, [["a@0", "a1@1", "a2@2"], ["b@0"], ["both@0"]]);
});

test("the wave in hand counts as moved only once it is done", () => {
  const progress = { wave: 2, waves: 3 };
  const cases = [
    { state: "STATE_FAILED" },
    { state: "STATE_FAILED", progress },
    { state: "STATE_CANCELLED", progress, committed: true },
    { state: "STATE_STOPPED", progress, committed: true },
    { state: "STATE_STOPPED", progress, committed: true, failure: { reason: "WAVE_NOT_READY" } },
    { state: "STATE_SUCCEEDED", progress, committed: true },
  ];
  assert.deepEqual(cases.map(move).map(wavesMovedOf), [0, 1, 2, 1, 2, 0]);
});

test("only the API server's routine warnings are hidden", () => {
  const findings = [
    ["API_WARNING", 'metadata.finalizers: "cluster.x-k8s.io": prefer a domain-qualified finalizer name'],
    ["API_WARNING", "cluster.x-k8s.io/v1beta1 Cluster is deprecated"],
    ["API_WARNING", 'metadata.finalizers: "mine": prefer a domain-qualified finalizer name'],
    ["OTHER", "it is deprecated"],
  ].map(([reason, message]) => ({ severity: "SEVERITY_WARNING", reason, message }));
  assert.deepEqual(findingsOf(move({ findings })), findings.slice(2));
});

test("a command is quoted, and a resume repeats the handover", () => {
  const operation = move({ move: { handover: { leaveSource: true, readyTimeout: "90.500s" } } });
  /** @type {Api.CommandLine} */
  const command = { program: "ferry", flags: [["--kubeconfig", "it's $here"]], variables: [["KUBECONFIG", "/a b"]] };
  const start = "KUBECONFIG='/a b' ferry operations";
  const flags = "id --kubeconfig 'it'\\''s $here'";
  assert.equal(commandFor("cancel", operation, command), `${start} cancel ${flags}`);
  assert.equal(
    commandFor("resume", operation, command),
    `${start} resume ${flags} --leave-source --wait --wait-timeout 90s`,
  );
  assert.match(
    lackingFlags(operation, { embedded: true, source: null, target: "t", command }).join(),
    /^--kubeconfig /,
  );
  assert.deepEqual(lackingFlags(operation, { embedded: false, source: null, target: null, command }), []);
});

test("a time in the future is no age", () => {
  const ages = [-10, 0, 5.5, 150].map((minutes) => age(new Date(Date.now() - 60_000 * minutes).toISOString()));
  assert.deepEqual(ages, ["Dated in the future", "Under a minute", "5 min", "2 h 30 min"]);
});

test("a pause runs from its wave's Lock, and the mover's own figure replaces the estimate", () => {
  const waves = ["a", "b", "c"].map((name, index) => ({ number: index + 1, count: 3, clusters: [ref(name)] }));
  const timeline = [
    { phase: "PHASE_LOCK", wave: 1, time: at(1) },
    { phase: "PHASE_CHECK", wave: 2, time: at(4) },
    { phase: "PHASE_LOCK", wave: 2, time: at(5) },
  ];
  /** @param {Partial<Api.Operation>} fields */
  const pauses = (fields) =>
    pausesOf(move({ waves, timeline, progress: { wave: 2 }, ...fields }), new Map(), 20_000).map(
      (it) => `${it.state} ${it.ms}`,
    );
  assert.deepEqual(pauses({}), ["over 3000", "paused 15000", "ahead undefined"]);
  assert.equal(pauses({ state: "STATE_STOPPED" })[1], "unsure 15000");
  assert.equal(pauses({ moverIsDead: true })[1], "unsure 15000");
  const summary = { pauses: [{ cluster: ref("a"), duration: "2.500s" }] };
  assert.deepEqual(pauses({ state: "STATE_FAILED", summary }), ["over 2500", "over 5000", "never undefined"]);
});

/** @param {Api.Operation} operation */
const phases = (operation) => phasesOf(operation).join(" ").replaceAll("PHASE_", "");

test("a snapshot pauses nothing, and has no commit", () => {
  const waves = [{ number: 1, count: 1, clusters: [ref("a")] }];
  const snapshot = move({ move: undefined, backup: { source: "s", snapshot: true }, waves });
  assert.deepEqual(
    [nounOf(snapshot), phases(snapshot), pausesOf(snapshot, new Map(), 0)],
    ["snapshot", "CHECK COPY", []],
  );
});

test("a recovery commits after its providers, compares, and holds a Cluster until it runs again", () => {
  const history = new History(
    move({ move: undefined, restore: { target: "t", compare: true, recovery: {} }, moverIsDead: true }),
  );
  const committed = ["APPLY", "WAIT", "COPY", "COMPARE"].map((name, index) => {
    history.add({ sequence: `${index + 1}`, time: at(index), phase: `PHASE_${name}` });
    return history.operation.committed ?? false;
  });
  const { operation } = history;
  assert.deepEqual(committed, [false, false, false, true]);
  assert.deepEqual([nounOf(operation), operation.moverIsDead], ["recovery", false]);
  assert.equal(phases(operation), "CHECK LOCK APPLY COPY VERIFY COMMIT COMPARE RESUME WAIT");

  /** @param {string} state */
  const held = (state) => heldOf({ ...operation, state, summary: { held: [ref("b")] } });
  assert.deepEqual([held("STATE_STOPPED"), held("STATE_RUNNING")], [[ref("b")], []]);
});

test("a break belongs to no phase", () => {
  const timeline = [{ phase: "PHASE_RESUME", time: at(1) }, { time: at(2) }, { phase: "PHASE_LOCK", time: at(8) }];
  const spans = spansOf(move({ timeline, state: "STATE_SUCCEEDED" }), 99_000);
  assert.deepEqual(
    spans.map(({ start, end }) => end - start),
    [1000, 2000],
  );
});

test("a cycle of owners, and a chain of 10,000, are drawn with each object once and inside the disc", () => {
  for (const length of [3, 10_000]) {
    const nodes = Array.from({ length }, (_, index) => ({
      ...graph("s", `m${index}`)[0],
      edges: [{ kind: "EDGE_KIND_OWNER", uid: `sm${(index + 1) % length}` }],
    }));
    const objects = new Objects();
    objects.readCluster(nodes);
    const [{ rows }] = groupsOf(objects.items);
    const { points } = layoutOf(rows);
    assert.deepEqual([rows.length, new Set(points.map(String)).size], [length, length]);
    assert.ok(points.every((point) => Math.hypot(...point) < 100));
  }
});
