"""Do the members of a panel fail together, and how bad can their vote get?"""

from aiag.audit.certificate import Certificate, TrackRecord, certify
from aiag.audit.miss import conditional_miss_rate, marginal_miss_rate
from aiag.audit.monitor import Monitor, MonitorState
from aiag.audit.sizing import SmallestPanel, smallest_panel
from aiag.audit.worst_case import Ceiling, ceiling

__all__ = [
    "Ceiling",
    "Certificate",
    "Monitor",
    "MonitorState",
    "SmallestPanel",
    "TrackRecord",
    "ceiling",
    "certify",
    "conditional_miss_rate",
    "marginal_miss_rate",
    "smallest_panel",
]
