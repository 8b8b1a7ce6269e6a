"""Asks the customer, and takes any reply."""

from typing import Final, Literal

from flowbrake.processors.definitions.models import QuestionModel
from flowbrake.processors.steps.kit.asking import question


class AskQuestion(QuestionModel):
    do: Literal["ask_question"]


KIND: Final = question(AskQuestion)
