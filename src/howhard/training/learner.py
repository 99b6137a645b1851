"""What to fit: the backbones, and the regressor on top of them."""

from collections.abc import Sequence
from dataclasses import dataclass

import msgspec
from scipy.stats import rankdata

from howhard.core.errors import UsageError, require_choice, require_extra
from howhard.core.files import StrPath
from howhard.core.regression import METHODS, Fit, fit_regressor
from howhard.models.calibration import fit_calibration
from howhard.models.familiarity import fit_familiarity
from howhard.models.folder import SHIPPED, load_model
from howhard.models.manifest import DataRecord, Description
from howhard.models.model import Model
from howhard.networks.naming import backbone_spec
from howhard.networks.spec import ExtractorSpec, Flip
from howhard.training.examples import Examples

VGG_16 = "timm/vgg16.tv_in1k"
VGG_F_STAND_IN = "timm/mobilenetv3_large_100.ra_in1k"
_METHOD_NAMES = {"ridge": "Ridge regression", "krr": "Kernel ridge regression", "svr": "ν-SVR"}


@dataclass(frozen=True)
class Learner:
    extractors: tuple[ExtractorSpec, ...]
    regressor: str = "krr"
    as_in_paper: bool = False
    """A linear kernel on L2-normalised features, fitted to the scores themselves; ν-SVR's C is 0.1."""
    seed: int = 0

    @property
    def starts_from_fast(self) -> bool:
        return load_model("fast").extractors[0].revision in {spec.revision for spec in self.extractors}

    def fit_head(self, examples: Examples, *, cross_validate: bool = False) -> Fit:
        # The long tail of human scores is mostly noise, so by default their ranks are fitted.
        ranks = rankdata(examples.human)
        return fit_regressor(
            examples.features,
            examples.human if self.as_in_paper else (ranks - ranks.mean()) / ranks.std(),
            method=self.regressor,
            kernel="linear" if self.as_in_paper else "rbf",
            tune=not (self.as_in_paper and self.regressor == "svr"),
            cross_validate=cross_validate,
            unit_length=self.as_in_paper,
            blocks=examples.blocks,
            groups=examples.groups,
            seed=self.seed,
        )

    def fit(self, examples: Examples, name: str, fitted_on: Sequence[DataRecord] = ()) -> Model:
        fit = self.fit_head(examples, cross_validate=True)
        human = examples.human[fit.checked_rows]
        setting = f"C = {1 / fit.penalty:.2g}" if self.regressor == "svr" else f"α = {fit.penalty:g}"
        target = "L2-normalised features" if self.as_in_paper else "standardised features, fitted to the scores' ranks"
        return Model(
            Description(
                name=name,
                method=f"{_METHOD_NAMES[self.regressor]} ({setting}) on {target}. The features come from:",
                fitted_on=tuple(fitted_on),
            ),
            self.extractors,
            fit.regressor,
            fit_calibration(fit.checked_predictions, human, keep_scale=self.as_in_paper),
            fit_familiarity(examples.features, self.seed, examples.groups),
        )


def choose_learner(
    backbones: Sequence[StrPath] | None = None,
    *,
    preset: str | None = None,
    regressor: str | None = None,
    size: int | None = None,
    pyramid: bool = False,
    flip: Flip = False,
    vgg_f: StrPath | None = None,
    seed: int = 0,
) -> Learner:
    """Backbones may also be `fast` or `accurate`, for those models' own."""
    if preset is not None:
        require_choice("preset", preset, ["paper"])
    if regressor is not None:
        require_choice("regressor", regressor, METHODS)
    if vgg_f and (not preset or backbones):
        raise UsageError(
            "`vgg_f=` goes with `preset='paper'` and its own backbones. Otherwise give the file to `backbones=`."
        )
    if (regressor or ("svr" if preset else None)) == "svr":
        require_extra("train" if preset else "analyze", "ν-SVR", "sklearn")
    names = [backbones] if isinstance(backbones, str) else backbones
    if preset:
        specs = [paper_spec(name, size) for name in names or (vgg_f or VGG_F_STAND_IN, VGG_16)]
        return Learner(tuple(specs), regressor or "svr", as_in_paper=True, seed=seed)
    specs = [spec for name in names or ["fast"] for spec in _specs(name, size)]
    viewed = tuple(msgspec.structs.replace(spec, pyramid=pyramid, flip=flip or spec.flip) for spec in specs)
    return Learner(viewed, regressor or "krr", seed=seed)


def paper_spec(name: StrPath, size: int | None = None) -> ExtractorSpec:
    return backbone_spec(name, size=size, pooling="last", pyramid=True, flip=True)


def _specs(name: StrPath, size: int | None) -> tuple[ExtractorSpec, ...]:
    if name not in SHIPPED:
        return (backbone_spec(name, size=size),)
    # `accurate` also holds `fast`'s network, which has seen scores. Only its public backbones are lent.
    return tuple(spec for spec in load_model(name).extractors if name == "fast" or spec.kind != "onnx")
