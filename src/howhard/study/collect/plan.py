"""What a new study will need."""

from dataclasses import dataclass, field
from pathlib import Path

from howhard.document.blocks import Figures, Section, Table
from howhard.document.document import Document, Outcome


@dataclass(frozen=True)
class StudyPlan(Outcome):
    """The people and minutes that a new study will need. `study.new` returns one."""

    folder: Path
    """The study."""
    images: dict[str, int]
    """By role: main, check, shared and practice. All but practice images get a score."""
    questions: int
    """About the main images."""
    participants: int
    """If everyone finishes, no trial is spoiled and nobody is excluded."""
    trials_each: int
    """With practice, checks and the shared set."""
    minutes_each: int
    """At 3 s a trial besides the cross, and 2 minutes to start."""
    minutes: int
    """For all participants together."""
    balance: dict[str, dict[str, int]]
    """For each class, the number of questions whose answer is `yes` and `no`."""
    failed: dict[str, str] = field()
    """Images that could not be decoded, and why."""
    notes: tuple[str, ...] = field()
    """What was left out, and what to check before recruiting."""

    def document(self) -> Document:
        figures = [
            ("Images", ", ".join(f"{count:,} {role}" for role, count in self.images.items() if count)),
            ("Main questions", f"{self.questions:,}"),
            ("Participants", f"{self.participants:,}, and one more for each who leaves or is excluded"),
            ("For each", f"{self.trials_each:,} trials, about {self.minutes_each:,} minutes"),
            ("In all", f"about {self.minutes:,} minutes"),
        ]
        balance = [(name, f"{count['yes']:,}", f"{count['no']:,}") for name, count in self.balance.items()]
        blocks = [
            Figures(figures),
            Section("Questions by their answer", [Table(("Class", "Yes", "No"), balance)], detail=True),
            Section("Images left out", [Table(("Image", "Why"), list(self.failed.items()))], detail=True),
        ]
        return Document("A new study", blocks, notes=self.notes, made_from={"Study": self.folder})
