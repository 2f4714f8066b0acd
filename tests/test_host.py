"""sgl changes no global state of the calling process."""

import subprocess
import sys

SCRIPT = """
import gc, logging, os, random, signal, sys
import numba, numpy, pyarrow, sklearn.linear_model, threadpoolctl, torch
import sgl.nn.geometric  # importing PyG sets an environment variable

def get_state():
    return repr([
        random.getstate(), numpy.random.get_state()[1].tolist(), numpy.random.get_state()[2],
        torch.get_rng_state().tolist(), torch.get_num_threads(), torch.is_grad_enabled(),
        torch.get_default_dtype(), sorted(pool["num_threads"] for pool in threadpoolctl.threadpool_info()),
        pyarrow.cpu_count(), logging.root.level, logging.root.handlers, sorted(os.environ.items()),
        numpy.geterr(), gc.get_threshold(), signal.getsignal(signal.SIGTERM), os.getcwd(),
    ])

before = get_state()
import sgl
from sgl.models import get_model_class, list_model_names

graph = sgl.generate_graph(1500)
sgl.to_pandas(graph).to_csv("edges.csv")
sgl.training_table(sgl.read_graph("edges.csv"))
for name in list_model_names("sign"):
    if name == "signed_gcn" and sys.version_info >= (3, 15):
        continue
    parameters = {"epochs": 1} if "dbn" in name else {"updates": 2} if name == "signed_gcn" else {}
    sgl.evaluate(get_model_class(name)(device="cpu", **parameters), graph).model.save("model")
    sgl.load_model("model", "cpu").predict(graph.edges)
sgl.TransferPredictor(device="cpu").fit(graph, sgl.generate_graph(900, 1)).predict([(1, 2)])
sgl.NegativeLinkFinder(device="cpu").fit(*sgl.generate_forum(1500)[:2]).predict()
assert get_state() == before
"""


def test_nothing_global_changes_and_nothing_is_printed(tmp_path):
    run = subprocess.run([sys.executable, "-c", SCRIPT], cwd=tmp_path, capture_output=True, text=True)
    assert (run.returncode, run.stdout, run.stderr) == (0, "", "")
