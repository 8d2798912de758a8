"""Run the team's own migration tool against the throwaway server, and rehearse what it sends.

`command` runs the tool in the sandbox, from which only the `relay` leads to the server. `log` reads
what the tool sent. `ledger` says which migrations it recorded as applied, `scripts` sorts the
statements by migration, and `rehearse` takes them through the same trials as a file.
"""
