"""The picture codec: AV1 against pictures that both ends already hold."""
