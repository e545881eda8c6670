"""Generates the package `ferry` from proto/, with types, next to this file or in the directory that is given."""

import sys
import sysconfig
from pathlib import Path
from subprocess import run

HERE = Path(__file__).resolve().parent
PROTO = HERE.parents[1] / "proto"
SCRIPTS = Path(sysconfig.get_path("scripts"))


def generate(directory: Path) -> int:
    plugins = [f"--plugin={SCRIPTS / name}" for name in ("protoc-gen-mypy", "protoc-gen-mypy_grpc")]
    outputs = [f"--{kind}_out={directory}" for kind in ("python", "grpc_python")]
    types = [f"--{kind}_out=quiet:{directory}" for kind in ("mypy", "mypy_grpc")]
    protoc = [sys.executable, "-m", "grpc_tools.protoc", f"--proto_path={PROTO}", *plugins, *outputs, *types]
    return run([*protoc, *PROTO.rglob("*.proto")], check=False).returncode


if __name__ == "__main__":
    sys.exit(generate(Path(sys.argv[1]) if len(sys.argv) > 1 else HERE))
