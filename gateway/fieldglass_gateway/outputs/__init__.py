"""The ways out. Each follows the journal at its own pace."""
