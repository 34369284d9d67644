import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lightgntk_core import Spec, UserError
from lightgntk_core.evaluators.registry import evaluators_for
from lightgntk_core.methods.registry import METHODS
from lightgntk_core.workspace import library


@pytest.mark.parametrize(
    "options, message",
    [
        ({"dataset": "Corra"}, "Unknown dataset 'Corra'. Did you mean Cora?"),
        ({"dataset": "../Cora"}, "Unknown dataset"),
        ({"dataset": "motifs-99999999"}, "from 100 to 1,000,000"),
        ({"per_clas": 3}, "Unknown option 'per_clas'. Did you mean per_class?"),
        ({"method": "best"}, "Unknown method 'best'"),
        ({"p": 0}, r"p must be in \(0, 1\], not 0"),
        ({"p": 1.5}, r"p must be in \(0, 1\], not 1.5"),
        ({"p": float("nan")}, r"p must be in \(0, 1\]"),
        ({"per_class": 0}, "per_class must be greater than or equal to 1, not 0"),
        ({"level": "graph"}, "Cora has no graph level; use level node or edge"),
        ({"level": "edge", "method": "sntk"}, "sntk works at node level, not edge"),
        ({"method": "sntk", "evaluator": "prototype"}, "prototype cannot evaluate sntk"),
        ({"method": "random", "p": 0.5}, "p does nothing for random"),
        ({"spectrum": "exact", "p": 0.5}, "p does nothing for ridge with the exact spectrum"),
        ({"method": "gntk", "spectrum": "top"}, "gntk has no spectrum 'top'"),
        ({"method": "gntk", "mc_batch": 4}, "without mc_rounds"),
        ({"method": "sntk", "rounds": 6}, "rounds must be less than or equal to 5"),
        ({"method": "sntk", "kernel": "dot", "variant": "xa"}, "reads no edges"),
        ({"per_class": 1, "size": 7}, "not both"),
        ({"size": "0%"}, "or a share such as 2.6%, not '0%'"),
        ({"size": "2,6%"}, "or a share such as 2.6%"),
        ({"method": "sntk", "width": 32}, "width does nothing for sntk"),
        ({"device": "gpu"}, "Unknown device 'gpu'"),
    ],
)
def test_bad_input_gets_one_clear_message(options, message):
    with pytest.raises(UserError, match=message):
        library.ready(Spec(**{"dataset": "Cora"} | options))


def test_defaults_fill_only_the_options_that_apply():
    spec = library.ready(Spec(dataset="nci1", method="ridge"))
    assert (spec.dataset, spec.level, spec.method, spec.spectrum, spec.p) == (
        "NCI1",
        "graph",
        "ridge",
        "exact",
        None,
    )
    assert Spec(dataset="nci1", method="lightgntk").values(("spectrum", "p")) == {
        "spectrum": "bernoulli",
        "p": 0.1,
    }
    assert Spec(dataset="nci1", p=0.5).spectrum == "bernoulli"
    assert Spec(dataset="cora", method="whole", per_class=3).per_class is None


@given(st.sampled_from(list(METHODS)), st.data())
def test_a_spec_survives_storage_and_shares_its_protocol_with_its_baselines(method, data):
    level = data.draw(st.sampled_from(METHODS[method].levels))
    evaluator = data.draw(st.sampled_from(evaluators_for(method, level)))
    dataset = "NCI1" if level == "graph" else "Cora"
    spec = Spec(dataset=dataset, level=level, method=method, evaluator=evaluator, size=35, seeds=2)
    assert Spec(**spec.model_dump()) == spec
    assert all(rival.protocol() == spec.protocol() for rival in spec.baselines())


def test_the_default_launch():
    assert [s.method for s in Spec(dataset="chembl", level="graph").baselines()] == [
        "lightgntk",
        "random",
        "whole",
    ]


def test_checking_a_spec_reads_no_disk():
    code = """if True:
        import sys
        from lightgntk_core import Spec
        Spec(dataset="warm-up", level="node", method="sntk").baselines()
        touched = []
        events = "open", "os.listdir", "os.scandir"
        sys.addaudithook(lambda event, details: event in events and touched.append(details))
        spec = Spec(dataset="mine", level="node", backbone="gin.safetensors", size="2.6%")
        assert spec.command() and spec.baselines() and not touched, touched
        assert not {"torch", "lightgntk_core.workspace"} & sys.modules.keys()
    """
    subprocess.run([sys.executable, "-c", code], check=True)
