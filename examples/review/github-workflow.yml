# Copy to .github/workflows/migrations.yml, and set the three values under `env`.
# Keep table sizes, waivers and what fails the build in aiag-review.toml.
name: Review migrations

on:
  pull_request:

permissions:
  contents: read
  pull-requests: write

env:
  APPLY: python manage.py migrate # Your own tool's command.
  PG_VERSION: "16"
  AIAG: ./tools/aiag # A checkout of aiag: a submodule, or a copy.

jobs:
  review:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0 # --since needs the base branch.
          submodules: true
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - name: Install your project and its migration tool
        run: pip install -r requirements.txt
      - name: Install aiag and its sandbox
        run: |
          pipx install "${AIAG}[postgres]"
          sudo apt-get update && sudo apt-get install -y bubblewrap
          sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - id: binaries
        uses: actions/cache/restore@v4
        with:
          path: ~/.cache/aiag/postgresql
          key: aiag-postgresql-${{ runner.os }}-${{ runner.arch }}-${{ env.PG_VERSION }}
      - name: Rehearse the new migrations
        run: |
          mkdir -p ~/.cache/aiag/postgresql
          aiag review --apply "$APPLY" --since "origin/$GITHUB_BASE_REF" --pg-version "$PG_VERSION" \
            --no-model --github --markdown review.md
      # A step of its own, so that the binaries are kept even when a migration is unsafe.
      - if: ${{ !cancelled() && steps.binaries.outputs.cache-hit != 'true' && hashFiles('review.md') != '' }}
        uses: actions/cache/save@v4
        with:
          path: ~/.cache/aiag/postgresql
          key: ${{ steps.binaries.outputs.cache-primary-key }}
      - name: Post the report
        if: ${{ !cancelled() && hashFiles('review.md') != '' }}
        continue-on-error: true # A pull request from a fork may not comment.
        env:
          GH_TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.number }}
        run: |
          cat review.md >> "$GITHUB_STEP_SUMMARY"
          gh pr comment "$NUMBER" --body-file review.md --edit-last --create-if-none
