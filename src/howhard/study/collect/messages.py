"""What a participant's browser may send, and what it is told."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

_Size = Annotated[float, Meta(gt=0, le=100_000)]
_Id = Annotated[str, Meta(pattern=r"\A[^\x00-\x1f\x7f]{0,200}\Z")]

Standing = Literal["new", "returning", "elsewhere", "full"]
"""`elsewhere`: the id has begun in another browser, and this one has not shown that it is the same person's."""


class RefusalError(Exception):
    """A request that is answered with a 4xx status. Participants are shown the page's own words, not these."""

    def __init__(self, status: int, reason: str) -> None:
        super().__init__(reason)
        self.status = status


class Arrival(Struct, forbid_unknown_fields=True):
    participant: _Id | None = None
    session: _Id | None = None
    """What the recruiting site calls this one submission. Unlike the id, no other study knows it."""
    resume_code: _Id | None = None


class Answer(Struct, forbid_unknown_fields=True, kw_only=True):
    """Either a response and its time, or the interruption that spoiled the trial."""

    response: bool | None = None
    rt_ms: Annotated[float, Meta(gt=0, le=1e10)] | None = None
    interruption: Literal["held_key", "hidden", "reloaded", "resized", "no_picture"] | None = None
    input_device: Literal["keyboard", "touch", "mouse", "pen"] | None = None
    display_width: _Size | None = None
    display_height: _Size | None = None
    pixel_ratio: _Size | None = None
    frame_ms: _Size | None = None

    def __post_init__(self) -> None:
        if not (self.response is None) == (self.rt_ms is None) == (self.interruption is not None):
            raise ValueError("An answer has a response and a time, or else an interruption")


class Exit(Struct):
    code: str | None
    redirect: str | None


class Welcome(Struct):
    standing: Standing
    declined: Exit
    full: Exit


class Trial(Struct):
    position: int
    question: str
    practice: bool
    pause: Literal["practice_over", "break"] | None


class State(Struct, omit_defaults=True):
    """Where one person is. It holds no right answer, but for `feedback` on a practice trial just done."""

    yes_key: str
    total: int
    trial: Trial | None = None
    feedback: bool | None = None
    code: str | None = None
    redirect: str | None = None
    resume_code: str | None = None
