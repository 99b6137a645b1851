"""What any layer may need: errors, outputs, threads, statistics and regression."""
