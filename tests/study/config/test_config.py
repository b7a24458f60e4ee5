import re
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from typer.testing import CliRunner

from retina.cli.app import app
from retina.errors import RetinaError
from retina.study.config.arms import arm_keys
from retina.study.config.schema import DataSettings, StudySettings, load_config
from retina.study.results.record import Analysis

ROOT = Path(__file__).parents[3]
REFERENCE = ROOT / "docs" / "reference" / "config.md"
HEAD = 'manifest = "list.csv"\n'
CLEAN = """title = "Étude"
manifest = "new/table.csv"
audit = false
[defaults]
patch_size = 8
[arms.Mine]
vocabulary = "ksvd"
pooling = "max+average"
"""


@pytest.fixture(scope="module")
def load(tmp_path_factory):
    file = tmp_path_factory.mktemp("config") / "study.toml"

    def load(content):
        file.write_bytes(content if isinstance(content, bytes) else content.encode())
        return load_config(file)

    return load


def arms(config):
    return {arm.name: arm.settings for arm in config.arms}


def test_sweeps_multiply_but_never_repeat_an_arm(load):
    found = arms(
        load(
            HEAD + "[defaults]\natoms = [50, 100]\nnonzeros = [3, 5]\nscales = [1, 0.5]\n"
            '[arms.ksvd]\n[arms.bow]\nvocabulary = "kmeans"\n[arms.deep]\nmethod = "resnet18"\n'
            "[arms.size]\natoms = 9\nnonzeros = 2\nscales = [[1], [1, 0.5]]"
        )
    )
    assert list(found) == [
        *(f"ksvd atoms={atoms} nonzeros={count}" for atoms in (50, 100) for count in (3, 5)),
        *("bow atoms=50", "bow atoms=100", "deep", "size scales=1", "size scales=1+0.5", "lesion-blind"),
    ]
    sparse, words = found["ksvd atoms=100 nonzeros=5"].sets[0], found["bow atoms=100"].sets[0]
    assert (sparse.vocabulary.nonzeros, sparse.coder.nonzeros, sparse.coder.coder) == (5, 5, "omp")
    assert (words.coder.coder, words.pooling.pooling) == ("hard", "average")
    assert (words.descriptor, words.reduction) == (sparse.descriptor, sparse.reduction)


def test_descriptor_sets_inherit_from_their_arm_and_can_be_swept(load):
    text = '[arms.a]\natoms = 7\n[[arms.a.sets]]\n[[arms.a.sets]]\ndescriptor = "sift"\natoms = [8, 9]'
    sets = arms(load(HEAD + text))["a 2.atoms=9"].sets
    assert [(part.descriptor.descriptor, part.vocabulary.atoms) for part in sets] == [
        ("flattened", 7),
        ("sift", 9),
    ]


@pytest.mark.parametrize(
    "typed",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("\n", "\r\n").encode("cp1252"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("/", "\\"),  # would hold a tab
        CLEAN.replace("/", "\\\\"),
        CLEAN.replace('"new/table.csv"', "'.\\new\\table.csv'"),
        re.sub('"(.*)"', "\u201c\\1\u201d", CLEAN),
        re.sub('"(.*)"', "\u2018\\1\u2019", CLEAN),
        CLEAN.replace(" = ", "\u00a0= ").replace("false", 'False # it\'s "off"'),
        CLEAN.replace("patch_size", "Patch-Size").replace("[defaults]", "[DEFAULTS]").replace("arms", "Arms"),
        CLEAN.replace("ksvd", "K-SVD").replace("max+average", "Average + Max").replace("= 8", '= "8"'),
    ],
)
def test_a_config_as_really_typed_means_the_same(load, typed):
    def meaning(config):
        return config.title, config.resolved(), config.locate(config.data[0].manifest)

    assert meaning(load(typed)) == meaning(load(CLEAN))


@pytest.mark.parametrize(
    ("line", "meant"),
    [
        (r'"C:\Users\new\"  # photos', "C:\\Users\\new\\"),
        (r'"\\server\share"', r"\\server\share"),
        (r'"the \"best\" one"', 'the "best" one'),
        ('"the \u201cTrue\u201d one # 1"', "the \u201cTrue\u201d one # 1"),
        ('"""two\nlines"""', "two\nlines"),
        ('"""it is\nTrue = \u2018so\u2019"""', "it is\nTrue = \u2018so\u2019"),
    ],
)
def test_text_is_kept_as_meant(load, line, meant):
    assert load(f"{HEAD}title = {line}\n[arms.a]").title == meant


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("fold = 3\n[arms.a]", "no key 'fold'. Did you mean 'folds'"),
        ("[arms.a]\natom = 3", r"\[arms.a\]: there is no key 'atom'. Did you mean 'atoms'"),
        ("[arm.a]", "Did you mean 'arms'"),
        ("[arms.a]\n[statistics]\nspecifity = 0.9", "Did you mean 'specificity'"),
        ("[arms.a]\nseed = 3", "'seed' belongs at the top"),
        ("atoms = 3\n[arms.a]", r"'atoms' belongs under \[defaults\]"),
        ('[arms.a]\nvocabulary = "kmean"', "Did you mean 'kmeans'"),
        ('[arms.a]\ndescriptor = "sfit"', "Did you mean 'sift'"),
        ('[arms.a]\nmethod = "dinov2"\natoms = 5', "'dinov2' has no setting 'atoms'"),
        ("[arms.a]\natoms = 1000000", "atoms = 1000000 will not do.*4096"),
        ("[arms.a]\nnonzeros = true", "nonzeros = .* will not do"),
        ("[arms.a]\natoms = []", "atoms is an empty list"),
        ("[arms.a]\natoms = 5\nAtoms = 6", "sets 'atoms' twice"),
        ("[arms.a]\n[arms.A]", "two arms are called 'a'"),
        ("[arms.a]\ncoder = omp", "line 3.*\n  coder = omp\n.*quotation marks"),
        ('[arms.a]\nvocabulary = "nmf"', "nmf needs values of one sign"),
        ("[arms.a]\natoms = 2", "nonzeros is larger than atoms"),
        ("[arms.a]\natoms = 4096\npyramid = 3", "features an image"),
        (f"[arms.a]\natoms = {list(range(5, 500))}\nstride = {list(range(1, 64))}", "more than 200 arms"),
        ("training_only = true\n[arms.a]", "no manifest is left to test on"),
        ('protocol = "fixed-folds"\nrepeats = 2\n[arms.a]', "Remove `repeats`"),
        ("", "no arm to run"),
        ("# padding\n" * 30_000, "too large"),
        ("x = " + "[" * 4000, "not valid TOML"),
    ],
    ids=lambda value: value[:30],
)
def test_a_fault_is_named_with_its_remedy(load, text, message):
    with pytest.raises(RetinaError, match=f"study.toml: .*{message}"):
        load(HEAD + text)


WORDS = st.sampled_from(
    ["ksvd", "kmeans", "sift", "blind", "saved", "max", "none", "dinov2", "", "a\0", "~x"]
)
SCALARS = (
    st.integers(-1, 70).map(str)
    | WORDS.map('"{}"'.format)
    | st.sampled_from(["0.5", "nan", "true", "2020-01-01"])
)
VALUES = st.recursive(
    SCALARS,
    lambda inner: (
        st.lists(inner, max_size=3).map(lambda items: f"[{', '.join(items)}]")
        | inner.map("{{ atoms = {} }}".format)
    ),
    max_leaves=4,
)
TOP_KEYS = [*StudySettings.model_fields, *DataSettings.model_fields, "data", "statistics", "defaults"]


def lines(keys):
    table = st.dictionaries(st.sampled_from(sorted(keys)), VALUES, max_size=2)
    return table.map(lambda pairs: "".join(f"{key} = {value}\n" for key, value in pairs.items()))


@settings(max_examples=150)
@given(st.just("") | lines(TOP_KEYS), lines(arm_keys()))
def test_any_values_give_a_config_or_a_clear_error(load, top, arm):
    try:
        config = load(f"{HEAD}{top}[arms.a]\n{arm}")
    except RetinaError as error:
        assert "study.toml: " in str(error)
    else:
        for arm in arms(config).values():
            assert type(arm).model_validate(arm.model_dump(mode="json")) == arm


@settings(max_examples=100)
@given(st.integers(0, len(CLEAN)), st.integers(0, 3), st.binary(max_size=3))
def test_damaged_bytes_give_a_config_or_a_clear_error(load, at, dropped, inserted):
    with suppress(RetinaError):
        assert load(CLEAN.encode()[:at] + inserted + CLEAN.encode()[at + dropped :]).arms


def test_the_starter_config_works_with_and_without_its_comments(tmp_path, load):
    (tmp_path / "my list.csv").touch()
    arguments = ["init", str(tmp_path / "my list.csv"), "--out", str(tmp_path / "new/study.toml")]
    assert CliRunner().invoke(app, arguments).exit_code == 0
    config = load_config(tmp_path / "new/study.toml")
    assert config.locate(config.data[0].manifest).samefile(tmp_path / "my list.csv")
    assert isinstance(CliRunner().invoke(app, arguments).exception, RetinaError)

    text = config.path.read_text(encoding="utf-8")
    assert load(re.sub(r"(?m)^# (?!protocol)(\w+ = |\[)", r"\1", text)).data[0].labels["0"] == "normal"
    assert load(text.replace("# protocol", "protocol")).study.protocol == "leave-one-source-out"


@pytest.mark.parametrize("file", sorted((ROOT / "experiments").glob("*.toml")), ids=lambda file: file.name)
def test_experiments_are_valid_and_never_train_on_the_external_set(file):
    config = load_config(file)
    assert all(
        config.locate(data.manifest).is_file() and "heimed" not in data.manifest for data in config.data
    )


def test_the_reference_has_every_key_and_no_other():
    leads = re.findall(r"(?m)^- (.*?):", REFERENCE.read_text(encoding="utf-8"))
    keys = {*arm_keys(), *StudySettings.model_fields, *DataSettings.model_fields, *Analysis.model_fields}
    assert set(re.findall(r"`(\w+)`", "".join(leads))) == keys


def test_the_examples_in_the_docs_are_valid(load):
    for example in re.findall(r"```toml\n(.*?)```", REFERENCE.read_text(encoding="utf-8"), re.DOTALL):
        assert load(HEAD * ("manifest =" not in example) + example + "\n[arms.another]").arms
