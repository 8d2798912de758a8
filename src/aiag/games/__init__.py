"""How a claim may be split into subclaims: sentences, formulas and computations."""
