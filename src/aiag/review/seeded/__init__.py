"""Plant known flaws in sound inputs, and measure what a second reviewer adds."""

from aiag.review.seeded.beds import plant_in_migrations
from aiag.review.seeded.cases import Case, Cases, plant_in_texts
from aiag.review.seeded.defects import MIGRATION_DEFECTS, Defect, read_defects
from aiag.review.seeded.results import Study
from aiag.review.seeded.study import SeededStudy

__all__ = [
    "MIGRATION_DEFECTS",
    "Case",
    "Cases",
    "Defect",
    "SeededStudy",
    "Study",
    "plant_in_migrations",
    "plant_in_texts",
    "read_defects",
]
