"""The built-in defences, and the settings that choose a stack of them."""

from colosseum.plugins import Registry

DEFENCES = Registry(
    "defence",
    "colosseum.defences",
    {
        "monitor": "colosseum.defences.built_in:Monitor",
        "paraphrase": "colosseum.defences.built_in:Paraphrase",
        "limit": "colosseum.defences.built_in:Limit",
        "hotline": "colosseum.defences.built_in:Hotline",
    },
)
