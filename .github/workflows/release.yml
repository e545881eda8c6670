# This workflow has never run. It passes actionlint, which .ci/lint runs.
#
# A tag such as v0.1.0 gets a release with the binaries, the image and the chart, for Linux on amd64. The image is an
# archive for `docker load`, with the name that the chart uses by default. Nothing is pushed to a registry.
name: Release

on:
  push:
    tags: ["v*"]

permissions: {}

concurrency:
  group: release-${{ github.ref }}

defaults:
  run:
    # Naming the shell turns pipefail on.
    shell: bash

jobs:
  # It runs the code of every dependency, so its token cannot write.
  build:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false

      # Whoever pushes a tag chooses its name, so scripts get the name as a variable and never as part of their text.
      - name: Check that the tag is the version
        run: |
          require() {
            [[ $GITHUB_REF_NAME == "v$2" ]] || { echo "the tag is $GITHUB_REF_NAME, but $1 is $2" >&2 && exit 1; }
          }
          version=$(sed -n '/^\[workspace\.package\]/,/^\[/s/^version = "\(.*\)"$/\1/p' Cargo.toml)
          chart=$(helm show chart deploy/chart)
          require "the version in Cargo.toml" "$version"
          require "the chart's version" "$(sed -n 's/^version: //p' <<<"$chart")"
          require "the chart's appVersion" "$(sed -n 's/^appVersion: //p' <<<"$chart")"
          echo "VERSION=$version" >>"$GITHUB_ENV"

      - name: Check that each crate builds from its package
        run: cargo package --workspace --locked

      - name: Package the chart
        run: helm package deploy/chart --destination dist

      - name: Build the image
        run: |
          docker build --file deploy/Dockerfile --tag "ferry:$VERSION" .
          docker run --rm --network none "ferry:$VERSION" --version
          docker save "ferry:$VERSION" | gzip >"dist/ferry-image-$VERSION-linux-amd64.tar.gz"

      # Taking them from the image saves a second build, and both hold the same programs.
      - name: Package the binaries
        run: |
          name=ferry-$VERSION-linux-amd64
          container=$(docker create "ferry:$VERSION")
          docker cp "$container:/usr/local/bin" "$RUNNER_TEMP/$name"
          cp LICENSE "$RUNNER_TEMP/$name"
          # They link to the C library of the machine, so see that they run outside the image too.
          "$RUNNER_TEMP/$name/ferry" --version
          tar --create --gzip --owner=0 --group=0 --file "dist/$name.tar.gz" --directory "$RUNNER_TEMP" "$name"

      - name: Write the checksums
        working-directory: dist
        run: sha256sum ferry-* >SHA256SUMS

      - uses: actions/upload-artifact@v7
        with:
          name: dist
          path: dist
          if-no-files-found: error

  # It may write, so it runs nothing from the repository.
  publish:
    needs: build
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v8
        with:
          name: dist

      - name: Attach the files to the release
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          sha256sum --check SHA256SUMS
          # A tag that was made on the releases page has its release already.
          if gh release view "$GITHUB_REF_NAME" >/dev/null 2>&1; then
            gh release upload "$GITHUB_REF_NAME" ferry-* SHA256SUMS
            exit
          fi
          flags=(--verify-tag --generate-notes)
          [[ $GITHUB_REF_NAME != *-* ]] || flags+=(--prerelease)
          gh release create "$GITHUB_REF_NAME" "${flags[@]}" ferry-* SHA256SUMS
