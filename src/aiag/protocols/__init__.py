"""The rules, one protocol a file: no prompt, no model, no I/O.

Rules are generic over what a claim is and how subclaims combine, which a `Game` supplies.
A player is any object with the methods that a protocol names, plain or `async`.
"""
