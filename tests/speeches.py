"""A speech as the referee reads it."""

from aiag.actions.speech import read_speech
from aiag.exhibits import QuoteEvidence
from aiag.subjects import Claim


def speech_on(source, words, text):
    return read_speech(True, words, text, QuoteEvidence(Claim(value=""), source))
