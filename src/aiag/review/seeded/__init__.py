"""Plant known flaws in sound inputs, and measure what a second reviewer adds."""

from aiag.review.seeded.cases import plant_in_texts
from aiag.review.seeded.defects import Defect
from aiag.review.seeded.migrations import plant_in_migrations
from aiag.review.seeded.study import SeededStudy

__all__ = ["Defect", "SeededStudy", "plant_in_migrations", "plant_in_texts"]
