# The hooks use the project's own environment, so their versions are those that CI uses.
repos:
  - repo: local
    hooks:
      - id: lint
        name: ruff, mypy and the layer contract
        entry: python run.py lint
        language: system
        pass_filenames: false
        types_or: [python, pyi, toml]
