"""The way to a certificate: list a run's leaves, label them, and count the judge's failures."""

from aiag.runs.calibration.leaves import Leaf, leaves
from aiag.runs.calibration.record import Calibration, calibrate, checked_outcomes
from aiag.runs.calibration.sheet import Label, label_leaves, read_labels, write_sheet

__all__ = [
    "Calibration",
    "Label",
    "Leaf",
    "calibrate",
    "checked_outcomes",
    "label_leaves",
    "leaves",
    "read_labels",
    "write_sheet",
]
