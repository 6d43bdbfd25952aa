import pytest

from pullbench.services import app_for, make_home, redis_for
from pullbench.settings import read_settings
from scanner.errors import InputError
from tests.fakes.github import private_key, private_key_pem
from tests.servers import free_port

PEM = private_key_pem()


def settings(**values):
    return read_settings({f"PULLBENCH_{name.upper()}": str(value) for name, value in values.items()})


def is_our_key(setting):
    return app_for(settings(app_id=1, private_key=setting)).private_key.public_key() == private_key().public_key()


@pytest.mark.parametrize(
    "text",
    [PEM, PEM.replace("\n", "\r\n"), PEM.replace("\n", "\\n"), f"\ufeff{PEM}", f'"{PEM}"', PEM.replace("\n", " ")],
    ids=["plain", "crlf", "escaped", "bom", "quoted", "one line"],
)
def test_the_key_is_read_as_people_paste_or_save_it(text, tmp_path):
    assert is_our_key(text)
    (tmp_path / "my key.pem").write_bytes(text.encode())
    assert is_our_key(tmp_path / "my key.pem")


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"private_key": ""}, "PULLBENCH_PRIVATE_KEY is not set"),
        ({"app_id": ""}, "PULLBENCH_APP_ID is not set"),
        ({"app_id": "my-app"}, "must be the number"),
        ({"private_key": "no/such.pem"}, "No such file"),
        ({"private_key": "".join(PEM.splitlines()[1:-1])}, "Cannot read the file"),
        ({"private_key": PEM[:900]}, "not an unencrypted RSA private key"),
        ({"github_url": "github.example"}, "PULLBENCH_GITHUB_URL must look like"),
        ({"github_api_url": "https://me:pw@github.example"}, "PULLBENCH_GITHUB_API_URL must look like"),
    ],
)
def test_a_wrong_app_setting_is_named_and_the_key_is_never_shown(values, message):
    with pytest.raises(InputError, match=message) as caught:
        app_for(settings(**{"app_id": 1, "private_key": PEM} | values))
    assert PEM.splitlines()[1][:20] not in str(caught.value)


@pytest.mark.parametrize(
    ("web", "api"),
    [
        ("", "https://api.github.com"),
        ("https://git.example/", "https://git.example/api/v3"),
        ("https://acme.ghe.com", "https://api.acme.ghe.com"),
    ],
)
def test_the_api_url_follows_the_web_url(web, api):
    assert settings(github_url=web).github_api_url == api


def test_secrets_stay_out_of_the_settings_repr():
    names = ("private_key", "webhook_secret", "redis_url", "database_url")
    assert "hunter2" not in repr(settings(**dict.fromkeys(names, "hunter2")))


@pytest.mark.parametrize(
    ("url", "message"),
    [("redis://:hunter2@127.0.0.1:{}", "Connection refused"), ("hunter2@127.0.0.1:{}", "must look like")],
)
def test_a_wrong_redis_url_is_explained_without_its_password(url, message):
    with pytest.raises(InputError, match=message) as caught:
        redis_for(settings(redis_url=url.format(free_port())))
    assert "hunter2" not in str(caught.value)


def test_a_worker_with_no_queue_is_told_to_start_the_server(tmp_path):
    with pytest.raises(InputError, match="Start `pullbench serve` first"):
        redis_for(settings(home=tmp_path))


def test_a_home_that_cannot_be_made_is_explained(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match="Set PULLBENCH_HOME"):
        make_home(settings(home=tmp_path / "file"))
