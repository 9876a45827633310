# A tag vX.Y.Z publishes binaries and the chart as a GitHub release. It also pushes a multi-arch image when the
# repository has the variables IMAGE_REGISTRY (a host) and IMAGE_NAME (the path on it). The secrets REGISTRY_USERNAME
# and REGISTRY_PASSWORD default to the workflow's own identity.
name: Release

on:
  push:
    tags: ["v[0-9]+.[0-9]+.[0-9]+*"]

permissions:
  contents: read

env:
  IMAGE: ${{ vars.IMAGE_REGISTRY }}/${{ vars.IMAGE_NAME }}

jobs:
  test:
    uses: ./.github/workflows/ci.yaml

  version:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - name: Check that the tag is the crate's and the chart's version
        run: |
          version=${GITHUB_REF_NAME#v}
          grep -Fx "version = \"$version\"" Cargo.toml
          grep -Fx "appVersion: \"$version\"" deploy/helm/driftwarden/Chart.yaml

  binary:
    needs: [test, version]
    strategy:
      matrix:
        include:
          - {runner: ubuntu-24.04, target: x86_64-unknown-linux-gnu}
          - {runner: ubuntu-24.04-arm, target: aarch64-unknown-linux-gnu}
          - {runner: macos-15-intel, target: x86_64-apple-darwin}
          - {runner: macos-15, target: aarch64-apple-darwin}
    runs-on: ${{ matrix.runner }}
    env:
      TARGET: ${{ matrix.target }}
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - run: rustup toolchain install 1.95 --profile minimal
      # In Ubuntu 22.04, so that the binary asks for glibc 2.35 at most. The image lacks Rust and gets the runner's.
      - if: runner.os == 'Linux'
        name: Build for Linux
        run: |
          docker run --rm --env TARGET --volume "$(rustc +1.95 --print sysroot):/opt/rust:ro" \
            --volume "$PWD:/build" --workdir /build ubuntu:22.04 sh -ec '
              apt-get update -qq
              DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends ca-certificates gcc libc6-dev
              PATH=/opt/rust/bin:$PATH cargo build --release --locked --bin driftwarden --target "$TARGET"'
      - if: runner.os == 'macOS'
        name: Build for macOS
        run: cargo +1.95 build --release --locked --bin driftwarden --target "$TARGET"
      - name: Try and pack
        run: |
          name=driftwarden-${GITHUB_REF_NAME#v}-$TARGET
          mkdir "$name"
          cp "target/$TARGET/release/driftwarden" LICENSE README.md config.example.toml "$name"
          "$name/driftwarden" --version
          tar -czf "$name.tar.gz" "$name"
      - uses: actions/upload-artifact@v7
        with:
          name: ${{ matrix.target }}
          path: driftwarden-*.tar.gz
          if-no-files-found: error

  image:
    needs: [test, version]
    if: vars.IMAGE_REGISTRY != '' && vars.IMAGE_NAME != ''
    permissions:
      contents: read
      packages: write
    strategy:
      matrix:
        include:
          # Each on its own hardware: a Rust build under emulation takes hours.
          - {runner: ubuntu-24.04, arch: amd64}
          - {runner: ubuntu-24.04-arm, arch: arm64}
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: docker/login-action@v4
        with:
          registry: ${{ vars.IMAGE_REGISTRY }}
          username: ${{ secrets.REGISTRY_USERNAME || github.actor }}
          password: ${{ secrets.REGISTRY_PASSWORD || github.token }}
      - name: Build, try and push
        env:
          ARCH: ${{ matrix.arch }}
        run: |
          tag=$IMAGE:${GITHUB_REF_NAME#v}-$ARCH
          docker build --tag "$tag" \
            --label "org.opencontainers.image.source=$GITHUB_SERVER_URL/$GITHUB_REPOSITORY" \
            --label "org.opencontainers.image.revision=$GITHUB_SHA" \
            --label "org.opencontainers.image.version=${GITHUB_REF_NAME#v}" .
          docker run --rm --read-only --cap-drop ALL --network none "$tag" --version
          docker push "$tag"

  publish:
    needs: [binary, image]
    # The image job is skipped without a registry, which must not hold the binaries back.
    if: ${{ !cancelled() && needs.binary.result == 'success' && contains(fromJSON('["success", "skipped"]'), needs.image.result) }}
    runs-on: ubuntu-24.04
    permissions:
      contents: write
      packages: write
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v8
        with:
          path: dist
          merge-multiple: true
      - if: needs.image.result == 'success'
        uses: docker/login-action@v4
        with:
          registry: ${{ vars.IMAGE_REGISTRY }}
          username: ${{ secrets.REGISTRY_USERNAME || github.actor }}
          password: ${{ secrets.REGISTRY_PASSWORD || github.token }}
      - if: needs.image.result == 'success'
        name: Join the architectures under one tag, and point the chart at it
        run: |
          tag=$IMAGE:${GITHUB_REF_NAME#v}
          docker buildx imagetools create --tag "$tag" "$tag-amd64" "$tag-arm64"
          sed -i "s|^  repository: driftwarden\$|  repository: $IMAGE|" deploy/helm/driftwarden/values.yaml
      - name: Publish
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          helm package deploy/helm/driftwarden --destination dist
          (cd dist && sha256sum -- * >../SHA256SUMS)
          flags=(--verify-tag --generate-notes)
          if [[ $GITHUB_REF_NAME == *-* ]]; then flags+=(--prerelease); fi
          gh release create "$GITHUB_REF_NAME" "${flags[@]}" dist/* SHA256SUMS
