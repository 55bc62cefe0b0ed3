"""Model files, the one place that runs them, and the models we ship."""

GENERAL_LSTM = "general-lstm"
