"""What each region allows one fixed LoRa channel. docs/radio.md gives the sources and what is unconfirmed."""

from dataclasses import dataclass

_DIPOLE_DBI = 2.15


@dataclass(frozen=True)
class Band:
    low_mhz: float
    high_mhz: float
    eirp_dbm: float
    duty_cycle: float


@dataclass(frozen=True)
class Region:
    bands: tuple[Band, ...]
    default_mhz: float
    bandwidths_khz: tuple[int, ...]
    """The first is the default."""

    def band_holding(self, centre_mhz: float, bandwidth_khz: int) -> Band | None:
        low, high = (round(centre_mhz + side * bandwidth_khz / 2000, 6) for side in (-1, 1))
        return next((band for band in self.bands if band.low_mhz <= low and high <= band.high_mhz), None)


def _european(low_mhz: float, high_mhz: float, erp_dbm: float, duty_cycle: float) -> Band:
    return Band(low_mhz, high_mhz, erp_dbm + _DIPOLE_DBI, duty_cycle)


REGIONS = {
    "EU868": Region(
        bands=(
            _european(863.0, 865.0, 14, 0.001),
            _european(865.0, 868.0, 14, 0.01),
            _european(868.0, 868.6, 14, 0.01),
            _european(868.7, 869.2, 14, 0.001),
            _european(869.4, 869.65, 27, 0.1),
            _european(869.7, 870.0, 14, 0.01),
        ),
        default_mhz=869.525,  # the one sub-band with room for a gateway's answers to many nodes
        bandwidths_khz=(125, 250),
    ),
    # A channel that does not hop must be 500 kHz wide in both of these.
    "US915": Region(bands=(Band(902, 928, 36, 1.0),), default_mhz=915.0, bandwidths_khz=(500,)),
    "AU915": Region(bands=(Band(915, 928, 30, 1.0),), default_mhz=921.5, bandwidths_khz=(500,)),
}
