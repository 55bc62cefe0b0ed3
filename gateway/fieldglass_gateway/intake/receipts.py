"""A broker resends what it saw no acknowledgement for. With no time in it, only the packet's id shows that."""

import zlib
from array import array
from collections.abc import Sequence

from fieldglass_gateway.intake.batch import Message
from fieldglass_gateway.store.database import Database

_BATCHES_KEPT, _RECEIPTS_CHECKED = 64, 10_000


def without_repeats(database: Database, messages: Sequence[Message]) -> Sequence[Message]:
    """Call it in the transaction that stores the rest. It counts the repeats."""
    if not (receipts := array("Q", [_receipt(message) for message in messages if message.packet_id])):
        return messages
    with database.write() as writer:
        if any(message.redelivered for message in messages):
            blobs = writer.execute("SELECT receipts FROM receipts ORDER BY id")
            earlier = set(array("Q", b"".join(blob for (blob,) in blobs))[-_RECEIPTS_CHECKED:])
            fresh = [message for message in messages if not (message.redelivered and _receipt(message) in earlier)]
            database.count(dict.fromkeys(("received", "duplicate"), len(messages) - len(fresh)))
            messages = fresh
        row = writer.execute("INSERT INTO receipts VALUES (NULL, ?)", [receipts.tobytes()]).lastrowid
        writer.execute("DELETE FROM receipts WHERE id <= ? - ?", (row, _BATCHES_KEPT))
    return messages


def _receipt(message: Message) -> int:
    return message.packet_id << 32 | zlib.crc32(message.payload, zlib.crc32(message.topic.encode()))
