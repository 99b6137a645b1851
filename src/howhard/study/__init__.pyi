from .collect.creation import new as new
from .collect.server import serve as serve
from .exporting import export as export
from .grading.scoring import StudyScores as StudyScores
from .grading.scoring import score as score
from .grading.settings import Cleaning as Cleaning
from .settings import Design as Design
