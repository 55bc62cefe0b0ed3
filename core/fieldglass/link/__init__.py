"""The link protocol. It owns no radio, file or clock: callers hand it packets and the time."""
