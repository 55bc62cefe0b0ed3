import math

import pytest

from fieldglass.config.gateway import GatewayConfig
from fieldglass.config.loading import load
from fieldglass.config.node import NodeConfig
from fieldglass.errors import SetupError
from fieldglass.link.station import message_airtime_s
from support import KEY

NODE = f'site = "s"\nname = "n"\naddress = 1\nkey = "{KEY}"\n'


def loaded(kind, text, folder):
    (folder / "c.toml").write_text(text)
    return load(kind, folder / "c.toml")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('[mqtt]\nclient_id = "x"\nhots = "a"', "`mqtt.hots`: there is no such setting; did you mean `host`?"),
        ("[mqtt]", "`mqtt.client_id` is missing; add it"),
        ('[mqtt]\nclient_id = "x"\nport = 0', "`mqtt.port`: set it to greater than or equal to 1"),
        ('[mqtt]\nclient_id = "x"\nusername = "u"', "`mqtt.password`: add it"),
        ('[mqtt]\nclient_id = "x"\ntopics = ["ok", "a/#/b"]', "`mqtt.topics[2]`"),
        ('[influx]\nurl = "localhost:8086"', "`influx.url`: write it like"),
        ('[influx]\nurl = "http://a"\ntoken = { env = "NOT_SET_ANYWHERE" }', "NOT_SET_ANYWHERE is not set"),
        ('[page]\nhost = "0.0.0.0"', "`page.token`"),
        ('[mqtt]\nclient_id = "x"\ntopics = ["+/air", "site/#"]', "`mqtt.topics`: `+/air` and `site/#` overlap"),
        ("[radio]", "`radio.region`: set it to one of EU868"),
        ('[radio]\nregion = "AS923"', "differ by country"),
        ('[radio]\nregion = "EU868"\nfrequency_mhz = 868.0', "`radio.frequency_mhz`: fit the whole 125 kHz"),
        ('[radio]\nregion = "EU868"\nfrequency_mhz = 868.1\npower_dbm = 15', "allows 14 dBm"),
        ('[radio]\nregion = "EU868"\nfrequency_mhz = 864.0\nspreading_factor = 12', "`radio.spreading_factor`"),
        ('[radio]\nregion = "US915"\nbandwidth_khz = 125', "`radio.bandwidth_khz`: set it to 500"),
        ('[[nodes]]\nname = "../up"\naddress = 1\nkey = "00"', "`nodes[1].name`"),
        ('[[serial]]\nname = "a"\nport = "p"\nbaud = 9600115200', "`serial[1].baud`"),
        ("format = 2", "`format`: set it to 1"),
        ("= oops", "not valid TOML"),
    ],
)
def test_an_error_names_the_key_and_the_fix(text, words, tmp_path):
    with pytest.raises(SetupError) as caught:
        loaded(GatewayConfig, f'site = "s"\n{text}', tmp_path)
    assert words in str(caught.value) and "\n" not in str(caught.value)


def test_the_wrong_file_is_called_what_it_is(tmp_path):
    with pytest.raises(SetupError, match="this is a node's config"):
        loaded(GatewayConfig, NODE, tmp_path)
    with pytest.raises(SetupError, match="this is a gateway's config"):
        loaded(NodeConfig, 'site = "s"\n[mqtt]\n[[nodes]]', tmp_path)
    (tmp_path / "c.toml").write_text(NODE, "utf-16")
    with pytest.raises(SetupError, match="not UTF-8"):
        load(NodeConfig, tmp_path / "c.toml")


def test_paths_lie_beside_the_file_and_secrets_never_print(tmp_path):
    (tmp_path / "token").write_text("hunter2\n")
    config = loaded(GatewayConfig, 'site = "s"\n[influx]\nurl = "http://a"\ntoken = { file = "token" }', tmp_path)
    assert (config.data_dir, config.models.folder) == (tmp_path / "data", tmp_path / "models")
    assert config.influx.token.get_secret_value() == "hunter2" and "hunter2" not in repr(config)


def test_frames_fit_the_duty_cycle_unless_only_a_quality_is_asked_for(tmp_path):
    slow = NODE + '[radio]\nregion = "eu868"\nfrequency_mhz = 868.1\n[camera]\ninterval_s = 120\n'
    config = loaded(NodeConfig, slow, tmp_path)
    assert 0.8 < message_airtime_s(config.radio.modulation, config.budget.max_bytes + 1) < 1.2
    assert loaded(NodeConfig, slow + "[frames]\npsnr_db = 30", tmp_path).budget.max_bytes == math.inf
    assert loaded(NodeConfig, slow + "[frames]\nmax_airtime_s = 0.45", tmp_path).budget.max_bytes < 240
