"""Design a study, and serve it to participants."""
