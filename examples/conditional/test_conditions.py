import pytest

from pytest_ecgen import assert_metric


def test_whole_set():
    assert_metric("mmd")


@pytest.mark.parametrize("low_voltage", [0, 1])
def test_each_class(low_voltage):
    assert_metric("mmd", where={"low_voltage": low_voltage})


def test_heart_rate_is_within_3_bpm_of_the_request():
    assert_metric("hr_adherence", below=3)
