name: Pullbench
description: Benches the prompts that a pull request changes against its base, and fails on a confirmed regression.
branding:
  icon: check-circle
  color: green

inputs:
  token:
    description: Fetches the base and the head. It needs `contents` read access and nothing more.
    default: ${{ github.token }}

outputs:
  verdict:
    description: unchanged, passed, improved, regressed or incomplete.
    value: ${{ steps.check.outputs.verdict }}
  report:
    description: The path of the JSON report, which is what `pullbench check --json` prints.
    value: ${{ steps.check.outputs.report }}

runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@a309ff8b426b58ec0e2a45f0f869d46889d02405 # v6.2.0
      with:
        python-version: "3.11"
        update-environment: false

    # This step starts in the pull request's checkout. -I keeps that off sys.path, where a venv.py would be run.
    - id: install
      name: Install Pullbench
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        venv="$(mktemp -d "$RUNNER_TEMP/pullbench.XXXXXX")"
        "$PYTHON" -I -m venv "$venv"
        cd "$GITHUB_ACTION_PATH"
        unset PYTHONPATH
        "$venv/bin/python" -I -m pip install --quiet --constraint requirements.lock ".${PULLBENCH_LOCAL_MODELS:+[local]}"
        echo "venv=$venv" >> "$GITHUB_OUTPUT"

    # A workflow's own PYTHONPATH often names the checkout.
    - id: check
      name: Bench the change
      shell: bash
      env:
        PULLBENCH_VENV: ${{ steps.install.outputs.venv }}
        PULLBENCH_FETCH_TOKEN: ${{ inputs.token }}
      run: |
        unset PYTHONPATH
        "$PULLBENCH_VENV/bin/pullbench" action
