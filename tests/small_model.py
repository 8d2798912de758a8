"""The real model of the tests. Its name stands apart, so that asking for it imports no torch."""

SMALL_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
