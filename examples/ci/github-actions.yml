# Copy this to .github/workflows/, and gate.sh to ci/. The runner has a GPU, the engine and vramtrace.
name: GPU memory
on: [pull_request]
permissions:
  contents: read
jobs:
  gate:
    runs-on: [self-hosted, linux]
    steps:
      - uses: actions/checkout@v4
      - run: vramtrace doctor
      - run: ci/gate.sh python smoke_test.py
      - if: always()
        run: '[ ! -f gpu-memory.md ] || cat gpu-memory.md >>"$GITHUB_STEP_SUMMARY"'
      - if: failure()
        uses: actions/upload-artifact@v4
        with:
          name: gpu-memory
          path: gpu-memory.zip
