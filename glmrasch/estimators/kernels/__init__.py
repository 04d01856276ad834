"""The inner loops of the estimators. All tuning, and every fast path, lives here."""
