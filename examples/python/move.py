"""Starts a move on a deployed mover and prints its events, each once, even if the connection breaks."""

import argparse
import sys
import time
import uuid
from pathlib import Path

import grpc
from google.protobuf.text_format import MessageToString

from ferry.discovery.v1.discovery_pb2 import Selection
from ferry.mover.v1 import mover_pb2 as mover
from ferry.mover.v1.mover_pb2_grpc import MoverServiceStub

PATIENCE_SECONDS = 60


def connect(server: str, ca_file: Path | None, token_file: Path | None) -> grpc.Channel:
    if ca_file is None:
        return grpc.insecure_channel(server)
    credentials = grpc.ssl_channel_credentials(ca_file.read_bytes())
    if token_file is not None:
        token = grpc.access_token_call_credentials(token_file.read_text(encoding="utf-8-sig").strip())
        credentials = grpc.composite_channel_credentials(credentials, token)
    return grpc.secure_channel(server, credentials)


def describe(event: mover.WatchOperationResponse) -> str:
    if event.HasField("ended"):
        return f"ended: {mover.State.Name(event.ended.state)}"
    if event.HasField("snapshot"):
        return f"snapshot: {mover.Phase.Name(event.progress.phase)}"
    for common in ("sequence", "time", "progress"):
        event.ClearField(common)
    return MessageToString(event, as_one_line=True)


def watch(service: MoverServiceStub, operation_id: str) -> mover.Operation:
    """Follows an operation to its end. After a break, it asks for the events after the last one that it saw."""
    seen, broken_since = 0, None
    while True:
        try:
            for event in service.WatchOperation(mover.WatchOperationRequest(id=operation_id, after_sequence=seen)):
                seen, broken_since = event.sequence, None
                print(seen, describe(event), flush=True)
                if event.HasField("ended"):
                    return event.ended
        except grpc.RpcError as error:
            broken_since = broken_since or time.monotonic()
            if error.code() != grpc.StatusCode.UNAVAILABLE or time.monotonic() - broken_since > PATIENCE_SECONDS:
                raise
            print(f"the connection broke; resuming after {seen}", file=sys.stderr)
        time.sleep(0.5)


def main() -> str | None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", help="the registered cluster that has the objects")
    parser.add_argument("target", help="the registered cluster that takes them")
    parser.add_argument("namespace")
    parser.add_argument("--server", required=True, metavar="HOST:PORT", help="the mover")
    parser.add_argument("--ca-file", type=Path, help="use TLS, and trust this authority")
    parser.add_argument("--token-file", type=Path, help="a Kubernetes token for Ferry's audience")
    parser.add_argument("--request-id", default=str(uuid.uuid4()), help="repeat one to watch that move again")
    flags = parser.parse_args()
    if flags.token_file and not flags.ca_file:
        parser.error("--token-file needs --ca-file")

    selection = Selection(namespaces=[flags.namespace])
    move = mover.MoveRequest(source=flags.source, target=flags.target, selection=selection, request_id=flags.request_id)
    try:
        with connect(flags.server, flags.ca_file, flags.token_file) as channel:
            service = MoverServiceStub(channel)
            print(f"request {move.request_id}", file=sys.stderr)
            operation = watch(service, service.Move(move).operation.id)
    except grpc.RpcError as error:
        return f"{error.code().name}: {error.details()}"
    except OSError as error:
        return str(error)
    return None if operation.state == mover.STATE_SUCCEEDED else f"the move did not succeed. {operation.failure}"


if __name__ == "__main__":
    sys.exit(main())
