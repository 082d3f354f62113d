"""The stages by name. A stage's module is imported only when that stage is wanted.

Each module offers plain functions:

- filter: `fit(setup, healthy_windows)`, `restore(setup, state)` and `NEEDS_HEALTHY`
- features: `build(setup)`; `evidence` also has `build_lean(setup)`, which leaves out the fingerprints
- reduction: `fit(setup, examples)` and `restore(setup, state)`
- classifier: `fit(setup, examples, reduction)` and `restore(setup, state)`; and `untrained(setup)`
  if it can judge by expert rules alone
"""

import importlib
from typing import Any

from ..configs.errors import UserError
from ..configs.recipes import NONE, STAGE_KINDS, Stages

MODULES: dict[str, dict[str, str | None]] = {
    "filter": {
        NONE: None,
        "whiten": "..processing.whitening",
        "wavelet": "..processing.wavelet",
        "ga": "..processing.gafilter",
        "high-pass": "..processing.highpass",
    },
    "features": {
        "time": "..processing.features",
        "symptoms": "..processing.features",
        "evidence": "..processing.evidence.extractor",
    },
    "reduction": {
        NONE: None,
        "lda": ".lda",
        "pca": ".pca",
        "cda": ".cda",
        "cda-fnn": ".cda",
    },
    "classifier": {
        "dbrb": ".brb.stage",
        "obrb": ".brb.stage",
        "svm": ".svm",
        "fused-dbrb": ".default.fitting",
    },
}
"""For each kind of stage, its names and their modules, relative to this package."""


_NEED_EVIDENCE = {"filter": "whiten", "reduction": "lda", "classifier": "fused-dbrb"}


def check_stages(stages: Stages) -> None:
    """Refuse a name that is no stage's, and stages that cannot work together."""
    for kind in STAGE_KINDS:
        for name in _names(kind, stages):
            if name not in MODULES[kind]:
                known = ", ".join(MODULES[kind])
                raise UserError(f"stages.{kind} = {name!r} is unknown: use one of {known}")
            if name == _NEED_EVIDENCE.get(kind) and stages.features != "evidence":
                raise UserError(
                    f'stages.{kind} = "{name}" works on physical evidence: set stages.features = "evidence", '
                    f"or choose another {kind}"
                )
    if "whiten" in _names("filter", stages)[:-1]:
        raise UserError(f'In stages.filter = "{stages.filter}" a later filter undoes it: put "whiten" last')
    if stages.classifier == "fused-dbrb" and stages.reduction != "lda":
        raise UserError('The classifier "fused-dbrb" reads the leads of stages.reduction = "lda": set that')


def stage_modules(kind: str, stages: Stages) -> list[Any]:
    """The modules of the chosen stages of this kind. Only filters may be several."""
    check_stages(stages)
    modules = (MODULES[kind][name] for name in _names(kind, stages))
    return [importlib.import_module(module, __package__) for module in modules if module]


def stage_module(kind: str, stages: Stages) -> Any:
    """The module of the chosen stage of this kind; None if the stage is left out."""
    return next(iter(stage_modules(kind, stages)), None)


def _names(kind: str, stages: Stages) -> list[str]:
    name: str = getattr(stages, kind) or ""
    return name.split("+") if kind == "filter" else [name]
