"""Do the members of a panel fail together, and how bad can their vote get?"""

from aiag.audit.analysis import audit
from aiag.audit.certificate import Certificate, TrackRecord, certify
from aiag.audit.labels import agreement
from aiag.audit.miss import conditional_miss_rate, marginal_miss_rate
from aiag.audit.monitor import Monitor, MonitorState
from aiag.audit.outcomes import Outcomes
from aiag.audit.reading import Reading, read_outcomes
from aiag.audit.results import Agreement, Audit
from aiag.audit.rules import VotingRule
from aiag.audit.selection import PanelChoice, choose_panel
from aiag.audit.sizing import SmallestPanel, smallest_panel
from aiag.audit.worst_case import Ceiling, ceiling

__all__ = [
    "Agreement",
    "Audit",
    "Ceiling",
    "Certificate",
    "Monitor",
    "MonitorState",
    "Outcomes",
    "PanelChoice",
    "Reading",
    "SmallestPanel",
    "TrackRecord",
    "VotingRule",
    "agreement",
    "audit",
    "ceiling",
    "certify",
    "choose_panel",
    "conditional_miss_rate",
    "marginal_miss_rate",
    "read_outcomes",
    "smallest_panel",
]
