import pytest

from whystop.process import settings


@pytest.mark.parametrize(
    ("field", "text", "value"),
    [
        ("http", " OFF ", False),
        ("standard_metrics", "Auto", None),
        ("export_stops", "no", "off"),
        ("export_stops", "RAW", "raw"),
        ("application", "shop, shop_plugins", ("shop", "shop_plugins")),
        ("idle_seconds", "0.5", 0.5),
    ],
)
def test_values_as_people_type_them(monkeypatch, field, text, value):
    monkeypatch.setenv(settings.variable(field), text)
    assert getattr(settings.read(), field) == value


@pytest.mark.parametrize(
    ("field", "text"),
    [("http", "maybe"), ("idle_seconds", "nan"), ("max_series", "0"), ("application", "my-shop")],
)
def test_a_bad_value_gives_a_warning_and_the_default(monkeypatch, caplog, field, text):
    monkeypatch.setenv(settings.variable(field), text)
    assert getattr(settings.read(), field) == getattr(settings.Settings(), field)
    assert f"ignoring {settings.variable(field)}={text!r}: expected" in caplog.text


def test_the_flush_at_exit_follows_the_hooks_unless_it_is_set(monkeypatch):
    monkeypatch.setenv("WHYSTOP_CANCELLATION_HOOKS", "off")
    assert not settings.read().flush_at_os_exit
    monkeypatch.setenv("WHYSTOP_FLUSH_AT_OS_EXIT", "on")
    assert settings.read().flush_at_os_exit
