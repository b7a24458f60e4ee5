"""Reusing a saved model's reduction and atoms."""

from pathlib import Path

from retina.errors import RetinaError
from retina.imaging.eye import Framing
from retina.model.dictionary.settings import DictionarySettings, SetSettings, VocabularySettings
from retina.model.method import Borrowed
from retina.model.store import load_model


def borrow_codebook(settings: SetSettings, path: Path, framing: Framing) -> tuple[SetSettings, Borrowed]:
    """The settings with `saved_model` changed from a path to a key by content, and what that key names."""
    model = load_model(path)
    theirs = model.settings.sets if isinstance(model.settings, DictionarySettings) else ()
    descriptors = [part.descriptor for part in theirs]
    if settings.descriptor not in descriptors or model.framing != framing:
        offered = "; ".join(map(str, descriptors)) or "none"
        raise RetinaError(
            f"{path}: this model has no dictionary for the arm's descriptor. Give the arm the model's "
            f"settings (field_size={model.framing.size}; scaling={model.framing.scaling}; "
            f"descriptors: {offered})."
        )
    index = descriptors.index(settings.descriptor)
    key, original = f"{model.digest[:24]}:{index}", theirs[index]
    vocabulary = VocabularySettings(vocabulary="saved", saved_model=key, atoms=original.vocabulary.atoms)
    return (
        settings.model_copy(update={"reduction": original.reduction, "vocabulary": vocabulary}),
        Borrowed(key, model.state["codebooks"][index], path.name, model),
    )
