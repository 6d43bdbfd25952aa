"""Real git repositories for tests."""

import subprocess
from pathlib import Path


def git(folder, *args):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"]
    done = subprocess.run(["git", "-C", folder, *identity, *args], capture_output=True, text=True, check=True)
    return done.stdout.strip()


def write(folder, files):
    """Write text or bytes to each path. None deletes the file."""
    for name, content in files.items():
        path = Path(folder, name)
        if content is None:
            path.unlink()
            continue
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)


def commit(folder, files, message="Change"):
    """Commit the files, starting a repository on `main` if there is none, and return the commit's id."""
    write(folder, files)
    if not Path(folder, ".git").exists():
        git(folder, "init", "--quiet", "--initial-branch=main")
    git(folder, "add", "--all")
    git(folder, "commit", "--quiet", "--allow-empty", "--message", message)
    return git(folder, "rev-parse", "HEAD")
