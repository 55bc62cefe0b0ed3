"""Model files, the one place that runs them, and the models we ship."""

GENERAL_LSTM, FAULT_JUDGE = "general-lstm", "fault-judge"
