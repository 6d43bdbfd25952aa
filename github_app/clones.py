"""Fetches single commits into a bare repository. Nothing is ever checked out."""

import base64
import fcntl
import os
from pathlib import Path

from github_app.client import GitHub, Repository, Unavailable
from scanner.git import GitError, git


async def fetch(github: GitHub, repository: Repository, folder: Path, *commits: str) -> Path:
    """Return a repository under `folder` that holds these commits, without their history."""
    clone = folder / "clone.git"
    clone.mkdir(parents=True, exist_ok=True)
    url = f"{github.app.web_url}/{repository.full_name}.git"
    with (folder / "clone.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        # We hold the only lock that matters, so any of git's own were left by a killed fetch.
        for stale in (*clone.glob("*.lock"), *clone.glob("refs/fetched/*.lock")):
            stale.unlink()
        git(clone, "init", "--quiet", "--bare", "--template=")
        # git writes a ref only when all that it needs has arrived.
        fetched = git(clone, "for-each-ref", "--format=%(objectname)", *(f"refs/fetched/{sha}" for sha in commits))
        if missing := sorted(set(commits) - set(fetched.decode().split())):
            options = ("--quiet", "--depth=1", "--no-tags", "--no-recurse-submodules", "--no-auto-maintenance")
            refspecs = (f"{sha}:refs/fetched/{sha}" for sha in missing)
            try:
                git(clone, "fetch", *options, url, *refspecs, env=_environment(url, await github.token()))
            except GitError as error:
                raise Unavailable(f"The commit could not be fetched: {error}") from None
    return clone


def _environment(url: str, token: str) -> dict[str, str]:
    """Settings given this way are in no file and on no command line."""
    credentials = base64.b64encode(f"x-access-token:{token}".encode()).decode()
    settings = {
        f"http.{url}.extraHeader": f"Authorization: Basic {credentials}",
        "http.followRedirects": "false",  # the header would follow
        "credential.helper": "",  # never fall back on the operator's own account
        "http.lowSpeedLimit": "1",
        "http.lowSpeedTime": "120",
    }
    inherited = int(os.environ.get("GIT_CONFIG_COUNT") or 0)
    environment = {"GIT_CONFIG_COUNT": str(inherited + len(settings)), "GIT_ASKPASS": ""}
    for index, (key, value) in enumerate(settings.items(), inherited):
        environment |= {f"GIT_CONFIG_KEY_{index}": key, f"GIT_CONFIG_VALUE_{index}": value}
    return environment
