"""The card that goes in every model folder."""

from howhard.models.manifest import Accuracy, DataRecord, Manifest
from howhard.networks.spec import ExtractorSpec

_PURPOSE = ": it predicts how hard an image is for a person to search."
_MEANING = """\
Higher is harder, on the scale of the scores that the model was fitted to. `percentile` places an image among the
training images. `low` and `high` bound the human score for about 80% of images like those.

It scores the image, not the question: it does not say how hard one particular target is to find. It does not measure
image quality, and says nothing about the people in a picture. It is a ranking aid, and any single score can be wrong.
Images unlike the training ones get a note, and their scores should not be trusted."""


def model_card(manifest: Manifest) -> str:
    description = manifest.description
    networks = map(_network_line, manifest.extractors)
    sections = [
        f"# {description.name}\n\nA howhard model{'.' if description.meaning else _PURPOSE}",
        f"## Method\n\n{description.method}\n\n" + "\n".join(networks),
        "## Data\n\n" + "\n".join(map(_data_line, description.fitted_on)),
    ]
    if description.accuracy or not description.meaning:
        sections.append(f"## Accuracy\n\n{_accuracy(description.accuracy)}")
    return "\n\n".join([*sections, f"## What the score means\n\n{description.meaning or _MEANING}\n"])


def _network_line(spec: ExtractorSpec) -> str:
    mirrored = ", averaged with the mirror image" if spec.flip == "mean" else ""
    return f"- `{spec.source}` at {spec.size} px{mirrored}, revision `{spec.revision[:12]}`"


def _data_line(record: DataRecord) -> str:
    count = f" ({record.images:,} images)" if record.images else ""
    return f"- {'Inherited: ' if record.inherited else ''}{record.description}{count}. {record.terms}".rstrip()


def _accuracy(accuracy: Accuracy | None) -> str:
    if accuracy is None or accuracy.tau is None:
        return "Not measured."
    low, high = accuracy.tau_low, accuracy.tau_high
    verdict = (
        ", but so few images allow no interval, and the figure may be chance"
        if low is None or high is None
        else f" (95% interval {low:.3f} to {high:.3f}), so {(1 + accuracy.tau) / 2:.0%} of pairs are in order"
    )
    return (
        f"On {accuracy.n:,} {accuracy.measured_on}: Kendall's τ is {accuracy.tau:.3f}{verdict}. The mean squared error "
        f"is {accuracy.mse:.3f}; a constant gets {accuracy.constant_mse:.3f}.\n\n{accuracy.caveat}"
    ).rstrip()
