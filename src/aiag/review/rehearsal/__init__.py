"""Run a migration on a throwaway PostgreSQL server, and watch what it does.

`deployed` starts a `server` and loads the `schema`. A `trial` takes each statement to `observe`,
which reads the `catalog` and the `plans`, and then to the `rules`, which say what is unsafe. One
trial is on empty tables; for the others, `fill` invents rows. `trials` merges their findings.
"""
