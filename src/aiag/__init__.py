"""AI debate protocols, and audits of whether a panel of models fails together."""
