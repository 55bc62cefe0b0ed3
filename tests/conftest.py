import pytest
from hypothesis import HealthCheck, settings

from servers import InfluxDb, Mosquitto
from support import Service

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture
def server(tmp_path):
    """Starts a server of the given kind, and stops it after the test."""
    started = []

    def start(kind, **attributes):
        started.append(instance := kind(tmp_path / f"{kind.__name__}-{len(started)}"))
        vars(instance).update(attributes)
        return instance.start()

    yield start
    for instance in started:
        instance.stop()


@pytest.fixture
def broker(server):
    return server(Mosquitto)


@pytest.fixture
def influx(server):
    return server(InfluxDb)


@pytest.fixture
def service(tmp_path):
    started = []

    def start(*arguments):
        started.append(Service(tmp_path, *arguments))
        return started[-1]

    yield start
    for instance in started:
        if instance.process.poll() is None:
            instance.kill()
