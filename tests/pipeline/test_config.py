import pytest

from pipeline.config import MAX_BYTES, RepositorySettings, repository_settings
from scanner.errors import InputError
from scanner.trees import FolderTree
from tests.repos import write


def settings(folder, content, name="config.yaml"):
    write(folder, {f".pullbench/{name}": content})
    return repository_settings(FolderTree(folder))


def test_settings_are_read_as_people_type_them(tmp_path):
    content = "\ufeffbudget_usd: $2.50\r\nmax_calls: 010\r\nfixes: off\r\ninclude: ./app\r\nexclude: [tests/, '*.md']"
    assert settings(tmp_path, content, "config.yml") == RepositorySettings(2.5, 10, "off", ("app",), ("tests/", "*.md"))


def test_stand_ins_and_the_number_of_generated_cases_are_read(tmp_path):
    found = settings(tmp_path, "generated_cases: 0\nmodels:\n  anthropic:claude-opus-4-1: ollama:llama3:8b\n")
    assert (found.generated_cases, found.models) == (0, {"anthropic:claude-opus-4-1": "ollama:llama3:8b"})


def test_an_empty_file_means_the_defaults(tmp_path):
    assert settings(tmp_path, "# nothing yet\n") == RepositorySettings(1, 2000, "auto", (), ())


@pytest.mark.parametrize(
    ("content", "error"),
    [
        ("fixes: auto\nbudget: 2", "config.yaml:2: 'budget' .* Did you mean `budget_usd`"),
        ("generated_cases: 201", "config.yaml:1: `generated_cases` must be"),
        ("models: gpt-4o", "config.yaml:1: `models` must be written as"),
        ("models:\n  gpt-4o: http://models.example/v1", "config.yaml:2: .* never an address"),
        ("budget_usd: 1,50", "config.yaml:1: `budget_usd` must be"),
        ("budget_usd: .inf", "config.yaml:1: `budget_usd` must be"),
        ("max_calls: -1", "config.yaml:1: `max_calls` must be"),
        ("max_files: 9000", "config.yaml:1: 'max_files' is not known"),
        ("tests: all", "config.yaml:1: `tests` must be true or false"),
        ("fixes: yes", "config.yaml:1: `fixes` must be auto, button or off"),
        ("exclude:\n- *.md", "config.yaml:2: .* quotes"),
        ("exclude: a*a*a*a*a*a*b", "config.yaml:1: .* wildcards"),
        pytest.param("#" * (MAX_BYTES + 1), "more than 2 MB", id="large"),
    ],
)
def test_a_wrong_setting_is_named(tmp_path, content, error):
    with pytest.raises(InputError, match=error):
        settings(tmp_path, content)
