import logging
import os
import signal
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
import psutil
import pytest

import sgl
from sgl.features.tables import iterate_count_tables
from sgl.io.readers import read_pairs
from sgl.models.holdouts import assign_edge_holdouts

dask = pytest.importorskip("dask")
distributed = pytest.importorskip("distributed")

TIMEOUT_SECONDS = 180


@pytest.fixture(scope="module")
def client():
    options = {
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
        "scheduler_kwargs": {"dashboard": False},
    }
    with (
        mock.patch.dict(os.environ),  # Dask sets its workers' thread counts in this process's environment
        pytest.MonkeyPatch.context() as patch,
        # By default, the cluster removes a killed worker that takes over 15 seconds to restart.
        dask.config.set({"distributed.deploy.lost-worker-timeout": TIMEOUT_SECONDS}),
        distributed.LocalCluster(
            n_workers=2, threads_per_worker=1, silence_logs=logging.CRITICAL, **options
        ) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        patch.setattr("sgl.distributed.shards.SHARD_ROWS", 700)
        yield client


def generate_ratings(convert_ids=lambda ids: ids, row_count=3000):
    """Self-loops, repeats, mirrors, blank and neutral rows. The first shard has zeros but no negative."""
    rng = np.random.default_rng(0)
    source, target = map(convert_ids, (150 * rng.random((2, row_count)) ** 2).astype(np.int64))
    rating = rng.choice([-2, 0, 1, 3, np.nan], row_count)
    rating[:700] = np.abs(rating[:700])
    time = rng.integers(9, size=row_count)
    return pd.DataFrame({"from": source, "to": target, "rating": rating, "time": time})


def write_parquet_directory(frame, path):
    path.mkdir()
    for index, start in enumerate(range(0, len(frame), 1000)):
        frame[start : start + 1000].to_parquet(path / f"{index}.parquet", row_group_size=300, index=False)
    return path


def compute_local_counts(data, pairs=None, **options):
    graph = sgl.read_graph(data, **options)
    return graph, pd.concat(iterate_count_tables(graph, read_pairs(pairs, graph) if pairs else graph.edges))


@pytest.mark.parametrize(
    ("convert_ids", "options", "parts"),
    [
        (lambda ids: ids, {}, None),
        (lambda ids: np.char.add("é", ids.astype(str)), {"directed": False}, 3),
        (lambda ids: ids - 7, {"positive": [3], "negative": [-2, 1], "columns": "to,from,rating"}, 1),
        (lambda ids: ids, {"bipartite": True}, 3),
    ],
)
def test_edge_counts_equal_the_local_counts(client, tmp_path, convert_ids, options, parts):
    data = write_parquet_directory(generate_ratings(convert_ids), tmp_path / "edges")
    counter = sgl.write_with_dask(client, data, tmp_path / "out", parts=parts, **options)
    graph, expected = compute_local_counts(data, **options)
    pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / "out"), expected)
    fields = ("rows", "self_loops", "neutral", "repeated")
    assert [counter[name] for name in fields] == [getattr(graph.row_counts, name) for name in fields]
    assert counter["nodes"] == graph.num_nodes
    sign_counts = [counter[name] for name in ("negative", "unknown", "positive")]
    assert sign_counts == np.bincount(graph.sign + 1).tolist()
    assert sorted(path.name for path in tmp_path.iterdir()) == ["edges", "out"]


def test_pairs_file_with_text_ids_and_unseen_nodes(client, tmp_path):
    data, query_ids = (
        write_parquet_directory(generate_ratings(), tmp_path / "edges"),
        np.random.default_rng(1).integers(170, size=(1500, 2)),
    )
    pairs = write_parquet_directory(
        pd.DataFrame([["07", "7"], *query_ids.astype(str)], columns=["source", "target"]), tmp_path / "pairs"
    )
    sgl.write_with_dask(client, data, tmp_path / "out", pairs=pairs)
    pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / "out"), compute_local_counts(data, pairs)[1])


@pytest.mark.parametrize(
    ("model", "directed"), [(sgl.LogisticPredictor(), False), (sgl.DBNPredictor(epochs=1), True)]
)
def test_checkpoint_scores_of_blank_rows_equal_the_local_scores(client, tmp_path, model, directed):
    data = write_parquet_directory(generate_ratings(), tmp_path / "edges")
    graph = sgl.read_graph(data, directed=directed)
    model.fit(graph).save(tmp_path / "model")
    sgl.write_with_dask(client, data, tmp_path / "out", pairs="blank", checkpoint=tmp_path / "model")
    predictions, blank_rows = pd.read_parquet(tmp_path / "out"), graph.blank_rows
    unknown = graph.get_signs(blank_rows.source, blank_rows.target) == 0
    pd.testing.assert_frame_equal(predictions[unknown], model.predict_table(blank_rows)[unknown], atol=1e-5)
    counts = [
        sgl.edge_features(graph, pairs, "cpu").numpy()
        for pairs in (blank_rows, np.asarray(blank_rows)[:, ::-1])
    ]
    holdouts = np.where(unknown, -1, assign_edge_holdouts(blank_rows))
    logits = np.mean(
        [
            model.score_counts(direction_counts, holdouts)
            for direction_counts in counts[: 1 if directed else 2]
        ],
        axis=0,
    )
    np.testing.assert_allclose(predictions["p_positive"], 1 / (1 + np.exp(-logits)), atol=1e-5)


@pytest.mark.parametrize("bipartite", [False, True])
def test_known_pair_is_scored_by_its_holdout_member(client, tmp_path, planted_graph, bipartite):
    edges, scores = sgl.to_pandas(planted_graph.subgraph(slice(400))), []
    for name, first_sign in (("positive", 1), ("negative", -1)):
        edges.loc[0, "sign"] = first_sign
        data, checkpoint = write_parquet_directory(edges, tmp_path / name), tmp_path / "model"
        sgl.LogisticPredictor().fit(sgl.read_graph(data, bipartite=bipartite)).save(checkpoint)
        sgl.write_with_dask(client, data, tmp_path / "out", checkpoint=checkpoint, parts=2)
        scores.append(pd.read_parquet(tmp_path / "out")["p_positive"])
    assert scores[0][0] == scores[1][0]
    assert not scores[0].equals(scores[1])


def test_format_1_checkpoint_is_migrated(client, tmp_path):
    checkpoint = Path(__file__).parents[1] / "models" / "format1" / "logistic"
    model = sgl.load_model(checkpoint, "cpu")
    graph = model.graph_
    sgl.write_with_dask(
        client,
        write_parquet_directory(sgl.to_pandas(graph), tmp_path / "edges"),
        tmp_path / "out",
        checkpoint=checkpoint,
    )
    holdouts = np.where(graph.sign != 0, assign_edge_holdouts(graph.edges), -1)
    logits = model.score_counts(sgl.edge_features(graph, graph.edges, "cpu").numpy(), holdouts)
    np.testing.assert_allclose(
        pd.read_parquet(tmp_path / "out")["p_positive"], 1 / (1 + np.exp(-logits)), atol=1e-5
    )


def test_more_partitions_than_nodes(client, tmp_path):
    data = write_parquet_directory(
        pd.DataFrame({"source": ["a", "b"], "target": ["b", "c"], "sign": [1, -1]}), tmp_path / "edges"
    )
    sgl.write_with_dask(client, data, tmp_path / "out")
    pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / "out"), compute_local_counts(data)[1])


def test_pairs_file_inherits_the_column_roles_of_the_graph(client, tmp_path):
    data, columns = write_parquet_directory(generate_ratings(), tmp_path / "edges"), ["to", "from", "rating"]
    sgl.write_with_dask(client, data, tmp_path / "out", pairs=data, columns=columns, parts=2)
    assert pd.read_parquet(tmp_path / "out")["source"].tolist() == generate_ratings()["to"].tolist()


def test_invalid_input_is_rejected_and_leaves_no_output(client, tmp_path, planted_graph):
    edges = sgl.to_pandas(planted_graph.subgraph(planted_graph.source > planted_graph.target))
    mirrored = write_parquet_directory(
        pd.concat([edges, edges.rename(columns={"source": "target", "target": "source"})]),
        tmp_path / "mirrored",
    )
    stars = write_parquet_directory(edges.assign(sign=edges.index // 1000 + 1), tmp_path / "stars")
    data = write_parquet_directory(edges, tmp_path / "edges")
    unseen_pairs = write_parquet_directory(edges + 10**6, tmp_path / "unseen_pairs")
    sgl.FriendTNSPredictor().fit(planted_graph).save(tmp_path / "model")
    for message, path, options in [
        ("identical mirror", mirrored, {}),
        ("none is negative", stars, {}),
        ("none of its ids", data, {"pairs": unseen_pairs}),
        ("needs the whole graph", data, {"checkpoint": tmp_path / "model"}),
        ("would overwrite", data, {"out": data}),
        ("not an earlier output", data, {"out": stars}),
    ]:
        with pytest.raises(sgl.SglError, match=message):
            sgl.write_with_dask(client, path, **{"out": tmp_path / "out", "parts": 2} | options)
    assert not [path for path in tmp_path.iterdir() if path.name.startswith((".", "out"))]


@pytest.mark.parametrize("file_prefix", ["edges-", "results-"])
def test_output_is_correct_after_a_worker_is_killed_during_a_write(client, tmp_path, file_prefix):
    def install_failure(marker):
        replace = Path.replace

        def replace_or_kill_worker(source, destination):
            if source.name.startswith(file_prefix) and source.stem.endswith("2") and not marker.exists():
                marker.touch()
                os.kill(os.getpid(), signal.SIGKILL)
            return replace(source, destination)

        Path.replace = replace_or_kill_worker

    data = write_parquet_directory(generate_ratings(), tmp_path / "edges")
    client.wait_for_workers(2, timeout=TIMEOUT_SECONDS)
    client.run(install_failure, tmp_path / "killed")
    sgl.write_with_dask(client, data, tmp_path / "out")
    assert (tmp_path / "killed").exists()
    pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / "out"), compute_local_counts(data)[1])


def test_local_cluster_listens_only_on_loopback(tmp_path, monkeypatch):
    pytest.importorskip("hydra")
    from sgl.cli.main import main

    addresses, write = set(), sgl.write_with_dask

    def record_addresses_and_write(*arguments, **options):
        for process in (psutil.Process(), *psutil.Process().children(recursive=True)):
            connections = process.net_connections()
            addresses.update(
                connection.laddr.ip for connection in connections if connection.status == "LISTEN"
            )
        return write(*arguments, **options)

    write_parquet_directory(generate_ratings(), tmp_path / "edges")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("sgl.distributed.write_with_dask", record_addresses_and_write)
    monkeypatch.setattr(
        "sys.argv", ["sgl", "task=features", "engine=dask", "workers=1", "data=edges", "pairs=all", "out=out"]
    )
    with mock.patch.dict(os.environ):
        main()
    assert addresses == {"127.0.0.1"}
    pd.testing.assert_frame_equal(pd.read_parquet("out"), compute_local_counts("edges")[1])
