"""The linters, each of which runs beside a file's own server where its configuration is."""

from .biome import BIOME
from .eslint import ESLINT
from .oxlint import OXLINT
from .ruff import RUFF

LINTERS = (RUFF, ESLINT, BIOME, OXLINT)
