# How .ci/go-client generates api/.
version: v2
inputs:
  - directory: ../proto
plugins:
  - local: [go, tool, -modfile=tools/go.mod, protoc-gen-go]
    out: .
    opt: module=ferry.dev/client
  - local: [go, tool, -modfile=tools/go.mod, protoc-gen-go-grpc]
    out: .
    opt: module=ferry.dev/client
