"""XGBoost's trees as one ONNX node."""

import json
from collections import defaultdict
from typing import Any

from scipy.special import logit

from bench.models.export.graph import Tensor

LEAF = -1  # the child index of a leaf


def add_trees(features: Tensor, booster: Any) -> Tensor:
    """Return the margins (rows, outputs) of `booster`, which is read from XGBoost's documented JSON format."""
    learner = json.loads(booster.save_raw("json"))["learner"]
    base_margins = json.loads(learner["learner_model_param"]["base_score"])
    if learner["objective"]["name"] == "binary:logistic":
        base_margins = logit(base_margins).tolist()
    model = learner["gradient_booster"]["model"]
    attributes: dict[str, list[Any]] = defaultdict(list)
    for tree_index, (tree, output_index) in enumerate(zip(model["trees"], model["tree_info"], strict=True)):
        for node_index in range(len(tree["left_children"])):
            for name, value in _describe_node(tree, tree_index, node_index, output_index).items():
                attributes[name].append(value)
    margins = features.apply("TreeEnsembleRegressor", domain="ai.onnx.ml", n_targets=len(base_margins), **attributes)
    return margins + base_margins


def _describe_node(tree: dict[str, Any], tree_index: int, node_index: int, output_index: int) -> dict[str, Any]:
    """Return the node's entry in each attribute of TreeEnsembleRegressor."""
    is_leaf = tree["left_children"][node_index] == LEAF
    value = float(tree["split_conditions"][node_index])  # a threshold, or the output of a leaf
    entries = {
        "nodes_treeids": tree_index,
        "nodes_nodeids": node_index,
        "nodes_modes": "LEAF" if is_leaf else "BRANCH_LT",
        "nodes_featureids": 0 if is_leaf else tree["split_indices"][node_index],
        "nodes_values": value,
        "nodes_truenodeids": 0 if is_leaf else tree["left_children"][node_index],
        "nodes_falsenodeids": 0 if is_leaf else tree["right_children"][node_index],
        "nodes_missing_value_tracks_true": int(tree["default_left"][node_index]),
    }
    if is_leaf:
        entries |= {"target_treeids": tree_index, "target_nodeids": node_index}
        entries |= {"target_ids": output_index, "target_weights": value}
    return entries
