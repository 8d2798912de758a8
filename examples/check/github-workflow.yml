# Copy to .github/workflows/check.yml. Set the values under `env`, and the secret OPENAI_API_KEY.
name: Check the patch

on: pull_request

permissions:
  contents: read

env:
  MODEL: openai:NAME
  TEST: python -m pytest -q
  AIAG: ./tools/aiag # A checkout of aiag: a submodule, or a copy.

jobs:
  check:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0 # --diff needs the base branch.
          submodules: true
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - name: Allow the sandbox
        run: |
          sudo apt-get update && sudo apt-get install -y bubblewrap
          sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - name: Install aiag, and what your tests need
        run: pip install "$AIAG" pytest -e .
      - name: Check the patch
        env:
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
          TITLE: ${{ github.event.pull_request.title }}
          BODY: ${{ github.event.pull_request.body }}
        run: |
          printf '%s\n\n%s\n' "$TITLE" "$BODY" | aiag check --task - \
            --diff "origin/$GITHUB_BASE_REF...HEAD" --test "$TEST" --run-code --model "$MODEL" \
            --github --html check.html --save-tests failing-tests
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v4
        with:
          name: aiag-check
          path: |
            check.html
            failing-tests
