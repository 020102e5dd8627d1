"""An earlier home of `CodeReward`, which imports and pickles may name."""

from .integrations.trl import CodeReward as CodeReward
