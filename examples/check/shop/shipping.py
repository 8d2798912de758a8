"""Prices are in cents."""

FEE = 499


def shipping_fee(total):
    return FEE
