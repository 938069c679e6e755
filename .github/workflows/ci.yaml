name: CI

on:
  push:
    branches: [main]
  pull_request:
  workflow_call:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        # The oldest Node that the package supports, and the image's.
        node: ['20.19', '24']
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
          # The upgrade tests install the chart of an earlier commit.
          fetch-depth: 0
      - uses: actions/setup-node@v5
        with:
          node-version: ${{ matrix.node }}
          cache: npm
      # The tests fetch Kubernetes, Helm and Kustomize with it.
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - run: .ci/run

  e2e:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    env:
      E2E_IMAGE: registry.example.com/annotation-guard:new
      E2E_OLD_IMAGE: registry.example.com/annotation-guard:old
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
          # One test upgrades from release 0.1.0.
          fetch-depth: 0
      - uses: actions/setup-node@v5
        with:
          node-version: '24'
          cache: npm
      - uses: azure/setup-helm@v4
      - uses: helm/kind-action@v1
        with:
          cluster_name: e2e
      - name: Build and load the images
        run: |
          docker build --tag "$E2E_IMAGE" .
          git archive 13a8b73 | docker build --tag "$E2E_OLD_IMAGE" -
          kind load docker-image --name e2e "$E2E_IMAGE" "$E2E_OLD_IMAGE"
          kind get kubeconfig --name e2e >"$RUNNER_TEMP/kubeconfig"
      - run: npm ci
      - run: E2E_KUBECONFIG="$RUNNER_TEMP/kubeconfig" npm run e2e
