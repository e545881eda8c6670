// Goes to the newest operation, as soon as there is one.

import { addressOf } from "../address.js";
import { call } from "../api.js";
import { loading, polled } from "../parts/states.js";

/** @param {import("../main.js").Visit} visit */
export function latestView({ signal }) {
  const ask = async () => {
    const { operations: [newest] = [] } = await call("mover/ListOperations", { pageSize: 1 }, signal);
    if (newest) location.replace(addressOf(`/operations/${encodeURIComponent(newest.id)}`));
  };
  return polled(signal, 500, ask, () => loading("Waiting for an operation to start")).element;
}
