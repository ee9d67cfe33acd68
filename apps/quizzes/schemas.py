from datetime import datetime
from enum import StrEnum
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

MOST_QUESTIONS = 500
MOST_OPTIONS = 100
LONGEST_ANSWER = 1000

Id = Annotated[str, Field(max_length=40)]
Answer = Annotated[
    Annotated[str, Field(max_length=LONGEST_ANSWER)]
    | bool
    | Annotated[list[Id | int], Field(max_length=MOST_OPTIONS, fail_fast=True)]
    | int
    | float
    | None,
    Field(union_mode="left_to_right"),
]
Answers = dict[str, Answer]


class SubmissionIn(BaseModel):
    model_config = ConfigDict(strict=True, extra="forbid", allow_inf_nan=False)

    answers: dict[Id, Answer] = Field(
        max_length=MOST_QUESTIONS,
        description="By question id: an option's id, a list of them, a boolean, a number or text.",
    )


class DraftIn(SubmissionIn):
    revision: int = Field(ge=1, lt=2**30, description="Higher than that of every earlier draft.")


class DraftOut(BaseModel):
    saved: bool = Field(description="False if another draft had this revision or a higher one.")
    revision: int = Field(description="The revision that the server now holds.")
    seconds_left: int


class Stage(StrEnum):
    NOT_STARTED = "not_started"
    IN_PROGRESS = "in_progress"
    RECEIVED = "received"
    GRADED = "graded"


class AttemptOut(BaseModel):
    status: Stage
    score: float | None = Field(description="Null until graded and released.")
    max_score: float
    late: bool
    received_at: datetime | None
    seconds_left: int | None
    poll_after: int | None = Field(description="Seconds until asking again is worth it.")
