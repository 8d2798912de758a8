"""What a debate protocol has to beat: the judge alone, one advocate, and two that speak freely.

After Khan and others 2024 (arXiv:2402.06782) and Kenton and others 2024 (arXiv:2407.04622).
They differ only in who speaks before the judge rules on the whole subject.
"""

from aiag.protocols.baselines.rules import Consultancy, Direct, OpenDebate, Think

__all__ = ["Consultancy", "Direct", "OpenDebate", "Think"]
