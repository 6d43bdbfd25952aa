"""Gets the base and the head into a checkout that may hold nothing but one merge commit."""

import base64
import os
import re
from pathlib import Path
from typing import NamedTuple

from ci_action.event import Change
from pipeline.revisions import merge_base
from scanner.errors import InputError
from scanner.git import GitError, git

_TARGET = "refs/pullbench/target"
_DEPTHS = ("--depth=20", "--depth=200", "--depth=2000", "--unshallow")


class Commits(NamedTuple):
    base: str
    head: str
    target: str


def fetch_commits(checkout: Path, change: Change, server_url: str, token: str) -> Commits:
    """Leaves the working tree, HEAD and every branch as they are, and a full clone full."""
    if not (checkout / ".git").exists():
        raise InputError("The workspace holds no git repository. Add an actions/checkout step before this one.")
    # The event's base commit can be stale, and settings come from the target as it is now.
    refspecs = (f"+{change.target_ref}:{_TARGET}", change.target_then, change.head)
    for depth in _DEPTHS:
        options = [
            "--quiet",
            "--no-tags",
            "--no-recurse-submodules",
            "--refmap=",
            *([depth] if _shallow(checkout) else []),
        ]
        try:
            git(checkout, "fetch", *options, "--", "origin", *refspecs, env=_credentials(server_url, token))
        except GitError as error:
            raise InputError(
                f"The change could not be fetched. Check that the job has `contents: read`. git said: {error}"
            ) from None
        if not _shallow(checkout) or not any(
            _cut_off(checkout, tip, change.head) for tip in (_TARGET, change.target_then)
        ):
            break
    base = merge_base(checkout, _TARGET, change.head)
    if base == change.head:
        # A re-run after the merge would otherwise compare the head with itself, and pass.
        base = merge_base(checkout, change.target_then, change.head)
    return Commits(base, change.head, _TARGET)


def queued_pulls(checkout: Path, change: Change, commits: Commits, server_url: str, token: str) -> list[int]:
    """The numbers of a merge group's pull requests. Each has a branch of the queue at one of the group's commits."""
    queue = f"refs/heads/gh-readonly-queue/{change.target_ref.removeprefix('refs/heads/')}/pr-"
    listed = git(checkout, "ls-remote", "--", "origin", f"{queue}*", env=_credentials(server_url, token))
    ours = git(checkout, "rev-list", f"{commits.base}..{commits.head}", "--").decode().split()
    entries = re.findall(rf"(?m)^(\w+)\t{re.escape(queue)}([0-9]+)-", os.fsdecode(listed))
    return sorted({int(number) for commit, number in entries if commit in ours})


def _shallow(checkout: Path) -> bool:
    return git(checkout, "rev-parse", "--is-shallow-repository").strip() == b"true"


def _cut_off(checkout: Path, a: str, b: str) -> bool:
    """Until both histories are whole back to where they meet, git may find no merge base, or too old a one."""
    return bool(git(checkout, "rev-list", "--max-parents=0", "--max-count=1", f"{a}...{b}", "--"))


def _credentials(server_url: str, token: str) -> dict[str, str]:
    """In the environment, so in no file and on no command line, and for this GitHub host alone."""
    if not token:
        return {}
    header = f"Authorization: Basic {base64.b64encode(f'x-access-token:{token}'.encode()).decode()}"
    first = int(os.environ.get("GIT_CONFIG_COUNT") or 0)
    environment = {"GIT_CONFIG_COUNT": str(first + 2)}
    # The empty value drops the header that actions/checkout may have left. GitHub refuses a request with two.
    for index, value in enumerate(("", header), first):
        environment |= {
            f"GIT_CONFIG_KEY_{index}": f"http.{server_url}/.extraheader",
            f"GIT_CONFIG_VALUE_{index}": value,
        }
    return environment
