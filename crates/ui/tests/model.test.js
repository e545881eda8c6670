// The page's rules, without a browser.

import assert from "node:assert/strict";
import { test } from "node:test";

import { groupsOf } from "../assets/model/groups.js";
import { History } from "../assets/model/history.js";
import { layoutOf } from "../assets/model/layout.js";
import { Objects } from "../assets/model/objects.js";
import { nounOf } from "../assets/model/operation.js";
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
  [...objects.marks(operation, history?.whereabouts.values())]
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
  objects.read(move(), graph("s", "a a1"), []);
  history.add({ sequence: "1", time: at(1), object: { object: ref("a"), outcome: "OUTCOME_CREATED" } });
  assert.equal(marks(objects, move(), history), "a1:toMove a:onBoth");
  history.add({ sequence: "7", time: at(1), snapshot: move({ sequence: "7" }) });
  assert.equal(marks(objects, move(), history), "a1:toMove a:toMove");
});

test("what only the target has counts after a commit, and only under the operation's Clusters", () => {
  for (const committed of [false, true]) {
    const [objects, operation] = [new Objects(), move({ committed })];
    objects.read(operation, graph("s", "a"), graph("t", "a a1 z z1"));
    assert.equal(marks(objects, operation), committed ? "a1:moved a:onBoth" : "a:onBoth");
  }
});

test("after a move, UIDs tell what was moved, copied, left over, left behind and lost", () => {
  const uids = { sa: "ta", sa1: "ta1", sa2: "ta2", sa3: "ta3" };
  const operation = move({ state: "STATE_SUCCEEDED", committed: true, summary: { uids, leftovers: [ref("a2")] } });
  const objects = new Objects();
  objects.read(operation, graph("s", "a1 a2 b"), graph("t", "a a1 a2 z"));
  assert.equal(marks(objects, operation), "a1:copied a2:onBoth a:moved b:left");
  assert.equal(objects.missing, 1);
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

test("a snapshot pauses nothing, and its objects are saved without a commit", () => {
  const waves = [{ number: 1, count: 1, clusters: [ref("a")] }];
  const snapshot = move({ move: undefined, backup: { source: "s", snapshot: true }, waves });
  assert.deepEqual(
    [nounOf(snapshot), phases(snapshot), pausesOf(snapshot, new Map(), 0)],
    ["snapshot", "CHECK COPY", []],
  );
  const objects = new Objects();
  objects.readSource(graph("s", "a"));
  assert.deepEqual([...objects.marks(snapshot).values()], ["toCopy"]);
  assert.deepEqual([...objects.marks({ ...snapshot, state: "STATE_SUCCEEDED" }).values()], ["copied"]);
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
  const pauses = (state) => pausesOf({ ...operation, state, summary: { held: [ref("b")] } }, new Map(), 0);
  assert.deepEqual(pauses("STATE_STOPPED"), [{ cluster: ref("b"), wave: 1, state: "held" }]);
  assert.deepEqual(pauses("STATE_RUNNING"), []);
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
    objects.readSource(nodes);
    const [{ rows }] = groupsOf(objects.items);
    const { points } = layoutOf(rows);
    assert.deepEqual([rows.length, new Set(points.map(String)).size], [length, length]);
    assert.ok(points.every((point) => Math.hypot(...point) < 100));
  }
});
