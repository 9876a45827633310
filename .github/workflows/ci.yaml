name: CI

on:
  push:
    branches: [main]
  pull_request:
  workflow_call:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - name: Prepare the runner
        run: |
          rustup toolchain install 1.95 --profile minimal --component clippy,rustfmt
          rustup default 1.95
          # scripts/tools.sh takes its tools from conda-forge and from Ubuntu's packages.
          echo "$CONDA/condabin" >>"$GITHUB_PATH"
          sudo apt-get update -qq
      # As root, because the test of the image's root calls chroot and Ubuntu denies user namespaces to others.
      - name: Lint and test
        run: sudo --preserve-env env "PATH=$PATH" "HOME=$HOME" .ci/run

  image:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - run: docker build --tag driftwarden .
      - run: docker run --rm --read-only --cap-drop ALL --network none driftwarden --version
