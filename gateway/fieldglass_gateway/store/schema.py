"""The database's format. A released migration never changes; add another."""

MIGRATIONS = (
    """
    CREATE TABLE series (
        id INTEGER PRIMARY KEY, sensor TEXT NOT NULL, field TEXT NOT NULL, last_us INTEGER, last_value REAL,
        UNIQUE (sensor, field)
    );
    CREATE TABLE journal (id INTEGER PRIMARY KEY AUTOINCREMENT, count INTEGER NOT NULL, records BLOB NOT NULL);
    CREATE TABLE history (
        id INTEGER PRIMARY KEY, series INTEGER, first_us INTEGER, last_us INTEGER, records BLOB NOT NULL
    );
    CREATE INDEX history_by_time ON history (series, last_us, first_us);
    CREATE TABLE hours (
        series INTEGER, hour_us INTEGER, count INTEGER, total REAL, low REAL, high REAL, UNIQUE (series, hour_us)
    );
    CREATE TABLE receipts (id INTEGER PRIMARY KEY, receipts BLOB NOT NULL);
    CREATE TABLE held (
        id INTEGER PRIMARY KEY, boot TEXT, uptime_s REAL, wall_us INTEGER, topic TEXT, payload BLOB, retained INTEGER
    );
    CREATE TABLE rejects (id INTEGER PRIMARY KEY, time_us INTEGER, source TEXT, reason TEXT, payload BLOB);
    CREATE TABLE events (
        id INTEGER PRIMARY KEY AUTOINCREMENT, boot TEXT, uptime_s REAL, time_us INTEGER,
        kind TEXT, tags TEXT, fields TEXT
    );
    CREATE TABLE nodes (name TEXT PRIMARY KEY, digests BLOB, scene BLOB);
    CREATE TABLE frames (
        id INTEGER PRIMARY KEY AUTOINCREMENT, camera TEXT, boot TEXT, uptime_s REAL, time_us INTEGER,
        width INTEGER, height INTEGER, measured INTEGER, bytes INTEGER, airtime_s REAL, suffix TEXT,
        restored_by TEXT, disk_bytes INTEGER, picture BLOB
    );
    CREATE INDEX frames_by_camera ON frames (camera, id);
    CREATE INDEX frames_to_restore ON frames (id) WHERE restored_by IS NULL;
    CREATE TABLE probe_messages (
        id INTEGER PRIMARY KEY AUTOINCREMENT, boot TEXT, uptime_s REAL, time_us INTEGER, probe TEXT, payload BLOB
    );
    CREATE TABLE wafers (
        id INTEGER PRIMARY KEY AUTOINCREMENT, boot TEXT, uptime_s REAL, time_us INTEGER,
        probe TEXT, grade TEXT, contour BLOB
    );
    CREATE TABLE subscriptions (topic TEXT PRIMARY KEY);
    CREATE TABLE cursors (name TEXT PRIMARY KEY, position INTEGER NOT NULL);
    CREATE TABLE counters (name TEXT PRIMARY KEY, count INTEGER NOT NULL);
    CREATE TABLE snapshots (name TEXT PRIMARY KEY, state BLOB NOT NULL)
    """,
    """
    CREATE TABLE analyses (frame INTEGER PRIMARY KEY, tasks TEXT NOT NULL, results TEXT);
    CREATE TABLE frame_digests (frame INTEGER PRIMARY KEY, digest BLOB NOT NULL);
    CREATE TABLE links (
        id INTEGER PRIMARY KEY, boot TEXT, uptime_s REAL, time_us INTEGER, node TEXT, way TEXT,
        bytes INTEGER, airtime_s REAL, rssi_dbm REAL, snr_db REAL
    );
    CREATE INDEX links_by_node ON links (node, time_us);
    CREATE TABLE node_health (node TEXT PRIMARY KEY, health TEXT NOT NULL);
    CREATE INDEX frames_by_time ON frames (camera, time_us, airtime_s, bytes)
    """,
)
