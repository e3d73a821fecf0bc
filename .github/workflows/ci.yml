name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  test:
    runs-on: ubuntu-latest
    timeout-minutes: 40
    container:
      image: node:20-bookworm
      # Tests kill servers, whose orphans need reaping. Chromium and the lab need shared memory.
      options: --init --shm-size 2g
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - name: Install micromamba, which fetches PostgreSQL 14 to 18
        uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - name: Install Chromium, a compiler, PgBouncer, Debian's PostgreSQL and promtool
        run: .ci/packages
      - run: npm test
      - name: Keep the screenshots of failed browser tests
        if: failure()
        uses: actions/upload-artifact@v4
        with:
          name: test-results
          path: test-results
          if-no-files-found: ignore
